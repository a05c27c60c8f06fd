"""Both versions before prologepilog. An object that both have is in the same place."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from verifier import terms as t
from verifier.contracts.stack import lifetimes, objects
from verifier.contracts.stack.frame_pair import ALIGNMENT, ALL_ABOVE, IN_BOUNDS, START, FramePair
from verifier.contracts.stack.hidden import kept_in_locations
from verifier.lift.mir.stack.layout import Layout, Placed
from verifier.lift.mir.stack.survey import live_in, survey
from verifier.mir.model import Function, StackObject
from verifier.terms import Term, ops

_GAP = 0x1230  # between objects in a concrete run, so that a stray index seldom reaches another
_LOCAL_BLOCK = "local objects lie side by side in the order of their numbers"

_Places = dict[str, tuple[Placed, Term | None]]  # each with its own variable, if it has one


def unplaced_layouts(pair: FramePair) -> tuple[Layout, Layout]:
    partners = objects.partners(pair.before, pair.after, pair.target)
    items = objects.addressed(pair.before, pair.after, pair.target, partners)
    pair.faults += _shrunk(pair, partners)
    pair.faults += lifetimes.shortened(pair.before, pair.after, pair.target)
    places, sample = _places(pair, items)
    layouts = _layout(pair, pair.before, partners, places), _layout(pair, pair.after, {}, places)
    if items:
        pair.assumptions.append(IN_BOUNDS)
    alone = {name for name, (_, variable) in places.items() if variable is not None}
    for name in () if partners else kept_in_locations(pair.before, pair.after, pair.target):
        for layout in layouts:
            if name in alone and name in layout.objects:
                layout.slots[name] = layout.objects[name]
    _set_pointers(pair, layouts, sample)
    return layouts


def _shrunk(pair: FramePair, partners: Mapping[str, str]) -> Iterator[str]:
    """BEFORE's accesses are taken to stay within its objects, so AFTER's may be no smaller."""
    used = survey(pair.after, pair.target).addressed
    for name in sorted(survey(pair.before, pair.target).addressed):
        partner = partners.get(name, name)
        old, new = pair.before.frame.objects.get(name), pair.after.frame.objects.get(partner)
        if old is None or new is None or partner not in used:
            continue
        if new.align < old.align or (new.size or 0) < (old.size or 0):
            yield f"AFTER makes {name} smaller or less aligned"
        elif new.stack_id != old.stack_id or (new.spill and old.spill is False):
            yield f"AFTER makes {name} another kind of stack object"


def _places(pair: FramePair, items: Mapping[str, StackObject]) -> tuple[_Places, int]:
    """And where the frame ends in a concrete run."""
    block = objects.local_block(pair.before, pair.after, pair.options)
    places: _Places = {}
    sample = START + pair.arguments + _GAP
    if block and items:
        pair.assumptions.append(_LOCAL_BLOCK)
        alignment = max(item.align for item in items.values())
        base = pair.variable("the address of the local objects", alignment, sample)[0]
        places = {
            x: (Placed(base, block[x], items[x].size or 0), None) for x in items if x in block
        }
        sample += _GAP + max((at.offset + at.size for at, _ in places.values()), default=0)
    for name, item in items.items():
        if name not in places:
            base, root = pair.variable(f"the address of {name}", item.align, sample)
            places[name] = (Placed(base, 0, item.size or 0), root)
            sample += (item.size or 0) + item.align + _GAP
    return places, sample


def _layout(
    pair: FramePair, function: Function, names: Mapping[str, str], places: _Places
) -> Layout:
    layout, found = pair.fixed_layout(function), survey(function, pair.target)
    local = sorted(found.addressed - layout.objects.keys())
    for name in local:
        at, variable = places[names.get(name, name)]
        if (item := function.frame.objects.get(name)) is not None:
            at = at._replace(size=item.size or 0)
        (layout.slots if name in found.spilled else layout.objects)[name] = at
        layout.own[at.base] = 0
        if variable is not None and name not in found.spilled:
            layout.roots[variable] = name
    layout.hidden = tuple(x for x in layout.roots.values() if x not in found.escaping)
    return layout


def _set_pointers(pair: FramePair, layouts: tuple[Layout, Layout], sample: int) -> None:
    top, end = pair.variable("the end of the frame", ALIGNMENT, sample)
    base = pair.variable("the frame pointer for one lane", ALIGNMENT, START)[0]
    pointers = ((pair.stack_pointer, "$sp_reg", top), (pair.frame_pointer, "$fp_reg", base))
    for layout, function, values in zip(layouts, pair.functions, pair.registers, strict=True):
        layout.own[top] = 0
        layout.areas[end] = "the arguments of calls"
        layout.areas |= {x: "the arguments" for x in pair.incoming.args if x.op is ops.VAR}
        layout.room = _room(pair, function, layout, top)
        for register, stand_in, value in pointers:
            pinned = register in pair.pinned
            values[stand_in] = pair.scalar(register) if pinned else t.shl(value, pair.shift)
            # A shader may receive a value in a register that is the stack's in other functions.
            if not (pair.entry and register in live_in(function)):
                values[register] = values[stand_in]


def _room(
    pair: FramePair, function: Function, layout: Layout, top: Term
) -> tuple[Placed, ...] | None:
    """Not known where one object may be reached from another, as after localstackalloc."""
    local = [x for x in function.frame.objects.values() if not x.fixed and not x.dead]
    in_block = str(function.frame.info.get("localFrameSize", 0)) != "0" or function.form == "debug"
    if (in_block and len(local) > 1) or function.form == "body" or pair.pinned:
        return None
    found = survey(function, pair.target)
    above = [Placed(top, 0, ALL_ABOVE)] if found.adjusts or objects.grows(function, found) else []
    return (*layout.objects.values(), *layout.slots.values(), *above)
