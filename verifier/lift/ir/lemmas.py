"""Operations that no opcode computes, and for which a compiler puts a sequence.

A proof takes such an operation for one of the sequences that are listed with it, and names the
lemma which says how near that comes. A concrete run computes the operation itself.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import Any

from verifier import terms as t
from verifier.isa.float_formats import FRACTION_BITS, infinity, sign_bit
from verifier.terms import Operation, Term
from verifier.terms.functions import Implementation, Lemma
from verifier.terms.node import memoized

Ways = Callable[..., Iterable[Implementation]]


def expanded(name: str, ways: Ways, width: int, *args: Term, **more: Any) -> Term:
    """`name` must hold all that the ways depend on. `more` are fields of the `Operation`."""

    @memoized
    def listed(*given: Term) -> tuple[Implementation, ...]:
        if found := tuple(ways(*given)):
            return found
        return (Implementation(t.apply(Operation(f"the true {name}", **more), width, *given)),)

    return t.apply(Operation(name, allows=listed, **more), width, *args)


@cache
def lemma(name: str, ulps: float | None = 0.5) -> Callable[..., Implementation]:
    return partial(_resting_on, Lemma(name, ulps))


def _resting_on(named: Lemma, value: Term, *poison: Term) -> Implementation:
    return Implementation(value, named, *poison)


def tolerance(exact: Callable[..., Any], width: int, ulps: int) -> Callable[..., Any]:
    """The bits that differ within so many units of a result, and all of one near the denormals."""

    def disputed(*args: Any) -> Any:
        import numpy as np

        size, least = exact(*args) & sign_bit(width) - 1, 1 << FRACTION_BITS[width]
        bits = np.maximum(size, ulps) - ulps ^ np.minimum(size + ulps, infinity(width))
        for shift in (1, 2, 4, 8, 16, 32):
            bits |= bits >> shift
        tiny = size < least + ulps
        for x in args:
            tiny |= (x & sign_bit(width) - 1) - 1 < least
        return np.where(tiny, np.uint64(2 * sign_bit(width) - 1), bits * (size <= infinity(width)))

    return disputed
