"""A few values tried on a cone before the solver is asked.

Most questions that arise while loop variables are matched have the answer "they differ", and one
sample says so far sooner. A sample never proves anything: at worst it costs a proof.
"""

from __future__ import annotations

from verifier.search.cone import Cone
from verifier.terms import FALSE, TRUE, Term, const, logic, ops
from verifier.terms.rebuild import rebuild

SEEDS = range(4)


class Sample:
    def __init__(self, cone: Cone, seed: int) -> None:
        self.cone = cone
        self.seed = seed
        self.lane = 7 * seed + 3
        self.values: dict[Term, Term] = {}

    def _arbitrary(self, term: Term) -> Term:
        mixed = (term.id * 4 + self.seed + 1) * 0x9E3779B97F4A7C15 % 2**64
        mixed = (mixed ^ mixed >> 29) * 0xBF58476D1CE4E5B9 % 2**64
        mixed ^= mixed >> 32
        if term.width == 0:
            return TRUE if mixed & 1 else FALSE
        return const(mixed & 7 if self.seed == SEEDS[-1] else mixed, term.width)

    def of(self, term: Term) -> Term:
        term = self.cone.same.get(term, term)
        if term.op is ops.CONST or term.width < 0:
            return term
        if term not in self.values:
            self.values[term] = self._compute(term)
        return self.values[term]

    def _compute(self, term: Term) -> Term:
        if term.op in (ops.LANE, ops.HIGH):
            return const(self.lane) if term.width else FALSE
        if term in self.cone or not term.args:
            return self._arbitrary(term)
        if term.op in (ops.BDD, ops.ITE, ops.SELECT):
            return self.of(term.args[1 if self.of(term.args[0]) is TRUE else 2])
        if term.op is ops.POISON:
            return self.of(term.args[0])
        args = [self.of(arg) for arg in term.args]
        if term.op is ops.BIT:
            return TRUE if args[0].value >> self.lane & 1 else FALSE
        value = rebuild(term, args)
        return value if value.op is ops.CONST else self._arbitrary(value)

    def allows(self, assumption: Term, related: list[Term]) -> bool:
        """Can the assumption hold, given its atoms that have to do with the cone?"""
        for atom in related:
            assumption = logic.cofactor(assumption, atom, self.of(atom) is TRUE)
        return assumption is not FALSE
