"""One iteration of a loop, from an arbitrary state that meets a proposed invariant."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator

from verifier.core.invariant import (
    Defect,
    Description,
    Holder,
    Iteration,
    LoopHead,
    LoopVariable,
    Motion,
    Oracle,
    Part,
    Region,
    View,
    in_half,
    same_where,
    seen,
    viewed,
)
from verifier.core.state import COUNTERS, State, lanes_on
from verifier.program.location import Location
from verifier.terms import (
    FALSE,
    Term,
    any_lane,
    at,
    ballot,
    both,
    concat,
    const,
    extract,
    ite,
    logic,
    set_lane,
    var,
    without,
)
from verifier.terms.assuming import implies, possible, simplify, under
from verifier.terms.node import FIRST_LOOP, VARYING

Defects = Iterator[tuple[Defect, Part | None]]


class Header:
    """The constructor sets the state at the header, and `close` reads it at the back edge."""

    def __init__(
        self, block: int, head: LoopHead, parent: Iteration | None, state: State, oracle: Oracle
    ) -> None:
        self.state = state
        self.oracle = oracle
        self.motion = head.motion
        self.loop = loop = _begin(block, head, parent, state)
        self.at_entry = self.regions_of(loop.entered, loop.entry_lanes)
        self.regions = self.regions_of(loop.entered, loop.lanes)
        self.inside = lanes_on(loop.entered, loop.entry_lanes)
        self.before = {location: state.get(location) for location in (*head.carried, *state.exec)}
        self.views: dict[Holder, View] = {}
        self._variables: list[LoopVariable] = []
        self._kept: list[tuple[Holder, Region, Term]] = []
        self._not_masks: list[Holder] = []
        for location, old in self.before.items():
            if location not in state.exec:
                state.values[location] = self._open(location, old)
        for half, location in enumerate(state.exec):
            state.write(location, ballot(loop.lanes, half), loop.entered)

    def regions_of(self, path: Term, lanes: Term) -> dict[Region, Term]:
        entered = lanes if self.motion is Motion.FREE else self.loop.entry_lanes
        return {
            Region.ACTIVE: lanes_on(path, lanes),
            Region.LEFT: lanes_on(path, without(entered, lanes)),
            Region.OUTSIDE: without(path, entered),
        }

    def unknown(
        self, holder: Holder, what: Hashable, width: int = 32, flags: int = VARYING
    ) -> Term:
        name = (self.state.owner, self.loop.header, holder, what)
        made = var(name, width, self.loop.flags | flags)
        return made if width else logic.holds(made)

    def is_mask(self, x: Term, view: View) -> bool:
        """Is the word told by its lanes' bits? It must be the same in all, and they must exist."""
        lanes = 32 * (view - View.MASK_LOW)
        return x.width == 32 and not x.flags & VARYING and lanes < self.state.program.wave_size

    def lanes_of(self, x: Term, lanes: Iterable[int]) -> list[int]:
        return [n for n in lanes if x.width == 32 and 0 <= n < self.state.program.wave_size]

    def _open(self, location: Location, old: Term) -> Term:
        loop, whole = self.loop, Holder(location)
        proposed, rest_matters = self.oracle.lanes(loop, location, old)
        lanes = self.lanes_of(old, proposed)
        if not lanes:
            return self._open_holder(whole, old)
        value = self._open_holder(whole, old) if rest_matters else self.unknown(whole, None)
        for lane in lanes:
            held = at(under(old, loop.entered), const(lane))
            held = self._open_holder(Holder(location, lane), held)
            value = set_lane(value, const(lane), at(under(held, loop.entered), const(lane)))
        return ite(loop.entered, value, old)

    def _open_holder(self, holder: Holder, old: Term) -> Term:
        loop = self.loop
        described = self.oracle.describe(loop, holder, old)
        view = described.view
        if view is View.WHOLE and not described.live:
            flags = VARYING if old.width < 0 else self.state.varies(holder.location)
            return ite(loop.entered, self.unknown(holder, None, old.width, flags), old)
        self.views[holder] = view
        if view is View.WHOLE:
            return ite(loop.entered, self._carried(holder, Region.ACTIVE, old, described), old)
        if view is not View.BY_LANE and not self.is_mask(under(old, loop.entered), view):
            self._not_masks.append(holder)
        value = self._by_region(holder, viewed(old, view, loop.entered), described)
        if view is View.BY_LANE:
            return value
        return ite(loop.entered, ballot(simplify(value, loop.entered), view - View.MASK_LOW), old)

    def _by_region(self, holder: Holder, entry: Term, described: Description) -> Term:
        value = entry
        if self.motion is Motion.FREE or Region.OUTSIDE in described.disturbed:
            outside = self._carried(holder, Region.OUTSIDE, entry, described)
            value = ite(self.loop.entered, outside, entry)
        else:
            self._kept.append((holder, Region.OUTSIDE, entry))
        if self.motion is Motion.SHRINKING:
            if Region.LEFT in described.disturbed:
                left = self._carried(holder, Region.LEFT, entry, described)
            else:
                left = self.unknown(holder, Region.LEFT, entry.width)
                self._kept.append((holder, Region.LEFT, left))
            value = ite(self.inside, left, value)
        active = self._carried(holder, Region.ACTIVE, entry, described)
        return ite(self.regions[Region.ACTIVE], active, value)

    def _carried(self, holder: Holder, region: Region, old: Term, described: Description) -> Term:
        if not described.live:
            return self.unknown(holder, (region, "dead"), old.width)
        view = described.view
        lanes = self.loop.entered if view is View.WHOLE else in_half(self.at_entry[region], view)
        if region is Region.LEFT:  # which has no lanes at first
            entry = var("left", old.width, VARYING) if old.width else FALSE
        else:
            entry = seen(old, lanes)
        if not described.halves or entry.width != 32:
            return self._variable(Part(holder, region, 0), view, entry, lanes)
        parts = [Part(holder, region, low) for low in (0, 16)]
        return concat(*[self._variable(x, view, extract(entry, x.low, 16), lanes) for x in parts])

    def _variable(self, part: Part, view: View, entry: Term, lanes: Term) -> Term:
        loop, variable = self.loop, LoopVariable(part, view, None, entry, lanes, entry)
        name = self.oracle.name(loop, variable)
        if name is not None and name.definition is not None:
            variable = LoopVariable(part, view, name, entry, lanes, name.definition)
        elif name is not None:
            key = (loop.head.number, part.region, view if entry.width == 0 else None, name.key)
            value = var(key, entry.width, loop.flags | (0 if name.uniform else VARYING))
            value = value if entry.width else logic.holds(value)
            variable = LoopVariable(part, view, name, entry, lanes, value)
        self._variables.append(variable)
        return variable.value

    def close(self, repeats: Term, written: Iterable[Location]) -> Iteration:
        """`written` is all that the body may write and that held a value at the header."""
        loop, state = self.loop, self.state
        next_lanes = state.mask(state.exec, repeats)
        self.loop = loop = loop._replace(repeats=repeats, next_lanes=next_lanes)
        now = {holder: self._now(holder, view) for holder, view in self.views.items()}
        following = self.regions_of(repeats, next_lanes)
        variables = tuple(
            [_closed(x, now[x.part.holder], repeats, following) for x in self._variables]
        )
        defects = [*self._of_exec(), *_of_uniformity(variables)]
        defects += [(Defect.NOT_A_MASK, _whole(holder)) for holder in self._not_masks]
        missed = (x for x in written if x not in self.before)
        defects += [(Defect.NOT_CARRIED, _whole(Holder(location))) for location in missed]
        stayed, departed = self.regions_of(repeats, loop.lanes), []
        leaving = lanes_on(repeats, without(loop.lanes, next_lanes))
        for holder, region, value in self._kept:
            view = self.views[holder]
            if not same_where(now[holder], value, in_half(stayed[region], view)):
                defects.append((Defect.DISTURBED, Part(holder, region, 0)))
            elif region is Region.LEFT:
                departed.append((value, seen(now[holder], in_half(leaving, view))))
        self.loop = loop._replace(
            variables=variables, departed=tuple(departed), defects=tuple(defects)
        )
        return self.loop

    def _now(self, holder: Holder, view: View) -> Term:
        value, repeats = self.state.get(holder.location), self.loop.repeats
        if holder.lane >= 0:
            value = at(under(value, repeats), const(holder.lane))
        if view >= View.MASK_LOW and not self.is_mask(under(value, repeats), view):
            self._not_masks.append(holder)
        return viewed(value, view, repeats)

    def _of_exec(self) -> Defects:
        loop = self.loop
        gains = possible(both(loop.repeats, without(loop.next_lanes, loop.lanes)))
        loses = possible(both(loop.repeats, without(loop.lanes, loop.next_lanes)))
        if self.motion is not Motion.FREE and (gains or (loses and self.motion is Motion.STEADY)):
            yield Defect.MOTION, None
        if loop.path is not loop.entered and not implies(loop.repeats, any_lane(loop.next_lanes)):
            yield Defect.INHABITED, None


def _begin(block: int, head: LoopHead, parent: Iteration | None, state: State) -> Iteration:
    entered = path = state.path
    entry_lanes = lanes = state.active
    flags = FIRST_LOOP << head.number | (parent.flags if parent else 0)
    if head.motion is not Motion.STEADY:
        staying = logic.flag(("exec", head.number), VARYING | flags)
        lanes = staying if head.motion is Motion.FREE else both(entry_lanes, staying)
        if head.inhabited and implies(entered, any_lane(entry_lanes)):
            path = both(entered, any_lane(lanes))
    counts = tuple([under(state.values[counter], entered) for counter in COUNTERS.values()])
    outer = parent.head.number if parent else None
    return Iteration(block, head, outer, flags, entered, entry_lanes, counts, path, lanes)


def _closed(x: LoopVariable, now: Term, repeats: Term, regions: dict[Region, Term]) -> LoopVariable:
    lanes = repeats if x.view is View.WHOLE else in_half(regions[x.part.region], x.view)
    value = seen(now, lanes)
    if value.width > x.value.width:
        value = extract(value, x.part.low, x.value.width)
    return LoopVariable(*x[:6], value, lanes)


def _of_uniformity(variables: Iterable[LoopVariable]) -> Defects:
    for x in variables:
        if x.name is not None and x.name.uniform and (x.entry.flags | x.next.flags) & VARYING:
            yield Defect.NOT_UNIFORM, x.part


def _whole(holder: Holder) -> Part:
    return Part(holder, Region.ACTIVE, 0)
