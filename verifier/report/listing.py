"""A function of MIR or of IR as blocks of lines, for the figures that show either."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import zip_longest

from verifier.mir.model import Function
from verifier.mir.printer import format_instruction
from verifier.reduce.align import renamed_like, separate

Line = tuple[int, str]  # its number in the file, and its text


@dataclass(frozen=True, slots=True)
class ListedBlock:
    number: int
    label: str
    line: int
    lines: tuple[Line, ...]
    successors: tuple[int, ...]
    shape: tuple[str, ...]  # equal in blocks that hold the same instructions


def listed_blocks(function: Function) -> list[ListedBlock]:
    """The blocks of IR are numbered by position."""
    if function.form != "ir" or function.ir is None:
        return [
            ListedBlock(
                block.number,
                f"bb.{block.number}",
                block.line,
                tuple(
                    (line or 0, item.text or format_instruction(item))
                    for item, line in zip_longest(block.instructions, block.lines)
                ),
                tuple(block.successors),
                tuple(item.opcode + str(item.operands) for item in block.instructions),
            )
            for block in function.blocks
        ]
    blocks = function.ir.code.blocks
    numbers = {block.label: number for number, block in enumerate(blocks)}
    return [
        ListedBlock(
            numbers[block.label],
            block.label[1:],
            0,
            tuple(
                (function.line + line, item.text)
                for item, line in zip(block.instructions, block.lines, strict=True)
            ),
            tuple(numbers[x] for x in dict.fromkeys(block.instructions[-1].labels) if x in numbers),
            tuple(item.text for item in block.instructions),
        )
        for block in blocks
    ]


def listed_lines(function: Function) -> list[Line]:
    return [
        line
        for block in listed_blocks(function)
        for line in ((block.line, f"{block.label}:"), *((n, f"  {x}") for n, x in block.lines))
    ]


def comparable_lines(before: Function, after: Function) -> tuple[list[str], list[str]]:
    """A text for each of `listed_lines`, in which renumbered registers make no difference."""
    if "ir" in (before.form, after.form):
        return [x for _, x in listed_lines(before)], [x for _, x in listed_lines(after)]
    return _printed(before), _printed(renamed_like(separate(before), separate(after)))


def _printed(function: Function) -> list[str]:
    return [
        text
        for block in function.blocks
        for text in (
            f"bb.{block.number}",
            *(format_instruction(item, function.classes) for item in block.instructions),
        )
    ]
