"""AFTER's induction variables as linear functions of BEFORE's, as after strength reduction."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Set
from itertools import chain, islice, product
from typing import NamedTuple

from verifier import terms as t
from verifier.core.invariant import Iteration, LoopVariable, Part, Region, View
from verifier.isa.integers import mul64
from verifier.search.signatures import TAME, signature, signature_if
from verifier.terms import TRUE, Term, ops, polynomials
from verifier.terms.logic import exists
from verifier.terms.node import UNDEFINED, reachable
from verifier.terms.poison import poison
from verifier.terms.polynomials import Monomial, Polynomial, difference, modular_difference, term_of
from verifier.terms.rebuild import substitute
from verifier.terms.strict import frozen, is_poison
from verifier.terms.words import ones

_MOST_TRIED = 200


class _Stride(NamedTuple):
    """A variable of one word or two, to which each iteration adds the same."""

    words: tuple[LoopVariable, ...]
    entry: Term
    value: Term
    step: Polynomial
    samples: list[int]  # of the step


class _Progressions:
    """BEFORE's results that follow from its induction variables alone, by how they start."""

    def __init__(self, loop: Iteration, strides: list[_Stride], computed: list[Term]) -> None:
        own, words = loop.own_flag, [x for stride in strides for x in stride.words]
        first, self._next = (
            signature_if({x.value: signature(frozen(getattr(x, end))) for x in words}, own)
            for end in ("entry", "next")
        )
        follows: dict[Term, bool] = {x.value: True for x in words}
        plain = [x for x in computed if x.flags & own]
        for x in sorted(reachable(plain, own), key=lambda x: x.id):
            if x not in follows:
                below = (follows.get(y, not y.flags & own) for y in x.args)
                follows[x] = x.op in ops.LANE_WISE and all(below)
        self._starting: dict[bytes, list[Term]] = {}
        for x in filter(follows.get, plain):
            self._starting.setdefault(first(x).tobytes(), []).append(x)

    def like(self, own: _Stride) -> tuple[Term, ...] | None:
        starts = (signature(frozen(x.entry)).tobytes() for x in own.words)
        for words in islice(product(*(self._starting.get(x, ()) for x in starts)), _MOST_TRIED):
            whole = t.concat(*words)
            if (self._next(whole) - signature(whole) & ones(whole.width)).tolist() == own.samples:
                return words
        return None


def definitions(before: Iteration, after: Iteration, computed: Set[Term]) -> dict[Part, Term]:
    """For those that have no counterpart. `computed` are BEFORE's results."""
    ours, found = list(_strides(before)), dict[Part, Term]()
    new = [
        own
        for own in _strides(after)
        if not any(x.samples == own.samples and x.entry is own.entry for x in ours)
    ]
    plain = sorted({frozen(x) for x in computed if new and x.width == 32}, key=lambda x: x.id)
    by_signature: dict[bytes, list[Term]] = {}
    for x in plain:
        by_signature.setdefault(signature(x).tobytes(), []).append(x)
    progressions: dict[int, _Progressions] = {}  # of variables that need no extension to the width
    for own in new:
        if (width := own.value.width) not in progressions:
            wide = [x for x in ours if x.value.width >= width]
            progressions[width] = _Progressions(before, wide, plain if wide else [])
        nearest = sorted(ours, key=lambda x: x.value.width != own.value.width)
        ratios = ((x, _ratio(own, x)) for x in nearest)
        linear = (_linear(own, x, ratio, by_signature) for x, ratio in ratios if ratio)
        if words := progressions[width].like(own) or next(linear, None):
            violated = t.some(_lasting_poison(x, after) for x in own.words)
            found |= {x.part: poison(y, violated) for x, y in zip(own.words, words, strict=True)}
    return found


def _lasting_poison(x: LoopVariable, loop: Iteration) -> Term:
    """That of its start, and that of its step."""
    of_step = t.negate(exists(t.negate(is_poison(x.next)), loop.own_flag))
    return t.either(is_poison(x.entry), of_step)


def _split(x: Term) -> tuple[Term, ...]:
    return t.halves(x) if x.width == 64 else (x,)


def _strides(loop: Iteration) -> Iterator[_Stride]:
    registers: dict[object, list[LoopVariable]] = {}
    for x in loop.variables:
        if x.view is View.BY_LANE and x.part.region is Region.ACTIVE and x.entry.width == 32:
            location = x.part.holder.location
            registers.setdefault((location.storage, location.register), []).append(x)
    for words in registers.values():
        if len(words) <= 2 and all(x.name is not None for x in words):
            entry, value, following = (
                t.concat(*[frozen(getattr(x, field)) for x in words])
                for field in ("entry", "value", "next")
            )
            step = modular_difference(following, value)
            flags = [x.flags for monomial in step for x in monomial]
            if step and not any(x & (loop.own_flag | UNDEFINED) for x in (*flags, entry.flags)):
                samples = signature(t.sub(following, value)).tolist()
                yield _Stride(tuple(words), entry, value, step, samples)


def _ratio(own: _Stride, other: _Stride) -> Polynomial | None:
    return _constant_ratio(own, other) or _quotient(own, other)


def _constant_ratio(own: _Stride, other: _Stride) -> Polynomial | None:
    """From a tame sample, on which nothing wraps, or else from one that can be divided by."""
    width, theirs = own.value.width, other.value.width
    modulus, steps = 1 << min(width, theirs), list(zip(own.samples, other.samples, strict=True))
    tame = (
        polynomials.signed(a, width) // polynomials.signed(b, theirs) for a, b in steps[:TAME] if b
    )
    odd = (
        polynomials.signed(a * pow(b, -1, modulus) % modulus, min(width, theirs))
        for a, b in steps
        if b & 1
    )
    ratio = next(chain(tame, odd), 0)
    fits = not any((a - ratio * b) % modulus for a, b in steps)
    return {(): ratio} if ratio and fits else None


def _quotient(own: _Stride, other: _Stride) -> Polynomial | None:
    """By a step of one monomial."""
    if len(other.step) != 1:
        return None
    ((monomial, factor),) = other.step.items()
    divisor, ratio = polynomials.signed(factor, other.value.width), dict[Monomial, int]()
    for x, multiple in own.step.items():
        quotient, rest = divmod(polynomials.signed(multiple, own.value.width), divisor)
        if rest or Counter(monomial) - Counter(x):
            return None
        ratio[tuple((Counter(x) - Counter(monomial)).elements())] = quotient
    return ratio


def _times(x: Term, ratio: Polynomial) -> Term:
    """In the words that IR would compute it in."""
    factor = term_of(ratio, x.width)
    if x.width == 32 or (ratio.keys() == {()} and ratio[()].bit_count() == 1 and ratio[()] > 0):
        return t.mul(x, factor)
    return mul64(x, factor)


def _linear(
    own: _Stride, other: _Stride, ratio: Polynomial, computed: Mapping[bytes, list[Term]]
) -> tuple[Term, ...]:
    """A narrower variable is extended as BEFORE extends it, or else in the way that cannot wrap."""

    def as_computed(x: Term) -> Term | None:
        alike = computed.get(signature(x).tobytes(), ())
        return next((y for y in alike if not difference(x, y)), None)

    unsigned, signed = (_split(_extended(own, other, ratio, x)) for x in (t.zext, t.sext))
    counts = unsigned[-1].op is ops.CONST  # and would break its own `nuw` if it had a sign
    has_sign = as_computed(t.ashr(other.value, 31)) or (
        not counts and _stops_at_sign(other.words[0])
    )
    words = signed if has_sign and signature(unsigned[-1]).tobytes() not in computed else unsigned
    return tuple([as_computed(x) or x for x in words])


def _stops_at_sign(x: LoopVariable) -> bool:
    ends = (t.const(1 << 31), t.const((1 << 31) - 1))
    return any(substitute(is_poison(x.next), {x.value: y}, x.value.flags) is TRUE for y in ends)


def _extended(
    own: _Stride, other: _Stride, ratio: Polynomial, extend: Callable[[Term, int], Term]
) -> Term:
    width = own.value.width
    falls = width == 64 and all(factor < 0 for factor in ratio.values())
    ratio = {x: -factor for x, factor in ratio.items()} if falls else ratio
    start, now = (
        _times(extend(x, width) if x.width < width else t.extract(x, 0, width), ratio)
        for x in (other.entry, other.value)
    )
    if width == 32:
        return t.add(t.sub(own.entry, start), now)
    back, on = (t.add64, t.sub64) if falls else (t.sub64, t.add64)
    return on(own.entry if start is t.const(0, 64) else back(own.entry, start), now)
