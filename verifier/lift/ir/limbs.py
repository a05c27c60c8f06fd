"""Integers of any width, as words of 32 bits and a narrower last one, lowest first.

The operations are written as the hardware's 32-bit ones, so that both give the same terms.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import chain

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa import integers
from verifier.terms import FALSE, TRUE, Term, ops

Limbs = tuple[Term, ...]


def widths(bits: int) -> list[int]:
    return [min(32, bits - low) for low in range(0, bits, 32)]


def size(x: Limbs) -> int:
    return sum(limb.width for limb in x)


def constant(value: int, bits: int) -> Limbs:
    return tuple([t.const(value >> 32 * n, width) for n, width in enumerate(widths(bits))])


def number(x: Limbs) -> int | None:
    """Of a constant, unsigned."""
    known = all(limb.op is ops.CONST for limb in x)
    return sum(limb.value << 32 * n for n, limb in enumerate(x)) if known else None


def word(x: Limbs) -> Term:
    if size(x) > 64:
        raise Undecided(f"this operation is not modelled for {size(x)} bits")
    return t.concat(*x)


def of(*words: Term) -> Limbs:
    """Words of any widths, side by side."""
    limbs: list[Term] = []
    for rest in words:
        used = 0
        while used < rest.width:
            room = -limbs[-1].width % 32 if limbs else 0
            piece = t.extract(rest, used, min(room or 32, rest.width - used))
            limbs.append(t.concat(limbs.pop(), piece) if room else piece)
            used += piece.width
    return tuple(limbs)


def joined(parts: Iterable[Limbs]) -> Limbs:
    return of(*chain.from_iterable(parts))


def field(x: Limbs, low: int, bits: int) -> Limbs:
    spans = ((limb, max(low - 32 * n, 0), low + bits - 32 * n) for n, limb in enumerate(x))
    cut = ((limb, start, min(end, limb.width) - start) for limb, start, end in spans)
    return of(*[t.extract(*piece) for piece in cut if piece[2] > 0])


def resized(x: Limbs, bits: int, signed: bool = False) -> Limbs:
    if bits <= size(x):
        return field(x, 0, bits)
    top = t.extract(x[-1], x[-1].width - 1, 1) if signed else t.const(0, 1)
    if size(x) == 1 and signed:
        return chosen(truth(x), constant(-1, bits), constant(0, bits))
    if size(x) == 1:
        return chosen(truth(x), constant(1, bits), constant(0, bits))
    more = [-size(x) % 32, *widths(bits - size(x))]
    return field(of(*x, *[t.repeat(top, width) for width in more if width]), 0, bits)


def truth(x: Limbs) -> Term:
    """Of an `i1`."""
    return t.eq(x[0], 1)


def of_truth(condition: Term) -> Limbs:
    return (t.from_condition(condition, 1),)


def chosen(condition: Term, a: Limbs, b: Limbs) -> Limbs:
    if size(a) == 1:
        return of_truth(t.select(condition, truth(a), truth(b)))
    return tuple([t.select(condition, x, y) for x, y in zip(a, b, strict=True)])


def _padded(x: Limbs, signed: bool = False) -> Limbs:
    return resized(x, 32 * len(x), signed)


def _rippled(step: Callable[[Term, Term, Term], tuple[Term, Term]], a: Limbs, b: Limbs) -> Limbs:
    total, carry = [], FALSE
    for x, y in zip(_padded(a), _padded(b), strict=True):
        limb, carry = step(x, y, carry)
        total.append(limb)
    return field(tuple(total), 0, size(a))


def add(a: Limbs, b: Limbs) -> Limbs:
    return _rippled(integers.add_carry, a, b)


def sub(a: Limbs, b: Limbs) -> Limbs:
    return _rippled(integers.sub_borrow, a, b)


def mul(a: Limbs, b: Limbs) -> Limbs:
    bits = size(a)
    for x, factor in ((a, number(b)), (b, number(a))):
        if factor is not None and factor.bit_count() == 1:
            return shl_by(x, factor.bit_length() - 1)
    a, b = _padded(a), _padded(b)
    if len(a) <= 2:
        product = t.mul(a[0], b[0]) if len(a) == 1 else integers.mul64(word(a), word(b))
        return field(of(product), 0, bits)
    total = constant(0, size(a))
    for n, limb in enumerate(a):
        for m, y in enumerate(b[: len(a) - n]):
            partial = resized(of(integers.mul_wide(limb, y, signed=False)), size(a))
            total = add(total, shl_by(partial, 32 * (n + m)))
    return field(total, 0, bits)


def shl_by(x: Limbs, count: int) -> Limbs:
    return field(joined([constant(0, min(count, size(x))), x]), 0, size(x))


def shr_by(x: Limbs, count: int, signed: bool) -> Limbs:
    count = min(count, size(x) - signed)
    rest = field(x, count, size(x) - count)
    if signed and size(rest) == 1 < size(x):
        return tuple([t.repeat(rest[0], width) for width in widths(size(x))])
    return resized(rest, size(x), signed) if rest else constant(0, size(x))


def shift(kind: str, x: Limbs, amount: Limbs) -> Limbs:
    """`shl`, `lshr` or `ashr`. For an amount past the width, it gives what the hardware would."""

    def by(value: Limbs, count: int) -> Limbs:
        return shl_by(value, count) if kind == "shl" else shr_by(value, count, kind == "ashr")

    bits = size(x)
    if (count := number(amount)) is not None:
        return by(x, count)
    if bits > 64:
        for bit in range((bits - 1).bit_length()):
            x = chosen(t.eq(t.extract(amount[0], bit, 1), 1), by(x, 1 << bit), x)
        return x
    wide = word(resized(x, 16 if bits <= 16 else 32 * len(x), kind == "ashr"))
    moved = _SHIFTS[kind](wide, integers.shift_count(resized(amount, 32)[0], wide))
    return field(of(moved), 0, bits)


_SHIFTS = {"shl": t.shl, "lshr": t.lshr, "ashr": t.ashr}


def equal(a: Limbs, b: Limbs) -> Term:
    if size(a) == 1:
        return t.negate(t.differ(truth(a), truth(b)))
    if size(a) <= 64:
        return t.eq(word(a), word(b))
    return t.every(map(t.eq, a, b))


def less(a: Limbs, b: Limbs, signed: bool) -> Term:
    if size(a) == 1:
        return t.without(*map(truth, (a, b) if signed else (b, a)))
    if size(a) <= 64:
        return (t.slt if signed else t.ult)(word(a), word(b))
    rest = t.both(equal(a[2:], b[2:]), less(a[:2], b[:2], False))
    return t.either(less(a[2:], b[2:], signed), rest)


def negative(x: Limbs) -> Term:
    return integers.negative(x[-1]) if x else TRUE
