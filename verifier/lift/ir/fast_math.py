"""Fast-math flags, and the other ways in which LLVM leaves a float operation open.

An open operation lists the terms that may compute it. A proof picks one for BEFORE, and a concrete
run counts no bit in which they differ.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

from verifier import terms as t
from verifier.isa import floats
from verifier.isa.float_formats import infinity
from verifier.isa.float_mode import encode
from verifier.isa.lifter import Context
from verifier.lift.ir import limbs
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.limbs import Limbs
from verifier.terms import Operation, Term, ops
from verifier.terms.functions import Implementation

# With one of these the result need not be near the exact one.
LICENCES = frozenset({"reassoc", "contract", "arcp", "afn"})
FAST = LICENCES | {"nnan", "ninf", "nsz"}
_BY_ATTRIBUTE = {
    "no-nans": {"nnan"},
    "no-infs": {"ninf"},
    "no-signed-zeros": {"nsz"},
    "approx-func": {"afn"},
    "unsafe": LICENCES | {"nsz"},
}
_INFINITIES = {16: (infinity(16), infinity(32) >> 16), 32: (infinity(32),), 64: (infinity(64),)}
_UNDER = "a result under"


def implied_by(attributes: Mapping[str, str]) -> frozenset[str]:
    """The flags that a function's attributes give to each of its float operations."""
    stated = (y for x, y in _BY_ATTRIBUTE.items() if attributes.get(f"{x}-fp-math") == "true")
    return frozenset[str]().union(*stated)


def setting(context: Context) -> str:
    """For the name of an operation that depends on the mode and the processor."""
    return f"{context.target.mcpu} in mode {encode(context.mode):#x}"


def widened(real: str, x: Term) -> Term:
    """A bfloat as the float that it is the top of."""
    return t.concat(t.const(0, 16), x) if real == "bfloat" else x


def exclude(c: Computation, real: str, *values: Term) -> None:
    """`nnan` and `ninf`."""
    for flag, excluded in (("nnan", floats.is_nan), ("ninf", floats.is_infinite)):
        if flag in c.flags:
            c.poison_if(t.some(excluded(widened(real, x)) for x in values))


def left_open(
    name: str, ways: Callable[..., Sequence[Term]], *args: Term, width: int = 0, **more: Any
) -> Term:
    """`name` must hold all that the ways depend on, such as the mode."""

    def allows(*given: Term) -> list[Implementation]:
        return [Implementation(way) for way in dict.fromkeys(ways(*given))]

    return t.apply(Operation(name, allows=allows, **more), width or args[0].width, *args)


def flags_of(x: Term) -> tuple[frozenset[str], Term]:
    """The flags that a result was given by `flagged`, and its value."""
    name = x.operation.name if x.op is ops.APPLY else ""
    if not name.startswith(_UNDER):
        return frozenset(), x
    return frozenset(name.partition(";")[0].split()[3:]), x.args[0]


def flagged(
    c: Computation, x: Term, others: Callable[[Term], Sequence[Term]] | None = None
) -> Term:
    """A result under the instruction's flags. `others` gives what they allow in its place."""
    flags = c.flags & (LICENCES | {"nsz"})
    if not flags:
        return x
    name = f"{_UNDER} {' '.join(sorted(flags))}; {setting(c.context)}"
    loose = _anything if flags & LICENCES else _sign_of_zero(x.width)

    def ways(value: Term) -> list[Term]:
        return [value, *(others(value) if others else ())]

    return left_open(name, ways, x, disputed=loose)


def passed_on(c: Computation, real: str, value: Limbs) -> Limbs:
    """Of a select or a phi."""
    exclude(c, real, limbs.word(value))
    c.flags -= LICENCES
    return limbs.of(flagged(c, limbs.word(value)))


def _anything(x: Any) -> Any:
    return x | (1 << 64) - 1


@cache
def _sign_of_zero(width: int) -> Callable[[Any], Any]:
    """That of an operand is as free as a result's, and a division makes an infinity of it."""
    sign = 1 << width - 1
    sizes = (0, *_INFINITIES.get(width, ()))
    return lambda x: sum((x & sign - 1 == size).astype(x.dtype) for size in sizes) * sign
