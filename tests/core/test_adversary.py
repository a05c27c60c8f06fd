"""Whatever the search proposes, no wrong pair of the corpus is proved.

WAVEPROOF_EXAMPLES multiplies the number of attempts.
"""

import os
from contextlib import suppress
from pathlib import Path
from random import Random

import pytest

from tests.core.adversary import attempts
from verifier import Options, read_functions, target_for
from verifier.batch.cases import read_case
from verifier.contracts.prepare import prepare
from verifier.contracts.stale import pair_to_prove
from verifier.core import obligations
from verifier.errors import Undecided
from verifier.llvm.names import canonical
from verifier.terms.node import TermContext

CORPUS = Path(__file__).parents[2] / "corpus"
PAIRS = [
    x.parent for x in sorted(CORPUS.rglob("case.toml")) if not x.with_name("source.ll").exists()
]
CASES = {folder: read_case(folder) for folder in PAIRS}
# A pair that may be `illegal` need not differ in any value.
WRONG = [x for x, case in CASES.items() if case.expect == "refuted" and case.also != "illegal"]
ATTEMPTS = 3 * int(os.environ.get("WAVEPROOF_EXAMPLES", "1"))


def answers(folder, count=ATTEMPTS):
    case = CASES[folder]
    (before,), (after,) = (read_functions(folder / x) for x in ("before.mir", "after.mir"))
    target = target_for(before, case.mcpu, case.mattr, case.llvm)
    options = Options(case.pass_name and canonical(case.pass_name), case.assume, abi=case.abi)
    with TermContext(target.wave_size).active(), suppress(Undecided):
        pair = pair_to_prove(prepare(before, after, target, options), before, after, target)
        return list(attempts(pair, Random(folder.name), count))
    return ["the contract is not met"]


@pytest.mark.parametrize("folder", WRONG, ids=lambda folder: str(folder.relative_to(CORPUS)))
def test_no_search_gets_a_wrong_pair_proved(folder):
    assert "proved" not in answers(folder)


@pytest.mark.parametrize("name", ["load-hoisted-into-search-loop", "flag-leaks-to-input"])
def test_such_a_search_can_get_a_right_pair_proved(name):
    assert "proved" in answers(CORPUS / "prover" / f"{name}-ok", 12)[2:]


def test_such_a_search_gets_past_a_core_that_trusts_its_invariants(monkeypatch):
    monkeypatch.setattr(obligations, "check_loops", lambda *arguments: None)
    assert "proved" in answers(CORPUS / "prover" / "volatile-store-hoisted-over-endless-loop")
