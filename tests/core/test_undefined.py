from hypothesis import given, settings
from hypothesis import strategies as st

from verifier import terms as t
from verifier.core.undefined import independent, shared_bits
from verifier.terms.node import UNDEFINED, TermContext

SLICES = st.lists(st.tuples(st.sampled_from("uv"), st.integers(0, 56)), min_size=1, max_size=2)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.lists(SLICES, min_size=2, max_size=3))
def test_terms_are_independent_exactly_if_they_share_no_undefined_bit(recipes):
    with TermContext(64).active():
        made = []
        for recipe in recipes:
            term = t.var("defined", 8)
            for name, low in recipe:
                term = t.mul(term, t.extract(t.var(name, 64, UNDEFINED), low, 8))
            made.append(term)
        assert independent(made) == (not any(shared_bits(made).values()))
