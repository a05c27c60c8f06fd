"""Words as polynomials over the integers, modulo a power of two.

A carry is the difference that it makes, and the high half of a product is the whole less the low
half. So the words of a wide sum or product cancel, in whatever order it was computed.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping
from functools import reduce

from verifier.terms import ops, words
from verifier.terms.node import FALSE, TRUE, Table, Term, const, memoized

Monomial = tuple[Term, ...]  # words, unsigned, oldest first
Polynomial = Mapping[Monomial, int]

_MOST_MONOMIALS = 200
_MOST_FACTORS = 64  # of a monomial, which each squaring doubles
_ALIKE = Table[Hashable, Term]()


def difference(a: Term, b: Term) -> Polynomial:
    """Modulo 2 ** 64, of the two at the top of 64 bits. It is zero where they are equal."""
    scale = 1 << 64 - a.width
    return _total([(_of(a, scale, 64), 1), (_of(b, scale, 64), -1)], 64)


def modular_difference(a: Term, b: Term) -> Polynomial:
    """Modulo 2 ** their width."""
    return _total([(_of(a, 1, a.width), 1), (_of(b, 1, a.width), -1)], a.width)


def term_of(polynomial: Polynomial, width: int) -> Term:
    def product(monomial: Monomial) -> Term:
        factors = (words.zext(words.extract(x, 0, min(x.width, width)), width) for x in monomial)
        return reduce(words.mul, factors, const(1, width))

    return words.linear(width, [(product(x), factor) for x, factor in polynomial.items()])


def signed(number: int, bits: int) -> int:
    """The factor nearest to zero that is the same modulo 2 ** bits."""
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def _total(parts: list[tuple[Polynomial, int]], bits: int) -> Polynomial:
    total: defaultdict[Monomial, int] = defaultdict(int)
    for polynomial, scale in parts:
        for monomial, factor in polynomial.items():
            total[monomial] += factor * scale
    return {x: factor % (1 << bits) for x, factor in total.items() if factor % (1 << bits)}


def _product(a: Polynomial, b: Polynomial, scale: int, bits: int) -> Polynomial | None:
    degree = sum(max(map(len, x), default=0) for x in (a, b))
    if len(a) * len(b) > _MOST_MONOMIALS or degree > _MOST_FACTORS:
        return None
    pairs = (
        (tuple(sorted(x + y, key=lambda z: z.id)), f * g)
        for x, f in a.items()
        for y, g in b.items()
    )
    return _total([({monomial: factor}, scale) for monomial, factor in pairs], bits)


@memoized
def _of(x: Term, scale: int, bits: int) -> Polynomial:
    """`scale * x`. Where that hides what a word loses by wrapping, the word is opened."""
    if x.op is ops.CONST or not scale % (1 << bits):
        return _total([({(): x.value}, scale)], bits)
    found = _wrapped(x, scale, bits) if not (scale << x.width) % (1 << bits) else None
    if found is None:
        found = _exact(x, scale, bits)
    return {(_representative(x),): scale % (1 << bits)} if found is None else found


def _sum(summands: list[tuple[Term, int]], bits: int) -> Polynomial:
    """A negative multiple is that of the word, so that both open it alike."""
    return _total([(_of(x, abs(n), bits), 1 if n > 0 else -1) for x, n in summands], bits)


def _wrapped(x: Term, scale: int, bits: int) -> Polynomial | None:
    width = x.width
    if x.op is ops.SUM:
        factors = (factor - (factor >> width - 1 << width) for factor in x.factors)
        summands = [(y, scale * factor) for y, factor in zip(x.args, factors, strict=True)]
        return _sum([*summands, (const(x.value, width), scale)], bits)
    if x.op is ops.MUL:
        a, b = sorted(x.args, key=_has_carry)
        if _has_carry(b):  # which is a polynomial only at its scale
            return _product(_of(a, 1, width), _of(b, scale, bits), 1, bits)
        return _product(_of(a, 1, width), _of(b, 1, width), scale, bits)
    if x.op is ops.EXTRACT and x.value == 0:
        return _of(x.args[0], scale, bits)
    return None


def _has_carry(x: Term) -> bool:
    return x.op is ops.SUM and any(y.op is ops.SELECT for y in x.args)


def _exact(x: Term, scale: int, bits: int) -> Polynomial | None:
    if x.op is ops.CONCAT:
        starts = (sum(y.width for y in x.args[:n]) for n in range(len(x.args)))
        return _sum([(y, scale << low) for y, low in zip(x.args, starts, strict=True)], bits)
    if x.op is ops.REPEAT:
        return _sum([(x.args[0], signed(scale * words.ones(x.width), bits))], bits)
    if x.op is ops.NOT:
        return _sum([(const(-1, x.width), scale), (x.args[0], -scale)], bits)
    if x.op is ops.EXTRACT and x.value and not scale % (1 << x.value):
        below, within = (words.extract(x.args[0], 0, n) for n in (x.value, x.value + x.width))
        return _sum([(within, scale >> x.value), (below, -scale >> x.value)], bits)
    if x.op is ops.APPLY and x.operation.name == "mul_hi_u" and not scale % (1 << x.width):
        scale, (a, b) = scale >> x.width, x.args
        whole = _product(_of(a, 1, bits), _of(b, 1, bits), scale, bits)
        low = _of(words.mul(a, b), scale, bits)
        return None if whole is None else _total([(whole, 1), (low, -1)], bits)
    return _comparison(x, scale, bits) if x.op is ops.SELECT else None


def _comparison(x: Term, scale: int, bits: int) -> Polynomial | None:
    """A choice of two constants by one comparison."""
    condition, yes, no = x.args
    atom, high, low = condition.args
    simple = {high, low} == {TRUE, FALSE} and yes.op is no.op is ops.CONST
    if not simple or atom.op not in (ops.CARRY, ops.ULT, ops.EQ):
        return None
    (a, b), (yes, no) = atom.args, (yes, no) if high is TRUE else (no, yes)
    step = (yes.value - no.value + (1 << x.width - 1)) % (1 << x.width) - (1 << x.width - 1)
    if (scale << x.width) % (1 << bits):
        step = yes.value - no.value
    if scale * step % (1 << a.width):
        return None
    if atom.op is ops.EQ:
        a, b = words.sub(a, b), const(1, a.width)
    lost = [(a, 1), (b, 1), (words.add(a, b), -1)]
    if atom.op is not ops.CARRY:
        lost = [(words.sub(a, b), 1), (a, -1), (b, 1)]
    return _sum([(no, scale), *((y, sign * scale * step >> a.width) for y, sign in lost)], bits)


def _representative(x: Term) -> Term:
    """The first word that was met with its polynomial."""
    opened = _wrapped(x, 1, x.width) if x.op in (ops.SUM, ops.MUL) else None
    if opened is None:
        return x
    return _ALIKE().setdefault((x.width, frozenset(opened.items())), x)
