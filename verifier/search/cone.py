"""The part of two terms that the solver needs to see: where they differ, and a little below."""

from __future__ import annotations

import heapq
from collections.abc import Callable
from dataclasses import dataclass, field

from verifier.terms import Term, ops
from verifier.terms.node import MEMORY, POISONED

_WIRING = frozenset([ops.CONCAT, ops.EXTRACT, ops.REPEAT, ops.NOT, ops.BDD, ops.CONST])
_CLOSED = (*ops.LOADS, ops.POISON)
_UNFOLDING = 3  # levels, that a float operation counts for
_LEFT, _RIGHT, _SHARED = 1, 2, 3


@dataclass
class Cone:
    shown: set[Term] = field(default_factory=set)
    same: dict[Term, Term] = field(default_factory=dict)
    rim: set[Term] = field(default_factory=set)  # the terms that stand as variables
    of_before: set[Term] = field(default_factory=set)  # the shown terms that only BEFORE has
    flags_of_after: bool = False  # it shows a flagged result that only AFTER has
    across: bool = False

    @property
    def flags_of_before(self) -> bool:
        return any(term.op is ops.POISON for term in self.of_before)

    def __contains__(self, term: object) -> bool:
        """Is the term opaque?"""
        return term not in self.shown

    def open(self, term: Term, depth: int) -> None:
        """Show a shared term's wiring, and `depth` levels of operations."""
        if term.width == MEMORY or (term in self.shown and depth < 2):
            return
        if term.op not in _WIRING:
            if not depth or not term.args or term.op in ops.ACROSS or term.op in _CLOSED:
                if term.op in (ops.LANE, ops.HIGH):
                    self.shown.add(term)
                self.rim.add(term)
                return
            unfolds = term.op is ops.APPLY and (term.operation.unfold or term.operation.allows)
            depth = max(depth - (_UNFOLDING if unfolds else 1), 0)
        if term.op is ops.BDD and term in self.shown:
            return
        self.shown.add(term)
        for arg in term.args:
            self.open(arg, depth)


def between(
    a: Term,
    b: Term,
    twin: Callable[[Term], Term | None],
    limit: int,
    depth: int,
    implementation: Callable[[Term], Term | None] = lambda x: None,
) -> Cone | None:
    """None if more than `limit` terms differ. `twin` gives the term of `a` that one of `b` equals.

    Terms are visited youngest first, so each is reached from both sides before it is judged.
    """
    cone = Cone()
    sides = {a: _LEFT, b: _RIGHT}
    queue = [(-a.id, a), (-b.id, b)]
    heapq.heapify(queue)
    shared = []
    while queue:
        _, term = heapq.heappop(queue)
        side = sides[term]
        if side == _SHARED or not term.args:
            shared.append(term)
            continue
        other = twin(term) if side == _RIGHT and term is not b else None
        if other is not None and other.id < term.id:
            cone.same[term] = other
            below: tuple[Term, ...] = (other,)
        else:
            cone.shown.add(term)
            if side == _LEFT and term.flags & POISONED:
                cone.of_before.add(term)
            cone.flags_of_after |= side == _RIGHT and term.op is ops.POISON
            cone.across |= term.op in ops.ACROSS
            picked = implementation(term) if term.op is ops.APPLY else None
            below = term.args if picked is None else (picked,)
            if len(cone.shown) > limit:
                return None
        for arg in below:
            if arg.width != MEMORY:
                if arg not in sides:
                    heapq.heappush(queue, (-arg.id, arg))
                sides[arg] = sides.get(arg, 0) | side
    for term in shared:
        cone.open(term, depth)
        if term in cone.shown and term.op is ops.APPLY and (picked := implementation(term)):
            cone.open(picked, depth)
    return cone
