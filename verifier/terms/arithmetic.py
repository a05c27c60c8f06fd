"""Shifts, comparisons and 64-bit sums.

Sums of 64 bits are written with carries between 32-bit halves, as the hardware does them, and
`address` recovers the linear form of such a pair.
"""

from __future__ import annotations

from verifier.terms import logic, ops, words
from verifier.terms.lanes import any_lane, mask_bit
from verifier.terms.node import (
    FALSE,
    HIGH_HALF,
    MASK,
    MASK_HIGH,
    TRUE,
    VARYING,
    Term,
    const,
    context,
    make,
)
from verifier.terms.ops import Op
from verifier.terms.words import (
    add,
    collect,
    concat,
    extract,
    largest,
    linear,
    ones,
    parts,
    shift_left,
    sub,
    word,
    zext,
)


def shift(op: Op, x: Term, amount: Term | int) -> Term:
    """`shl`, `lshr` or `ashr`. The amount may have any width; a large one shifts everything out."""
    width = x.width
    if isinstance(amount, Term):
        if amount.op is not ops.CONST:
            if amount.width > width:
                raise ValueError("the shift amount is wider than the word")
            if x.op is ops.CONST and not x.value:
                return x
            return make(op, width, (x, zext(amount, width)))
        amount = amount.value
    if amount == 0:
        return x
    if op is ops.ASHR:
        amount = min(amount, width - 1)
        return words.sext(extract(x, amount, width - amount), width)
    if op is ops.SHL:
        return shift_left(x, amount)
    if amount >= width:
        return const(0, width)
    return zext(extract(x, amount, width - amount), width)


def shl(x: Term, amount: Term | int) -> Term:
    return shift(ops.SHL, x, amount)


def lshr(x: Term, amount: Term | int) -> Term:
    return shift(ops.LSHR, x, amount)


def ashr(x: Term, amount: Term | int) -> Term:
    return shift(ops.ASHR, x, amount)


def _truth(value: bool) -> Term:
    return TRUE if value else FALSE


def eq(a: Term, other: Term | int) -> Term:
    b = word(other, a)
    if a is b:
        return TRUE
    if a.op is ops.CONST:
        a, b = b, a
    if a.op is ops.CONST:
        return FALSE
    masks = _masks_differ(a, b)
    if masks is not None:
        return logic.negate(any_lane(masks))
    if b.op is not ops.CONST:
        return logic.holds(make(ops.EQ, 0, (a, b) if a.id < b.id else (b, a)))
    if a.op is ops.APPLY and b.value > words.largest(a):
        return FALSE
    if a.op in (ops.SELECT, ops.ITE) and _constant_leaves(a, 4):
        return logic.choose(a.args[0], eq(a.args[1], b), eq(a.args[2], b))
    if a.op is ops.NOT:
        return eq(a.args[0], words.not_(b))
    if a.op is ops.CONCAT and any(part.op is ops.CONST for part in a.args):
        return _eq_around_constants(a, b.value)
    if a.width == 1 and not b.value:
        return logic.negate(eq(a, 1))
    return logic.holds(make(ops.EQ, 0, (a, b)))


def _constant_leaves(x: Term, depth: int) -> bool:
    if x.op in (ops.SELECT, ops.ITE) and depth:
        return _constant_leaves(x.args[1], depth - 1) and _constant_leaves(x.args[2], depth - 1)
    return x.op is ops.CONST


def _eq_around_constants(a: Term, value: int) -> Term:
    free, wanted = [], []
    for part in a.args:
        piece = const(value, part.width)
        value >>= part.width
        if part.op is not ops.CONST:
            free.append(part)
            wanted.append(piece)
        elif part is not piece:
            return FALSE
    return eq(concat(*free), concat(*wanted))


def _masks_differ(a: Term, b: Term) -> Term | None:
    """The lanes in which two words differ, if they are lane masks."""
    if (a.flags | b.flags) & VARYING:
        return None
    if a.width == 64:
        if any(part.flags & MASK_HIGH for part in (*parts(a), *parts(b))):
            return logic.differ(mask_bit(*halves(a)), mask_bit(*halves(b)))
        return None
    half = words.mask_half(a, b) if (a.flags | b.flags) & MASK else None
    if half is None:
        return None
    lanes = logic.differ(words.lane_bit(a, half), words.lane_bit(b, half))
    return logic.both(lanes, HIGH_HALF if half else low_half())


def low_half() -> Term:
    """The lanes that the low word of a mask covers."""
    return TRUE if context().wave_size == 32 else logic.negate(HIGH_HALF)


def ne(a: Term, b: Term | int) -> Term:
    return logic.negate(eq(a, b))


def ult(a: Term, other: Term | int) -> Term:
    b = word(other, a)
    if a is b or (b.op is ops.CONST and not b.value):
        return FALSE
    if b.op is ops.CONST and (a.op is ops.CONST or largest(a) < b.value):
        return _truth(largest(a) < b.value)
    if a.op is ops.CONST:
        return FALSE if a.value == ones(a.width) else logic.negate(ult(b, a.value + 1))
    if b.op is ops.CONST and b.value == 1:
        return eq(a, 0)
    return logic.holds(make(ops.ULT, 0, (a, b)))


def signed(x: Term) -> int:
    """The value of a constant, read as two's complement."""
    return int(x.value - (x.value >> (x.width - 1) << x.width))


def slt(a: Term, other: Term | int) -> Term:
    b = word(other, a)
    if a is b:
        return FALSE
    if a.op is ops.CONST:
        if b.op is ops.CONST:
            return _truth(signed(a) < signed(b))
        return FALSE if a.value == ones(a.width - 1) else logic.negate(slt(b, a.value + 1))
    return logic.holds(make(ops.SLT, 0, (a, b)))


def carry(a: Term, b: Term) -> Term:
    """Whether `a + b` overflows, unsigned."""
    if largest(a) + largest(b) <= ones(a.width):
        return FALSE
    if a.op is ops.CONST is b.op:
        return TRUE
    return logic.holds(make(ops.CARRY, 0, (a, b) if a.id < b.id else (b, a)))


def halves(x: Term) -> tuple[Term, Term]:
    half = x.width // 2
    return extract(x, 0, half), extract(x, half, half)


def add64(a: Term, b: Term) -> Term:
    """A 64-bit sum, in the form that an add and an add-with-carry give."""
    (a0, a1), (b0, b1) = halves(a), halves(b)
    return concat(add(a0, b0), add(a1, b1, words.from_condition(carry(a0, b0))))


def sub64(a: Term, b: Term) -> Term:
    (a0, a1), (b0, b1) = halves(a), halves(b)
    return concat(sub(a0, b0), sub(sub(a1, b1), words.from_condition(ult(a0, b0))))


def address(x: Term) -> Term:
    """A 64-bit word as one linear form, whatever the order of the additions that made it.

    Where the high half adds the carry of `u + v` and the low half is that sum, the two together
    are `u + v` in 64 bits.
    """
    low, high = halves(x)
    result = context().addresses.get((low, high))
    if result is None:
        factors: dict[Term, int] = {}
        constant = collect(high, 1, factors) << 32
        carries = {}
        for term, factor in factors.items():
            operands = _carried(term)
            if operands is not None and factor == 1:
                carries[add(*operands)] = (term, operands)
        summands, pending = [], [low]
        while pending:
            piece = pending.pop()
            if piece in carries:
                term, operands = carries.pop(piece)
                del factors[term]
                pending += operands
            elif piece.op is ops.CONST:
                constant += piece.value
            else:
                summands.append((zext(piece, 64), 1))
        summands.append((concat(const(0), linear(32, list(factors.items()))), 1))
        result = context().addresses[low, high] = linear(64, summands, constant)
    return result


def _carried(term: Term) -> tuple[Term, ...] | None:
    if term.op is ops.SELECT and term.args[1:] == (const(1), const(0)):
        atom, high, low = term.args[0].args
        if atom.op is ops.CARRY and high is TRUE and low is FALSE:
            return atom.args
    return None


def split_offset(x: Term) -> tuple[Term, int]:
    """A word as a base with no constant part, and that constant, signed."""
    factors: dict[Term, int] = {}
    offset = const(collect(x, 1, factors), x.width)
    return linear(x.width, list(factors.items())), signed(offset)
