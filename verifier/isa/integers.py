"""Integer operations that scalar and vector opcodes share, so that both give the same term.

A 64-bit operation is written as the 32-bit ones that LLVM splits it into.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from verifier import terms as t
from verifier.terms import FALSE, TRUE, Operation, Term, ops
from verifier.terms.products import mul_hi_u as mul_hi_u


def _extreme(name: str, less: Callable[[Term, Term], Term], low: bool) -> Operation:
    def define(a: Term, b: Term) -> Term:
        return t.select(less(a, b), a, b) if low else t.select(less(a, b), b, a)

    def simplify(a: Term, b: Term) -> Term | None:
        return a if a is b else None

    bound = min if name == "umin" else max
    return Operation(name, commutes=True, define=define, simplify=simplify, bound=bound)


_UMIN, _UMAX = _extreme("umin", t.ult, True), _extreme("umax", t.ult, False)
_SMIN, _SMAX = _extreme("smin", t.slt, True), _extreme("smax", t.slt, False)


def umin(a: Term, b: Term) -> Term:
    return t.apply(_UMIN, a.width, a, b)


def umax(a: Term, b: Term) -> Term:
    return t.apply(_UMAX, a.width, a, b)


def smin(a: Term, b: Term) -> Term:
    return t.apply(_SMIN, a.width, a, b)


def smax(a: Term, b: Term) -> Term:
    return t.apply(_SMAX, a.width, a, b)


def extend(x: Term, width: int, signed: bool) -> Term:
    return t.sext(x, width) if signed else t.zext(x, width)


def mul_hi_i(a: Term, b: Term) -> Term:
    """As the product of the extended factors has it, so that the two are one term."""
    signs = [t.ashr(x, x.width - 1) for x in (a, b)]
    return t.add(mul_hi_u(a, b), t.mul(a, signs[1]), t.mul(signs[0], b))


def mul_wide(a: Term, b: Term, signed: bool) -> Term:
    """The whole product of two 32-bit words."""
    return t.concat(t.mul(a, b), (mul_hi_i if signed else mul_hi_u)(a, b))


def mul64(a: Term, b: Term) -> Term:
    (a0, a1), (b0, b1) = t.halves(a), t.halves(b)
    return t.concat(t.mul(a0, b0), t.add(mul_hi_u(a0, b0), t.mul(a0, b1), t.mul(a1, b0)))


def _bits(x: Term) -> list[Term]:
    return [t.extract(x, index, 1) for index in range(x.width)]


def _first_set(bits: list[Term]) -> Term:
    position = t.const(-1)
    for index, bit in reversed(list(enumerate(bits))):
        position = t.select(t.eq(bit, 1), t.const(index), position)
    return position


def _on_lanes(compute: Callable[[int], int]) -> Callable[[Any], Any]:
    return lambda x: [compute(word) for word in x.tolist()]


_POPCOUNT = Operation(
    "popcount",
    bound=lambda x: x.bit_length(),
    define=lambda x: t.zext(t.add(*(t.zext(bit, 6) for bit in _bits(x))), 32),
    evaluate=_on_lanes(int.bit_count),
)
_LEADING_ZEROS = Operation(
    "leading_zeros",
    define=lambda x: _first_set(_bits(x)[::-1]),
    evaluate=_on_lanes(lambda x: 32 - x.bit_length() if x else 0xFFFFFFFF),
)
_TRAILING_ZEROS = Operation(
    "trailing_zeros",
    define=lambda x: _first_set(_bits(x)),
    evaluate=_on_lanes(lambda x: (x & -x).bit_length() - 1 if x else 0xFFFFFFFF),
)
_REVERSE_BITS = Operation("reverse_bits", define=lambda x: t.concat(*_bits(x)[::-1]))


def popcount(x: Term) -> Term:
    """The number of set bits in a word of 32 or 64, as a word of 32."""
    if x.width == 64:
        return t.add(*map(popcount, t.halves(x)))
    return t.apply(_POPCOUNT, 32, x)


def _either_half(near: Term, far: Term) -> Term:
    return umin(near, add_saturating(far, t.const(32), signed=False))


def leading_zeros(x: Term) -> Term:
    """A 32-bit count, or -1 if no bit is set."""
    if x.width == 64:
        return _either_half(*map(leading_zeros, t.halves(x)[::-1]))
    return t.apply(_LEADING_ZEROS, 32, x)


def trailing_zeros(x: Term) -> Term:
    """A 32-bit count, or -1 if no bit is set."""
    if x.width == 64:
        return _either_half(*map(trailing_zeros, t.halves(x)))
    return t.apply(_TRAILING_ZEROS, 32, x)


def leading_signs(x: Term) -> Term:
    """How far below the top the first bit that differs from the sign is, or -1 if none does."""
    return leading_zeros(t.xor(x, t.ashr(x, x.width - 1)))


def reverse_bits(x: Term) -> Term:
    if x.width == 64:
        return t.concat(*map(reverse_bits, t.halves(x)[::-1]))
    return t.apply(_REVERSE_BITS, 32, x)


def add_carry(a: Term, b: Term, carry_in: Term = FALSE) -> tuple[Term, Term]:
    total = t.add(a, b, t.from_condition(carry_in, a.width))
    if carry_in is FALSE:
        return total, t.carry(a, b)
    return total, t.either(t.carry(a, b), t.both(carry_in, t.eq(t.add(a, b), -1)))


def sub_borrow(a: Term, b: Term, borrow_in: Term = FALSE) -> tuple[Term, Term]:
    difference = t.sub(t.sub(a, b), t.from_condition(borrow_in, a.width))
    if borrow_in is FALSE:
        return difference, t.ult(a, b)
    return difference, t.either(t.ult(a, b), t.both(borrow_in, t.eq(a, b)))


def negative(x: Term) -> Term:
    return t.eq(t.extract(x, x.width - 1, 1), 1)


def add_overflows(a: Term, b: Term) -> Term:
    """Whether `a + b` overflows, signed."""
    return t.without(
        t.differ(negative(a), negative(t.add(a, b))), t.differ(negative(a), negative(b))
    )


def sub_overflows(a: Term, b: Term) -> Term:
    """Whether `a - b` overflows, signed."""
    return t.both(t.differ(negative(a), negative(t.sub(a, b))), t.differ(negative(a), negative(b)))


def _signed_limit(below: Term, width: int) -> Term:
    lowest = 1 << (width - 1)
    return t.select(below, t.const(lowest, width), t.const(lowest - 1, width))


def add_saturating(a: Term, b: Term, signed: bool) -> Term:
    total = t.add(a, b)
    if signed:
        return t.select(
            add_overflows(a, b), _signed_limit(t.negate(negative(total)), a.width), total
        )
    return t.select(t.carry(a, b), t.const(-1, a.width), total)


def sub_saturating(a: Term, b: Term, signed: bool) -> Term:
    if signed:
        return t.select(sub_overflows(a, b), _signed_limit(negative(a), a.width), t.sub(a, b))
    return t.select(t.ult(a, b), t.const(0, a.width), t.sub(a, b))


def saturate(x: Term, width: int, signed: bool) -> Term:
    """The nearest value of a narrower type to `x`, which is read as signed."""
    low, high = (-(1 << width - 1), (1 << width - 1) - 1) if signed else (0, (1 << width) - 1)
    return t.extract(smin(smax(x, t.const(low, x.width)), t.const(high, x.width)), 0, width)


def field(x: Term, offset: Term | int, width: Term | int, signed: bool) -> Term:
    """`width` bits of `x` from `offset` up, extended. Neither number is reduced modulo anything.

    A field that reaches past the top goes on with zeros, or with the sign.
    """
    moved = (t.ashr if signed else t.lshr)(x, offset)
    if isinstance(width, Term) and width.op is not ops.CONST:
        operation = _SIGNED_LOW_BITS if signed else _LOW_BITS
        return t.apply(operation, x.width, moved, t.zext(width, x.width))
    bits = min(width if isinstance(width, int) else width.value, x.width)
    return extend(t.extract(moved, 0, bits), x.width, signed) if bits else t.const(0, x.width)


def _low_bits(name: str, signed: bool) -> Operation:
    def define(x: Term, width: Term) -> Term:
        above = t.shl(t.const(-1, x.width), width)
        low = t.and_(x, t.not_(above))
        if not signed:
            return low
        top = t.eq(t.extract(t.lshr(x, t.sub(width, 1)), 0, 1), 1)
        return t.select(top, t.or_(x, above), low)

    def simplify(x: Term, width: Term) -> Term | None:
        return field(x, 0, width, signed) if width.op is ops.CONST else None

    return Operation(name, define=define, simplify=simplify)


_LOW_BITS, _SIGNED_LOW_BITS = _low_bits("low_bits", False), _low_bits("signed_low_bits", True)


def _less(a: Term, b: Term, signed: bool) -> Term:
    return t.slt(a, b) if signed else t.ult(a, b)


_CONDITIONS: dict[str, Callable[[Term, Term, bool], Term]] = {
    "F": lambda a, b, signed: FALSE,
    "T": lambda a, b, signed: TRUE,
    "EQ": lambda a, b, signed: t.eq(a, b),
    "NE": lambda a, b, signed: t.ne(a, b),
    "LG": lambda a, b, signed: t.ne(a, b),
    "LT": _less,
    "GT": lambda a, b, signed: _less(b, a, signed),
    "LE": lambda a, b, signed: t.negate(_less(b, a, signed)),
    "GE": lambda a, b, signed: t.negate(_less(a, b, signed)),
}


def compare(condition_name: str, a: Term, b: Term, signed: bool) -> Term:
    """The condition as the ISA names it: EQ, NE or LG, LT, LE, GT, GE, F or T."""
    return _CONDITIONS[condition_name.upper()](a, b, signed)


def shift_count(amount: Term, x: Term) -> Term:
    """A shift count wraps at the width of what is shifted."""
    return t.extract(amount, 0, x.width.bit_length() - 1)


def _shifts_out(there: Callable[..., Term], back: Callable[..., Term]) -> Callable[..., Term]:
    def violated(x: Term, amount: Term) -> Term:
        count = shift_count(amount, x)
        return t.ne(back(there(x, count), count), x)

    return violated


# For each operation, when each of its value flags is violated.
VIOLATIONS: dict[str, dict[str, Callable[..., Term]]] = {
    "add": {"nuw": t.carry, "nsw": add_overflows},
    "sub": {"nuw": t.ult, "nsw": sub_overflows},
    "mul": {
        "nuw": lambda a, b: t.ne(mul_hi_u(a, b), 0),
        "nsw": lambda a, b: t.ne(mul_hi_i(a, b), t.ashr(t.mul(a, b), a.width - 1)),
    },
    "or": {"disjoint": lambda a, b: t.ne(t.and_(a, b), 0)},
    "shl": {"nuw": _shifts_out(t.shl, t.lshr), "nsw": _shifts_out(t.shl, t.ashr)},
    "lshr": {"exact": _shifts_out(t.lshr, t.shl)},
    "ashr": {"exact": _shifts_out(t.ashr, t.shl)},
}
