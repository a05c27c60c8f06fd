"""Differences that the memory model allows, which therefore refute nothing.

An event with a `Synchronization` orders only its own bytes and the spaces that it names. A plain
access may sink below an acquire or rise above a release, and relaxed events may change places.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import or_

from verifier.interp.claims import by_site
from verifier.interp.machine import Occurrence, Run
from verifier.interp.memory import MEMORY_OF, Site
from verifier.program.effect import Channel, Space

ADDED_FENCE = "the only difference found is that AFTER runs more fences or cache controls"


def _holds(spaces: frozenset[Space], memory: str) -> bool:
    return any(MEMORY_OF[space] == memory for space in spaces)


def _passed(occurrence: Occurrence) -> str:
    name = occurrence.step.instruction.opcode
    return f"the only difference found is an access that moved past {name}, which may not order it"


def store_doubt(
    before: Run, after: Run, old: Occurrence, new: Occurrence, site: Site
) -> str | None:
    """Why a word may differ when this event is reached."""
    order = old.event.order
    if order is None or site in old.own:
        return None
    made = [
        len({x.time for x in run.memory.touches if x.store and x.site == site and x.time < time})
        for run, time in ((before, old.time), (after, new.time))
    ]
    forbidden = order.acquires if made[1] > made[0] else order.releases
    return None if _holds(forbidden, site[0]) else _passed(old)


def doubt(before: Run, after: Run) -> str | None:
    """Why a difference that this wave shows may be one that the memory model allows."""
    return _sunk_below_change(before, after) or _beside_own_words(before, after)


def _beside_own_words(before: Run, after: Run) -> str | None:
    """Did a plain access to an event's word move although it races, or take what the event read?"""
    ours, theirs = (run.events.get(Channel.SYNC, ()) for run in (before, after))
    sites = by_site(before), by_site(after)
    events = {x.time for x in ours}, {x.time for x in theirs}
    for old, new in zip(ours, theirs, strict=False):
        order = old.event.order
        for site in old.own if order else ():
            lanes = reduce(or_, (x.lanes for x in sites[0][site] if x.time == old.time))
            touches = [
                [x for x in own.get(site, ()) if x.time not in times]
                for own, times in zip(sites, events, strict=True)
            ]
            racing = [
                len({x.time for x in own if x.time < event.time and not x.lanes & lanes})
                for own, event in zip(touches, (old, new), strict=True)
            ]
            loads = [len({x.time for x in own if not x.store}) for own in touches]
            if racing[0] != racing[1] or (order and not order.stores and loads[1] < loads[0]):
                return _passed(old)
    return None


def _sunk_below_change(before: Run, after: Run) -> str | None:
    """Does the wave change a word at an acquire, below which an access to that word sank?"""
    ours, theirs = (run.events.get(Channel.SYNC, ()) for run in (before, after))
    for (memory, address), numbers in before.memory.inputs.changes.items():
        site = (memory, address, 0)
        for number in numbers:
            if number > min(len(ours), len(theirs)):
                continue
            old, new = ours[number - 1], theirs[number - 1]
            order = old.event.order
            if (
                order is None
                or site in old.own
                or not _holds(order.acquires - order.releases, memory)
            ):
                continue
            made = [
                len({x.time for x in run.memory.touches if x.site == site and x.time > time})
                for run, time in ((before, old.time), (after, new.time))
            ]
            if made[1] > made[0]:
                return _passed(old)
    return None


def event_doubt(ours: Sequence[Occurrence], theirs: Sequence[Occurrence]) -> str | None:
    """Why the first of these events may differ. Those before them were the same."""
    if not theirs:
        return None
    if _only_adds_fences(ours, theirs):
        return ADDED_FENCE
    new = theirs[0]
    for index, old in enumerate(ours):
        if index and old.event.kind == new.event.kind and old.own == new.own:
            return _passed(ours[0]) if all(_commute(x, old) for x in ours[:index]) else None
        if old.event.order is None:
            break
    return None


def _only_adds_fences(ours: Sequence[Occurrence], theirs: Sequence[Occurrence]) -> bool:
    matched = 0
    for new in theirs:
        if matched < len(ours) and ours[matched].event.kind == new.event.kind:
            matched += 1
        elif not (new.event.order and new.event.order.fence):
            return False
    return matched == len(ours) < len(theirs)


def _commute(earlier: Occurrence, later: Occurrence) -> bool:
    a, b = earlier.event.order, later.event.order
    if a is None or b is None or a.series & b.series or earlier.own & later.own:
        return False
    if a.fence and b.fence:  # which order of two is the safe one is for the memory model's rules
        return True
    if a.fence or b.fence:
        return a.spaces.isdisjoint(b.spaces)
    return a.acquires.isdisjoint(b.spaces) and b.releases.isdisjoint(a.spaces)
