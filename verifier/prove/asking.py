"""The questions that the prover puts to the solver."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress

from verifier.prove.cone import Cone, between
from verifier.prove.sampling import SEEDS, Sample
from verifier.terms import TRUE, Term, logic
from verifier.terms.node import reachable
from verifier.terms.smtlib import Abstraction, Query
from verifier.terms.solver import QUICK, THOROUGH, Answer, Solver

_LOCAL_TERMS = 160
_DEEP_TERMS = 4000
_SMALL = 300
_FEW_TERMS = 40  # samples know one lane only, so a small question across lanes is asked anyway

Twin = Callable[[Term], Term | None]


class _Tired(Exception):
    pass


class Asker:
    def __init__(self, solver: Solver, wave_size: int) -> None:
        self.solver = solver
        self.wave_size = wave_size
        self._last_question: int | None = None

    @contextmanager
    def briefly(self, questions: int) -> Iterator[None]:
        """Leave the block once so many questions have led nowhere."""
        self._last_question = self.solver.questions + questions
        try:
            with suppress(_Tired):
                yield
        finally:
            self._last_question = None

    def _never(
        self, abstraction: Abstraction, effort: int, facts: tuple[Term, ...], a: Term, b: Term
    ) -> tuple[Answer, Query]:
        if self._last_question is not None and self.solver.questions >= self._last_question:
            raise _Tired
        query = Query(self.wave_size, abstraction)
        query.require(*facts, unequal=(a, b))
        return self.solver.check(query.text(), effort), query

    def nearby(self, a: Term, b: Term, care: Term, twin: Twin, sure_twin: Twin) -> Term | None:
        """Try to prove two terms equal from where they differ. Gives the condition that it took.

        `twin` may rest on the care set, which speaks of this lane alone; `sure_twin` does not.
        """
        cone = between(a, b, twin, _LOCAL_TERMS, 1)
        if cone is not None and cone.across:
            cone = between(a, b, sure_twin, _LOCAL_TERMS, 1)
        if cone is None:
            return None
        abstraction = Abstraction(cone, cone.same)
        hopeful = not _seen_to_differ(cone, a, b, TRUE, [])
        if hopeful and self._never(abstraction, QUICK, (), a, b)[0] is Answer.IMPOSSIBLE:
            return TRUE if all(sure_twin(term) for term in cone.same) else care
        terms = cone.rim | cone.shown
        atoms = logic.atoms(care)
        related = [x for x in atoms if any(y in terms and y.op != "const" for y in (x, *x.args))]
        if not related and not (cone.across and atoms):
            return None
        cone.open(care, 1)
        if _seen_to_differ(cone, a, b, care, related):
            return None
        cone.shown.update(atom for atom in atoms if atom.op == "any" and not cone.same)
        answer, _ = self._never(abstraction, QUICK, (care,), a, b)
        return care if answer is Answer.IMPOSSIBLE else None

    def granted(self, a: Term, b: Term, premise: Term, sure_twin: Twin) -> bool:
        """Are two terms equal where a premise about their operands holds?"""
        cone = between(a, b, sure_twin, _LOCAL_TERMS, 1)
        if cone is None:
            return False
        cone.open(premise, 3)
        answer, _ = self._never(Abstraction(cone, cone.same), QUICK, (premise,), a, b)
        return answer is Answer.IMPOSSIBLE

    def thoroughly(
        self, a: Term, b: Term, care: Term, sure_twin: Twin, facts: tuple[Term, ...] = ()
    ) -> bool:
        """With ever more of the terms in view, and at last with IEEE floats and every lane."""
        cone = between(a, b, sure_twin, _DEEP_TERMS, 3)
        if cone is None:
            return False
        for fact in (care, *facts):
            cone.open(fact, 3)
        size = sum(1 for _ in reachable([a, b, care]))
        views: list[Container[Term]] = [cone, frozenset()] if size < _DEEP_TERMS else [cone]
        for opaque in views:
            answer, query = self._never(
                Abstraction(opaque, cone.same), THOROUGH, (care, *facts), a, b
            )
            if answer is Answer.IMPOSSIBLE:
                return True
        ballots = size < _SMALL and any(term.op == "ballot" for term in cone.shown | cone.rim)
        if not (query.has_floats or ballots) or len(cone.shown) > _SMALL:
            return False
        exact = Abstraction(frozenset() if size < _SMALL else cone, cone.same, True, ballots)
        return self._never(exact, THOROUGH, (care, *facts), a, b)[0] is Answer.IMPOSSIBLE

    def impossible(self, condition: Term, depth: int) -> bool:
        """Is a condition false, with `depth` levels of operations in view?"""
        cone = Cone()
        cone.open(condition, depth)
        query = Query(self.wave_size, Abstraction(cone))
        query.require(condition)
        return self.solver.check(query.text(), QUICK) is Answer.IMPOSSIBLE


def _seen_to_differ(cone: Cone, a: Term, b: Term, care: Term, related: list[Term]) -> bool:
    if cone.across and len(cone.shown) < _FEW_TERMS:
        return False
    samples = (Sample(cone, seed) for seed in SEEDS)
    return any(x.of(a) is not x.of(b) and x.allows(care, related) for x in samples)
