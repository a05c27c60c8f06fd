"""Float values, the folds that give one term, and the agreement of numpy with the SMT-LIB text."""

import random
import struct

import numpy as np
import pytest
import z3

from tests.semantics.vector_wave import KEEPING, SHADER, lift, run, term, v0
from verifier.errors import Undecided
from verifier.isa import floats
from verifier.isa.float_formats import CONDITION, Type, infinity, power_of_two, quiet_nan
from verifier.isa.float_values import compute
from verifier.target.abi import FloatMode
from verifier.terms.concrete import vague

FLUSHING = FloatMode(True, True, False, False, False, False)
NAN, SIGNALLING, INF, MINUS = 0x7FC00000, 0x7F800001, 0x7F800000, 0x80000000


def f(value):
    return struct.unpack("<I", struct.pack("<f", value))[0]


def bits(text, *sources, **settings):
    return vague(run(f"v0 = {text}", *sources, **settings)["$vgpr0"]).bits


@pytest.mark.parametrize(
    ("text", "sources", "expected"),
    [
        ("V_SUBREV_F32_e32 v1, v2", (f(1), f(3)), f(2)),
        ("V_ADD_F32_e64 3, v1, 2, v2, 0, 0", (f(1), f(-3)), f(2)),
        ("V_MUL_F32_e64 0, v1, 0, v2, 1, 0", (f(3), f(3)), f(1)),
        ("V_MUL_F32_e64 0, v1, 0, v2, 1, 0", (INF, 0), 0),
        ("V_MUL_F32_e64 0, v1, 0, v2, 0, 1", (f(3), f(3)), f(9)),
        ("V_MUL_LEGACY_F32_e32 v1, v2", (INF, MINUS), 0),
        ("V_FMA_F32_e64 0, v1, 0, v1, 1, v2, 0, 0", (f(1 + 2**-12), f(1)), f(2**-11 + 2**-24)),
        ("V_MAD_F32_e64 0, v1, 0, v1, 1, v2, 0, 0", (f(1 + 2**-12), f(1)), f(2**-11)),
        ("V_MAD_F32_e64 0, v1, 0, v2, 0, 0, 0, 0", (1, f(1)), 0),
        ("V_MIN_F32_e32 v1, v2", (0, MINUS), MINUS),
        ("V_MAX_F32_e32 v1, v2", (NAN, f(2)), f(2)),
        ("V_MAX_F32_e32 v1, v2", (SIGNALLING, f(2)), NAN),
        ("V_MAXIMUM_F32_e64 0, v1, 0, v2, 0, 0", (NAN, f(2)), NAN),
        ("V_MED3_F32_e64 0, v1, 0, v2, 0, v3, 0, 0", (f(5), f(1), f(3)), f(3)),
        ("V_MED3_F32_e64 0, v1, 0, v2, 0, v3, 0, 0", (f(5), NAN, f(3)), f(3)),
        ("V_RNDNE_F32_e32 v1", (f(2.5),), f(2)),
        ("V_FRACT_F32_e32 v1", (f(-1e-30),), f(1) - 1),
        ("V_LDEXP_F32_e64 0, v1, 0, v2, 0, 0", (f(3), 2**32 - 150), 2),
        ("V_FREXP_MANT_F32_e32 v1", (f(-12),), f(-0.75)),
        ("V_FREXP_EXP_I32_F32_e32 v1", (1,), 2**32 - 148),
        ("V_CVT_I32_F32_e32 v1", (f(-2.9),), 2**32 - 2),
        ("V_CVT_I32_F32_e32 v1", (INF,), 0x7FFFFFFF),
        ("V_CVT_U32_F32_e32 v1", (f(-2.9),), 0),
        ("V_CVT_U32_F32_e32 v1", (NAN,), 0),
        ("V_CVT_F32_U32_e32 v1", (0xFFFFFFFF,), f(2**32)),
        ("V_CVT_F32_UBYTE2_e32 v1", (0x01FE0304,), f(254)),
        ("V_CVT_F16_F32_e32 v1", (f(65520),), 0x7C00),
        ("V_CVT_PKRTZ_F16_F32_e64 0, v1, 0, v2, 0, 0", (f(1e9), f(1.9999)), 0x3FFF7BFF),
        ("V_PK_MUL_F16 9, v1, 6, v2, 0, 0, 0, 0, 0", (0x40003C00, 0x42004400), 0xC800C200),
        ("V_MAD_MIX_F32 12, v1, 9, v1, 0, v2, 0, 0, 0", (0x40004200, f(1)), f(-5)),
        ("V_MAD_MIXHI_F16 8, v1, 8, v1, 0, 0, 0, v2, 0, 0", (0x4000, 0x12345678), 0x44005678),
        ("V_RCP_F32_e32 v1", (f(4),), f(0.25)),
        ("V_COS_F32_e32 v1", (f(7.5),), f(-1)),
    ],
)
def test_values(text, sources, expected):
    assert bits(text, *sources) == expected


def test_the_mode_decides_denormals_omod_and_nans():
    assert bits("V_ADD_F32_e32 v1, v2", 1, 2) == 3
    assert bits("V_ADD_F32_e32 v1, v2", 1, 2, mode=FLUSHING) == 0
    assert bits("V_MAX_F32_e32 v1, v1", 1, mode=FLUSHING) == 0
    assert bits("V_MAX_F32_e32 v1, v1", 1, mode=FLUSHING, mcpu="gfx803") == 1
    assert bits("V_MUL_F32_e64 0, v1, 0, v1, 0, 3", f(3), mode=SHADER) == f(4.5)
    assert bits("V_MUL_F32_e64 0, v1, 0, v2, 0, 1", f(3), MINUS, mode=SHADER) == 0
    assert bits("V_MAX_F32_e32 v1, v2", SIGNALLING, f(2), mcpu="gfx1200") == f(2)
    assert bits("V_ADD_F32_e64 0, v1, 0, 0, 1, 0", NAN, mode=FloatMode(dx10_clamp=False)) == NAN


def test_outside_ieee_mode_it_is_open_whether_min_quiets_two_nans():
    def opaque(*sources, **settings):
        return vague(run("v0 = V_MIN_F32_e32 v1, v2", *sources, **settings)["$vgpr0"]).opaque

    assert opaque(SIGNALLING, SIGNALLING, mode=SHADER) == NAN ^ INF
    assert opaque(NAN, SIGNALLING, mode=SHADER) == NAN ^ INF
    assert opaque(NAN, NAN, mode=SHADER) == opaque(SIGNALLING, f(2), mode=SHADER) == 0
    assert opaque(SIGNALLING, SIGNALLING) == 0
    assert opaque(SIGNALLING, SIGNALLING, mode=SHADER, mcpu="gfx1200") == 0


def test_a_changed_mode_leaves_the_value_open():
    assert "MODE" in run("v0 = V_ADD_F32_e32 v1, v2", dynamic=True)["$vgpr0"].cause


def test_only_the_payload_of_a_nan_is_undefined():
    assert run("v0 = V_SUB_F32_e32 v1, v1", INF)["$vgpr0"].undefined == 0xFFFFFFFF ^ NAN


def test_stand_ins_are_declared():
    assert lift("v0 = V_SQRT_F32_e32 v1")[0].assumptions == (floats.STAND_IN,)
    assert lift("v0 = V_TRUNC_F32_e32 v1")[0].assumptions == ()


def test_double_literals():
    text = "v0:1 = V_ADD_F64_e64 0, {}, 0, 0, 0, 0"
    assert v0(text.format(0x40090000), mcpu="gfx1030", llvm=17) == 0x40090000 << 32
    assert v0(text.format(0x40090000 << 32), mcpu="gfx1030") == 0x40090000 << 32
    assert v0(text.format(0x3FC45F306DC9C882)) == 0x3FC45F306DC9C882
    with pytest.raises(Undecided, match="low bits"):
        lift(text.format(0x40090000), mcpu="gfx1030")


@pytest.mark.parametrize(
    ("condition", "truths"),
    {
        "LT": "1000", "EQ": "0100", "LE": "1100", "GT": "0010", "LG": "1010", "GE": "0110",
        "O": "1110", "U": "0001", "NGE": "1001", "NLG": "0101", "NGT": "1101", "NLE": "0011",
        "NEQ": "1011", "NLT": "0111", "F": "0000", "TRU": "1111",
    }.items(),
)  # fmt: skip
def test_compares(condition, truths):
    lanes = np.resize(np.array([f(-1), MINUS, f(1), NAN], np.uint64), 64)
    mask = run(f"V_CMP_{condition}_F32_e32 v1, v2", lanes, 0, active=15)["$vcc_lo"]
    assert f"{mask:04b}"[::-1] == truths


def test_classes():
    members = [SIGNALLING, NAN, MINUS | INF, f(-1), MINUS | 1, MINUS, 0, 1, f(1), INF]
    lanes = np.resize(np.array(members, np.uint64), 64)
    for bit in range(10):
        assert (
            run("V_CMP_CLASS_F32_e32 v1, v2", lanes, 1 << bit, active=1023)["$vcc_lo"] == 1 << bit
        )


@pytest.mark.parametrize("mode", [KEEPING, FLUSHING])
def test_a_clamp_folds_into_its_producer(mode):
    product, folded = "v3 = V_MUL_F32_e32 v1, v2", "v0 = V_MUL_F32_e64 0, v1, 0, v2, 1, 0"
    clamp = "v0 = V_MAX_F32_e64 0, v3, {}, v3, 1, 0"
    assert term(product, clamp.format(0), mode=mode) is term(folded, mode=mode)
    assert term(product, clamp.format(1), mode=mode) is not term(folded, mode=mode)


def test_a_clamp_does_not_fold_where_max_flushes_more():
    mode = FloatMode(f32_denormals_in=False)
    apart = term("v3 = V_MUL_F32_e32 v1, v2", "v0 = V_MAX_F32_e64 0, v3, 0, v3, 1, 0", mode=mode)
    assert apart is not term("v0 = V_MUL_F32_e64 0, v1, 0, v2, 1, 0", mode=mode)


@pytest.mark.parametrize("mode", [SHADER, FLUSHING, KEEPING])
@pytest.mark.parametrize("flag", ["nsz", ""])
@pytest.mark.parametrize(
    ("scale", "omod"), [("V_ADD_F32_e32 v3, v3", 1), (f"V_MUL_F32_e32 {f(0.5)}, v3", 3)]
)
def test_omod_is_a_product_only_in_a_shader_and_with_nsz(mode, flag, scale, omod):
    apart = term("v3 = V_ADD_F32_e32 v1, v2", f"v0 = {flag} {scale}", mode=mode)
    folded = term(f"v0 = V_ADD_F32_e64 0, v1, 0, v2, 0, {omod}", mode=mode)
    assert (apart is folded) == (mode is SHADER and flag == "nsz")


def test_nsz_gives_one_term_in_every_encoding():
    settings = {"mode": SHADER, "mcpu": "gfx1200"}
    dual = "v5, v0 = nsz V_DUAL_MOV_B32_e32_X_ADD_F32_e32_gfx12 0, v1, v1"
    plain = term("v0 = nsz V_ADD_F32_e32 v1, v1", **settings)
    assert term(dual, **settings) is plain
    assert term("v0 = V_ADD_F32_e32 v1, v1", **settings) is not plain


def samples(type_, count, seed):
    choose, width = random.Random(seed), type_.width
    awkward = [0, 1, 3, (1 << width - 1) - 1]
    if type_.kind == "f":
        one, top = power_of_two(0, width), infinity(width)
        awkward += [one, one + 1, one - 1, top, top - 1, top + 1, quiet_nan(width), -top & top]
        awkward += [power_of_two(min(e, width - 1), width) for e in (-1, 15, 16, 31, 32)]
    words = [choose.choice([*awkward, choose.getrandbits(width - 1)]) for _ in range(count)]
    return np.array([x | choose.getrandbits(1) << width - 1 for x in words], np.uint64)


def _signatures():
    for x in (Type("f", 16), Type("f", 32, True), Type("f", 64)):
        for kind in ("add", "mul", "min", "max_ieee", "minimum", "maximum"):
            yield kind, (x, x), x
        for kind in ("clamp", "clamp_dx10", "ceil", "floor", "trunc", "rndne"):
            yield kind, (x,), x
        for kind in ("lt", "le", "eq"):
            yield kind, (x, x), CONDITION
        yield "fma", (x, x, x), x
        for other in (Type("f", 32), Type("i", min(x.width, 32)), Type("u", min(x.width, 32))):
            yield "convert", (x,), other
            yield "convert", (other,), x
    yield "convert_rtz", (Type("f", 32),), Type("f", 16)


@pytest.mark.parametrize(("kind", "inputs", "output"), list(_signatures()), ids=str)
def test_numpy_and_the_solver_agree(kind, inputs, output):
    operation = floats._operation(kind, inputs, output)
    args = [samples(type_, 60, seed) for seed, type_ in enumerate(inputs)]
    with np.errstate(all="ignore"):
        results = operation.evaluate(*args).tolist()
    claims = []
    for result, *lane in zip(results, *args, strict=True):
        texts = [f"(_ bv{x} {type_.width})" for x, type_ in zip(lane, inputs, strict=True)]
        width = output.width
        wanted = f"(_ bv{result % (1 << width)} {width})" if width else str(result).lower()
        claims.append(f"(assert (= {operation.ieee(*texts)} {wanted}))")
    parsed = z3.parse_smt2_string("".join(claims))
    wrong = [i for i, claim in enumerate(parsed) if not z3.is_true(z3.simplify(claim))]
    assert [[hex(x[i]) for x in args] for i in wrong] == []


def test_fma_rounds_once():
    """The exact sum lies just above a tie, and rounding it to a double first would make it one."""
    single = Type("f", 32)
    args = [np.array([f(x)], np.uint64) for x in (1 + 2**-12, 1 + 2**-12, 2**-100)]
    assert compute("fma", (single,) * 3, single, args).tolist() == [f(1 + 2**-11 + 2**-23)]


def test_the_division_steps_give_the_quotient():
    single = Type("f", 32)

    def step(kind, *args):
        inputs = [CONDITION if x.dtype == bool else single for x in args]
        return compute(kind, inputs, CONDITION if kind == "div_scaled" else single, args)

    choose = random.Random(1)
    above, below = (
        np.array(
            [*(choose.getrandbits(32) for _ in range(2000)), *samples(single, 200, seed)], "u8"
        )
        for seed in (1, 2)
    )
    with np.errstate(all="ignore"):
        d, n = (step("div_scale", x, below, above) for x in (below, above))
        r = step("rcp", d)
        r = step("fma", step("fma", d ^ MINUS, r, np.full_like(d, f(1))), r, r)
        q = step("mul", n, r)
        q = step("fma", step("fma", d ^ MINUS, q, n), r, q)
        q = step(
            "div_fmas", step("fma", d ^ MINUS, q, n), r, q, step("div_scaled", above, below, above)
        )
        quotient = step("div_fixup", q, below, above).astype("u4").view("f4")
        expected = above.astype("u4").view("f4") / below.astype("u4").view("f4")
    np.testing.assert_array_equal(quotient, expected)
