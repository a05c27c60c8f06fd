"""AFTER's induction variables as linear functions of BEFORE's, as after strength reduction."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Set
from typing import NamedTuple

from verifier import terms as t
from verifier.core.invariant import Iteration, LoopVariable, Part, Region, View
from verifier.isa.integers import mul64
from verifier.terms import Term
from verifier.terms.node import UNDEFINED
from verifier.terms.poison import poison
from verifier.terms.polynomials import Monomial, Polynomial, modular_difference, term_of
from verifier.terms.strict import frozen, is_poison


class _Stride(NamedTuple):
    """A variable of one word or two, to which each iteration adds the same."""

    words: tuple[LoopVariable, ...]
    entry: Term
    value: Term
    step: Polynomial


def definitions(before: Iteration, after: Iteration, computed: Set[Term]) -> dict[Part, Term]:
    """For those that have no counterpart. `computed` are BEFORE's results."""
    ours, found = list(_strides(before)), dict[Part, Term]()
    for own in _strides(after):
        if any(x.step == own.step and x.entry is own.entry for x in ours):
            continue
        ratios = (
            (x, _ratio(own, x))
            for x in sorted(ours, key=lambda x: x.value.width != own.value.width)
        )
        for other, ratio in ratios:
            if ratio is not None:
                words = _split(_linear(own, other, ratio, computed))
                violated = t.some(is_poison(x.entry) for x in own.words)
                found |= {
                    x.part: poison(y, violated) for x, y in zip(own.words, words, strict=True)
                }
                break
    return found


def _split(x: Term) -> tuple[Term, ...]:
    return t.halves(x) if x.width == 64 else (x,)


def _strides(loop: Iteration) -> Iterator[_Stride]:
    registers: dict[object, list[LoopVariable]] = {}
    for x in loop.variables:
        if x.view is View.BY_LANE and x.part.region is Region.ACTIVE and x.entry.width == 32:
            registers.setdefault(x.part.holder.location[:2], []).append(x)
    for words in registers.values():
        if len(words) <= 2 and all(x.name is not None for x in words):
            entry, value, following = (
                t.concat(*[frozen(getattr(x, field)) for x in words])
                for field in ("entry", "value", "next")
            )
            step = modular_difference(following, value)
            flags = [x.flags for monomial in step for x in monomial]
            if step and not any(x & (loop.own_flag | UNDEFINED) for x in (*flags, entry.flags)):
                yield _Stride(tuple(words), entry, value, step)


def _signed(number: int, width: int) -> int:
    return number - (number >> width - 1 << width)


def _ratio(own: _Stride, other: _Stride) -> Polynomial | None:
    width, theirs = own.value.width, other.value.width
    if len(other.step) == 1:
        ((monomial, divisor),) = other.step.items()
        divisor, ratio = _signed(divisor, theirs), dict[Monomial, int]()
        for x, factor in own.step.items():
            if _signed(factor, width) % divisor or Counter(monomial) - Counter(x):
                return None
            ratio[tuple((Counter(x) - Counter(monomial)).elements())] = (
                _signed(factor, width) // divisor
            )
        return ratio
    first = next(iter(other.step))
    times = _signed(own.step.get(first, 0), width) // _signed(other.step[first], theirs)
    scaled = {x: _signed(factor, theirs) * times % (1 << width) for x, factor in other.step.items()}
    return {(): times} if times and scaled == own.step else None


def _times(x: Term, ratio: Polynomial) -> Term:
    """In the words that IR would compute it in."""
    factor = term_of(ratio, x.width)
    if x.width == 32 or (ratio.keys() == {()} and ratio[()].bit_count() == 1 and ratio[()] > 0):
        return t.mul(x, factor)
    return mul64(x, factor)


def _linear(own: _Stride, other: _Stride, ratio: Polynomial, computed: Set[Term]) -> Term:
    width, sign = own.value.width, t.ashr(other.value, 31)
    extend = t.sext if any(frozen(x) is sign for x in computed) else t.zext
    start, now = (
        _times(extend(x, width) if x.width < width else t.extract(x, 0, width), ratio)
        for x in (other.entry, other.value)
    )
    if width == 32:
        return t.add(t.sub(own.entry, start), now)
    return t.add64(own.entry if start is t.const(0, 64) else t.sub64(own.entry, start), now)
