"""Spill pseudos. A spill slot is storage like a register, since nothing else can reach it."""

from __future__ import annotations

import re
from functools import partial
from typing import NamedTuple

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa.lifter import Lifter, Meaning
from verifier.mir.model import FrameIndex
from verifier.program.effect import Write
from verifier.program.location import Location, Storage, location_of

_NAME = re.compile(r"SI_SPILL_(WWM_)?(S|V|A|AV)(\d+)_(SAVE|RESTORE)")


class Spill(NamedTuple):
    scalar: bool
    whole: bool  # it ignores EXEC
    size: int  # bytes
    saves: bool


def decode(name: str) -> Spill | None:
    match = _NAME.fullmatch(name)
    if match is None:
        return None
    scalar = match[2] == "S"
    return Spill(scalar, scalar or bool(match[1]), int(match[3]) // 8, match[4] == "SAVE")


def location(name: str, offset: int, scalar: bool = False) -> Location:
    """The dword at a byte offset in a stack object. A 16-bit slot is zero-extended."""
    return location_of(Storage.SCALAR_SLOT if scalar else Storage.SLOT, name, offset // 4)


def meaning(name: str) -> Meaning | None:
    spill = decode(name)
    return spill and partial(_spill, spill)


def _spill(spill: Spill, lifter: Lifter) -> None:
    slot, start = lifter.operand(1), lifter.immediate("offset", 0)
    if not isinstance(slot, FrameIndex) or start % 4:
        raise Undecided(f"{lifter.instruction.opcode} does not name whole dwords of a stack object")
    locations = [location(slot.name, start + at, spill.scalar) for at in range(0, spill.size, 4)]
    if not spill.saves:
        words = [lifter.held(name, spill.whole) for name in locations]
        lifter.write(0, t.extract(words[0], 0, 16) if spill.size == 2 else words, spill.whole)
        return
    words = lifter.words(0, spill.whole)
    if sum(word.width for word in words) != 8 * spill.size:
        raise Undecided(f"{lifter.instruction.opcode} saves a register of another width")
    for name, word in zip(locations, words, strict=True):
        lifter.writes.append(Write(name, t.zext(word, 32), not spill.whole))
