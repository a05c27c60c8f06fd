"""How each opcode is modelled."""

from __future__ import annotations

from verifier.semantics import control, memory, pseudo, scalar, vector
from verifier.target.subtarget import Target


def family_of(opcode: str, target: Target) -> tuple[str, bool]:
    """The family that lifts it, in the order in which they are tried, and whether it is exact."""
    for name, family in (("pseudo", pseudo), ("control", control), ("memory", memory)):
        if family.meaning(opcode, target):
            return name, True
    if scalar.meaning(opcode, target):
        return "scalar", True
    return vector.describe(opcode, target) or ("other", False)


def is_exact(opcode: str, target: Target) -> bool:
    family, exact = family_of(opcode, target)
    return exact and family not in ("pseudo", "control", "memory")
