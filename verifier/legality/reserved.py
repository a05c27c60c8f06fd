"""Which physical registers have their liveness tracked.

A reserved register may be read without a def. What is reserved depends on attributes and on earlier
passes, and the debug form does not print it. So a unit is tracked only with evidence that it is not
reserved: LLVM never marks a reserved register `renamable`, and never reserves SCC or VCC. The YAML
form names what it reserves, which leaves the low registers that every occupancy allows.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from verifier.mir.model import Function
from verifier.target import registers
from verifier.target.subtarget import Target

_ALWAYS = frozenset(["$scc", "$vcc_lo"])
_LOW_VGPRS = frozenset(f"$vgpr{n}" for n in range(24))
# s0-s3 may hold the scratch descriptor, and s32-s34 the stack, frame and base pointers.
_LOW_SGPRS = frozenset(f"$sgpr{n}" for n in range(4, 64) if n not in (32, 33, 34))
_BUDGETS = ("amdgpu-num-sgpr", "amdgpu-num-vgpr")


def unreserved(function: Function, target: Target) -> frozenset[str]:
    """The units that are surely not reserved, apart from those marked `renamable`."""
    always = _ALWAYS | {"$vcc_hi"} if target.wave_size == 64 else _ALWAYS
    if function.ir and any(name in function.ir.attributes for name in _BUDGETS):
        return always
    if function.form != "yaml" and not (function.form == "body" or "IsSSA" in function.properties):
        return always
    named = {
        unit
        for key, value in function.info.items()
        if key != "argumentInfo"
        for name in _names(value)
        for unit in registers.units(name)
    }
    return always | ((_LOW_VGPRS | _LOW_SGPRS) - named)


def pristine(function: Function, target: Target) -> frozenset[str]:
    """Callee-saved units, which hold the caller's values without being declared live-in."""
    if "NoVRegs" not in function.properties:
        return frozenset()
    if function.ir is None and function.form == "debug":
        return target.callee_saved("ccc") | target.callee_saved("amdgpu_gfx")
    return target.callee_saved(function.ir.calling_convention if function.ir else "ccc")


def _names(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield from re.findall(r"\$\w+", value)
    elif isinstance(value, list):
        for item in value:
            yield from _names(item)
