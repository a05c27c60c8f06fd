"""The registers that the user says a function returns, which assembly itself does not."""

from __future__ import annotations

import re
from dataclasses import replace

from verifier.asm import blocks
from verifier.asm.facts import FORM, facts_of
from verifier.errors import InputError
from verifier.mir.model import Function, Reg

_NUMBERED = re.compile(r"([vsa])(?:(\d{1,3})|\[(\d{1,3}):(\d{1,3})\])")
_SPECIAL = {"vcc": ("$vcc_lo", "$vcc_hi"), "none": ()}
_SPECIAL |= {name: (f"${name}",) for name in ("vcc_lo", "vcc_hi", "scc", "m0")}
_COUNTS = {"v": 256, "a": 256, "s": 106}


def parse(text: str) -> tuple[str, ...]:
    """`v0,s[4:5]` as its 32-bit registers."""
    units: list[str] = []
    for word in re.split(r"[,\s]+", text.strip().lower()):
        match = _NUMBERED.fullmatch(word)
        numbers = range(int(match[2] or match[3]), int(match[2] or match[4]) + 1) if match else ()
        if match and numbers and numbers[-1] < _COUNTS[match[1]]:
            units += (f"${match[1]}gpr{number}" for number in numbers)
        elif word in _SPECIAL:
            units += _SPECIAL[word]
        else:
            raise InputError(
                f"--results takes registers like v0,s[4:5],vcc or `none`, not '{word}'"
            )
    return tuple(dict.fromkeys(units))


def with_results(function: Function, units: tuple[str, ...]) -> Function:
    """Each return reads them, and so does the end of code that runs off it."""
    uses = tuple(Reg(unit, implicit=True) for unit in units)
    made = []
    for block in function.blocks:
        if blocks.falls_off(block):
            block = replace(block, instructions=[blocks.end_with(uses)], lines=[block.line])
        elif blocks.returns(block):
            *rest, last = block.instructions
            returning = replace(last, operands=last.operands + uses)
            block = replace(block, instructions=[*rest, returning])
        made.append(block)
    return replace(function, blocks=made, info={FORM: facts_of(function)._replace(results=units)})
