"""MFMA and WMMA intrinsics. Each is the opcode that has its name."""

from __future__ import annotations

import re

from verifier.lift.ir.amdgcn import as_opcode
from verifier.lift.ir.scope import IrScope, Lowering

_SHAPE = re.compile(r"amdgcn\.(mfma|wmma)\.(\w+)\.(\d+x\d+x\d+)\.?([\w.]+)")
_SECOND_HALF = 8  # op_sel_hi, which selection sets in each source's modifiers


def lowering(name: str, scope: IrScope) -> Lowering | None:
    found, target = _SHAPE.fullmatch(name), scope.target
    if found is None:
        return None
    family, result, shape, sources = (x.upper().replace(".", "_") for x in found.groups())
    if family == "MFMA":
        names = (f"V_MFMA_{result}_{shape}{x}{sources}_e64" for x in ("", "_"))
        opcode = next(filter(target.opcode, names), None)
        return as_opcode(opcode, "src0 src1 src2 cbsz abid blgp") if opcode else None
    if result != "F32" or sources not in ("F16", "BF16"):
        return None
    size = f"w{target.wave_size}"
    form = f"twoaddr_{size}" if target.generation < 12 else f"{size}_twoaddr"
    opcode = f"V_WMMA_F32_{shape}_{sources}_{form}"
    modifiers = {f"src{n}_modifiers": _SECOND_HALF for n in range(3)}
    return as_opcode(opcode, "src0 src1 src2", True, **modifiers) if shape == "16X16X16" else None
