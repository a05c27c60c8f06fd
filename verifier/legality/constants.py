"""Which immediates the hardware has for free, and which need the instruction's literal field.

Where releases or formats disagree on a value, it counts as inline, so no rule alarms on it.
"""

from __future__ import annotations

import math
import struct
from functools import lru_cache

_FLOATS = (0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 1 / (2 * math.pi))
_F16 = frozenset(int.from_bytes(struct.pack(">e", value)) for value in _FLOATS)
_F32 = frozenset(int.from_bytes(struct.pack(">f", value)) for value in _FLOATS)
_BF16 = frozenset(bits >> 16 for bits in _F32)
# The hardware's 1/(2 pi) is truncated, where Python's is rounded.
_F64 = frozenset(int.from_bytes(struct.pack(">d", value)) for value in _FLOATS[:-1]) | {
    0x3FC45F306DC9C882
}


def signed(value: int, bits: int) -> int:
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def fits(value: int, bits: int) -> bool:
    """Is it a number of that many bits, signed or unsigned?"""
    return -(1 << bits - 1) <= signed(value, 64) < 1 << bits


@lru_cache(maxsize=4096)
def is_inline(value: int, operand_type: str) -> bool:
    """`operand_type` is LLVM's, such as REG_IMM_FP32."""
    if "64" in operand_type:
        return _inline(value, 64, _F64)
    if _inline(value, 32, _F32):
        return True
    if "16" not in operand_type:
        return False
    splat = "V2" in operand_type and (value >> 16 ^ value) & 0xFFFF == 0
    low_only = "V2" in operand_type and value & 0xFFFF == 0
    patterns = _BF16 | _F16 if "BF16" in operand_type else _F16
    if low_only and _inline(value >> 16, 16, patterns):  # reached with op_sel, up to LLVM 17
        return True
    return (fits(value, 16) or splat) and _inline(value, 16, patterns)


def fits_literal(value: int, operand_type: str) -> bool:
    """Can 32 bits stand for it? They are the high half of a double, and extend to an integer."""
    if "64" not in operand_type or fits(value, 32):
        return True
    return "FP64" in operand_type and value & 0xFFFFFFFF == 0


def _inline(value: int, bits: int, floats: frozenset[int]) -> bool:
    return -16 <= signed(value, bits) <= 64 or value % (1 << bits) in floats
