"""Float operations on concrete lanes.

Arguments are widened to doubles, which is exact. A double holds more than twice the digits of a
single, so rounding a sum, product, quotient or root once more gives the correctly rounded result.
A fused multiply-add needs more care.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from verifier.isa.float_formats import (
    FRACTION_BITS,
    Type,
    bias,
    infinity,
    quiet_nan,
    sign_bit,
    without_nan_rule,
)

Array = Any

_UP, _DOWN = 1, 2
_EXACT_FMA_BITS = 2 * (1024 + 1074)  # from the largest product of doubles down to the least


def compute(kind: str, inputs: Sequence[Type], output: Type, args: Sequence[Array]) -> Array:
    values = [_decode(bits, type_) for bits, type_ in zip(args, inputs, strict=True)]
    plain = without_nan_rule(kind)
    if output.rounding:
        result = _directed(kind, output, values)
    elif plain in _BY_WIDTH:
        result = _BY_WIDTH[plain](inputs[0].width, *values)
    else:
        result = _PLAIN[plain](*values)
    if kind.endswith("_ieee"):
        for bits in args:
            result = np.where(_signalling(bits, output.width), np.nan, result)
    return _encode(result, output)


def unsure_quiet_bit(width: int, a: Array, b: Array) -> Array:
    """Outside IEEE mode, AMD's min and max pass one of two NaNs through, and LLVM's quiet it."""
    nans = np.minimum(a & sign_bit(width) - 1, b & sign_bit(width) - 1) > infinity(width)
    unsure = nans & (_signalling(a, width) | _signalling(b, width))
    return np.where(unsure, quiet_nan(width) ^ infinity(width), 0)


def _signalling(bits: Array, width: int) -> Array:
    magnitude = bits & sign_bit(width) - 1
    return (magnitude > infinity(width)) & (magnitude < quiet_nan(width))


def _flushed(bits: Array, type_: Type) -> Array:
    if not type_.flush:
        return bits
    return np.where(bits & infinity(type_.width) == 0, bits & sign_bit(type_.width), bits)


def _decode(bits: Array, type_: Type) -> Array:
    if type_.kind == "c":
        return bits
    size = type_.width // 8
    return _flushed(bits, type_).astype(f"u{size}").view(f"{type_.kind}{size}").astype(np.float64)


def _encode(x: Array, type_: Type) -> Array:
    size = type_.width // 8
    if type_.kind == "c":
        return x
    if type_.kind == "f":
        bits = x.astype(f"f{size}").view(f"u{size}").astype(np.uint64)
        return np.where(np.isnan(x), np.uint64(quiet_nan(type_.width)), _flushed(bits, type_))
    limits = np.iinfo(f"{type_.kind}{size}")
    whole = np.clip(np.where(np.isnan(x), 0, x), limits.min, limits.max)
    return whole.astype(np.int64).astype(np.uint64)


def _fma(width: int, a: Array, b: Array, c: Array, scale: Array = 0) -> Array:
    """`(a * b + c) * 2 ** scale`, in a double that rounds as the exact value would."""
    if width == 64:
        return _double_fma(a, b, c, scale)
    # The product is exact. Rounding the sum to odd keeps what the second rounding needs to know.
    product = a * b
    total = product + c
    share = total - product
    error = (product - (total - share)) + (c - share)
    inexact = np.isfinite(total) & (error != 0) & (total.view(np.uint64) & 1 == 0)
    odd = np.where(inexact, np.nextafter(total, np.copysign(np.inf, error)), total)
    return np.ldexp(odd, scale)


def _double_fma(a: Array, b: Array, c: Array, scale: Array) -> Array:
    """numpy has no wider type, so MPFR computes each lane exactly, and it is rounded once."""
    import gmpy2  # slow to import, and most functions have no such operation

    exact = gmpy2.context(precision=_EXACT_FMA_BITS)
    lanes = zip(*(x.tolist() for x in np.broadcast_arrays(a, b, c, scale)), strict=True)
    return np.array([float(exact.mul(exact.fma(x, y, z), 2.0**n)) for x, y, z, n in lanes])


def _directed(kind: str, output: Type, values: Sequence[Array]) -> Array:
    """A sum, product or conversion that rounds up, down or toward zero."""
    import gmpy2

    # It never rounds. The mode gives the sign of a sum that is zero.
    sign = gmpy2.RoundDown if output.rounding == _DOWN else gmpy2.RoundToNearest
    exact = gmpy2.context(precision=_EXACT_FMA_BITS, round=sign)
    operation = getattr(exact, "plus" if kind == "convert" else kind)
    narrow, results = np.dtype(f"f{output.width // 8}").type, []
    for lane in zip(*(x.tolist() for x in np.broadcast_arrays(*values)), strict=True):
        true = operation(*map(gmpy2.mpfr, lane))
        near = narrow(float(true))
        up = output.rounding == _UP or (output.rounding != _DOWN and true < 0)
        if float(near) < true if up else float(near) > true:
            near = np.nextafter(near, narrow(np.inf if up else -np.inf))
        results.append(float(near))
    return np.array(results)


def _minimum(a: Array, b: Array) -> Array:
    return np.where(a == b, np.where(np.signbit(a), a, b), np.minimum(a, b))


def _min(a: Array, b: Array) -> Array:
    return np.where(np.isnan(a), b, np.where(np.isnan(b), a, _minimum(a, b)))


def _max(a: Array, b: Array) -> Array:
    return -_min(-a, -b)


def _clamp(x: Array) -> Array:
    return np.where(x <= 0, 0.0, np.minimum(x, 1.0))


def _toward_zero(x: Array) -> Array:
    near = x.astype(np.float16)
    return np.where(np.abs(near) > np.abs(x), np.nextafter(near, np.float16(0)), near)


def _away_from_zero(x: Array) -> Array:
    return np.where(np.abs(x - np.trunc(x)) == 0.5, np.trunc(x) + np.sign(x), np.rint(x))


def _fract(width: int, x: Array) -> Array:
    return np.minimum(x - np.floor(x), 1 - 2.0 ** -(FRACTION_BITS[width] + 1))


def _sine(turns: Array) -> Array:
    """The argument is reduced exactly, so whole quarters of a turn give exact values."""
    near = turns - np.rint(turns)
    folded = np.where(np.abs(near) > 0.25, np.copysign(0.5, near) - near, near)
    return np.where(turns == 0, turns, np.sin(2 * np.pi * folded))


def _exponent(width: int, x: Array) -> Array:
    """The biased exponent field."""
    field = np.maximum(np.frexp(x)[1] - 1 + bias(width), 0)
    return np.where(x == 0, 0, np.where(np.isfinite(x), field, 2 * bias(width) + 1))


def _div_scale(width: int, x: Array, below: Array, above: Array) -> tuple[Array, Array]:
    """`x`, which is one of the two, scaled for `above / below`; and if the quotient is scaled."""
    step, gap, least = (64, 96, 2.0**-126) if width == 32 else (128, 768, 2.0**-1022)
    huge = _exponent(width, above) - _exponent(width, below) >= gap
    tiny_reciprocal, tiny_quotient = np.abs(1 / below) < least, np.abs(above / below) < least
    cases = [
        ((above == 0) | (below == 0), np.nan, False),
        (huge, np.where(x == below, np.ldexp(x, step), x), True),
        (np.abs(below) < least, np.ldexp(x, step), False),
        (tiny_reciprocal & tiny_quotient, np.where(x == below, np.ldexp(x, -step), x), True),
        (tiny_reciprocal, np.ldexp(x, -step), False),
        (tiny_quotient, np.where(x == above, np.ldexp(x, step), x), True),
        (_exponent(width, above) <= FRACTION_BITS[width] + (width == 64), np.ldexp(x, step), False),
    ]
    conditions, values, flags = zip(*cases, strict=True)
    return np.select(conditions, values, x), np.select(conditions, flags, False)


def _div_fmas(width: int, a: Array, b: Array, c: Array, scaled: Array) -> Array:
    """Undoes `_div_scale`: a large quotient was scaled down, and a small one up."""
    step = 64 if width == 32 else 128
    return _fma(width, a, b, c, np.where(scaled, np.where(np.abs(c) >= 1, step, -step), 0))


def _div_fixup(width: int, quotient: Array, below: Array, above: Array) -> Array:
    special = ~(np.isfinite(above) & np.isfinite(below)) | (above == 0) | (below == 0)
    gap = _exponent(width, above) - _exponent(width, below)
    size = np.where(np.isfinite(quotient), quotient, np.inf)
    if width > 16:
        size = np.where(gap < -bias(width) - FRACTION_BITS[width] - 1, 0.0, size)
    return np.where(special, above / below, np.copysign(size, above / below))


def _legacy_zero(a: Array, b: Array) -> Array:
    return (a == 0) | (b == 0)


_PLAIN: dict[str, Callable[..., Array]] = {
    "add": np.add,
    "mul": np.multiply,
    "mul_legacy": lambda a, b: np.where(_legacy_zero(a, b), 0.0, a * b),
    "fma_legacy": lambda a, b, c: np.where(_legacy_zero(a, b), c, _fma(32, a, b, c)),
    "min": _min,
    "max": _max,
    "minimum": _minimum,
    "maximum": lambda a, b: -_minimum(-a, -b),
    "lt": np.less,
    "le": np.less_equal,
    "eq": np.equal,
    "clamp": _clamp,
    "clamp_dx10": lambda x: np.where(np.isnan(x), 0.0, _clamp(x)),
    "convert": lambda x: x,
    "convert_rtz": _toward_zero,
    "ceil": np.ceil,
    "floor": np.floor,
    "trunc": np.trunc,
    "rndne": np.rint,
    "ldexp": lambda x, n: np.ldexp(x, np.clip(n, -4096, 4096).astype(np.int32)),
    "frexp_mant": lambda x: np.frexp(x)[0],
    "frexp_exp": lambda x: np.where(np.isfinite(x), np.frexp(x)[1], 0),
    "rcp": lambda x: 1 / x,
    "rsq": lambda x: 1 / np.sqrt(x),
    "sqrt": np.sqrt,
    "exp": np.exp2,
    "log": np.log2,
    "quotient": np.divide,
    "remainder": np.fmod,
    "power": np.power,
    "square root": np.sqrt,
    "nearest integer": _away_from_zero,
    "power of 2": np.exp2,
    "power of e": np.exp,
    "power of 10": lambda x: 10.0**x,
    "logarithm to 2": np.log2,
    "logarithm to e": np.log,
    "logarithm to 10": np.log10,
    "sine": np.sin,
    "cosine": np.cos,
    "sin": _sine,
    "cos": lambda x: _sine(0.25 - np.abs(x - np.rint(x))),
}
_BY_WIDTH: dict[str, Callable[..., Array]] = {
    "fma": _fma,
    "fract": _fract,
    "div_scale": lambda *args: _div_scale(*args)[0],
    "div_scaled": lambda *args: _div_scale(*args)[1],
    "div_fmas": _div_fmas,
    "div_fixup": _div_fixup,
}
