"""Which operands of an opcode play which part."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from verifier.target.tables import Opcode

_ENCODING = re.compile(
    r"_(e32|e64|e96|sdwa|dpp8?|t16|fake16|nosdst|term|opsel|pseudo|gfx\d+|DPP|IMM|PSEUDO)(?=_|$)"
)
_SOURCES = ("src0", "src1", "src2", "imm", "bitop3")
# Controls that are decoded, and the copies of modifier bits that LLVM keeps and never encodes.
_UNDERSTOOD = re.compile(
    r"vdst(_in)?|sdst|old|src\d_(modifiers|sel)|clamp|omod|dst_(sel|unused)|op_sel(_hi)?"
    r"|neg_(lo|hi)|dpp_ctrl|(row|bank)_mask|bound_ctrl"
)


class Source(NamedTuple):
    """Operand indexes."""

    value: int
    modifiers: int | None = None
    select: int | None = None


class OperandLayout(NamedTuple):
    name: str  # of the operation, without `V_` and the encoding
    destination: int | None
    sources: tuple[Source, ...]
    others: tuple[int, ...] = ()  # immediates that no rule knows about


def operation_name(opcode: str) -> str:
    return _ENCODING.sub("", opcode.partition("V_")[2])


@cache
def layouts(opcode: Opcode) -> tuple[OperandLayout, ...]:
    """One for each operation of the instruction: VOPD has two."""
    if opcode.name.startswith("V_DUAL_"):
        return _dual(opcode)
    name, index = operation_name(opcode.name), opcode.index
    if "src0" not in index:
        uses = range(opcode.defs, len(opcode.operands))
        return (OperandLayout(name, 0, tuple(map(Source, uses))),)
    sources, others = [], []
    for position, operand in enumerate(opcode.operands):
        if operand.name in _SOURCES:
            extras = (index.get(f"{operand.name}_{part}") for part in ("modifiers", "sel"))
            sources.append(Source(position, *extras))
        elif not _UNDERSTOOD.fullmatch(operand.name or "") and "dpp8" not in index:
            others.append(position)
    return (_accumulating(OperandLayout(name, index.get("vdst"), tuple(sources), tuple(others))),)


def _accumulating(layout: OperandLayout) -> OperandLayout:
    """Some opcodes that add to their destination do not list it as a source."""
    if layout.destination is None or len(layout.sources) != 2:
        return layout
    if not re.search(r"(MAC|DOT\dC)_", layout.name):
        return layout
    return layout._replace(sources=(*layout.sources, Source(layout.destination)))


def _dual(opcode: Opcode) -> tuple[OperandLayout, ...]:
    """The sources of X come before those of Y. Modifiers have no name here."""
    sources: list[Source] = []
    modifiers = None
    for position, operand in list(enumerate(opcode.operands))[opcode.defs :]:
        if operand.register_class or operand.type.startswith("KIMM") or operand.name == "bitop3":
            sources.append(Source(position, modifiers))
            modifiers = None
        else:
            modifiers = position
    x, y = operation_name(opcode.name).removeprefix("DUAL_").split("_X_")
    count = [source.value for source in sources].index(opcode.index["src0Y"])
    halves = (
        OperandLayout(x, 0, tuple(sources[:count])),
        OperandLayout(y, 1, tuple(sources[count:])),
    )
    return tuple(map(_accumulating, halves))


def tied_use(opcode: Opcode, destination: int) -> int | None:
    tied = (index for index, info in enumerate(opcode.operands) if info.tied_to == destination)
    return next(tied, None)
