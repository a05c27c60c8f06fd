"""The tactic for versions that compute nearly everything differently, as IR and its selected code.

Each result of AFTER is matched with one of BEFORE as it is computed, by a small query, as in the
SAT sweeping of circuits. So differences do not pile up, and the two runs end in identical terms.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property

from verifier.core.kernel import BOUND, EXACT, Goal
from verifier.core.restating import Matcher
from verifier.core.undefined import plainly_undefined
from verifier.search.cone import Cone, between
from verifier.search.matching import MatchingTactic
from verifier.search.signatures import differ, is_flat, signature
from verifier.search.twins import TwinIndex
from verifier.terms import FALSE, TRUE, Term, both, logic, ops
from verifier.terms.assuming import implies
from verifier.terms.node import MEMORY, POISONED
from verifier.terms.smtlib import Abstraction, is_product
from verifier.terms.solver import PATIENT, QUICK, THOROUGH
from verifier.terms.strict import split
from verifier.terms.words import low_zeros, mask_half

_MOST_TERMS = 600  # that differ, in one query
_DEPTHS = (1, 3, 7)  # of what the two share. LLVM's known bits look six operations deep.
_FEW_FLOATS = 3
_MOST_MISSES = 3
_ARITHMETIC = frozenset([ops.SUM, ops.MUL])
_MOST_MONOMIALS = 10  # of a difference that is left to the solver


class SweepingTactic(MatchingTactic):
    """Also the core's `Matcher`."""

    guesses = True
    _direct = False  # the next goal is a guess of the sweep, and goes straight to the solver

    @cached_property
    def index(self) -> TwinIndex:
        return TwinIndex(self.session.before.results)

    @cached_property
    def _misses(self) -> Counter[object]:
        """Of guesses from a flat signature, by the operations on top. A hit cancels several."""
        return Counter()

    def matcher(self) -> Matcher:
        return self

    def seem_equal(self, a: Term, b: Term) -> bool:
        return a is b or bool((signature(a) == signature(b)).all())

    def knows(self, x: Term) -> bool:
        if not self.index.knows(x):
            return self._passes_over()
        self.index.spent.add(x)
        return True

    def accesses(self, base: Term) -> bool:
        return base in self._bases or self._passes_over()

    def _passes_over(self) -> bool:
        self.passed_over = True
        return not self.sweeps

    @cached_property
    def _bases(self) -> set[Term]:
        return {access.place.base for access in self.session.before.accesses}

    def poison_of(self, x: Term) -> Iterable[Term]:
        return self.index.poison_of(x)

    def twins(self, x: Term, active: Term) -> Iterator[tuple[Term, Term]]:
        if self.knows(x) or not x.args or _has_idle_lanes(x):
            return
        self.budget.check()
        yield from self._implemented(x)
        if not self.guesses:
            return
        within = logic.restrict(x, active) if x.width == 0 and logic.subset(x, active) else x
        if self.knows(within) or (x.op is ops.BDD and all(map(self._known_atom, logic.atoms(x)))):
            return
        for twin, excuse in self.index.alike(within):
            if _other_offset(twin, x) or (_lacks_a_carry(twin, x) and not self.deep):
                continue
            if self.index.implemented_by(twin):
                if self._directly(self.kernel.holds, twin, x, TRUE, BOUND):
                    yield from self._implemented(twin)
                continue
            kind = (_head(twin), _head(within)) if is_flat(within) and not self.deep else None
            if self._misses[kind] < _MOST_MISSES or kind is None:
                self._direct, self._misses[kind] = True, self._misses[kind] - _MOST_MISSES
                yield twin if within is x else both(active, twin), excuse
                self._direct, self._misses[kind] = False, self._misses[kind] + _MOST_MISSES + 1

    def _known_atom(self, atom: Term) -> bool:
        return self.knows(atom) or not atom.args or plainly_undefined(atom)

    def _implemented(self, x: Term) -> Iterator[tuple[Term, Term]]:
        for operation, number, given in self.index.implemented_by(x):
            if self.kernel.pick(operation, number) is not None:
                yield from self._implemented(given) if given is operation else ()
                self._direct = given is not operation
                yield given, FALSE
                self._direct = False

    def attempt(self, goal: Goal) -> bool:
        direct, self._direct = self._direct, False
        if not direct:
            return super().attempt(goal)
        a, b = goal.before, goal.after
        fetched = a.op in ops.ACROSS or a.op in ops.LOADS or a.op is ops.RESULT
        if a.op is ops.APPLY and _same_operation(a, b) and any(map(_has_idle_lanes, a.args)):
            self.index.spent.add(a)
            return self.kernel.congruence(goal)
        if (fetched and a.op is b.op) or ops.ITE in (a.op, b.op):
            return super().attempt(goal)
        return self._by_one_summand(goal) or self._swept(goal, _DEPTHS) or self._with_floats(goal)

    def _by_one_summand(self, goal: Goal) -> bool:
        a, b = goal.before, goal.after
        ours, theirs = set(a.args) - set(b.args), set(b.args) - set(a.args)
        if not (a.op is b.op is ops.SUM and len(ours) == len(theirs) == 1):
            return False
        (x,), (y,) = ours, theirs
        if not self.seem_equal(x, y):
            return False
        return self._directly(self.kernel.summands, goal, [y if z is x else z for z in a.args])

    def _compare(self, goal: Goal) -> bool:
        a, b, kernel = goal.before, goal.after, self.kernel
        if (a.flags | b.flags) & POISONED and a.width != MEMORY and goal.freedom is not EXACT:
            if a.width == 32 and mask_half(a, b) is not None:
                return kernel.masks(goal)
            if split(a)[0] is not a or split(b)[0] is not b:
                return self._poisoned(goal)
        if a.op is ops.APPLY and a.operation.allows is not None and not _same_operation(a, b):
            self._pick(a, b)
        if a in kernel.implementations or b in kernel.implementations:
            return (_same_operation(a, b) and kernel.congruence(goal)) or kernel.implemented(goal)
        return super()._compare(goal)

    def _poisoned(self, goal: Goal) -> bool:
        a, b = goal.before, goal.after
        if a.op is ops.CONCAT:
            return self.kernel.pieces(goal)
        if a.op in ops.CHOICES and a.width:
            closed = self.kernel.branch(goal, False)
            return self.kernel.split(goal, a.args[0], 24) if closed is None else closed
        if a.op is b.op and a.op not in (ops.POISON, ops.BDD) and super()._compare(goal):
            return True
        return self.kernel.less_poison(goal)

    def _pick(self, operation: Term, other: Term) -> None:
        """The way that the other term holds, or else one whose signature it has or holds."""
        allows = operation.operation.allows
        if allows is None or operation in self.kernel.implementations:
            return
        near, ways = _near(other, 4), [way.value for way in allows(*operation.args)]
        if operation not in near:
            theirs = {signature(x).tobytes() for x in near if x.width == operation.width}
            ranks = [(x not in near, signature(x).tobytes() not in theirs) for x in ways]
            self.kernel.pick(operation, ranks.index(min(ranks)))

    def _conditions(self, goal: Goal) -> bool:
        if goal.before is not FALSE or goal.freedom is EXACT:
            return super()._conditions(goal)
        return self.kernel.conditions(goal) or (self.solving and self._swept(goal, _DEPTHS[1:]))

    def _ask(self, goal: Goal) -> bool:
        a, b = goal.before, goal.after
        if a.width == MEMORY or (not a.args and not b.args) or plainly_undefined(b):
            return False
        if self._last_query is not None and self.solver.failures >= self._last_query:
            return False
        alike = signature(a) == signature(b)
        if not (alike | ~signature(goal.assumption)).all() and not self.deep:
            return False
        return self._swept(goal, _DEPTHS) or super()._ask(goal)

    def _last_resort(self, goal: Goal) -> bool:
        if goal.before.width != MEMORY and self.deep and self.solving and self._with_floats(goal):
            return True
        return super()._last_resort(goal)

    def _cone(self, goal: Goal, depth: int) -> Cone | None:
        def twin(b: Term) -> Term | None:
            found = self.kernel.twin(b)
            return found[0] if found and implies(goal.assumption, found[1]) else None

        def below(x: Term) -> Term | None:
            if x.op is ops.APPLY and x.operation.allows is not None:
                self._pick(x, goal.after)
            return self.kernel.implementations.get(x)

        cone = between(goal.before, goal.after, twin, _MOST_TERMS, depth, below)
        return None if cone is None or cone.flags_of_after or cone.flags_of_before else cone

    def _swept(self, goal: Goal, depths: tuple[int, ...]) -> bool:
        """With ever more of what the two terms share in view, and of the assumption about it."""
        arithmetic = not _ARITHMETIC.isdisjoint((goal.before.op, goal.after.op))
        if arithmetic and self.kernel.algebra(goal, 0):
            return True
        if not arithmetic or goal.before.op is ops.CONST:
            return self._solved(goal, depths)
        return (
            self._directly(self.kernel.overflows, goal)
            or self._solved(goal, depths)
            or self._directly(self.kernel.algebra, goal, _MOST_MONOMIALS)
        )

    def _directly(self, rule: Callable[..., bool], *args: object) -> bool:
        self._direct = True
        try:
            return rule(*args)
        finally:
            self._direct = False

    def _solved(self, goal: Goal, depths: tuple[int, ...]) -> bool:
        size = None
        for depth in depths:
            cone = self._cone(goal, depth)
            if cone is None:
                return False
            assuming = _open_assumption(cone, goal.assumption, depth)
            seen = cone.shown, cone.same, self.kernel.implementations
            where = goal.assumption if assuming else TRUE
            if size != (size := len(cone.shown)) and not differ(
                goal.before, goal.after, where, *seen
            ):
                self.asking()
                view = Abstraction(cone, cone.same, unfolded=True, any_products=True)
                if self.kernel.solve(goal, view, assuming and depth > 1, QUICK):
                    return True
                if self.solver.gave_up:  # as it would with more in view
                    return _is_likely(goal) and self.kernel.solve(goal, view, assuming, PATIENT)
                exact = view._replace(any_products=False)
                if depth == depths[-1] and any(map(is_product, cone.shown)):
                    return self.kernel.solve(goal, exact, assuming, QUICK)
                size = None if assuming and depth == 1 else size
        return False

    def _with_floats(self, goal: Goal) -> bool:
        """With their real meaning, which the solver can afford for a few."""
        cone = self._cone(goal, 0) if self.deep else None
        floats = [x for x in cone.shown if x.op is ops.APPLY and x.operation.ieee] if cone else []
        if cone is None or not 0 < len(floats) <= _FEW_FLOATS:
            return False
        return self.kernel.solve(goal, Abstraction(cone, cone.same, ieee=True), False, THOROUGH)


def _is_likely(goal: Goal) -> bool:
    a, b = goal.before, goal.after
    if a.op is ops.CONST and b.op is ops.SUM and b.width == 32:  # of overflows
        return not signature(b)[signature(goal.assumption)].any() and goal.assumption is not TRUE
    return not is_flat(a) and bool((signature(a) == signature(b)).all())


def _has_idle_lanes(x: Term) -> bool:
    """What those hold is best chosen at the operation that reads them."""
    x = x.args[0] if x.op is ops.WAVE else x
    return x.op is ops.ITE and plainly_undefined(x.args[2])


def _other_offset(a: Term, b: Term) -> bool:
    """Two offsets may carry alike from an aligned base. In an address each must keep its own."""
    ours, theirs = _offsets(a, 4), _offsets(b, 4)
    return any(ours.get(base, offset) is not offset for base, offset in theirs.items())


def _lacks_a_carry(a: Term, b: Term) -> bool:
    """The high words of two near addresses, which few samples tell apart."""
    if not (a.op is b.op is ops.SUM and len(odd := set(a.args) ^ set(b.args)) == 1):
        return False
    (extra,) = odd
    return extra.op is ops.SELECT and _head(extra.args[0]) is ops.CARRY


def _offsets(x: Term, depth: int) -> dict[Term, Term]:
    if x.op is ops.CARRY:
        return {a: b for a, b in (x.args, x.args[::-1]) if b.op is ops.CONST and low_zeros(a)}
    inner = x.args if depth and x.op in (ops.SUM, ops.SELECT, ops.BDD) else ()
    return {a: b for arg in inner for a, b in _offsets(arg, depth - 1).items()}


def _head(x: Term) -> object:
    x = x.args[0] if x.op is ops.BDD and len(logic.support(x)) == 1 else x
    return x.label if x.op is ops.APPLY else x.op


def _same_operation(a: Term, b: Term) -> bool:
    return a.op is b.op and a.label == b.label


def _near(x: Term, depth: int) -> set[Term]:
    found, level = {x}, [x]
    for _ in range(depth):
        level = [arg for y in level for arg in y.args if arg.width > 0 and arg not in found]
        found.update(level)
    return found


def _open_assumption(cone: Cone, assumption: Term, depth: int) -> bool:
    """Show the atoms that speak of something in the cone. False if there are none."""
    terms = {x for x in cone.shown | cone.rim if x.op is not ops.CONST}
    related = [x for x in logic.atoms(assumption) if x in terms or _touches(x, terms, 4)]
    if related and depth > 1:
        cone.shown.update(_nodes(assumption))
        for atom in related:
            cone.open(atom, 3)
    return bool(related)


def _nodes(condition: Term) -> Iterator[Term]:
    seen, pending = set[Term](), [condition]
    while pending:
        node = pending.pop()
        if node.op is ops.BDD and node not in seen:
            seen.add(node)
            pending += node.args[1:]
            yield node


def _touches(x: Term, terms: set[Term], depth: int) -> bool:
    return any(
        arg in terms or (depth > 1 and arg.width > 0 and _touches(arg, terms, depth - 1))
        for arg in x.args
    )
