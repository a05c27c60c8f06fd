"""Constants near the edges at which encodings and folds change."""

from __future__ import annotations

import struct
from random import Random

_FLOATS = (0.0, 0.5, 1.0, 2.0, 4.0)
_FORMATS = {16: ("e", "H"), 32: ("f", "I"), 64: ("d", "Q")}
_EDGES = (0xFF, 0xFFFF, 0xFF00, 0xFFFFFF, 0x7FFF, 0x8000, 0x10000, 0xFFFF0000, 65, -17)


def signed(value: int, bits: int) -> int:
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def float_bits(value: float, bits: int) -> int:
    real, whole = _FORMATS[bits]
    return int(struct.unpack(f"<{whole}", struct.pack(f"<{real}", value))[0])


def inline(random: Random, bits: int, floating: bool) -> int:
    """A constant that every source operand can encode for free."""
    if floating and random.random() < 0.8:
        value = random.choice(_FLOATS) * random.choice((1, 1, -1)) or 0.0
        return float_bits(value, bits) if bits == 16 else signed(float_bits(value, bits), bits)
    return random.choice((0, 0, 1, 1, -1, -1, 2, 3, 8, 16, 24, 31, 32, 33, 63, 64, -2, -16))


def word(random: Random) -> int:
    bit = 1 << random.randrange(32)
    half = [inline(random, 16, random.random() < 0.6) & 0xFFFF for _ in range(2)]
    choices = (
        inline(random, 32, False),
        inline(random, 32, False),
        inline(random, 32, True),
        random.choice(_EDGES),
        random.choice((bit, ~bit, bit - 1, -bit)),
        random.choice((0x80000000, 0x7FFFFFFF, 0x7FC00000, 0x7F800000)),
        random.choice((half[0], half[0] << 16, half[0] * 0x10001, half[0] << 16 | half[1])),
        random.choice((random.getrandbits(32), random.getrandbits(16), -random.getrandbits(15))),
        float_bits(random.randrange(3, 40), 32),
    )
    return signed(random.choice(choices), 32)


def double_word(random: Random) -> int:
    low, high = word(random) & 0xFFFFFFFF, word(random) & 0xFFFFFFFF
    choices = (
        inline(random, 64, random.random() < 0.5),
        signed(low, 32),
        low,
        high << 32,
        low << 32 | low,
        high << 32 | low,
    )
    return signed(random.choice(choices), 64)
