"""Integer division and remainder, for one element."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

from verifier import terms as t
from verifier.lift.ir import limbs
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.limbs import Limbs, constant, resized, size
from verifier.lift.ir.scope import Lowering, elementwise
from verifier.terms import Operation


@cache
def _quotient(signed: bool, bits: int) -> Operation:
    def one(a: int, b: int) -> int:
        if signed:
            a, b = (x - (x >> bits - 1 << bits) for x in (a, b))
        whole = abs(a) // abs(b) if b else 0
        return (whole if (a < 0) == (b < 0) else -whole) % (1 << bits)

    def evaluate(a: Any, b: Any) -> Any:
        import numpy as np

        return np.array(list(map(one, a.tolist(), b.tolist())), np.uint64)

    return Operation(f"{'us'[signed]}div i{bits}", evaluate=evaluate)


def _divide(c: Computation, signed: bool, remainder: bool, a: Limbs, b: Limbs) -> Sequence[Limbs]:
    bits = size(a)
    undefined = t.either(c.poisons[1], limbs.equal(b, constant(0, bits)))
    if signed:
        lowest = t.either(c.poisons[0], limbs.equal(a, constant(1 << bits - 1, bits)))
        undefined = t.either(undefined, t.both(lowest, limbs.equal(b, constant(-1, bits))))
    c.trap_if(undefined)
    c.poison_if(undefined)
    room = 32 * len(a)
    x, y = (limbs.word(resized(value, room, signed)) for value in (a, b))
    quotient = resized(limbs.of(t.apply(_quotient(signed, room), room, x, y)), bits)
    rest = limbs.sub(a, limbs.mul(quotient, b))
    if "exact" in c.flags:
        c.poison_if(t.negate(limbs.equal(rest, constant(0, bits))))
    return [rest if remainder else quotient]


INSTRUCTIONS: dict[str, Lowering] = {
    f"{sign}{kind}": elementwise(_divide, sign == "s", kind == "rem")
    for sign in "us"
    for kind in ("div", "rem")
}
