"""Integer division and remainder, for one element, and the sequences that may compute them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any, NamedTuple

from verifier import terms as t
from verifier.ir.model import IrInstruction
from verifier.isa import floats, integers
from verifier.isa.floats import Floats
from verifier.isa.lifter import Context
from verifier.lift.ir import conversions, limbs
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.expansions import Fused, real, unfused
from verifier.lift.ir.fast_math import FAST, exclude, flagged, setting
from verifier.lift.ir.integers import bitwise
from verifier.lift.ir.lemmas import expanded, lemma
from verifier.lift.ir.limbs import Limbs, constant, resized, size
from verifier.lift.ir.scope import IrScope, Lowering
from verifier.lift.ir.values import Elements
from verifier.terms import Operation, Term, ops
from verifier.terms.arithmetic import signed as as_signed
from verifier.terms.functions import Implementation
from verifier.terms.node import PLACEHOLDER
from verifier.terms.words import largest

Ways = Iterator[Implementation]

# A product with a reciprocal is off by 1.5 / 2 ** 23 of itself at most, and a quotient of such
# numbers is further than that from the next integer.
_MOST_FLOAT_BITS = 22
_BY_LONG_RECIPROCAL = lemma("the division of 64 bits by a refined reciprocal", 0)
_BY_CONSTANT = lemma("the division by a constant", 0)


class Kind(NamedTuple):
    context: Context
    signed: bool
    remainder: bool
    selecting: bool  # only selection expands a division of 64 bits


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
    excuse = t.eq(b, 0)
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


def _upper_by_rows(a: Limbs, b: Limbs) -> Limbs:
    """The high half of a product, as SelectionDAG sums it."""
    zero = t.const(0)
    first, second, top = (
        limbs.of(integers.mul_wide(a[n], b[m], False)) for n, m in ((0, 1), (1, 0), (1, 1))
    )
    row = limbs.add((integers.mul_hi_u(a[0], b[0]), zero), first)
    middle, carry = integers.add_carry(row[1], second[1], t.carry(row[0], second[0]))
    return limbs.add((middle, zero), (top[0], t.add(top[1], t.from_condition(carry))))


def _upper_by_columns(a: Limbs, b: Limbs) -> Limbs:
    """The same, as GlobalISel sums it."""

    def column(total: Term, *summands: Term) -> tuple[Term, Term]:
        carries = []
        for summand in summands:
            total, carry = integers.add_carry(total, summand)
            carries.append(t.from_condition(carry))
        return total, t.add(*carries)

    high = integers.mul_hi_u
    carried = column(t.mul(a[1], b[0]), t.mul(a[0], b[1]), high(a[0], b[0]))[1]
    low, carried = column(t.mul(a[1], b[1]), high(a[1], b[0]), high(a[0], b[1]), carried)
    return low, t.add(high(a[1], b[1]), carried)


def _long_reciprocal(f: Floats, mad: Fused, upper_half: Callable[..., Limbs], b: Limbs) -> Limbs:
    """Nearly 2 ** 64 / b."""
    low, high = (f.from_int(x, 32, False) for x in b)
    scaled = f.mul(f.approximate("rcp", mad(high, real(2.0**32), low)), t.const(0x5F7FFFFC))
    upper = f.round("TRUNC", f.mul(scaled, real(2.0**-32)))
    inverse = tuple([f.to_int(x, 32, False) for x in (mad(upper, real(-(2.0**32)), scaled), upper)])
    for _ in range(2):
        error = limbs.mul(limbs.sub(constant(0, 64), b), inverse)
        inverse = limbs.add(inverse, upper_half(inverse, error))
    return inverse


def _below(a: Limbs, b: Limbs) -> Term:
    return t.select(t.eq(a[1], b[1]), t.ult(a[0], b[0]), t.ult(a[1], b[1]))


def _by_long_variable(kind: Kind, half: int, x: Term, y: Term) -> Ways:
    signs = [(t.ashr(t.halves(z)[1], 31) if kind.signed else t.const(0),) * 2 for z in (x, y)]
    a, b = (
        bitwise("xor", limbs.add(limbs.of(z), sign), sign)
        for z, sign in zip((x, y), signs, strict=True)
    )
    sign = signs[0] if kind.remainder else bitwise("xor", *signs)
    f, rows, columns = _Steps(kind.context).floats, _upper_by_rows, _upper_by_columns
    forms: list[tuple[Fused, Callable[[Limbs, Limbs], Limbs]]] = [
        (f.mad, rows),
        (f.fma, rows),
        (f.mad, columns),
        (unfused(f), columns),
    ]
    for mad, upper_half in forms:
        quotient = upper_half(a, _long_reciprocal(f, mad, upper_half, b))
        rests = [limbs.sub(a, limbs.mul(b, quotient))]
        for _ in range(2):
            rests.append(limbs.sub(rests[-1], b))
        steps = (
            rests if kind.remainder else [limbs.add(quotient, constant(n, 64)) for n in range(3)]
        )
        value = limbs.chosen(_below(rests[1], b), steps[1], steps[2])
        value = limbs.chosen(_below(rests[0], b), steps[0], value)
        yield _BY_LONG_RECIPROCAL(limbs.sub(bitwise("xor", value, sign), sign)[half])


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
        yield Implementation(divided(kind._replace(signed=False), a, b))
    if a.width < 32:
        wide = divided(kind, *(integers.extend(x, 32, kind.signed) for x in (a, b)))
        yield Implementation(t.extract(wide, 0, a.width))


def _rest(kind: Kind, a: Term, b: Term) -> Term:
    quotient = limbs.of(divided(kind._replace(remainder=False), a, b))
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
    if a.width > 32 and max(_digits(x, kind.signed) for x in (a, b)) <= 32:
        x, y = t.extract(a, 0, 32), t.extract(b, 0, 32)
        low, high = t.halves(integers.extend(divided(kind, x, y), 64, kind.signed))
        if kind.signed and not kind.remainder and _digits(a, True) == 32:
            high = t.select(t.both(t.eq(x, 1 << 31), t.eq(y, -1)), t.const(0), high)
        return t.concat(low, high)
    if a.width > 32 and kind.selecting:
        return t.concat(*(_long_word(kind, half, a, b) for half in (0, 1)))
    return None


def _long_word(kind: Kind, half: int, a: Term, b: Term) -> Term:
    """Machine code has each word of the result by itself."""

    def evaluate(x: Any, y: Any) -> Any:
        return _computed(kind, 64, x, y) >> 32 * half & 0xFFFFFFFF

    name, ways = f"word {half} of {_name(kind, 64)}", partial(_by_long_variable, kind, half)
    return expanded(name, ways, 32, a, b, evaluate=evaluate)


def _small_or_not(kind: Kind, a: Term, b: Term) -> Term:
    """Numbers of 32 bits have the quotient of 32 bits."""
    small = t.eq(t.lshr(t.or_(a, b), 32), 0)
    narrow = divided(kind._replace(signed=False), t.extract(a, 0, 32), t.extract(b, 0, 32))
    large = t.apply(Operation(f"{_name(kind, a.width)}, of large numbers"), a.width, a, b)
    return t.select(small, t.zext(narrow, a.width), large)


def _name(kind: Kind, bits: int) -> str:
    what = f"{'us'[kind.signed]}{'rem' if kind.remainder else 'div'} i{bits}"
    what += " that selection expands" * (bits > 32 and kind.selecting)
    return f"{what}; {setting(kind.context)}"


def divided(kind: Kind, a: Term, b: Term) -> Term:
    name = _name(kind, a.width)
    evaluate, simplify = partial(_computed, kind, a.width), partial(_simpler, kind)
    if a.width <= 32 or kind.selecting:
        return expanded(
            name, partial(_ways, kind), a.width, a, b, evaluate=evaluate, simplify=simplify
        )
    unfold = partial(_small_or_not, kind)
    return t.apply(Operation(name, evaluate=evaluate, simplify=simplify, unfold=unfold), 64, a, b)


def _divide(c: Computation, kind: Kind, a: Limbs, b: Limbs) -> Sequence[Limbs]:
    signed, bits = kind.signed, size(a)
    fails = t.either(c.poisons[1], undefined(signed, a, b))
    if signed:
        fails = t.either(fails, t.both(c.poisons[0], limbs.equal(b, constant(-1, bits))))
    c.trap_if(fails)
    c.poison_if(fails)
    room = next((n for n in (8, 16, 32) if bits <= n), max(bits, 64))
    x, y = (limbs.word(resized(value, room, signed)) for value in (a, b))
    if "exact" in c.flags:
        c.poison_if(t.ne(_rest(kind, x, y), 0))
    return [limbs.field(limbs.of(divided(kind, x, y)), 0, bits)]


def _lower(
    signed: bool,
    remainder: bool,
    scope: IrScope,
    division: IrInstruction,
    operands: Sequence[Elements],
) -> Elements:
    kind = Kind(scope.context, signed, remainder, scope.around.selecting)
    return scope.each(division, _divide, (kind,), operands)


INSTRUCTIONS: dict[str, Lowering] = {
    f"{sign}{kind}": partial(_lower, sign == "s", kind == "rem")
    for sign in "us"
    for kind in ("div", "rem")
}
