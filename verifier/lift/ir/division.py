"""Integer division and remainder, for one element, and the sequences that may compute them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from verifier import terms as t
from verifier.isa import floats, integers
from verifier.isa.lifter import Context
from verifier.lift.ir import conversions, limbs
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.fast_math import FAST, exclude, flagged, setting
from verifier.lift.ir.lemmas import expanded, lemma
from verifier.lift.ir.limbs import Limbs, constant, resized, size
from verifier.lift.ir.scope import Lowering, elementwise
from verifier.terms import Operation, Term, ops
from verifier.terms.arithmetic import signed as as_signed
from verifier.terms.functions import Implementation
from verifier.terms.node import PLACEHOLDER
from verifier.terms.words import largest

Ways = Iterator[Implementation]

# A product with a reciprocal is off by 1.5 / 2 ** 23 of itself at most, and a quotient of such
# numbers is further than that from the next integer.
_MOST_FLOAT_BITS = 22
_BY_CONSTANT = lemma("the division by a constant", 0)


class Kind(NamedTuple):
    context: Context
    signed: bool
    remainder: bool


class _Steps(Computation):
    """Float operations as LLVM writes them into a division. `violated` gathers their poison."""

    def __init__(self, context: Context) -> None:
        super().__init__(context, FAST, ())

    def fast(self, value: Term, *args: Term) -> Term:
        value = flagged(self, value)
        exclude(self, "float", value, *args)
        return value

    def inverse(self, x: Term) -> Term:
        return self.fast(self.floats.approximate("rcp", x), x)

    def whole_part(self, x: Term, signed: bool) -> Term:
        self.poison_if(conversions.out_of_range(x, 32, signed))
        return self.floats.to_int(x, 32, signed)


def undefined(signed: bool, a: Limbs, b: Limbs) -> Term:
    bits = size(a)
    wraps = t.both(
        limbs.equal(a, constant(1 << bits - 1, bits)), limbs.equal(b, constant(-1, bits))
    )
    return t.either(limbs.equal(b, constant(0, bits)), wraps if signed else t.FALSE)


def _digits(x: Term, signed: bool) -> int:
    """How many low bits tell the number, with its sign."""
    count, top = x.width, t.extract(x, x.width - 1, 1)
    while signed and count > 1 and t.extract(x, count - 2, 1) is top:
        count -= 1
    return min(count, largest(x).bit_length() + signed)


def _by_floats(kind: Kind, fused: bool, sized: bool, a: Term, b: Term) -> tuple[Term, Term]:
    steps, signed = _Steps(kind.context), kind.signed
    f, fast = steps.floats, steps.fast
    above, below = (f.from_int(x, 32, signed) for x in (a, b))
    inverse = steps.inverse(below)
    estimate = fast(f.mul(above, inverse), above, inverse)
    whole = fast(f.round("TRUNC", estimate), estimate)
    minus = fast(floats.neg(whole), whole)
    rest = fast((f.fma if fused else f.mad)(minus, below, above), minus, below, above)
    rest, limit = (
        fast(floats.abs_(rest), rest),
        fast(floats.abs_(below), below) if sized else below,
    )
    step = t.or_(t.ashr(t.xor(a, b), 30), 1) if signed else t.const(1)
    short = t.select(f.compare("GE", rest, limit), step, t.const(0))
    quotient = t.add(steps.whole_part(whole, signed), short)
    return t.sub(a, t.mul(quotient, b)) if kind.remainder else quotient, steps.violated


def _by_reciprocal(kind: Kind, a: Term, b: Term) -> tuple[Term, Term]:
    steps = _Steps(kind.context)
    signs = [t.ashr(x, 31) if kind.signed else t.const(0) for x in (a, b)]
    a, b = (t.xor(t.add(x, sign), sign) for x, sign in zip((a, b), signs, strict=True))
    estimate = steps.inverse(steps.floats.from_int(b, 32, False))
    scaled = steps.fast(steps.floats.mul(estimate, t.const(0x4F7FFFFE)), estimate)
    inverse = steps.whole_part(scaled, False)
    inverse = t.add(inverse, integers.mul_hi_u(inverse, t.mul(t.neg(b), inverse)))
    quotient = integers.mul_hi_u(a, inverse)
    rest = t.sub(a, t.mul(quotient, b))
    for _ in range(2):
        fits = t.ult(rest, b)
        quotient, rest = (
            t.select(fits, quotient, t.add(quotient, 1)),
            t.select(fits, rest, t.sub(rest, b)),
        )
    value, sign = (rest, signs[0]) if kind.remainder else (quotient, t.xor(*signs))
    return t.sub(t.xor(value, sign), sign), steps.violated


def _by_variable(kind: Kind, a: Term, b: Term) -> Ways:
    width, signed = a.width, kind.signed
    excuse = undefined(signed, (a,), (b,))
    a, b = (integers.extend(x, 32, signed) for x in (a, b))
    value, violated = _by_reciprocal(kind, a, b)
    yield lemma("the division by a refined reciprocal", 0)(
        t.extract(value, 0, width), violated, excuse
    )
    if max(_digits(x, signed) for x in (a, b)) > _MOST_FLOAT_BITS + signed:
        return
    least = _digits(a, signed) + (signed and not kind.remainder and largest(a) >> 31)
    for fused, sized in product((False, True), {True, signed}):
        value, violated = _by_floats(kind, fused, sized, a, b)
        for bits in range(min(max(least, 1), width), min(width, 24) + 1):
            kept = integers.extend(t.extract(value, 0, bits), width, signed)
            yield lemma("the division of small integers as floats", 0)(kept, violated, excuse)


def _high_product(x: Limbs, factor: int, signed: bool) -> Limbs:
    bits = size(x)
    wide = limbs.mul(
        resized(x, 2 * bits, signed), resized(constant(factor, bits), 2 * bits, signed)
    )
    return limbs.field(wide, bits, bits)


def _magic(divisor: int, most: int, bits: int) -> tuple[int, int]:
    """The least factor, with its shift past `bits`, that divides every number up to `most`."""
    worst = most - (most + 1) % divisor if most >= divisor - 1 else most
    shift = next(n for n in range(bits + 1) if worst * (-(1 << bits + n) % divisor) < 1 << bits + n)
    return -(-(1 << bits + shift) // divisor), shift


def _unsigned_by(x: Limbs, divisor: int, digits: int) -> Limbs:
    bits = size(x)
    factor, shift = _magic(divisor, (1 << digits) - 1, bits)
    if not factor >> bits:
        return limbs.shr_by(_high_product(x, factor, False), shift, False)
    if twos := (divisor & -divisor).bit_length() - 1:
        return _unsigned_by(limbs.shr_by(x, twos, False), divisor >> twos, digits - twos)
    high = _high_product(x, factor, False)
    return limbs.shr_by(
        limbs.add(limbs.shr_by(limbs.sub(x, high), 1, False), high), shift - 1, False
    )


def _signed_by(x: Limbs, divisor: int) -> Limbs:
    bits, zero = size(x), constant(0, size(x))
    if abs(divisor).bit_count() == 1:
        shift = abs(divisor).bit_length() - 1
        bias = limbs.shr_by(limbs.shr_by(x, bits - 1, True), bits - shift, False)
        quotient = limbs.shr_by(limbs.add(x, bias), shift, True)
        return quotient if divisor > 0 else limbs.sub(zero, quotient)
    factor, shift = _magic(abs(divisor), (1 << bits - 1) - (divisor > 0), bits)
    high = _high_product(x, factor if divisor > 0 else -factor, True)
    if factor >> bits - 1:
        high = (limbs.add if divisor > 0 else limbs.sub)(high, x)
    quotient = limbs.shr_by(high, shift, True)
    return limbs.add(quotient, limbs.shr_by(quotient, bits - 1, False))


def _by_constant(signed: bool, a: Term, b: Term) -> Ways:
    x, positive = limbs.of(a), not largest(a) >> a.width - 1
    if signed:
        yield _BY_CONSTANT(limbs.word(_signed_by(x, as_signed(b))))
    if not signed or (positive and as_signed(b) > 0):
        for digits in range(a.width, max(_digits(a, False), b.value.bit_length()) - 1, -1):
            yield _BY_CONSTANT(limbs.word(_unsigned_by(x, b.value, digits)))


def _ways(kind: Kind, a: Term, b: Term) -> Ways:
    if b.op is ops.CONST and b.value > 1 and not kind.remainder:
        yield from dict.fromkeys(_by_constant(kind.signed, a, b))
    elif a.width <= 32:
        yield from _by_variable(kind, a, b)
    if kind.remainder:
        yield Implementation(_rest(kind, a, b))
    if kind.signed and not any(largest(x) >> x.width - 1 for x in (a, b)):
        yield Implementation(_result(kind._replace(signed=False), a, b))
    if a.width < 32:
        wide = _result(kind, *(integers.extend(x, 32, kind.signed) for x in (a, b)))
        yield Implementation(t.extract(wide, 0, a.width))


def _rest(kind: Kind, a: Term, b: Term) -> Term:
    quotient = limbs.of(_result(kind._replace(remainder=False), a, b))
    return limbs.word(limbs.sub(limbs.of(a), limbs.mul(quotient, limbs.of(b))))


def _computed(kind: Kind, bits: int, a: Any, b: Any) -> Any:
    import numpy as np

    def one(x: int, y: int) -> int:
        if kind.signed:
            x, y = (z - (z >> bits - 1 << bits) for z in (x, y))
        whole = abs(x) // abs(y) if y else 0
        whole = whole if (x < 0) == (y < 0) else -whole
        return (x - whole * y if kind.remainder else whole) % (1 << bits)

    return np.array(list(map(one, a.tolist(), b.tolist())), np.uint64)


def _simpler(kind: Kind, a: Term, b: Term) -> Term | None:
    if (a.flags | b.flags) & PLACEHOLDER:
        return None
    if b.op is ops.CONST and b.value.bit_count() == 1 and (not kind.signed or b.value == 1):
        return t.and_(a, b.value - 1) if kind.remainder else t.lshr(a, b.value.bit_length() - 1)
    if b.op is ops.CONST:
        return _rest(kind, a, b) if kind.remainder else None
    if a.width > 32 and max(_digits(x, kind.signed) for x in (a, b)) <= 32 - kind.signed:
        narrow = _result(kind, t.extract(a, 0, 32), t.extract(b, 0, 32))
        return integers.extend(narrow, a.width, kind.signed)
    return None


def _small_or_not(kind: Kind, a: Term, b: Term) -> Term:
    """Numbers of 32 bits have the quotient of 32 bits."""
    small = t.eq(t.lshr(t.or_(a, b), 32), 0)
    narrow = _result(kind._replace(signed=False), t.extract(a, 0, 32), t.extract(b, 0, 32))
    large = t.apply(Operation(f"{_name(kind, a.width)}, of large numbers"), a.width, a, b)
    return t.select(small, t.zext(narrow, a.width), large)


def _name(kind: Kind, bits: int) -> str:
    what = f"{'us'[kind.signed]}{'rem' if kind.remainder else 'div'} i{bits}"
    return f"{what}; {setting(kind.context)}"


def _result(kind: Kind, a: Term, b: Term) -> Term:
    return expanded(
        _name(kind, a.width), partial(_ways, kind), a.width, a, b,
        evaluate=partial(_computed, kind, a.width), simplify=partial(_simpler, kind),
        unfold=partial(_small_or_not, kind) if a.width > 32 else None,
    )  # fmt: skip


def _divide(c: Computation, signed: bool, remainder: bool, a: Limbs, b: Limbs) -> Sequence[Limbs]:
    kind, bits = Kind(c.context, signed, remainder), size(a)
    fails = t.either(c.poisons[1], undefined(signed, a, b))
    if signed:
        fails = t.either(fails, t.both(c.poisons[0], limbs.equal(b, constant(-1, bits))))
    c.trap_if(fails)
    c.poison_if(fails)
    room = next((n for n in (8, 16, 32) if bits <= n), max(bits, 64))
    x, y = (limbs.word(resized(value, room, signed)) for value in (a, b))
    if "exact" in c.flags:
        c.poison_if(t.ne(_rest(kind, x, y), 0))
    return [limbs.field(limbs.of(_result(kind, x, y)), 0, bits)]


INSTRUCTIONS: dict[str, Lowering] = {
    f"{sign}{kind}": elementwise(_divide, sign == "s", kind == "rem")
    for sign in "us"
    for kind in ("div", "rem")
}
