"""What a laid-out frame must give its objects.

A spill slot is kept in locations, which neither an indexed access nor a callee changes. That is
true only of a frame whose objects lie apart, above the caller's arguments, below the stack pointer
that callees get, and within the stack size, from which the wave's scratch is allocated.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping

from verifier import terms as t
from verifier.contracts.stack import lifetimes, objects
from verifier.contracts.stack.frame_pair import ALIGNMENT, ALL_ABOVE, FramePair, aligned
from verifier.lift.mir.stack.layout import Layout, Placed
from verifier.lift.mir.stack.survey import survey
from verifier.mir.model import Function


def stated_size(function: Function) -> int | None:
    size = str(function.frame.info.get("stackSize", ""))
    return int(size) if size.isdecimal() else None


def _size(pair: FramePair, function: Function) -> int | None:
    """To llc a size that is left out is 0, which is meant only if BEFORE had one."""
    size = stated_size(function)
    return 0 if size is None and function.form == "yaml" and stated_size(pair.before) else size


def allocated(pair: FramePair, function: Function) -> tuple[Placed, ...] | None:
    """The bytes that the stack size pays for, and those above the stack pointer of a caller."""
    size, base = _size(pair, function), pair.base(function)[0]
    if size is None:
        return None
    own = Placed(pair.incoming, 0, pair.base(function)[1] + size), Placed(base, 0, size)
    if not objects.grows(function, survey(function, pair.target)):
        return own
    top = t.add(pair.incoming, pair.prologue(function).growth >> pair.shift)
    return (*own, Placed(top, 0, ALL_ABOVE))


def ends(pair: FramePair, function: Function, layout: Layout) -> dict[str, int]:
    """How far above the incoming stack pointer each object may end."""
    slack = pair.base(function)[1]
    spare = {function.info.get("scavengeFI")} - survey(function, pair.target).stored
    items = {x: function.frame.objects[x] for x in layout.objects | layout.slots if x not in spare}
    return {
        name: (item.offset or 0) + (item.size or 0) + (0 if item.fixed else slack)
        for name, item in items.items()
    }


def faults(pair: FramePair, function: Function, layout: Layout) -> dict[Hashable, str]:
    """Each by what is at fault, since llc may renumber the objects."""
    found: dict[Hashable, str] = {}
    places, size = layout.objects | layout.slots, _size(pair, function)
    for name, at in places.items():
        item = function.frame.objects[name]
        offset = item.offset or 0
        if item.fixed or not at.size:
            continue
        if offset % item.align:
            found["aligned", at] = f"AFTER's frame does not align {name} to {item.align} bytes"
        if offset < pair.arguments:
            found["own", at] = f"AFTER's frame puts {name} in its caller's part of the stack"
        if size is not None and offset + at.size > size:
            found["size", at] = f"AFTER's stack size of {size} bytes does not hold {name}"
    for one, other in layout.overlaps():
        found[places[one], places[other]] = f"{one} and {other} overlap in AFTER's frame"
    growth = pair.prologue(function).growth >> pair.shift
    realigning = pair.prologue(function).alignment >> pair.shift
    grows = objects.grows(function, survey(function, pair.target))
    if grows and size is not None and growth > aligned(size) + realigning:
        found["growth", size] = f"AFTER's stack pointer moves past its stack size of {size} bytes"
    return found


def lost_room(pair: FramePair, partners: Mapping[str, str]) -> Iterator[str]:
    """An object that no operand names may still be reached from its neighbour."""
    found, slack = survey(pair.before, pair.target), pair.base(pair.after)[1]
    for name, old in pair.before.frame.objects.items():
        new = pair.after.frame.objects.get(partners.get(name, name))
        if old.fixed or new is None or not all(map(objects.occupies_memory, (old, new))):
            continue
        if (new.size or 0) < (old.size or 0):
            yield f"AFTER's frame has no room for {name}"
        reachable = pair.fresh or old.align <= slack + ALIGNMENT
        if name in found.addressed and ((new.offset or 0) % old.align or not reachable):
            yield f"AFTER's frame does not align {name} to {old.align} bytes"


def _strays(function: Function) -> bool:
    """May an access reach bytes of the frame that belong to no declared object?"""
    return any(
        not x.memory or any(claim.base not in function.frame.objects for claim in x.memory)
        for x in function.instructions()
        if lifetimes.may_reach_stack(x)
    )


def untold_calls(pair: FramePair) -> Iterator[str]:
    """LLVM goes by these fields when it makes room for callees, and counts what they use."""
    found = survey(pair.after, pair.target)
    tail_calls = any(name.startswith("SI_TCRETURN") for name in found.opcodes)
    needed = {"hasCalls": found.calls, "adjustsStack": found.adjusts, "hasTailCall": tail_calls}
    for key in (key for key, holds in needed.items() if holds and pair.after.form == "yaml"):
        old, new = (str(x.frame.info.get(key)).lower() == "true" for x in pair.functions)
        if old and not new:
            yield f"AFTER still makes a call, but its frameInfo loses {key}"


def new_faults(pair: FramePair, old: Layout, new: Layout) -> Iterator[str]:
    """Of a frame that was laid out already. An address may be any number by now, so none moves."""
    if pair.before.frame == pair.after.frame and old.room == new.room and old.own == new.own:
        return
    for name, at in old.objects.items():
        if at.size and not new.holds(*at):
            yield f"AFTER's frame moves, shrinks or drops {name}"
    known = faults(pair, pair.before, old)
    yield from (text for key, text in faults(pair, pair.after, new).items() if key not in known)
    was, size = stated_size(pair.before), _size(pair, pair.after)
    if was is not None and size is not None and size < was and _strays(pair.after):
        yield f"AFTER's stack size falls from {was} to {size} bytes, and an access names no object"
    if objects.grows(pair.after, survey(pair.after, pair.target)):
        growth, had = pair.prologue(pair.after).growth >> pair.shift, set(old.slots.values())
        for name, end in ends(pair, pair.after, new).items():
            if end > growth and name in new.slots and new.slots[name] not in had:
                yield f"AFTER's frame puts {name} above the stack pointer that callees get"
