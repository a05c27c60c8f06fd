"""In IR, arithmetic may hand on a signalling NaN as it is. Only `canonicalize` must quiet it."""

from __future__ import annotations

from verifier.program.program import Program
from verifier.terms.concrete import Bits, lanes_of, nonzero

SIGNALLING = "the only difference found is that arithmetic may leave a signalling NaN as it is"

# Of a half in either place, a float and a double's high word: the bits that a quiet NaN has set,
# the quiet bit, and whether all of the payload is in the word.
_NANS = (
    (0x7E00, 0x200, True),
    (0x7E000000, 0x2000000, True),
    (0x7FC00000, 0x400000, True),
    (0x7FF80000, 0x80000, False),
)


def may_signal(before: Program, bits: Bits, undefined: Bits, other: Bits) -> Bits:
    """The quiet bits of a word's computed NaNs, where the `other` word has NaNs too."""
    if not (before.strict_poison and nonzero(undefined)):
        return 0
    lanes, found = lanes_of(before.wave_size), 0
    for marks, quiet, whole in _NANS:
        payload = (quiet - 1) & -(1 << 16 * (quiet >> 25))
        is_computed = (undefined & (marks | payload) == payload) & (bits & marks == marks)
        stays = (other & payload != 0) | (not whole)
        found = found | lanes.pick(lanes.where(is_computed & stays), quiet, 0)
    return 0 if nonzero(found) and _canonicalizes(before) else found


def _canonicalizes(program: Program) -> bool:
    steps = (step for block in program.blocks.values() for step in block)
    return any("canonicalize" in step.instruction.text.lower() for step in steps)
