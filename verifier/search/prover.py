"""Attempts at a proof, from the cheapest to the most general. The core checks each."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from verifier.core.blocks import Simulation, changed_blocks
from verifier.core.events import EventMatcher
from verifier.core.invariant import Motion, Rewrite
from verifier.core.proof import Proof, carried_over, prove_blocks, prove_runs
from verifier.core.run import Trace
from verifier.core.session import Session, execute
from verifier.core.trace import Unproved
from verifier.errors import Undecided
from verifier.program.pair import Pair
from verifier.results import DIVERGENT_BRANCH
from verifier.search.blocks import BlockSearch, changed_share
from verifier.search.candidates import Candidates, PreviousStage, Strategy
from verifier.search.houdini import InvariantCheck
from verifier.search.matching import MatchingTactic
from verifier.search.oracle import LoopOracle
from verifier.search.partners import Partners
from verifier.search.peeling import with_peeled_headers
from verifier.search.relaxation import relaxation
from verifier.search.vacuity import Vacuity, observes_nothing, vacuity
from verifier.terms import either, logic, negate, ops
from verifier.terms.node import MEMORY, UNDEFINED
from verifier.terms.solver import Solver

_MOST_WEAKENINGS = 24
_MOST_RELAXATIONS = 4
_WITH_A_RUN, _WITHOUT_A_RUN = 0.4, 0.8  # of the steps, in blocks that changed
_FEW_QUERIES = 8
_BRIEF_QUERIES = 24  # that may fail, in an attempt that has a plainer one behind it


class Found(NamedTuple):
    proof: Proof
    vacuity: Vacuity | None = None


class _GiveUp(Exception):
    pass


class Prover:
    """`doubting` is told how many queries have failed, before each new one, and may raise."""

    def __init__(
        self,
        pair: Pair,
        solver: Solver,
        previous: PreviousStage,
        doubting: Callable[[int], None] = lambda failures: None,
    ) -> None:
        self.pair = pair
        self.solver = solver
        self.previous = previous
        self.doubting = doubting
        self.loops = [len(x.cfg.loops) for x in (pair.before, pair.after)]
        self.silent = observes_nothing(pair.before)
        self.strategy = Strategy(
            waterfalls=self.loops[0] != self.loops[1],
            keeps_values=self.silent,
            relaxes=not pair.before.strict_poison,
            apart=pair.before.strict_poison,
            strides=pair.after.strict_poison and not pair.after.divergent_scalars,
        )
        self.open: list[Unproved] = []
        self.doubt: str | None = None
        self._candidates: tuple[Candidates, Candidates] = ({}, {})
        self.undefined_matter = self._relaxed = False
        self._insists = True
        self._may_halve = not pair.before.strict_poison  # until `thorough` tries that in its turn
        self._failures = solver.failures
        self._last_query: int | None = None
        self._latest: MatchingTactic | None = None

    def close(self) -> None:
        """A tactic and its session refer to each other, and the collector rests during a check."""
        if self._latest is not None:
            vars(self._latest).clear()

    def quick(self, insists: bool = True) -> Found | None:
        """With the solver on local differences only. If it `insists`, it may start over once."""
        previous, self._insists = self.previous, insists
        strategy, candidates, run = previous.strategy, previous.candidates, previous.run
        if self.pair.before.strict_poison:  # IR's loops are few, and its passes reshape them
            candidates, run = {}, None
        if strategy is not None and strategy.halves:
            self.strategy = replace(self.strategy, halves=True)
        if run is not None and (run.program, strategy) != (self.pair.before, self.strategy):
            run = None
        previous.strategy, previous.run = self.strategy, None
        if candidates or run:
            found = self._going_on(candidates, run)
            if found is not None:
                return found
        if (found := self._blockwise(run) or self._peeled()) is not None:
            return found
        if self.strategy.strides and _moves_branches(self.pair):
            with self._briefly(_FEW_QUERIES):
                if found := self._attempt(replace(self.strategy, guesses=False), False, None):
                    return found
            self.open.clear()
        self._candidates = (candidates, {})
        # Candidates need no proof, so the next pair may start from them however this one ends.
        previous.candidates = self._candidates[1]
        if not (candidates and insists):
            return self._attempt(self.strategy, False, run)
        with self._briefly():
            if (found := self._attempt(self.strategy, False, run)) is not None:
                return found
        for candidate in (x for side in self._candidates for x in side.values()):
            candidate.untie()
        return self._attempt(self.strategy, False, None)

    def thorough(self) -> Found | None:
        self._may_halve = False
        for strategy, deep in self._strategies():
            self._candidates = ({}, {})
            if (found := self._attempt(strategy, deep, None)) is not None:
                return found
        return None

    def unrolled(self, iterations: int) -> bool:
        """Is there no difference in the waves that leave each loop so soon? That is no proof."""
        strategy, tactic = replace(self.strategy, unroll=iterations), self._tactic(True)
        session = Session(self.pair, self._run_before(strategy), self.solver, tactic)
        partners = Partners(session.before, self._candidates[0], tactic)
        after = self._run_after(session, strategy, partners)
        try:
            EventMatcher(
                session, negate(either(session.before.unfinished, after.unfinished))
            ).check(after)
        except Unproved as unproved:
            self._note(unproved, tactic)
            return False
        return True

    @contextmanager
    def _briefly(self, queries: int = _BRIEF_QUERIES) -> Iterator[None]:
        self._last_query = self.solver.failures + queries
        try:
            with suppress(_GiveUp):
                yield
        finally:
            self._last_query = None

    def _asking(self) -> None:
        if self._last_query is not None and self.solver.failures >= self._last_query:
            raise _GiveUp
        self.doubting(self.solver.failures - self._failures)

    def _tactic(self, deep: bool = False, guesses: bool = True) -> MatchingTactic:
        self.close()
        if self.pair.before.strict_poison:
            from verifier.search.sweeping import SweepingTactic  # which needs numpy

            self._latest = SweepingTactic(self.solver, deep, self._asking)
            self._latest.guesses = guesses
        else:
            self._latest = MatchingTactic(self.solver, deep, self._asking)
        return self._latest

    def _keeps_branches(self) -> bool:
        """Else a pass may have removed one rightly. A merged step is left to its parts."""
        has_parts = not (self._insists or self.pair.before.strict_poison)
        return has_parts or changed_blocks(self.pair) is not None

    def _going_on(self, candidates: Candidates, run: Trace | None) -> Found | None:
        """Where most code has changed, one more whole run costs less than two of its blocks."""
        share = changed_share(self.pair)
        if share is None or share < (_WITH_A_RUN if run else _WITHOUT_A_RUN):
            return None
        self._candidates = ({n: x.renamed({}) for n, x in candidates.items()}, {})
        with self._briefly(2):
            if (found := self._attempt(self.strategy, False, run)) is not None:
                return found
        self.open.clear()
        return None

    def _blockwise(self, run: Trace | None) -> Found | None:
        if self.silent or changed_blocks(self.pair) is None:
            return None
        simulation = Simulation(self.pair)
        search = BlockSearch(simulation, self._tactic)
        try:
            proof = prove_blocks(simulation, search, self.solver) if search.worthwhile() else None
        except Unproved:
            return None
        # Whether a test's proof is vacuous is judged over the whole run.
        if proof is None or (proof.chosen and self.pair.before.undefined_inputs):
            return None
        self.previous.run = run and carried_over(run, simulation)
        return Found(proof)

    def _peeled(self) -> Found | None:
        peeled = with_peeled_headers(self.pair) if changed_blocks(self.pair) is None else None
        if peeled is not None:
            self.previous.candidates = {}
            prover = Prover(peeled.pair, self.solver, PreviousStage(), self.doubting)
            with closing(prover), prover._briefly():
                found = prover._attempt(prover.strategy, False, None)
                return found and found._replace(proof=peeled.restored(found.proof))
        return None

    def _strategies(self) -> Iterator[tuple[Strategy, bool]]:
        strategy = self.strategy
        if strategy.strides:
            yield replace(strategy, guesses=False), False
        if strategy.apart and any(self.loops):
            yield replace(strategy, apart=False), False
        if self._relaxed:
            yield replace(strategy, relaxes=False), False
        if self.undefined_matter:
            yield replace(strategy, shared_undefined=False), False
        if any(self.loops):
            if _has_halves(self.pair):
                strategy = replace(strategy, halves=not strategy.halves)
            yield replace(strategy, all_live=strategy is self.strategy), False
            if any(x.motion is not Motion.STEADY for x in self._candidates[0].values()):
                yield replace(self.strategy, steady=True), False
        yield self.strategy, True

    def _run_before(self, strategy: Strategy, relax: Rewrite | None = None) -> Trace:
        program, budget = self.pair.before, self.solver.budget
        return execute(
            program, LoopOracle(program, strategy, self._candidates[0], None, budget), relax
        )

    def _run_after(self, session: Session, strategy: Strategy, partners: Partners) -> Trace:
        oracle = LoopOracle(
            self.pair.after, strategy, self._candidates[1], partners, self.solver.budget
        )
        return session.execute_after(oracle, partners.tactic.matcher())

    def _attempt(self, strategy: Strategy, deep: bool, before: Trace | None) -> Found | None:
        relax: Rewrite | None = None
        relaxations = _MOST_RELAXATIONS if strategy.relaxes else 0
        for _ in range(_MOST_WEAKENINGS):
            before = before or self._run_before(strategy, relax)
            tactic = self._tactic(deep, strategy.guesses)
            session = Session(self.pair, before, self.solver, tactic)
            partners = Partners(before, self._candidates[0], tactic)
            after = self._run_after(session, strategy, partners)
            if _decides(before) and not _decides(after) and self._keeps_branches():
                raise Undecided(DIVERGENT_BRANCH)
            if partners.lack_halves and self._may_halve and not strategy.halves:
                self.strategy = strategy = replace(strategy, halves=True)
                self._candidates, before = ({}, {}), None
                continue
            fewer = relaxation(before.results, after.results) if relaxations else None
            check = InvariantCheck((before, after), self._candidates, tactic)
            if fewer is not None:
                check.mend()
                before, relax, relaxations, self._relaxed = None, fewer, relaxations - 1, True
                continue
            if not check.weaken():
                return self._conclude(session, after, strategy, tactic)
            before = None if check.changed[0] else before
        self._note(Unproved("the loop invariants did not settle"), tactic)
        return None

    def _conclude(
        self, session: Session, after: Trace, strategy: Strategy, tactic: MatchingTactic
    ) -> Found | None:
        try:
            tactic.mismatch = None
            proof = prove_runs(session)
        except Unproved as unproved:
            self._note(unproved, tactic)
            return None
        reusable = after.lender is None and not (strategy.waterfalls or strategy.all_live)
        self.previous.strategy, self.previous.candidates = strategy, self._candidates[1]
        self.previous.run = after if reusable else None
        return Found(proof, vacuity(proof, session.before, after, self.silent, tactic))

    def _note(self, unproved: Unproved, tactic: MatchingTactic) -> None:
        if unproved.goal is not None and unproved.goal[0].width == MEMORY:
            unproved.goal = tactic.mismatch
        self.open.append(unproved.with_traceback(None))  # whose frames hold both runs
        self.doubt = self.doubt or tactic.session.stores.aliasing.doubt
        goal = unproved.goal
        self.undefined_matter |= tactic.met_undefined or bool(goal and goal[0].flags & UNDEFINED)


def _decides(run: Trace) -> bool:
    """Does an event hang on a branch whose way is left open? No rule relates that to another."""
    guards = {x.when for x in run.events} if run.program.divergent_scalars else ()
    return any(atom.op is ops.DECIDE for when in guards for atom in logic.support(when))


def _moves_branches(pair: Pair) -> bool:
    """Then values are the same and their guards are not, which misleads a sweep."""
    return len(pair.before.blocks) != len(pair.after.blocks)


def _has_halves(pair: Pair) -> bool:
    steps = (
        step for x in (pair.before, pair.after) for block in x.blocks.values() for step in block
    )
    return any("_t16" in x.instruction.opcode or "D16" in x.instruction.opcode for x in steps)
