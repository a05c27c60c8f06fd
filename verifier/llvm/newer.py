"""Functions from an LLVM that is newer than the tables, in which some opcodes have changed."""

from __future__ import annotations

from dataclasses import replace

from verifier.errors import Undecided
from verifier.legality.shape import explicit_count
from verifier.mir.model import Function, Instruction
from verifier.target import changed, registers
from verifier.target.subtarget import Target
from verifier.target.tables import Opcode

_CONTROL = frozenset({"Branch", "Terminator", "Call", "Return"})


def with_changed_opcodes(function: Function, target: Target) -> tuple[Function, list[str]]:
    """The function with each instruction renamed whose operand count is not that of the tables,
    and what is then assumed. Raises Undecided if control flow depends on one."""
    assumed: dict[str, None] = {}

    def adapted(instruction: Instruction) -> Instruction:
        opcode, given = target.opcode(instruction.opcode), explicit_count(instruction)
        if opcode is None or not _differs(opcode, given):
            return instruction
        fact = (
            f"{opcode.name} has {given} explicit operands, and {len(opcode.operands)} in the "
            f"tables of LLVM {target.tables.llvm}"
        )
        if opcode.flags & _CONTROL:
            raise Undecided(f"{fact}; `waveproof tables` reads those of your build")
        if not (changed.is_pure(opcode) and _has_same_results(instruction, opcode)):
            return replace(instruction, opcode=changed.unknown_name(opcode.name))
        assumed[f"{fact}: it is taken for an unknown function of them"] = None
        return replace(instruction, opcode=changed.computation_name(opcode.name, given))

    if target.llvm <= target.tables.llvm or function.generic:
        return function, []
    blocks = [replace(x, instructions=list(map(adapted, x.instructions))) for x in function.blocks]
    return replace(function, blocks=blocks), list(assumed)


def _differs(opcode: Opcode, given: int) -> bool:
    count = len(opcode.operands)
    return given < count or (given > count and "Variadic" not in opcode.flags)


def _has_same_results(instruction: Instruction, opcode: Opcode) -> bool:
    """As many defs, and no special register that the tables do not list."""
    defs = sum(x.is_def and not x.implicit for x in instruction.registers())
    listed = {False: opcode.implicit_uses, True: opcode.implicit_defs}
    special = (
        x
        for x in instruction.registers()
        if x.implicit and not x.virtual and not registers.family(x.name)
    )
    return defs == opcode.defs and all(
        x.name.removesuffix("_lo") in listed[x.is_def] for x in special
    )
