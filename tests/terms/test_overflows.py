"""A difference in carries and signs has the value of the difference itself."""

import random

import pytest

from verifier import terms as t
from verifier.isa.integers import mul64
from verifier.search.signatures import signature
from verifier.terms.overflows import in_overflows
from verifier.terms.polynomials import difference


def operation(chance, depth):
    """In 32 bits, and on extended operands."""
    if not depth:
        x = chance.choice([*(t.var(x, 32) for x in "abc"), t.const(chance.choice((1, 3, -1)))])
        return x, chance.choice((t.sext, t.sext, t.zext))(x, 64)
    (a, wide_a), (b, wide_b) = (operation(chance, chance.randrange(depth)) for _ in range(2))
    narrow, wide = chance.choice([(t.add, t.add64), (t.sub, t.sub64), (t.mul, mul64)])
    return narrow(a, b), wide(wide_a, wide_b)


@pytest.mark.parametrize("extend", [t.sext, t.zext])
def test_the_high_words_differ_by_it(extend):
    found = 0
    for seed in range(150):
        narrow, wide = operation(random.Random(seed), 1 + seed % 3)
        ours, theirs = t.halves(extend(narrow, 64))[1], t.halves(wide)[1]
        lost = in_overflows(difference(ours, theirs), t.TRUE)
        if lost is not None:
            found += 1
            assert (signature(lost) == signature(t.sub(ours, theirs))).all(), seed
    assert found > 100


@pytest.mark.parametrize("offset", [1, -1, 1 << 31])
def test_a_constant_in_the_low_word_is_not_dropped(offset):
    x = t.zext(t.var("a", 32), 64)
    assert in_overflows(difference(t.add(x, offset), x), t.TRUE) is None
    assert in_overflows(difference(t.add(x, offset << 32), x), t.TRUE) is t.const(offset)


@pytest.mark.parametrize("squarings", [5, 40])
def test_a_high_power_is_left_whole(squarings):
    power = x = t.zext(t.and_(t.var("a", 32), 0x7FFFFFFF), 64)
    for _ in range(squarings):
        power = t.mul(power, power)
    assert in_overflows(difference(power, x), t.TRUE) is None
