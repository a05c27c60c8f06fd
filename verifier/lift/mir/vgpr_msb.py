"""The VGPRs that gfx1250 really accesses, once amdgpu-lower-vgpr-encoding has run.

An operand's field holds eight bits of the number. The other two come from MODE, which has a pair
for the destination and for each of three sources (CDNA5 3.3.2.3).
"""

from __future__ import annotations

import re
from dataclasses import replace
from functools import cache

from verifier.errors import Undecided
from verifier.flow import dataflow
from verifier.isa import calls, hardware, inline_asm
from verifier.lift.mir.modes import constant
from verifier.mir.model import Block, Function, Imm, Instruction, Reg
from verifier.target.subtarget import Target
from verifier.terms.node import memoized_briefly

SETTER = "S_SET_VGPR_MSB"

_FIRST_BIT = 12
_ALL_FIELDS = 1 | _FIRST_BIT << 6 | 7 << 11  # as S_SETREG names them
# By an opcode's flag, the names of the operands that take each pair, in MODE's order.
_OPERANDS = {
    "DS": ("vdst", "addr", "data0", "data1"),
    "FLAT": ("vdst", "vaddr", "vdata"),
    "MUBUF": ("vdata", "vaddr"),
    "MTBUF": ("vdata", "vaddr"),
    "VIMAGE": ("vdata", "vaddr0", "vaddr1", "vaddr2"),
    "VALU": ("vdst[XY]?", "src0[XY]?", "v?src1[XY]?", "v?src2[XY]?"),
}
UNKNOWN = -1


@memoized_briefly
def addressed(function: Function, target: Target) -> Function:
    """The function with each operand named as the hardware takes it."""
    blocks = {block.number: block for block in function.blocks}
    states: dict[int, list[int]] = {}

    def transfer(number: int, bits: int) -> int:
        states[number] = seen = [bits]
        for index in range(len(blocks[number].instructions)):
            seen.append(bits_after(function, blocks[number], index, seen[-1], target))
        return seen.pop()

    successors = {number: block.successors for number, block in blocks.items()}
    entering = {function.blocks[0].number: 0}
    dataflow.forward(successors, entering, transfer, lambda a, b: a if a == b else UNKNOWN)
    made = [_block(x, states[n], target) if n in states else x for n, x in blocks.items()]
    return replace(function, blocks=made)


def bits_after(function: Function, block: Block, index: int, bits: int, target: Target) -> int:
    instruction = block.instructions[index]
    if instruction.opcode != SETTER and not hardware.sets_mode(instruction):
        return bits
    value = constant(function, instruction.operands[0], block.instructions[:index])
    if instruction.opcode == SETTER:
        return UNKNOWN if value is None else (value & 0x3F) << 2 | value >> 6 & 3
    _, offset, width = hardware.field_of(instruction)
    field = ((1 << width) - 1) << offset >> _FIRST_BIT & 0xFF
    if field:
        if value is None or (bits == UNKNOWN and field != 0xFF):
            return UNKNOWN
        return bits & 0xFF & ~field | value << offset >> _FIRST_BIT & field
    # A fault of the hardware, on which LLVM relies: the literal sets them whatever the field is.
    if value is not None and "IMM32" in instruction.opcode and target.has("setreg-vgpr-msb-fixup"):
        return value >> _FIRST_BIT & 0xFF
    return bits


def _block(block: Block, states: list[int], target: Target) -> Block:
    code, lines = [], []
    for index, (instruction, bits) in enumerate(zip(block.instructions, states, strict=True)):
        line = block.lines[index] if block.lines else block.line
        made = [instruction]
        if instruction.opcode in calls.LINKED or instruction.opcode in inline_asm.OPCODES:
            if bits == UNKNOWN:
                raise Undecided(f"line {line}: the high bits of VGPR numbers are not known")
            names_vgprs = any(x.name.startswith("$vgpr") for x in instruction.registers())
            if bits and (instruction.opcode in calls.LINKED or names_vgprs):
                made.insert(0, _shown_in_mode(instruction, bits))
        else:
            made = [_renamed(instruction, target, bits, line)]
        code += made
        lines += [line] * len(made)
    return replace(block, instructions=code, lines=lines)


def _shown_in_mode(instruction: Instruction, bits: int) -> Instruction:
    """Other code expects these bits to be 0, and sees them in MODE."""
    operands = (Imm(bits), Imm(_ALL_FIELDS))
    return Instruction("S_SETREG_IMM32_B32", operands, text=instruction.text)


def _renamed(instruction: Instruction, target: Target, bits: int, line: int) -> Instruction:
    operands = list(instruction.operands)
    for index, pair in pairs_of(instruction.opcode, target).items():
        reg = operands[index]
        if not (isinstance(reg, Reg) and reg.name.startswith("$vgpr")) or reg.undef:
            continue
        if bits == UNKNOWN:
            raise Undecided(f"line {line}: the high bits of VGPR numbers are not known")
        operands[index] = reg._replace(name=_in_bank(reg.name, bits >> 2 * pair & 3))
    same = tuple(operands) == instruction.operands
    return instruction if same else replace(instruction, operands=tuple(operands))


def _in_bank(name: str, high: int) -> str:
    first = int(re.findall(r"\d+", name)[0])
    shift = 256 * (high - (first >> 8))
    return re.sub(r"vgpr(\d+)", lambda found: f"vgpr{int(found[1]) + shift}", name)


@cache
def pairs_of(name: str, target: Target) -> dict[int, int]:
    """For each operand, the pair of bits that it takes. The VGPR of FMAMK is a third source."""
    opcode = target.opcode(name)
    if opcode is None or "LD_SCALE" in name:
        return {}
    names = next((names for flag, names in _OPERANDS.items() if flag in opcode.flags), ())
    found: dict[int, int] = {}
    for field, index in opcode.index.items():
        for pair in (n for n, pattern in enumerate(names) if re.fullmatch(pattern, field)):
            found[index] = pair
            if pair == 2 and "FMAMK" in name.split("_X_")[field[-1] == "Y"]:
                found[index] = 3
    for index, operand in enumerate(opcode.operands):
        if (tied := operand.tied_to) is None or (index in found and "VOP3P" in opcode.flags):
            continue
        if tied in found:
            found[index] = found[tied]
        elif index in found:
            found[tied] = found[index]
    return found
