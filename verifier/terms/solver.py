"""The one door to Z3. It owns time limits, seeds and the memory of past answers."""

from __future__ import annotations

import time
from collections.abc import Callable
from enum import Enum
from typing import Any

from verifier.errors import OutOfTime

# Effort is counted in Z3's own steps and not in seconds, so that answers repeat.
QUICK = 300_000
THOROUGH = 12_000_000
_MEGABYTES = 600
_MOST_ANSWERS = 20_000


class Answer(Enum):
    IMPOSSIBLE = "unsat"
    POSSIBLE = "sat"
    UNKNOWN = "unknown"


_answers: dict[tuple[str, int], Answer] = {}


class Solver:
    """Answers the questions of one pair, until a deadline on `time.monotonic`."""

    def __init__(self, deadline: float) -> None:
        self.deadline = deadline
        self.seconds = 0.0
        self.questions = 0  # how many were not answered with "impossible"
        self.on_doubt: Callable[[int], None] = lambda questions: None

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTime("the time limit passed")

    def check(self, text: str, effort: int) -> Answer:
        answer = _answers.get((text, effort))
        if answer is None:
            answer, _ = self._solve(text, effort, fresh=effort > QUICK)
            if len(_answers) > _MOST_ANSWERS:
                _answers.clear()
            if len(text) < 4000:
                _answers[text, effort] = answer
        if answer is not Answer.IMPOSSIBLE:
            self.questions += 1
            self.on_doubt(self.questions)
        return answer

    def model(self, text: str, effort: int) -> dict[str, int] | None:
        """Values for the declared constants that satisfy the query, if Z3 finds some."""
        answer, solver = self._solve(text, effort, fresh=True)
        if answer is not Answer.POSSIBLE:
            return None
        import z3

        model = solver.model()
        names = (name for name in model.decls() if name.arity() == 0)
        values = ((name.name(), model.eval(name(), model_completion=True)) for name in names)
        return {
            name: x.as_long() if z3.is_bv_value(x) else int(z3.is_true(x)) for name, x in values
        }

    def _solve(self, text: str, effort: int, fresh: bool) -> tuple[Answer, Any]:
        """A fresh context costs more, but keeps a model or a long search from earlier queries."""
        import z3

        self.check_time()
        started = time.process_time()
        context = z3.Context() if fresh else z3.main_ctx()
        simple = effort <= QUICK and "fp." not in text
        solver = z3.SimpleSolver(ctx=context) if simple else z3.Solver(ctx=context)
        milliseconds = min(max(1.0, 1000 * (self.deadline - time.monotonic())), 2.0**31)
        solver.set(timeout=int(milliseconds), rlimit=effort, max_memory=_MEGABYTES)
        solver.from_string(text)
        try:
            answer = Answer(str(solver.check()))
        except z3.Z3Exception:
            answer = Answer.UNKNOWN
        self.seconds += time.process_time() - started
        if answer is Answer.UNKNOWN:
            self.check_time()
        return answer, solver
