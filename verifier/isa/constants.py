"""What the hardware makes of a constant in a 16-bit operand, packed or not.

The encoder turns some values into inline constants, by a test that depends on LLVM's version. What
an inline constant then means depends on the opcode and the processor (RDNA4 7.7.2).
"""

from __future__ import annotations

import re

from verifier import terms as t
from verifier.target.subtarget import Target
from verifier.target.tables import Opcode
from verifier.terms import Operation, Term

# 0.5, 1, 2 and 4 with either sign, and 1 / (2 pi).
_F16 = frozenset([s | x for s in (0, 0x8000) for x in (0x3800, 0x3C00, 0x4000, 0x4400)] + [0x3118])
_BF16 = frozenset([s | x for s in (0, 0x8000) for x in (0x3F00, 0x3F80, 0x4000, 0x4080)] + [0x3E22])
_RECIPROCAL_OF_TWO_PI = 0x3E22F983
_F32 = frozenset([x << 16 for x in _BF16 - {0x3E22}] + [_RECIPROCAL_OF_TWO_PI])
# From gfx11 these repeat an inline constant in both halves, whatever op_sel says.
_REPEATS = re.compile(r"DOT2_(F16_F16|BF16_BF16|F32_BF16)|DOT2C_F32_B?F16|PK_FMAC_F16")


def packed(value: int, operand_type: str, name: str, opcode: Opcode, target: Target) -> Term:
    """`name` is the operation's, and `operand_type` LLVM's."""
    word = value & 0xFFFFFFFF
    if operand_type.endswith("SPLAT"):  # its encoder allows for all that follows
        return t.const(word)
    floats = _BF16 if "BF16" in operand_type else _F16 if "FP16" in operand_type else frozenset()
    # AMDGPUMCCodeEmitter::getLitEncoding looked at the low half alone.
    by_low_half = word < 1 << 16 or (not target.has("vop3-literal") and "VOP3P" in opcode.flags)
    if target.llvm < 18 and by_low_half:
        low = word & 0xFFFF
        word = low | 0xFFFF0000 if low >= 0xFFF0 else low if low <= 64 or low in floats else word
    if word not in floats and 64 < word < 0xFFFFFFF0:
        return t.const(word)
    if target.generation >= 11 and _REPEATS.fullmatch(name):
        if name == "DOT2_F32_BF16" and word not in floats and word not in (0, 0xFFFFFFFF):
            return _unknown(word)
        return t.const((word & 0xFFFF) * 0x10001)
    # RDNA4 has it repeated in 7.2.2, and as a single in 7.7.2.
    if target.generation >= 11 and name == "DOT2_F32_F16" and word not in (0, 0xFFFFFFFF):
        return _unknown(word, "by a dot product")
    # A bfloat is given as the f32 of that value (CDNA5 4.1).
    as_single = floats is _BF16 and word in floats and target.has("gfx1250-insts")
    return t.const(word << 16 if as_single else word)


def bfloat(value: int, target: Target) -> Term | None:
    """Only for an inline float that lies in the high half, beside bits that no source states."""
    lies_high = value & 0xFFFF in _BF16 and target.has("gfx1250-insts")
    return t.concat(t.extract(_unknown(value), 0, 16), t.const(value, 16)) if lies_high else None


def misread(value: int, name: str) -> Term | None:
    """An inline constant that the opcode does not take for the number that MIR shows.

    A pseudo-scalar operation on a half takes the low bits of the f32 of that value
    (`hasNoF16PseudoScalarTransInlineConstants`). With 8-bit floats none works (RDNA4 7.7.2).
    """
    if name.startswith("S_") and name.endswith("_F16") and value & 0xFFFF in _F16:
        return t.const(_RECIPROCAL_OF_TWO_PI if value & 0xFFFF == 0x3118 else 0)
    inline = -16 <= value <= 64 or value & 0xFFFFFFFF in _F32
    return (
        _unknown(value, "as 8-bit floats")
        if name.startswith("DOT4_F32") and inline and value
        else None
    )


def as_integer(value: int, operand_type: str) -> Term | None:
    """LLVM types the exponent of V_LDEXP_F16 as a half, so its encoder makes 0x3C00 a 1.0."""
    inline = operand_type.endswith("_FP16") and value & 0xFFFF in _F16
    return _unknown(value & 0xFFFF, "as a 16-bit integer") if inline else None


def as_half(value: int, operand_type: str) -> Term | None:
    """LLVM types some halves of the scalar ALU as integers, so its encoder takes them for singles.

    By RDNA4 4.1 the hardware then supplies the half of that value.
    """
    inline = "INT" in operand_type and value & 0xFFFFFFFF in _F32
    return _unknown(value & 0xFFFFFFFF, "as a half") if inline else None


def _unknown(word: int, how: str = "as a bfloat") -> Term:
    return t.apply(Operation(f"an inline constant read {how}"), 32, t.const(word))
