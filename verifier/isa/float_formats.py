"""The three IEEE formats, and the types of a float operation's arguments and result."""

from __future__ import annotations

from typing import NamedTuple

FRACTION_BITS = {16: 10, 32: 23, 64: 52}


class Type(NamedTuple):
    kind: str  # f for a float, i or u for an integer, c for a condition
    width: int
    flush: bool = False  # a denormal becomes a zero of its sign
    rounding: int = 0  # of a result, as MODE has it: to nearest, up, down or toward zero

    def __str__(self) -> str:
        suffixes = ("", ".up", ".down", ".rtz")[self.rounding] + ".ftz" * self.flush
        return f"{self.kind}{self.width}{suffixes}" if self.width else "bool"


CONDITION = Type("c", 0)


def exponent_bits(width: int) -> int:
    return width - 1 - FRACTION_BITS[width]


def bias(width: int) -> int:
    return (1 << exponent_bits(width) - 1) - 1


def sign_bit(width: int) -> int:
    return 1 << width - 1


def infinity(width: int) -> int:
    return sign_bit(width) - (1 << FRACTION_BITS[width])


def quiet_nan(width: int) -> int:
    return infinity(width) | 1 << FRACTION_BITS[width] - 1


def without_nan_rule(kind: str) -> str:
    """A suffix says what a min or max before gfx12 does with a signalling NaN."""
    return kind.removesuffix("_ieee").removesuffix("_raw")


def power_of_two(exponent: int, width: int) -> int:
    return bias(width) + exponent << FRACTION_BITS[width]
