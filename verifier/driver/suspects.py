"""The instruction to look at when a pair is undecided and no open obligation names one."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from typing import NamedTuple

from verifier.legality.places import place_of
from verifier.mir.model import Block, BlockRef, Function, Instruction, Reg
from verifier.results import Place

Places = tuple[Place | None, Place | None]


class _Standing(NamedTuple):
    instruction: Instruction
    line: int
    block: Block
    position: int


def suspects(before: Function, after: Function, reason: str) -> Places:
    """In each version, the one that the reason names, or else the first that changed."""
    old, new = list(_instructions(before)), list(_instructions(after))
    words = set(re.findall(r"\w+", reason))
    lines = {int(number) for number in re.findall(r"\bline (\d+)", reason)}
    changed = _changed(old, new)

    def named(x: _Standing) -> bool:
        return x.instruction.opcode in words

    searches: list[tuple[tuple[list[_Standing], ...], Callable[[_Standing], bool]]] = [
        ((old, new), lambda x: x.line in lines and named(x)),
        ((old, new), lambda x: x.line in lines),
        (changed, named),
        ((old, new), named),
        (changed, lambda x: True),
    ]
    for sides, wanted in searches:
        ours, theirs = (next(filter(wanted, side), None) for side in sides)
        if ours or theirs:
            return _place(before, ours), _place(after, theirs)
    return None, None


def _instructions(function: Function) -> Iterator[_Standing]:
    for block in function.blocks:
        for index, instruction in enumerate(block.instructions):
            yield _Standing(instruction, block.lines[index] if block.lines else 0, block, index)


def _place(function: Function, found: _Standing | None) -> Place | None:
    return place_of(function, found.block, found.position) if found else None


def _changed(old: list[_Standing], new: list[_Standing]) -> tuple[list[_Standing], list[_Standing]]:
    """Those whose like the other version lacks; or else the first that moved or was renamed."""
    ours, theirs = (Counter(_likeness(x.instruction) for x in side) for side in (old, new))
    if ours != theirs:
        lost, gained = ours - theirs, theirs - ours
        texts = Counter(x.instruction.text for x in old) & Counter(x.instruction.text for x in new)

        def among(side: list[_Standing], keys: Counter[Hashable]) -> list[_Standing]:
            found = [x for x in side if _likeness(x.instruction) in keys]
            return sorted(found, key=lambda x: x.instruction.text in texts)

        return among(old, lost), among(new, gained)
    pairs = zip(old, new, strict=True)
    first = next((x for x in pairs if x[0].instruction.text != x[1].instruction.text), None)
    return ([first[0]], [first[1]]) if first else ([], [])


def _likeness(instruction: Instruction) -> Hashable:
    constants = (x for x in instruction.operands if not isinstance(x, Reg | BlockRef))
    return instruction.opcode, instruction.flags, *constants
