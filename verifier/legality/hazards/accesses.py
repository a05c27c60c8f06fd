"""The registers that the hardware reads and writes for one instruction, as bit sets.

A scalar register has one bit, and a vector register one for each half. MIR also lists implicit
operands that only tell the compiler what is live. Those are no accesses, and are left out.
"""

from __future__ import annotations

import re
from functools import cache, lru_cache
from typing import NamedTuple

from verifier.mir.model import Instruction, Reg
from verifier.target import registers
from verifier.target.subtarget import Target
from verifier.target.tables import Opcode

ALL = -1
_FIRST_TTMP, _FIRST_HARDWARE, _FIRST_VGPR, _FIRST_AGPR = 108, 136, 200, 712
_SPECIAL = {"$vcc_lo": 106, "$vcc_hi": 107, "$m0": 124, "$exec_lo": 126, "$exec_hi": 127}
_SPECIAL |= {"$flat_scr_lo": 128, "$flat_scr_hi": 129, "$xnack_mask_lo": 130}
_SPECIAL |= {"$xnack_mask_hi": 131, "$src_vccz": 132, "$src_execz": 133, "$lds_direct": 134}
_NUMBERED = re.compile(r"\$(sgpr|ttmp|vgpr|agpr)(\d{1,4})")
_BANKS = {
    "sgpr": (0, 106, 1),
    "ttmp": (_FIRST_TTMP, 16, 1),
    "vgpr": (_FIRST_VGPR, 256, 2),
    "agpr": (_FIRST_AGPR, 256, 2),
}  # the first bit, the number of registers, and the bits of each
_INDEXED = ("MOVREL", "_indirect_")  # their implicit operands are the array that M0 indexes
_EVEN = int("01" * 64, 2)


def _span(first: int, count: int) -> int:
    return (1 << count) - 1 << first


NAMED = {
    "sgpr": _span(0, 106) | _span(_FIRST_TTMP, 16),
    "vcc": _span(106, 2),
    "m0": _span(124, 1),
    "exec": _span(126, 2),
    "scalar": _span(0, 132),
    "vccz": _span(132, 1),
    "execz": _span(133, 1),
    "lds_direct": _span(134, 1),
    "vgpr": _span(_FIRST_VGPR, 512),
    "agpr": _span(_FIRST_AGPR, 512),
}


class Accesses(NamedTuple):
    instruction: Instruction
    opcode: Opcode
    reads: int
    writes: int
    sources: int  # the part of `reads` that explicit operands name
    mentions: int  # every register among the operands, accessed or not


@cache
def bits_of(name: str) -> int:
    """Empty for a virtual register, and for one that no hazard concerns, such as SCC."""
    found = 0
    for unit in registers.units(name):
        if unit in _SPECIAL:
            found |= 1 << _SPECIAL[unit]
        elif match := _NUMBERED.fullmatch(unit):
            (first, count, width), number = _BANKS[match[1]], int(match[2])
            half = registers.half(name) if width == 2 else None
            if number < count:
                start = first + number * width
                found |= _span(start, width) if half is None else 1 << start + half
    return found


def hardware_register(number: int) -> int:
    """What S_GETREG and S_SETREG reach by this ID."""
    return 1 << _FIRST_HARDWARE + (number & 63)


def whole_pairs(scalars: int) -> int:
    """Each aligned pair of scalar registers that has a member in the set."""
    return ((scalars | scalars >> 1) & _EVEN) * 3


def operand_bits(instruction: Instruction, index: int) -> int:
    operand = instruction.operands[index] if index < len(instruction.operands) else None
    return bits_of(operand.name) if type(operand) is Reg else 0


@lru_cache(maxsize=1 << 15)
def accesses_of(instruction: Instruction, opcode: Opcode, target: Target) -> Accesses:
    may_read, may_write = _implicit(opcode, target)
    reads = writes = sources = mentions = 0
    for operand in instruction.operands:
        if type(operand) is not Reg:
            continue
        bits = bits_of(operand.name)
        mentions |= bits
        if operand.is_def:
            writes |= bits & may_write if operand.implicit else bits
        elif operand.implicit:
            reads |= bits & may_read
        else:
            sources |= bits
    return Accesses(instruction, opcode, reads | sources, writes, sources, mentions)


@lru_cache(maxsize=1 << 12)
def _implicit(opcode: Opcode, target: Target) -> tuple[int, int]:
    """The registers that an implicit use, and an implicit def, can really access."""
    if opcode.name.startswith("INLINEASM"):
        return ALL, ALL
    reads = writes = 0
    if any(word in opcode.name for word in _INDEXED):
        reads = writes = NAMED["vgpr" if "VALU" in opcode.flags else "sgpr"]
    for name in opcode.implicit_uses:
        reads |= bits_of(name)
    for name in opcode.implicit_defs:
        writes |= bits_of(name)
    unused = bits_of("$vcc_hi") | bits_of("$exec_hi") if target.wave_size == 32 else 0
    return reads & ~unused, writes & ~unused
