"""Choices that make two versions comparable: the order of blocks, and the size of accesses."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace

from verifier.ir.model import IrBlock, IrBody
from verifier.lift.ir.build import shape_of
from verifier.lift.ir.schedule import schedule
from verifier.program.effect import Space
from verifier.program.program import Program


def ranks(before: IrBody, after: IrBody) -> tuple[float, ...] | None:
    """Where BEFORE leaves the order of blocks open, they run as their counterparts in AFTER do."""
    if shape_of(before) == shape_of(after):
        return None
    places: dict[Hashable, list[int]] = {}
    for place, number in enumerate(schedule(shape_of(after)).blocks()):
        for key in _keys(after.blocks[number]) if number < len(after.blocks) else ():
            places.setdefault(key, []).append(place)
    found: list[float] = []
    for block in before.blocks:
        same = next((places[key] for key in _keys(block) if places.get(key)), None)
        found.append(same.pop(0) if same else found[-1] + 0.001 if found else 0)
    return tuple(found)


def _keys(block: IrBlock) -> list[Hashable]:
    work = tuple(
        [(x.opcode, x.type, x.callee) for x in block.instructions[:-1] if x.opcode != "phi"]
    )
    return [*([] if block.label[1:].isdecimal() else [block.label]), *([work] if work else [])]


def with_common_pieces(before: Program, after: Program) -> tuple[Program, Program]:
    """Where stores were merged or split, all accesses are cut to the size of the smallest."""
    ours, theirs = _stores(before), _stores(after)
    pieces: dict[Space, int] = {}
    for space, size in sorted((ours - theirs) + (theirs - ours), key=lambda x: -x[1]):
        pieces[space] = size
    return replace(before, pieces=pieces), replace(after, pieces=pieces)


def _stores(program: Program) -> Counter[tuple[Space, int]]:
    steps = (step for block in program.blocks.values() for step in block)
    return Counter((x.space, x.value.width // 8) for step in steps for x in step.effect.stores)
