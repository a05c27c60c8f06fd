"""Chooses the target of a function from the options and from what its file says."""

from __future__ import annotations

import os
import re

from verifier.errors import InputError
from verifier.mir.model import Function
from verifier.target.subtarget import Target, interned, load
from verifier.target.tables import NEWEST, VERSIONS

_TRIPLE = re.compile(r"amdgpu(\d+)(?:\.([0-9a-f]{1,2}))?(?:-|$)")
_WAVES = ("wavefrontsize32", "wavefrontsize64")


def target_for(
    function: Function | None,
    mcpu: str | None,
    mattr: str | None,
    llvm: int | None,
    tables: str | None = None,
) -> Target:
    """An option wins over the function's attribute, and that over the triple."""
    ir = function.ir if function is not None else None
    attributes = ir.attributes if ir is not None else {}
    stated = attributes.get("target-cpu", "")
    if stated in ("generic", "generic-hsa"):
        stated = ""
    chosen = mcpu or stated or (processor_of_triple(ir.module.triple or "") if ir else None)
    if not chosen:
        raise InputError(
            "the input names no processor: give --mcpu, as in --mcpu gfx90a",
            function.file if function else "",
        )
    name, *settings = chosen.strip().lower().split(":")
    name = processor_of_triple(name) or name
    if not all(re.fullmatch(r"[\w-]+[+-]", setting) for setting in settings):
        raise InputError(f"cannot read '{chosen}': --mcpu takes forms like gfx90a:xnack-")
    switches = _merge(
        attributes.get("target-features", ""),
        ",".join(setting[-1] + setting[:-1] for setting in settings),
        mattr or "",
    )
    path = os.path.abspath(tables) if tables else None
    if llvm is None:
        # No LLVM up to the newest of our tables names the processor in the triple.
        newer = bool(ir and processor_of_triple(ir.module.triple))
        llvm = load(path).llvm if path else NEWEST + newer
    if llvm < VERSIONS[0]:
        raise InputError(f"LLVM {llvm} is not supported: --llvm must be {VERSIONS[0]} or newer")
    return interned(name, switches, llvm, path)


def processor_of_triple(triple: str) -> str | None:
    """`amdgpu9.0a-amd-amdhsa` gives gfx90a, and the family `amdgpu10.3` its generic target."""
    match = _TRIPLE.match(triple)
    if match is None:
        return None
    major, minor = match.groups()
    if minor is None:
        return f"gfx{major}-generic"
    return f"gfx{major}{minor}" if len(minor) == 2 else f"gfx{major}-{minor}-generic"


def _merge(*lists: str) -> str:
    """Joins lists of switches. A later switch replaces an earlier one, a later wave size too."""
    merged: dict[str, str] = {}
    for text in lists:
        switches = [switch.strip().lower() for switch in text.split(",") if switch.strip()]
        signed = [switch if switch[0] in "+-" else f"+{switch}" for switch in switches]
        if any(f"+{wave}" in signed for wave in _WAVES):
            merged = {name: switch for name, switch in merged.items() if name not in _WAVES}
        for switch in signed:
            merged.pop(switch[1:], None)
            merged[switch[1:]] = switch
    return ",".join(merged.values())
