"""The float mode at each instruction of a function that writes MODE.

Writes of constants, such as the denormal toggles around an f32 division, are followed through the
CFG bit by bit. Where a bit is not known, the context is dynamic.
"""

from __future__ import annotations

from dataclasses import replace

from verifier.errors import Undecided
from verifier.flow import dataflow
from verifier.isa import calls, hardware, inline_asm, observe
from verifier.isa.float_mode import FLOAT_BITS, FP16_OVERFLOW, ROUNDING, WIDTH, encode
from verifier.isa.lifter import Context
from verifier.lift.mir.survey import Survey, survey
from verifier.mir.model import Block, Function, Imm, Instruction, Operand, Reg
from verifier.target import registers
from verifier.target.abi import FloatMode
from verifier.target.subtarget import Target

_TOWARD_ZERO = ("V_INTERP_P1LL_F16", "V_INTERP_P1LV_F16", "V_INTERP_P2_F16")
_STEERING = 3 << 27  # GPR_IDX_EN and VSKIP, up to gfx9
_MOVES = ("S_MOV_B32", "S_MOVK_I32")

# The value of MODE, and the bits of it that are known.
_Bits = tuple[int, int]


def writes_mode(facts: Survey, target: Target) -> bool:
    foreign = frozenset(name for name in facts.opcodes if _is_foreign(name, target))
    sets = any(map(hardware.sets_mode, facts.each(hardware.SETTERS)))
    return sets or any(map(observe.defines_mode, facts.each(foreign)))


def require_no_exceptions(facts: Survey, target: Target) -> None:
    """Which exceptions an instruction raises is not modelled, so none may be looked for."""
    if not any(hardware.reaches_exception_flags(x, target) for x in facts.each(hardware.ACCESSORS)):
        return
    for instruction in facts.function.instructions():
        opcode = target.opcode(instruction.opcode)
        if (
            opcode
            and "MayRaiseFPException" in opcode.flags
            and "nofpexcept" not in instruction.flags
        ):
            raise Undecided(
                f"the function uses the exception flags, which {instruction.opcode} may set"
            )


def _is_foreign(opcode: str, target: Target) -> bool:
    """Does it run code of which only the operands tell?"""
    return opcode in calls.CALLS or opcode in inline_asm.OPCODES or target.opcode(opcode) is None


def contexts(function: Function, start: Context) -> dict[int, list[Context]]:
    """For each reachable block, the context of each of its instructions."""
    blocks = {block.number: block for block in function.blocks}
    states: dict[int, list[_Bits]] = {}

    def transfer(number: int, bits: _Bits) -> _Bits:
        states[number] = _follow(function, blocks[number], bits, start.target)
        return states[number].pop()

    successors = {number: block.successors for number, block in blocks.items()}
    entering = {function.blocks[0].number: (encode(start.mode), FLOAT_BITS)}
    dataflow.forward(successors, entering, transfer, _agreed)
    made = {bits: _context(bits, start) for seen in states.values() for bits in set(seen)}
    return {number: [made[bits] for bits in seen] for number, seen in states.items()}


def _agreed(one: _Bits, other: _Bits) -> _Bits:
    known = one[1] & other[1] & ~(one[0] ^ other[0])
    return one[0] & known, known


def _follow(function: Function, block: Block, bits: _Bits, target: Target) -> list[_Bits]:
    """MODE before each instruction, and last at the end of the block."""
    seen = [bits]
    for index, instruction in enumerate(block.instructions):
        if hardware.sets_mode(instruction):
            _, offset, width = hardware.field_of(instruction)
            field = ((1 << width) - 1) << offset & FLOAT_BITS
            new = constant(function, instruction.operands[0], block.instructions[:index])
            ones = ((1 << width) - 1 & (-1 if new is None else new)) << offset
            if target.generation <= 9 and ones & _STEERING:
                raise Undecided(f"`{instruction.text}` may skip or index vector instructions")
            value, known = bits[0] & ~field, bits[1] & ~field
            bits = (value, known) if new is None else (value | new << offset & field, known | field)
        elif _is_foreign(instruction.opcode, target) and observe.defines_mode(instruction):
            bits = (0, 0)
        seen.append(bits)
    return seen


def constant(function: Function, operand: Operand, earlier: list[Instruction]) -> int | None:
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
    if known != FLOAT_BITS or value & FP16_OVERFLOW:
        return replace(start, dynamic=True)
    f32_in, f32_out, wide_in, wide_out, dx10_clamp, ieee = (
        bool(value >> bit & 1) for bit in range(4, WIDTH)
    )
    if start.target.generation >= 12:  # those two bits mean something else there
        ieee, dx10_clamp = start.mode.ieee, start.mode.dx10_clamp
    mode = FloatMode(ieee, dx10_clamp, f32_in, f32_out, wide_in, wide_out)
    return replace(start, mode=mode, rounding=value & ROUNDING)


def as_requested(instruction: Instruction, context: Context) -> Context:
    """Before si-mode-register, an opcode stands for its result in the mode that the pass gives it.

    The pass overrides a mode that the program has set, and whether it may is not known.
    """
    opcode = context.target.opcode(instruction.opcode)
    if opcode is None or "FPDPRounding" not in opcode.flags or context.dynamic:
        return context
    if instruction.opcode in _TOWARD_ZERO:
        return replace(context, rounding=context.rounding | 0xC)
    return replace(context, dynamic=True) if context.rounding >> 2 else context
