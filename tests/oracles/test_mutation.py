"""The prover against the interpreter, on some hundred mutants. bench/mutation.py runs 10,000."""

from collections import Counter
from itertools import islice
from pathlib import Path

from bench.evidence import mutants
from bench.evidence.mutators import MUTATORS
from verifier.llvm.llc import find_llc
from verifier.results import Verdict

KERNELS = sorted((Path(__file__).parents[2] / "corpus" / "kernels").glob("*.ll"))


def sample(llc, plan, count):
    return list(islice(mutants.mutants(find_llc(llc), KERNELS, plan), count))


def test_no_mutant_that_differs_is_proved(llc22):
    plan = mutants.Plan(seed=1, largest=70, runs=2, each=15, patience=0.05, every=10**9)
    found = sample(llc22, plan, 200)
    assert [(x.run.source.name, x.kind) for x in found if x.differs and x.proved] == []
    assert sum(x.differs for x in found) > 60
    assert {x.run.allocated for x in found} == {False, True}
    assert {x.kind for x in found} == set(MUTATORS)


def test_mutants_that_differ_are_refuted(llc22):
    plan = mutants.Plan(seed=2, largest=50, runs=2, each=6, every=1, timeout=15)
    verdicts = Counter(x.result.verdict for x in sample(llc22, plan, 24) if x.differs)
    assert Verdict.PROVED not in verdicts
    assert verdicts[Verdict.REFUTED] >= 0.9 * verdicts.total() > 5


def test_a_prover_that_proves_everything_is_caught(llc22, monkeypatch):
    monkeypatch.setattr(mutants, "_proves", lambda *_: True)
    plan = mutants.Plan(largest=50, runs=1, waves=1, every=10**9)
    assert any(x.differs and x.proved for x in sample(llc22, plan, 12))
