"""Shifts, masks and bit-field extracts, recognised as the SDWA selects that they amount to."""

from __future__ import annotations

from typing import NamedTuple

from verifier.flow.chains import Position
from verifier.legality.operands import family
from verifier.legality.survey import FunctionSurvey
from verifier.mir.model import Imm, Operand, Reg
from verifier.rewrites import build

# The bit offset and width of each select, in the order of their numbers.
SELECTS = ((0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32))
SELECT_NAMES = ("BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD")
DWORD = 6
PAD, SEXT, PRESERVE = range(3)

# The operand that is shifted, the amount, the operation's width, and whether it keeps the sign.
_RIGHT = {
    "V_LSHRREV_B32": ("src1", "src0", 32, False),
    "V_ASHRREV_I32": ("src1", "src0", 32, True),
    "V_LSHRREV_B16": ("src1", "src0", 16, False),
    "V_ASHRREV_I16": ("src1", "src0", 16, True),
}
_LEFT = {"V_LSHLREV_B32": 32, "V_LSHLREV_B16": 16}
_MASKS = {0xFF: 8, 0xFFFF: 16}


class BitField(NamedTuple):
    register: Reg
    select: int
    signed: bool = False
    narrow: bool = False  # a 16-bit instruction, whose high half depends on the generation


def extracted(survey: FunctionSurvey, at: Position) -> BitField | None:
    """The field of a register that this instruction moves down to bit 0."""
    name, given = _plain_operation(survey, at)
    if name in _RIGHT:
        value, amount, width, signed = _RIGHT[name]
        offset = build.constant(survey, given[amount], at) or 0
        return _field(given[value], offset, width - offset, signed, width == 16) if offset else None
    if name in ("V_BFE_U32", "V_BFE_I32"):
        start, size = (build.constant(survey, given[source], at) for source in ("src1", "src2"))
        return _field(given["src0"], start, size, name == "V_BFE_I32")
    if name == "V_AND_B32":
        for mask, value in (("src0", "src1"), ("src1", "src0")):
            if size := _MASKS.get(build.constant(survey, given[mask], at) or 0):
                return _field(given[value], 0, size)
    return None


def deposited(survey: FunctionSurvey, at: Position) -> BitField | None:
    """The field of its result into which this instruction puts the low bits of a register."""
    name, given = _plain_operation(survey, at)
    if name in _LEFT:
        offset, width = build.constant(survey, given["src0"], at) or 0, _LEFT[name]
        return _field(given["src1"], offset, width - offset, False, width == 16) if offset else None
    field = extracted(survey, at)
    return field if field and SELECTS[field.select][0] == 0 else None


def within(inner: int, outer: int) -> int | None:
    """The one select that takes field `outer` of field `inner`, if it lies inside."""
    (start, size), (offset, width) = SELECTS[inner], SELECTS[outer]
    return SELECTS.index((start + offset, width)) if offset + width <= size else None


def bytes_of(select: int) -> range:
    offset, width = SELECTS[select]
    return range(offset // 8, (offset + width) // 8)


def occupied(survey: FunctionSurvey, at: Position) -> range | None:
    """The bytes of a partial result that may be other than 0. None if it is no partial result."""
    given = build.named(survey, at)
    select, unused = given.get("dst_sel"), given.get("dst_unused")
    if isinstance(select, Imm) and 0 <= select.value < DWORD:
        return bytes_of(select.value) if unused == Imm(PAD) else range(4)
    if field := deposited(survey, at):
        own = bytes_of(field.select)
    elif field := extracted(survey, at):
        own = range(len(bytes_of(field.select)))
    else:
        return None
    keeps_high_half = field.narrow and survey.target.generation >= 10
    return range(4) if field.signed or keeps_high_half else own


def _plain_operation(survey: FunctionSurvey, at: Position) -> tuple[str, dict[str, Operand]]:
    """An instruction's family and operands; no family if it has a modifier, SDWA or DPP."""
    opcode, given = survey.at[at].opcode, build.named(survey, at)
    settings = [o for name, o in given.items() if name not in ("vdst", "src0", "src1", "src2")]
    is_plain = opcode in (f"{family(opcode)}_e32", f"{family(opcode)}_e64")
    return (family(opcode) if is_plain and given and set(settings) <= {Imm(0)} else ""), given


def _field(
    value: Operand, offset: int | None, size: int | None, signed: bool = False, narrow: bool = False
) -> BitField | None:
    if not isinstance(value, Reg) or (offset, size) not in SELECTS[:DWORD]:
        return None
    return BitField(value, SELECTS.index((offset, size)), signed, narrow)
