"""In IR, arithmetic may hand on a signalling NaN as it is. Only `canonicalize` must quiet it."""

from __future__ import annotations

from verifier.program.effect import Effect
from verifier.program.program import Program
from verifier.terms import ops
from verifier.terms.concrete import Bits, lanes_of, nonzero
from verifier.terms.node import reachable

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
    return 0 if nonzero(found) and _all_are_canonical(before) else found


def _all_are_canonical(program: Program) -> bool:
    """Does every computed NaN go through `canonicalize`, before anything else looks at it?"""
    steps = [step for block in program.blocks.values() for step in block]
    computing = {step.effect: step for step in steps if _computes(step.effect)}
    loose = {
        write.location
        for effect, step in computing.items()
        if "canonicalize" not in step.instruction.text.lower()
        for write in effect.writes
    }
    others = (step.effect for step in steps if step.effect not in computing)
    return all(loose.isdisjoint(read.locations) for effect in others for read in effect.reads)


def _computes(effect: Effect) -> bool:
    """An open operation may make a NaN in one of its ways."""
    terms = reachable([write.value for write in effect.writes])
    return any(x.op is ops.APPLY and (x.operation.makes_nan or x.operation.allows) for x in terms)
