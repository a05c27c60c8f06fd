"""A polynomial in what its words lose by wrapping.

Where two addresses are equal for lack of overflow, their difference is then a sum of carries, signs
and high halves. A flag such as `nsw` speaks of just those, and the solver needs no wide adder.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from itertools import product
from math import prod

from verifier.terms import arithmetic, logic, ops, words
from verifier.terms.node import Term, const
from verifier.terms.polynomials import Monomial, Polynomial
from verifier.terms.products import mul_hi_u

_WORD = 1 << 32
_MOST_STEPS = 40
_MOST_MONOMIALS = 200
_MOST_FACTORS = 6  # of a monomial that is opened, which takes exponential time in them


def in_overflows(polynomial: Polynomial, known: Term) -> Term | None:
    """The high word of the polynomial modulo 2 ** 64, if it has no low one.

    A long sum is taken apart at the sums that the condition `known` speaks of.
    """
    sums, current = [*_sums_in(known)], dict(polynomial)
    for _ in range(_MOST_STEPS):
        low = [monomial for monomial, factor in current.items() if factor % _WORD]
        if not low:
            summands = [(_product(x), factor >> 32) for x, factor in current.items()]
            return words.linear(32, summands)
        if max(map(len, low)) > _MOST_FACTORS:
            return None
        atoms = {x for monomial in low for x in monomial}
        youngest = sorted(atoms, key=lambda x: (x.op is not ops.EXTRACT, -x.id))
        found = ((x, _opened(x, sums)) for x in youngest)
        atom, opened = next(((x, y) for x, y in found if y is not None), (None, None))
        if atom is None or opened is None or len(current) > _MOST_MONOMIALS:
            return None
        current = _with(current, atom, opened)
    return None


def _sums_in(known: Term) -> Iterable[Term]:
    for atom in logic.atoms(known):
        for x in atom.args:
            x = x.args[0] if x.op is ops.EXTRACT else x
            if x.op is ops.SUM and x.width == 32:
                yield x


def _opened(x: Term, sums: list[Term]) -> Polynomial | None:
    """The same unsigned number."""
    if x.op is ops.EXTRACT and (x.value, x.width, x.args[0].width) == (0, 31, 32):
        return _of([(x.args[0], 1), (words.extract(x.args[0], 31, 1), -(1 << 31))])
    if x.width != 32:
        return None
    if x.op is ops.MUL:
        return {_ordered(x.args): 1, **_of([(mul_hi_u(*x.args), -_WORD)])}
    if x.op is not ops.SUM:
        return None
    if len(x.args) == 1 and not x.value and x.factors[0] < _WORD // 2:
        return _of([(x.args[0], x.factors[0]), (mul_hi_u(x.args[0], const(x.factors[0])), -_WORD)])
    a = _first_summand(x, sums)
    b = words.sub(x, a)
    if b.op is ops.SUM and not b.value and all(factor >= _WORD // 2 for factor in b.factors):
        b = words.sub(a, x)
        return _of([(a, 1), (b, -1), (_bit(arithmetic.ult(a, b)), _WORD)])
    return _of([(a, 1), (b, 1), (_bit(arithmetic.carry(a, b)), -_WORD)])


def _summands(x: Term) -> set[tuple[Term | None, int]]:
    return {*zip(x.args, x.factors, strict=True), *([(None, x.value)] if x.value else [])}


def _first_summand(x: Term, sums: list[Term]) -> Term:
    inner = [y for y in sums if _summands(y) < _summands(x)]
    if inner:
        return max(inner, key=lambda y: len(_summands(y)))
    positive = [(y, n) for y, n in zip(x.args, x.factors, strict=True) if n < _WORD // 2]
    return words.linear(32, positive[:1]) if positive else const(x.value)


def _bit(condition: Term) -> Term:
    return words.select(condition, const(1, 1), const(0, 1))


def _of(summands: Iterable[tuple[Term, int]]) -> dict[Monomial, int]:
    total: defaultdict[Monomial, int] = defaultdict(int)
    for x, factor in summands:
        total[() if x.op is ops.CONST else (x,)] += factor * (x.value if x.op is ops.CONST else 1)
    return total


def _ordered(factors: Iterable[Term]) -> Monomial:
    return tuple(sorted(factors, key=lambda x: x.id))


def _with(polynomial: Polynomial, atom: Term, opened: Polynomial) -> dict[Monomial, int]:
    """Where the factor has a low word."""
    total: defaultdict[Monomial, int] = defaultdict(int)
    for monomial, factor in polynomial.items():
        opens = factor % _WORD
        choices = [opened.items() if x is atom and opens else [((x,), 1)] for x in monomial]
        for parts in product(*choices):
            multiple = factor * prod(n for _, n in parts)
            total[_ordered(y for x, _ in parts for y in x)] += multiple
    return {x: factor % _WORD**2 for x, factor in total.items() if factor % _WORD**2}


def _product(monomial: Monomial) -> Term:
    """Modulo 2 ** 32. With a sign it is the product that a signed high half is corrected by."""
    result = const(1)
    for x in sorted(monomial, key=lambda x: -x.width):
        if x.width == 1 and result.op is not ops.CONST:
            result = words.sub(const(0), words.mul(result, words.sext(x, 32)))
        else:
            result = words.mul(result, words.zext(words.extract(x, 0, min(x.width, 32)), 32))
    return result
