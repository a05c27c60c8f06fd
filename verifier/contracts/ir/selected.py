"""What selected code owes besides its values, and which later passes take on trust."""

from __future__ import annotations

from collections.abc import Iterator

from verifier.ir.module import IrFunction
from verifier.lift.ir import fast_math
from verifier.mir.model import Function, Instruction, Reg
from verifier.target import abi, registers
from verifier.target.subtarget import Target

_LICENCES = fast_math.LICENCES | {"nsz"}
_OF_FLOATS = ("G_F", "G_INTRINSIC", "G_AMDGPU", "G_IS_FPCLASS")
_DEFINE_IMPLICITLY = ("SI_CALL", "G_SI_CALL", "ADJCALLSTACK", "INLINEASM")
_PLACED = "AFTER keeps each fast-math licence on what BEFORE gave it to"
_NUMBERED = "selection gives a fence the number of its own scope"


def is_by_global_isel(function: Function) -> bool:
    properties = function.properties
    return function.generic or ("Selected" in properties and "FailedISel" not in properties)


def unproved(before: Function, after: Function, ir: IrFunction, target: Target) -> str | None:
    return next(_faults(before, after, ir, target), None)


def assumptions(after: Function, ir: IrFunction) -> Iterator[str]:
    if any(x.flags & _LICENCES for x in after.instructions()):
        yield _PLACED
    if any(x.opcode == "fence" and x.scope for x in ir.code.instructions()):
        yield _NUMBERED


def _faults(before: Function, after: Function, ir: IrFunction, target: Target) -> Iterator[str]:
    old = ir.code.instructions() if before.form == "ir" else before.instructions()
    granted = fast_math.implied_by(ir.attributes).union(*(x.flags for x in old))
    reserved, global_isel = _reserved(after, target), is_by_global_isel(after)
    for instruction in after.instructions():
        name = instruction.opcode
        lifted = not name.startswith("G_") or name.startswith(_OF_FLOATS)
        if added := instruction.flags & (_LICENCES if lifted else fast_math.FAST) - granted:
            yield f"not shown that {name} may have the flag {min(added)}"
        for reg in (x for x in instruction.registers() if x.is_def and not x.virtual):
            hands_on = reg.name == abi.SCRATCH_DESCRIPTOR and name == "COPY"
            if not (hands_on or reg.implicit or reserved.isdisjoint(registers.units(reg.name))):
                yield f"{name} overwrites {reg.name}, through which the stack is reached"
        if (stray := _stray_def(instruction)) is not None:
            yield f"{name} says that it defines {stray.name}, which it does not write"
        if global_isel and name.startswith("S_") and _reads_a_vgpr(instruction, after, target):
            yield f"{name} reads a VGPR, and after GlobalISel no pass moves it to the vector unit"


def _stray_def(instruction: Instruction) -> Reg | None:
    """The hardware keeps such a register, and later passes take it for undefined."""
    if instruction.opcode.startswith(_DEFINE_IMPLICITLY):
        return None
    defs = (x for x in instruction.registers() if x.is_def and x.implicit)
    return next((x for x in defs if x.name.startswith(("$sgpr", "$vgpr", "$agpr", "%"))), None)


def _reserved(function: Function, target: Target) -> set[str]:
    if abi.is_entry(function):
        return set()
    descriptor = () if target.flat_scratch else registers.units(abi.SCRATCH_DESCRIPTOR)
    return {abi.STACK_POINTER, abi.FRAME_POINTER, *descriptor}


def _reads_a_vgpr(instruction: Instruction, function: Function, target: Target) -> bool:
    def is_vector(reg: Reg) -> bool:
        found = target.register_class(function.classes.get(reg.name, ""))
        return found is not None and "sgpr" not in found.banks

    return any(is_vector(x) for x in instruction.registers() if not (x.is_def or x.implicit))
