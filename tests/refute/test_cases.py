"""Concrete waves alone, with no solver, on the corpus."""

import tomllib
from pathlib import Path

import pytest

from verifier.budget import Budget
from verifier.contracts.prepare import prepare
from verifier.mir.reader import read_functions
from verifier.results import Options
from verifier.search.waves.explore import search
from verifier.target.select import target_for
from verifier.terms.node import TermContext

CORPUS = Path(__file__).parents[2] / "corpus"
CASES = {
    path.parent: case
    for group in ("founding", "wave", "data")
    for path in sorted(CORPUS.glob(f"{group}/*/case.toml"))
    if (case := tomllib.loads(path.read_text()))["expect"] in ("proved", "refuted")
}


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
def test_search_refutes_exactly_the_wrong_cases(folder):
    case = CASES[folder]
    (before,), (after,) = (read_functions(str(folder / f"{x}.mir")) for x in ("before", "after"))
    target = target_for(before, case["mcpu"], case.get("mattr"), case["llvm"])
    TermContext(target.wave_size).activate()
    pair = prepare(before, after, target, Options(pass_name=case.get("pass")))
    outcome = search(pair, Budget(), rounds=24)
    assert outcome.compared
    assert bool(outcome.counterexample) == (case["expect"] == "refuted")
