"""What a machine function of the form `asm` holds besides its instructions."""

from __future__ import annotations

import re
from typing import NamedTuple

from verifier.asm.descriptor import KernelDescriptor
from verifier.mir.model import Function

FORM = "asm"
INDEXED = re.compile(
    r"[SV]_MOVREL|V_SWAPREL|S_SET_GPR_IDX"
)  # reach registers that they do not name


class AssemblyFacts(NamedTuple):
    descriptor: KernelDescriptor | None = None
    preloaded_entry: int | None = None  # the block at which preloaded arguments would start it
    undecided: str | None = None  # why it could not be read; it then has no blocks
    results: tuple[str, ...] | None = None  # the registers that the user says it returns


def facts_of(function: Function) -> AssemblyFacts:
    """Empty for a function that was not read from assembly."""
    found = function.info.get(FORM)
    return found if isinstance(found, AssemblyFacts) else AssemblyFacts()
