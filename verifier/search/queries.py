"""How much of a goal the solver is shown."""

from __future__ import annotations

from collections.abc import Callable, Container

from verifier.core.kernel import EXACT, VAGUE, Goal, Kernel
from verifier.search.cone import Cone, between
from verifier.search.sampling import SEEDS, Sample
from verifier.terms import TRUE, Term, logic, ops
from verifier.terms.assuming import implies
from verifier.terms.node import MEMORY, VARYING, occurs, reachable
from verifier.terms.smtlib import Abstraction
from verifier.terms.solver import QUICK, THOROUGH

_LOCAL_TERMS = 160
_DEEP_TERMS = 4000
_SMALL = 300
_FEW_TERMS = 40  # samples know one lane only, so a small question across lanes is asked anyway
_COMPARES = (ops.EQ, ops.ULT, ops.SLT)
_COMPARE_DEPTH = 2


class Queries:
    """`asking` is called before each query, and may raise to give up."""

    def __init__(self, kernel: Kernel, asking: Callable[[], None]) -> None:
        self.kernel = kernel
        self.asking = asking
        self._unreachable: dict[Term, bool] = {}  # by assumption

    def _solve(self, goal: Goal, abstraction: Abstraction, assuming: bool, effort: int) -> bool:
        self.asking()
        return self.kernel.solve(goal, abstraction, assuming, effort)

    def _cone(self, goal: Goal, limit: int, depth: int, conditional: bool) -> Cone | None:
        def twin(b: Term) -> Term | None:
            found = self.kernel.twin(b)
            if found is None or not (
                implies(goal.assumption, found[1]) if conditional else found[1] is TRUE
            ):
                return None
            roots = (goal.before, goal.assumption)
            usable = not found[0].flags & VAGUE or (
                goal.freedom is not EXACT and occurs(found[0], roots, VAGUE)
            )
            return found[0] if usable else None

        return between(goal.before, goal.after, twin, limit, depth)

    def nearby(self, goal: Goal, depth: int) -> bool:
        """From where the terms differ, and then with `depth` levels of the assumption."""
        cone = self._cone(goal, _LOCAL_TERMS, 1, True)
        if cone is not None and cone.across:
            cone = self._cone(goal, _LOCAL_TERMS, 1, False)
        if cone is None or cone.flags_of_after:
            return False
        if goal.freedom is not EXACT and cone.flags_of_before:
            return self.kernel.unflag(goal, cone.of_before)
        abstraction, assumption = Abstraction(cone, cone.same), goal.assumption
        if not _seen_to_differ(cone, goal, TRUE, []) and self._solve(
            goal, abstraction, False, QUICK
        ):
            return True
        terms, atoms = cone.rim | cone.shown, logic.atoms(assumption)
        related = [
            x for x in atoms if any(y in terms and y.op is not ops.CONST for y in (x, *x.args))
        ]
        if not related and not ((cone.across or depth > 1) and atoms):
            return False
        cone.open(assumption, depth)
        if depth == 1 and _seen_to_differ(cone, goal, assumption, related):
            return False
        cone.shown.update(atom for atom in atoms if atom.op is ops.ANY and not cone.same)
        return self._solve(goal, abstraction, True, QUICK)

    def impossible(self, goal: Goal, depth: int) -> bool:
        """AFTER's condition never holds, with `depth` levels of operations in view."""
        cone = Cone()
        cone.open(logic.both(goal.after, goal.assumption), depth)
        for condition in (goal.after, goal.assumption):
            cone.open(condition, 0)
        return self._solve(goal, Abstraction(cone), True, QUICK)

    def unreachable(self, goal: Goal) -> bool:
        """The branches on the way contradict each other, as those round a pipelined loop may."""
        assumption = goal.assumption
        if self._unreachable.get(assumption) is False or goal.before.width == MEMORY:
            return False
        cone = Cone()
        cone.open(assumption, 0)
        for atom in _related_compares(assumption):
            cone.open(atom, _COMPARE_DEPTH)
        asked = any(x.op in _COMPARES for x in cone.shown)
        closed = asked and self._solve(goal, Abstraction(cone), True, QUICK)
        self._unreachable[assumption] = closed
        return closed

    def seen_unreachable(self, goal: Goal) -> bool:
        return self._unreachable.get(goal.assumption, False) and self.unreachable(goal)

    def thoroughly(self, goal: Goal) -> bool:
        """With ever more of the terms in view, and at last with IEEE floats and every lane."""
        cone = self._cone(goal, _DEEP_TERMS, 3, False)
        if cone is None:
            return False
        if goal.freedom is not EXACT and cone.flags_of_before and not cone.flags_of_after:
            return self.kernel.unflag(goal, cone.of_before)
        cone.open(goal.assumption, 3)
        terms = list(reachable([goal.before, goal.after, goal.assumption]))
        views: list[Container[Term]] = [cone, frozenset()] if len(terms) < _DEEP_TERMS else [cone]
        if any(
            self._solve(goal, Abstraction(opaque, cone.same), True, THOROUGH) for opaque in views
        ):
            return True
        small = len(terms) < _SMALL
        ballots = small and any(term.op is ops.BALLOT for term in cone.shown | cone.rim)
        floats = any(x.op is ops.APPLY and (x.operation.ieee or x.operation.define) for x in terms)
        if not (floats or ballots) or len(cone.shown) > _SMALL:
            return False
        exact = Abstraction(frozenset() if small else cone, cone.same, True, ballots)
        return self._solve(goal, exact, True, THOROUGH)


def _related_compares(assumption: Term) -> list[Term]:
    """Those of the wave as a whole that share an operand with another, but for added constants."""
    found: dict[tuple[Term, ...], list[Term]] = {}
    for atom in logic.atoms(assumption):
        if atom.op in _COMPARES and not atom.flags & VARYING:
            for x in atom.args:
                if x.op is not ops.CONST:
                    found.setdefault(x.args if x.op is ops.SUM else (x,), []).append(atom)
    return [atom for atoms in found.values() if len(atoms) > 1 for atom in atoms]


def _seen_to_differ(cone: Cone, goal: Goal, assumption: Term, related: list[Term]) -> bool:
    if cone.across and len(cone.shown) < _FEW_TERMS:
        return False
    a, b, samples = goal.before, goal.after, (Sample(cone, seed) for seed in SEEDS)
    return any(x.of(a) is not x.of(b) and x.allows(assumption, related) for x in samples)
