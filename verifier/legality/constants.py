"""Which immediates the hardware has for free, and which need the instruction's literal field.

For a 16-bit operand that depends on LLVM's release (`SIInstrInfo::isInlineConstant`). What only the
encoder takes for inline counts too, since assembly holds it.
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
def is_inline(value: int, operand_type: str, llvm: int) -> bool:
    """`operand_type` is LLVM's, such as REG_IMM_FP32."""
    if "64" in operand_type:
        return _inline(value, 64, _F64)
    if "16" not in operand_type:
        return _inline(value, 32, _F32)
    integer = "INT16" in operand_type
    floats = frozenset() if integer else _BF16 if "BF16" in operand_type else _F16
    as_half = fits(value, 16) and _inline(value, 16, floats)
    if "V2" not in operand_type:
        return _inline(value, 32, _F32) if integer and llvm >= 19 else as_half
    if llvm >= 18 and not operand_type.endswith("SPLAT"):
        return _inline(value, 32, _F32 if integer else floats)
    # Earlier releases reach a half that is repeated, or lies above zeros, with op_sel.
    high, low = value >> 16 & 0xFFFF, value & 0xFFFF
    return as_half or (low in (0, high) and _inline(high, 16, floats))


def fits_literal(value: int, operand_type: str) -> bool:
    """Can 32 bits stand for it? They are the high half of a double, and extend to an integer."""
    if "64" not in operand_type or fits(value, 32):
        return True
    return "FP64" in operand_type and value & 0xFFFFFFFF == 0


def _inline(value: int, bits: int, floats: frozenset[int]) -> bool:
    return -16 <= signed(value, bits) <= 64 or value % (1 << bits) in floats
