"""Float dot products on concrete lanes.

The manuals give the sum, but not the order of its terms, where it is rounded, or what becomes of
denormals, and processors are known to differ (LLVM pull request 205101). So a result is an interval
that holds all such readings, and the bits in which its ends may differ are disputed.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

Array = Any


class FloatLayout(NamedTuple):
    exponent: int
    fraction: int

    @property
    def bits(self) -> int:
        return 1 + self.exponent + self.fraction

    @property
    def bias(self) -> int:
        return (1 << self.exponent - 1) - 1

    @property
    def least(self) -> float:
        """The least normal number."""
        return 2.0 ** (1 - self.bias)


FORMATS = {
    "F32": FloatLayout(8, 23),
    "F16": FloatLayout(5, 10),
    "BF16": FloatLayout(8, 7),
    "FP8": FloatLayout(4, 3),
    "BF8": FloatLayout(5, 2),
}
_ROUNDINGS = 8  # each product and each partial sum may be off by one unit in its last place


def value(types: tuple[str, str, str], a: Array, b: Array, c: Array) -> Array:
    """`types` name the result and the elements of each source."""
    return _encode(_interval(types, a, b, c)[0], FORMATS[types[0]])


def disputed(types: tuple[str, str, str], a: Array, b: Array, c: Array) -> Array:
    result = FORMATS[types[0]]
    total, error = _interval(types, a, b, c)
    differ = _encode(total - error, result) ^ _encode(total + error, result)
    for shift in (1, 2, 4, 8, 16):
        differ |= differ >> shift
    return np.where(np.isfinite(error), differ, np.uint64((1 << result.bits) - 1))


def _interval(types: tuple[str, str, str], a: Array, b: Array, c: Array) -> tuple[Array, Array]:
    """The sum, and how far from it the result may lie. That is not finite if a term may not be."""
    result, left, right = map(FORMATS.__getitem__, types)
    total = _decode(c, result)
    size, flushed = np.abs(total), np.full_like(total, _ROUNDINGS * result.least)
    for low in range(0, 32, left.bits):
        x, y = _decode(a >> low, left), _decode(b >> low, right)
        denormal = (np.abs(x) < left.least) | (np.abs(y) < right.least)
        total, size = total + x * y, size + np.abs(x * y)
        flushed = flushed + np.where(denormal, np.abs(x * y), 0)
    error = size * _ROUNDINGS * 2.0**-result.fraction + flushed
    return total, np.where(size < 2.0**result.bias, error, np.nan)


def _decode(word: Array, format_: FloatLayout) -> Array:
    """The largest exponent gives a NaN, though FP8 has numbers there too."""
    field = (word >> format_.fraction & (1 << format_.exponent) - 1).astype(np.int32)
    digits = (word & (1 << format_.fraction) - 1) / 2.0**format_.fraction + (field > 0)
    size = np.ldexp(digits, np.maximum(field, 1) - format_.bias)
    signed = np.where(word >> format_.bits - 1 & 1, -size, size)
    return np.where(field > 2 * format_.bias, np.nan, signed)


def _encode(x: Array, format_: FloatLayout) -> Array:
    if format_ == FORMATS["F16"]:
        return x.astype(np.float16).view(np.uint16).astype(np.uint64)
    return x.astype(np.float32).view(np.uint32).astype(np.uint64) >> 32 - format_.bits
