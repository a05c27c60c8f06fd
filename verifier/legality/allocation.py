"""A kernel may use only the registers that its descriptor has the hardware allocate."""

from __future__ import annotations

from collections.abc import Iterator

from verifier.asm.facts import FORM, INDEXED, facts_of
from verifier.legality.places import place_of
from verifier.mir.model import Function
from verifier.results import Violation
from verifier.target import registers
from verifier.target.subtarget import Target

RULE = "register-not-allocated"


def violations(function: Function, target: Target) -> Iterator[Violation]:
    """The first use of each register beyond the allocation. Only assembly has a descriptor."""
    descriptor = facts_of(function).descriptor
    if descriptor is None:
        return
    counts = descriptor.allocation(target)
    seen: set[str] = set()
    for block in function.blocks:
        for index, instruction in enumerate(block.instructions):
            for unit in (registers.units(x.name)[-1] for x in instruction.registers()):
                if unit not in seen and (reason := _beyond(unit, counts)):
                    yield Violation(RULE, reason, place_of(function, block, index))
                seen.add(unit)


def unchecked(function: Function, target: Target) -> Iterator[str]:
    """MIR names the tuple that an indexed access stays within, and assembly does not."""
    if function.form == FORM and any(INDEXED.match(x.opcode) for x in function.instructions()):
        yield "registers that are reached by an index"


def _beyond(unit: str, counts: dict[str, int]) -> str | None:
    kind, number = registers.family(unit) or ("", 0)
    bank = kind.removesuffix("*1")
    if bank not in counts or number < counts[bank]:
        return None
    given = f"{counts[bank]} {bank.upper()}s"
    return f"{bank[0]}{number} is used, but the kernel descriptor allocates {given}"
