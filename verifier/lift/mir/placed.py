"""Meanings that an instruction gets from its neighbours in a block."""

from __future__ import annotations

from verifier.errors import Undecided
from verifier.isa import hardware
from verifier.isa.lifter import Meaning
from verifier.isa.pseudo import nothing
from verifier.lift.mir import phase
from verifier.lift.mir.survey import Survey
from verifier.mir.model import Block, Instruction, Operand, Reg, Symbol
from verifier.program.location import SCC, physical
from verifier.target import registers
from verifier.target.subtarget import Target

_JUMPS = frozenset({"S_SETPC_B64", "S_ADD_PC_I64"})
_LONG_BRANCH = ["S_GETPC_B64", "S_ADD_U32", "S_ADDC_U32", "S_SETPC_B64"]
_FILLERS = ("S_DELAY_ALU", "S_WAITCNT_DEPCTR", "S_NOP")  # of four bytes each


def meanings(
    block: Block, facts: Survey, target: Target, settings: phase.Phase
) -> dict[int, Meaning]:
    """By index in the block."""
    found = _long_branch(block) if facts.has(_JUMPS) else {}
    if "S_GETPC_B64" in facts.opcodes:
        found |= _relative_addresses(block.instructions[: min(found, default=None)], target)
    if "S_SET_GPR_IDX_ON" in facts.opcodes:
        _require_plain_index_regions(block.instructions, target)
    if target.generation >= 11 and (index := phase.deallocation(block)) is not None:
        found[index] = nothing
    if settings.null_exports_dropped and phase.null_export(block):
        found[1] = nothing
    return found


def _long_branch(block: Block) -> dict[int, Meaning]:
    """The end of a block that adds an assembler symbol to the program counter."""
    if len(block.successors) != 1:
        return {}
    code = [(n, x) for n, x in enumerate(block.instructions) if x.opcode not in _FILLERS]
    if code and code[-1][1].opcode == "S_ADD_PC_I64" and _is_label(code[-1][1].operands[0]):
        return {code[-1][0]: hardware.LongBranch(block.successors[0])}
    if [x.opcode for _, x in code[-4:]] != _LONG_BRANCH:
        return {}
    get, low, high, jump = (x.operands for _, x in code[-4:])
    names = [getattr(x, "name", "") for x in (get[0], *low[:2], *high[:2], jump[0])]
    pair, halves = names[0], registers.units(names[0])
    expected = [pair, *(half for half in halves for _ in range(2)), pair]
    if names != expected or not (_is_label(low[2]) and _is_label(high[2])):
        return {}
    meaning = hardware.LongBranch(block.successors[0], (*map(physical, halves), SCC))
    return {**{n: nothing for n, _ in code[-4:-1]}, code[-1][0]: meaning}


def _is_label(operand: Operand) -> bool:
    return isinstance(operand, Symbol) and operand.text.lower().startswith("<mcsymbol")


def _relative_addresses(code: list[Instruction], target: Target) -> dict[int, Meaning]:
    found: dict[int, Meaning] = {}
    for index, instruction in enumerate(code):
        if instruction.opcode == "S_GETPC_B64":
            found |= _relative_address(code, index, target)
        elif index not in found and any(map(hardware.is_relative, instruction.operands)):
            raise Undecided(f"`{instruction.text}` is apart from its S_GETPC_B64")
    return found


def _relative_address(code: list[Instruction], start: int, target: Target) -> dict[int, Meaning]:
    """The expansion of SI_PC_ADD_REL_OFFSET takes effect as a whole, at its last instruction."""
    pair = code[start].operands[0]
    if not isinstance(pair, Reg) or len(halves := registers.units(pair.name)) != 2:
        return {}
    wanted = [("S_ADD_U32", halves[0]), ("S_ADDC_U32", halves[1])]
    parts = [start]
    symbols: list[Operand] = []
    distances: list[int] = []
    extended, size = not hardware.zero_extends_pc(target), 0
    for index in range(start + 1, len(code)):
        opcode, operands = code[index].opcode, code[index].operands
        names = [getattr(operand, "name", None) for operand in operands[:2]]
        if opcode in _FILLERS:
            size += 4
        elif opcode == "S_SEXT_I32_I16" and names == [halves[1]] * 2 and not symbols:
            parts.append(index)
            extended, size = True, size + 4
        elif (opcode, *names) == (*wanted[len(symbols)], wanted[len(symbols)][1]):
            symbols.append(operands[2])
            distances.append(size + 4)
            size += 8
            if len(symbols) == 2:
                break
            parts.append(index)
        else:
            return {}
    if len(symbols) < 2 or not isinstance(symbols[0], Symbol):
        return {}
    whole = hardware.RelativeAddress(
        Reg(pair.name), symbols[0], symbols[1], (distances[0], distances[1]), extended
    )
    return {**dict.fromkeys(parts, nothing), index: whole}


def _require_plain_index_regions(code: list[Instruction], target: Target) -> None:
    """The GPR index mode shifts the operands of every VALU instruction, not only of the moves."""
    inside = False
    for instruction in code:
        name = instruction.opcode
        opcode = target.opcode(name)
        if name in ("S_SET_GPR_IDX_ON", "S_SET_GPR_IDX_OFF"):
            inside = name.endswith("ON")
        elif inside and "_indirect_" not in name and (opcode is None or "VALU" in opcode.flags):
            raise Undecided(f"`{instruction.text}` runs in the GPR index mode")
    if inside:
        raise Undecided("the GPR index mode stays on past the end of a block")
