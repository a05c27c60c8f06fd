"""Which of the kernel's rules to try on a goal.

The two terms are walked together from the top. Equal operations on equal arguments are equal,
choices are split into cases, and only the few levels around a real difference go to the solver.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from verifier.budget import Budget
from verifier.core.kernel import EXACT, FREE, VAGUE, Freedom, Goal
from verifier.core.session import Session
from verifier.core.undefined import slice_of_undefined, wholly_undefined
from verifier.search.flags import FlagTactic
from verifier.search.likeness import IDENTICAL, likeness, unrelated
from verifier.search.memory import MemoryTactic
from verifier.search.queries import Queries
from verifier.terms import FALSE, Term, both, differ, either, logic, negate, ops
from verifier.terms.node import MASK, MEMORY, POISONED, UNDEFINED
from verifier.terms.solver import Solver
from verifier.terms.words import mask_half

MOST_ATOMS = 24  # in what two cases need together
_SOLVER_REACH = 4  # how many levels above a difference the solver is still asked
_MOST_CANDIDATES = 6
_GUESS_QUERIES = 2

_T = TypeVar("_T")


class EqualityTactic:
    """With `deep`, a goal that the local steps miss goes to the solver whole."""

    def __init__(self, solver: Solver, deep: bool, asking: Callable[[], None]) -> None:
        self.solver = solver
        self.budget: Budget = solver.budget
        self.deep = deep
        self.asking = asking
        self.solving = True
        self.mismatch: tuple[Term, Term, Term] | None = None  # the stored words that last differed
        self.met_undefined = False
        self._failures: dict[tuple[Term, Term, Term, Freedom, bool], int] = {}
        self._distance = 0  # from the last failure down to the difference that caused it
        self._steps = 0
        self._observed = True  # the next goal is an obligation, or a stored word
        self._last_query: int | None = None
        self._only_solver = False

    def start(self, session: Session) -> None:
        self.session = session
        self.kernel = session.kernel
        self.queries = Queries(session.kernel, self.asking)
        self.memory = MemoryTactic(session, self.quickly, MOST_ATOMS)
        self.flags = FlagTactic(session.kernel, MOST_ATOMS)

    def quickly(self, attempt: Callable[[], _T]) -> _T:
        """Without the solver."""
        self.solving, was = False, self.solving
        try:
            return attempt()
        finally:
            self.solving = was

    def holds(self, a: Term, b: Term, assumption: Term, freedom: Freedom, solving: bool) -> bool:
        if a is b:
            return True
        self.solving, was = solving, self.solving
        try:
            return self.kernel.holds(a, b, assumption, freedom)
        finally:
            self.solving = was

    def seems_to_refine(self, a: Term, b: Term, assumption: Term, freedom: Freedom = FREE) -> bool:
        """For guesses, which are not worth more than a few queries that lead nowhere."""
        self._last_query = None if self.deep else self.solver.failures + _GUESS_QUERIES
        self.deep, deep = False, self.deep
        try:
            return self.kernel.holds(a, b, assumption, freedom)
        finally:
            self._last_query, self.deep = None, deep

    def attempt(self, goal: Goal) -> bool:
        a, b = goal.before, goal.after
        if self._only_solver:
            self._only_solver = False
            return self._ask(goal)
        key = (a, b, goal.assumption, goal.freedom if a.flags & VAGUE else EXACT, self.solving)
        observed = self._observed
        if key in self._failures:
            self._distance = self._failures[key]
            return observed and self._last_resort(goal)
        self._steps += 1
        if not self._steps & 255:
            self.budget.check()
        self._distance, self._observed = 0, a.width == MEMORY
        self._failures[key] = _SOLVER_REACH  # for as long as it is open, so that it is no premise
        try:
            closed = self.queries.seen_unreachable(goal) or self._compare(goal)
            distance = self._distance
            if not closed and distance < _SOLVER_REACH:
                closed = bool(a.flags & POISONED) and self.flags.unflag_near(goal)
                closed = closed or (self.solving and self._ask(goal))
            if not closed and self.solving and self._last_query is None:
                closed = self.queries.unreachable(goal)
            if closed:
                del self._failures[key]
            else:
                self._failures[key] = distance + (a.op not in (ops.CONCAT, ops.EXTRACT))
                closed = observed and self._last_resort(goal)
                self._distance = self._failures[key]
        finally:
            self._observed = observed
        return closed

    def _last_resort(self, goal: Goal) -> bool:
        if goal.before.width == MEMORY:
            return False
        self.mismatch = (goal.before, goal.after, goal.assumption)
        return (
            self.deep
            and self.solving
            and goal.freedom is not EXACT
            and self.queries.thoroughly(goal)
        )

    def _ask(self, goal: Goal) -> bool:
        if goal.before.width == MEMORY or unrelated(goal.before, goal.after):
            return False
        if self._last_query is not None and self.solver.failures >= self._last_query:
            return False
        return self.queries.nearby(goal, 3 if self.flags.assuming else 1)

    def _compare(self, goal: Goal) -> bool:
        a, b, kernel = goal.before, goal.after, self.kernel
        if a.width == 0 and {a.op, b.op} <= {ops.BDD, ops.CONST}:
            return self._conditions(goal)
        if a.flags & UNDEFINED and a.width > 0 and goal.freedom is not EXACT:
            if goal.freedom is FREE and wholly_undefined(a):
                return kernel.choose(goal)
            if slice_of_undefined(a):
                self.met_undefined = True
                return kernel.choose(goal)
        if (a.flags | b.flags) & MASK and a.width == 32 and mask_half(a, b) is not None:
            return kernel.masks(goal)
        if ops.POISON in (a.op, b.op) and ops.ITE not in (a.op, b.op):
            return self.flags.compare(goal, self.solving)
        extended = a.op is ops.CONCAT and b.op is ops.SELECT and a.args[-1].flags & UNDEFINED
        if extended and kernel.pieces(goal):
            return True
        if a.op in ops.CHOICES or b.op in ops.CHOICES:
            return self._choices(goal)
        if a.width == MEMORY and ops.STORE in (a.op, b.op):
            return self.memory.stores(goal)
        if (a.op in ops.LOADS or b.op in ops.LOADS) and self.memory.loads(goal):
            return True
        if a.op is ops.CONCAT or b.op is ops.CONCAT:
            return kernel.pieces(goal)
        if a.op is not b.op or len(a.args) != len(b.args):
            return False
        if a.op is ops.VAR:
            return kernel.departed(goal)
        if a.op is ops.SUM:
            return self._sums(goal)
        if a.op in ops.ACROSS:
            return kernel.across(goal)
        if a.op in ops.COMMUTATIVE or (a.op is ops.APPLY and a.operation.commutes):
            return self._commuted(goal)
        return kernel.congruence(goal)

    def _choices(self, goal: Goal) -> bool:
        a, b, kernel = goal.before, goal.after, self.kernel
        for of_after in (False, True):
            if (closed := kernel.branch(goal, of_after)) is not None:
                return closed
        ours = a.args[0] if a.op in ops.CHOICES else None
        theirs = kernel.translate(b.args[0], goal)[0] if b.op in ops.CHOICES else None
        if ours is not None and theirs is not None and ours is not theirs:
            self._pair_atoms(ours, theirs, goal)
        if a.op is b.op is ops.SELECT:
            crossed = a.args[1] is b.args[1] or a.args[2] is b.args[2]
            crossed = crossed or a.args[1] is b.args[2] or a.args[2] is b.args[1]
            if kernel.selects(goal, False, MOST_ATOMS):
                return True
            distance = self._distance
            closed = crossed and kernel.selects(goal, True, MOST_ATOMS)
            self._distance = distance
            return closed
        if ops.ITE not in (a.op, b.op) and not (a.flags & UNDEFINED and ours is not None):
            return False
        condition = (
            ours if ours is not None and (a.op is ops.ITE or b.op is not ops.ITE) else theirs
        )
        assert condition is not None
        closed = kernel.split(goal, condition, MOST_ATOMS)
        self._distance = max(0, self._distance - 1)
        return closed

    def _commuted(self, goal: Goal) -> bool:
        (a, b, *_), (c, d, *_) = goal.before.args, goal.after.args
        scores = {False: likeness(a, c) + likeness(b, d), True: likeness(a, d) + likeness(b, c)}
        orders = sorted(scores, key=lambda swap: -scores[swap])
        if max(scores.values()) >= IDENTICAL:
            return self.kernel.congruence(goal, orders[0])
        return self._first_of(lambda swap: self.kernel.congruence(goal, swap), orders) is not None

    def _first_of(self, attempt: Callable[[_T], object], options: Sequence[_T]) -> _T | None:
        """Try each without the solver before any with it. A failure reports its furthest reach."""
        solving, reach = self.solving, 0
        try:
            for self.solving in (False, True) if solving and len(options) > 1 else (solving,):
                for option in options:
                    if attempt(option):
                        return option
                    reach = max(reach, self._distance)
        finally:
            self.solving = solving
        self._distance = reach
        return None

    def _sums(self, goal: Goal) -> bool:
        a, b = goal.before, goal.after
        if a.value != b.value:
            return False
        ours, theirs = (dict(zip(x.args, x.factors, strict=True)) for x in (a, b))
        spare = [y for y, factor in theirs.items() if ours.get(y) != factor]
        order = []
        for x, factor in ours.items():
            partner: Term | None = x
            if theirs.get(x) != factor:
                fits = sorted(
                    (y for y in spare if theirs[y] == factor), key=lambda y: -likeness(x, y)
                )

                def matches(y: Term, x: Term = x) -> Term | None:
                    return self.kernel.require(x, y, goal.assumption, goal.consumed)

                partner = self._first_of(matches, fits[:_MOST_CANDIDATES])
                spare = [y for y in spare if y is not partner]
            if partner is None:
                return False
            order.append(partner)
        return self.kernel.summands(goal, order)

    def _conditions(self, goal: Goal) -> bool:
        kernel, a = self.kernel, goal.before
        if kernel.conditions(goal):
            return True
        theirs = kernel.translate(goal.after, goal)[0]
        if self._pair_atoms(a, theirs, goal) and kernel.conditions(goal):
            return True
        self._distance = 0
        asked = a is FALSE and (goal.freedom is EXACT or (self.solving and self.flags.proving > 0))
        return asked and self.queries.impossible(goal, 4)

    def _pair_atoms(self, a: Term, b: Term, goal: Goal) -> bool:
        """Look for the atoms of `a` that those which only `b` has are equal to."""
        if goal.freedom is EXACT:
            return False
        assumption = goal.assumption
        ours = logic.support(a) | logic.support(assumption)
        if goal.before.op is ops.ITE:  # one that an arm branches on is BEFORE's too
            arms = (x for x in goal.before.args[1:] if x.op is ops.ITE)
            ours = ours.union(*(logic.support(x.args[0]) for x in arms))
        news = [atom for atom in logic.atoms(b) if atom not in ours]
        olds = [atom for atom in logic.atoms(a) if atom not in logic.support(b)]
        olds += [x for x in logic.atoms(assumption) if x not in logic.support(b) and x not in olds]
        found = False
        for index, new in enumerate(news):
            high, low = (logic.cofactor(b, new, x) for x in (True, False))
            matters = differ(high, low)
            for other in news[index + 1 :]:
                matters = either(*(logic.cofactor(matters, other, x) for x in (True, False)))
            twin = self._twin_atom(new, olds, both(assumption, matters))
            if twin is not None:
                b, found = logic.choose(twin, high, low), True
        return found

    def _twin_atom(self, new: Term, olds: list[Term], assumption: Term) -> Term | None:
        identify = self.kernel.identify
        alike = [x for x in olds if x.op is new.op or ops.POISON in (x.op, new.op)]
        alike.sort(key=lambda x: -likeness(x, new))
        old = self._first_of(lambda x: identify(x, new, assumption), alike[:_MOST_CANDIDATES])
        if old is not None:
            olds.remove(old)
            return logic.holds(old)
        for old in olds if self.solving and len(olds) <= 2 else ():
            for twin in (logic.holds(old), negate(logic.holds(old))):
                self._only_solver = True
                try:
                    if identify(twin, new, assumption):
                        return twin
                finally:
                    self._only_solver = False
        return None
