"""The basic float operations in SMT-LIB, from bit-vectors to a bit-vector or a truth value."""

from __future__ import annotations

from collections.abc import Sequence

from verifier.isa.float_formats import (
    FRACTION_BITS,
    Type,
    bias,
    exponent_bits,
    infinity,
    power_of_two,
    quiet_nan,
    sign_bit,
    without_nan_rule,
)

_LESSER = "(ite (or (fp.lt a b) (and (fp.eq a b) (fp.isNegative a))) a b)"
_GREATER = "(ite (or (fp.gt a b) (and (fp.eq a b) (fp.isPositive a))) a b)"
_NUMBER = "(ite (fp.isNaN a) b (ite (fp.isNaN b) a %s))"
_NAN = "(ite (fp.isNaN a) a (ite (fp.isNaN b) b %s))"
_CLAMP = "(ite (fp.leq a {zero}) {zero} (ite (fp.gt a {one}) {one} a))"

# The arguments are `a`, `b` and `c`.
_BODIES = {
    "add": "(fp.add RNE a b)",
    "mul": "(fp.mul RNE a b)",
    "fma": "(fp.fma RNE a b c)",
    "min": _NUMBER % _LESSER,
    "max": _NUMBER % _GREATER,
    "minimum": _NAN % _LESSER,
    "maximum": _NAN % _GREATER,
    "lt": "(fp.lt a b)",
    "le": "(fp.leq a b)",
    "eq": "(fp.eq a b)",
    "clamp": _CLAMP,
    "clamp_dx10": f"(ite (fp.isNaN a) {{zero}} {_CLAMP})",
    "convert": "((_ to_fp{unsigned} {sort}) RNE a)",
    "convert_rtz": "((_ to_fp {sort}) RTZ a)",
    "ceil": "(fp.roundToIntegral RTP a)",
    "floor": "(fp.roundToIntegral RTN a)",
    "trunc": "(fp.roundToIntegral RTZ a)",
    "rndne": "(fp.roundToIntegral RNE a)",
}


def has_text(kind: str) -> bool:
    return without_nan_rule(kind) in _BODIES


def text(kind: str, inputs: Sequence[Type], output: Type, *args: str) -> str:
    names = "abc"[: len(args)]
    body = _BODIES[without_nan_rule(kind)]
    if output.kind == "f":
        width = output.width
        body = body.format(
            zero=_float(_bits(0, width), width),
            one=_float(_bits(power_of_two(0, width), width), width),
            sort=_sort(width),
            unsigned="_unsigned" if inputs[0].kind == "u" else "",
        )
        nans = [_signalling(f"{name}!", width) for name in names if kind.endswith("_ieee")]
        nan = f"(or (fp.isNaN r) {' '.join(nans)} false)"
        number = f"(let ((r! (fp.to_ieee_bv r))) {_flushed('r!', output)})"
        body = f"(let ((r {body})) (ite {nan} {_bits(quiet_nan(width), width)} {number}))"
    elif output.kind != "c":
        body = _to_integer(inputs[0].width, output)
    raw = " ".join(f"({name}! {arg})" for name, arg in zip(names, args, strict=True))
    decoded = " ".join(
        f"({name} {_decoded(f'{name}!', type_)})" for name, type_ in zip(names, inputs, strict=True)
    )
    return f"(let ({raw}) (let ({decoded}) {body}))"


def _bits(value: int, width: int) -> str:
    return f"(_ bv{value} {width})"


def _sort(width: int) -> str:
    return f"{exponent_bits(width)} {FRACTION_BITS[width] + 1}"


def _float(bits: str, width: int) -> str:
    return f"((_ to_fp {_sort(width)}) {bits})"


def _decoded(bits: str, type_: Type) -> str:
    return _float(_flushed(bits, type_), type_.width) if type_.kind == "f" else bits


def _flushed(bits: str, type_: Type) -> str:
    if not type_.flush:
        return bits
    width = type_.width
    tiny = f"(= (bvand {bits} {_bits(infinity(width), width)}) {_bits(0, width)})"
    return f"(ite {tiny} (bvand {bits} {_bits(sign_bit(width), width)}) {bits})"


def _signalling(bits: str, width: int) -> str:
    magnitude = f"(bvand {bits} {_bits(sign_bit(width) - 1, width)})"
    low, high = _bits(infinity(width), width), _bits(quiet_nan(width), width)
    return f"(and (bvugt {magnitude} {low}) (bvult {magnitude} {high}))"


def _to_integer(source: int, output: Type) -> str:
    """Toward zero, saturating, and 0 for a NaN."""
    width, signed = output.width, output.kind == "i"
    digits = width - signed
    limit = _float(_bits(power_of_two(min(digits, bias(source) + 1), source), source), source)
    below = f"(fp.leq a (fp.neg {limit}))" if signed else "(fp.isNegative a)"
    inside = f"((_ fp.to_{'s' if signed else 'u'}bv {width}) RTZ a)"
    number = f"(ite {below} {_bits(signed << digits, width)} {inside})"
    number = f"(ite (fp.geq a {limit}) {_bits((1 << digits) - 1, width)} {number})"
    return f"(ite (fp.isNaN a) {_bits(0, width)} {number})"
