"""The state after a loop.

The loop's variables then stand for the last round, in which both versions leave together. A lane
that left earlier holds what it computed in a last round of its own, and `last` marks such values.
It distributes over lane-wise operations, so moving one out of a loop needs no invariant.
"""

from __future__ import annotations

from collections.abc import Callable

from verifier.prove.guesses import Kind, Motion, Region, Round, Slot, own_flag
from verifier.prove.induction import Induction
from verifier.prove.memory import locate
from verifier.prove.regions import as_kind, in_half, kind_of, same_where, view, written_lanes
from verifier.prove.state import lanes_on
from verifier.prove.trace import Trace
from verifier.terms import Term, at, ballot, const, ite, logic, set_lane, without
from verifier.terms.assuming import implies, simplify, under
from verifier.terms.node import MEMORY, VARYING, make
from verifier.terms.rebuild import rebuild

Rewrite = Callable[[Term], Term]

_LANE_WISE = frozenset([
    "extract", "concat", "repeat", "not", "and", "or", "xor", "ite", "select", "sum", "mul",
    "shl", "lshr", "ashr", "eq", "ult", "slt", "carry", "apply", "bdd", "bit", "store",
])  # fmt: skip


def last(x: Term, loop: Round, care: Term, done: dict[Term, Term]) -> Term:
    """A term's value in the round in which this lane left the loop, where `care` held of it."""
    own = own_flag(loop)
    result = done.get(x)
    if result is None:
        if not x.flags & own:
            return logic.holds(x) if x.width == 0 and x.op not in ("bdd", "const") else x
        fixed = x.op in ("load", "fetch") and not any(
            arg.width == MEMORY and arg.flags & own for arg in x.args
        )
        if x.op == "ite" and (seen := _narrowed(x, care)) is not x:
            result = last(seen, loop, care, done)
        elif x.op in _LANE_WISE or fixed:
            result = rebuild(x, [last(arg, loop, care, done) for arg in x.args])
        else:
            result = make("last", x.width, (x,), loop.index, VARYING)
            result = result if x.width else logic.holds(result)
        done[x] = result
    return result


def _narrowed(x: Term, care: Term) -> Term:
    condition = simplify(x.args[0], care)
    smaller = len(logic.support(condition)) < len(logic.support(x.args[0]))
    return ite(condition, *x.args[1:]) if smaller else x


class Exit:
    def __init__(self, induction: Induction) -> None:
        self.induction = induction
        self.loop = induction.loop
        self.guess = induction.guess
        self.state = induction.state

    def leave(self, exits: list[Term], rewrite: Rewrite | None) -> None:
        """Restate the cells that are read later without the conditions of the last round."""
        leaves = logic.some(exits)
        if self.guess.motion is not Motion.SHRINKING or len(exits) < 2:
            self.state.cells.update(self._after(leaves, rewrite))
            return
        cells, *others = (self._after(condition, rewrite) for condition in exits)
        for condition, values in zip(exits[1:], others, strict=True):
            taken = simplify(condition, leaves)
            cells = {cell: ite(taken, values[cell], value) for cell, value in cells.items()}
        self.state.cells.update(cells)

    def _after(self, exits: Term, rewrite: Rewrite | None) -> dict[str, Term]:
        loop = self.loop
        regions = self.induction.regions_of(exits, loop.lanes)
        care = lanes_on(loop.path, loop.lanes)
        leaving = without(care, loop.next_lanes)
        if not implies(regions[Region.ACTIVE], leaving):
            rewrite = None
        elif rewrite is None:
            care = leaving
        done: dict[Term, Term] = {}

        def final(x: Term) -> Term:
            return last(x if rewrite is None else rewrite(x), loop, care, done)

        cells = {}
        for cell, old in self.induction.before.items():
            if not self.induction.is_live(cell, self.induction.cells.live_out):
                continue
            now = self.state.cells[cell]
            lanes = sorted(written_lanes(now))
            if lanes and not self.induction.all_live:
                value = self.induction.unknown(Slot(cell), "at the exit")
            else:
                value = self._leave(
                    now, self.induction.kinds.get(Slot(cell)), old, exits, regions, final
                )
            for lane in map(const, lanes):
                held = at(under(now, exits), lane)
                held = self._leave(held, Kind.SCALAR, at(old, lane), exits, regions, final)
                value = set_lane(value, lane, under(held, loop.entered))
            cells[cell] = ite(loop.entered, value, old) if lanes else value
        return cells

    def restate_reads(self, trace: Trace, start: int, rewrite: Rewrite | None) -> None:
        """A load that runs in every round, from one address, is as good as one before the loop."""
        loop = self.loop
        own = own_flag(loop)
        always = {loop.path: loop.entered, lanes_on(loop.path, loop.lanes): self.induction.inside}
        for index in range(start, len(trace.reads)):
            touch = trace.reads[index]
            place, care = touch.place, always.get(touch.care)
            if rewrite is not None and implies(touch.care, without(loop.lanes, loop.next_lanes)):
                address = rewrite(place.base)
                place, care = (
                    locate(place.space, address, place.offset, place.size),
                    self.induction.inside,
                )
            if care is not None and not place.base.flags & own:
                trace.reads[index] = touch._replace(place=place, care=care)

    def _leave(
        self,
        now: Term,
        kind: Kind | None,
        old: Term,
        exits: Term,
        regions: dict[Region, Term],
        final: Rewrite,
    ) -> Term:
        loop = self.loop
        if kind is not Kind.VECTOR:
            now = under(now, exits)
            kind = Kind.SCALAR if now.width == MEMORY else kind_of(now)
            if kind is Kind.SCALAR:
                return ite(loop.entered, now, old)
        now, entry = as_kind(now, kind, exits), as_kind(old, kind, loop.entered)
        cares = {region: in_half(care, kind) for region, care in regions.items()}
        value = entry
        if self.guess.motion is Motion.FREE or not same_where(now, entry, cares[Region.OUTSIDE]):
            value = ite(loop.entered, view(now, cares[Region.OUTSIDE]), entry)
        inside, active = self.induction.inside, view(now, cares[Region.ACTIVE])
        if self.guess.motion is Motion.FREE:
            inside = self.induction.regions[Region.ACTIVE]
        elif self.guess.motion is Motion.SHRINKING:
            left = view(now, cares[Region.LEFT])
            kept = loop.departed.get(left)
            if kept is not None and same_where(kept, active, cares[Region.ACTIVE]):
                active = final(kept)
            elif kept is not None:
                active = ite(loop.lanes, final(active), final(kept))
            else:
                active = ite(loop.lanes, active, self._as_they_left(left, final))
        value = ite(inside, active, value)
        if kind is Kind.VECTOR:
            return value
        return ite(loop.entered, ballot(simplify(value, loop.entered), kind - Kind.MASK_LOW), old)

    def _as_they_left(self, mask: Term, final: Rewrite) -> Term:
        """A mask that was computed from others, in the lanes that had left before."""
        for atom in logic.atoms(mask) if mask.width == 0 else ():
            kept = self.loop.departed.get(logic.holds(atom))
            if kept is not None:
                high, low = (logic.cofactor(mask, atom, value) for value in (True, False))
                mask = logic.choose(final(kept), high, low)
        return mask
