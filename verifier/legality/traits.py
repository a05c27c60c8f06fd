"""How an instruction relates to lanes, EXEC and memory: facts for guards and diagnoses."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from verifier.mir.model import Function, Instruction, Reg, RegMask
from verifier.target import registers
from verifier.target.subtarget import Target

EXEC = frozenset(["$exec", "$exec_lo", "$exec_hi"])
STRUCTURED = frozenset(["SI_IF", "SI_ELSE", "SI_LOOP", "SI_END_CF"])
MOVES = frozenset(["COPY", "PHI", "REG_SEQUENCE", "INSERT_SUBREG"])

_CROSS_LANE = re.compile(
    r"V_(READ(FIRST)?LANE|WRITELANE|PERMLANE|SET_INACTIVE|INTERP)|DS_(B?PERMUTE|SWIZZLE)"
    r"|(STRICT_|SOFT_)?W[WQ]M|WAVE_REDUCE|INLINEASM|SI_(SPILL|RESTORE)_(S32_(TO|FROM)|WWM)"
)
_CROSS_LANE_FLAGS = ("DPP", "IsMAI", "IsWMMA", "IsSWMMAC", "WQM", "Call")
_VECTOR_FLAGS = ("VALU", "MUBUF", "MTBUF", "MIMG", "VIMAGE", "VSAMPLE", "FLAT", "DS", "EXP")
_NARROWS = re.compile(r"V_CMPX_|S_AND_SAVEEXEC_|SI_IF$|SI_LOOP$|SI_KILL_|SI_DEMOTE_")


def bank_of(register: Reg, function: Function, target: Target) -> str:
    """`sgpr`, `vgpr` or `agpr`. What may differ between lanes and is no AGPR counts as `vgpr`."""
    if not register.virtual:
        return registers.bank(register.name)
    found = target.register_class(function.classes.get(register.name, ""))
    if found is None or len(found.banks) != 1 or found.name == "vreg_1":
        return "vgpr"
    return next(iter(found.banks))


def writes_exec(instruction: Instruction) -> bool:
    return any(r.is_def and r.name in EXEC for r in instruction.registers())


def traits(instruction: Instruction, function: Function, target: Target) -> frozenset[str]:
    found = set(_opcode_traits(target, instruction.opcode))
    found.update(_register_traits(instruction))
    if instruction.opcode in MOVES and any(
        bank_of(register, function, target) != "sgpr" for register in instruction.registers()
    ):
        found.add("vector")
    accesses = instruction.memory
    if any(access.ordering or "volatile" in access.flags for access in accesses):
        found.add("side_effects")
    elif "loads" in found and accesses and all("invariant" in a.flags for a in accesses):
        found.add("invariant_load")
    return frozenset(found)


@cache
def _opcode_traits(target: Target, name: str) -> tuple[str, ...]:
    opcode = target.opcode(name)
    if opcode is None:  # it could be anything
        return ("vector", "cross_lane", "convergent", "loads", "stores", "side_effects")
    flags = opcode.flags
    crosses = bool(_CROSS_LANE.match(name)) or not flags.isdisjoint(_CROSS_LANE_FLAGS)
    crosses = crosses and not name.startswith("V_ACCVGPR_")  # moves that carry the MAI flag
    holds = {
        "vector": not flags.isdisjoint(_VECTOR_FLAGS) and name not in STRUCTURED,
        "cross_lane": crosses,
        "convergent": "Convergent" in flags,
        "loads": "MayLoad" in flags,
        "stores": "MayStore" in flags or "Call" in flags,
        "side_effects": "UnmodeledSideEffects" in flags or "Call" in flags,
        "structured": name in STRUCTURED,
        "narrows_exec": bool(_NARROWS.match(name)),
    }
    return tuple(trait for trait, value in holds.items() if value)


def _register_traits(instruction: Instruction) -> Iterator[str]:
    sources = [o for o in instruction.operands[1:] if not (type(o) is Reg and o.implicit)]
    reads_exec = [type(o) is Reg and o.name in EXEC and not o.is_def for o in sources]
    if any(reads_exec):
        yield "reads_exec"
    if writes_exec(instruction):
        yield "writes_exec"
        if instruction.opcode.startswith("S_AND_B") and any(reads_exec):
            yield "narrows_exec"
        if instruction.opcode.startswith("S_ANDN2_B") and reads_exec[:1] == [True]:
            yield "narrows_exec"
    for operand in instruction.operands:
        if type(operand) is RegMask:
            yield "writes_scc"
        elif type(operand) is Reg and operand.name == "$scc":
            yield "writes_scc" if operand.is_def else "reads_scc"
