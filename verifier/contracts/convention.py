"""What a function owes its caller, from `prologepilog` on.

The callee-saved SGPRs are saved earlier, by `si-lower-sgpr-spills`, so that pass is held to them.

EXEC is not among them: a return shows it, so AFTER must leave it as BEFORE does.
"""

from __future__ import annotations

import re

from verifier.contracts.stack.stage import FrameStage, stage_of
from verifier.isa.memory.flat import scratch_units
from verifier.lift.mir.stack.survey import descriptor, survey
from verifier.mir.model import Function, Imm, Reg
from verifier.program.location import physical
from verifier.program.pair import PreservedRegister
from verifier.results import Options
from verifier.target import abi, registers
from verifier.target.subtarget import Target

_RETURN_ADDRESS = frozenset({"$sgpr30", "$sgpr31"})
_LEAVES = re.compile(r"SI_RETURN$|S_SETPC_B64|SI_TCRETURN|SI_WHOLE_WAVE_FUNC_RETURN|SI_CS_CHAIN_TC")
_WHOLE_WAVE = "SI_WHOLE_WAVE_FUNC_SETUP"
_HELPER_LANES = frozenset({"S_WQM_B32", "S_WQM_B64", "ENTER_STRICT_WQM"})
# A chain function may clobber these in every lane.
_CHAIN_SCRATCH = frozenset(f"$vgpr{number}" for number in range(8))


def applies(before: Function, after: Function, target: Target, options: Options) -> bool:
    if abi.is_entry(before):
        return False
    return options.abi or stage_of(before, after, target, options) in (
        FrameStage.LAYING,
        FrameStage.LAID,
    )


def saves_scalars(before: Function, options: Options) -> bool:
    return "si-lower-sgpr-spills" in options.passes and not abi.is_entry(before)


def preserved_registers(
    before: Function, after: Function, target: Target, options: Options
) -> tuple[tuple[PreservedRegister, ...], bool, str | None]:
    """The registers, whether AFTER must establish them, and why a lost one would not refute it."""
    framed = applies(before, after, target, options)
    if not (framed or saves_scalars(before, options)):
        return (), False, None
    establishes = options.abi or stage_of(before, after, target, options) is FrameStage.LAYING
    convention = abi.calling_convention(before) or "ccc"
    found = survey(after, target)
    written = found.units_written
    kept = _kept(before, target, convention)
    lost: set[str] = set()
    for mask in found.masks:
        preserved = target.preserved(mask)
        lost |= set() if preserved is None else _lost(kept, preserved)
    whole = (written | lost) & kept - _returned(before) - _handed_over(before, target)
    if not framed:
        scalars = sorted(x for x in whole - _of_the_frame(before) if registers.bank(x) == "sgpr")
        saves = tuple(PreservedRegister(physical(unit), False) for unit in scalars)
        return saves, bool(saves), _doubt(before, target)
    if "cs_chain" not in convention:
        stack = {abi.STACK_POINTER, *registers.units(descriptor(after, target))}
        stack.update(scratch_units(target))
        whole |= written & stack
    lanes = {unit for unit in written | lost if registers.bank(unit) == "vgpr"} - whole
    lanes -= _exempt_lanes(before, target, convention, lanes, establishes)
    excuses = {} if options.abi else _excuses(before, target)
    owed = [PreservedRegister(physical(x), False, excuses.get(x)) for x in whole] + [
        PreservedRegister(physical(x), True) for x in lanes
    ]
    owed.sort(key=lambda x: (x.inactive_only, len(x.location.name), x.location))
    return tuple(owed), establishes, _doubt(before, target) if establishes else None


def assumptions(
    before: Function, after: Function, target: Target, options: Options
) -> tuple[str, ...]:
    owes = saves_scalars(before, options) or applies(before, after, target, options)
    if owes and _callers_save(before):
        return ("the callers of this local function save registers for themselves",)
    return ()


def _of_the_frame(function: Function) -> set[str]:
    """The SGPRs that are left for prologepilog to save."""
    named = (str(function.info.get(key)) for key in ("stackPtrOffsetReg", "frameOffsetReg"))
    return {abi.STACK_POINTER, abi.FRAME_POINTER, abi.BASE_POINTER, *named}


def _excuses(function: Function, target: Target) -> dict[str, str]:
    """The registers that lead to scratch are reserved, so no pass saves one that BEFORE writes."""
    scratch = {*registers.units(descriptor(function, target)), *scratch_units(target)}
    return {
        unit: f"BEFORE already overwrites {unit}, through which its caller reaches scratch"
        for unit in scratch & survey(function, target).units_written
    }


def _callers_save(function: Function) -> bool:
    """Interprocedural allocation applies to a local function that is only ever called directly."""
    ir = function.ir
    if ir is None or ir.linkage not in ("internal", "private") or "norecurse" not in ir.attributes:
        return False
    return re.search(rf"ptr @{re.escape(ir.name)}(?![-\w$.(])", ir.module.text) is None


def _kept(function: Function, target: Target, convention: str) -> frozenset[str]:
    saved = target.callee_saved(convention)
    return saved & _RETURN_ADDRESS if _callers_save(function) else saved


def _lost(kept: frozenset[str], preserved: frozenset[str]) -> frozenset[str]:
    """What a callee may clobber and this function owes. A callee keeps the stack's registers."""
    return kept - preserved - {abi.STACK_POINTER, abi.FRAME_POINTER}


def _returned(function: Function) -> set[str]:
    """The registers that carry results, or the arguments of a tail call."""
    return {
        unit
        for block in function.blocks
        for instruction in block.instructions[-1:]
        if _LEAVES.match(instruction.opcode)
        for reg in instruction.registers()
        if reg.implicit and not reg.is_def
        for unit in registers.units(reg.name)
    }


def _handed_over(function: Function, target: Target) -> set[str]:
    """Where a whole-wave function keeps its caller's EXEC, if no SGPR has been saved at all.

    si-lower-sgpr-spills saves that register, so in an input that skipped it no pass is to blame.
    """
    opcodes = survey(function, target).opcodes
    if _WHOLE_WAVE not in opcodes or function.form == "debug" or "SI_SPILL_S32_TO_VGPR" in opcodes:
        return set()
    setups = (x.operands[0] for x in function.instructions() if x.opcode == _WHOLE_WAVE)
    return {unit for reg in setups if isinstance(reg, Reg) for unit in registers.units(reg.name)}


def _exempt_lanes(
    function: Function, target: Target, convention: str, units: set[str], establishes: bool
) -> set[str]:
    """The registers whose inactive lanes the program itself asked to change."""
    if "cs_chain" in convention:
        stated = str(function.info.get("hasInitWholeWave")).lower() == "true"
        takes_over = stated or bool(function.ir and "init.whole.wave" in function.ir.body)
        return units if takes_over else set(_CHAIN_SCRATCH)
    if not establishes or "V_WRITELANE_B32" not in survey(function, target).opcodes:
        return set()
    writes, reads = set(), set()
    for instruction in function.instructions():
        operands = instruction.operands
        if instruction.opcode == "V_WRITELANE_B32" and isinstance(operands[0], Reg):
            writes.add((operands[0].name, operands[2]))
        elif instruction.opcode == "V_READLANE_B32" and isinstance(operands[1], Reg):
            reads.add((operands[1].name, operands[2]))
    # Up to LLVM 17 an SGPR spill is a plain lane write too, but one that is read back.
    spilling = {name for name, lane in writes & reads if isinstance(lane, Imm) and target.llvm < 18}
    return {name for name, _ in writes} - spilling


def _doubt(function: Function, target: Target) -> str | None:
    if function.ir is None and function.form == "debug":
        return "the log does not show the function's linkage and calling convention"
    if not _HELPER_LANES.isdisjoint(survey(function, target).opcodes):
        return "the function turns on helper lanes, whose registers its caller may not need"
    return None
