"""The vector ALU.

The tables (`integer`, `floating`, `packed`, `compares`) say what an opcode computes for one lane.
`lanewise` joins that to the operands, which `sources`, `dpp` and `results` decode for all of them.
"""

from __future__ import annotations

from functools import partial

from verifier.isa.lifter import Lifter, Meaning
from verifier.isa.vector import compares, crosslane, floating, integer, lanewise, packed, reductions
from verifier.isa.vector.layout import OperandLayout, layouts
from verifier.isa.vector.rules import Rule
from verifier.target.subtarget import Target
from verifier.target.tables import Opcode

_FAMILIES = {
    "integer": integer.RULES,
    "float": floating.RULES,
    "packed": packed.RULES,
    "compare": compares.RULES,
}


def meaning(name: str, target: Target) -> Meaning | None:
    opcode = target.opcode(name)
    if opcode is None:
        return None
    if name in _SWAPS:
        return _swap
    found = crosslane.MEANINGS.get(name.removesuffix("_agpr")) or reductions.MEANINGS.get(name)
    if found is None and (parts := _parts(opcode)):
        return partial(_lift, opcode, parts)
    return found


def describe(name: str, target: Target) -> tuple[str, bool] | None:
    """An opcode's family, and whether its concrete values are exact. None if it is not ours."""
    opcode = target.opcode(name)
    if opcode is None or meaning(name, target) is None:
        return None
    parts = _parts(opcode)
    if not parts:
        return "integer" if name in _SWAPS else "cross-lane", True
    return parts[0][0] if len(parts) == 1 else "dual", all(rule.exact for *_, rule in parts)


def _parts(opcode: Opcode) -> list[tuple[str, OperandLayout, Rule]]:
    """Real encodings are left out: their names mean other things on other generations."""
    name = opcode.name
    selected = "Pseudo" in opcode.flags or name.startswith(("V_DUAL_", "V_MOV_B32_dpp8"))
    if not name.startswith("V_") or not selected:
        return []
    found = [
        (family, layout, rules[key])
        for layout in layouts(opcode)
        for family, rules in _FAMILIES.items()
        if (key := layout.name.replace("CMPX_", "CMP_")) in rules
    ]
    return found if len(found) == len(layouts(opcode)) else []


def _lift(opcode: Opcode, parts: list[tuple[str, OperandLayout, Rule]], lifter: Lifter) -> None:
    """An effect reads the old state, so neither half of a VOPD sees the other's result."""
    for _, layout, rule in parts:
        lanewise.lift(lifter, opcode, layout, rule)


_SWAPS = ("V_SWAP_B32", "V_SWAP_B16")


def _swap(lifter: Lifter) -> None:
    for index in (0, 1):
        lifter.write(index, lifter.words(2 + index))
