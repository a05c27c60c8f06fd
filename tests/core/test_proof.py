"""A proof is of the pair that was run, and only the core makes one."""

from dataclasses import replace
from functools import partial

import pytest

from tests.core.harness import RETURN, answer, by_blocks, by_runs, pair_of, session_for, tactic_for
from tests.core.test_induction import COUNTING
from verifier.budget import Budget
from verifier.core.blocks import Simulation
from verifier.core.proof import Peeled, Proof, carried_over, prove_runs
from verifier.core.session import Session, execute
from verifier.search.candidates import Strategy
from verifier.search.oracle import LoopOracle
from verifier.terms.solver import Solver

SUM = f"%r:v = V_ADD_U32_e32 %a, %b!x; {RETURN}"
OTHERS = "the runs are not those of this pair"


def oracle_for(program):
    return LoopOracle(program, Strategy(), {}, None, Budget())


def against(pair, run):
    solver = Solver(Budget())
    session = Session(pair, run, solver, tactic_for(solver))
    session.execute_after(oracle_for(pair.after))
    return session


def test_a_proof_cannot_be_made_by_hand():
    with pytest.raises(TypeError, match="only the core makes a proof"):
        Proof(pair_of(SUM), (), ())


def test_a_run_of_after_is_no_run_of_before():
    pair = pair_of(SUM, "%a, %b => %a, %c")
    assert answer(lambda: prove_runs(against(pair, session_for(pair).after))) == OTHERS


def test_a_run_that_borrowed_values_is_not_used_again():
    pair = pair_of(SUM)
    run = session_for(pair).before
    assert answer(lambda: prove_runs(against(pair, run))) == "proved"
    assert answer(lambda: prove_runs(against(pair, replace(run, lender=object())))) == OTHERS


def test_a_session_has_one_run_of_after():
    pair = pair_of(SUM)
    refusal = answer(lambda: session_for(pair).execute_after(oracle_for(pair.after)))
    assert refusal == "a session is for one run of AFTER"


def test_unrolling_proves_nothing():
    assert by_runs(pair_of(COUNTING), unroll=2) == "a loop was only unrolled"


@pytest.mark.parametrize(("edits", "carried"), [((), True), (("%a, %b => %a, %c",), False)])
def test_a_run_is_carried_over_only_to_the_same_code(edits, carried):
    pair = pair_of(SUM, *edits)
    assert (carried_over(session_for(pair).before, Simulation(pair)) is not None) == carried


def test_a_proof_of_a_peeled_pair_is_one_of_its_original_alone():
    right, wrong = pair_of(COUNTING), pair_of(COUNTING, "%b, %x => %c, %x")
    peeled = Peeled(right)
    for of_after in (False, True):
        peeled.copy(of_after, 1, frozenset([0]))
    proof = prove_runs(session_for(peeled.pair))
    assert peeled.restored(proof).pair is right
    assert answer(lambda: Peeled(wrong).restored(proof)) == "the proof is of another pair"


def test_a_flagged_result_is_relaxed_to_its_own_value_alone():
    flagged = SUM.replace("V_ADD_U32_e32", "nuw V_ADD_U32_e32")
    for edit, expected in (("nuw V_ADD => V_ADD", "proved"), ("nuw V_ADD => V_SUB", "not shown")):
        pair = pair_of(flagged, edit)
        theirs = session_for(pair).after.events[-1].operands[0].value
        run = execute(pair.before, oracle_for(pair.before), lambda x, theirs=theirs: theirs)
        assert answer(partial(prove_runs, against(pair, run))).startswith(expected)


def test_a_broken_contract_leaves_no_proof():
    broken = replace(pair_of(SUM), fault="AFTER's frame is too small")
    assert by_runs(broken) == by_blocks(broken) == "AFTER's frame is too small"
