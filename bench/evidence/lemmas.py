"""Each sequence that rests on a lemma, against the operation that it stands for.

The hardware's approximations are drawn from all that the manuals allow: either neighbour of the
exact value, and for doubles any value that is right to 23 bits. The reciprocal of a number whose
fraction is all ones is taken to be the nearest: from the other neighbour, Newton's method does
not round correctly.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from verifier import terms as t
from verifier.contracts.prepare import prepare
from verifier.isa.float_formats import FRACTION_BITS, infinity, sign_bit
from verifier.isa.integers import extend
from verifier.isa.lifter import Context
from verifier.lift.ir import division
from verifier.llvm.loader import file_versions
from verifier.results import Options
from verifier.target import abi
from verifier.target.select import target_for
from verifier.terms import Operation, Term, ops
from verifier.terms.concrete import bits_of, lanes_of
from verifier.terms.evaluate import evaluate
from verifier.terms.functions import Implementation, Lemma
from verifier.terms.node import VARYING, reachable
from verifier.terms.rebuild import as_condition, rebuild, substitute
from verifier.terms.strict import is_poison

Array = Any
_FLOATS = {"half": 16, "float": 32, "double": 64}
_FLUSHED = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"'
_EXACTLY = {
    "rcp": np.reciprocal,
    "rsq": lambda x: 1 / np.sqrt(x),
    "sqrt": np.sqrt,
    "exp": np.exp2,
    "log": np.log2,
}
_DIVISORS = (3, 5, 6, 7, 10, 14, 24, 100, 127, 641, 1000, 65535, 1_000_003, 2**31 - 1, 2**40 + 7)


class Subject(NamedTuple):
    """An instruction on `%a` and `%b`."""

    given: str
    result: str
    text: str
    flushed: bool = False
    digits: int = 0  # the operands are extended from so many bits
    constant: int | None = None  # in place of the second operand

    def __str__(self) -> str:
        notes = ["flushed"] * self.flushed + [f"of {self.digits} bits"] * bool(self.digits)
        notes += [f"by {self.constant}"] * (self.constant is not None)
        return ", ".join([self.text, *notes])


class Finding(NamedTuple):
    lemma: Lemma
    subject: Subject
    samples: int
    worst: int  # the distance from the correctly rounded result, in units of the last place
    witness: tuple[int, ...]

    @property
    def holds(self) -> bool:
        return self.worst <= math.ceil((self.lemma.ulps or 0) - 0.5)


def subjects() -> Iterator[Subject]:
    for kind in _FLOATS:
        texts = [f"fdiv {kind} %a, %b", *(_call(x, kind) for x in ("sqrt", "round"))]
        if kind == "float":
            texts += [f"{x}, !fpmath !{{float 2.5}}" for x in texts[:2]]
        if kind != "double":
            texts += [_call(x + y, kind) for x in ("exp", "log") for y in ("", "2", "10")]
        for text in texts:
            for flushed in {False, kind == "float"}:
                yield Subject(kind, kind, text, flushed)
                if text.startswith("fdiv"):
                    yield Subject(kind, kind, text.replace("%a, %b", "1.0, %a"), flushed)
    yield Subject("double", "half", "fptrunc double %a to half")
    for sign in "us":
        for kind in ("float", "double"):
            yield Subject(kind, "i64", f"fpto{sign}i {kind} %a to i64")
            yield Subject("i64", kind, f"{sign}itofp i64 %a to {kind}")
        for name in ("div", "rem"):
            for digits in (0, 12, 22 + (sign == "s")):
                yield Subject("i32", "i32", f"{sign}{name} i32 %a, %b", digits=digits)
            yield Subject("i64", "i64", f"{sign}{name} i64 %a, %b")
        for bits in (8, 16, 32, 64):
            sizes = (x for x in (*_DIVISORS, 16) if x < 1 << bits - 1)
            for divisor in (x * y for x in sizes for y in {1, -1}):
                kind = f"i{bits}"
                yield Subject(kind, kind, f"{sign}div {kind} %a, %b", constant=divisor)


def _call(name: str, kind: str) -> str:
    return f"call {kind} @llvm.{name}.f{_FLOATS[kind]}({kind} %a)"


def _open_terms(subject: Subject) -> tuple[list[Term], Term]:
    """The operation as IR is lifted, on variables, and where it is poison or undefined.

    Only selection expands a division of 64 bits, and by a variable it does so word by word.
    """
    given, result = subject.given, subject.result
    text = f"define {result} @f({given} noundef %a, {given} noundef %b)"
    text += f" {_FLUSHED * subject.flushed} {{\n"
    text += f"%r = {subject.text.replace('!{float 2.5}', '!0')}\nret {result} %r\n}}\n"
    ((_, function),) = file_versions(text + "!0 = !{float 2.5}\n", "lemma.ll")
    target = target_for(function, "gfx900", None, 22)
    steps = prepare(function, function, target, Options()).before.blocks[0]
    written = next(x.effect for x in steps if x.instruction.text.startswith("%r")).writes[0].value
    arguments = (x for x in reachable([written]) if x.op is ops.VAR)
    written = substitute(written, {x: _operand(subject, x) for x in arguments}, VARYING)
    excused = is_poison(written)
    if (given, result) == ("i64", "i64"):
        context = Context(target, abi.float_mode(function, target))
        kind = division.Kind(context, subject.text[0] == "s", "rem" in subject.text, True)
        a, b = (_operand(subject, t.var(f"argument %{x}", 64)) for x in "ab")
        written = division.divided(kind, a, b)
        if subject.constant is None:
            return list(t.halves(written)), excused
    found = (x for x in reachable([written]) if x.op is ops.APPLY and x.operation.allows)
    return sorted(found, key=lambda x: x.id)[-1:], excused


def _operand(subject: Subject, word: Term) -> Term:
    name, _, position = str(word.label).removeprefix("argument %").partition(", word ")
    bits = _FLOATS.get(subject.given) or int(subject.given[1:])
    value = t.var(name, subject.digits or bits, VARYING)
    if name == "b" and subject.constant is not None:
        value = t.const(subject.constant, bits)
    value = extend(value, bits, subject.text[0] == "s")
    return t.extract(value, 32 * int(position or 0), word.width)


def draw(random: np.random.Generator, width: int, is_float: bool, count: int) -> Array:
    """Any bits, values near powers of two, and for floats those of moderate size."""

    def bits() -> Array:
        return random.integers(0, 1 << width, count, np.uint64)

    def shifts(limit: int) -> Array:
        return random.integers(0, limit, count, np.uint64)

    small = bits() >> shifts(width)
    kinds = [bits(), small, ~small, (np.uint64(1) << shifts(width)) + shifts(5) - np.uint64(2)]
    if is_float:
        fraction, one = FRACTION_BITS[width], infinity(width) >> 1 & infinity(width)
        exponent = np.uint64(one - (8 << fraction)) + (shifts(16) << np.uint64(fraction))
        kinds += [bits() & ~np.uint64(infinity(width)) | exponent] * 3
        kinds += [(bits() >> np.uint64(fraction) << np.uint64(fraction)) + shifts(5) - np.uint64(2)]
        kinds += [np.uint64(one) + (bits() >> np.uint64(width - fraction) >> shifts(fraction))]
    return np.choose(shifts(len(kinds)).astype(int), kinds) & np.uint64((1 << width) - 1)


def _as_floats(x: Array, width: int) -> Array:
    return x.astype(f"u{width // 8}").view(f"f{width // 8}")


def _roughly(
    random: np.random.Generator, kind: str, nearest: Callable[..., Array], width: int, x: Array
) -> Array:
    near = nearest(x).astype(np.uint64)
    size, least = near & np.uint64(sign_bit(width) - 1), 1 << FRACTION_BITS[width]
    if width == 64:
        step = random.integers(-(1 << 29), 1 << 29, len(x))
    else:
        exact = np.abs(_EXACTLY[kind](_as_floats(x, width).astype(np.float64)))
        gap = np.nan_to_num(np.sign(exact - _as_floats(size, width)))
        step = gap.astype(np.int64) * random.integers(0, 2, len(x))
    if kind == "rcp":
        step *= ~x & np.uint64(least - 1) != 0
    normal = (size > 2 * least) & (size < infinity(width) - least)
    return near + (step * normal).astype(np.uint64)


def with_any_approximation(x: Term, random: np.random.Generator) -> Term:
    done: dict[Term, Term] = {}

    def rewritten(y: Term) -> Term:
        if y not in done:
            args = [*map(rewritten, y.args)]
            kind = y.operation.name.split()[0] if y.op is ops.APPLY else ""
            if kind in _EXACTLY:
                rough = partial(_roughly, random, kind, y.operation.evaluate, y.width)
                operation = replace(y.operation, name=f"rough {y.operation.name}", evaluate=rough)
                done[y] = t.apply(replace(operation, simplify=None), y.width, *args)
            else:
                done[y] = rebuild(y, args) if args else as_condition(y)
        return done[y]

    return rewritten(x)


def _distance(subject: Subject, width: int, found: Array, exact: Array) -> Array:
    if subject.result not in _FLOATS:
        return (found != exact).astype(np.uint64)
    top = np.uint64(sign_bit(width))
    ordered = [np.where(x & top, top - (x ^ top) - np.uint64(1), top + x) for x in (found, exact)]
    nans = [x & top - np.uint64(1) > infinity(width) for x in (found, exact)]
    apart = np.maximum(*ordered) - np.minimum(*ordered)
    return np.where(nans[0] | nans[1], (nans[0] != nans[1]) * top, apart)


def check(
    subject: Subject,
    count: int,
    seed: int = 0,
    amend: Callable[[Implementation], Implementation] = lambda way: way,
) -> Iterator[Finding]:
    """`count` is a multiple of 64. One operand of 16 bits is enumerated if it is 65,536 or more."""
    terms, excused = _open_terms(subject)
    for term in terms:
        yield from _checked(subject, term, excused, count, seed, amend)


def _checked(
    subject: Subject,
    term: Term,
    excused: Term,
    count: int,
    seed: int,
    amend: Callable[[Implementation], Implementation],
) -> Iterator[Finding]:
    operation: Operation = term.operation
    assert operation.allows is not None
    random, lanes = np.random.default_rng(seed), lanes_of(count)
    variables = sorted((x for x in reachable([term]) if x.op is ops.VAR), key=lambda x: x.label)
    values = {x: draw(random, x.width, subject.given in _FLOATS, count) for x in variables}
    if [x.width for x in variables] == [16] and count >> 16:
        values[variables[0]] = np.arange(count, dtype=np.uint64) & np.uint64(0xFFFF)

    def run(x: Term) -> Array:
        bits = bits_of(evaluate(x, values, count))
        return lanes.spread(bits) if x.width else lanes.flags(bits)

    exact, counted = run(term), ~run(excused)
    for way in map(amend, operation.allows(*term.args)):
        if way.lemma is not None and way.lemma.ulps is not None:
            found = run(with_any_approximation(way.value, random))
            distance = _distance(subject, term.width, found, exact)
            if subject.flushed:
                distance *= _are_normal([exact, *values.values()], 32)
            unexcused = run(with_any_approximation(way.violated, random)) & ~run(way.only_if)
            distance = np.maximum(distance * counted, unexcused)
            at = int(distance.argmax())
            witness = tuple([int(x[at]) for x in values.values()])
            yield Finding(way.lemma, subject, int(counted.sum()), int(distance[at]), witness)


def _are_normal(values: Sequence[Array], width: int) -> Array:
    """Where denormals are flushed, a bound holds only clear of them."""
    sizes = (x & np.uint64(sign_bit(width) - 1) for x in values)
    return np.logical_and.reduce([x > 2 << FRACTION_BITS[width] for x in sizes])
