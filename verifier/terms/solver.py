"""The one door to Z3. It owns the effort of a query, and the memory of past answers."""

from __future__ import annotations

import hashlib
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from enum import Enum
from typing import TYPE_CHECKING

from verifier.budget import Budget

if TYPE_CHECKING:
    import z3

# Effort is counted in Z3's own steps and not in seconds, so that answers repeat.
QUICK = 300_000
PATIENT = 3_000_000
THOROUGH = 12_000_000
_MEGABYTES = 256  # for one query
_GRACE = 0.02  # seconds past the limit, so that the budget is surely spent when the alarm rings
_SET_UP = 2000  # characters that take as long as an empty query
_MOST_ANSWERS = 20_000


class Satisfiable(Enum):
    UNSAT = "unsat"
    SAT = "sat"
    UNKNOWN = "unknown"


class Solver:
    """For one thread at a time. A query raises BudgetExhausted once `budget` is spent."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.seconds = 0.0
        self.failures = 0  # how many queries were not UNSAT
        self.wasted = 0  # their cost, in characters of text
        self.gave_up = False  # on the last one, for want of effort
        self._answers: dict[tuple[bytes, int], Satisfiable] = {}  # by digest and effort
        self._shared: z3.Context | None = None
        self._running: z3.Context | None = None

    def check(self, text: str, effort: int) -> Satisfiable:
        key = (hashlib.sha256(text.encode()).digest(), effort)
        answer, cost = self._answers.get(key), len(text) // 4
        if answer is None:
            cost = _SET_UP + len(text)
            answer, _ = self._solve(text, effort, fresh=effort > QUICK)
            if len(self._answers) > _MOST_ANSWERS:
                self._answers.clear()
            self._answers[key] = answer
        if answer is not Satisfiable.UNSAT:
            self.failures += 1
            self.wasted += cost
        self.gave_up = answer is Satisfiable.UNKNOWN
        return answer

    def model(self, text: str, effort: int) -> dict[str, int] | None:
        """Values for the declared constants that satisfy the query, if Z3 finds some."""
        answer, solver = self._solve(text, effort, fresh=True)
        if answer is not Satisfiable.SAT:
            return None
        import z3

        model = solver.model()
        names = (name for name in model.decls() if name.arity() == 0)
        values = ((name.name(), model.eval(name(), model_completion=True)) for name in names)
        return {
            name: x.as_long() if z3.is_bv_value(x) else int(z3.is_true(x)) for name, x in values
        }

    def interrupt(self) -> None:
        """From another thread: stop the query at hand, and all work after it."""
        self.budget.cancel()
        if (running := self._running) is not None:
            running.interrupt()

    def _solve(self, text: str, effort: int, fresh: bool) -> tuple[Satisfiable, z3.Solver]:
        """If load or another thread made the alarm ring early, ask again at no charge."""
        patience = 1.0
        while True:
            self.budget.check()
            started, rings = time.thread_time(), patience * self.budget.remaining()
            answer, solver, rang = self._run(text, effort, fresh, rings)
            used = time.thread_time() - started
            self.seconds += used
            if answer is not Satisfiable.UNKNOWN:
                return answer, solver
            self.budget.check()
            if not rang:
                return answer, solver
            self.budget.refund(used)
            patience *= 4

    def _run(
        self, text: str, effort: int, fresh: bool, seconds: float
    ) -> tuple[Satisfiable, z3.Solver, bool]:
        """Also says whether the alarm rang.

        A fresh context costs more, but keeps a model or a long search from earlier queries.
        """
        import z3

        if not fresh and self._shared is None:
            self._shared = z3.Context()
        context = z3.Context() if fresh else self._shared
        simple = effort <= QUICK and "fp." not in text
        solver = z3.SimpleSolver(ctx=context) if simple else z3.Solver(ctx=context)
        # An alarm of our own costs as much as a quick query, which its effort keeps short anyway.
        long = effort > QUICK
        milliseconds = int(min(1000 * (math.inf if long else seconds + _GRACE), 2.0**31))
        megabytes = (z3.Z3_get_estimated_alloc_size() >> 20) + _MEGABYTES  # it counts all contexts
        solver.set(timeout=milliseconds, rlimit=effort, max_memory=megabytes, ctrl_c=False)
        clock = time.process_time if long else time.monotonic
        deadline = clock() + seconds
        solver.from_string(text)
        self._running = context
        try:
            with _alarm(deadline + _GRACE, solver.interrupt) if long else nullcontext():
                answer = Satisfiable(str(solver.check()))
        except z3.Z3Exception:
            answer = Satisfiable.UNKNOWN
        finally:
            self._running = None
        return answer, solver, clock() >= deadline


@contextmanager
def _alarm(deadline: float, ring: Callable[[], None]) -> Iterator[None]:
    """Rings again and again once the process has used so much CPU time, until the block ends.

    Z3's own timer follows the wall clock, so under load it would ring with time still left.
    """
    done = threading.Event()

    def watch() -> None:
        while not done.wait(min(max(deadline - time.process_time(), _GRACE), 3600.0)):
            if time.process_time() >= deadline:
                ring()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
