"""Integer reductions over the active lanes, of one word or two."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce

from verifier import terms as t
from verifier.isa import integers
from verifier.isa.lifter import Lifter, Meaning
from verifier.terms import Term

Words = tuple[Term, ...]

KINDS = ("add", "sub", "and", "or", "xor", "min", "max", "umin", "umax")
_BITWISE = {"and": t.and_, "or": t.or_, "xor": t.xor}
_OF_WORDS: dict[str, Callable[..., Term]] = {
    "add": t.add, "min": integers.smin, "max": integers.smax, "umin": integers.umin,
    "umax": integers.umax,
}  # fmt: skip


def _words(x: Term) -> Words:
    return t.halves(x) if x.width == 64 else (x,)


def _chosen(condition: Term, a: Words, b: Words) -> Words:
    return tuple([t.select(condition, x, y) for x, y in zip(a, b, strict=True)])


def _identity(kind: str, bits: int) -> Words:
    top = 1 << bits - 1
    return _words(t.const({"and": -1, "umin": -1, "min": top - 1, "max": top}.get(kind, 0), bits))


def _joined(kind: str, a: Words, b: Words) -> Words:
    if kind in _BITWISE:
        return tuple(map(_BITWISE[kind], a, b))
    if len(a) == 1:
        return (_OF_WORDS[kind](a[0], b[0]),)
    x, y = t.concat(*a), t.concat(*b)
    if kind == "add":
        return _words(t.add64(x, y))
    below = (t.ult if kind[0] == "u" else t.slt)(x, y)
    return _chosen(below, a, b) if kind.endswith("min") else _chosen(below, b, a)


def _repeated(kind: str, value: Words, count: Term) -> Words:
    """Of a value that so many lanes hold, one at least."""
    if kind not in ("add", "xor"):
        return value
    factor = t.and_(count, 1) if kind == "xor" else count
    if len(value) == 1:
        return (t.mul(value[0], factor),)
    return _words(integers.mul64(t.concat(*value), t.zext(factor, 64)))


def differs(active: Term, value: Sequence[Term]) -> Term:
    """Do two of the lanes hold different values?"""
    first = t.first_lane(active)
    return t.any_lane(t.both(active, t.some(t.ne(x, t.at(x, first)) for x in value)))


def _by_lane(kind: str, wave_size: int, active: Term, value: Words) -> list[Words]:
    neutral = _identity(kind, 32 * len(value))
    given = [t.ite(active, x, y) for x, y in zip(value, neutral, strict=True)]
    return [tuple([t.at(x, t.const(lane)) for x in given]) for lane in range(wave_size)]


def total(kind: str, wave_size: int, active: Term, value: Words) -> Words:
    """`sub` takes each value from zero. The form for equal values is the one that LLVM computes."""
    if kind == "sub":
        added = t.concat(*total("add", wave_size, active, value))
        return _words(t.neg(added) if added.width == 32 else t.sub64(t.const(0, 64), added))
    count = t.add(*[integers.popcount(t.ballot(active, n)) for n in range(wave_size // 32)])
    first = tuple([t.at(x, t.first_lane(active)) for x in value])
    each = reduce(partial(_joined, kind), _by_lane(kind, wave_size, active, value))
    return _chosen(differs(active, value), each, _repeated(kind, first, count))


def prefix(kind: str, wave_size: int, active: Term, value: Words, below: Term) -> Words:
    """Of the active lanes below this one, whose number is `below`."""
    neutral = _identity(kind, 32 * len(value))
    lanes = enumerate(_by_lane(kind, wave_size, active, value))
    lower = (_chosen(t.ult(t.const(lane), t.LANE), x, neutral) for lane, x in lanes)
    same = _repeated(kind, value, below)
    if kind not in ("add", "xor"):
        same = _chosen(t.eq(below, 0), neutral, value)
    return _chosen(differs(active, value), reduce(partial(_joined, kind), lower), same)


def _reduce(kind: str, bits: int, lifter: Lifter) -> None:
    """The last operand is only a hint for its expansion."""
    value = _words(lifter.read(1, bits))
    lifter.write(0, list(total(kind, lifter.wave_size, lifter.active(), value)))


MEANINGS: dict[str, Meaning] = {
    f"WAVE_REDUCE_{kind.upper()}_PSEUDO_{letter}{bits}": partial(_reduce, kind, bits)
    for kind in KINDS
    for letter in "BIU"
    for bits in (32, 64)
}
