"""The prover against the interpreter, on some hundred mutants. bench/mutation.py runs 10,000."""

import math
import sys
from dataclasses import replace
from pathlib import Path
from random import Random

import pytest

from bench import mutation
from bench.evidence import mutants
from bench.evidence.mutators import MUTATORS
from bench.evidence.pass_runs import CaseRuns, GeneratedRuns
from verifier.contracts.claims import MirFacts
from verifier.llvm.llc import find_llc
from verifier.results import Verdict

CORPUS = Path(__file__).parents[2] / "corpus"
BRIEF = mutants.Plan(timeout=0.5, allowance=math.inf, every=10**9)
CASES = (
    "sink-out-of-divergent-loop-ok", "divergent-entry-taken-as-uniform-ok",
    "preemit-drops-live-scc-ok", "lifetime-ends-before-last-load-ok",
    "merged-load-names-wrong-pointer-ok",
    "sdwa-bfe-width-32-ok", "load-gains-noalias-scope-ok", "frame-index-add-loses-carry-ok",
)  # fmt: skip


def run_of(name):
    (run,) = CaseRuns(list(CORPUS.glob(f"*/{name}")), 0).lot(0)
    return run


def mutants_of(run, plan=BRIEF, seed=0):
    return list(mutants.Mutation(run, plan, Random(seed), set()).mutants())


def wrongly_proved(found):
    return [(x.run.name, x.kinds) for x in found if x.differs and x.proved]


def test_no_mutant_of_a_case_that_differs_is_proved():
    found = [x for name in CASES[2:] for x in mutants_of(run_of(name))]
    assert wrongly_proved(found) == []
    assert sum(x.differs and x.proved is False for x in found) > 30
    assert {len(x.kinds) for x in found} == {1, 2, 3}


def test_no_mutant_of_llc_s_output_that_differs_is_proved(llc22):
    runs = GeneratedRuns(find_llc(llc22), 0).lot(1)[:1]
    found = [x for run in runs for x in mutants_of(run)]
    assert wrongly_proved(found) == []
    assert any(x.differs for x in found)


@pytest.mark.parametrize("kind", sorted(MUTATORS))
def test_each_mutator_makes_a_legal_mutant(kind):
    tries = ((run_of(name), Random(seed)) for seed in range(4) for name in CASES)
    assert any(mutants.mutate(run, kind, random) for run, random in tries)


def test_mutants_that_differ_are_refuted():
    found = mutants_of(run_of("sdwa-bfe-width-32-ok"), mutants.Plan(allowance=math.inf, every=1))
    assert {x.verdict for x in found if x.differs} == {Verdict.REFUTED}


def test_a_prover_that_proves_everything_is_caught(monkeypatch):
    monkeypatch.setattr(mutants, "proves", lambda *_: True)
    assert wrongly_proved(mutants_of(run_of("sdwa-bfe-width-32-ok")))


def claim_no_alias(draft):
    site = draft.site(lambda x: x.opcode == "GLOBAL_LOAD_DWORD")
    (old,) = site.instruction.memory
    draft.change(site, memory=(replace(old, metadata=(("noalias", "!0"),)),))


def test_a_false_claim_that_is_let_through_is_caught_by_a_chain(monkeypatch):
    """The first step says that a load and a store are apart, and the second exchanges them."""
    run = run_of("load-gains-noalias-scope-ok")
    kinds = {"claim": claim_no_alias, "reorder": MUTATORS["reorder"]}
    monkeypatch.setattr(mutants, "MUTATORS", kinds)
    monkeypatch.setattr(mutants, "_ACTING_ON_CLAIMS", ("reorder", "reorder"))
    assert wrongly_proved(mutants_of(run)) == []
    monkeypatch.setattr(MirFacts, "added", lambda *_: None)
    assert (run.name, ("claim", "reorder")) in wrongly_proved(mutants_of(run))


def test_a_time_out_is_not_counted_as_finished(monkeypatch):
    run = run_of("sdwa-bfe-width-32-ok")
    monkeypatch.setattr(mutants.Mutation, "proves", lambda _, __, x: x is run.after or None)
    assert {tuple(mutation.columns_of(x)) for x in mutants_of(run)} == {("out of time",)}


def test_a_run_goes_on_from_its_journal(llc22, tmp_path, monkeypatch):
    path, case = tmp_path / "journal", CORPUS / "found" / "sdwa-bfe-width-32-ok"
    texts = []
    for count in ("1", "25"):
        arguments = [str(case), "--sources", "cases", "--journal", str(path), "--llc", llc22]
        monkeypatch.setattr(sys, "argv", ["mutation", *arguments, "--count", count])
        assert mutation.main() == 0
        texts.append(path.read_text())
    journal = mutation.Journal(path)
    journal.read()
    assert texts[1].startswith(texts[0])
    assert len(journal.seen) == journal.total["finished"] >= 25
