"""Words as runs of bits: slices, bitwise operations, choices, and words that are lane masks.

Masks by constants, constant shifts, extensions, SDWA selects and sign modifiers all become
concatenations of slices, so the many ways to move a field meet in one term. A bitwise operation on
a lane mask becomes the ballot of a condition, which is canonical too.
"""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

from verifier.terms import logic
from verifier.terms.logic import FALSE, TRUE
from verifier.terms.node import (
    LANES,
    MASK,
    MASK_HIGH,
    MASK_LOW,
    VARYING,
    Term,
    cache,
    const,
    make,
    permanent,
)

# Whether the symbolic lane is one of 32 to 63.
HIGH_HALF = permanent(logic.holds(make("high", 0, (), None, VARYING)))

# Rules that `arithmetic` adds for its operations: a slice of one, and one with zeros put above it.
NARROW: dict[str, Callable[[Term, int, int], Term | None]] = {}
WIDEN: dict[str, Callable[[Term, int], Term | None]] = {}

_MOST_RUNS = 8

_slices: dict[tuple[Term, int, int], Term] = cache()
_origins: dict[Term, tuple[Term, int]] = cache()
_bits: dict[tuple[Term, int], Term] = cache()


def ones(width: int) -> int:
    return (1 << width) - 1


def parts(x: Term) -> tuple[Term, ...]:
    return x.args if x.op == "concat" else (x,)


def extract(x: Term, low: int, width: int) -> Term:
    """`width` bits of `x`, from bit `low` up."""
    if width == x.width and low == 0:
        return x
    key = (x, low, width)
    result = _slices.get(key)
    if result is None:
        if low < 0 or width <= 0 or low + width > x.width:
            raise ValueError(f"no {width} bits at {low} in a word of {x.width}")
        result = _slices[key] = _extract(x, low, width)
    return result


def _extract(x: Term, low: int, width: int) -> Term:
    op = x.op
    if op == "const":
        return const(x.attr >> low, width)
    if op == "extract":
        return extract(x.args[0], x.attr + low, width)
    if op == "repeat":
        return repeat(x.args[0], width)
    if op == "not":
        return not_(extract(x.args[0], low, width))
    if op == "concat":
        pieces, start = [], 0
        for part in x.args:
            first, last = max(low, start), min(low + width, start + part.width)
            if first < last:
                pieces.append(extract(part, first - start, last - first))
            start += part.width
        return concat(*pieces)
    result = _push(x, low, width)
    if result is None:
        return make("extract", width, (x,), low)
    if result.op == op:
        _origins.setdefault(result, (x, low))
    return result


def _push(x: Term, low: int, width: int) -> Term | None:
    """Slice the operands instead, so that bits which nobody reads drop out of the term."""
    op = x.op
    if op in NARROW:
        return NARROW[op](x, low, width)
    whole_bytes = not (low | width) & 7
    if op in _BITWISE and whole_bytes:
        return _BITWISE[op](extract(x.args[0], low, width), extract(x.args[1], low, width))
    if op in ("ite", "select") and (whole_bytes or x.args[1].op == x.args[2].op == "const"):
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
    if len(joined) == 2 and first.op in WIDEN and joined[1].op == "const" and not joined[1].attr:
        wide = WIDEN[first.op](first, width)
        if wide is not None:
            return wide
    return make("concat", width, tuple(joined))


def _join(low: Term, high: Term) -> Term | None:
    width = low.width + high.width
    if low.op == "const" == high.op:
        return const(low.attr | high.attr << low.width, width)
    if low.op == "not" == high.op:
        inner = _join(low.args[0], high.args[0])
        return None if inner is None else not_(inner)
    if high.op == "repeat" and low.op == "repeat" and low.args == high.args:
        return repeat(high.args[0], width)
    source, start = (high.args[0], high.attr) if high.op == "extract" else _origin(high)
    if start >= low.width:
        start -= low.width
        plain = low.op == "extract" and low.args[0] is source and low.attr == start
        if plain or _slices.get((source, start, low.width)) is low:
            merged = extract(source, start, width)
            return None if merged.op == "concat" else merged
    return None


def _origin(x: Term) -> tuple[Term, int]:
    """The word that this one was sliced from, and at which bit; -1 if none is known."""
    return _origins.get(x, (x, -1))


def repeat(bit: Term, width: int) -> Term:
    """A one-bit word, `width` times."""
    if width == 1:
        return bit
    if bit.op == "const":
        return const(-bit.attr, width)
    return make("repeat", width, (bit,))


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
    if x.op == "const":
        return const(~x.attr, x.width)
    if x.op == "not":
        return x.args[0]
    if x.op == "concat":
        return concat(*[not_(part) for part in x.args])
    half = mask_half(x, x)
    if half is not None:
        return ballot(logic.negate(lane_bit(x, half)), half)
    return make("not", x.width, (x,))


def and_(a: Term, b: Term | int) -> Term:
    return _bitwise("and", a, word(b, a))


def or_(a: Term, b: Term | int) -> Term:
    return _bitwise("or", a, word(b, a))


def xor(a: Term, b: Term | int) -> Term:
    return _bitwise("xor", a, word(b, a))


_BITWISE = {"and": and_, "or": or_, "xor": xor}
_ON_CONDITIONS = {"and": logic.both, "or": logic.either, "xor": logic.differ}
_ON_NUMBERS = {"and": int.__and__, "or": int.__or__, "xor": int.__xor__}


def _bitwise(op: str, a: Term, b: Term) -> Term:
    width = a.width
    if a.op == "const":
        a, b = b, a
    if b.op == "const":
        if a.op == "const":
            return const(_ON_NUMBERS[op](a.attr, b.attr), width)
        if b.attr == 0:
            return b if op == "and" else a
        if b.attr == ones(width):
            return a if op == "and" else b if op == "or" else not_(a)
    if a is b:
        return const(0, width) if op == "xor" else a
    half = None if b.op == "const" else mask_half(a, b)
    if half is not None:
        return ballot(_ON_CONDITIONS[op](lane_bit(a, half), lane_bit(b, half)), half)
    cuts = sorted(_cuts(a) | _cuts(b) | ({32} if width == 64 else set()) | {0, width})
    if 2 < len(cuts) <= _MOST_RUNS + 1:
        spans = [(low, high - low) for low, high in pairwise(cuts)]
        return concat(*[_bitwise(op, extract(a, *span), extract(b, *span)) for span in spans])
    if op == "xor" and "not" in (a.op, b.op):
        return not_(xor(a.args[0], b) if a.op == "not" else xor(a, b.args[0]))
    if a.id > b.id:
        a, b = b, a
    return make(op, width, (a, b))


def _cuts(x: Term) -> set[int]:
    """Where the runs of constant bits in a word begin and end."""
    cuts: set[int] = set()
    start = 0
    for part in parts(x):
        if part.op == "const":
            edges = (part.attr ^ part.attr >> 1) & ones(part.width - 1)
            cuts.update((start, start + part.width))
            while edges:
                cuts.add(start + edges.bit_length())
                edges &= ones(edges.bit_length() - 1)
        start += part.width
    return cuts


def select(condition: Term, a: Term, b: Term) -> Term:
    """A choice that the program computes."""
    return _choice("select", condition, a, b)


def ite(condition: Term, a: Term, b: Term) -> Term:
    """A choice between what was written and what was there before.

    It means the same as `select`, but reading a register looks through these and not through those.
    """
    return _choice("ite", condition, a, b)


def _choice(op: str, condition: Term, a: Term, b: Term) -> Term:
    if condition is TRUE or a is b:
        return a
    if condition is FALSE:
        return b
    if a.width != b.width:
        raise ValueError(f"a choice between {a.width} and {b.width} bits")
    if a.width == 0:
        return logic.choose(condition, a, b)
    if op == "select":
        leaf = condition
        while leaf.args:
            leaf = leaf.args[1]
        if leaf is FALSE:
            condition, a, b = logic.negate(condition), b, a
    elif b.op == "ite" and b.args[1] is a:
        return _choice(op, logic.either(condition, b.args[0]), a, b.args[2])
    return make(op, a.width, (condition, a, b), None, (a.flags | b.flags) & (MASK | LANES))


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
    if atom.op == "bit" and high is TRUE and low is FALSE and not atom.args[0].flags & VARYING:
        return atom.args[0]
    return make("ballot", 32, (condition,), half, MASK_HIGH if half else MASK_LOW, VARYING)


def lane_bit(x: Term, half: int) -> Term:
    """The symbolic lane's bit of a 32-bit word, given that the lane lies in that half."""
    key = (x, half)
    result = _bits.get(key)
    if result is None:
        result = _bits[key] = _lane_bit(x, half)
    return result


def _lane_bit(x: Term, half: int) -> Term:
    op = x.op
    if op == "ballot" and x.attr == half:
        return x.args[0]
    if op == "const" and x.attr in (0, ones(32)):
        return TRUE if x.attr else FALSE
    if op == "const" and x.attr >> 31:
        return logic.negate(lane_bit(not_(x), half))
    if op == "not":
        return logic.negate(lane_bit(x.args[0], half))
    if op in _ON_CONDITIONS:
        return _ON_CONDITIONS[op](lane_bit(x.args[0], half), lane_bit(x.args[1], half))
    if op in ("ite", "select"):
        return logic.choose(x.args[0], lane_bit(x.args[1], half), lane_bit(x.args[2], half))
    if op == "concat" and (bit := _bit_of_runs(x, half)) is not None:
        return bit
    return logic.holds(make("bit", 0, (x,), None, VARYING))


def _bit_of_runs(x: Term, half: int) -> Term | None:
    """For a lane mask that had some of its lanes set, cleared or flipped by a constant."""
    result, start, masks = FALSE, 0, False
    for part in x.args:
        inner = part.args[0] if part.op == "not" else part
        source, low = (inner.args[0], inner.attr) if inner.op == "extract" else _origin(inner)
        if part.op == "const":
            bit = lane_bit(const(part.attr << start), half)
        elif low == start and source.width == 32:
            masks |= bool(source.flags & MASK)
            own = lane_bit(source if inner is part else not_(source), half)
            bit = logic.both(own, lane_bit(const(ones(part.width) << start), half))
        else:
            return None
        result, start = logic.either(result, bit), start + part.width
    return result if masks else None
