"""Sums, products, shifts and comparisons.

A sum is kept as a linear form, so constants fold and addresses split into a base and an offset.
Sums of 64 bits are written with carries between 32-bit halves, as the hardware does them, and
`address` recovers the linear form of such a pair.
"""

from __future__ import annotations

from verifier.terms import logic, words
from verifier.terms.lanes import any_lane, mask_bit
from verifier.terms.logic import FALSE, TRUE
from verifier.terms.node import MASK, MASK_HIGH, VARYING, Term, cache, const, make
from verifier.terms.words import HIGH_HALF, concat, extract, ones, parts, word, zext

# A longer sum stays whole inside the next one, so that a chain of additions is not quadratic.
_MOST_SUMMANDS = 12

_addresses: dict[tuple[Term, Term], Term] = cache()


def low_zeros(x: Term) -> int:
    """How many low bits are known to be zero."""
    first = parts(x)[0]
    if first.op == "const":
        return int((first.attr & -first.attr).bit_length()) - 1 if first.attr else first.width
    if x.op == "sum":
        return min(low_zeros(const(x.attr[1], x.width)), *(low_zeros(arg) for arg in x.args))
    return 0


def largest(x: Term) -> int:
    """An upper bound, unsigned."""
    if x.op == "const":
        return int(x.attr)
    if x.op == "concat":
        bound = 0
        for part in reversed(x.args):
            bound = bound << part.width | largest(part)
        return bound
    if x.op == "extract" and x.args[0].op == "sum":
        return min(ones(x.width), largest(x.args[0]) >> int(x.attr))
    if x.op == "sum" and x.attr[0] == (1,):
        return min(ones(x.width), largest(x.args[0]) + int(x.attr[1]))
    if x.op == "lane":
        return 63
    return ones(x.width)


def _collect(x: Term, factor: int, factors: dict[Term, int]) -> int:
    """Add `factor * x` to a linear form, and return the constant part."""
    if x.op == "const":
        return factor * int(x.attr)
    if x.op == "sum" and len(x.args) <= _MOST_SUMMANDS:
        for arg, own in zip(x.args, x.attr[0], strict=True):
            factors[arg] = factors.get(arg, 0) + factor * own
        return factor * int(x.attr[1])
    constant = 0
    if x.op == "concat" and x.args[0].op == "const" and x.args[0].attr:
        constant = x.args[0].attr
        x = concat(const(0, x.args[0].width), *x.args[1:])
    factors[x] = factors.get(x, 0) + factor
    return factor * constant


def linear(width: int, summands: list[tuple[Term, int]], constant: int = 0) -> Term:
    """The sum of `factor * term` over the summands, plus a constant."""
    factors: dict[Term, int] = {}
    for term, factor in summands:
        constant += _collect(term, factor, factors)
    mask = ones(width)
    constant &= mask
    args = sorted((term for term, factor in factors.items() if factor & mask), key=_age)
    if not args:
        return const(constant, width)
    if len(args) == 1:
        only, factor = args[0], factors[args[0]] & mask
        if factor.bit_count() == 1:
            only = shl(only, factor.bit_length() - 1)
            if not constant:
                return only
            if only.op == "const":
                return const(only.attr + constant, width)
            if only.op == "concat" and constant >> low_zeros(only) == 0:
                return words.or_(only, constant)
    return make("sum", width, tuple(args), (tuple(factors[arg] & mask for arg in args), constant))


def _age(term: Term) -> int:
    return term.id


def add(a: Term, *more: Term | int) -> Term:
    return linear(a.width, [(a, 1), *((word(b, a), 1) for b in more)])


def sub(a: Term, b: Term | int) -> Term:
    return linear(a.width, [(a, 1), (word(b, a), -1)])


def neg(a: Term) -> Term:
    return linear(a.width, [(a, -1)])


def mul(a: Term, other: Term | int) -> Term:
    b = word(other, a)
    if a.op == "const":
        a, b = b, a
    if b.op == "const":
        if b.attr.bit_count() == 1:
            return shl(a, b.attr.bit_length() - 1)
        return linear(a.width, [(a, b.attr)])
    return make("mul", a.width, (a, b) if a.id < b.id else (b, a))


def _narrow_sum(x: Term, low: int, width: int) -> Term | None:
    factors, constant = x.attr
    if low == 0 and width not in (8, 16, 32):
        rounded = 8 if width < 8 else 16
        return extract(extract(x, 0, rounded), 0, width) if width < rounded < x.width else None
    if low and (len(x.args) > 1 or low_zeros(x.args[0]) < low):
        return None
    pieces = [extract(arg, low, width) for arg in x.args]
    return linear(width, list(zip(pieces, factors, strict=True)), constant >> low)


def _widen_sum(x: Term, width: int) -> Term | None:
    factors, constant = x.attr
    if factors == (1,) and largest(x.args[0]) + constant <= ones(x.width):
        return add(zext(x.args[0], width), constant)
    return None


def _narrow_product(x: Term, low: int, width: int) -> Term | None:
    if low or width not in (8, 16, 32):
        return None
    return mul(extract(x.args[0], 0, width), extract(x.args[1], 0, width))


words.NARROW.update(sum=_narrow_sum, mul=_narrow_product)
words.WIDEN.update(sum=_widen_sum)


def shift(op: str, x: Term, amount: Term | int) -> Term:
    """`shl`, `lshr` or `ashr`. The amount may have any width; a large one shifts everything out."""
    width = x.width
    if isinstance(amount, Term):
        if amount.op != "const":
            if amount.width > width:
                raise ValueError("the shift amount is wider than the word")
            if x.op == "const" and not x.attr:
                return x
            return make(op, width, (x, zext(amount, width)))
        amount = int(amount.attr)
    if amount == 0:
        return x
    if op == "ashr":
        amount = min(amount, width - 1)
        return words.sext(extract(x, amount, width - amount), width)
    if amount >= width:
        return const(0, width)
    if op == "shl":
        return concat(const(0, amount), extract(x, 0, width - amount))
    return zext(extract(x, amount, width - amount), width)


def shl(x: Term, amount: Term | int) -> Term:
    return shift("shl", x, amount)


def lshr(x: Term, amount: Term | int) -> Term:
    return shift("lshr", x, amount)


def ashr(x: Term, amount: Term | int) -> Term:
    return shift("ashr", x, amount)


def _truth(value: bool) -> Term:
    return TRUE if value else FALSE


def eq(a: Term, other: Term | int) -> Term:
    b = word(other, a)
    if a is b:
        return TRUE
    if a.op == "const":
        a, b = b, a
    if a.op == "const":
        return FALSE
    masks = _masks_differ(a, b)
    if masks is not None:
        return logic.negate(any_lane(masks))
    if b.op != "const":
        return logic.holds(make("eq", 0, (a, b) if a.id < b.id else (b, a)))
    if a.op in ("select", "ite") and _constant_leaves(a, 4):
        return logic.choose(a.args[0], eq(a.args[1], b), eq(a.args[2], b))
    if a.op == "not":
        return eq(a.args[0], words.not_(b))
    if a.op == "concat" and any(part.op == "const" for part in a.args):
        return _eq_around_constants(a, b.attr)
    if a.width == 1 and not b.attr:
        return logic.negate(eq(a, 1))
    return logic.holds(make("eq", 0, (a, b)))


def _constant_leaves(x: Term, depth: int) -> bool:
    if x.op in ("select", "ite") and depth:
        return _constant_leaves(x.args[1], depth - 1) and _constant_leaves(x.args[2], depth - 1)
    return x.op == "const"


def _eq_around_constants(a: Term, value: int) -> Term:
    free, wanted = [], []
    for part in a.args:
        piece = const(value, part.width)
        value >>= part.width
        if part.op != "const":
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
    return TRUE if _WAVE32 else logic.negate(HIGH_HALF)


_WAVE32: dict[None, bool] = cache()


def fix_wave_size(wave_size: int) -> None:
    """Say, before any term is made, whether lanes 32 to 63 exist. Unsaid, they may."""
    if wave_size == 32:
        _WAVE32[None] = True


def ne(a: Term, b: Term | int) -> Term:
    return logic.negate(eq(a, b))


def ult(a: Term, other: Term | int) -> Term:
    b = word(other, a)
    if a is b or (b.op == "const" and not b.attr):
        return FALSE
    if b.op == "const" and (a.op == "const" or largest(a) < b.attr):
        return _truth(largest(a) < b.attr)
    if a.op == "const":
        return FALSE if a.attr == ones(a.width) else logic.negate(ult(b, a.attr + 1))
    if b.op == "const" and b.attr == 1:
        return eq(a, 0)
    return logic.holds(make("ult", 0, (a, b)))


def signed(x: Term) -> int:
    """The value of a constant, read as two's complement."""
    return int(x.attr - (x.attr >> (x.width - 1) << x.width))


def slt(a: Term, other: Term | int) -> Term:
    b = word(other, a)
    if a is b:
        return FALSE
    if a.op == "const":
        if b.op == "const":
            return _truth(signed(a) < signed(b))
        return FALSE if a.attr == ones(a.width - 1) else logic.negate(slt(b, a.attr + 1))
    return logic.holds(make("slt", 0, (a, b)))


def carry(a: Term, b: Term) -> Term:
    """Whether `a + b` overflows, unsigned."""
    if largest(a) + largest(b) <= ones(a.width):
        return FALSE
    if a.op == "const" == b.op:
        return TRUE
    return logic.holds(make("carry", 0, (a, b) if a.id < b.id else (b, a)))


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
    result = _addresses.get((low, high))
    if result is None:
        factors: dict[Term, int] = {}
        constant = _collect(high, 1, factors) << 32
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
            elif piece.op == "const":
                constant += piece.attr
            else:
                summands.append((zext(piece, 64), 1))
        summands.append((concat(const(0), linear(32, list(factors.items()))), 1))
        result = _addresses[low, high] = linear(64, summands, constant)
    return result


def _carried(term: Term) -> tuple[Term, ...] | None:
    if term.op == "select" and term.args[1:] == (const(1), const(0)):
        atom, high, low = term.args[0].args
        if atom.op == "carry" and high is TRUE and low is FALSE:
            return atom.args
    return None


def split_offset(x: Term) -> tuple[Term, int]:
    """A word as a base with no constant part, and that constant, signed."""
    factors: dict[Term, int] = {}
    offset = const(_collect(x, 1, factors), x.width)
    return linear(x.width, list(factors.items())), signed(offset)
