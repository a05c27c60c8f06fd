"""Float opcodes and conversions, for one lane."""

from __future__ import annotations

from functools import partial

from verifier import terms as t
from verifier.isa.float_formats import power_of_two
from verifier.isa.floats import APPROXIMATIONS, Floats
from verifier.isa.vector.rules import Compute, Rule, float_rule, rule
from verifier.terms import Term


def _named(kind: str) -> Compute:
    return lambda f, *sources: f.arithmetic(kind, *sources)


def _nested(outer: Compute, inner: Compute) -> Compute:
    return lambda f, a, b, c: outer(f, inner(f, a, b), c)


def _approximation(kind: str, signature: str) -> Rule:
    return float_rule(signature, lambda f, x: f.approximate(kind, x), exact=False)


def _of_width(width: int) -> dict[str, Rule]:
    x, integer = f"f{width}", f"b{min(width, 32)}"
    one, two, three = f"{x} = {x}", f"{x} = {x} {x}", f"{x} = {x} {x} {x}"
    rules = {
        "ADD": float_rule(two, Floats.add),
        "SUB": float_rule(two, Floats.sub),
        "SUBREV": float_rule(two, lambda f, a, b: f.sub(b, a)),
        "MUL": float_rule(two, Floats.mul),
        "MUL_LEGACY": float_rule(two, _named("mul_legacy")),
        "MED3": float_rule(three, Floats.median),
        "LDEXP": float_rule(f"{one} {integer}", Floats.ldexp),
        "DIV_SCALE": float_rule(f"{x} m = {x} {x} {x}", Floats.div_scale, exact=False),
        "DIV_FMAS": float_rule(f"{three} m", Floats.div_fmas, exact=False),
        "DIV_FIXUP": float_rule(three, _named("div_fixup"), exact=False),
        "RCP_IFLAG": _approximation("rcp", one),
        f"FREXP_EXP_I{integer[1:]}": float_rule(
            f"{integer} = {x}", partial(Floats.exponent, width=min(width, 32))
        ),
    }
    for names, compute in (
        ("FMA FMAC FMAAK FMAMK", Floats.fma),
        ("MAD MAC MADAK MADMK", Floats.mad),
        ("FMA_LEGACY FMAC_LEGACY", Floats.fma_legacy),
        ("MAD_LEGACY MAC_LEGACY", partial(Floats.mad, product="mul_legacy")),
    ):
        rules |= dict.fromkeys(names.split(), float_rule(three, compute))
    for tail, low, high in (("", Floats.min, Floats.max), ("IMUM", Floats.minimum, Floats.maximum)):
        rules |= {
            f"MIN{tail}": float_rule(two, low),
            f"MAX{tail}": float_rule(two, high),
            f"MIN{tail}3": float_rule(three, _nested(low, low)),
            f"MAX{tail}3": float_rule(three, _nested(high, high)),
            f"MIN{tail}MAX{tail}": float_rule(three, _nested(high, low)),
            f"MAX{tail}MIN{tail}": float_rule(three, _nested(low, high)),
        }
    rules |= {f"{name}_NUM": rules[name] for name in ("MIN", "MAX", "MIN3", "MAX3")}
    for kind in ("ceil", "floor", "trunc", "rndne", "fract", "frexp_mant"):
        rules[kind.upper()] = float_rule(one, _named(kind))
    for kind in APPROXIMATIONS:
        rules[kind.upper()] = rules[f"S_{kind.upper()}"] = _approximation(kind, one)
    return {f"{name}_F{width}": found for name, found in rules.items()}


def _conversions() -> dict[str, Rule]:
    rules = {}
    for to, source in ((16, 32), (32, 16), (32, 64), (64, 32)):
        convert = partial(Floats.convert, width=to)
        rules[f"CVT_F{to}_F{source}"] = float_rule(f"f{to} = f{source}", convert)
    for real, whole in ((16, 16), (32, 32), (64, 32)):
        for sign in "UI":
            to_int = partial(Floats.to_int, width=whole, signed=sign == "I")
            from_int = partial(Floats.from_int, width=real, signed=sign == "I")
            rules[f"CVT_{sign}{whole}_F{real}"] = float_rule(f"b{whole} = f{real}", to_int)
            rules[f"CVT_F{real}_{sign}{whole}"] = float_rule(f"f{real} = b{whole}", from_int)
    for byte in range(4):
        rules[f"CVT_F32_UBYTE{byte}"] = float_rule("f32 = b32", partial(_from_byte, byte))
    return rules


def _from_byte(byte: int, f: Floats, x: Term) -> Term:
    return f.from_int(t.zext(t.extract(x, 8 * byte, 8), 32), 32, signed=False)


def _floor_to_int(f: Floats, x: Term) -> Term:
    return f.to_int(f.round("FLOOR", x), 32, signed=True)


def _sixteenths(f: Floats, x: Term) -> Term:
    whole = f.from_int(t.sext(t.extract(x, 0, 4), 32), 32, signed=True)
    return f.mul(whole, t.const(power_of_two(-4, 32)))


def _each_half(name: str, f: Floats, *sources: Term) -> Term:
    """What the conversion gives is left open, but an undefined source spoils only its own half."""
    return t.concat(*(f.uninterpreted(f"V_{name}", 16, x) for x in sources))


def _dot(signature: str, result: str, a: str, b: str) -> Rule:
    return float_rule(signature, partial(Floats.dot, types=(result, a, b)), exact=False)


def _mixed(compute: Compute, f: Floats, *sources: Term) -> Term:
    return f.convert(compute(f, *sources), 16)


def _mixes(name: str, compute: Compute) -> dict[str, Rule]:
    narrow = float_rule("f16 = mix mix mix", partial(_mixed, compute))
    rules = {f"{name}_MIX{half}_F16": narrow for half in ("", "LO", "HI")}
    return rules | {f"{name}_MIX_F32": float_rule("f32 = mix mix mix", compute)}


RULES = _of_width(16) | _of_width(32) | _of_width(64) | _conversions()
RULES |= {
    "CVT_PKRTZ_F16_F32": float_rule("2f16 = f32 f32", Floats.pack_rtz),
    "CVT_PK_F16_F32": float_rule(
        "2f16 = f32 f32", lambda f, a, b: t.concat(f.convert(a, 16), f.convert(b, 16))
    ),
    "PACK_B32_F16": float_rule("2f16 = f16 f16", Floats.pack),
    "CVT_FLR_I32_F32": float_rule("b32 = f32", _floor_to_int),
    "CVT_OFF_F32_I4": float_rule("f32 = b32", _sixteenths),
    "CVT_F32_BF16": rule("f32 = f16", lambda x: t.concat(t.const(0, 16), x)),
}
RULES |= _mixes("FMA", Floats.fma) | _mixes("MAD", Floats.mad)
RULES |= {
    name: float_rule(f"b32 = f{name[-2:]} f{name[-2:]}", partial(_each_half, name), exact=False)
    for name in (
        *(f"CVT_PKNORM_{sign}16_F{width}" for sign in "IU" for width in (16, 32)),
        *(f"CVT_PK_{to}16_F32" for to in ("I", "U", "BF")),
    )
}
RULES |= {
    f"DOT2{form}_F32_{element}": _dot("f32 = 2f16 2f16 f32", "F32", element, element)
    for form in ("", "C")
    for element in ("F16", "BF16")
}
RULES |= {
    "DOT2_F16_F16": _dot("f16 = 2f16 2f16 f16", "F16", "F16", "F16"),
    "DOT2_BF16_BF16": _dot("b16 = 2f16 2f16 f16", "BF16", "BF16", "BF16"),
}
RULES |= {
    f"DOT4_F32_{a}_{b}": _dot("f32 = b32 b32 f32", "F32", a, b)
    for a in ("FP8", "BF8")
    for b in ("FP8", "BF8")
}

# Uninterpreted functions whose operands are decoded like any others.
RULES |= {
    name: rule(signature, None, exact=False)
    for signature, names in {
        "f32 = f32": "EXP_LEGACY_F32 LOG_LEGACY_F32 TANH_F32",
        "f16 = f16": "TANH_F16",
        "f32 = f32 f32 f32": "CUBEID_F32 CUBESC_F32 CUBETC_F32 CUBEMA_F32 MULLIT_F32",
        "f64 = f64 b32": "TRIG_PREOP_F64",
        "b32 = f32": "CVT_RPI_I32_F32",
        "b16 = f16": "CVT_NORM_I16_F16 CVT_NORM_U16_F16",
        "b32 = f32 b32 b32": "CVT_PK_U8_F32",
        "f32 = b32": "CVT_F32_FP8 CVT_F32_BF8",
        "b32 = b32": "PRNG_B32",
        # A bfloat result counts as bits, so that a clamp of it is not taken for that of an f16.
        "b16 = s16": "RCP_BF16 RSQ_BF16 SQRT_BF16 EXP_BF16 LOG_BF16 SIN_BF16 COS_BF16 TANH_BF16",
        "b32 = 2f16 2f16": "PK_ADD_BF16 PK_MUL_BF16 PK_MIN_NUM_BF16 PK_MAX_NUM_BF16",
        "b32 = 2f16 2f16 2f16": "PK_FMA_BF16",
    }.items()
    for name in names.split()
}
