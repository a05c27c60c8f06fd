"""Whether two versions give the same values: the order in which proofs and searches are tried."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial

from verifier.budget import Budget
from verifier.contracts.prepare import prepare
from verifier.contracts.stale import (
    pair_to_prove,
    with_stale_bits_undefined,
    without_liveness_markers,
)
from verifier.core.trace import Unproved
from verifier.driver.suspects import Places
from verifier.errors import BudgetExhausted, Undecided
from verifier.isa.floats import STAND_IN
from verifier.mir.model import Function
from verifier.program.pair import Pair
from verifier.results import DIVERGENT_BRANCH, Counterexample, Options, Verdict
from verifier.search.candidates import PreviousStage
from verifier.search.hints import Hint, hint_for
from verifier.search.prover import Found, Prover
from verifier.target.subtarget import Target
from verifier.terms import ops
from verifier.terms.logic import ENTANGLED
from verifier.terms.node import context, reachable
from verifier.terms.solver import Solver

_DOUBTFUL = 40  # failed queries, after which a proof is more often wrong than hard
_STEPS_PER_QUERY = 5  # of a concrete run, that take as long as a query
# What a merged step may lose on failed queries: about a tenth of the cost of its parts.
_WASTE_PER_STEP, _LEAST_WASTE = 10, 40_000
_MOST_NODES = 800_000  # of decision diagrams, which take some 450 MB
_CROSS_CHECK_WAVES = 4
_PRETEST_WAVES = 8
_TRACED_WAVES = 24
_LATE_WAVES = 400
_LARGE = 100  # steps. In such a function the first waves find nearly all that any do
_LATE_SHARE = 0.2
_UNROLLED_ITERATIONS = 3
_MARKED = "the only difference found is an IMPLICIT_DEF in place of an implicit-def operand"


@dataclass(frozen=True, slots=True)
class Decision:
    verdict: Verdict
    reason: str
    vacuous: bool = False
    assumptions: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    counterexample: Counterexample | None = None
    complete: bool = True
    places: Places = (None, None)


def decide(
    before: Function,
    after: Function,
    target: Target,
    options: Options,
    solver: Solver,
    previous: PreviousStage,
    only_refute: bool,
) -> Decision:
    """With `only_refute` the pair is wrong already, and a wave would just show it better."""
    try:
        pair = prepare(before, after, target, options)
    except Undecided as cause:
        previous.run = None
        return Decision(Verdict.UNKNOWN, str(cause))
    with closing(_Inquiry(before, after, target, options, pair, solver, previous)) as inquiry:
        decision = inquiry.run(only_refute)
    assumptions = (*pair.assumptions, *decision.assumptions)
    return replace(
        decision, assumptions=assumptions, unchecked=(*pair.unchecked, *decision.unchecked)
    )


def proves(
    before: Function, after: Function, target: Target, options: Options, solver: Solver
) -> bool:
    """The attempts at a proof alone: no wave is run first, and none afterwards.

    Raises Undecided, which is BudgetExhausted if they did not come to an end.
    """
    options = replace(options, pretest=False, cross_check=False)
    pair = prepare(before, after, target, options)
    return _Inquiry(before, after, target, options, pair, solver, PreviousStage()).proves()


class _Settled(Exception):
    def __init__(self, decision: Decision) -> None:
        self.decision = decision


@dataclass
class _Inquiry:
    before: Function
    after: Function
    target: Target
    options: Options
    pair: Pair
    solver: Solver
    previous: PreviousStage

    def __post_init__(self) -> None:
        self.goal = pair_to_prove(self.pair, self.before, self.after, self.target)
        self.prover = Prover(self.goal, self.solver, self.previous, self._glance)
        self.cause: str | None = None  # why the prover stopped early
        self.doubt: str | None = None  # why a difference that was seen refutes nothing
        self.bounded = self.unmodelled = False
        self.hinted = 0
        self.wasted, self.nodes = self.solver.wasted, len(context().nodes)  # before this pair
        self.steps = sum(map(len, self.pair.after.blocks.values()))
        self.glanced = not self.options.pretest

    def close(self) -> None:
        """Frees the runs at once, which the provers' references to this would keep."""
        for prover in vars(self).values():
            if isinstance(prover, Prover):
                prover.close()
        vars(self).clear()

    @cached_property
    def model(self) -> Pair:
        """With all that BEFORE leaves undefined. Few proofs need that, but every wave does."""
        return with_stale_bits_undefined(self.pair, self.before, self.target)

    @cached_property
    def second(self) -> Prover | None:
        tried = self.model is self.pair or self.goal is not self.pair
        return None if tried else Prover(self.model, self.solver, PreviousStage())

    def run(self, only_refute: bool) -> Decision:
        """Each step may use a share of the time that is left, so that none starves the next."""
        steps: list[tuple[Callable[[], Decision | None], float]] = [
            (self._quick, 0.85),
            (self._pretest, 0.4),
        ]
        if self.pair.before.strict_poison and self.options.pretest:
            steps.append((self._hints, 0.3))
        waves = 1.0 if self.steps < _LARGE else _LATE_SHARE
        if not only_refute:
            steps += [(self._thorough, 0.7), (self._hints, waves / 2), (self._unroll, 0.5)]
        steps += [
            (self._hints, waves / 2),
            (self._trace_undefined, 0.3),
            (partial(self._refute, [], _LATE_WAVES), waves),
        ]
        if self.options.earlier_passes:  # its parts are easier, and one of them is to blame
            del steps[1:]
        for step, share in steps:
            try:
                with self.solver.budget.share(share), context().watched(self._look):
                    decision = step()
            except _Settled as settled:
                return settled.decision
            except Undecided as cause:
                if step == self._quick or (
                    step == self._thorough and isinstance(cause, BudgetExhausted)
                ):
                    self.cause = self.cause or str(cause)
                    self.unmodelled |= self.cause == DIVERGENT_BRANCH
            else:
                if decision is not None:
                    return decision
            self.glanced = True
        return self._undecided()

    def _look(self) -> None:
        self.solver.budget.check()
        if len(context().nodes) - self.nodes > _MOST_NODES:
            raise Undecided(ENTANGLED)

    def proves(self) -> bool:
        decision = self._quick() or self._thorough()
        return decision is not None and decision.verdict is Verdict.PROVED

    def _quick(self) -> Decision | None:
        if self.pair.fault is not None:
            raise Undecided(self.pair.fault)
        return self._proved(self.prover.quick(insists=not self.options.earlier_passes))

    def _glance(self, failures: int) -> None:
        if self.options.earlier_passes:
            allowed = _WASTE_PER_STEP * self.steps * len(self.options.passes)
            if self.solver.wasted - self.wasted > max(allowed, _LEAST_WASTE):
                raise Undecided("the ends of the step are too far apart")
        elif failures >= max(_DOUBTFUL, self.steps // _STEPS_PER_QUERY) and not self.glanced:
            self.glanced = True
            if (found := self._refute([], 2)) is not None:
                raise _Settled(found)

    def _thorough(self) -> Decision | None:
        if self.cause:
            return None
        second = self.second
        found = (second.quick() if second else None) or self.prover.thorough()
        return self._proved(found or (second.thorough() if second else None))

    def _pretest(self) -> Decision | None:
        return self._refute([], _PRETEST_WAVES) if self.options.pretest else None

    def _trace_undefined(self) -> Decision | None:
        return self._refute([], _TRACED_WAVES, True) if self.prover.undefined_matter else None

    def _unroll(self) -> Decision | None:
        if (
            any(self.prover.loops)
            and not self.unmodelled
            and all(x.of_values for x in self.prover.open)
        ):
            self.bounded = self.prover.unrolled(_UNROLLED_ITERATIONS)
        return None

    def _hints(self) -> Decision | None:
        fresh, self.hinted = self.prover.open[self.hinted :], len(self.prover.open)
        goal = next((x.goal for x in reversed(fresh) if x.goal is not None), None)
        if goal and self.pair.before.strict_poison:
            from verifier.search import brute_force

            hint = brute_force.hint_for(goal, self.solver.budget)
            if found := hint and self._refute([hint], 0):
                return found
        hint = goal and hint_for(goal, self.target.wave_size, self.solver)
        return self._refute([hint], 0) if hint else None

    def _refute(self, hints: list[Hint], waves: int, traces: bool = False) -> Decision | None:
        from verifier.search.waves.explore import refutes, search

        outcome = search(self.model, self.solver.budget, hints, waves, traces)
        self.doubt = self.doubt or outcome.doubt
        found = outcome.counterexample
        if found is None:
            return None
        unmarked = without_liveness_markers(self.model, self.before, self.after)
        if unmarked is not None and not refutes(unmarked, found):
            found = search(
                unmarked, self.solver.budget, hints, max(waves, _LATE_WAVES)
            ).counterexample
        if found is None:
            return Decision(Verdict.UNKNOWN, _MARKED)
        assumptions = (*self.model.assumptions, *_stand_ins(self.model))
        return Decision(Verdict.REFUTED, _difference(found), False, assumptions, (), found)

    def _proved(self, found: Found | None) -> Decision | None:
        if found is None:
            return None
        proof, vacuity = found
        assumptions = (*proof.pair.assumptions, *(x for x in proof.assumptions if x != STAND_IN))
        if vacuity is not None and vacuity.values_differ:
            reason = f"{vacuity.why}, and the values that it leaves unused do not correspond"
            return Decision(Verdict.UNKNOWN, reason, True, assumptions)
        reason = "safe for every wave" if vacuity is None else vacuity.why
        decision = Decision(Verdict.PROVED, reason, vacuity is not None, assumptions)
        return self._cross_checked(decision) if self.options.cross_check else decision

    def _cross_checked(self, proved: Decision) -> Decision:
        """A wave outranks a proof."""
        from verifier.search.waves.explore import search

        budget = Budget(self.options.timeout)
        with context().watched(budget.check):
            found = search(self.model, budget, [], _CROSS_CHECK_WAVES).counterexample
        if found is not None:
            reason = f"internal error: a proof was found, yet on one wave {_difference(found)}"
            return Decision(Verdict.UNKNOWN, reason, complete=False)
        return replace(proved, complete=not budget.exhausted)

    def _undecided(self) -> Decision:
        unproved = self.prover.open
        cause = self.cause or (_explain(unproved[0]) if unproved else "the time limit passed")
        doubt = self.pair.fault or self.doubt or self.prover.doubt
        is_open = unproved and not doubt and cause == str(unproved[0])
        places = _places(self.goal, unproved[0]) if is_open else (None, None)
        if self.bounded and doubt is None:
            reason = f"no difference within {_UNROLLED_ITERATIONS} iterations of each loop; {cause}"
            return Decision(Verdict.BOUNDED, reason, places=places)
        return Decision(Verdict.UNKNOWN, doubt or cause, places=places)


def _stand_ins(pair: Pair) -> list[str]:
    """What concrete runs assume, and proofs do not."""
    steps = (x for side in (pair.before, pair.after) for each in side.blocks.values() for x in each)
    return [STAND_IN] if any(STAND_IN in step.effect.assumptions for step in steps) else []


def _places(pair: Pair, unproved: Unproved) -> Places:
    step = unproved.step
    if step is None:
        return None, None
    if any(step is each for block in pair.after.blocks.values() for each in block):
        return None, pair.after.place(step)
    return pair.before.place(step), None


def _difference(found: Counterexample) -> str:
    return f"{found.what} is {found.before} in BEFORE and {found.after} in AFTER"


def _explain(unproved: Unproved) -> str:
    """The open obligation, with the flags or uninterpreted operations that only one side has."""
    if unproved.goal is None:
        return str(unproved)
    ours, theirs = (set(reachable([x])) for x in unproved.goal[:2])
    operations = (x.operation for x in ours ^ theirs if x.op is ops.APPLY)
    opaque = (x.name for x in operations if not (x.define or x.evaluate or x.allows))
    names = sorted({x.split(";" if x.startswith("the ") else None)[0] for x in opaque})
    if names:
        return f"{unproved}; it depends on {', '.join(names[:3])}, not modelled"
    kept = {x.args[1] for x in ours if x.op is ops.POISON}
    if any(x.op is ops.POISON and x.args[1] not in kept for x in theirs):
        return f"{unproved}; AFTER computes it under a value flag that may not hold"
    return str(unproved)
