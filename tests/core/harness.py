"""The core alone, with no rules and no waves: what it answers is "proved" or its refusal."""

from dataclasses import replace

from tests.prove.pairs import edited, function
from verifier import Options, target_for
from verifier.budget import Budget
from verifier.contracts.prepare import prepare
from verifier.core.blocks import Simulation
from verifier.core.proof import prove_blocks, prove_runs
from verifier.core.session import Session, execute
from verifier.core.trace import Unproved
from verifier.errors import Undecided
from verifier.search.blocks import BlockSearch
from verifier.search.candidates import Strategy
from verifier.search.houdini import InvariantCheck
from verifier.search.matching import MatchingTactic
from verifier.search.oracle import LoopOracle
from verifier.search.partners import Partners
from verifier.terms.solver import Solver

END = "S_ENDPGM 0"
RETURN = "$vgpr0 = COPY %r; SI_RETURN implicit $vgpr0"


def pair_of(code, *edits, mcpu="gfx900", **options):
    target = target_for(None, mcpu, None, 22)
    return prepare(function(code), function(edited(code, *edits)), target, Options(**options))


def answer(attempt):
    try:
        attempt()
    except (Unproved, Undecided) as refusal:
        return str(refusal)
    return "proved"


def tactic_for(solver, kind=MatchingTactic):
    return kind(solver, False, lambda: None)


def session_for(pair, oracles=(LoopOracle, LoopOracle), tactic=MatchingTactic, weakenings=8, **how):
    """Both versions run, with invariants that were weakened at most so often."""
    solver, strategy, candidates = Solver(Budget(20)), Strategy(**how), ({}, {})
    for left in reversed(range(weakenings + 1)):
        before = execute(
            pair.before, oracles[0](pair.before, strategy, candidates[0], None, solver.budget)
        )
        session = Session(pair, before, solver, tactic_for(solver, tactic))
        partners = Partners(before, candidates[0], session.tactic)
        after = session.execute_after(
            oracles[1](pair.after, strategy, candidates[1], partners, solver.budget)
        )
        if not left or not InvariantCheck((before, after), candidates, session.tactic).weaken():
            return session


def by_runs(pair, *oracles, **how):
    oracles = oracles or (LoopOracle, LoopOracle)
    return answer(lambda: prove_runs(session_for(pair, oracles, **how)))


class Credulous(BlockSearch):
    """Calls every difference none, and so leaves each refusal to the core."""

    def compare(self, block, location, loose, a, b):
        return True


def by_blocks(pair, tactic=MatchingTactic):
    def attempt():
        solver, simulation = Solver(Budget(20)), Simulation(pair)
        prove_blocks(simulation, Credulous(simulation, lambda: tactic_for(solver, tactic)), solver)

    return answer(attempt)


def with_effects(program, change):
    """The program with `change` applied to each effect."""
    blocks = {
        number: tuple(step.with_effect(change(step.effect)) for step in steps)
        for number, steps in program.blocks.items()
    }
    return replace(program, blocks=blocks)


def with_events(program, **fields):
    return with_effects(
        program, lambda x: replace(x, event=replace(x.event, **fields)) if x.event else x
    )
