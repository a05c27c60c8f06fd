"""Differences that the memory model allows, which therefore refute nothing.

An event with a `Synchronization` orders only its own bytes and the spaces that it names. A plain
access may sink below an acquire or rise above a release, and relaxed events may change places.
"""

from __future__ import annotations

from collections.abc import Sequence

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


def change_doubt(before: Run, after: Run) -> str | None:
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
    if a.fence or b.fence:
        return a.spaces.isdisjoint(b.spaces)
    return a.acquires.isdisjoint(b.spaces) and b.releases.isdisjoint(a.spaces)
