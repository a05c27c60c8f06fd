"""The values of terms on one concrete wave.

A word is an `int` where all lanes agree and an array of `uint64` where they may not. A condition is
an `int` with a bit for each lane. Either is wrapped in `Vague` when some of its bits are only one
choice among several. The bits are always those of one possible run, whatever the masks say.
"""

from __future__ import annotations

from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np

Bits = Any  # an int or an array, which the operators treat alike
Value = Any  # Bits or Vague

ALL = (1 << 64) - 1
WORD = (1 << 32) - 1


class Vague(NamedTuple):
    """Both masks may hold too many bits, never too few."""

    bits: Bits
    undefined: Bits
    opaque: Bits = 0  # bits that stand in for the result of an uninterpreted operation
    cause: str | None = None  # the name of that operation


def vague(value: Value) -> Vague:
    return value if type(value) is Vague else Vague(value, 0)


def bits_of(value: Value) -> Bits:
    return value.bits if type(value) is Vague else value


def nonzero(bits: Bits) -> bool:
    return bool(bits if type(bits) is int else np.count_nonzero(bits))


def tidy(bits: Bits, undefined: Bits, opaque: Bits, cause: str | None) -> Value:
    """The value, bare if nothing about it is vague."""
    if nonzero(opaque):
        return Vague(bits, undefined if nonzero(undefined) else 0, opaque, cause)
    return Vague(bits, undefined) if nonzero(undefined) else bits


def mix(bits: Bits) -> Bits:
    """Scramble 64 bits (the finalizer of SplitMix64)."""
    bits = (bits + 0x9E3779B97F4A7C15) & ALL
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & ALL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & ALL
    return bits ^ bits >> 31


@lru_cache(maxsize=1 << 16)
def digest(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little")


def in_lane(bits: Bits, lane: int) -> int:
    return bits if type(bits) is int else int(bits[lane])


def lowest(lanes: int) -> int:
    """The first lane of a set, or 0 if it is empty."""
    return max((lanes & -lanes).bit_length() - 1, 0)


@lru_cache(maxsize=4096)
def members(lanes: int) -> tuple[int, ...]:
    return tuple(lane for lane in range(lanes.bit_length()) if lanes >> lane & 1)


@lru_cache(maxsize=4096)
def _flags(lanes: int, size: int) -> Any:
    packed = np.frombuffer(lanes.to_bytes(size // 8, "little"), np.uint8)
    return np.unpackbits(packed, bitorder="little").view(bool)


class Lanes:
    """Conversions between lane sets and arrays, for one wave size."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.full = (1 << size) - 1
        self.numbers = np.arange(size, dtype=np.uint64)

    def flags(self, lanes: int) -> Any:
        return _flags(lanes, self.size)

    def where(self, truth: Bits) -> int:
        """The lanes in which a word or a truth value is not zero."""
        if type(truth) is np.ndarray:
            flags = truth if truth.dtype == bool else truth != 0
            return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")
        return self.full if truth else 0

    def spread(self, bits: Bits) -> Any:
        return np.full(self.size, bits, np.uint64) if type(bits) is int else bits

    def pick(self, lanes: int, inside: Bits, outside: Bits) -> Bits:
        if lanes == self.full:
            return inside
        if not lanes:
            return outside
        if type(inside) is int and type(outside) is int:
            if inside == outside:
                return inside
            inside = np.uint64(inside)
        return np.where(_flags(lanes, self.size), inside, outside)

    def merge(self, lanes: int, inside: Value, outside: Value) -> Value:
        """`pick`, for words that may be vague."""
        if type(inside) is not Vague and type(outside) is not Vague:
            return self.pick(lanes, inside, outside)
        a, b = vague(inside), vague(outside)
        bits, undefined, opaque = (self.pick(lanes, a[part], b[part]) for part in range(3))
        return tidy(bits, undefined, opaque, a.cause or b.cause)


@lru_cache(maxsize=2)
def lanes_of(size: int) -> Lanes:
    return Lanes(size)
