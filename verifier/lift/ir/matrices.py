"""Matrix intrinsics. Each is the opcode that has its name."""

from __future__ import annotations

import re

from verifier.lift.ir.amdgcn import SECOND_HALVES, SIGNED_SOURCES, as_opcode
from verifier.lift.ir.scope import IrScope, Lowering

_SHAPE = re.compile(r"amdgcn\.(s?mfmac?|wmma|swmmac)\.(\w+)\.(\d+x\d+x\d+)\.?([\w.]+)")
_OF_CDNA = {"MFMA": "src0 src1 src2 cbsz abid blgp", "SMFMAC": "src0 src1 src2 idx cbsz abid"}


def is_matrix(name: str) -> bool:
    return _SHAPE.fullmatch(name) is not None


def lowering(name: str, scope: IrScope) -> Lowering | None:
    found, target = _SHAPE.fullmatch(name), scope.target
    if found is None or target.has("gfx1250-insts"):
        return None
    family, result, shape, sources = (x.upper().replace(".", "_") for x in found.groups())
    if family in _OF_CDNA:
        names = (f"V_{family}_{result}_{shape}{x}{sources}_e64" for x in ("", "_"))
        opcode = next(filter(target.opcode, names), None)
        return as_opcode(opcode, _OF_CDNA[family]) if opcode else None
    size = f"w{target.wave_size}"
    form = f"twoaddr_{size}" if target.generation < 12 else f"{size}_twoaddr"
    opcode = f"V_{family}_{result}_{shape}_{sources}_{form}"
    operands = SIGNED_SOURCES if result == "I32" else "src0 src1"
    operands += " src2" if family == "WMMA" else " srcTiedDef src2"
    if result == "I32":
        operands += " clamp"
    elif result != "F32" and family == "WMMA":
        operands += " src2_modifiers*4"  # op_sel: the half of each register that it uses
    return as_opcode(opcode, operands, True, **SECOND_HALVES) if target.opcode(opcode) else None
