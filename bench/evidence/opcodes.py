"""How each opcode is modelled, and which of them the comparison with lli has run."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from verifier.isa import calls, control, memory, pseudo, rounding, scalar, signals, vector
from verifier.target.subtarget import Target

EXACT, APPROXIMATE, UNINTERPRETED, EVENT, REFUSED = KINDS = (
    "exact", "approximate", "uninterpreted", "event", "not modelled",
)  # fmt: skip

_RAN = Path(__file__).with_name("ran_against_lli.txt")
_HEADING = "# Version 1. Written by `python bench/oracles.py lli --record`.\n"
_APPROXIMATE = re.compile(r"V_(S_)?(RCP(_IFLAG)?|RSQ|SQRT|EXP|LOG|SIN|COS|DIV_[A-Z]+)_F\d\d")
# `lift.mir.build` gives these their meaning, which depends on the blocks around them.
_STRUCTURAL = re.compile(
    r"PHI|SI_(IF|ELSE|LOOP|IF_BREAK|END_CF|WHOLE_WAVE_FUNC_RETURN|TCRETURN_GFX_WholeWave)"
    r"|SI_CS_CHAIN_TC_W\d\d"
)
_MEMORY = {"S": "scalar memory", "DS": "LDS", "SI": "spills", "IMAGE": "images"}
_MEMORY |= dict.fromkeys(("BUFFER", "TBUFFER"), "buffers")
_FLAT = "flat, global and scratch"
MEMORY_FAMILIES = frozenset({*_MEMORY.values(), _FLAT})
_IRREGULAR = re.compile("ADDTID|ASYNC|CLUSTER|GWS|MONITOR|STORE_LDS")


def family_of(opcode: str, target: Target) -> tuple[str, str]:
    """The family that lifts it, tried in the order of `meaning_of`, and one of KINDS."""
    flags = target.opcode(opcode).flags
    if _STRUCTURAL.fullmatch(opcode):
        return "control flow", EXACT
    if pseudo.meaning(opcode, target):
        return "copies, markers and waits", EXACT
    if meaning := control.meaning(opcode, target):
        if meaning is control.meaning("SI_ILLEGAL_COPY", target):
            return "control flow", REFUSED
        if flags & {"Call", "Return"} or _is_signal(opcode, target):
            return "calls, barriers, exports and messages", EVENT
        return "control flow", EXACT
    if memory.fences.meaning(opcode):
        return "calls, barriers, exports and messages", EVENT
    if memory.meaning(opcode, target):
        return _MEMORY.get(opcode.partition("_")[0], _FLAT), _access(opcode, flags)
    if scalar.meaning(opcode, target):
        return "scalar ALU", EVENT if re.search("[GS]ETREG", opcode) else EXACT
    if described := vector.describe(opcode, target):
        inexact = APPROXIMATE if _APPROXIMATE.match(opcode) else UNINTERPRETED
        return f"vector {described[0]}", EXACT if described[1] else inexact
    if rounding.meaning(opcode, target):
        return "vector float", EXACT
    if flags & {"IsMAI", "IsWMMA", "IsSWMMAC"}:
        return "matrix", UNINTERPRETED
    if flags & {"Branch", "Terminator", "Call", "Return"}:
        return "other", REFUSED
    return "other", EVENT if flags & {
        "MayLoad",
        "MayStore",
        "UnmodeledSideEffects",
    } else UNINTERPRETED


def _is_signal(opcode: str, target: Target) -> bool:
    return bool(signals.meaning(opcode, target) or calls.meaning(opcode, target))


def _access(opcode: str, flags: frozenset[str]) -> str:
    formatted = "FORMAT" in opcode
    if _IRREGULAR.search(opcode):
        return EVENT
    if opcode.startswith("IMAGE"):
        return EVENT if re.match("IMAGE_(STORE|ATOMIC)", opcode) else UNINTERPRETED
    if flags & {"IsAtomicRet", "IsAtomicNoRet"} or (formatted and "MayStore" in flags):
        return EVENT
    if {"MayLoad", "MayStore"} <= flags and "_LDS_" not in opcode and "SPILL" not in opcode:
        return EVENT
    return UNINTERPRETED if formatted or re.search("_TR\\d*_|_TFE", opcode) else EXACT


def is_exact(opcode: str, target: Target) -> bool:
    """Is it an ALU operation whose every result has a value?"""
    family, kind = family_of(opcode, target)
    return kind == EXACT and family.startswith(("scalar ALU", "vector"))


def is_exact_access(opcode: str, target: Target) -> bool:
    family, kind = family_of(opcode, target)
    return kind == EXACT and family in MEMORY_FAMILIES


def record_run(opcodes: Iterable[str]) -> None:
    listed = sorted(ran_against_lli().union(opcodes))
    _RAN.write_text(_HEADING + "".join(f"{opcode}\n" for opcode in listed))


def ran_against_lli() -> frozenset[str]:
    return frozenset(_RAN.read_text().splitlines()[1:])
