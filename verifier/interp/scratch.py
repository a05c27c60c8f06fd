"""What the outside can see of a concrete wave's own frame, and what AFTER may write of it."""

from __future__ import annotations

from collections.abc import Iterator

from verifier.interp.machine import Occurrence, Run
from verifier.interp.memory import Site, WordAccess
from verifier.interp.wave import SCRATCH
from verifier.program.effect import Channel, Space
from verifier.terms.concrete import WORD, bits_of, in_lane, members

_NO_POINTER = "the only difference found is in a stack object whose address may not have escaped"


def is_seen(before: Run, event: Occurrence, site: Site) -> bool:
    """The caller's stack is seen. So is the own frame before the exit, where a pointer may lead."""
    if Space.SCRATCH not in event.event.memory:
        return False
    frame, address = before.memory.frame, site[1]
    if address < frame.floor:
        return True
    if event.event.ends or frame.is_spill(address):
        return False
    return not frame.is_hidden(address) or _points_into(_operands(before, event), before, address)


def escape_doubt(before: Run, event: Occurrence, site: Site) -> str | None:
    """An object is surely seen only once BEFORE has handed out a pointer into it."""
    frame, address = before.memory.frame, site[1]
    if site[0] != SCRATCH or address < frame.floor or not frame.objects_at(address):
        return None
    events = [x for x in before.events[Channel.SYNC] if x.time <= event.time]
    given = {word for x in events for word in _operands(before, x)}
    stored = {
        place: {x.bits for _, x in contents if x.time < event.time and not x.undefined}
        for place, contents in before.memory.history.items()
    }
    inputs = _inputs(before)
    while not _points_into(pointers := given - inputs, before, address):
        reached = [
            x
            for x in stored
            if x[0] != SCRATCH
            or not (frame.objects_at(x[1]) or frame.is_spill(x[1]))
            or _points_into(pointers, before, x[1])
        ]
        if not reached:
            return _NO_POINTER
        given.update(*(stored.pop(x) for x in reached))
    return None


def _operands(run: Run, event: Occurrence) -> set[int]:
    lanes = members(event.exec) or [0]
    words = (x for x, y in zip(event.operands, event.event.operands, strict=True) if y.value.width)
    return {in_lane(bits_of(value), lane) & WORD for value in words for lane in lanes}


def _inputs(run: Run) -> set[int]:
    """A word that came from outside points into no object of this frame, whatever its value."""
    inputs, words = run.memory.inputs, set[int]()
    for key in inputs.used:
        entry = inputs.wave.entries.get(key, 0)
        words.update([entry] if isinstance(entry, int) else [*entry.values(), 0])
    return words


def _points_into(words: set[int], run: Run, address: int) -> bool:
    return any(word in extent for extent in run.memory.frame.objects_at(address) for word in words)


def stray_stores(before: Run, after: Run) -> Iterator[tuple[int, WordAccess]]:
    """AFTER's stores to bytes that its frame has no room for, unless BEFORE is as much at fault."""
    frame = before.memory.frame
    stray = [x for x in _stored_bytes(after) if frame.has_room(x[0], after=True) is False]
    if stray:
        excused = {x for x, _ in _stored_bytes(before) if not frame.has_room(x, after=False)}
        yield from (x for x in stray if x[0] not in excused)


def _stored_bytes(run: Run) -> Iterator[tuple[int, WordAccess]]:
    for touch in run.memory.touches:
        if touch.store and touch.site[0] == SCRATCH:
            yield from ((touch.site[1] + n, touch) for n in range(4) if touch.mask >> 8 * n & 0xFF)
