"""An instruction as the counters see it: what it waits for, what it touches, what it starts."""

from __future__ import annotations

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from verifier.legality.waits.operations import (
    INVALIDATES,
    NOTHING,
    CountedOperation,
    Hardware,
    immediate,
    operations_of,
    results,
    units_of,
)
from verifier.mir.model import Imm, Instruction, Reg, Symbol
from verifier.target import counters
from verifier.target.tables import Opcode

_BARRIERS = re.compile(r"S_BARRIER($|_SIGNAL|_WAIT|_LEAVE)")
_INDEXED = re.compile(r"[SV]_MOVREL|V_SWAPREL|V_MOV_B32_indirect|[SV]_INDIRECT_REG")
_PADDING = ("S_NOP", "S_DELAY_ALU", "S_CLAUSE", "BUNDLE")
_MEMORY_IN_TEXT = re.compile(r"load|store|atomic|ds_|image_|buffer_|wait|\bexp|sendmsg|mem", re.I)
_FREE_VGPRS, _GS_DONE = 3, 3  # message numbers from gfx11 on, and before


class WaitRole(Enum):
    OTHER = auto()
    PADDING = auto()  # no instruction at all, or one that only takes time
    WAIT = auto()
    CALL = auto()
    TAIL_CALL = auto()
    RETURN = auto()
    BARRIER = auto()
    MESSAGE = auto()
    GS_DONE = auto()
    FREE_VGPRS = auto()
    INVALIDATE = auto()
    ASSEMBLY = auto()  # inline assembly that may access memory or wait


class WaitStep(NamedTuple):
    instruction: Instruction
    role: WaitRole
    waits: tuple[tuple[str, int], ...] = ()  # these take effect first
    reads: frozenset[str] = NOTHING
    writes: frozenset[str] = NOTHING
    touches: frozenset[str] = NOTHING  # both of these
    operations: tuple[CountedOperation, ...] = ()


@lru_cache(maxsize=1 << 15)
def step_of(instruction: Instruction, hardware: Hardware) -> WaitStep:
    name, target = instruction.opcode, hardware.target
    if counters.is_wait(name):
        return WaitStep(
            instruction,
            WaitRole.WAIT,
            tuple(counters.asked(instruction, target.generation).items()),
        )
    opcode = target.opcode(name)
    padding = name in _PADDING and (name == "BUNDLE" or len(instruction.operands) < 2)
    if padding or (opcode and "Meta" in opcode.flags):
        return WaitStep(instruction, WaitRole.PADDING)
    role = _role(instruction, opcode, target.generation)
    operations = operations_of(instruction, opcode, hardware) if opcode else ()
    reads: set[str] = set()
    writes: set[str] = set()
    explicit_only = bool(operations) or role is not WaitRole.OTHER
    for register in _accessed(instruction, opcode, explicit_only):
        as_mask = register.name == "$src_vccz" or (register.implicit and register.name == "$vcc")
        narrow = as_mask and target.wave_size == 32
        (writes if register.is_def else reads).update(
            ("$vcc_lo",) if narrow else units_of(register)
        )
    waits = _implied_waits(instruction, opcode, hardware) if opcode else ()
    touches = frozenset(reads | writes)
    return WaitStep(
        instruction, role, waits, frozenset(reads), frozenset(writes), touches, operations
    )


def _role(instruction: Instruction, opcode: Opcode | None, generation: int) -> WaitRole:
    name = instruction.opcode
    first = instruction.operands[0] if instruction.operands else None
    if opcode and "Call" in opcode.flags:
        return WaitRole.TAIL_CALL if "Return" in opcode.flags else WaitRole.CALL
    if opcode and "Return" in opcode.flags:
        return WaitRole.OTHER if name.startswith(("S_ENDPGM", "S_CODE_END")) else WaitRole.RETURN
    if name.startswith("V_"):
        return WaitRole.OTHER
    if name in ("S_SENDMSG", "S_SENDMSGHALT") and type(first) is Imm:
        if generation >= 11:
            return WaitRole.FREE_VGPRS if first.value & 255 == _FREE_VGPRS else WaitRole.MESSAGE
        return WaitRole.GS_DONE if first.value & 15 == _GS_DONE else WaitRole.MESSAGE
    if name.startswith("INLINEASM") and type(first) is Symbol:
        return WaitRole.ASSEMBLY if _MEMORY_IN_TEXT.search(first.text) else WaitRole.OTHER
    if INVALIDATES.fullmatch(name):
        return WaitRole.INVALIDATE
    return WaitRole.BARRIER if _BARRIERS.match(name) else WaitRole.OTHER


def _accessed(
    instruction: Instruction, opcode: Opcode | None, explicit_only: bool
) -> Iterator[Reg]:
    """Leaves out the operands that are there only to keep liveness right."""
    name = instruction.opcode
    described = opcode.operands if opcode and "TiedSourceNotRead" in opcode.flags else ()
    unread = [at for at, operand in enumerate(described) if operand.tied_to is not None]
    explicit_only = explicit_only or name.startswith("S_ENDPGM")
    for at, register in enumerate(instruction.operands):
        if type(register) is not Reg or register.debug or (register.undef and not register.is_def):
            continue
        if name.startswith("INLINEASM"):  # its clobbers and fixed outputs are implicit
            if register.implicit and not register.is_def:
                continue
        elif register.implicit and register.name[1:5] in ("vgpr", "agpr", "sgpr"):
            if explicit_only or (_widens(instruction, register) and not _INDEXED.match(name)):
                continue
        elif at in unread:
            continue
        yield register


def _widens(instruction: Instruction, implicit: Reg) -> bool:
    """Does it name the tuple that an explicit operand belongs to?"""
    named = {unit for r in instruction.registers() if not r.implicit for unit in units_of(r)}
    return not named.isdisjoint(units_of(implicit))


def _implied_waits(
    instruction: Instruction, opcode: Opcode, hardware: Hardware
) -> tuple[tuple[str, int], ...]:
    if "VINTERP" in opcode.flags:
        count = immediate(instruction, opcode, "waitexp")
        return ((hardware.counters.export, count),) if count is not None and count < 7 else ()
    if opcode.name == "S_BARRIER" and hardware.target.has("auto-waitcnt-before-barrier"):
        return tuple((counter, 0) for counter in set(hardware.counters))
    return ()


def assembly_results(step: WaitStep) -> frozenset[str]:
    """The registers into which inline assembly may still be loading."""
    if step.role is not WaitRole.ASSEMBLY:
        return NOTHING
    written = (r for r in step.instruction.registers() if r.is_def)
    return results(step.instruction).union(*map(units_of, written))
