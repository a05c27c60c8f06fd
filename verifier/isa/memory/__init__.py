"""Loads, stores, atomics, fences and spills, by encoding family."""

from __future__ import annotations

import re

from verifier.isa.lifter import Lifter, Meaning
from verifier.isa.memory import buffer, fences, flat, image, lds, scalar, spills
from verifier.target.subtarget import Target

_PREFETCH = re.compile(r"(S|S_BUFFER|FLAT|GLOBAL)_PREFETCH_")
_FAMILIES = {
    "S": scalar.meaning,
    "GLOBAL": flat.meaning,
    "FLAT": flat.meaning,
    "CLUSTER": flat.meaning,
    "SCRATCH": flat.meaning,
    "BUFFER": buffer.meaning,
    "TBUFFER": buffer.meaning,
    "DS": lds.meaning,
    "IMAGE": image.meaning,
    "SI": spills.meaning,
}


def meaning(name: str, target: Target) -> Meaning | None:
    """What a memory opcode does. None for any other, permutes included."""
    if fence := fences.meaning(name):
        return fence
    family = _FAMILIES.get(name.partition("_")[0])
    if family is None or target.opcode(name) is None:
        return None
    return _prefetch if _PREFETCH.match(name) else family(name)


def _prefetch(lifter: Lifter) -> None:
    """A prefetch changes no value and cannot fault."""
