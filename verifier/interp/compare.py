"""The first difference between two runs of one wave.

A difference counts only in bits that BEFORE defines, and only if it stands whatever the
uninterpreted operations really compute. One that may not stand is returned with its `doubt`.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, zip_longest

from verifier.interp import nans, reordering, scratch
from verifier.interp.machine import End, Occurrence, Run
from verifier.interp.memory import Content, Site
from verifier.interp.wave import GLOBAL, SCRATCH, Word
from verifier.program.effect import Channel, Space
from verifier.program.location import Location
from verifier.program.pair import Pair, PreservedRegister
from verifier.terms import TRUE, ops
from verifier.terms.concrete import WORD, Vague, Value, bits_of, in_lane, lowest, members, vague

Times = tuple[int | None, int | None]

_UNLIKELY_BITS = range(10, 23)  # how many are set in a word that no program makes by accident


@dataclass(frozen=True, slots=True)
class Difference:
    kind: str  # value, memory, event, exec, register, read, store or end
    what: str
    before: str
    after: str
    lane: int | None
    times: Times  # the steps that show it
    seen: Times  # the steps by which it is certain
    doubt: str | None = None
    location: Location | None = None  # that the caller is owed
    notes: tuple[str, ...] = ()


def first_difference(pair: Pair, before: Run, after: Run) -> Difference | None:
    """The first that is certain, or else the first in doubt. BEFORE must have run to its end."""
    doubtful = None
    # What such a no-op defines is an input, and the later ones are then numbered differently.
    shifted = [_idle_doubt(x) for x in _idle_in_one(before, after) if x.event.results]
    for difference in chain(
        *(_channel(before, after, channel) for channel in reversed(Channel)),
        _termination(before, after),
        _preserved(pair, before, after),
        _stray_reads(before, after),
        _missed(before, after),
        _stray_stores(before, after),
    ):
        doubt = difference.doubt or _steered(difference, before, after) or next(iter(shifted), None)
        if doubt is None:
            return difference
        doubtful = doubtful or replace(difference, doubt=doubt)
    return doubtful


def _hangs_on(cause: str | None) -> str:
    return f"the only difference found depends on {cause}, which is not modelled"


def _unsure(cause: str | None) -> str:
    return _hangs_on(cause) if cause else nans.SIGNALLING


def _steered(difference: Difference, *runs: Run) -> str | None:
    for run, time in zip(runs, difference.seen, strict=True):
        if run.steered and (time is None or run.steered[0] <= time):
            return _hangs_on(run.steered[1])
    return None


def show(bits: int, undefined: int, opaque: int = 0, cause: str | None = None) -> str:
    if opaque and opaque | undefined != WORD:
        return f"{bits & ~(opaque | undefined):#x} with the bits {opaque:#x} left to {cause}"
    if opaque:
        return f"a result of {cause}"
    if undefined == WORD:
        return "undefined"
    if undefined:
        return f"{bits & ~undefined:#x} with the bits {undefined:#x} undefined"
    return hex(bits)


def _show(value: Vague, lane: int) -> str:
    bits, undefined, opaque = (in_lane(part, lane) for part in value[:3])
    return show(bits, undefined, opaque, value.cause)


def _channel(before: Run, after: Run, channel: Channel) -> Iterator[Difference]:
    ours, theirs = before.events.get(channel, []), after.events.get(channel, [])
    if channel is Channel.KEEP and (idle := _idle_in_one(before, after)):
        ours, theirs = ([x for x in events if x.exec] for events in (ours, theirs))
        never = (None, None)
        yield Difference("event", "", "", "", None, never, never, _idle_doubt(idle[0]))
    excused: dict[Site, None] = {}  # words that differed at an event which does not order them
    for number, (old, new) in enumerate(zip_longest(ours, theirs), 1):
        times = (old and old.time, new and new.time)
        if old is None or new is None or old.event.kind != new.event.kind:
            lacking = before if old is None else after
            neither_ends = lacking.quiet and End.FINISHED not in (before.end, after.end)
            cut_short = lacking.end is not End.FINISHED and not neither_ends
            if not (cut_short and None in times):
                kinds = [x.event.kind if x else "none" for x in (old, new)]
                lane = lowest(x.exec) if (x := old or new).event.needs_lanes else None
                rest = ours[number - 1 :], theirs[number - 1 :]
                doubt = _order_doubt(*rest) or reordering.event_doubt(*rest)
                what = f"event {number}"
                yield Difference("event", what, kinds[0], kinds[1], lane, times, times, doubt)
            return
        moved = old.own != new.own or old.event.claims != new.event.claims
        if moved and (doubt := reordering.event_doubt(ours[number - 1 :], theirs[number - 1 :])):
            yield Difference("event", "", "", "", None, times, times, doubt)
            return
        if old.event.sees_exec and old.exec != new.exec:
            what, lane = f"EXEC at `{_name(old)}`", lowest(old.exec ^ new.exec)
            doubt = _waterfall_doubt(before, after, old, new)
            yield Difference("exec", what, hex(old.exec), hex(new.exec), lane, times, times, doubt)
            return
        yield from _operands(before, old, new)
        if channel is Channel.SYNC:
            yield from _memory(before, after, old, new, number, excused)


def _order_doubt(ours: list[Occurrence], theirs: list[Occurrence]) -> str | None:
    """LLVM's schedulers let an export sink past a message, and no ISA document says if it may."""
    old, new = ([x.event.kind for x in events] for events in (ours, theirs))
    sank = old and new and old[0].startswith("EXP") and new[0].startswith("S_SENDMSG")
    if sank and sorted(old) == sorted(new):
        return "an export moved past a message, and whether their order matters is not known"
    return None


def _waterfall_doubt(before: Run, after: Run, old: Occurrence, new: Occurrence) -> str | None:
    """A new waterfall loop serves some of the lanes first, and the others in later events."""
    some = new.exec and not new.exec & ~old.exec
    if some and _in_waterfall(after, new) and not _in_waterfall(before, old):
        return "a new waterfall loop changes which lanes make a call or an access together"
    return None


def _in_waterfall(run: Run, occurrence: Occurrence) -> bool:
    return any(
        any(x is occurrence.step for x in steps)
        and any(x.instruction.opcode == "SI_WATERFALL_LOOP" for x in steps)
        for steps in run.program.blocks.values()
    )


def _idle_in_one(before: Run, after: Run) -> list[Occurrence]:
    """The no-ops that run with no active lane, if the versions do not run as many.

    LLVM may add or drop a branch round them, since all that they do is to keep values alive.
    """
    old, new = (
        [x for x in run.events.get(Channel.KEEP, ()) if not x.exec] for run in (before, after)
    )
    return [*old, *new] if len(old) != len(new) else []


def _idle_doubt(occurrence: Occurrence) -> str:
    return f"the only difference found is whether {_name(occurrence)} runs when no lane is active"


def _name(occurrence: Occurrence) -> str:
    return occurrence.step.instruction.opcode


def _operands(before: Run, old: Occurrence, new: Occurrence) -> Iterator[Difference]:
    lanes, times = before.memory.lanes, (old.time, new.time)
    given = {x.label: value for x, value in zip(new.event.operands, new.operands, strict=True)}
    # A scalar that AFTER moved to a vector register counts in the active lanes, like any vector.
    vectors = {x.label for event in (old.event, new.event) for x in event.operands if x.masked}
    for operand, value in zip(old.event.operands, old.operands, strict=True):
        other = given.get(operand.label)
        if value is other:
            continue
        a, b = _word(value, operand.value.width, before), Vague(0, WORD)
        if other is None:
            b = b._replace(bits=a.bits ^ WORD)
        else:
            b = _word(other, operand.value.width, before)
        counted = old.exec if operand.label in vectors else lanes.full
        changed = (a.bits ^ b.bits | a.undefined) ^ a.undefined
        quiet = nans.may_signal(before.program, *a[:2], b.bits) if lanes.where(changed) else 0
        unsure = a.opaque | b.opaque | quiet
        certain = lanes.where((changed | unsure) ^ unsure) & counted
        differing = certain or lanes.where(changed) & counted
        if differing:
            lane = lowest(differing & old.exec or differing)
            named = lane if operand.label in vectors or differing != lanes.full else None
            what = f"{operand.label} of `{_name(old)}`"
            doubt = None if certain else _unsure(a.cause or b.cause)
            shown = _show(a, lane), _show(b, lane)
            if other is None and operand.value is TRUE:
                shown = "guaranteed", "missing"
            yield Difference("value", what, *shown, named, times, times, doubt)


def _word(value: Value, width: int, run: Run) -> Vague:
    known = vague(value)
    if width:
        return known
    bits, undefined, opaque = (run.memory.lanes.pick(part, 1, 0) for part in known[:3])
    return Vague(bits, undefined, opaque, known.cause)


def _memory(
    before: Run,
    after: Run,
    old: Occurrence,
    new: Occurrence,
    number: int,
    excused: dict[Site, None],
) -> Iterator[Difference]:
    for site in dict.fromkeys([*old.stored, *new.stored, *excused]):
        if site[0] == SCRATCH and not scratch.is_seen(before, old, site):
            continue
        a, b = before.memory.at_event(site, number), after.memory.at_event(site, number)
        changed = (a.bits ^ b.bits) & ~a.undefined
        if not changed:
            excused.pop(site, None)
            continue
        doubt = reordering.store_doubt(before, after, old, new, site)
        notes: tuple[str, ...] = ()
        if doubt:
            excused[site] = None
        elif not changed & ~(a.opaque | b.opaque):
            doubt = _hangs_on(a.cause or b.cause)
            if _against_free_bits(before, site, a, b, changed):
                doubt, notes = None, (_FREE_BITS,)
        elif not changed & ~(a.opaque | b.opaque | nans.may_signal(before.program, *a[:2], b.bits)):
            doubt = nans.SIGNALLING
        doubt = doubt or scratch.escape_doubt(before, old, site)
        times = (a.time if a.written else None, b.time if b.written else None)
        lane = b.lane if times[0] is None else a.lane
        what = f"the word at {site[0]} {site[1]:#x}"
        what += "" if old.event.ends else f" when `{_name(old)}` is reached"
        shown = show(*a[:4]), show(*b[:4])
        yield Difference(
            "memory", what, *shown, lane, times, (old.time, new.time), doubt, None, notes
        )


_FREE_BITS = "the result is not modelled, so memory is taken to start with some other value there"


def _against_free_bits(before: Run, site: Site, a: Content, b: Content, changed: int) -> bool:
    """Does one version leave bits of memory as they were, in a word that neither ever read?

    Then the word can start with any value, so with one that differs from what the other stores.
    """
    used = before.memory.inputs.used
    events = range(before.memory.events + 1)
    unread = not any(Word(site[0], site[1], event) in used for event in events)
    return unread and not before.blind and bool(changed & (a.written ^ b.written))


def _termination(before: Run, after: Run) -> Iterator[Difference]:
    words = {End.FINISHED: "ends", End.REPEATS: "loops for ever"}
    if before.end is not after.end and after.end in words:
        times = (before.steps - 1, after.steps - 1)
        yield Difference(
            "end", "termination", words[before.end], words[after.end], None, times, times
        )


def _preserved(pair: Pair, before: Run, after: Run) -> Iterator[Difference]:
    exits = [run.events.get(Channel.SYNC, ())[-1:] for run in (before, after)]
    if not all(last and last[0].event.returns for last in exits):
        return
    times = (before.steps - 1, after.steps - 1)
    for register in pair.preserved:
        lanes = _broken(register, after)
        if not lanes or not (pair.establishes or _keeps(register, before, lowest(lanes))):
            continue
        lane, now = lowest(lanes), vague(after.registers.whole(register.location))
        doubt = _hangs_on(now.cause) if in_lane(now.opaque, lane) else pair.doubt
        doubt = doubt or _excuse(register, before, lane)
        owed = hex(in_lane(vague(after.registers.initial(register.location)).bits, lane))
        what = f"{register.location} at the return, which the caller expects back"
        named = lane if after.program.vector(register.location) else None
        shown = hex(in_lane(now.bits, lane))
        yield Difference(
            "register", what, owed, shown, named, times, times, doubt, register.location
        )


def _excuse(register: PreservedRegister, before: Run, lane: int) -> str | None:
    """Why the breach is not AFTER's doing. An epilogue counts on having the lanes of the entry."""
    last = before.events[Channel.SYNC][-1]
    returns = last.step.instruction.opcode.startswith(("SI_RETURN", "S_SETPC_B64"))
    if returns and last.exec != before.entry_exec and before.program.vector(register.location):
        return "BEFORE already returns with another EXEC than it was called with"
    return None if _keeps(register, before, lane) else register.excuse


def _keeps(register: PreservedRegister, run: Run, lane: int) -> bool:
    """A location that was written may match an input as plain as 0 or -1 by mere chance."""
    if (
        register.location in run.registers.locations
        and run.program.initial(register.location).op is ops.VAR
    ):
        entry = in_lane(vague(run.registers.initial(register.location)).bits, lane)
        if entry.bit_count() not in _UNLIKELY_BITS:
            return False
    return not _broken(register, run)


def _broken(register: PreservedRegister, run: Run) -> int:
    """The lanes in which a location is not as it was."""
    lanes, registers = run.memory.lanes, run.registers
    if register.location not in registers.locations:
        return 0
    now, entry = (
        vague(registers.whole(register.location)),
        vague(registers.initial(register.location)),
    )
    return lanes.where(now.bits != entry.bits) & ~(run.entry_exec if register.inactive_only else 0)


def _stray_stores(before: Run, after: Run) -> Iterator[Difference]:
    """Once a frame is laid out, what lies beside it is another object's or another wave's."""
    if before.end is End.FINISHED and not before.steered:
        for address, touch in islice(scratch.stray_stores(before, after), 1):
            what, times = f"the byte at scratch {address:#x}", (None, touch.time)
            shown = "in the frame or left alone", "written outside the frame"
            yield Difference("store", what, *shown, touch.site[2], times, times)


def _missed(before: Run, after: Run) -> Iterator[Difference]:
    if after.missed and not before.blind and before.end is End.FINISHED:
        time, lane = after.missed
        what = f"the address of `{after.accesses[time].instruction.opcode}`"
        shown = "the sum of its parts", "one that the hardware does not add up so"
        yield Difference("read", what, *shown, lane, (None, time), (None, time))


def _stray_reads(before: Run, after: Run) -> Iterator[Difference]:
    """Bytes that only AFTER reads. A buffer checks its bounds, and scratch is always there."""
    if before.blind or before.end is not End.FINISHED:
        return
    touched: dict[Site, int] = {}
    for touch in before.memory.touches:
        touched[touch.site] = touched.get(touch.site, 0) | touch.mask
    for site, mask, lanes, access, store, time in after.memory.touches:
        if store or not mask & ~touched.get(site, 0):
            continue
        if site[0] == SCRATCH or access.space is Space.BUFFER:
            continue
        marked = any(claim.dereferenceable for claim in access.claims)
        what = f"the word at {site[0]} {site[1]:#x}"
        lane = members(lanes)[0] if access.masked else None
        if not marked and not _is_always_there(before, site):
            yield Difference("read", what, "not accessed", "read", lane, (None, time), (None, time))


def _is_always_there(before: Run, site: Site) -> bool:
    """Such as a kernel's arguments, padding and all."""
    inputs = before.memory.inputs
    starts = ((bits_of(inputs.term(x.address)), x.size) for x in before.program.constants)
    return site[0] == GLOBAL and any(0 <= site[1] - in_lane(x, 0) < size for x, size in starts)
