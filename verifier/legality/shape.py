"""The shape of an instruction: all that the operand rules can see of it.

A shape forgets register numbers and most immediates, so thousands of instructions share a few
hundred shapes and each is judged once. The rules' facts are written from the shape and never from
the instruction, which is why a cached judgement holds for every instruction of that shape.
"""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from functools import cache
from itertools import filterfalse
from typing import NamedTuple

from verifier.errors import InputError
from verifier.legality import classes, constants, fields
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
_OF_IMAGES = ("dmask", "d16", "tfe", "lwe")
_MODIFIERS = ("src0_modifiers", "src1_modifiers", "src2_modifiers")
_ATOMIC = ("IsAtomicRet", "IsAtomicNoRet")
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
    setting: bool = False  # a rule looks at its value
    holds: Container[int] | None = None  # the values of its field


# The storage, the first operand that names the same register, def, implicit, undef, and the tie.
# A plain tuple, since one is built for every register of every new instruction.
Register = tuple[classes.RegisterKind, int, bool, bool, bool, int | None]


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
    overflows: bool = False  # its field


class InstructionShape(NamedTuple):
    opcode: str
    operands: tuple[Register | Constant | Other, ...]
    explicit: int
    clobbered: tuple[int, ...]  # the reads that lie within an early-clobber def
    overlapping: tuple[int, ...] = ()  # those that lie partly within one
    # Of a dual instruction's VGPRs: the operand, its banks, and whether it overlaps X's result.
    dual: tuple[tuple[int, tuple[int, ...], bool], ...] = ()


_FREE = OperandSlot(None, "any", None, "", True)
_IMMEDIATE = Other("immediate")


@cache
def slots(target: Target, name: str) -> tuple[OperandSlot, ...]:
    opcode = target.opcode(name)
    if opcode is None:
        return ()
    selects_halves = not opcode.flags.isdisjoint(("DPP", "IsDOT"))
    selects_halves |= name.startswith("V_PK_") and "_F32" in name
    found = []
    for info in opcode.operands:
        takes = _takes(info.type, info.register_class)
        setting = info.name in _SETTINGS or (selects_halves and info.name in _MODIFIERS)
        setting |= info.name == "cpol" and not opcode.flags.isdisjoint(_ATOMIC)
        setting |= info.name in _OF_IMAGES and "dmask" in opcode.index
        holds = fields.field_range(target, opcode, info.name)
        ignored = not (takes in _VALUES or setting or holds)
        found.append(
            OperandSlot(info.name, takes, info.register_class, info.type, ignored, setting, holds)
        )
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


def require_operands(function: Function, target: Target, earlier: Function | None = None) -> None:
    """Raise InputError at the first instruction that has fewer operands than its opcode.

    Those of an `earlier` version are known to have enough.
    """
    if function.generic:
        return
    known = set(earlier.instructions()) if earlier else ()
    for block in function.blocks:
        for instruction in filterfalse(known.__contains__, block.instructions):
            needed = len(slots(target, instruction.opcode))
            if (given := explicit_count(instruction)) < needed:
                cause = (
                    f"{instruction.opcode} has {given} explicit operands, but takes {needed} in "
                    f"LLVM {target.tables.llvm}; if another version printed it, name that with "
                    "--llvm"
                )
                index = block.instructions.index(instruction)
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
    shape = InstructionShape(instruction.opcode, tuple(operands), explicit_count(instruction), ())
    if early or _written_early(target, shape.opcode):
        return _with_overlaps(shape, instruction, target)
    return shape._replace(dual=_dual(instruction)) if shape.opcode.startswith("V_DUAL_") else shape


def _non_register(
    operand: Operand, slot: OperandSlot, first: dict[object, int], n: int, target: Target
) -> Constant | Other:
    is_value = slot.takes in _VALUES
    if type(operand) is Symbol and operand.text.lstrip("-").isdecimal():
        operand = Imm(int(operand.text))  # a number with target flags
    if type(operand) is Imm:
        value = operand.value
        if is_value:
            if slot.takes != "constant" and constants.is_inline(value, slot.type, target.llvm):
                return Constant("immediate", True, True, n)
            word = value & 0xFFFFFFFF or value
            fits = constants.fits_literal(value, slot.type)
            return Constant("immediate", False, fits, first.setdefault(word, n))
        return _field(value, slot)
    if type(operand) is SubRegIndex:
        return Other("subregister_index", span=target.subregister(operand.name))
    kind = _KINDS.get(type(operand), "symbol")
    if kind == "symbol" and is_value:
        return Constant(kind, False, True, first.setdefault(operand, n))
    return Other(kind)


def _field(value: int, slot: OperandSlot) -> Other:
    if slot.name == "offset" and value >> 31 == 1:  # si-load-store-opt writes a negative one so
        value -= 1 << 32
    overflows, setting = slot.holds is not None and value not in slot.holds, None
    if slot.setting:
        setting = max(-1, min(value, 1 << 16))
    elif slot.name == "offset":
        setting = min(value, 1) if value >= 0 else -1 if value % 4 else -4
    elif slot.name == "simm16":
        setting = max((start for start in _SHORT_RANGES if start <= value), default=1 << 16)
    return Other("immediate", setting, overflows=overflows)


def _physical(instruction: Instruction) -> Iterator[tuple[int, Reg, tuple[str, ...]]]:
    for n, operand in enumerate(instruction.operands):
        if isinstance(operand, Reg) and not (operand.implicit or operand.virtual):
            yield n, operand, registers.units(operand.name)


@cache
def _written_early(target: Target, name: str) -> frozenset[int]:
    """The results that the opcode writes early, whether or not the text says so."""
    if name.startswith(("V_MAD_U64_U32", "V_MAD_I64_I32")):
        return frozenset([0] if target.has("mad-intra-fwd-bug") else [])
    opcode = target.opcode(name)
    return frozenset(n for n, x in enumerate(opcode.operands if opcode else ()) if x.early_clobber)


def _with_overlaps(
    shape: InstructionShape, instruction: Instruction, target: Target
) -> InstructionShape:
    """Unless the text forbids it, an instruction may accumulate in place."""
    opcode = target.opcode(shape.opcode)
    wanted = _written_early(target, shape.opcode)
    named = list(_physical(instruction))
    early = [
        (reg, units) for n, reg, units in named if reg.early_clobber or (reg.is_def and n in wanted)
    ]
    written = {unit for _, units in early for unit in units}
    in_place = {reg.name for reg, _ in early if not reg.early_clobber}
    accumulator = opcode.index.get("src2") if opcode else None
    reads = [
        (n, written.issuperset(units))
        for n, reg, units in named
        if not (reg.is_def or written.isdisjoint(units))
        and not (n == accumulator and reg.name in in_place)
    ]
    return shape._replace(
        clobbered=tuple(n for n, whole in reads if whole),
        overlapping=tuple(n for n, whole in reads if not whole),
    )


def _dual(instruction: Instruction) -> tuple[tuple[int, tuple[int, ...], bool], ...]:
    vectors = [
        (n, units)
        for n, reg, units in _physical(instruction)
        if reg.name.startswith("$vgpr") and all(map(registers.family, units))
    ]
    result = set(vectors[0][1]) if vectors and vectors[0][0] == 0 else set()
    return tuple(
        (n, tuple(int(unit[5:]) % 4 for unit in units), n > 0 and not result.isdisjoint(units))
        for n, units in vectors
    )
