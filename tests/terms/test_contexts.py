"""A term belongs to the context that made it, and is equal to nothing in another."""

import subprocess
import sys

import pytest

from verifier.errors import Undecided
from verifier.terms import logic
from verifier.terms.node import TermContext, memoized_briefly

IMPORT_ALL = """
import importlib, pkgutil, verifier
from verifier.terms import node
context = node.TermContext(64)
context.activate()
known = set(context.terms.values())
for module in pkgutil.walk_packages(verifier.__path__, "verifier."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)
print([node.show(x, 2) for x in context.terms.values() if x not in known])
"""


def test_no_module_makes_a_term_as_it_is_imported():
    ran = subprocess.run([sys.executable, "-c", IMPORT_ALL], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("[]\n", "")


def test_a_brief_result_lasts_for_as_long_as_each_span_asks_for_it():
    made, context = memoized_briefly(lambda name: [name]), TermContext(64)
    with context.active():
        kept, dropped = made("kept"), made("dropped")
        for _ in range(2):
            context.age()
            assert made("kept") is kept
        assert made("dropped") == dropped and made("dropped") is not dropped


def test_one_operation_on_diagrams_is_stopped_from_within():
    def refuse():
        raise Undecided("too large")

    context = TermContext(64)
    with context.active():
        firsts, seconds = ([logic.flag((name, n)) for n in range(14)] for name in "ab")
        pairs = list(map(logic.both, firsts, seconds))  # whose union is exponential in this order
        left, right = logic.some(pairs[:7]), logic.some(pairs[7:])
        with pytest.raises(Undecided, match="too large"), context.watched(refuse):
            logic.either(left, right)
        assert logic.either(left, right) is logic.some(pairs)
