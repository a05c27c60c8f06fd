"""The float mode at each instruction of a function that writes MODE.

Writes of constants, such as the denormal toggles around an f32 division, are followed through the
CFG bit by bit. Where a bit is not known, or rounding is not to nearest, the context is dynamic.
"""

from __future__ import annotations

from dataclasses import replace

from verifier.flow import dataflow
from verifier.isa import hardware
from verifier.isa.lifter import Context
from verifier.lift.mir.survey import survey
from verifier.mir.model import Block, Function, Imm, Instruction, Operand, Reg
from verifier.target import registers
from verifier.target.abi import FloatMode

# From bit 0: two rounding fields, two denormal fields, DX10_CLAMP and IEEE.
WIDTH = 10
_ROUNDING = 0xF
_FP16_OVERFLOW = 1 << 23
_FOLLOWED = (1 << WIDTH) - 1 | _FP16_OVERFLOW
_MOVES = ("S_MOV_B32", "S_MOVK_I32")

# The value of MODE, and the bits of it that are known.
_Bits = tuple[int, int]


def encode(mode: FloatMode) -> int:
    """The low bits of MODE at entry."""
    fields = (
        mode.f32_denormals_in,
        mode.f32_denormals_out,
        mode.f16_f64_denormals_in,
        mode.f16_f64_denormals_out,
        mode.dx10_clamp,
        mode.ieee,
    )
    return sum(on << bit for bit, on in enumerate(fields, 4))


def contexts(function: Function, start: Context) -> dict[int, list[Context]]:
    """For each reachable block, the context of each of its instructions."""
    blocks = {block.number: block for block in function.blocks}
    states: dict[int, list[_Bits]] = {}

    def transfer(number: int, bits: _Bits) -> _Bits:
        states[number] = _follow(function, blocks[number], bits)
        return states[number].pop()

    successors = {number: block.successors for number, block in blocks.items()}
    entering = {function.blocks[0].number: (encode(start.mode), _FOLLOWED)}
    dataflow.forward(successors, entering, transfer, _agreed)
    made = {bits: _context(bits, start) for seen in states.values() for bits in set(seen)}
    return {number: [made[bits] for bits in seen] for number, seen in states.items()}


def _agreed(one: _Bits, other: _Bits) -> _Bits:
    known = one[1] & other[1] & ~(one[0] ^ other[0])
    return one[0] & known, known


def _follow(function: Function, block: Block, bits: _Bits) -> list[_Bits]:
    """MODE before each instruction, and last at the end of the block."""
    seen = [bits]
    for index, instruction in enumerate(block.instructions):
        if hardware.sets_mode(instruction):
            _, offset, width = hardware.field_of(instruction)
            field = ((1 << width) - 1) << offset & _FOLLOWED
            new = _constant(function, instruction.operands[0], block.instructions[:index])
            value, known = bits[0] & ~field, bits[1] & ~field
            bits = (value, known) if new is None else (value | new << offset & field, known | field)
        seen.append(bits)
    return seen


def _constant(function: Function, operand: Operand, earlier: list[Instruction]) -> int | None:
    if not isinstance(operand, Reg):
        return operand.value if isinstance(operand, Imm) else None
    writer = survey(function).only_writer(operand)
    for instruction in reversed(earlier if writer is None else []):
        defs = [reg for reg in instruction.registers() if reg.is_def]
        written = any(operand.name in registers.units(reg.name) for reg in defs)
        if written or "CALL" in instruction.opcode:
            writer = instruction
            break
    if writer is None or writer.opcode not in _MOVES or operand.undef:
        return None
    to, source = writer.operands[:2]
    same = isinstance(to, Reg) and (to.name, to.sub) == (operand.name, operand.sub)
    return source.value if same and isinstance(source, Imm) else None


def _context(bits: _Bits, start: Context) -> Context:
    value, known = bits
    if known != _FOLLOWED or value & (_ROUNDING | _FP16_OVERFLOW):
        return replace(start, dynamic=True)
    f32_in, f32_out, wide_in, wide_out, dx10_clamp, ieee = (
        bool(value >> bit & 1) for bit in range(4, WIDTH)
    )
    if start.target.generation >= 12:  # those two bits mean something else there
        ieee, dx10_clamp = start.mode.ieee, start.mode.dx10_clamp
    return replace(start, mode=FloatMode(ieee, dx10_clamp, f32_in, f32_out, wide_in, wide_out))
