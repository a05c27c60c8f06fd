"""Whether two versions give the same values: the order in which proofs and searches are tried."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from typing import Any

from verifier.contracts.prepare import prepare
from verifier.contracts.stale import without_stale_values
from verifier.errors import OutOfTime, Undecided
from verifier.mir.model import Function
from verifier.program.program import Pair
from verifier.prove.comparison import Gap
from verifier.prove.hints import hint_for
from verifier.prove.prover import Proof, Prover
from verifier.results import Counterexample, Options, Verdict
from verifier.target.subtarget import Target
from verifier.terms.node import reachable
from verifier.terms.solver import Solver

_PATIENCE = 12  # failed questions to the solver
_PRETEST_WAVES = 8
_LATE_WAVES = 400
_UNROLLED_ROUNDS = 3


@dataclass(frozen=True, slots=True)
class Decision:
    verdict: Verdict
    reason: str
    vacuous: bool = False
    assumptions: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    counterexample: Counterexample | None = None


def decide(
    before: Function,
    after: Function,
    target: Target,
    options: Options,
    solver: Solver,
    only_refute: bool,
) -> Decision:
    """With `only_refute` the pair is wrong already, and a wave would just show it better."""
    try:
        pair = prepare(before, after, target, options)
    except Undecided as cause:
        return Decision(Verdict.UNKNOWN, str(cause))
    deadline = solver.deadline
    decision = _Inquiry(pair, target, options, solver).run(only_refute)
    if decision.verdict is Verdict.REFUTED and (vaguer := without_stale_values(pair, target)):
        solver.deadline = deadline
        pair, decision = vaguer, _Inquiry(vaguer, target, options, solver).run(only_refute)
    stated = (*pair.assumptions, *pair.before.assumptions, *pair.after.assumptions)
    return replace(decision, assumptions=(*stated, *decision.assumptions), unchecked=pair.unchecked)


class _Settled(Exception):
    def __init__(self, decision: Decision) -> None:
        self.decision = decision


class _Inquiry:
    def __init__(self, pair: Pair, target: Target, options: Options, solver: Solver) -> None:
        self.pair = pair
        self.target = target
        self.options = options
        self.solver = solver
        self.deadline = solver.deadline
        self.prover = Prover(pair, solver)
        self.cause: str | None = None  # why the prover stopped early
        self.doubt: str | None = None  # why a difference that was seen refutes nothing
        self.bounded = False
        self.hinted = 0

    def run(self, only_refute: bool) -> Decision:
        """Each step may use a share of the time that is left, so that none starves the next."""
        steps = [(self._quick, 0.85), (self._pretest, 0.4)]
        if not only_refute:
            steps += [(self._thorough, 0.7), (self._hints, 0.5), (self._unroll, 0.5)]
        steps += [(self._hints, 0.5), (self._search, 1.0)]
        for step, share in steps:
            now = time.monotonic()
            self.solver.deadline = now + share * (self.deadline - now)
            try:
                decision = step()
            except Undecided as cause:
                if step == self._quick or (step == self._thorough and isinstance(cause, OutOfTime)):
                    self.cause = self.cause or str(cause)
            else:
                if decision is not None:
                    return decision
        return self._undecided()

    def _quick(self) -> Decision | None:
        self.solver.on_doubt = self._glance
        try:
            return _proved(self.prover.quick())
        except _Settled as settled:
            return settled.decision
        finally:
            self.solver.on_doubt = lambda questions: None

    def _glance(self, questions: int) -> None:
        """A proof that keeps failing is more often wrong than hard, and a wave shows it sooner."""
        if questions == _PATIENCE and self.options.pretest and (found := self._refute([], 2)):
            raise _Settled(found)

    def _thorough(self) -> Decision | None:
        return None if self.cause else _proved(self.prover.thorough())

    def _pretest(self) -> Decision | None:
        return self._refute([], _PRETEST_WAVES) if self.options.pretest else None

    def _search(self) -> Decision | None:
        return self._refute([], _LATE_WAVES)

    def _unroll(self) -> Decision | None:
        if any(self.prover.loops):
            self.bounded = self.prover.unrolled(_UNROLLED_ROUNDS)
        return None

    def _hints(self) -> Decision | None:
        gaps, self.hinted = self.prover.gaps[self.hinted :], len(self.prover.gaps)
        goal = next((gap.goal for gap in reversed(gaps) if gap.goal is not None), None)
        hint = goal and hint_for(goal, self.target.wave_size, self.solver)
        return self._refute([hint], 0) if hint else None

    def _refute(self, hints: list[dict[str, Any]], waves: int) -> Decision | None:
        from verifier.search.waves.explore import search

        outcome = search(self.pair, self.target, self.solver.deadline, hints, waves)
        self.doubt = self.doubt or outcome.doubt
        found = outcome.counterexample
        if found is None:
            return None
        reason = f"{found.what} is {found.before} in BEFORE and {found.after} in AFTER"
        return Decision(Verdict.REFUTED, reason, counterexample=found)

    def _undecided(self) -> Decision:
        gaps = self.prover.gaps
        gap = self.cause or (_explain(gaps[0]) if gaps else "the time limit passed")
        doubt = self.doubt or self.prover.doubt
        if self.bounded and doubt is None:
            reason = f"no difference within {_UNROLLED_ROUNDS} rounds of each loop; {gap}"
            return Decision(Verdict.BOUNDED, reason)
        return Decision(Verdict.UNKNOWN, doubt or gap)


def _proved(proof: Proof | None) -> Decision | None:
    if proof is None:
        return None
    if proof.vacuous is None:
        return Decision(Verdict.PROVED, "safe for every wave", False, proof.assumptions)
    if proof.values_differ:
        reason = f"{proof.vacuous}, and the values that it leaves unused do not correspond"
        return Decision(Verdict.UNKNOWN, reason, True, proof.assumptions)
    return Decision(Verdict.PROVED, proof.vacuous, True, proof.assumptions)


def _explain(gap: Gap) -> str:
    """The unproved obligation, with the uninterpreted operations that only one side of it has."""
    if gap.goal is None:
        return str(gap)
    ours, theirs = (set(reachable([x])) for x in gap.goal[:2])
    operations = (x.attr for x in ours ^ theirs if x.op == "apply")
    names = sorted({x.name.split()[0] for x in operations if not (x.define or x.evaluate)})
    return f"{gap}; it depends on {', '.join(names[:3])}, not modelled" if names else str(gap)
