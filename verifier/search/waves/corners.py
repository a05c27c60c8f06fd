"""The values at which folds go wrong, for each type that an input may have.

Each list repeats a value as often as it should be drawn.
"""

from __future__ import annotations

from functools import cache
from random import Random

HALF, BFLOAT, FLOAT, DOUBLE = (5, 10), (8, 7), (8, 23), (11, 52)  # exponent and fraction bits
Format = tuple[int, int]

_FIELDS = (7, 8, 15, 16, 23, 24, 31)
_SIZE = 256


@cache
def extremes(width: int) -> tuple[int, ...]:
    top = (1 << width) - 1
    return 0, 0, 0, top, top, top, 1, top // 2, top // 2 + 1, top // 2 + 1


@cache
def integers(width: int) -> tuple[int, ...]:
    random, found = Random(width), list(extremes(width) * 24)
    for bit in (*range(width), *_FIELDS * 3):
        found += [1 << bit, (1 << bit) - 1, -1 << bit, (1 << bit) + random.choice((1, -2))]
    for _ in range(_SIZE // 2):
        sparse = sum({1 << random.randrange(width) for _ in range(3)})
        each_byte = bytes(random.choices((0, 0x7F, 0x80, 0xFF), k=4))
        found += [random.randrange(-4, 9), random.getrandbits(width), random.getrandbits(width)]
        found += [random.choice((sparse, ~sparse, int.from_bytes(each_byte, "little")))]
        found += [random.choice((random.randrange(66), random.getrandbits(random.randrange(33))))]
    return tuple(x & (1 << width) - 1 for x in found)


@cache
def floats(form: Format) -> tuple[int, ...]:
    """Zeros, infinities and NaNs; the ends of each format's range; ties of its rounding."""
    exponent, fraction = form
    random, bias, unit = Random(fraction), (1 << exponent - 1) - 1, 1 << fraction
    infinity = (2 * bias + 1) * unit

    def power(n: int) -> int:
        return min(max(n + bias, 0) * unit, infinity)

    nans = [infinity | unit >> 1] * 3 + [infinity | 1, infinity | unit >> 2, infinity | unit - 1]
    found = [0] * 48 + [infinity] * 24 + nans * 5 + [power(0)] * 16 + [1, unit - 1, unit] * 4
    for n in (-149, -126, -25, -24, -14, -1, -1, 0, 1, 7, 8, 15, 16, 23, 24, 31, 32, 63, 64, 128):
        found += [power(n), max(power(n) - 1, 0), power(n) + unit // 2]
    for _ in range(_SIZE // 4):
        near = power(random.randrange(-3, 9))
        kept = random.choice([x for x in (1, 3, 7, 10, 23) if x < fraction])
        tie = (2 * random.getrandbits(kept) + 1) << fraction - kept - 1
        anywhere = random.randrange(infinity)
        found += [near | random.getrandbits(fraction), random.choice((anywhere, near))]
        found += [(near | tie) + random.choice((0, 0, 1, -1))]
    return tuple(x | sign << exponent + fraction for x in found for sign in (0, 1))


@cache
def pairs(form: Format) -> tuple[int, ...]:
    """Two floats of 16 bits in a word."""
    each = floats(form)
    return tuple(x | y << 16 for x, y in zip(each, Random(0).sample(each, len(each)), strict=True))


@cache
def words_of_doubles(high: bool) -> tuple[int, ...]:
    return tuple(x >> 32 * high & 0xFFFFFFFF for x in floats(DOUBLE))
