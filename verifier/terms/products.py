"""The high half of a product."""

from __future__ import annotations

from functools import cache

from verifier.terms import ops, words
from verifier.terms.arithmetic import lshr
from verifier.terms.functions import Operation, apply
from verifier.terms.node import Term, const


def mul_hi_u(a: Term, b: Term) -> Term:
    return apply(_operation(a.width), a.width, a, b)


@cache
def _operation(width: int) -> Operation:
    return Operation(
        "mul_hi_u", commutes=True, define=_high_half, simplify=_plain_high_half,
        bound=lambda a, b: a * b >> width,
    )  # fmt: skip


def _high_half(a: Term, b: Term) -> Term:
    whole = words.mul(words.zext(a, 2 * a.width), words.zext(b, 2 * a.width))
    return words.extract(whole, a.width, a.width)


def _plain_high_half(a: Term, b: Term) -> Term | None:
    for x, factor in ((a, b), (b, a)):
        if factor.op is ops.CONST and factor.value.bit_count() == 1:
            return lshr(x, x.width + 1 - factor.value.bit_length())
    return const(0, a.width) if words.largest(a) * words.largest(b) >> a.width == 0 else None
