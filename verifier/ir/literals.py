"""The bits of integer and floating-point literals. None stands for text that is no such literal."""

from __future__ import annotations

import re
from fractions import Fraction

from verifier.ir.model import FloatType

_EXPONENT_BITS = {"half": 5, "bfloat": 8, "float": 8, "double": 11, "fp128": 15}
_LETTERS = {"half": "H", "bfloat": "R", "x86_fp80": "K", "fp128": "L", "ppc_fp128": "M"}
_INTEGER = re.compile(r"-?[0-9]{1,4000}|([us])0x([0-9A-Fa-f]+)")
_PATTERN = re.compile(r"(f0x|0x[HRKLM]?)([0-9A-Fa-f]+)")
_DECIMAL = re.compile(r"[0-9]{1,1000}\.[0-9]{0,1000}(?:[eE][-+]?[0-9]{1,4})?")
_HEXADECIMAL = re.compile(r"0x([0-9A-Fa-f]+)\.([0-9A-Fa-f]*)[pP]([-+]?[0-9]{1,5})")
_NAN = re.compile(r"(s?)nan\(0x([0-9A-Fa-f]+)\)")


def integer_bits(text: str, width: int) -> int | None:
    match = _INTEGER.fullmatch(text)
    if match is None:
        return {"true": 1, "false": 0}.get(text) if width == 1 else None
    value = int(match[2], 16) if match[1] else int(text)
    if match[1] == "s":  # LLVM drops the leading zeros, and takes the next bit for the sign
        value -= 1 << value.bit_length() if value else 0
    return value % (1 << width)


def float_bits(text: str, kind: FloatType) -> int | None:
    if match := _PATTERN.fullmatch(text):
        return _from_pattern(match[1], match[2], kind)
    if kind.name not in _EXPONENT_BITS:
        return None
    signed = text.startswith(("+", "-"))
    magnitude = _magnitude(text[signed:], signed, kind)
    return None if magnitude is None else (text[0] == "-") << kind.bits - 1 | magnitude


def _fields(kind: FloatType) -> tuple[int, int]:
    """The width of the fraction, and the bits of infinity."""
    exponent = _EXPONENT_BITS[kind.name]
    fraction = kind.bits - 1 - exponent
    return fraction, (1 << exponent) - 1 << fraction


def _magnitude(text: str, signed: bool, kind: FloatType) -> int | None:
    if _DECIMAL.fullmatch(text):
        return _rounded(Fraction(text), kind)[0]
    if match := _HEXADECIMAL.fullmatch(text):
        scale = Fraction(2) ** (int(match[3]) - 4 * len(match[2]))
        return _rounded(int(match[1] + match[2], 16) * scale, kind)[0]
    fraction, infinity = _fields(kind)
    quiet = 1 << fraction - 1
    if not signed:
        return None
    if match := _NAN.fullmatch(text):
        payload = int(match[2], 16)
        if payload >= quiet or (match[1] and not payload):
            return None
        return infinity | payload | (0 if match[1] else quiet)
    return {"inf": infinity, "qnan": infinity | quiet}.get(text)


def _from_pattern(prefix: str, digits: str, kind: FloatType) -> int | None:
    value = int(digits, 16)
    if prefix == "0x":
        return _from_double(value, kind) if value < 1 << 64 else None
    if prefix not in ("f0x", "0x" + _LETTERS.get(kind.name, "")) or value >> kind.bits:
        return None
    if prefix in ("0xL", "0xM"):  # the low half is written first
        return value >> 64 | value % (1 << 64) << 64 if len(digits) == 32 else None
    return value


def _from_double(bits: int, kind: FloatType) -> int | None:
    """A narrower type is written as the double of the same value, or the same payload."""
    if kind.bits > 64:
        return None
    fraction, infinity = _fields(kind)
    sign, exponent, low = bits >> 63 << kind.bits - 1, bits >> 52 & 0x7FF, bits % (1 << 52)
    if exponent == 0x7FF:
        payload, lost = divmod(low, 1 << 52 - fraction)
        return None if lost else sign | infinity | payload
    value = (low | bool(exponent) << 52) * Fraction(2) ** (max(exponent, 1) - 1075)
    magnitude, exact = _rounded(value, kind)
    return sign | magnitude if exact else None


def _rounded(value: Fraction, kind: FloatType) -> tuple[int, bool]:
    """To nearest, ties to even; and whether nothing was lost."""
    if not value:
        return 0, True
    fraction, infinity = _fields(kind)
    least = 2 - (1 << _EXPONENT_BITS[kind.name] - 1)
    exponent = value.numerator.bit_length() - value.denominator.bit_length()
    exponent = max(exponent - (value < Fraction(2) ** exponent), least)
    units = value / Fraction(2) ** (exponent - fraction)
    bits = (exponent - least << fraction) + round(units)
    return min(bits, infinity), units.denominator == 1 and bits < infinity
