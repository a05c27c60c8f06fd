"""Terms evaluated on a few dozen inputs at once, so that equal terms find each other.

Equal signatures prove nothing: they only say which question is worth asking. The first samples are
tame, small positive numbers on which hardly any flag is violated. Whatever is not computed within
one lane, such as a load or a float product, is some fixed function of its arguments.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Set
from functools import cache
from typing import Any

import numpy as np

from verifier.terms import Term, ops, var
from verifier.terms.concrete import ALL, digest, mix
from verifier.terms.nans import INFINITY, QUIET, makes_any_nan
from verifier.terms.node import ENTRY_EXEC, MEMORY, UNDEFINED, Table, memoized
from verifier.terms.words import ones

Samples = Any  # an array of uint64, or of truth values for a condition

TAME, SIZE = 12, 96
_SPECIAL = (0, 0, 1, 2, 0xFF, 0x7C00, 0x8000, 0xFFFF, 0x7F800000, 0x7FF00000, 0x7FFFFFFF,
            0x3F800000, 0x80000000, 0xFF800000, 0xFFFFFFFF, 0xFFFFFFFE)  # fmt: skip
_KNOWN = Table[Term, Samples]()


def signature(x: Term) -> Samples:
    known = _KNOWN()
    found = known.get(x)
    if found is None:
        found = known[x] = _compute(x, signature)
    return found


def signature_if(values: Mapping[Term, Samples], changing: int = 0) -> Callable[[Term], Samples]:
    """With other values for some variables. Given a flag, only terms with it depend on them."""
    known = dict(values)

    def of(x: Term) -> Samples:
        if x not in known:
            known[x] = _compute(x, of) if x.flags & changing or not changing else signature(x)
        return known[x]

    return of


def is_flat(x: Term) -> bool:
    """So many terms have a signature that is all but constant, that it says little."""
    samples = signature(x)
    return bool(max((samples == samples[n]).sum() for n in (0, 1)) >= SIZE - 1)


def differ(
    a: Term,
    b: Term,
    where: Term,
    shown: Set[Term],
    same: Mapping[Term, Term],
    implemented: Mapping[Term, Term],
) -> bool:
    """Would a solver that sees only so much tell them apart? False if that cannot be said."""
    if any(x.op in ops.ACROSS or x.op in ops.LOADS or x.op is ops.SET_LANE for x in shown):
        return False
    values: dict[Term, Samples] = {}

    def of(x: Term) -> Samples:
        if x not in values:
            if x in same and same[x] not in implemented:
                values[x] = of(same[x])
            elif x in shown and (x in implemented or (x.op is ops.APPLY and x.operation.allows)):
                raise LookupError
            elif x in shown or not x.args:
                values[x] = _compute(x, of)
            else:
                values[x] = _drawn(x.id, x.width)
        return values[x]

    try:
        ours, theirs, holds = of(a), of(b), of(where)
    except LookupError:
        return False
    if makes_any_nan(a):
        ours, theirs = (without_payloads(x, a.width) for x in (ours, theirs))
    return bool(((ours != theirs) & holds).any())


def without_payloads(samples: Samples, width: int) -> Samples:
    return np.where(samples & ones(width - 1) > INFINITY[width], np.uint64(QUIET[width]), samples)


@cache
def _constant(value: int, width: int) -> Samples:
    return np.full(SIZE, value, np.uint64 if width else bool)


@cache
def _tables() -> tuple[Samples, Samples]:
    return np.arange(SIZE, dtype=np.uint64), np.array(_SPECIAL, np.uint64)


def _drawn(name: Hashable, width: int) -> Samples:
    numbers, special = _tables()
    bits = mix(numbers + (digest(str(name)) >> 1))
    if not width:
        return bits & 1 == 1
    kind = bits >> 60
    bits = np.where(kind < 5, special[bits >> 40 & 15], np.where(kind < 7, bits >> 32 & 63, bits))
    bits[:TAME] = 1 + mix(numbers[:TAME] ^ digest(f"tame {name}")) % 61
    return bits & ones(width)


def _named(x: Term, of: Callable[[Term], Samples]) -> Hashable:
    return (x.op, x.value, str(x.label), *(_fingerprint(arg, of) for arg in x.args))


def _fingerprint(x: Term, of: Callable[[Term], Samples]) -> int:
    return x.id if x.width == MEMORY else int(mix(of(x).astype(np.uint64) + _salts()).sum())


@cache
def _salts() -> Samples:
    return mix(_tables()[0]) >> 1


def _compute(x: Term, of: Callable[[Term], Samples]) -> Samples:
    op = x.op
    if op is ops.CONST:
        return _constant(x.value, x.width)
    if op is ops.VAR:
        return _constant(1, 0) if x is ENTRY_EXEC.args[0] else _drawn(x.id, x.width)
    if op is ops.ITE and (defined := _defined_arm(x)) is not None:
        return of(defined)
    if op in _OPERATIONS:
        return _OPERATIONS[op](x, *map(of, x.args))
    if op is ops.APPLY:
        return _applied(x, of)
    if op in ops.LOADS:
        return _loaded(x, of)
    if op is ops.LANE:
        return _drawn("lane", 5)
    return _constant(0, 0) if op is ops.HIGH else _drawn(_named(x, of), x.width)


def _defined_arm(x: Term) -> Term | None:
    for arm, other in (x.args[1:], x.args[:0:-1]):
        if other.op is ops.VAR and other.flags & UNDEFINED:
            return arm
    return None


def _loaded(x: Term, of: Callable[[Term], Samples]) -> Samples:
    """By dwords, so that a narrow load is a part of a wide one."""
    place = (*(x.id for x in x.args[:-1]), _fingerprint(x.args[-1], of))
    first, shift = divmod(x.value, 4)
    words = _drawn((place, first), 32)
    if shift + x.width // 8 > 4:
        words = words | _drawn((place, first + 1), 32) << 32
    return words >> 8 * shift & ones(x.width)


def _applied(x: Term, of: Callable[[Term], Samples]) -> Samples:
    operation = x.operation
    if operation.allows is not None and operation.evaluate is None:
        return of(operation.allows(*x.args)[0].value)
    args = [of(arg) for arg in x.args]
    exact = operation.define or (operation.allows and not operation.makes_nan)
    if exact and operation.evaluate is not None:
        with np.errstate(all="ignore"):
            return np.asarray(operation.evaluate(*args)).astype(np.uint64 if x.width else bool)
    if (meaning := operation.define or operation.unfold) is not None:
        inputs, term = _spelled_out(meaning, tuple([arg.width for arg in x.args]))
        return signature_if(dict(zip(inputs, args, strict=True)))(term)
    words = [arg.astype(np.uint64) for arg in args]
    if operation.commutes:
        words[:2] = [np.minimum(*words[:2]), np.maximum(*words[:2])]
    bits = digest(operation.name)
    for word in words:
        bits = mix(word ^ bits)
    if x.width in QUIET and words:  # so that comparisons with zero, infinity and NaN differ
        special = np.array([0, 0, INFINITY[x.width], QUIET[x.width]], np.uint64)[bits >> 8 & 3]
        bits = np.where((bits & 7 == 0) & (_tables()[0] >= TAME), special, mix(bits))
    return bits & ones(x.width) if x.width else bits & 1 == 1


@memoized
def _spelled_out(meaning: Callable[..., Term], widths: tuple[int, ...]) -> tuple[list[Term], Term]:
    from verifier.terms.rebuild import as_condition

    inputs = [var(("sampled", n), width) for n, width in enumerate(widths)]
    return inputs, meaning(*map(as_condition, inputs))


def _concat(x: Term, *parts: Samples) -> Samples:
    result = parts[-1]
    for arg, part in zip(x.args[-2::-1], parts[-2::-1], strict=True):
        result = result << arg.width | part
    return result


def _sum(x: Term, *summands: Samples) -> Samples:
    total = _constant(x.value, 64)
    for factor, summand in zip(x.factors, summands, strict=True):
        total = total + (summand if factor == 1 else summand * factor)
    return total & ones(x.width)


def _ashr(x: Term, word: Samples, amount: Samples) -> Samples:
    sign = (word >> x.width - 1) * ones(x.width)
    return (word ^ sign) >> amount ^ sign


def _slt(x: Term, a: Samples, b: Samples) -> Samples:
    sign = 1 << x.args[0].width - 1
    return a ^ sign < b ^ sign


_OPERATIONS: Mapping[ops.Op, Any] = {
    ops.EXTRACT: lambda x, a: a >> x.value & ones(x.width),
    ops.CONCAT: _concat,
    ops.REPEAT: lambda x, a: a * ones(x.width),
    ops.NOT: lambda x, a: a ^ ones(x.width),
    ops.AND: lambda x, a, b: a & b,
    ops.OR: lambda x, a, b: a | b,
    ops.XOR: lambda x, a, b: a ^ b,
    ops.SUM: _sum,
    ops.MUL: lambda x, a, b: a * b & ones(x.width),
    ops.SHL: lambda x, a, b: a << b & ones(x.width),
    ops.LSHR: lambda x, a, b: a >> b,
    ops.ASHR: _ashr,
    ops.EQ: lambda x, a, b: a == b,
    ops.ULT: lambda x, a, b: a < b,
    ops.SLT: _slt,
    ops.CARRY: lambda x, a, b: a ^ ones(x.args[0].width) & ALL < b,
    ops.BIT: lambda x, a: a >> _drawn("lane", 5) & 1 == 1,
    ops.POISON: lambda x, a, _: a,
    **dict.fromkeys((ops.ITE, ops.SELECT, ops.BDD), lambda x, c, a, b: np.where(c, a, b)),
}
