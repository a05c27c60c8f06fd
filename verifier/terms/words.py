"""The normal form of words: slices, bitwise operations, choices, lane masks and sums.

Masks by constants, constant shifts, extensions, SDWA selects and sign modifiers all become
concatenations of slices, so the many ways to move a field meet in one term. A bitwise operation on
a lane mask becomes the ballot of a condition, which is canonical too. A sum is a linear form, so
constants fold and addresses split into a base and an offset. Each of these rules calls the others.
"""

from __future__ import annotations

from itertools import pairwise

from verifier.terms import logic, ops
from verifier.terms.node import (
    FALSE,
    HIGH_HALF,
    LANES,
    MASK,
    MASK_HIGH,
    MASK_LOW,
    TRUE,
    VARYING,
    Term,
    const,
    context,
    make,
)
from verifier.terms.ops import Op

# A longer sum stays whole inside the next one, so that a chain of additions is not quadratic.
_MOST_SUMMANDS = 12
_MOST_RUNS = 8


def ones(width: int) -> int:
    return (1 << width) - 1


def parts(x: Term) -> tuple[Term, ...]:
    return x.args if x.op is ops.CONCAT else (x,)


def extract(x: Term, low: int, width: int) -> Term:
    """`width` bits of `x`, from bit `low` up."""
    if width == x.width and low == 0:
        return x
    key = (x, low, width)
    result = context().slices.get(key)
    if result is None:
        if low < 0 or width <= 0 or low + width > x.width:
            raise ValueError(f"no {width} bits at {low} in a word of {x.width}")
        result = context().slices[key] = _extract(x, low, width)
    return result


def _extract(x: Term, low: int, width: int) -> Term:
    op = x.op
    if op is ops.CONST:
        return const(x.value >> low, width)
    if op is ops.EXTRACT:
        return extract(x.args[0], x.value + low, width)
    if op is ops.REPEAT:
        return repeat(x.args[0], width)
    if op is ops.NOT:
        return not_(extract(x.args[0], low, width))
    if op is ops.CONCAT:
        pieces, start = [], 0
        for part in x.args:
            first, last = max(low, start), min(low + width, start + part.width)
            if first < last:
                pieces.append(extract(part, first - start, last - first))
            start += part.width
        return concat(*pieces)
    result = _push(x, low, width)
    if result is None:
        return make(ops.EXTRACT, width, (x,), low)
    if result.op is op:
        context().origins.setdefault(result, (x, low))
    return result


def _push(x: Term, low: int, width: int) -> Term | None:
    """Slice the operands instead, so that bits which nobody reads drop out of the term."""
    op = x.op
    if op is ops.SUM:
        return _narrow_sum(x, low, width)
    if op is ops.MUL:
        return _narrow_product(x, low, width)
    whole_bytes = not (low | width) & 7
    if op in _BITWISE and whole_bytes:
        return _BITWISE[op](extract(x.args[0], low, width), extract(x.args[1], low, width))
    if op in (ops.ITE, ops.SELECT) and (whole_bytes or x.args[1].op is x.args[2].op is ops.CONST):
        return _choice(op, x.args[0], *(extract(arm, low, width) for arm in x.args[1:]))
    return None


def concat(*words: Term) -> Term:
    """The words side by side, lowest first."""
    joined: list[Term] = []
    for word in words:
        for part in parts(word):
            while joined and (merged := _join(joined[-1], part)) is not None:
                joined.pop()
                part = merged
            joined.append(part)
    if len(joined) == 1:
        return joined[0]
    width = sum(part.width for part in joined)
    if width > 64:
        raise ValueError("words have at most 64 bits")
    first = joined[0]
    if (
        len(joined) == 2
        and first.op is ops.SUM
        and joined[1].op is ops.CONST
        and not joined[1].value
    ):
        wide = _widen_sum(first, width)
        if wide is not None:
            return wide
    return make(ops.CONCAT, width, tuple(joined))


def _join(low: Term, high: Term) -> Term | None:
    width = low.width + high.width
    if low.op is ops.CONST is high.op:
        return const(low.value | high.value << low.width, width)
    if low.op is ops.NOT is high.op:
        inner = _join(low.args[0], high.args[0])
        return None if inner is None else not_(inner)
    if high.op is ops.REPEAT and (low.args[0] if low.op is ops.REPEAT else low) is high.args[0]:
        return repeat(high.args[0], width)
    source, start = (high.args[0], high.value) if high.op is ops.EXTRACT else origin(high)
    if start >= low.width:
        start -= low.width
        plain = low.op is ops.EXTRACT and low.args[0] is source and low.value == start
        if plain or context().slices.get((source, start, low.width)) is low:
            merged = extract(source, start, width)
            return None if merged.op is ops.CONCAT else merged
    return None


def origin(x: Term) -> tuple[Term, int]:
    """The word that this one was sliced from, and at which bit; -1 if none is known."""
    return context().origins.get(x, (x, -1))


def repeat(bit: Term, width: int) -> Term:
    """A one-bit word, `width` times."""
    if width == 1:
        return bit
    if bit.op is ops.CONST:
        return const(-bit.value, width)
    return make(ops.REPEAT, width, (bit,))


def zext(x: Term, width: int) -> Term:
    return x if x.width == width else concat(x, const(0, width - x.width))


def sext(x: Term, width: int) -> Term:
    if x.width == width:
        return x
    return concat(x, repeat(extract(x, x.width - 1, 1), width - x.width))


def insert(x: Term, low: int, field: Term) -> Term:
    """`x` with `field` in place of its bits from `low` up."""
    high = low + field.width
    below = [extract(x, 0, low)] if low else []
    above = [extract(x, high, x.width - high)] if high < x.width else []
    return concat(*below, field, *above)


def word(x: Term | int, like: Term) -> Term:
    if isinstance(x, int):
        return const(x, like.width)
    if x.width != like.width:
        raise ValueError(f"operands of {like.width} and {x.width} bits")
    return x


def not_(x: Term) -> Term:
    if x.op is ops.CONST:
        return const(~x.value, x.width)
    if x.op is ops.NOT:
        return x.args[0]
    if x.op is ops.CONCAT:
        return concat(*[not_(part) for part in x.args])
    half = mask_half(x, x)
    if half is not None:
        return ballot(logic.negate(lane_bit(x, half)), half)
    return make(ops.NOT, x.width, (x,))


def and_(a: Term, b: Term | int) -> Term:
    return _bitwise(ops.AND, a, word(b, a))


def or_(a: Term, b: Term | int) -> Term:
    return _bitwise(ops.OR, a, word(b, a))


def xor(a: Term, b: Term | int) -> Term:
    return _bitwise(ops.XOR, a, word(b, a))


_BITWISE = {ops.AND: and_, ops.OR: or_, ops.XOR: xor}
_ON_CONDITIONS = {ops.AND: logic.both, ops.OR: logic.either, ops.XOR: logic.differ}
_ON_NUMBERS = {ops.AND: int.__and__, ops.OR: int.__or__, ops.XOR: int.__xor__}


def _bitwise(op: Op, a: Term, b: Term) -> Term:
    width = a.width
    if a.op is ops.CONST:
        a, b = b, a
    if b.op is ops.CONST:
        if a.op is ops.CONST:
            return const(_ON_NUMBERS[op](a.value, b.value), width)
        if b.value == 0:
            return b if op is ops.AND else a
        if b.value == ones(width):
            return a if op is ops.AND else b if op is ops.OR else not_(a)
    if a is b:
        return const(0, width) if op is ops.XOR else a
    half = None if b.op is ops.CONST else mask_half(a, b)
    if half is not None:
        return ballot(_ON_CONDITIONS[op](lane_bit(a, half), lane_bit(b, half)), half)
    cuts = sorted(_cuts(a) | _cuts(b) | ({32} if width == 64 else set()) | {0, width})
    if 2 < len(cuts) <= _MOST_RUNS + 1:
        spans = [(low, high - low) for low, high in pairwise(cuts)]
        return concat(*[_bitwise(op, extract(a, *span), extract(b, *span)) for span in spans])
    if op is ops.XOR and ops.NOT in (a.op, b.op):
        return not_(xor(a.args[0], b) if a.op is ops.NOT else xor(a, b.args[0]))
    if a.id > b.id:
        a, b = b, a
    return make(op, width, (a, b))


def _cuts(x: Term) -> set[int]:
    """Where the runs of constant bits in a word begin and end."""
    cuts: set[int] = set()
    start = 0
    for part in parts(x):
        if part.op is ops.CONST:
            edges = (part.value ^ part.value >> 1) & ones(part.width - 1)
            cuts.update((start, start + part.width))
            while edges:
                cuts.add(start + edges.bit_length())
                edges &= ones(edges.bit_length() - 1)
        start += part.width
    return cuts


def select(condition: Term, a: Term, b: Term) -> Term:
    """A choice that the program computes."""
    return _choice(ops.SELECT, condition, a, b)


def ite(condition: Term, a: Term, b: Term) -> Term:
    """A choice between what was written and what was there before.

    It means the same as `select`, but reading a register looks through these and not through those.
    """
    return _choice(ops.ITE, condition, a, b)


def _choice(op: Op, condition: Term, a: Term, b: Term) -> Term:
    if condition is TRUE or a is b:
        return a
    if condition is FALSE:
        return b
    if a.width != b.width:
        raise ValueError(f"a choice between {a.width} and {b.width} bits")
    if a.width == 0:
        return logic.choose(condition, a, b)
    if op is ops.SELECT:
        leaf = condition
        while leaf.args:
            leaf = leaf.args[1]
        if leaf is FALSE:
            condition, a, b = logic.negate(condition), b, a
    elif b.op is ops.ITE and b.args[1] is a:
        return _choice(op, logic.either(condition, b.args[0]), a, b.args[2])
    return make(op, a.width, (condition, a, b), 0, None, (a.flags | b.flags) & (MASK | LANES))


def from_condition(condition: Term, width: int = 32) -> Term:
    """1 or 0."""
    return select(condition, const(1, width), const(0, width))


def mask_half(a: Term, b: Term) -> int | None:
    """Which 32 lanes two wave-wide words are masks of, if either is known to be one."""
    flags = (a.flags | b.flags) & (MASK | VARYING)
    return 0 if flags == MASK_LOW else 1 if flags == MASK_HIGH else None


def ballot(condition: Term, half: int) -> Term:
    """The 32-bit word whose bit i is the condition in lane 32 * half + i."""
    condition = logic.cofactor(condition, HIGH_HALF.args[0], bool(half))
    if not condition.flags & VARYING:
        return select(condition, const(-1), const(0))
    atom, high, low = condition.args
    if atom.op is ops.BIT and high is TRUE and low is FALSE and not atom.args[0].flags & VARYING:
        return atom.args[0]
    return make(ops.BALLOT, 32, (condition,), half, None, MASK_HIGH if half else MASK_LOW, VARYING)


def lane_bit(x: Term, half: int) -> Term:
    """The symbolic lane's bit of a 32-bit word, given that the lane lies in that half."""
    key = (x, half)
    result = context().bits.get(key)
    if result is None:
        result = context().bits[key] = _lane_bit(x, half)
    return result


def _lane_bit(x: Term, half: int) -> Term:
    op = x.op
    if op is ops.BALLOT and x.value == half:
        return x.args[0]
    if op is ops.CONST and x.value in (0, ones(32)):
        return TRUE if x.value else FALSE
    if op is ops.CONST and x.value >> 31:
        return logic.negate(lane_bit(not_(x), half))
    if op is ops.NOT:
        return logic.negate(lane_bit(x.args[0], half))
    if op in _ON_CONDITIONS:
        return _ON_CONDITIONS[op](lane_bit(x.args[0], half), lane_bit(x.args[1], half))
    if op in (ops.ITE, ops.SELECT):
        return logic.choose(x.args[0], lane_bit(x.args[1], half), lane_bit(x.args[2], half))
    if op is ops.CONCAT and (bit := _bit_of_runs(x, half)) is not None:
        return bit
    return logic.holds(make(ops.BIT, 0, (x,), add=VARYING))


def _bit_of_runs(x: Term, half: int) -> Term | None:
    """For a lane mask that had some of its lanes set, cleared or flipped by a constant."""
    result, start, masks = FALSE, 0, False
    for part in x.args:
        inner = part.args[0] if part.op is ops.NOT else part
        source, low = (inner.args[0], inner.value) if inner.op is ops.EXTRACT else origin(inner)
        if part.op is ops.CONST:
            bit = lane_bit(const(part.value << start), half)
        elif low == start and source.width == 32:
            masks |= bool(source.flags & MASK)
            own = lane_bit(source if inner is part else not_(source), half)
            bit = logic.both(own, lane_bit(const(ones(part.width) << start), half))
        else:
            return None
        result, start = logic.either(result, bit), start + part.width
    return result if masks else None


def shift_left(x: Term, amount: int) -> Term:
    if amount >= x.width:
        return const(0, x.width)
    return concat(const(0, amount), extract(x, 0, x.width - amount)) if amount else x


def low_zeros(x: Term) -> int:
    """How many low bits are known to be zero."""
    first = parts(x)[0]
    if first.op is ops.CONST:
        return int((first.value & -first.value).bit_length()) - 1 if first.value else first.width
    if x.op is ops.SUM:
        return min(low_zeros(const(x.value, x.width)), *(low_zeros(arg) for arg in x.args))
    return 0


def largest(x: Term) -> int:
    """An upper bound, unsigned."""
    if x.op is ops.CONST:
        return x.value
    if x.op is ops.CONCAT:
        bound = 0
        for part in reversed(x.args):
            bound = bound << part.width | largest(part)
        return bound
    if x.op is ops.EXTRACT and x.args[0].op is ops.SUM:
        return min(ones(x.width), largest(x.args[0]) >> x.value)
    if x.op is ops.SUM and x.factors == (1,):
        return min(ones(x.width), largest(x.args[0]) + x.value)
    if x.op is ops.LANE:
        return 63
    if x.op is ops.APPLY and x.operation.bound is not None:
        return x.operation.bound(*map(largest, x.args))
    return ones(x.width)


def collect(x: Term, factor: int, factors: dict[Term, int]) -> int:
    """Add `factor * x` to a linear form, and return the constant part."""
    if x.op is ops.CONST:
        return factor * x.value
    if x.op is ops.SUM and len(x.args) <= _MOST_SUMMANDS:
        for arg, own in zip(x.args, x.factors, strict=True):
            factors[arg] = factors.get(arg, 0) + factor * own
        return factor * x.value
    constant = 0
    if x.op is ops.CONCAT and x.args[0].op is ops.CONST and x.args[0].value:
        constant = x.args[0].value
        x = concat(const(0, x.args[0].width), *x.args[1:])
    factors[x] = factors.get(x, 0) + factor
    return factor * constant


def linear(width: int, summands: list[tuple[Term, int]], constant: int = 0) -> Term:
    """The sum of `factor * term` over the summands, plus a constant."""
    factors: dict[Term, int] = {}
    for term, factor in summands:
        constant += collect(term, factor, factors)
    mask = ones(width)
    constant &= mask
    args = sorted((term for term, factor in factors.items() if factor & mask), key=_age)
    if not args:
        return const(constant, width)
    if len(args) == 1:
        only, factor = args[0], factors[args[0]] & mask
        if factor.bit_count() == 1:
            only = shift_left(only, factor.bit_length() - 1)
            if not constant:
                return only
            if only.op is ops.CONST:
                return const(only.value + constant, width)
            if only.op is ops.CONCAT and constant >> low_zeros(only) == 0:
                return or_(only, constant)
    return make(ops.SUM, width, tuple(args), constant, tuple([factors[x] & mask for x in args]))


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
    if a.op is ops.CONST:
        a, b = b, a
    if b.op is ops.CONST:
        if b.value.bit_count() == 1:
            return shift_left(a, b.value.bit_length() - 1)
        return linear(a.width, [(a, b.value)])
    return make(ops.MUL, a.width, (a, b) if a.id < b.id else (b, a))


def _narrow_sum(x: Term, low: int, width: int) -> Term | None:
    factors, constant = x.factors, x.value
    if low == 0 and width not in (8, 16, 32):
        rounded = 8 if width < 8 else 16
        return extract(extract(x, 0, rounded), 0, width) if width < rounded < x.width else None
    if low and (len(x.args) > 1 or low_zeros(x.args[0]) < low):
        return None
    pieces = [extract(arg, low, width) for arg in x.args]
    return linear(width, list(zip(pieces, factors, strict=True)), constant >> low)


def _widen_sum(x: Term, width: int) -> Term | None:
    factors, constant = x.factors, x.value
    if factors == (1,) and largest(x.args[0]) + constant <= ones(x.width):
        return add(zext(x.args[0], width), constant)
    return None


def _narrow_product(x: Term, low: int, width: int) -> Term | None:
    if low or width not in (8, 16, 32):
        return None
    return mul(extract(x.args[0], 0, width), extract(x.args[1], 0, width))
