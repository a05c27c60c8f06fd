"""The expressions that the code generator looks for, in the notation of `templates`.

Each group follows a family of DAG combines, selection patterns, GlobalISel's combiners or IR
passes. Constants and types are drawn, so most instances lie just inside or just outside a fold.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from random import Random
from typing import NamedTuple

from verifier.hunt.ir import kinds
from verifier.hunt.ir.kinds import is_float, several, width
from verifier.hunt.ir.operations import FLOAT_TESTS, INTEGER_TESTS, WAVE_REDUCTIONS
from verifier.ir.model import IrType


class Idioms(NamedTuple):
    types: tuple[IrType, ...]
    texts: tuple[str, ...]
    weight: int = 1  # of each text
    long: bool = False  # it expands to many instructions


def _group(types: str, texts: str, weight: int = 1, long: bool = False) -> Idioms:
    return Idioms(several(types), tuple(x.strip() for x in texts.strip().split("\n")), weight, long)


def _any(random: Random, kind: IrType) -> float:
    return kinds.any_real(random) if is_float(kind) else kinds.any_integer(random, width(kind))


def _bytes(random: Random, kind: IrType) -> int:
    return int.from_bytes(bytes(random.choice((0, 0xFF)) for _ in range(8)), "little")


def _selector(random: Random, kind: IrType) -> int:
    return int.from_bytes(bytes(random.choice((*range(14), 0xFF)) for _ in range(4)), "little")


def _below_one(random: Random, kind: IrType) -> float:
    digits = 8 if kinds.scalar(kind) == kinds.BFLOAT else {16: 11, 32: 24, 64: 53}[width(kind)]
    return 1 - 2.0**-digits


CONSTANTS: dict[str, Callable[[Random, IrType], float]] = {
    "K": _any,
    "SMALL": lambda random, kind: random.choice((1, 2, 3, 3, 5, 7, 10, 12, 63, 100, 255)),
    "SHIFT": lambda random, kind: kinds.shift_amount(random, width(kind)),
    "WIDTH": lambda random, kind: kinds.field_width(random, width(kind)),
    "MASK": lambda random, kind: (1 << kinds.field_width(random, width(kind))) - 1,
    "POWER": lambda random, kind: (
        1 << random.randrange(min(width(kind), 14 * is_float(kind) or 99))
    ),
    "BYTE": lambda random, kind: 8 * random.randrange(max(width(kind) // 8, 1)),
    "BYTES": _bytes,
    "SELECTOR": _selector,
    "BITS": lambda random, kind: width(kind),
    "HALF": lambda random, kind: width(kind) // 2,
    "MIN": lambda random, kind: -(1 << width(kind) - 1),
    "ZERO": lambda random, kind: random.choice((0.0, -0.0)),
    "INF": lambda random, kind: random.choice((math.inf, math.inf, -math.inf)),
    "NAN": lambda random, kind: math.nan,
    "BELOW_ONE": _below_one,
    "BOOL": lambda random, kind: random.randrange(2),
    "LANE": lambda random, kind: random.choice((0, 1, 15, 16, 31)),
    "DPP": lambda random, kind: random.choice((random.randrange(256), 0x101, 0x111, 0x121, 0x140)),
    "TABLE": lambda random, kind: random.randrange(256),
    "ROWS": lambda random, kind: random.choice((15, 15, 15, 5)),
}

_FAMILIES = {
    "logic": "and or xor",
    "addsub": "add sub",
    "binary": "add sub mul and or xor",
    "shift": "shl lshr ashr",
    "right": "lshr ashr",
    "ext": "zext sext",
    "minmax": "smin smax umin umax",
    "saturated": "uadd_sat usub_sat sadd_sat ssub_sat",
    "divide": "udiv sdiv urem srem",
    "funnel": "fshl fshr",
    "zeros": "ctlz cttz",
    "count": "ctpop bitreverse",
    "extract": "amdgcn_ubfe amdgcn_sbfe",
    "carry": " ".join(f"{x}_with_overflow" for x in ("uadd", "uadd", "usub", "sadd", "ssub")),
    "overflow": "umul_with_overflow smul_with_overflow",
    "reduced": " ".join(f"vector_reduce_{x}" for x in ("add", "mul", "and", "or", "xor")),
    "extreme": " ".join(f"vector_reduce_{x}" for x in ("smin", "smax", "umin", "umax")),
    "of_wave": " ".join(WAVE_REDUCTIONS),
    "shifted": "ushl_sat sshl_sat",
    "ordering": "ucmp scmp",
    "mul24": "amdgcn_mul_u24 amdgcn_mul_i24 amdgcn_mulhi_u24 amdgcn_mulhi_i24",
    "bytewise": "amdgcn_sad_u8 amdgcn_sad_u16 amdgcn_msad_u8 amdgcn_lerp amdgcn_alignbyte",
    "icmp": " ".join(INTEGER_TESTS),
    "equal": "eq ne",
    "fcmp": " ".join(f"f{test}" for test in FLOAT_TESTS),
    "fbinary": "fadd fsub fmul",
    "fused": "fma fma fmuladd",
    "fmin": "minnum minnum minimum minimumnum",
    "fmax": "maxnum maxnum maximum maximumnum",
    "fminmax": "minnum maxnum minnum maxnum minimum maximum minimumnum maximumnum",
    "rounded": "floor ceil ftrunc rint roundeven round nearbyint",
    "tofloat": "uitofp sitofp",
    "toint": "fptoui fptosi fptoui_sat fptosi_sat",
    "transcendental": "sqrt exp exp2 exp10 log log2 log10 sin cos",
}
FAMILIES = {name: tuple(members.split()) for name, members in _FAMILIES.items()}
FIRST_RELEASE = {"ldexp": 17, "exp10": 18, "minimum": 19, "maximum": 19}
FIRST_RELEASE |= {"bfloat": 18, "minimumnum": 21, "maximumnum": 21, "frexp": 17}
FIRST_RELEASE |= {"ucmp": 19, "scmp": 19, "lrint": 20, "amdgcn_inverse_ballot": 17}
FIRST_RELEASE |= dict.fromkeys(WAVE_REDUCTIONS, 22) | {"lround": 20}

MACROS = {
    "bounded": "one(x & MASK, x >> SHIFT, ashr(x, SHIFT), ext(x), ext(x), x << SHIFT, x | K)",
    "narrow": "one(x & MASK1, x >> SHIFT, ashr(x, SHIFT1), ext(x), ashr(x << SHIFT1, SHIFT1))",
    "field": "one(x >> BYTE & 255, x & 255, ashr(x << BYTE, BITS - 8), ext(trunc(x >> BYTE)))",
    "placed": "one(field(x) << BYTE, x & BYTES, shift(x, BYTE), shift(x, BYTE) & BYTES, BYTES)",
    "amount": "one(x & BITS - 1, x & BITS - 1, x | HALF, x & HALF - 1, x, zext(x), SHIFT)",
    "maybe_not": "one(x, x, ~x)",
    "bit": "maybe_not(one(a, b, c, seen))",
    "modified": "one(-x, fabs(x), -fabs(x), fpext(x), fptrunc(x), canonicalize(x), ZERO - x)",
    "signed": "one(x, x, -x, -x, fabs(x))",
    "test": "one(icmp[i32, i32, i64, i16](x, one(y, K)), fcmp[f32, f32, f16, f64](x, one(y, K)))",
    "clamp": "one(fmin(fmax(x, 0.0), 1.0), fmax(fmin(x, 1.0), 0.0), fmin(fmax(x, K), K))",
    "fraction": "fmin(x - floor(x), BELOW_ONE)",
    "classed": "one(is_fpclass(x), fcmp(fabs(x), INF))",
    "lane": "amdgcn_mbcnt_hi(-1, amdgcn_mbcnt_lo(-1, x))",
    # Any operation of `x` and perhaps `y`, for the folds that nobody thought of listing.
    "integer": """one(
        binary(x, y), binary(y, x), addsub(x, y), logic(x, y), logic(x, y), -x, ~x, minmax(x, y),
        shift(x, SHIFT), shift(x, SHIFT1), shift(x, amount(y)), shift(y, x), saturated(x, y),
        one(funnel(x, y, one(K, c)), funnel(x, x, y), shifted(x, one(SHIFT, amount(y)))),
        one(count(x), zeros(x, BOOL), abs(x, BOOL), bswap(x), freeze(x), ordering(x, y)),
        ext(x), ext(x), trunc(x), trunc(x), bitcast(x), select(maybe_not(c), x, y),
        one(select(icmp(x, y), leaf(), leaf()), ext[i1](icmp(x, y)), ext[i1](carry(x, y))),
        one(element(x), toint(a), divide(x, one(POWER, SMALL, K)), ext[i1](overflow(x, y))))""",
    "real": """one(
        fbinary(x, y), fbinary(y, x), fused(x, y, leaf()), fused(leaf(), y, x), -x, -x, fabs(x),
        fminmax(x, y), fminmax(x, y), copysign(x, y), copysign(y, x), canonicalize(x), rounded(x),
        fpext(x), fptrunc(x), tofloat(integer(leaf(), leaf())), select(maybe_not(c), x, y),
        select(fcmp(x, y), leaf(), leaf()), one(clamp(x), ldexp(x, one(SMALL, -SMALL, b)), x / y),
        one(bitcast(integer(bitcast(a), leaf())), element(x), freeze(x), frexp(x)))""",
    "vector": """one(
        shuffle(x, y), shuffle(x, poison), insert(x, leaf()), insert(poison, a), bitcast(x),
        pack(element(x), one(leaf(), poison)), select(c, x, y), trunc(x), ext(x), x)""",
    # These go wrong if more is believed of `x` than is true.
    "by_bits": """one(
        x & one(MASK, POWER, ~MASK), right(x, SHIFT), ashr(x << SHIFT1, SHIFT1), minmax(x, K),
        ext[i1](icmp(x, one(K, 0, SMALL))), ext(trunc(x)), x * narrow(c), x + K, zeros(x, 0))""",
    "by_class": """one(
        select(one(classed(x), funo(x, 0.0)), b, c), canonicalize(x), minimum(x, b), maximum(b, x),
        fminmax(x, one(b, K)), clamp(x), fmin(fmax(x, K), K), copysign(b, x), fabs(x),
        select(fcmp(x, K1), x, K1))""",
    "byte": "one(field(x), ext[i8](x), ext(element[v4i8](x)), ext(element[v4i8, v8i8](x)))",
    "leaf": "one(a, a, b, c, seen, K, K, K1)",
}

_WORDS = "i32 i32 i32 i32 i64 i64 i16 i16 v2i16"
_INTEGERS = f"{_WORDS} i32 i64 i8 i8 v4i8 v2i8 v2i32 v3i16 i24 i48 i7 i33 i128"
_REALS = "f32 f32 f32 f32 f16 f16 f16 v2f16 v2f16 f64 f64 v2f32 bf16 v2bf16 v3f16"
_VECTORS = "v2i16 v2i16 v4i8 v4i8 v2f16 v4i16 v3i16 v2i8 v8i8 v2i32 v3i32 v2i64 v4f16 v4f32 v2bf16"
_ODD = "i1 i1 i2 i3 i12 i17 i31 i40 i63 i65 i96 v2i1 v4i1 v3i8 v5i16 v2i24 v2i64 v3i32 v8i4"

GROUPS = (
    _group(_INTEGERS, """
        integer(integer(a, leaf()), leaf())
        integer(integer(a, leaf()), integer(leaf(), leaf()))
        integer(integer(integer(a, leaf()), leaf()), leaf())
    """, 16),
    _group(_ODD, """
        integer(a, leaf())
        integer(integer(a, leaf()), leaf())
    """, 6, long=True),
    _group(_REALS, """
        real(a, leaf())
        real(real(a, leaf()), leaf())
        real(real(a, leaf()), real(leaf(), leaf()))
        real(real(real(a, leaf()), leaf()), leaf())
    """, 6, long=True),
    _group(_VECTORS, """
        vector(one(integer(a, leaf()), real(a, leaf()), vector(a, leaf())), leaf())
        one(integer(vector(a, leaf()), leaf()), real(vector(a, leaf()), vector(b, leaf())))
    """, 5),
    # What the analyses of known bits, sign bits and classes of floats say of an operation.
    _group(_WORDS, """
        by_bits(integer(bounded(a), one(bounded(b), K)))
        by_bits(one(element(vector(bounded(a), K)), bitcast(vector(bounded(a), leaf()))))
    """, 8),
    _group(_REALS, """
        by_class(real(one(a, tofloat(a), fabs(a), K), one(b, K, fabs(b))))
    """, 12),
    _group("i32", """
        by_bits(one(mul24(bounded(a), bounded(b)), extract(bounded(a), SHIFT, WIDTH)))
        by_bits(one(amdgcn_perm(bounded(a), bounded(b), SELECTOR), amdgcn_sffbh(bounded(a))))
        by_bits(one(amdgcn_mbcnt_lo(a, bounded(b)), amdgcn_mbcnt_hi(leaf(), leaf())))
        by_bits(zext(bitcast(one(real(a, b), element(amdgcn_cvt_pkrtz(a, b))))))
    """, 2),
    # The target's own operations, whose known bits and constant folds are written by hand.
    _group("i32", """
        integer(mul24(integer(a, leaf()), one(leaf(), narrow(b))), leaf())
        integer(extract(one(leaf(), integer(a, leaf())), one(SHIFT, K, b), one(WIDTH, K, c)), K)
        integer(one(bytewise(leaf(), leaf(), leaf()), amdgcn_perm(leaf(), leaf(), SELECTOR)), K)
        integer(one(amdgcn_sffbh(bounded(a)), amdgcn_frexp_exp(signed(a))), leaf())
        one(lrint(signed(a)), lround(signed(a)), amdgcn_sudot4(BOOL, a, BOOL, leaf(), c, BOOL))
        integer(one(amdgcn_mbcnt_lo(leaf(), leaf()), lane(bounded(a)), amdgcn_workitem_id_x()), K)
        one(amdgcn_udot4(a, b, leaf(), BOOL), amdgcn_sdot4(a, K, leaf(), BOOL)) + leaf()
        one(amdgcn_udot2(vector(a, b), leaf(), c, BOOL), amdgcn_sdot2(a, vector(b, K), c, BOOL))
        logic(amdgcn_bitop3(leaf(), bit(), leaf(), TABLE), amdgcn_cvt_pk_u8_f32(a, SMALL, b))
        select(equal(a, one(0, -1)), -1, one(amdgcn_sffbh(a), zeros(a, BOOL)))
    """, 2),
    _group("f32", """
        real(one(amdgcn_fmul_legacy(signed(a), leaf()), amdgcn_fma_legacy(a, leaf(), leaf())), K)
        real(amdgcn_fmed3(leaf(), signed(leaf()), leaf()), leaf())
        real(one(amdgcn_rcp(leaf()), amdgcn_fract(leaf()), amdgcn_frexp_mant(signed(a))), leaf())
        amdgcn_fdot2(signed(vector(a, b)), signed(b), signed(c), BOOL)
        select(logic(amdgcn_class(signed(a)), one(amdgcn_class(a), fcmp(a, one(a, K)))), a, b)
        fused(fpext(element[v2f16](a)), fpext(element[v2f16](signed(b))), signed(c))
    """, 2),
    _group("v2f16 v2i16", """
        real(amdgcn_cvt_pkrtz(signed(leaf()), leaf()), leaf())
        integer(one(amdgcn_cvt_pk_u16(leaf(), a), amdgcn_cvt_pk_i16(a, leaf())), leaf())
        one(clamp(vector(real(a, b), leaf())), vector(clamp(fptrunc(fused(a, b, c))), leaf()))
    """),
    # Bit fields, rotates and shifts.
    _group(_INTEGERS, """
        right(a, SHIFT) & MASK
        right(a << SHIFT, SHIFT)
        right(a & MASK << SHIFT1, SHIFT1)
        a >> amount(b) & (1 << amount(c)) - 1
        right(a << BITS - b, BITS - b)
        a & one(-1 >> BITS - b, ~(-1 << b))
        (1 << amount(a)) - 1 << amount(b)
        shift(one(a, ext(a), logic(a, K), a + K), amount(b))
        shift(shift(a, SHIFT), SHIFT)
        funnel(a, one(a, b), one(c, K, amount(c)))
        one(a << SHIFT1 | b >> BITS - SHIFT1, a << amount(c) | a >> (-c & BITS - 1))
        trunc(shift(one(a, ext(a) << HALF | zext(b)), amount(c)))
        ext(trunc(binary(a, shift(b, SHIFT))))
        one(count(bounded(a)), ctpop(a) + b, zeros(bounded(a), BOOL), abs(bounded(a), BOOL))
        select(equal(a, 0), one(-1, BITS, K), zeros(a, BOOL))
        one(umin(zeros(a, BOOL), K), ext(zeros(a, BOOL)), trunc(zeros(a, BOOL)))
    """),
    # Three-input logic, bit selects and byte permutes.
    _group(_WORDS, """
        logic(logic(bit(), bit()), bit())
        logic(logic(bit(), bit()), logic(bit(), bit()))
        logic(logic(logic(bit(), bit()), bit()), logic(bit(), one(bit(), K)))
        one(a & b | ~a & c, (b ^ c) & a ^ c, a & K1 | b & ~K1, a & c | b & (a | c))
        placed(a) | placed(b)
        logic(placed(a) | placed(b), placed(one(a, b, c)) | placed(seen))
        logic(one(bswap(a), funnel(a, b, BYTE)), placed(c))
        logic(ext(a), one(K, ext(b), b << HALF))
    """, 2),
    _group("i32", """
        extract(one(a, bounded(a)), one(SHIFT, b), one(WIDTH, c, 0))
        logic(extract(a, SHIFT, WIDTH), K)
        logic(amdgcn_perm(a, b, SELECTOR), one(BYTES, placed(c)))
        field(a) * field(b) + field(a) * field(b) + one(c, field(a) * field(b) + c)
        ext(element[v4i8](a)) * ext(element[v4i8](b)) + ext(element[v4i8](a)) * field(c) + c
        ext(element[v2i16](a)) * ext(element[v2i16](b)) + seen * ext(element[v2i16](b)) + c
    """),
    # Dot products, and bytes that are gathered from several values.
    _group("i32 i32 i32 i16 i64", """
        byte(a) * byte(b) + byte(a) * byte(b) + one(c, byte(a) * byte(b) + byte(a) * byte(b))
        byte(a) * byte(one(a, b)) + (byte(one(a, c)) * byte(b) + one(c, K, byte(c) * byte(b)))
        saturated(right(a, HALF) * right(b, HALF) + (a & 65535) * (b & 65535), c)
        byte(a) << BYTE | byte(one(a, b)) << BYTE | one(byte(b), byte(b) << BYTE, byte(a) & 255)
        one(byte(a) << 8, byte(a) << 16, byte(a) << 24, right(a, BYTE)) | one(byte(b), a & BYTES)
        logic(one(ext[i16](shift(a, BYTE)), ext[i16](bswap(a))) << one(0, BYTE), placed(b))
    """, 3),
    _group("i16 i16 v2i8 v4i8 v2i16 i32", """
        trunc(one(smin(smax(a, K), K), smax(smin(a, SMALL), -SMALL), smin(smax(a, -SMALL), MASK)))
        trunc(smin(smax(one(a, ashr(a, one(b, SHIFT))), one(0, -128)), one(255, 127)))
        bitcast(trunc(pack(smin(smax(ashr(a, c), 0), 255), smin(smax(ashr(b, c), 0), 255))))
        smax(smin(a, 255), 0) | smax(smin(b, 255), 0) << 8
    """),
    # Narrow multiplies, multiply-adds and carries.
    _group(_INTEGERS, """
        narrow(a) * narrow(b)
        addsub(narrow(a) * narrow(b), c)
        addsub(ext(narrow(a)) * ext(narrow(b)), one(c, K))
        trunc(right(ext(one(a, narrow(a))) * ext(one(b, K, narrow(b))), HALF))
        one(a * (b + 1), a * K + b, (a >> HALF) * K + a, (a + K) * K)
        binary(one(a << SHIFT, binary(a, b), a ^ b), c)
        binary(a, b) << one(SHIFT, amount(c))
        addsub(one(a, addsub(a, b)), ext[i1](c))
        addsub(addsub(a, ext[i1](c)), b)
        addsub(one(a, b, c), ext[i1](carry(one(a, addsub(a, b)), one(b, c, K, ext[i1](c)))))
        select(one(carry(a, b), carry(addsub(a, ext[i1](c)), b), overflow(a, one(b, K))), c, seen)
        addsub(c, zext[i1](icmp(addsub(a, b), one(a, b))))
        addsub(a, one(K, K << HALF, zext(b), b << HALF))
    """, 2),
    # Clamps, medians, saturation and compares.
    _group(_INTEGERS, """
        minmax(minmax(bounded(a), K), K)
        one(smin(smax(a, K), K), umin(umax(a, K), K), smax(smin(a, MASK1), ~MASK1))
        trunc(one(smin(smax(a, ~MASK1), MASK1), smin(smax(a, 0), MASK), umin(a, MASK)))
        minmax(minmax(a, b), one(c, minmax(minmax(a, b), c)))
        one(umax(a, b) - umin(a, b) + c, select(icmp(a, b), a - b, b - a), smax(a, -a))
        saturated(one(a, bounded(a)), one(b, K))
        select(icmp(a, one(b, K1)), one(a, K, -a, a + K), one(b, K1, K))
        binary(select(c, K, K), one(K, a))
        ext[i1](icmp(one(bounded(a), a & POWER, ext[i1](c), select(c, K1, K2)), one(K1, 0, -1)))
        ext[i1](logic(icmp(a, one(b, K)), icmp(one(a, c), one(b, K))))
        select(logic(maybe_not(a), logic(b, maybe_not(c))), a, b)
        freeze(binary(a, shift(b, c)))
        one(abs(addsub(bounded(a), bounded(b)), BOOL), abs(a - b, BOOL), minmax(-a, a))
        ext[i1](logic(icmp(one(a, a + K), K), icmp(one(a, a + K), K)))
        select(icmp(a, one(0, -1, K1)), one(K, 0, -1, POWER, K1), one(K, 0, 1, a))
        ext[i1](icmp(addsub(a, one(b, K, 1, zext(b))), one(a, b, 0, K)))
        shift(shifted(a, SHIFT), SHIFT) ^ shifted(shifted(b, SHIFT), SHIFT)
    """),
    # Division: by constants, and of operands that may fit a float or a narrower type.
    _group("i32 i32 i32 i64 i64 i16 i8 v2i16 i24", """
        divide(one(a, narrow(a)), one(K, SMALL, POWER, -POWER, POWER << amount(b)))
        divide(narrow(a), narrow(b))
        divide(narrow(a), one(narrow(b), narrow(b) | 1, select(c, K, SMALL)))
        one(divide(a, b), divide(K, select(c, K, K)), ext[i1](equal(divide(a, SMALL), 0)))
    """, long=True),
    # Modifiers, fused operations, clamps and medians of floats.
    _group(_REALS, """
        signed(fbinary(signed(a), one(signed(b), K)))
        one(ZERO - a, ZERO - fabs(a), a + ZERO, a * K, a + a, ZERO * a) + one(b, ZERO)
        fminmax(modified(a), one(K, modified(b)))
        fbinary(modified(a), modified(b))
        signed(fused(signed(a), one(signed(b), K), one(signed(c), K)))
        one(a * b + c, a + a + b, c - (a + a), a * b - c * K)
        fptrunc(one(fused(fpext(a), fpext(b), one(fpext(c), c, K)), fbinary(fpext(a), modified(b))))
        fptrunc(fbinary(a, one(b, K)))
        fused(modified(fpext(a)), one(b, fpext(b)), one(c, fpext(c), K))
        clamp(one(a, fbinary(a, b), fused(a, b, c), modified(a)))
        fbinary(a, b) * one(0.5, 2.0, 4.0, K)
        signed(fminmax(fminmax(a, one(b, K)), one(c, K)))
        fmax(fmin(a, b), fmin(fmax(a, b), c))
        select(fcmp(a, b), one(a, b), one(b, a))
        select(fcmp(signed(a), K1), one(a, K1, signed(a), -K1), one(K1, a, -K1))
        signed(select(c, signed(a), one(signed(b), K)))
        a * select(c, one(POWER, -POWER, K), one(POWER, -POWER, K))
        signed(copysign(one(modified(a), K), one(modified(b), K)))
        canonicalize(one(modified(a), fminmax(a, b), select(c, a, K), bitcast(logic(a, K))))
        signed(one(rounded(signed(a)), ldexp(a, one(b, K)), fptrunc(fptrunc(a)), fpext(fptrunc(a))))
        select(one(funo(a, one(a, ZERO)), fcmp(fabs(a), INF)), one(a, K), fraction(a))
        one(fraction(a), a - floor(a), floor(a + 0.5))
        select(logic(fcmp(a, one(b, K)), fcmp(one(a, b, c), one(b, a, K))), a, c)
        fmin(fmax(a, b), fmax(fmin(a, b), one(c, K)))
        select(logic(fcmp(signed(a), one(a, INF, ZERO, K)), classed(a)), a, b)
        bitcast(logic(bitcast(a), one(MIN, ~MIN, K, BYTES)))
    """),
    _group("f32 f32 f16", """
        signed(amdgcn_fmed3(modified(a), one(b, K, 0.0), one(c, K, 1.0)))
        one(amdgcn_fract(signed(a)), -amdgcn_rcp(signed(a)))
    """),
    # Conversions.
    _group(_REALS, """
        tofloat(one(a, bounded(a), field(a), right(a, BYTE), a & BYTES))
        one(fptrunc(a), fpext(a), fptrunc(signed(a)), fpext(bitcast(trunc(right(a, HALF)))))
        one(tofloat(toint(a)), fptrunc(tofloat(a)), fbinary(tofloat(a), K))
        pack(fptrunc(signed(a)), one(fptrunc(b), K, b))
    """, 2),
    _group(_WORDS, """
        toint(one(a, signed(a), rounded(a), floor(a + 0.5), clamp(a), fpext(a), a * K))
        zext(bitcast(one(fptrunc(a), fbinary[f16](a, b), tofloat(a))))
        ext[i1](one(fcmp[f16, f32, f64, bf16](modified(a), one(b, K)), is_fpclass[f16, f32](a)))
        ext[i1](logic(fcmp[f32, f16](a, one(a, b, K)), fcmp[f32, f16](signed(a), one(INF, c))))
    """),
    _group("f32 f32 f16 f64 v2f16", """
        one(a, K, 1.0, -1.0) / one(b, K, signed(b), sqrt(b))
        transcendental(signed(a))
        one(pow(one(a, fabs(a)), one(b, K)), frem(leaf(), leaf()), transcendental(leaf()))
    """, long=True),
    # Packed and odd vectors.
    _group(_VECTORS, """
        shuffle(a, one(b, K))
        one(binary(shuffle(a, b), shuffle(b, c)), fbinary(shuffle(signed(a), b), shuffle(c, K)))
        pack(one(a, K, trunc(a), trunc(a >> HALF), element(a), -a), one(b, K, element(b), -b))
        insert(one(a, K, insert(a, c)), one(b, K, element(b)))
        bitcast(one(logic(a, K), shift(a, SHIFT), shuffle(a, b), pack(a, b), -a))
        select(c, one(a, K), shuffle(a, b))
        one(trunc(a), ext(a), minmax(a, K), saturated(a, b), shift(a, amount(b)))
    """),
    _group("i8 i16 i32 i64 f16 f32", """
        element(one(a, bitcast(a), insert(a, b), shuffle(a, b), binary(a, b), signed(a)))
        one(reduced(one(a, ext(a), ext(a) * ext(b))), extreme(one(a, ext(a), trunc(a))))
        one(vector_reduce_fmax(a), vector_reduce_fmin(signed(a)), bitcast(pack(a, b)))
    """),
    # Lane masks and cross-lane operations.
    _group("i32 i32 i64", """
        one(amdgcn_ballot(maybe_not(a)), amdgcn_ballot(logic(a, b)), amdgcn_ballot(BOOL))
        select(equal(amdgcn_ballot(maybe_not(c)), one(0, amdgcn_ballot(1))), a, b)
        one(ctpop(amdgcn_ballot(a)), amdgcn_ballot(trunc(a)), amdgcn_ballot(carry(a, b)))
        integer(amdgcn_update_dpp(one(0, -1, b, K), a, DPP, ROWS, ROWS, BOOL), one(a, b))
        one(amdgcn_icmp(one(a, ext[i1](c), bounded(a)), one(b, 0, K)), amdgcn_fcmp(signed(a), b))
        integer(amdgcn_ballot(one(integer(a, b), classed(a), amdgcn_inverse_ballot(K))), leaf())
        select(amdgcn_inverse_ballot(one(K, amdgcn_ballot(c), ~amdgcn_ballot(c))), a, b)
    """),
    _group("i32 i64", """
        one(of_wave(one(a, K, bounded(a)), BOOL), by_bits(of_wave(a, 0)), amdgcn_wave_shuffle(a, b))
    """, 3),
    _group("i16 i64 v2i16 v2i32", """
        integer(one(amdgcn_readfirstlane(integer(a, leaf())), amdgcn_readlane(a, LANE)), leaf())
    """),
    _group("i32", """
        integer(one(amdgcn_ds_bpermute(bounded(a), b), amdgcn_ds_swizzle(a, TABLE)), leaf())
        integer(one(amdgcn_permlane64(a), amdgcn_permlanex16(a, b, K, K, BOOL, BOOL)), leaf())
        binary(amdgcn_readfirstlane(one(a, binary(a, b), amdgcn_readfirstlane(a))), c)
        one(amdgcn_readlane(a, LANE), amdgcn_writelane(K, LANE, a), binary(lane(0), bounded(a)))
        select(icmp(one(lane(0), amdgcn_workitem_id_x() >> SHIFT), K), a, b)
        amdgcn_mbcnt_lo(one(a, K, amdgcn_ballot(c)), one(0, b, K)) & MASK
    """),
)  # fmt: skip
