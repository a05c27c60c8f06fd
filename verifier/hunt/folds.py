"""Patterns for passes that fold constants, copies and modifiers, or choose shorter encodings."""

from __future__ import annotations

from verifier.hunt import basics, constants, opcodes
from verifier.hunt.builder import FunctionBuilder, Value
from verifier.hunt.emit import Given, choose, mask, op

_FOLDABLE = """V_AND_B32 V_OR_B32 V_XOR_B32 V_NOT_B32 V_LSHLREV_B32 V_LSHRREV_B32 V_ASHRREV_I32
V_LSHL_OR_B32 V_AND_OR_B32 V_CNDMASK_B32"""
_PRODUCERS = {
    16: "V_ADD_F16 V_MUL_F16 V_FMA_F16_gfx9 V_CVT_F16_F32 V_CVT_F16_U16 V_ADD_U16 V_PK_ADD_F16",
    32: f"{opcodes.FLOAT} V_FMA_F32 V_ADD_U32 V_FMA_MIX_F32:fma-mix-insts V_PK_MUL_F16",
    64: "V_ADD_F64:!gfx12 V_FMA_F64 V_CVT_F64_I32 V_FLOOR_F64 V_PK_ADD_F32:packed-fp32-ops",
}


def constant_use(b: FunctionBuilder) -> None:
    value = basics.passed_on(b, basics.constant(b))
    if b.chance(0.85):
        basics.users(b, value)


def constant_copy(b: FunctionBuilder) -> None:
    """A constant that is only copied: to another class or bank, or in part."""
    value = basics.constant(b)
    value = b.part(b.read(value), 32) if value.bits == 64 and b.chance(0.3) else value
    banks = [value.bank, "vgpr", *["agpr"] * b.target.has("mai-insts")]
    basics.passed_on(b, b.copy(value, b.one(*banks)))


def copy_use(b: FunctionBuilder) -> None:
    value = b.pick(b.one("sgpr", "sgpr", "vgpr"), b.one(32, 32, 64))
    basics.users(b, basics.passed_on(b, b.copy(value, b.one(value.bank, "vgpr"))))


def packed_constant(b: FunctionBuilder) -> None:
    if b.target.has("packed-fp32-ops") and b.chance(0.4):
        basics.vector(b, basics.constant(b, bits=64), opcodes.PACKED_WORDS)
    else:
        basics.vector(b, basics.constant(b, bits=32), b.one(opcodes.PACKED, opcodes.SHORT))


def two_constants(b: FunctionBuilder) -> None:
    bank = b.one("sgpr", "vgpr")
    first = basics.passed_on(b, basics.constant(b, bank, 32))
    second = first if b.chance(0.2) else basics.constant(b, bank, 32)
    b.require(first.bits == 32)
    name = choose(b, opcodes.LOGIC if first.bank == "sgpr" and b.chance(0.7) else _FOLDABLE)
    result = op(b, name, src0=first, src1=second)
    basics.select(b) if name.startswith("S_") and b.chance(0.3) else basics.users(b, result)


def multiply_add(b: FunctionBuilder) -> None:
    name = choose(b, opcodes.MULTIPLY_ADD + " S_FMAC_F32 S_FMAC_F32")
    bits = 64 if "64_" in name else 32
    given: dict[str, Given] = {}
    for source in b.random.sample(["src0", "src1", "src2"], b.one(1, 1, 2)):
        value = basics.constant(b, "sgpr" if name[0] == "S" else b.one("sgpr", "vgpr"), bits)
        given[source] = b.part(b.copy(value, "vgpr"), 16) if "_t16" in name else value
    b.noise()
    op(b, name, given, plain=b.chance(0.6))


def _produced(b: FunctionBuilder, bits: int) -> Value:
    value = op(b, choose(b, _PRODUCERS[bits]), flags=b.one("", "nsz"))
    b.noise()
    return value


def _max_or_multiply(b: FunctionBuilder, stem: str, bits: int, value: Value) -> str:
    pseudo = "_pseudo" * (bits == 64 and b.target.generation >= 12 and stem != "MAX")
    name = choose(b, f"V_{stem}_F{bits}{pseudo}")
    b.require(value.bits == (16 if "_t16" in name else max(bits, 32)))
    return name


def clamp(b: FunctionBuilder) -> None:
    bits = b.one(16, 32, 32, 64)
    value = _produced(b, bits)
    packed = value.bits == 32 and b.chance(0.2)
    name = "V_PK_MAX_F16" if packed else _max_or_multiply(b, "MAX", b.one(bits, bits, 32), value)
    op(b, name, src0=value, src1=value, clamp=1)


def output_modifier(b: FunctionBuilder) -> None:
    """Doubling or halving, which folds only where neither NaNs nor denormals need care."""
    flushed = ", ".join(
        f"{kind}-{side}-denormals: false"
        for kind in ("fp32", "fp64-fp16")
        for side in ("input", "output")
    )
    b.info.setdefault("mode", f"{{ieee: false, {flushed}}}")
    bits = b.one(16, 32, 32, 64)
    value = _produced(b, bits)
    if b.chance(0.3):
        op(b, _max_or_multiply(b, "ADD", bits, value), src0=value, src1=value, flags="nsz")
    else:
        factor = constants.float_bits(b.one(0.5, 2.0, 4.0), bits)
        op(b, _max_or_multiply(b, "MUL", bits, value), feed=value, src0=factor, flags="nsz")


def low_half(b: FunctionBuilder) -> None:
    value = basics.vector(b, None, opcodes.SHORT + " V_CVT_F16_F32 V_MAD_U16 V_MAD_F16 V_FMA_F16")
    b.require((value.bank, value.bits) == ("vgpr", 32))
    ones = 0xFFFF if b.chance(0.5) else basics.move(b, "sgpr", 0xFFFF)
    op(b, "V_AND_B32_e32", src0=ones, src1=value)


def read_lane(b: FunctionBuilder) -> None:
    source = basics.constant(b, bits=32) if b.chance(0.5) else b.pick("sgpr")
    value = b.copy(source, "vgpr")
    b.noise(0.5)
    basics.users(b, basics.cross_lane(b, value))


def shuffled_constant(b: FunctionBuilder) -> None:
    """A constant as an operand of an instruction that already has SDWA or DPP."""
    encoding = b.one("_sdwa", "_dpp", "_e64_dpp")
    b.require(encoding != "_e64_dpp" or b.target.generation >= 11)
    name = choose(b, opcodes.SEPARATE, encoding)
    b.require(encoding != "_dpp" or "16_dpp" not in name or not b.target.has("true16"))
    op(b, name, feed=basics.constant(b, bits=32))


def same_choice(b: FunctionBuilder) -> None:
    value = b.pick("vgpr") if b.chance(0.5) else basics.constant(b, "vgpr", 32)
    op(b, "V_CNDMASK_B32_e64", src0=value, src1=b.one(value, b.copy(value)), src2=mask(b))


def accumulators(b: FunctionBuilder) -> None:
    b.require(b.target.has("mai-insts"))
    parts = [
        b.copy(b.pick("agpr") if b.chance(0.6) else basics.constant(b, bits=32), "vgpr")
        for _ in range(b.one(2, 4))
    ]
    value = basics.sequence(b, "vgpr", parts if b.chance(0.7) else parts[:1] * len(parts))
    if b.chance(0.5):
        b.copy(value, "agpr")
    else:
        tail = f" :: (store (s{value.bits}), addrspace 1)"
        op(b, f"GLOBAL_STORE_DWORDX{len(parts)}", vaddr=basics.address(b), vdata=value, tail=tail)


def tested_result(b: FunctionBuilder) -> None:
    """A scalar result that is compared with a constant, which its own SCC may already tell."""
    bits, way = b.one(32, 32, 64), b.one("any", "any", "bit", "select", "halves")
    bit = 1 << b.one(0, 1, 5, bits - 1, b.random.randrange(bits))
    against = b.one(0, 0, 0, 1)
    if way == "bit":
        against = b.one(0, constants.signed(bit, bits))
        value = op(b, f"S_AND_B{bits}", _either(b, bit, bits), feed=b.pick("sgpr", bits))
    elif way == "any":
        value = basics.scalar(b)
    else:
        numbers = [b.one(1, -1, -1, 2), b.one(0, 0, 0, 1)][:: b.one(1, 1, -1)]
        value = op(
            b, f"S_CSELECT_B{64 if way == 'halves' else bits}", src0=numbers[0], src1=numbers[1]
        )
        if way == "halves":
            low, high = (b.copy(b.part(b.read(value), 32, b.one(n, n, 0))) for n in (0, 1))
            b.noise()
            value = op(b, "S_OR_B32", src0=low, src1=high)
    b.noise(0.4)
    ordered = ("EQ_I32", "LG_I32", "GT_U32", "GE_U32", "GT_I32", "GE_I32") * (value.bits == 32)
    test = b.one(*[f"LG_U{value.bits}"] * 6, *[f"EQ_U{value.bits}"] * 3, *ordered)
    op(b, f"S_CMP_{test}", src0=value, src1=_number(b, against, value.bits))
    for _ in range(b.one(1, 1, 2)):
        basics.select(b)


def _number(b: FunctionBuilder, number: int, bits: int) -> Given:
    number = constants.signed(number, bits)
    if (bits == 32 or -16 <= number < 1 << 31) and b.chance(0.75):
        return number
    return b.define("sgpr", bits, f"S_MOV_B{'32' if bits == 32 else '64_IMM_PSEUDO'} {number}")


def _either(b: FunctionBuilder, number: int, bits: int) -> dict[str, Given]:
    return {b.one("src0", "src1"): _number(b, number, bits)}


def scalar_literal(b: FunctionBuilder) -> None:
    """A literal that a 16-bit field, a bit operation or a reversed constant might replace."""
    name = b.one(
        *("S_ADD_I32", "S_MUL_I32", "S_AND_B32", "S_OR_B32", "S_XOR_B32", "S_MOV_B32"),
        choose(b, opcodes.SCALAR_COMPARE.replace("64", "32")),
        choose(b, opcodes.SCALAR_COMPARE.replace("64", "32")),
    )
    number = constants.word(b.random)
    if name == "S_MOV_B32":
        basics.move(b, b.one("sgpr", "vgpr"), number)
        return
    source = b.pick("sgpr")
    into = source if b.physical and b.chance(0.8) else None
    op(b, name, {b.one("src0", "src1"): number}, feed=source, into=into)
    if name.startswith("S_CMP") or b.chance(0.4):
        basics.select(b)


def long_encoding(b: FunctionBuilder) -> None:
    names = b.one(opcodes.TWO, opcodes.TWO, opcodes.MULTIPLY_ADD)
    op(b, choose(b, names), plain=b.chance(0.6))


def exchange(b: FunctionBuilder) -> None:
    """Two registers that trade values through a third."""
    bits = b.one(32, 32, 32, 64)
    x, y, spare = (b.register("vgpr", bits) for _ in range(3))
    for destination, source in ((spare, x), (x, y), (y, spare)):
        if bits == 32 and b.chance(0.7):
            op(b, "V_MOV_B32_e32", into=destination, src0=source)
        else:
            b.line(f"{b.made(destination)} = COPY {b.read(source)}")
        b.noise(0.35)


def indexed_move(b: FunctionBuilder) -> None:
    b.require(b.target.has("movrel"))
    first = b.one(0, 2, 4)
    group = "$" + "_".join(f"vgpr{first + step}" for step in range(4))
    b.line(f"$m0 = S_MOV_B32 {b.random.randrange(4)}")
    source, reads = b.pick("vgpr"), "implicit $m0, implicit $exec"
    if b.chance(0.6):
        tied = f"implicit-def {group}, implicit {group}(tied-def 4)"
        b.line(f"V_MOVRELD_B32_e32 $vgpr{first}, {source}, {reads}, {tied}")
    else:
        b.define("vgpr", 32, f"V_MOVRELS_B32_e32 $vgpr{first}, {reads}, implicit {group}")
    b.defined.discard("$m0")


def made_scalar(b: FunctionBuilder) -> None:
    """Scalar code whose input turns out to be in a vector register, as selection leaves it."""
    bits = b.one(32, 32, 64)
    source = b.pick("vgpr", bits) if b.chance(0.8) else basics.constant(b, "vgpr", bits)
    value = b.copy(source, "sgpr")
    for _ in range(b.one(1, 1, 2)):
        way = b.one("any", "any", "any", "test", "field", "carry")
        if way == "test":
            op(b, choose(b, opcodes.SCALAR_COMPARE), feed=value)
            value = basics.select(b)
        elif way == "field":
            name = b.one("S_BFE_U32", "S_BFE_I32") if value.bits == 32 else "S_BFE_I64"
            offset = b.one(0, 3, 8, 16) * (value.bits == 32)
            value = op(b, name, src0=value, src1=b.one(1, 8, 16, 31 - offset) << 16 | offset)
        elif way == "carry":
            value = _carry_chain(b, value)
        else:
            value = basics.scalar(b, value, opcodes.SELECTED)


def _carry_chain(b: FunctionBuilder, value: Value) -> Value:
    b.require(value.bits == 32)
    first, second = b.one(("UADDO", "ADD_CO"), ("USUBO", "SUB_CO"))
    results = [(b.fresh("sgpr", 32), b.fresh("sgpr", b.wave, mask=True)) for _ in range(2)]
    (low, carry), (high, out) = results
    x, y, z = (b.read(b.pick("sgpr")) for _ in range(3))
    b.line(f"{low}, {carry} = S_{first}_PSEUDO {b.read(value)}, {x}, implicit-def $scc")
    b.line(f"{high}, {out} = S_{second}_PSEUDO {y}, {z}, {carry}, implicit-def $scc")
    b.defined.discard("$scc")
    b.made(low)
    return b.made(high)
