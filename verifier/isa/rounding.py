"""The conversions that name their rounding mode, until si-mode-register sets MODE for them."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from verifier.errors import Undecided
from verifier.isa import opaque, vector
from verifier.isa.lifter import Lifter, Meaning
from verifier.target.subtarget import Target

# What each becomes. Up to LLVM 19 the name gives the mode, and since then the last operand does.
_PSEUDOS: dict[str, tuple[str, int | None]] = {
    "FPTRUNC_UPWARD_PSEUDO": ("V_CVT_F16_F32_e32", 1),
    "FPTRUNC_DOWNWARD_PSEUDO": ("V_CVT_F16_F32_e32", 2),
    "FPTRUNC_ROUND_F16_F32_PSEUDO": ("V_CVT_F16_F32_e32", None),
    "FPTRUNC_ROUND_F16_F32_PSEUDO_fake16_e32": ("V_CVT_F16_F32_fake16_e32", None),
    "FPTRUNC_ROUND_F16_F32_PSEUDO_t16_e64": ("V_CVT_F16_F32_t16_e64", None),
    "FPTRUNC_ROUND_F32_F64_PSEUDO": ("V_CVT_F32_F64_e32", None),
}


def meaning(name: str, target: Target) -> Meaning | None:
    if name not in _PSEUDOS or target.opcode(name) is None:
        return None
    convert = vector.meaning(_PSEUDOS[name][0], target)
    return convert and partial(_convert, convert)


def _convert(convert: Meaning, lifter: Lifter) -> None:
    pseudo, opcode = lifter.instruction, lifter.opcode
    assert opcode is not None
    if lifter.dynamic:
        opaque.function(lifter, lanewise=True)
        return
    (name, mode), operands = _PSEUDOS[pseudo.opcode], list(pseudo.operands)
    if mode is None:
        mode = lifter.immediate(len(opcode.operands) - 1)
        del operands[len(opcode.operands) - 1]
    if mode not in range(4):
        raise Undecided(f"{pseudo.opcode} has the rounding mode {mode}, which MODE cannot hold")
    lifter.instruction = replace(pseudo, opcode=name, operands=tuple(operands))
    lifter.opcode = lifter.target.opcode(name)
    lifter.rounding = lifter.rounding & 3 | mode << 2
    convert(lifter)
