"""NaNs, whose sign and payload float arithmetic leaves unspecified."""

from __future__ import annotations

from verifier.terms import ops
from verifier.terms.node import Term
from verifier.terms.words import extract, not_

# For each float width: the bits that every quiet NaN has set, and infinity.
QUIET = {16: 0x7E00, 32: 0x7FC00000, 64: 0x7FF8 << 48}
INFINITY = {16: 0x7C00, 32: 0x7F800000, 64: 0x7FF0 << 48}


def makes_any_nan(x: Term) -> bool:
    """Is it the result of float arithmetic, or that negated?"""
    if x.op is ops.CONCAT and len(x.args) == 2 and x.args[0].op is ops.EXTRACT:
        whole, top = x.args[0].args[0], x.width - 1
        if whole.width == x.width and x.args == (
            extract(whole, 0, top),
            not_(extract(whole, top, 1)),
        ):
            x = whole
    return x.op is ops.APPLY and x.operation.makes_nan and x.width in QUIET
