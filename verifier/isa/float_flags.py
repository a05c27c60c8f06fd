"""Fast-math flags whose meaning is a condition on one operation, scalar or vector."""

from __future__ import annotations

import re
from collections.abc import Sequence

from verifier import terms as t
from verifier.isa import floats
from verifier.isa.lifter import Lifter
from verifier.program.effect import Claim
from verifier.terms import TRUE, Operation, Term

_EXCLUDED = {"nnan": floats.is_nan, "ninf": floats.is_infinite}
_PLAIN = re.compile(r"(ADD|SUB|SUBREV|MUL|MIN|MAX|FMA(C|AK|MK)?|MAC|MAD(AK|MK)?)_F\d\d")
_SCALING = re.compile(r"(ADD|SUB|SUBREV|MUL)_F\d\d")
_OWN_FLAG = Operation("which half of a VOPD has nsz")


def claim(
    lifter: Lifter, name: str, sources: Sequence[Term], value: Term, where: Term = TRUE
) -> None:
    """`nnan` and `ninf`, for an operation named like `ADD_F32`."""
    for flag, excluded in _EXCLUDED.items():
        if flag in lifter.instruction.flags and _PLAIN.fullmatch(name):
            violated = t.some(map(excluded, (*sources, value)))
            lifter.claims.append(Claim(flag, t.both(where, violated)))


def with_chosen_zero(lifter: Lifter, name: str, value: Term, where: Term = TRUE) -> Term:
    """Under `nsz`, the result with the zero that omod would give, so that the fold is no change.

    The claim says that the other zero is as good.
    """
    allowed = "nsz" in lifter.instruction.flags and _SCALING.fullmatch(name)
    if not allowed or not floats.Floats(lifter).has_omod(value.width):
        return value
    if lifter.instruction.opcode.startswith("V_DUAL_"):
        where = t.apply(_OWN_FLAG, 0, value)
    chosen = floats.as_omod(value)
    lifter.claims.append(Claim("nsz", t.both(where, t.ne(chosen, value))))
    return chosen
