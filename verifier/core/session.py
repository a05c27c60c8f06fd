"""All that holds terms of AFTER against one run of BEFORE."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Protocol

from verifier.core.aliasing import Aliasing
from verifier.core.invariant import Oracle, Rewrite
from verifier.core.kernel import BOUND, EXACT, Goal, Kernel
from verifier.core.memory import Bytes
from verifier.core.restating import Matcher, Restater
from verifier.core.run import Executor, Trace, trace_of
from verifier.core.stores import StoreRules
from verifier.core.trace import MemoryAccess, TraceEvent, Unproved
from verifier.program.pair import Pair
from verifier.program.program import Program
from verifier.terms import Term
from verifier.terms.solver import Solver


class Tactic(Protocol):
    """The choices of one proof. No answer is trusted."""

    def start(self, session: Session) -> None: ...

    def attempt(self, goal: Goal) -> object:
        """Try to close the goal by the session's rules."""

    def fetched(self, value: Term, source: Bytes | Term, when: Term) -> Iterable[Term]:
        """BEFORE's terms that a load or a lane read of AFTER may equal."""

    def events(
        self, ours: TraceEvent, position: int, theirs: Sequence[TraceEvent]
    ) -> Iterable[int]:
        """Which of AFTER's events of one channel may take the place of this one."""

    def places(self, access: MemoryAccess, after: Trace) -> Iterable[Bytes]:
        """BEFORE's names for the bytes of an access of AFTER."""


def execute(program: Program, oracle: Oracle, relax: Rewrite | None = None) -> Trace:
    """A run of BEFORE."""
    executor = Executor(program, oracle, None, relax)
    executor.run()
    return trace_of(executor.stepper, executor.loops, executor.unfinished)


class Session:
    def __init__(self, pair: Pair, before: Trace, solver: Solver, tactic: Tactic) -> None:
        self.pair = pair
        self.before = before
        self.after: Trace | None = None
        self.tactic = tactic
        self.kernel = Kernel(solver, pair.before.wave_size, tactic.attempt, before.renewed)
        self.kernel.strict = pair.before.strict_poison and pair.after.strict_poison
        self.kernel.learn(before.loops)
        self.stores = StoreRules(self.kernel, Aliasing(before, pair.facts, self.kernel))
        self._lent = self._started = False
        tactic.start(self)

    def execute_after(self, oracle: Oracle, matcher: Matcher | None = None) -> Trace:
        if self._started:
            raise Unproved("a session is for one run of AFTER")
        self._started = True
        executor = Executor(self.pair.after, oracle, self.align, None)
        self.kernel.left_open = executor.stepper.left_open
        if matcher is not None:
            steps = (x for block in self.pair.after.blocks.values() for x in block)
            can_freeze = any(x.effect.own_poison for x in steps)
            frozen = {} if can_freeze else self.before.frozen
            restater = Restater(self.kernel, matcher, frozen, executor.stepper.assumptions)
            executor.stepper.restate = restater
        executor.run()
        lent = self._lent or (matcher is not None and restater.replaced)
        lender = self.kernel if lent else None
        self.after = trace_of(executor.stepper, executor.loops, executor.unfinished, lender)
        self.kernel.learn(self.after.loops)
        return self.after

    def align(self, value: Term, source: Bytes | Term, when: Term) -> Term:
        """BEFORE's term for a fetched value, so that all that follows from it is identical."""
        for other in self.tactic.fetched(value, source, when):
            if self.kernel.holds(other, value, when, BOUND if isinstance(source, Bytes) else EXACT):
                self._lent = True
                return other
        return value
