"""The shape of an instruction: all that the operand rules can see of it.

A shape forgets register numbers and most immediates, so thousands of instructions share a few
hundred shapes and each is judged once. The rules' facts are written from the shape and never from
the instruction, which is why a cached judgement holds for every instruction of that shape.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from verifier.errors import InputError
from verifier.legality import classes, constants
from verifier.mir.model import (
    BlockRef,
    FrameIndex,
    Function,
    Imm,
    Instruction,
    Operand,
    Reg,
    RegMask,
    SubRegIndex,
    Symbol,
)
from verifier.target import registers
from verifier.target.subtarget import Target

# Immediates that select a behaviour, and whose values the rules look at.
_SETTINGS = frozenset(
    ["clamp", "omod", "dst_sel", "dst_unused", "src0_sel", "src1_sel", "dpp_ctrl"]
)
_VALUES = ("source", "inline", "constant")
_KINDS = {FrameIndex: "frame_index", BlockRef: "block", RegMask: "mask"}
_SHORT_RANGES = (-(1 << 15), 0, 1 << 15, 1 << 16)


class OperandSlot(NamedTuple):
    """What an opcode asks of one explicit operand."""

    name: str | None
    takes: str  # register, source, inline, constant, immediate or any
    register_class: str | None
    type: str
    ignores_value: bool  # no rule looks at an immediate here


# The storage, the first operand that names the same register, def, implicit, undef, and the tie.
# A plain tuple, since one is built for every register of every new instruction.
Register = tuple[classes.Storage, int, bool, bool, bool, int | None]


class Constant(NamedTuple):
    """An immediate or a symbol where a value may stand."""

    kind: str  # immediate or symbol
    inline: bool
    fits: bool  # into a literal of 32 bits
    first: int  # the first operand with the same literal


class Other(NamedTuple):
    kind: str
    value: int | None = None  # of a setting; for a 16-bit field, the start of its range
    span: tuple[int, int] | None = None  # of a subregister index


class InstructionShape(NamedTuple):
    opcode: str
    operands: tuple[Register | Constant | Other, ...]
    explicit: int
    clobbered: tuple[int, ...]  # the reads that lie within an early-clobber def


_FREE = OperandSlot(None, "any", None, "", True)
_IMMEDIATE = Other("immediate")


@cache
def slots(target: Target, name: str) -> tuple[OperandSlot, ...]:
    opcode = target.opcode(name)
    found = []
    for info in opcode.operands if opcode else ():
        takes = _takes(info.type, info.register_class)
        watched = takes in _VALUES or info.name in _SETTINGS or info.name == "simm16"
        found.append(OperandSlot(info.name, takes, info.register_class, info.type, not watched))
    return tuple(found)


def _takes(operand_type: str, register_class: str | None) -> str:
    if operand_type.startswith("REG_IMM"):
        return "source"
    if operand_type.startswith("REG_INLINE"):
        return "inline"
    if operand_type.startswith("KIMM"):
        return "constant"
    if operand_type == "REGISTER" and register_class:
        return "register"
    return "immediate" if operand_type in ("IMMEDIATE", "INPUT_MODS") else "any"


def explicit_count(instruction: Instruction) -> int:
    count = len(instruction.operands)
    while count:
        last = instruction.operands[count - 1]
        if not (last.implicit if type(last) is Reg else type(last) is RegMask):
            break
        count -= 1
    return count


def require_operands(function: Function, target: Target) -> None:
    """Raise InputError at the first instruction that has fewer operands than its opcode."""
    if function.generic:
        return
    for block in function.blocks:
        for index, instruction in enumerate(block.instructions):
            needed = len(slots(target, instruction.opcode))
            if needed and (given := explicit_count(instruction)) < needed:
                cause = (
                    f"{instruction.opcode} has {given} explicit operands, but takes {needed} in "
                    f"LLVM {target.llvm}; if another version printed it, name that with --llvm"
                )
                line = block.lines[index] if index < len(block.lines) else 0
                raise InputError(cause, function.file, line)


def shape_of(
    instruction: Instruction,
    class_of: Mapping[str, str | None],
    target: Target,
    stand_ins: bool = False,
) -> InstructionShape:
    """With `stand_ins`, classes that the shipped rules cannot tell apart are made one."""
    virtual = classes.stand_in if stand_ins else classes.virtual
    wanted = slots(target, instruction.opcode)
    count = len(wanted)
    first: dict[object, int] = {}
    operands: list[Register | Constant | Other] = []
    early = False
    for n, operand in enumerate(instruction.operands):
        slot = wanted[n] if n < count else _FREE
        if type(operand) is not Reg:
            plain = slot.ignores_value and type(operand) is Imm
            operands.append(_IMMEDIATE if plain else _non_register(operand, slot, first, n, target))
            continue
        name, sub, is_def, implicit, undef, _, _, clobbers, _, _, _, tied = operand
        if name[0] == "%":
            storage = virtual(target, class_of.get(name), sub, slot.register_class)
        else:
            storage = classes.physical(target, name, slot.register_class)
        early |= clobbers
        same = first.setdefault((name, sub) if sub else name, n)
        operands.append((storage, same, is_def, implicit, undef, tied))
    clobbered = _clobbered(instruction) if early else ()
    return InstructionShape(
        instruction.opcode, tuple(operands), explicit_count(instruction), clobbered
    )


def _non_register(
    operand: Operand, slot: OperandSlot, first: dict[object, int], n: int, target: Target
) -> Constant | Other:
    is_value = slot.takes in _VALUES
    if type(operand) is Symbol and operand.text.lstrip("-").isdecimal():
        operand = Imm(int(operand.text))  # a number with target flags
    if type(operand) is Imm:
        value = operand.value
        if is_value:
            if slot.takes != "constant" and constants.is_inline(value, slot.type):
                return Constant("immediate", True, True, n)
            word = value & 0xFFFFFFFF or value
            fits = constants.fits_literal(value, slot.type)
            return Constant("immediate", False, fits, first.setdefault(word, n))
        if slot.name in _SETTINGS:
            return Other("immediate", max(-1, min(value, 1 << 16)))
        if slot.name == "simm16":
            starts = [start for start in _SHORT_RANGES if start <= value]
            return Other("immediate", starts[-1] if starts else 1 << 16)
        return _IMMEDIATE
    if type(operand) is SubRegIndex:
        return Other("subregister_index", span=target.subregister(operand.name))
    kind = _KINDS.get(type(operand), "symbol")
    if kind == "symbol" and is_value:
        return Constant(kind, False, True, first.setdefault(operand, n))
    return Other(kind)


def _clobbered(instruction: Instruction) -> tuple[int, ...]:
    """A part of a source may be undefined, and the allocator then rightly reuses that part."""
    written = {
        unit
        for register in instruction.registers()
        if register.early_clobber and not register.implicit and not register.virtual
        for unit in registers.units(register.name)
    }
    return tuple(
        n
        for n, operand in enumerate(instruction.operands)
        if isinstance(operand, Reg)
        and not (operand.is_def or operand.implicit or operand.virtual)
        and written.issuperset(registers.units(operand.name))
    )
