"""The layouts of a pair in which AFTER has its frame laid out."""

from __future__ import annotations

from verifier import terms as t
from verifier.contracts.stack import objects, room
from verifier.contracts.stack.frame_pair import IN_BOUNDS, FramePair, aligned, placed_at
from verifier.contracts.stack.stage import FrameStage
from verifier.errors import Undecided
from verifier.lift.mir.stack import prologue
from verifier.lift.mir.stack.layout import Layout, Placed
from verifier.lift.mir.stack.survey import live_in, survey
from verifier.mir.model import Function

_GUESSED_SLOTS = "stack objects that are only stored and loaded whole, by name, are spill slots"
_UNSTATED_SIZE = "the stack size, which the input does not state"


def placed_layouts(pair: FramePair) -> tuple[Layout, Layout]:
    if not pair.fresh:
        for values in pair.registers:
            values[pair.stack_pointer] = values["$sp_reg"] = t.shl(pair.incoming, pair.shift)
    return _laying(pair) if pair.stage is FrameStage.LAYING else _laid(pair)


def _laid(pair: FramePair) -> tuple[Layout, Layout]:
    layouts = []
    for function in pair.functions:
        slots, guessed = objects.laid_slots(pair.before, function, pair.target)
        layouts.append(_final(pair, function, slots))
        if guessed:
            pair.assumptions.append(_GUESSED_SLOTS)
    old, new = layouts
    if old.slots or new.slots:
        pair.assumptions.append(IN_BOUNDS)
    if pair.stage is FrameStage.LAID or survey(pair.before, pair.target).reaches_scratch:
        pair.faults += room.new_faults(pair, old, new)
    return old, new


def _final(pair: FramePair, function: Function, slots: set[str]) -> Layout:
    layout, (base, slack) = pair.fixed_layout(function), pair.base(function)
    layout.own.setdefault(base, pair.arguments)
    for name, item in function.frame.objects.items():
        if objects.occupies_memory(item) and not item.fixed:
            layout.objects[name] = placed_at(base, item)
    for name in sorted(slots & layout.objects.keys()):
        layout.slots[name] = layout.objects.pop(name)
    if slack and layout.slots:
        end = slack + max(at.offset + at.size for at in layout.slots.values())
        layout.blurred = Placed(pair.incoming, pair.arguments, end - pair.arguments)
    layout.room = room.allocated(pair, function)
    return layout


def _laying(pair: FramePair) -> tuple[Layout, Layout]:
    before, after, target = pair.before, pair.after, pair.target
    found = survey(before, target)
    if (found.objects or found.calls) and prologue.floats(after, pair.frame_pointer):
        raise Undecided("a frame behind the area for dynamic VGPRs is not modelled")
    partners = objects.partners(before, after, target)
    new = _final(pair, after, objects.laying_slots(before, after, target, partners, pair.fresh))
    old = pair.fixed_layout(before)
    old.own = new.own
    for name in sorted(found.objects - old.objects.keys()):
        partner = partners.get(name, name)
        at = new.objects.get(partner) or new.slots.get(partner)
        if at is not None:
            (old.objects if partner in new.objects else old.slots)[name] = at
        elif name in found.addressed:
            raise Undecided(f"AFTER's frame has no room for {name}")
    old.hidden = tuple(x for x in old.objects if x.startswith("%stack") and x not in found.escaping)
    old.room = (*old.objects.values(), *old.slots.values()) if found.objects else None
    pair.faults += [*room.lost_room(pair, partners), *room.faults(pair, after, new).values()]
    _set_pointers(pair, new)
    if old.objects and new.slots:
        pair.assumptions.append(IN_BOUNDS)
    if room.stated_size(after) is None and (new.objects or new.slots):
        pair.unchecked.append(_UNSTATED_SIZE)
    return old, new


def _growth(pair: FramePair, layout: Layout) -> int:
    """What the prologue must add to the stack pointer for a callee to start past the frame."""
    after = pair.after
    given = pair.prologue(after).growth
    ends = room.ends(pair, after, layout).values()
    needed = max([pair.arguments, *ends, given >> pair.shift])
    told = after.form != "yaml" or str(after.frame.info.get("hasCalls")).lower() == "true"
    if needed and not given and not told:
        raise Undecided("the function calls another, but its frameInfo lacks hasCalls")
    return aligned(needed) << pair.shift


def _set_pointers(pair: FramePair, layout: Layout) -> None:
    """BEFORE runs as if the prologue had."""
    found = survey(pair.before, pair.target)
    made, base = pair.prologue(pair.after), pair.base(pair.after)[0]
    anchor = pair.frame_pointer if made.frame_pointer else pair.stack_pointer
    overwritten = anchor in found.units_written and (made.frame_pointer or not found.adjusts)
    if overwritten and found.objects and not pair.fresh:
        raise Undecided(f"BEFORE overwrites {anchor}, which is reserved for reaching its frame")
    grows = objects.grows(pair.before, found)
    growth = _growth(pair, layout) if grows else made.growth
    values = pair.registers[0]
    values["$sp_reg"] = t.add(t.shl(pair.incoming, pair.shift), growth)
    if grows or not pair.fresh:
        values[pair.stack_pointer] = values["$sp_reg"]
    if made.frame_pointer and pair.frame_pointer not in live_in(pair.before):
        values[pair.frame_pointer] = values["$fp_reg"] = t.shl(base, pair.shift)
