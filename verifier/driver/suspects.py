"""The instruction to look at when a pair is undecided and no open obligation names one."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from verifier.errors import InputError, Undecided
from verifier.ir.module import IrFunction
from verifier.legality.places import place_of
from verifier.mir.model import BlockRef, Function, Instruction, Reg
from verifier.results import Place

Places = tuple[Place | None, Place | None]

_IR_NAME = re.compile(r"[%!#][-\w.$]+")


class _Standing(NamedTuple):
    opcode: str
    likeness: Hashable  # what stays when values and blocks are renamed
    text: str
    place: Callable[[], Place]
    line: int


def suspects(before: Function, after: Function, reason: str) -> Places:
    """In each version, the one that the reason names, or else the first that changed."""
    old, new = list(_instructions(before)), list(_instructions(after))
    words = set(re.findall(r"\w+", reason))
    lines = {int(number) for number in re.findall(r"\bline (\d+)", reason)}
    changed = _changed(old, new)

    def named(x: _Standing) -> bool:
        return x.opcode in words

    # Only the lifting of IR starts a reason with a line.
    numbered = (
        old,
        new[:0] if before.form == "ir" != after.form and reason.startswith("line ") else new,
    )
    searches: list[tuple[tuple[list[_Standing], ...], Callable[[_Standing], bool]]] = [
        (numbered, lambda x: x.line in lines and named(x)),
        (numbered, lambda x: x.line in lines),
        (changed, named),
        ((old, new), named),
        (changed, lambda x: True),
    ]
    for sides, wanted in searches:
        ours, theirs = (next(filter(wanted, side), None) for side in sides)
        if ours or theirs:
            return ours.place() if ours else None, theirs.place() if theirs else None
    return None, None


def _instructions(function: Function) -> Iterator[_Standing]:
    if function.form == "ir" and function.ir:
        yield from _of_ir(function, function.ir)
    for block in function.blocks:
        for index, x in enumerate(block.instructions):
            line, place = (
                block.lines[index] if block.lines else 0,
                partial(place_of, function, block, index),
            )
            yield _Standing(x.opcode, _likeness(x), x.text, place, line)


def _of_ir(function: Function, ir: IrFunction) -> Iterator[_Standing]:
    """Its opcodes are words of English, so a reason names none."""
    with suppress(InputError, Undecided):
        for block in ir.code.blocks:
            for x, line in zip(block.instructions, block.lines, strict=True):
                place = partial(Place, function.file, function.line + line, x.text)
                yield _Standing("", _IR_NAME.sub("", x.text), x.text, place, function.line + line)


def _changed(old: list[_Standing], new: list[_Standing]) -> tuple[list[_Standing], list[_Standing]]:
    """Those whose like the other version lacks; or else the first that moved or was renamed."""
    ours, theirs = (Counter(x.likeness for x in side) for side in (old, new))
    if ours != theirs:
        lost, gained = ours - theirs, theirs - ours
        texts = Counter(x.text for x in old) & Counter(x.text for x in new)

        def among(side: list[_Standing], keys: Counter[Hashable]) -> list[_Standing]:
            found = [x for x in side if x.likeness in keys]
            return sorted(found, key=lambda x: x.text in texts)

        return among(old, lost), among(new, gained)
    pairs = zip(old, new, strict=True)
    first = next((x for x in pairs if x[0].text != x[1].text), None)
    return ([first[0]], [first[1]]) if first else ([], [])


def _likeness(instruction: Instruction) -> Hashable:
    constants = (x for x in instruction.operands if not isinstance(x, Reg | BlockRef))
    return instruction.opcode, instruction.flags, *constants
