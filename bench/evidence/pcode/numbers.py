"""The pseudocode's typed numbers. Integers are promoted as in C, and floats are rounded exactly."""

from __future__ import annotations

import math
import operator
import re
import struct
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import NamedTuple

from bench.evidence.pcode.syntax import Unsupported

_FRACTION_BITS = {16: 10, 32: 23, 64: 52}
_CODES = {16: "<e", 32: "<f", 64: "<d"}
_ORDER = {"==": operator.eq, "!=": operator.ne, "<>": lambda a, b: a < b or a > b}
_ORDER |= {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.floordiv}
_ARITHMETIC |= {"%": operator.mod, "&": operator.and_, "|": operator.or_, "^": operator.xor}


class Number(NamedTuple):
    bits: int
    width: int
    kind: str = "u"  # `u`, `i` or `f`; `p` is 2 to the power of `bits`, without any rounding

    @property
    def value(self) -> int | float:
        if self.kind == "f":
            data = self.bits.to_bytes(self.width // 8, "little")
            return struct.unpack(_CODES[self.width], data)[0]
        if self.kind == "i" and self.negative:
            return self.bits - (1 << self.width)
        return self.bits

    @property
    def negative(self) -> int:
        return self.bits >> self.width - 1

    @property
    def nan(self) -> bool:
        return self.kind == "f" and math.isnan(self.value)

    @property
    def denormal(self) -> bool:
        return self.kind == "f" and 0 < self.bits % (1 << self.width - 1) < 2 * self.quiet_bit

    @property
    def quiet_bit(self) -> int:
        return 1 << _FRACTION_BITS[self.width] - 1


def integer(value: int, width: int = 32, kind: str = "i") -> Number:
    return Number(value & (1 << width) - 1, width, kind)


def truth(value: object) -> Number:
    return Number(int(bool(value)), 1)


def real(value: float | Fraction, width: int, toward_zero: bool = False) -> Number:
    """A finite value is rounded once, to the nearest even unless `toward_zero`."""
    if not isinstance(value, Fraction) and (value == 0 or not math.isfinite(value)):
        value = math.nan if math.isnan(value) else value
        bits = int.from_bytes(struct.pack(_CODES[width], value), "little")
        return Number(bits, width, "f")
    fraction_bits, size = _FRACTION_BITS[width], abs(Fraction(value))
    bias = (1 << width - fraction_bits - 2) - 1
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent = max(exponent - (size < Fraction(2) ** exponent), 1 - bias)
    steps = size / Fraction(2) ** (exponent - fraction_bits)
    bits = (exponent + bias - 1 << fraction_bits) + (int(steps) if toward_zero else round(steps))
    infinity = 2 * bias + 1 << fraction_bits
    return Number(min(bits, infinity - toward_zero) | (value < 0) << width - 1, width, "f")


def computed(function: Callable[..., float], *args: Number) -> Number:
    """Rounded from the exact value. Python's floats settle infinities and the sign of a zero."""
    values, width = [x.value for x in args], max(x.width for x in args if x.kind == "f")
    if all(map(math.isfinite, values)):
        return real(function(*map(Fraction, values)) or function(*values), width)
    signs = (math.copysign(1, x) if x and math.isfinite(x) else x for x in values)
    return real(function(*signs), width)


@cache
def literal(token: str) -> Number:
    size, digits, suffix = re.fullmatch(r"(?:(\d+)')?(.+?)([ULF]*)", token).groups()
    if "." in digits:
        return real(float(digits), int(size or (32 if suffix else 64)))
    width = int(size or (64 if "L" in suffix else 32))
    return integer(int(digits, 0), width, "u" if "U" in suffix else "i")


def cast(x: Number, width: int, kind: str) -> Number:
    if x.kind == "p":
        return x
    if kind != "F":
        return integer(x.bits if x.kind == "f" else x.value, width, "i" if kind == "I" else "u")
    if x.kind != "f":
        return integer(x.bits, width, "f")
    if not x.nan:
        return real(x.value, width)
    # The pseudocode widens a NaN to ask whether it signals, so a cast keeps the payload.
    old, new = _FRACTION_BITS[x.width], _FRACTION_BITS[width]
    payload = (x.bits & (1 << old) - 1) << new >> old
    return Number(real(math.inf, width).bits | payload | x.negative << width - 1, width, "f")


def unary(sign: str, x: Number) -> Number:
    if sign == "!":
        return truth(not x.bits)
    if x.kind == "f":
        return x._replace(bits=x.bits ^ (sign == "-") << x.width - 1)
    return integer({"-": -x.value, "+": x.value, "~": ~x.value}[sign], x.width, x.kind)


def binary(sign: str, a: Number, b: Number) -> Number:
    if sign == "**" and a.value == 2:
        return Number(max(-2200, min(b.value, 2200)), 0, "p")
    if sign == "*" and b.kind == "p":
        finite = a.value and math.isfinite(a.value)
        return real(Fraction(a.value) * Fraction(2) ** b.bits if finite else a.value, a.width)
    if "f" in (a.kind, b.kind):
        if sign in _ORDER:
            return truth(_ORDER[sign](a.value, b.value))
        if sign not in "+-*":
            raise Unsupported(f"{sign} on floats")
        return computed(_ARITHMETIC[sign], a, b)
    if sign in ("<<", ">>"):
        count, width = min(b.bits, 128), max(a.width, 32)
        return integer(a.value << count if sign == "<<" else a.value >> count, width, a.kind)
    width = max(a.width, b.width, 32)
    kind = "u" if any(x.kind == "u" and x.width == width for x in (a, b)) else "i"
    left, right = (integer(x.value, width, kind).value for x in (a, b))
    if sign in _ORDER:
        return truth(_ORDER[sign](left, right))
    return integer(_ARITHMETIC[sign](left, right), width, kind)


def convert(x: Number, to: str, toward_zero: bool) -> Number:
    """Such as `f32_to_u32`. A conversion to an integer saturates, and takes a NaN to 0."""
    kind, width, value = to[0], int(to[1:]), x.value
    if kind == "f":
        return real(value if x.kind == "f" or not value else Fraction(value), width, toward_zero)
    low = -(1 << width - 1) if kind == "i" else 0
    return integer(0 if x.nan else int(max(low, min(value, low + (1 << width) - 1))), width, kind)


def _whole(rounding: Callable[[float], int]) -> Callable[[Number], Number]:
    def function(x: Number) -> Number:
        value = x.value
        finite = math.isfinite(value)
        return real(math.copysign(rounding(value), value) if finite else value, x.width)

    return function


def _exponent(x: Number) -> Number:
    return integer((x.bits & (1 << x.width - 1) - 1) >> _FRACTION_BITS[x.width])


def _first_bit(x: Number) -> Number:
    return integer((x.bits & -x.bits).bit_length() - 1)


def _extend_from(x: Number, size: Number) -> Number:
    return integer(integer(x.bits, size.bits).value if size.bits else 0, x.width)


FUNCTIONS: dict[str, Callable[..., Number]] = {
    "abs": lambda x: unary("-", x) if x.negative else x,
    "sign": lambda x: truth(x.negative),
    "exponent": _exponent,
    "mantissa": lambda x: real(math.frexp(x.value)[0], x.width),
    "isNAN": lambda x: truth(x.nan),
    "isQuietNAN": lambda x: truth(x.nan and x.bits & x.quiet_bit),
    "isSignalNAN": lambda x: truth(x.nan and not x.bits & x.quiet_bit),
    "cvtToQuietNAN": lambda x: x._replace(bits=x.bits | x.quiet_bit),
    "isEven": lambda x: truth(x.value % 2 == 0),
    "floor": _whole(math.floor),
    "trunc": _whole(math.trunc),
    "fract": lambda x: binary("-", x, FUNCTIONS["floor"](x)),
    "fma": lambda *args: computed(lambda a, b, c: a * b + c, *args),
    "signext": lambda x: integer(x._replace(kind="i").value, 64),
    "signext_from_bit": _extend_from,
    "s_ff1_i32_b32": _first_bit,
    "s_ff1_i32_b64": _first_bit,
}
