"""The types that generated IR uses, and constants of each near the edges that folds test."""

from __future__ import annotations

import math
import re
import struct
from random import Random

from verifier.hunt.constants import signed, word
from verifier.ir.model import FloatType, IntType, IrType, PointerType, VectorType
from verifier.ir.types import bits_of, type_text

I1, I8, I16, I32, I64 = (IntType(bits) for bits in (1, 8, 16, 32, 64))
HALF, BFLOAT = FloatType("half", 16), FloatType("bfloat", 16)
FLOAT, DOUBLE = FloatType("float", 32), FloatType("double", 64)

# Around the widths of hardware fields, of 24-bit multiplies and of a float's significand.
WIDTHS = (1, 4, 5, 7, 8, 8, 9, 12, 15, 16, 16, 17, 22, 23, 24, 24, 25, 31, 32, 32, 33, 48, 63)

_FLOATS = {"f16": HALF, "bf16": BFLOAT, "f32": FLOAT, "f64": DOUBLE}
_REALS = (0.0, 0.0, 1.0, 1.0, 0.5, 2.0, 2.0, 4.0, 0.25, 3.0, 8.0, 255.0, 65504.0, 0.1, math.inf)
_RARE_REALS = (math.nan, 0.15915494, 2.0**-14, 2.0**-24, 2.0**-126, 2.0**-140, 2.0**31, 2.0**24)
_LARGEST = {"half": 65504.0, "bfloat": 3e38, "float": 3e38}


def named(name: str) -> IrType:
    """`i24`, `bf16`, `v2f16` or `p3`, as in the name of an intrinsic."""
    if vector := re.fullmatch(r"v(\d+)(.+)", name):
        return VectorType(int(vector[1]), named(vector[2]))
    return _FLOATS.get(name) or (IntType if name[0] == "i" else PointerType)(int(name[1:]))


def several(names: str) -> tuple[IrType, ...]:
    return tuple(map(named, names.split()))


def suffix(kind: IrType) -> str:
    if isinstance(kind, VectorType):
        return f"v{kind.length}{suffix(kind.element)}"
    if isinstance(kind, PointerType):
        return f"p{kind.space}"
    return next((name for name, real in _FLOATS.items() if real == kind), type_text(kind))


def scalar(kind: IrType) -> IrType:
    return kind.element if isinstance(kind, VectorType) else kind


def shaped(like: IrType, element: IrType) -> IrType:
    """`element`, or a vector of it where `like` is one."""
    is_wanted = isinstance(like, VectorType) and not isinstance(element, VectorType)
    return (
        VectorType(like.length, element) if is_wanted and isinstance(like, VectorType) else element
    )


def width(kind: IrType) -> int:
    return bits_of(scalar(kind))


def is_float(kind: IrType) -> bool:
    return isinstance(scalar(kind), FloatType)


def literal(kind: IrType, *values: float) -> str:
    """A vector repeats the values."""
    if isinstance(kind, VectorType):
        each = (literal(kind.element, values[n % len(values)]) for n in range(kind.length))
        return f"<{', '.join(f'{type_text(kind.element)} {text}' for text in each)}>"
    if isinstance(kind, FloatType):
        return _real_text(kind, values[0])
    return str(signed(int(values[0]), width(kind)))


def _real_text(kind: FloatType, value: float) -> str:
    if abs(value) > _LARGEST.get(kind.name, math.inf):
        value = math.copysign(math.inf, value)
    if kind == HALF:
        return f"0xH{struct.pack('>e', value).hex().upper()}"
    if kind == BFLOAT:
        return f"0xR{struct.pack('>f', value)[:2].hex().upper()}"
    rounded = struct.unpack("f", struct.pack("f", value))[0] if kind == FLOAT else value
    return f"0x{struct.pack('>d', rounded).hex().upper()}"


def any_real(random: Random) -> float:
    return random.choice(_REALS if random.random() < 0.85 else _RARE_REALS) * random.choice((1, -1))


def field_width(random: Random, bits: int) -> int:
    return random.choice([*(size for size in WIDTHS if size < bits), max(bits - 1, 1), bits])


def shift_amount(random: Random, bits: int) -> int:
    size = field_width(random, bits)
    return random.choice((size, size, bits - size, random.randrange(bits))) % bits


def any_integer(random: Random, bits: int) -> int:
    low = (1 << field_width(random, bits)) - 1
    edges = (0, 1, -1, 2, low, low + 1, ~low, low << shift_amount(random, bits), 1 << bits - 1)
    words = word(random) << 32 | word(random) & 0xFFFFFFFF
    return random.choice((*edges, word(random), word(random), words, random.randrange(-20, 70)))


def any_constant(random: Random, kind: IrType) -> str:
    def draw() -> float:
        return any_real(random) if is_float(kind) else any_integer(random, width(kind))

    return literal(kind, *(draw() for _ in range(random.choice((1, 1, 2, 4)))))
