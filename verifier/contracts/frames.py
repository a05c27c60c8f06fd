"""The frames of a pair: the address of each stack object, and which of them are spill slots.

Until `prologepilog` every object's address is an input of its own. That pass's BEFORE is read
through AFTER's layout, with the stack's registers as AFTER's prologue has to leave them.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from verifier import terms as t
from verifier.contracts.stack import objects, room
from verifier.contracts.stack.descriptors import expected_descriptors
from verifier.contracts.stack.frame_pair import FramePair
from verifier.contracts.stack.placed import placed_layouts
from verifier.contracts.stack.stage import FrameStage, stage_of
from verifier.contracts.stack.unplaced import unplaced_layouts
from verifier.lift.mir.stack.layout import Layout
from verifier.lift.mir.stack.survey import survey
from verifier.mir.model import Function
from verifier.program.program import Stack
from verifier.results import Options
from verifier.target.subtarget import Target
from verifier.terms import Term
from verifier.terms.node import Table, memoized_briefly

__all__ = ["FrameStage", "Frames", "frames_of", "stack_of", "stage_of"]

_STACKS = Table[Hashable, Stack]()


class Frames(NamedTuple):
    stacks: tuple[Stack, Stack]
    registers: tuple[dict[str, Term], dict[str, Term]]  # the entry values that the stack decides
    assumptions: tuple[str, ...]
    unchecked: tuple[str, ...]
    fault: str | None  # of AFTER's frame


@memoized_briefly
def frames_of(before: Function, after: Function, target: Target, options: Options) -> Frames:
    pair = FramePair(before, after, target, options)
    for function in pair.functions:
        objects.require_sound_spills(function, survey(function, target))
    layouts = unplaced_layouts(pair) if pair.stage is FrameStage.EARLY else placed_layouts(pair)
    pair.faults += room.untold_calls(pair)
    descriptors = expected_descriptors(pair)
    old, new = (stack_of(pair, layout, descriptors) for layout in layouts)
    assumptions, fault = tuple(dict.fromkeys(pair.assumptions)), next(iter(pair.faults), None)
    return Frames((old, new), pair.registers, assumptions, tuple(pair.unchecked), fault)


def stack_of(pair: FramePair, layout: Layout, descriptors: dict[int, tuple[Term, ...]]) -> Stack:
    """The same object for the same frame, since a version's runs are kept by it."""
    floor = t.add(pair.incoming, pair.arguments)
    tables = (layout.objects, layout.slots, layout.own, layout.roots, descriptors, pair.placement)
    key = (
        floor,
        layout.owns_all,
        layout.blurred,
        layout.hidden,
        layout.room,
        *layout.areas,
        *(tuple(table.items()) for table in tables),
    )
    known = _STACKS()
    if key not in known:
        known[key] = Stack(
            layout.address,
            layout.slot,
            layout.owns,
            layout.object_of,
            layout.holds,
            descriptors,
            floor,
            tuple(at.extent for at in layout.objects.values()),
            tuple(at.extent for x, at in layout.slots.items() if x not in layout.objects),
            pair.placement,
            tuple(layout.objects[name].extent for name in layout.hidden),
            None if layout.room is None else tuple(at.extent for at in layout.room),
        )
    return known[key]
