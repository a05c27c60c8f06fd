"""The state after a loop.

The loop's variables then stand for the last iteration, in which both versions leave together. A
lane that left earlier holds what it computed in a last iteration of its own, and LAST marks such
values. It distributes over lane-wise operations, so moving one out of a loop needs no invariant.
"""

from __future__ import annotations

from verifier.core.invariant import (
    Holder,
    Iteration,
    Motion,
    Region,
    Rewrite,
    View,
    in_half,
    same_where,
    seen,
    viewed,
)
from verifier.core.iteration import Header
from verifier.core.memory import locate
from verifier.core.state import lanes_on
from verifier.core.trace import MemoryAccess
from verifier.program.location import Location
from verifier.terms import Term, at, ballot, both, const, ite, logic, ops, set_lane, without
from verifier.terms.assuming import implies, simplify, under
from verifier.terms.node import MEMORY, VARYING, make
from verifier.terms.rebuild import as_condition, rebuild

_MOST_NESTED = 4


def last(x: Term, loop: Iteration, assumption: Term, done: dict[Term, Term]) -> Term:
    """A term's value in the iteration in which this lane left, where the assumption held of it."""
    own = loop.own_flag
    result = done.get(x)
    if result is None:
        if not x.flags & own:
            return as_condition(x)
        fixed = (x.op in ops.LOADS or x.op is ops.FETCH) and not any(
            arg.width == MEMORY and arg.flags & own for arg in x.args
        )
        if (narrowed := _narrowed(x, assumption)) is not x:
            result = last(narrowed, loop, assumption, done)
        elif x.op in ops.LANE_WISE or fixed:
            result = rebuild(x, [last(arg, loop, assumption, done) for arg in x.args])
        else:
            result = as_condition(make(ops.LAST, x.width, (x,), loop.head.number, add=VARYING))
        done[x] = result
    return result


def _narrowed(x: Term, assumption: Term, depth: int = _MOST_NESTED) -> Term:
    """Without the conditions that the assumption settles, also together with those around them."""
    if x.op is ops.POISON:
        parts = _narrowed(x.args[0], assumption), _shorter(x.args[1], assumption)
        return x if parts == x.args else rebuild(x, parts)
    if x.op is not ops.ITE or not depth:
        return x
    condition, a, b = x.args
    within = both(assumption, condition), without(assumption, condition)
    arms = (_narrowed(y, where, depth - 1) for y, where in zip((a, b), within, strict=True))
    args = (_shorter(condition, assumption), *arms)
    return x if args == x.args else ite(*args)


def _shorter(condition: Term, assumption: Term) -> Term:
    simpler = simplify(condition, assumption)
    return simpler if len(logic.support(simpler)) < len(logic.support(condition)) else condition


class Exit:
    """`rewrite` holds for each lane of a waterfall in its last iteration."""

    def __init__(self, header: Header, rewrite: Rewrite | None) -> None:
        self.header = header
        self.rewrite = rewrite
        self.loop = header.loop
        self.state = header.state
        self.departed = dict(self.loop.departed)

    def leave(self, exits: list[Term]) -> None:
        """Restate what is read later without the conditions of the last iteration."""
        leaves, oracle, now = logic.some(exits), self.header.oracle, self.state.values
        asked = {x: oracle.restate(self.loop, x, now[x]) for x in self.header.before}
        wanted = {
            location: (self.header.lanes_of(now[location], answer[0]), answer[1])
            for location, answer in asked.items()
            if answer is not None
        }
        if self.loop.head.motion is not Motion.SHRINKING or len(exits) < 2:
            now.update(self._after(leaves, wanted))
            return
        values, *others = [self._after(condition, wanted) for condition in exits]
        for condition, other in zip(exits[1:], others, strict=True):
            taken = simplify(condition, leaves)
            values = {x: ite(taken, other[x], value) for x, value in values.items()}
        now.update(values)

    def restated(self, read: MemoryAccess, leaves: Term) -> MemoryAccess:
        """A load that runs in every iteration, from one address, runs whenever the loop does.

        So does one that each lane of a waterfall makes as it leaves, unless the wave may go first.
        """
        loop, place, inside = self.loop, read.place, self.header.inside
        when = loop.entered if read.when is loop.path else None
        if loop.head.motion is not Motion.FREE and read.when is lanes_on(loop.path, loop.lanes):
            when = inside
        leaving = lanes_on(loop.path, without(loop.lanes, loop.next_lanes))
        if (
            self.rewrite is not None
            and implies(lanes_on(leaves, loop.lanes), leaving)
            and implies(read.when, leaving)
            and implies(leaving, read.when)
        ):
            place = locate(place.space, self.rewrite(place.base), place.offset, place.size)
            read, when = read._replace(address=self.rewrite(read.address)), inside
        if when is None or place.base.flags & loop.own_flag:
            return read
        return read._replace(place=place, when=when)

    def _after(
        self, exits: Term, wanted: dict[Location, tuple[list[int], bool]]
    ) -> dict[Location, Term]:
        loop, header, rewrite = self.loop, self.header, self.rewrite
        regions = header.regions_of(exits, loop.lanes)
        assumption = lanes_on(loop.path, loop.lanes)
        leaving = without(assumption, loop.next_lanes)
        if not implies(regions[Region.ACTIVE], leaving):
            rewrite = None
        elif rewrite is None:
            assumption = leaving
        done: dict[Term, Term] = {}

        def final(x: Term) -> Term:
            return last(x if rewrite is None else rewrite(x), loop, assumption, done)

        values = {}
        for location, (lanes, rest_matters) in wanted.items():
            now, old = self.state.values[location], header.before[location]
            if lanes and not rest_matters:
                value = header.unknown(Holder(location), "at the exit")
            else:
                view = header.views.get(Holder(location))
                value = self._leave(now, view, old, exits, regions, final)
            for lane in map(const, lanes):
                held = under(at(under(now, exits), lane), exits)
                held = self._leave(held, None, at(old, lane), exits, regions, final)
                value = set_lane(value, lane, at(under(held, loop.entered), lane))
            values[location] = ite(loop.entered, value, old) if lanes else value
        return values

    def _leave(
        self,
        now: Term,
        view: View | None,
        old: Term,
        exits: Term,
        regions: dict[Region, Term],
        final: Rewrite,
    ) -> Term:
        loop, header, motion = self.loop, self.header, self.loop.head.motion
        if view is not View.BY_LANE:
            now = under(now, exits)
            view = header.oracle.view_at_exit(now)
            if view is View.WHOLE or (view >= View.MASK_LOW and not header.is_mask(now, view)):
                return ite(loop.entered, now, old)
        now, entry = viewed(now, view, exits), viewed(old, view, loop.entered)
        lanes = {region: in_half(members, view) for region, members in regions.items()}
        value = entry
        if motion is Motion.FREE or not same_where(now, entry, lanes[Region.OUTSIDE]):
            value = ite(loop.entered, seen(now, lanes[Region.OUTSIDE]), entry)
        inside, active = header.inside, seen(now, lanes[Region.ACTIVE])
        if motion is Motion.FREE:
            inside = header.regions[Region.ACTIVE]
        elif motion is Motion.SHRINKING:
            left = seen(now, lanes[Region.LEFT])
            kept = self.departed.get(left)
            if kept is not None and same_where(kept, active, lanes[Region.ACTIVE]):
                active = final(kept)
            elif kept is not None:
                active = ite(loop.lanes, final(active), final(kept))
            else:
                active = ite(loop.lanes, active, self._as_they_left(left, final))
        value = ite(inside, active, value)
        if view is View.BY_LANE:
            return value
        return ite(loop.entered, ballot(simplify(value, loop.entered), view - View.MASK_LOW), old)

    def _as_they_left(self, mask: Term, final: Rewrite) -> Term:
        """A mask that was computed from others, in the lanes that had left before."""
        for atom in logic.atoms(mask) if mask.width == 0 else ():
            kept = self.departed.get(logic.holds(atom))
            if kept is not None:
                high, low = (logic.cofactor(mask, atom, value) for value in (True, False))
                mask = logic.choose(final(kept), high, low)
        return mask
