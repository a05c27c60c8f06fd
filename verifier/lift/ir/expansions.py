"""The sequences by which LLVM computes float functions, over the hardware's operations."""

from __future__ import annotations

import math
import struct
from collections.abc import Callable
from copy import copy
from dataclasses import replace

from verifier import terms as t
from verifier.isa import floats
from verifier.isa.float_formats import infinity
from verifier.isa.floats import Floats, abs_, neg
from verifier.terms import Term

Mark = Callable[[Term], Term]  # gives a step the fast-math flags of what it is a step of
Fused = Callable[[Term, Term, Term], Term]

_ZEROS_AND_INFINITY = 0x260  # classes
# By base: its logarithm to base 2 in two parts, then in two of which the first has 12 bits, and
# the arguments past which a power is 0 and infinite.
_POWERS = {
    math.e: (0x3FB8AA3B, 0x32A5705F, 0x3FB8A000, 0x39A3B295, 0xC2CE8ED0, 0x42B17218),
    10: (0x40549A78, 0x33979A37, 0x40549000, 0x3A2784BC, 0xC23369F4, 0x421A209B),
}
# The same parts of the logarithm of 2 to that base, and the logarithm of 2 ** 32.
_LOGARITHMS = {
    math.e: (0x3F317217, 0x3377D1CF, 0x3F317000, 0x3805FDF4, 0x41B17218),
    10: (0x3E9A209A, 0x3284FBCF, 0x3E9A2000, 0x369A84FB, 0x411A209B),
}
_TOP_12_BITS = 0xFFFFF000


def real(value: float, width: int = 32) -> Term:
    packed = struct.pack({16: "<e", 32: "<f", 64: "<d"}[width], value)
    return t.const(int.from_bytes(packed, "little"), width)


def _either(condition: Term, number: int) -> Term:
    return t.select(condition, t.const(number), t.const(0))


def _below(f: Floats, x: Term, limit: float) -> Term:
    return f.compare("LT", x, real(limit, x.width))


def reciprocal(f: Floats, x: Term) -> Term:
    return f.approximate("rcp", x)


def scaled_quotient(f: Floats, a: Term, b: Term) -> Term:
    """Its steps keep denormals in any mode."""
    g, one = copy(f), real(1, a.width)
    if a.width == 32:
        g.mode = replace(f.mode, f32_denormals_in=True, f32_denormals_out=True)
    below, (above, scaled) = neg(f.div_scale(b, b, a)[0]), f.div_scale(a, b, a)
    inverse = reciprocal(f, neg(below))
    for _ in range(a.width // 32):
        inverse = g.fma(g.fma(below, inverse, one), inverse, inverse)
    quotient = g.mul(above, inverse)
    if a.width == 32:
        quotient = g.fma(g.fma(below, quotient, above), inverse, quotient)
    last = f.div_fmas(g.fma(below, quotient, above), inverse, quotient, scaled)
    return f.arithmetic("div_fixup", last, b, a)


def half_quotient(f: Floats, fused: Fused, a: Term, b: Term) -> Term:
    above, below = f.convert(a, 32), f.convert(b, 32)
    inverse = reciprocal(f, below)
    quotient = f.mul(above, inverse)
    quotient = fused(fused(neg(below), quotient, above), inverse, quotient)
    error = t.and_(f.mul(fused(neg(below), quotient, above), inverse), 0xFF800000)
    return f.arithmetic("div_fixup", f.convert(f.add(error, quotient), 16), b, a)


def refined_quotient(f: Floats, a: Term, b: Term) -> Term:
    inverse = reciprocal(f, b)
    for _ in range(2):
        inverse = f.fma(f.fma(neg(b), inverse, real(1, 64)), inverse, inverse)
    quotient = f.mul(a, inverse)
    return f.fma(f.fma(neg(b), quotient, a), inverse, quotient)


def _parts(f: Floats, x: Term) -> tuple[Term, Term]:
    return f.arithmetic("frexp_mant", x), f.exponent(x, 32)


def normalised_reciprocal(f: Floats, mark: Mark, x: Term) -> Term:
    fraction, exponent = _parts(f, x)
    return mark(f.ldexp(mark(reciprocal(f, fraction)), t.neg(exponent)))


def normalised_quotient(f: Floats, mark: Mark, a: Term, b: Term) -> Term:
    (above, up), (below, down) = _parts(f, a), _parts(f, b)
    return mark(f.ldexp(mark(f.mul(above, mark(reciprocal(f, below)))), t.sub(up, down)))


def fast_quotient(f: Floats, a: Term, b: Term) -> Term:
    """`llvm.amdgcn.fdiv.fast`."""
    scale = t.select(f.compare("GT", abs_(b), real(2.0**96)), real(2.0**-32), real(1))
    return f.mul(scale, f.mul(a, reciprocal(f, f.mul(b, scale))))


def normalised_root(f: Floats, mark: Mark, x: Term) -> Term:
    tiny = _below(f, x, 2.0**-126)
    root = mark(f.approximate("sqrt", mark(f.ldexp(x, _either(tiny, 32)))))
    return mark(f.ldexp(root, _either(tiny, -16)))


def normalised_inverse_root(f: Floats, mark: Mark, x: Term, negated: bool) -> Term:
    tiny, sign = _below(f, x, 2.0**-126), -1 if negated else 1
    scaled = mark(f.mul(x, t.select(tiny, real(2.0**24), real(1))))
    factor = t.select(tiny, real(sign * 2.0**12), real(sign))
    return mark(f.mul(mark(f.approximate("rsq", scaled)), factor))


def _nearest_root(f: Floats, x: Term) -> Term:
    root = nearest = f.approximate("sqrt", x)
    for step, too_far in ((-1, "LE"), (1, "GT")):
        other = t.add(root, step)
        nearest = t.select(f.compare(too_far, f.fma(neg(other), root, x), real(0)), other, nearest)
    return nearest


def _iterated_root(f: Floats, x: Term) -> Term:
    inverse, half = f.approximate("rsq", x), real(0.5, x.width)
    root, slope = f.mul(x, inverse), f.mul(inverse, half)
    error = f.fma(neg(slope), root, half)
    root, slope = f.fma(root, error, root), f.fma(slope, error, slope)
    for _ in range(x.width // 32):
        root = f.fma(f.fma(neg(root), root, x), slope, root)
    return root


def single_root(f: Floats, iterates: bool, x: Term) -> Term:
    tiny = _below(f, x, 2.0**-96)
    x = t.select(tiny, f.mul(x, real(2.0**32)), x)
    root = (_iterated_root if iterates else _nearest_root)(f, x)
    root = t.select(tiny, f.mul(root, real(2.0**-16)), root)
    return t.select(floats.in_classes(x, t.const(_ZEROS_AND_INFINITY)), x, root)


def double_root(f: Floats, x: Term) -> Term:
    tiny = _below(f, x, 2.0**-767)
    x = f.ldexp(x, _either(tiny, 256))
    root = f.ldexp(_iterated_root(f, x), _either(tiny, -128))
    plain = floats.in_classes(x, t.const(_ZEROS_AND_INFINITY))
    return t.concat(
        *(t.select(plain, *pair) for pair in zip(t.halves(x), t.halves(root), strict=True))
    )


def power_of_two(f: Floats, x: Term) -> Term:
    tiny = _below(f, x, -126)
    power = f.approximate("exp", f.add(x, _either(tiny, real(64).value)))
    return f.ldexp(power, _either(tiny, -64))


def power(f: Floats, base: float, fused: Fused | None, overflows: bool, x: Term) -> Term:
    """Without `fused`, the product with the logarithm is made of exact parts."""
    first, second, high, low, least, most = map(t.const, _POWERS[base])
    if fused is None or fused != f.fma:
        top = t.and_(x, _TOP_12_BITS)
        rest, product, mad = f.sub(x, top), f.mul(top, high), fused or unfused(f)
        error = mad(top, low, mad(rest, high, f.mul(rest, low)))
    else:
        product = f.mul(x, first)
        error = f.fma(x, second, f.fma(x, first, neg(product)))
    whole = f.round("RNDNE", product)
    fraction = f.approximate("exp", f.add(f.sub(product, whole), error))
    result = t.select(
        f.compare("LT", x, least), real(0), f.ldexp(fraction, f.to_int(whole, 32, True))
    )
    return t.select(f.compare("GT", x, most), real(math.inf), result) if overflows else result


def unfused(f: Floats) -> Fused:
    return lambda a, b, c: f.add(f.mul(a, b), c)


def rough_power(f: Floats, base: float, x: Term) -> Term:
    return f.approximate("exp", x if base == 2 else f.mul(x, real(math.log2(base), x.width)))


def split_power(f: Floats, x: Term) -> Term:
    """Of ten."""
    return f.mul(*(f.approximate("exp", f.mul(x, t.const(y))) for y in _POWERS[10][2:4]))


def rescaled_power(f: Floats, base: float, x: Term) -> Term:
    limit, step = (0xC217B818, 32) if base == 10 else (0xC2AEAC50, 64)
    tiny = f.compare("LT", x, t.const(limit))
    x = t.select(tiny, f.add(x, real(step)), x)
    result = split_power(f, x) if base == 10 else rough_power(f, base, x)
    return t.select(tiny, f.mul(result, real(base**-step)), result)


def rough_logarithm(f: Floats, base: float, x: Term) -> Term:
    binary = f.approximate("log", x)
    return binary if base == 2 else f.mul(binary, real(1 / math.log2(base), x.width))


def _corrected_logarithm(f: Floats, base: float, fused: Fused | None, x: Term) -> Term:
    if base == 2:
        return f.approximate("log", x)
    y, (first, second, high, low, _) = f.approximate("log", x), map(t.const, _LOGARITHMS[base])
    if fused is None or fused != f.fma:
        top, mad = t.and_(y, _TOP_12_BITS), fused or unfused(f)
        rest = f.sub(y, top)
        result = mad(top, high, mad(rest, high, mad(top, low, f.mul(rest, low))))
    else:
        product = f.mul(y, first)
        result = f.add(product, f.fma(y, second, f.fma(y, first, neg(product))))
    return t.select(f.compare("LT", abs_(y), t.const(infinity(32))), result, y)


def logarithm(f: Floats, base: float, fused: Fused | None, scales: bool, x: Term) -> Term:
    if not scales:
        return _corrected_logarithm(f, base, fused, x)
    tiny, excess = _below(f, x, 2.0**-126), real(32).value if base == 2 else _LOGARITHMS[base][-1]
    result = _corrected_logarithm(f, base, fused, f.ldexp(x, _either(tiny, 32)))
    return f.sub(result, _either(tiny, excess))


def rescaled_logarithm(f: Floats, base: float, fused: Fused | None, x: Term) -> Term:
    tiny = _below(f, x, 2.0**-126)
    binary = f.approximate("log", f.ldexp(x, _either(tiny, 32)))
    excess = _either(tiny, _LOGARITHMS[base][-1] | 1 << 31)
    return (fused or unfused(f))(binary, real(1 / math.log2(base)), excess)


def circular(f: Floats, kind: str, reduces: bool, x: Term) -> Term:
    turns = f.mul(x, real(0.5 / math.pi, x.width))
    return f.approximate(kind, f.arithmetic("fract", turns) if reduces else turns)


def rounded_away(f: Floats, x: Term) -> Term:
    whole, width = f.round("TRUNC", x), x.width
    step = t.select(
        f.compare("GE", abs_(f.sub(x, whole)), real(0.5, width)), real(1, width), real(0, width)
    )
    return f.add(whole, t.concat(floats.magnitude(step), t.extract(x, width - 1, 1)))
