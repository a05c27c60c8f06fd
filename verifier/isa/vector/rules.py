"""What a lane-wise opcode computes, apart from how its operands are encoded.

A signature lists the results, then the sources, by these types:

    b16 b32 b64   bits, or an integer     f16 f32 f64   a float, with neg, abs, omod and clamp
    i64           a literal is signed     s16 s32       bits that take neg and abs on their sign
    2b16 2f16 2b32 2f32   a packed pair   mix           an f32, or an f16 that is converted
    iu32          32 bits, and above them one that says whether they hold signed numbers
    m             this lane's bit of a mask
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from verifier.terms import Term

Compute = Callable[..., Any]  # a term for each source in; a term, or one for each result, out


class Rule(NamedTuple):
    results: tuple[str, ...]
    sources: tuple[str, ...]
    compute: Compute | None  # None for an uninterpreted function
    floating: bool = False  # `compute` takes a `Floats` first
    clamped: Compute | None = None  # what an integer opcode computes with the clamp bit
    violations: Mapping[str, Callable[..., Term]] | None = None  # of value flags, from the sources
    exact: bool = True  # False if concrete values are only stand-ins


def rule(signature: str, compute: Compute | None, **more: Any) -> Rule:
    results, sources = signature.split("=")
    return Rule(tuple(results.split()), tuple(sources.split()), compute, **more)


def float_rule(signature: str, compute: Compute, **more: Any) -> Rule:
    return rule(signature, compute, floating=True, **more)


def reversed_rule(original: Rule) -> Rule:
    """The same with the first two sources exchanged. For integer rules."""

    def swapped(compute: Compute) -> Compute:
        return lambda a, b, *rest: compute(b, a, *rest)

    first, second, *others = original.sources
    return original._replace(
        sources=(second, first, *others),
        compute=original.compute and swapped(original.compute),
        clamped=original.clamped and swapped(original.clamped),
        violations={flag: swapped(test) for flag, test in (original.violations or {}).items()},
    )


def width_of(type_: str) -> int:
    """The bits that a value of this type takes up in a register."""
    if type_ in ("m", "mix"):
        return 32 * (type_ == "mix")
    return int(type_[-2:]) * (2 if type_[0] == "2" else 1)
