"""Patterns for the SDWA and DPP combiners."""

from __future__ import annotations

from verifier.hunt import basics, constants, opcodes
from verifier.hunt.builder import FunctionBuilder, Value
from verifier.hunt.emit import Given, choose, op

_IDENTITIES = (0, 0, 1, 1, -1, -1, 0x7FFFFFFF, -0x80000000)


def _amount(b: FunctionBuilder, number: int) -> Given:
    if -16 <= number <= 64 and b.chance(0.7):
        return number
    return basics.move(b, b.one("sgpr", "vgpr"), constants.signed(number, 32))


def _source(b: FunctionBuilder) -> Value:
    return b.pick("sgpr" if b.chance(0.12) else "vgpr")


def field(b: FunctionBuilder, source: Value) -> Value:
    """A byte or a word of the source, moved down by a shift, a bit-field extract or a mask."""
    way, encoding = (
        b.one("shift", "shift", "short", "extract", "mask"),
        b.one("_e64", "_e64", "_e32"),
    )
    if way == "shift":
        name = b.one("V_LSHRREV_B32", "V_ASHRREV_I32") + encoding
        return op(b, name, src0=_amount(b, b.one(16, 16, 24, 8)), src1=source)
    if way == "short":
        return op(b, choose(b, "V_LSHRREV_B16 V_ASHRREV_I16"), src0=_amount(b, 8), src1=source)
    if way == "extract":
        offset, width = b.one((0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32), (8, 16))
        return op(b, choose(b, "V_BFE_U32 V_BFE_I32"), src0=source, src1=offset, src2=width)
    operands: list[Given] = [_amount(b, b.one(0xFF, 0xFFFF)), source]
    b.random.shuffle(operands)
    return op(b, "V_AND_B32_e64", src0=operands[0], src1=operands[1])


def _operation(b: FunctionBuilder, feed: Value | None, **given: Given) -> Value:
    if given or b.chance(0.25):
        return op(b, choose(b, opcodes.SEPARATE, "_sdwa"), given, feed=feed)
    return basics.vector(b, feed, opcodes.TWO)


def sdwa_source(b: FunctionBuilder) -> None:
    value = field(b, _source(b))
    if b.chance(0.2):
        value = field(b, value)
    for _ in range(b.one(1, 1, 1, 2)):
        b.noise()
        _operation(b, value)


def _word(b: FunctionBuilder, value: Value) -> Value:
    b.require((value.bank, value.bits) == ("vgpr", 32))
    return value


def _shifted_up(b: FunctionBuilder) -> Value:
    value = _word(b, _operation(b, field(b, _source(b)) if b.chance(0.3) else None))
    b.noise()
    if b.chance(0.25):
        return op(b, choose(b, "V_LSHLREV_B16"), src0=_amount(b, 8), src1=value)
    name = b.one("V_LSHLREV_B32_e64", "V_LSHLREV_B32_e32")
    return op(b, name, src0=_amount(b, b.one(16, 16, 24, 8)), src1=value)


def sdwa_destination(b: FunctionBuilder) -> None:
    value = _shifted_up(b)
    if b.chance(0.4):
        _operation(b, value)


def sdwa_merge(b: FunctionBuilder) -> None:
    """Two results that are put together in one register."""
    parts = []
    for _ in range(2):
        if b.chance(0.75):
            parts.append(_word(b, _operation(b, None, dst_sel=b.random.randrange(7))))
        else:
            parts.append(_shifted_up(b) if b.chance(0.6) else field(b, _source(b)))
        b.noise()
    b.random.shuffle(parts)
    op(b, b.one("V_OR_B32_e64", "V_OR_B32_e32"), src0=parts[0], src1=parts[1])


def sdwa_carry(b: FunctionBuilder) -> None:
    first, second = b.one(("V_ADD_CO_U32", "V_ADDC_U32"), ("V_SUB_CO_U32", "V_SUBB_U32"))
    op(b, choose(b, first), feed=field(b, _source(b)), plain=True)
    carry = b.values[-2]
    b.noise()
    op(b, choose(b, second), src2=carry)


def _old(b: FunctionBuilder, bits: int) -> Value:
    """What a lane keeps if its DPP move does not write it."""
    way = b.one("undefined", "constant", "constant", "constant", "constant", "any")
    if way == "undefined":
        return b.read(b.define("vgpr", bits, "IMPLICIT_DEF"))
    if way == "any":
        return b.pick("vgpr", bits)
    number = b.one(*_IDENTITIES)
    if bits == 32:
        return basics.move(b, "vgpr", number)
    if b.chance(0.5):
        return b.define("vgpr", 64, f"V_MOV_B64_PSEUDO {number}, implicit $exec")
    return basics.sequence(b, "vgpr", [basics.move(b, "vgpr", n) for n in (number, b.one(0, -1))])


def dpp(b: FunctionBuilder) -> None:
    every = {"row_mask": 15, "bank_mask": 15, "bound_ctrl": 1} if b.chance(0.4) else {}
    value = op(b, "V_MOV_B32_dpp", every or {"bound_ctrl": int(b.chance(0.2))}, old=_old(b, 32))
    for _ in range(b.one(1, 1, 1, 1, 2)):
        b.noise()
        names = b.one(opcodes.INTEGER, opcodes.INTEGER, opcodes.TWO, opcodes.VECTOR)
        if b.chance(0.3):
            basics.vector(b, value, names)
        else:  # the other sources of a DPP instruction are VGPRs as a rule
            name, sources = choose(b, names), [value, b.input("vgpr")][:: b.one(1, 1, -1)]
            b.require(name not in opcodes.available(opcodes.WIDE, b.target) or "CVT_F64" in name)
            b.require("_t16" not in name)
            op(b, name, src0=sources[0], src1=sources[1], plain=b.chance(0.5))


def dpp_pair(b: FunctionBuilder) -> None:
    if b.chance(0.5):
        row = {"dpp_ctrl": 0x151} if b.target.has("gfx90a-insts") and b.chance(0.5) else {}
        value = op(b, "V_MOV_B64_DPP_PSEUDO", row, old=_old(b, 64))
    else:
        halves = [op(b, "V_MOV_B32_dpp", old=_old(b, 32)), b.pick("vgpr")]
        value = basics.sequence(b, "vgpr", halves[:: b.one(1, -1)])
    for _ in range(b.one(1, 2)):
        b.noise()
        basics.vector(b, value, b.one(opcodes.INTEGER, opcodes.INTEGER, opcodes.WIDE))
    if b.chance(0.3):
        b.copy(value)
