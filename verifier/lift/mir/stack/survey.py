"""What one pass over a function's instructions shows about its frame and physical registers."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from verifier.isa.memory import spills
from verifier.isa.memory.buffer import PRIVATE, names_the_stack
from verifier.lift.mir.survey import survey as general_survey
from verifier.memo import tabulated
from verifier.mir.model import FrameIndex, Function, Instruction, Reg, RegMask
from verifier.target import abi, registers
from verifier.target.subtarget import Target
from verifier.terms.node import memoized_briefly

PLACEHOLDER = "$private_rsrc_reg"
CALLS = frozenset({"SI_CALL", "SI_CALL_ISEL", "S_SWAPPC_B64"})
_TAIL_CALLS = ("SI_CS_CHAIN_TC", "SI_TCRETURN")


_IDLE = ("DBG_", "LIFETIME_")


@dataclass
class FrameUses:
    function: Function
    notable: list[Instruction]  # all that name an object, among others
    spilled: dict[str, list[tuple[spills.Spill, int]]] = field(default_factory=dict)  # and offsets
    addressed: set[str] = field(default_factory=set)  # objects that other instructions name
    escaping: set[str] = field(default_factory=set)  # those of them whose address becomes a value
    stored: set[str] = field(default_factory=set)  # objects that memory operands name
    loaded: set[str] = field(default_factory=set)
    untraced: bool = False  # a private access through a VGPR says nothing of its object
    calls: bool = False
    adjusts: bool = False  # it has ADJCALLSTACK pseudos
    virtual: bool = False
    prologue: bool = False  # it has instructions marked `frame-setup`
    descriptors: set[str] = field(default_factory=set)  # the registers read that could be one
    masks: set[RegMask] = field(default_factory=set)
    opcodes: set[str] = field(default_factory=set)
    resources: dict[str, None] = field(default_factory=dict)  # descriptors of stack accesses

    @property
    def objects(self) -> set[str]:
        return self.addressed | self.spilled.keys()

    @property
    def reaches_scratch(self) -> bool:
        return bool(self.resources) or any(x.startswith("SCRATCH_") for x in self.opcodes)

    @cached_property
    def units_written(self) -> frozenset[str]:
        return frozenset[str]().union(*map(_units_written, self.function.instructions()))


@memoized_briefly
def survey(function: Function, target: Target) -> FrameUses:
    code = list(function.instructions())
    found = FrameUses(function, list(filter(_is_notable, code)))
    found.virtual = any(map(_names_virtual, code))
    found.opcodes = {x for x in general_survey(function).opcodes if not x.startswith(_IDLE)}
    for instruction in found.notable:
        for operand in instruction.operands:
            if type(operand) is FrameIndex:
                _note_object(found, instruction, operand, target)
            elif type(operand) is RegMask:
                found.masks.add(operand)
            elif type(operand) is Reg and _may_be_descriptor(operand):
                found.descriptors.add(operand.name)
        found.prologue |= "frame-setup" in instruction.flags
        _note_access(found, instruction, target)
    found.calls = not CALLS.isdisjoint(found.opcodes)
    found.adjusts = "ADJCALLSTACKUP" in found.opcodes
    return found


@tabulated
def _is_notable(instruction: Instruction) -> bool:
    if instruction.opcode.startswith(_IDLE):
        return False
    for x in instruction.operands:
        if _may_be_descriptor(x) if type(x) is Reg else type(x) in (FrameIndex, RegMask):
            return True
    accesses = instruction.opcode.startswith(("BUFFER_", "SCRATCH_"))
    return accesses or "frame-setup" in instruction.flags


def _may_be_descriptor(reg: Reg) -> bool:
    return not reg.is_def and _is_descriptor(reg.name)


@tabulated
def _is_descriptor(name: str) -> bool:
    quad = len(registers.units(name)) == 4 and registers.bank(name) == "sgpr"
    return quad or name == PLACEHOLDER


@tabulated
def _names_virtual(instruction: Instruction) -> bool:
    named = any(type(x) is Reg and x.name[0] == "%" for x in instruction.operands)
    return named and not instruction.opcode.startswith(_IDLE)


@tabulated
def _units_written(instruction: Instruction) -> tuple[str, ...]:
    named = () if instruction.opcode.startswith(_IDLE) else instruction.registers()
    return tuple(
        [unit for x in named if x.is_def and not x.virtual for unit in registers.units(x.name)]
    )


def _note_object(
    found: FrameUses, instruction: Instruction, index: FrameIndex, target: Target
) -> None:
    spill, opcode = spills.decode(instruction.opcode), target.opcode(instruction.opcode)
    named = (
        {name: instruction.operands[at : at + 1] for name, at in opcode.index.items()}
        if opcode
        else {}
    )
    if spill is not None:
        offset = getattr(named["offset"][0], "value", 0) if named.get("offset") else 0
        found.spilled.setdefault(index.name, []).append((spill, offset))
        return
    found.addressed.add(index.name)
    if [named[name] for name in ("vaddr", "saddr") if name in named] != [(index,)]:
        found.escaping.add(index.name)


def _note_access(found: FrameUses, instruction: Instruction, target: Target) -> None:
    opcode = target.opcode(instruction.opcode)
    if opcode is None or not instruction.opcode.startswith(("BUFFER_", "SCRATCH_")):
        return
    for claim in instruction.memory:
        if claim.base and claim.base.startswith(("%stack", "%fixed-stack")):
            (found.stored if claim.store else found.loaded).add(claim.base)
    if "vaddr" in opcode.index:
        private = [claim for claim in instruction.memory if claim.address_space == PRIVATE]
        found.untraced |= not instruction.memory or any(claim.base is None for claim in private)
    if "srsrc" in opcode.index and names_the_stack(instruction):
        for operand in instruction.operands[opcode.index["srsrc"] :][:1]:
            if isinstance(operand, Reg) and not operand.virtual:
                found.resources[operand.name] = None


def live_in(function: Function) -> set[str]:
    """The units that hold a value at entry."""
    names = [*function.liveins, *(function.blocks[0].liveins if function.blocks else ())]
    return {unit for name in names for unit in registers.units(name)}


@memoized_briefly
def descriptor(function: Function, target: Target) -> str:
    """The registers that hold the scratch descriptor, or nothing if there are none."""
    found = survey(function, target)
    if PLACEHOLDER in found.descriptors:
        return PLACEHOLDER
    stated = str(function.info.get("scratchRSrcReg", ""))
    if (
        len(registers.units(stated)) == 4
        and stated in found.descriptors
        and not target.flat_scratch
    ):
        return stated
    if found.resources:
        return next(iter(found.resources))
    if target.flat_scratch:
        return ""
    if len(registers.units(stated)) == 4:
        return stated
    if function.form != "debug":
        return ""
    if not abi.is_entry(function):
        return abi.incoming_descriptor(function)
    if not (found.calls or any(name.startswith(_TAIL_CALLS) for name in found.opcodes)):
        return ""
    # All that an entry point without stack accesses does with its descriptor is to pass it on,
    # once the prologue has added the wave's offset.
    for instruction in function.blocks[0].instructions:
        last = instruction.operands[-1] if instruction.opcode == "S_ADDC_U32" else None
        if isinstance(last, Reg) and last.is_def and len(registers.units(last.name)) == 4:
            return last.name
    given = live_in(function) | found.units_written
    quads = (
        name for name in sorted(found.descriptors) if (registers.family(name) or "-")[0] == "sgpr*4"
    )
    return next((x for x in quads if given.isdisjoint(registers.units(x))), abi.SCRATCH_DESCRIPTOR)
