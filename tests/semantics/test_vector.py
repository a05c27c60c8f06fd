"""Vector opcodes on a concrete wave, against values worked out by hand from the ISA."""

import numpy as np
import pytest

from tests.semantics.vector_wave import NUMBERS, OLD, by_lane, lift, run, term, v0
from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa import vector
from verifier.program.effect import Mode
from verifier.target.select import target_for


@pytest.mark.parametrize(
    ("text", "sources", "expected"),
    [
        ("V_SUBREV_U32_e32 v1, v2", (3, 10), 7),
        ("V_ADD_U32_e64 v1, v2, 1", (0xFFFFFFF0, 0x20), 0xFFFFFFFF),
        ("V_SUB_U32_e64 v1, v2, 1", (3, 10), 0),
        ("V_SUBREV_U32_e64 v1, v2, 1", (3, 10), 7),
        ("V_ADD_I32_e64 v1, v2, 1", (0x7FFFFFF0, 0x20), 0x7FFFFFFF),
        ("V_SUB_I32_e64 v1, v2, 1", (0x80000000, 1), 0x80000000),
        ("V_LSHLREV_B32_e32 v1, v2", (33, 3), 6),
        ("V_ASHRREV_I32_e32 4, v1", (0x80000000,), 0xF8000000),
        ("V_ASHRREV_I16_e64 8, v1", (0x9C00,), 0xFF9C),
        ("V_LSHLREV_B16_e32 17, v1", (0x1C001,), 0x8002),
        ("V_MUL_I32_I24_e32 v1, v2", (0x12FFFFFF, 5), 0xFFFFFFFB),
        ("V_MUL_HI_U32_U24_e32 v1, v2", (0xFFFFFFFF, 0xFFFFFF), 0xFFFF),
        ("V_MUL_HI_I32_e64 v1, v2", (0xFFFFFFFF, 5), 0xFFFFFFFF),
        ("V_MAD_U16_e64 v1, v2, v3, 1", (0x100, 0x100, 1), 0xFFFF),
        ("V_MAD_I32_I16_e64 4, v1, 0, v2, 0, v3, 0, 0", (0xFFFE0000, 3, 10), 4),
        ("V_BFE_U32_e64 v1, v2, v3", (0xABCD1234, 36, 8), 0x23),
        ("V_BFE_U32_e64 v1, 0, 32", (5,), 0),
        ("V_BFE_I32_e64 v1, v2, v3", (0xABCD1234, 16, 8), 0xFFFFFFCD),
        ("V_BFE_I32_e64 v1, v2, v3", (0xABCD1234, 16, 0), 0),
        ("V_BFE_I32_e64 v1, 28, 8", (0xABCD1234,), 0xFFFFFFFA),
        ("V_BFI_B32_e64 v1, v2, v3", (0xFF00, 0x1234, 0xABCD), 0x12CD),
        ("V_BFM_B32_e64 v1, v2", (3, 4), 0x70),
        ("V_BFREV_B32_e32 v1", (6,), 0x60000000),
        ("V_BCNT_U32_B32_e64 v1, v2", (0xF0F1, 10), 19),
        ("V_FFBH_U32_e32 v1", (0x10,), 27),
        ("V_FFBH_I32_e32 v1", (0xFFFF0000,), 16),
        ("V_FFBH_I32_e32 v1", (0xFFFFFFFF,), 0xFFFFFFFF),
        ("V_FFBL_B32_e32 v1", (0,), 0xFFFFFFFF),
        ("V_PERM_B32_e64 v1, v2, v3", (0x87654321, 0x0FEDCBA9, 0x0C0B0401), 0x00FF21CB),
        ("V_PERM_B32_e64 v1, v2, 218761735", (0x87654321, 0x0FEDCBA9), 0xFF000087),
        ("V_ALIGNBIT_B32_e64 v1, v2, v3", (0x11223344, 0x55667788, 40), 0x44556677),
        ("V_ALIGNBYTE_B32_e64 v1, v2, v3", (0x11223344, 0x55667788, 7), 0x22334455),
        ("V_BITOP3_B32_e64 v1, v2, v3, 202", (0xF0, 0xCC, 0xAA), 202),
        ("V_BITOP3_B32_e64 v1, v2, v3, 151", (0xF0, 0xCC, 0xAA), 0xFFFFFF00 | 151),
        ("V_MED3_I32_e64 v1, v2, v3", (5, 0xFFFFFFFF, 3), 3),
        ("V_MED3_U32_e64 v1, v2, v3", (5, 0xFFFFFFFF, 3), 5),
        ("V_SAD_U8_e64 v1, v2, v3, 0", (0x01FF0005, 0x03000009, 1), 262),
        ("V_SAD_U32_e64 v1, v2, v3, 0", (1, 0xFFFFFFFF, 1), 0xFFFFFFFF),
        ("V_MSAD_U8_e64 v1, v2, v3, 0", (0x01FF0005, 0x03000009, 1), 7),
        ("V_LERP_U8_e64 v1, v2, v3", (0xFF01, 0xFF02, 1), 0xFF02),
        ("V_XAD_U32_e64 v1, v2, v3", (6, 3, 1), 6),
        ("V_CVT_PK_I16_I32_e64 v1, v2", (0x12345, 0xFFFF0000), 0x80007FFF),
        ("V_DOT4_I32_I8 8, v1, 8, v2, 8, v3, 0, 0, 0", (0xFF02, 0x0304, 1), 6),
        ("V_DOT4_I32_IU8 8, v1, 9, v2, 8, v3, 0, 0, 0", (0xFF, 0xFF, 256), 1),
        ("V_PK_ADD_U16 8, v1, 8, v2, 0, 0, 0, 0, 0", (0x1FFFF, 0x20002), 0x30001),
        ("V_PK_ADD_U16 4, v1, 0, v2, 1, 0, 0, 0, 0", (0x1FFFF, 0x50002), 0xFFFF0003),
        ("V_PK_SUB_I16 8, v1, 8, -1, 0, 0, 0, 0, 0", (0x10001,), 0x20002),
        ("V_PK_SUB_I16 8, v1, 8, 1, 0, 0, 0, 0, 0", (0x10001,), 0x10000),
        ("V_PK_LSHLREV_B16 0, 4, 8, v1, 0, 0, 0, 0, 0", (0x1234ABCD,), 0x2340BCD0),
        ("V_CNDMASK_B32_e64 0, v1, 1, v2, -1", (1, 2), 0x80000002),
        ("V_CNDMASK_B32_e64 2, v1, 1, v2, 0", (0x80000001, 2), 1),
    ],
)
def test_integer_values(text, sources, expected):
    assert v0(f"v0 = {text}", *sources) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("V_MOV_B64_PSEUDO -65536", 0xFFFFFFFFFFFF0000),
        ("V_MOV_B64_e32 -65536", 0xFFFF0000),
        ("V_MOV_B64_e32 -16", 0xFFFFFFFFFFFFFFF0),
        ("V_ASHRREV_I64_e64 4, -65536", 0xFFFFFFFFFFFFF000),
        ("V_LSHLREV_B64_e64 68, v1:2", 0x1FFFFFFFF0),
        ("V_ADD_U64_PSEUDO v1:2, 4294967297, implicit-def $vcc", 0x300000000),
        ("V_SUB_U64_PSEUDO v3:4, v1:2, implicit-def $vcc", 0x200000004),
        ("V_LSHL_ADD_U64_e64 v1:2, 1, v3:4", 0x800000001),
        ("V_PK_MOV_B32 8, v1:2, 12, v3:4, 0, 0, 0, 0, 0", 0x4FFFFFFFF),
        ("V_PK_MOV_B32 12, v1:2, 8, v3:4, 0, 0, 0, 0, 0", 0x300000001),
    ],
)
def test_wide_values(text, expected):
    assert v0(f"v8:9 = {text}", 0xFFFFFFFF, 1, 3, 4, mcpu="gfx942") == expected


def test_wide_multiply_add_gives_bit_64():
    text = "v8:9, s0:1 = V_MAD_{}_e64 v1, v2, v3:4, 0"
    unsigned = run(text.format("U64_U32"), 0xFFFFFFFF, 2, 2, 0xFFFFFFFF, active=5)
    assert list(unsigned.values()) == [0, 1, 5, 0]
    signed = run(text.format("I64_I32"), 0xFFFFFFFF, 2, 3, 0, active=5)
    assert list(signed.values()) == [1, 0, 0, 0]


def test_carries_come_from_and_go_to_masks():
    vcc = {"$vcc_lo": 0b0110, "$vcc_hi": 0}
    written = run("v0 = V_ADDC_U32_e32 -1, v1, implicit $vcc", 0, active=0b0011, cells=vcc)
    assert written["$vgpr0"][:2].tolist() == [0xFFFFFFFF, 0]
    assert written["$vcc_lo"] == 0b0010
    written = run("v0, s2:3 = V_SUBBREV_U32_e64 v1, v2, $vcc, 0", 5, 5, cells=vcc)
    assert (written["$sgpr2"], written["$sgpr3"]) == (0b0110, 0)


def test_a_compare_clears_inactive_lanes():
    assert run("V_CMP_GT_U32_e32 104, v1", NUMBERS, active=0b110110) == {"$vcc_lo": 6, "$vcc_hi": 0}
    assert run("s0:1 = V_CMP_LT_I16_e64 v1, 0", 0x8000, active=3)["$sgpr0"] == 3


def test_cmpx_writes_its_mask_only_up_to_gfx9():
    assert set(run("V_CMPX_EQ_U32_e32 0, v1")) == {"$vcc_lo", "$vcc_hi", "$exec_lo", "$exec_hi"}
    assert run("V_CMPX_EQ_U32_nosdst_e64 101, v1", NUMBERS, mcpu="gfx1030") == {"$exec_lo": 2}


@pytest.mark.parametrize(
    ("mcpu", "text", "expected"),
    [
        ("gfx803", "v0 = V_ADD_U16_e32 v1, v2", 3),
        ("gfx900", "v0 = V_ADD_U16_e32 v1, v2", 3),
        ("gfx900", "v0 = V_MAD_U16_e64 v1, v2, 0, 0", 2),
        ("gfx900", "v0 = V_MAD_U16_gfx9_e64 0, v1, 0, v2, 0, 0, 0, 0", 0xAAAA0002),
        ("gfx900", "v0 = V_MAD_U16_gfx9_e64 12, v1, 0, v2, 0, 0, 0, 0", 0x000EBBBB),
        ("gfx1030", "v0 = V_LSHLREV_B16_e64 v1, v2", 0xAAAA0004),
        ("gfx1100", "v0_hi16 = V_MOV_B16_t16_e64 0, v1_hi16, 0", 0x0007BBBB),
    ],
)
def test_the_other_half_of_a_short_result(mcpu, text, expected):
    assert v0(text, 0x70001, 2, mcpu=mcpu) == expected


def test_a_virtual_register_has_no_other_half_to_keep():
    assert run("%0 = V_LSHLREV_B16_e64 1, v1", 2, mcpu="gfx1030")["%0:0"][:2] == (4, 0xFFFF0000)


@pytest.mark.parametrize(
    ("llvm", "operands", "expected"),
    [
        (22, "0, v1, 0, 6, 0, 1", 0x83),
        (22, "16, v1, 0, 6, 0, 1", 0xFFFFFF83),
        (22, "1, v1, 0, 6, 0, 1", 0x83),
        (20, "1, v1, 0, 6, 0, 1", 0xFFFFFF83),
        (20, "16, v1, 0, 6, 0, 1", 0x83),
        (22, "0, v1, 0, 2, 0, 6", 0x00840000),
        (22, "0, v1, 0, 1, 1, 6", 0xFFFF8400),
        (22, "0, v1, 0, 4, 2, 5, implicit v0(tied-def 0)", 0xAAAA8182),
    ],
)
def test_sdwa(llvm, operands, expected):
    assert v0(f"v0 = V_MOV_B32_sdwa {operands}", 0x81828384, llvm=llvm) == expected


def test_sdwa_has_no_sign_extension_on_a_float():
    text = "v0 = V_MUL_F16_sdwa 0, v1, {}, v2, 0, 0, 6, 0, 6, 5"
    assert v0(text.format(1), 0x4200, 0x40000000, llvm=20) == 0xC600
    assert v0(text.format(16), 0x4200, 0x40000000) == 0x4600


@pytest.mark.parametrize(
    ("mcpu", "control", "source"),
    [
        ("gfx900", 0x1B, lambda i: i ^ 3),
        ("gfx900", 0x103, lambda i: i + 3 if i % 16 < 13 else None),
        ("gfx900", 0x112, lambda i: i - 2 if i % 16 >= 2 else None),
        ("gfx900", 0x121, lambda i: i & 48 | (i - 1) % 16),
        ("gfx900", 0x130, lambda i: i + 1 if i < 63 else None),
        ("gfx900", 0x134, lambda i: (i + 1) % 64),
        ("gfx900", 0x138, lambda i: i - 1 if i else None),
        ("gfx900", 0x13C, lambda i: (i - 1) % 64),
        ("gfx900", 0x140, lambda i: i ^ 15),
        ("gfx900", 0x141, lambda i: i ^ 7),
        ("gfx90a", 0x155, lambda i: i & 48 | 5),
        ("gfx1030", 0x166, lambda i: i ^ 6),
    ],
)
@pytest.mark.parametrize("zero_fill", [0, 1])
def test_dpp_patterns(mcpu, control, source, zero_fill):
    text = f"v0 = V_MOV_B32_dpp v0, v1, {control}, 15, 15, {zero_fill}"
    values = by_lane(text, NUMBERS, mcpu=mcpu, active=(1 << 64) - 1 & ~(1 << 5))
    missing = 0 if zero_fill else OLD
    assert values == [
        missing if source(i) in (None, 5) else 100 + source(i) for i in range(len(values))
    ]


def test_dpp_masks_rows_and_banks():
    values = by_lane("v0 = V_MOV_B32_dpp v0, v1, 322, 10, 3, 0", NUMBERS)
    assert values == [OLD] * 16 + [115] * 8 + [OLD] * 24 + [147] * 8 + [OLD] * 8


def test_a_broadcast_into_the_first_row_decides_nothing():
    value = run("v0 = V_MOV_B32_dpp v0, v1, 322, 15, 15, 1", NUMBERS)["$vgpr0"]
    assert (value.opaque != 0).tolist() == [True] * 16 + [False] * 48


def test_dpp_of_a_reversed_integer_subtraction_shuffles_the_second_source():
    sources = NUMBERS, NUMBERS * 100
    assert by_lane("v0 = V_SUBREV_U32_dpp v0, v1, v2, 27, 15, 15, 1", *sources)[0] == 10300 - 100
    assert by_lane("v0 = V_SUB_U32_dpp v0, v2, v1, 27, 15, 15, 1", *sources)[0] == 10300 - 100


@pytest.mark.parametrize(
    ("name", "identity", "fill"), [("MAX_U32", 0, 0), ("OR_B32", 0, 1), ("MIN_I32", 2**31 - 1, 0)]
)
def test_a_dpp_move_and_its_user_are_the_combined_instruction(name, identity, fill):
    apart = term(
        f"v3 = V_MOV_B32_e32 {identity}",
        f"v3 = V_MOV_B32_dpp v3, v1, 273, 13, 7, {fill}",
        f"v0 = V_{name}_e32 v2, v3",
    )
    assert apart is term(f"v0 = V_{name}_dpp v2, v1, v2, 273, 13, 7, 0")
    assert apart is not term(f"v0 = V_{name}_dpp v4, v1, v2, 273, 13, 7, 0")
    assert by_lane(f"v0 = V_{name}_dpp v0, v1, v2, 273, 13, 7, 0", NUMBERS, 100)[:2] == [OLD, 100]


def test_a_skipped_dpp_compare_gives_zero():
    text = "s0 = V_CMP_NE_U32_e64_dpp v1, v2, 273, 15, 15, 0"
    assert run(text, NUMBERS, 7, mcpu="gfx1100")["$sgpr0"] == 0xFFFEFFFE


def test_dpp8_and_wide_dpp():
    selectors = sum((7 - i) << 3 * i for i in range(8))
    text = f"v0 = V_MOV_B32_dpp8_gfx10 v0, v1, {selectors}, 233"
    assert by_lane(text, NUMBERS, mcpu="gfx1030", active=0x7F)[:3] == [0, 106, 105]
    written = run("v8:9 = V_MOV_B64_DPP_PSEUDO v8:9, v1:2, 273, 15, 15, 0", NUMBERS, NUMBERS * 2)
    assert [x[:2].tolist() for x in written.values()] == [[OLD, 100], [OLD, 200]]


def test_a_dpp_control_of_another_generation_decides_nothing():
    value = run("v0 = V_MOV_B32_dpp v0, v1, 304, 15, 15, 0", NUMBERS, mcpu="gfx1030")["$vgpr0"]
    assert np.all(value.opaque == 0xFFFFFFFF)


def test_both_halves_of_vopd_read_first():
    text = "v1, v2 = V_DUAL_MOV_B32_e32_X_ADD_U32_e32_gfx11 v2, 5, v1"
    assert run(text, 1, 2, mcpu="gfx1100") == {"$vgpr1": 2, "$vgpr2": 6}
    assert run("v1, v2 = V_SWAP_B32 v2, v1", 1, 2) == {"$vgpr1": 2, "$vgpr2": 1}


def test_lane_reads_and_writes():
    assert run("s0 = V_READLANE_B32 v1, 67", NUMBERS, active=1) == {"$sgpr0": 103}
    assert run("s0 = V_READLANE_B32 v1, 35", NUMBERS, mcpu="gfx1030") == {"$sgpr0": 103}
    assert run("s0 = V_READFIRSTLANE_B32 v1", NUMBERS, active=0b1100) == {"$sgpr0": 102}
    assert run("s0 = V_READFIRSTLANE_B32 v1", NUMBERS, active=0) == {"$sgpr0": 100}
    assert by_lane("v0 = SI_SPILL_S32_TO_VGPR s1, 1, undef v1", NUMBERS)[:3] == [100, OLD, 102]


def test_mbcnt_counts_the_lanes_below():
    assert by_lane("v0 = V_MBCNT_LO_U32_B32_e64 -1, 0") == [min(i, 32) for i in range(64)]
    assert by_lane("v0 = V_MBCNT_HI_U32_B32_e64 5, 1")[31:37] == [1, 1, 2, 2, 3, 3]


@pytest.mark.parametrize(("fetch", "fill", "expected"), [(0, 0, OLD), (0, 4, 0), (4, 0, 119)])
def test_permlane_from_an_inactive_lane(fetch, fill, expected):
    text = f"v0 = V_PERMLANEX16_B32_e64 {fetch}, v1, {fill}, 35, 0, 0, v0, 0"
    values = by_lane(text, NUMBERS, mcpu="gfx1030", active=0x70007)
    assert values[:3] == [expected, 118, 116]


def test_permlane_swap():
    written = run(
        "v1, v2 = V_PERMLANE32_SWAP_B32_e32 v1, v2", NUMBERS, NUMBERS + 100, mcpu="gfx950"
    )
    assert [x[::32].tolist() for x in written.values()] == [[100, 200], [132, 232]]


def test_lds_permutes():
    pull = "v0 = DS_BPERMUTE_B32 v1, v2, 4"
    assert by_lane(pull, 160, NUMBERS)[0] == 141
    assert by_lane(pull, 160, NUMBERS, mcpu="gfx1030", mattr="+wavefrontsize64")[::32] == [109, 141]
    assert by_lane(pull, NUMBERS * 0, NUMBERS, active=1)[0] == 0
    assert by_lane("v0 = DS_PERMUTE_B32 v1, v2, 0", 4, NUMBERS, active=7)[:3] == [0, 102, 0]
    assert by_lane("v0 = DS_SWIZZLE_B32 v1, 1055, 0", NUMBERS)[32:34] == [133, 132]
    assert by_lane("v0 = DS_SWIZZLE_B32 v1, 32795, 0", NUMBERS)[4:8] == [107, 106, 105, 104]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (["v0 = V_SUB_U32_e64 v1, v2, 0"], ["v0 = V_SUBREV_U32_e32 v2, v1"]),
        (
            ["v3 = V_LSHRREV_B32_e32 16, v1", "v0 = V_ADD_F16_e32 v3, v2"],
            ["v0 = V_ADD_F16_sdwa 0, v2, 0, v1, 0, 0, 6, 0, 6, 5"],
        ),
        (
            ["v3 = V_AND_B32_e32 65535, v1", "v0 = V_LSHL_OR_B32_e64 v2, 16, v3"],
            ["v0 = V_PERM_B32_e64 v2, v1, 84148480"],
        ),
        (["v0 = V_MAC_F32_e32 v1, v2, v3"], ["v0 = V_MAD_F32_e64 0, v2, 0, v1, 0, v3, 0, 0"]),
        (["v0 = V_MADMK_F32 v1, 77, v2"], ["v0 = V_MAC_F32_e32 77, v1, v2"]),
        (
            ["v0:1 = V_ADD_U64_PSEUDO v2:3, v4:5"],
            ["v0:1 = V_LSHL_ADD_U64_e64 v4:5, 0, v2:3"],
        ),
        (["v0:1 = V_CVT_PK_F32_FP8_e32 v1"], ["v0:1 = V_CVT_PK_F32_FP8_e64 v1, 0, 0"]),
    ],
)
def test_one_value_is_one_term(one, other):
    assert term(*one) is term(*other)


def test_value_flags_become_claims():
    effect, _ = lift("v0 = nuw nsw V_SUBREV_U32_e32 5, 3")
    assert {flag: violated is t.TRUE for flag, violated in effect.claims} == {
        "nsw": False,
        "nuw": True,
    }
    assert lift("v0 = reassoc V_ADD_F32_e32 v1, v2")[0].claims == (("reassoc", None),)


def test_a_modifier_without_meaning_decides_nothing():
    value = run("v0 = V_PK_ADD_U16 9, v1, 8, v2, 0, 0, 0, 0, 0")["$vgpr0"]
    assert value.cause == "V_PK_ADD_U16 with src0 modifiers 1"


def test_matrix_opcodes_read_whole_waves_whatever_their_form():
    text = "v0:3 = V_MFMA_F32_4X4X1F32_{} v8, v9, {}, 0, 0, {}"
    effect, _ = lift(text.format("e64", "v4:7", 0), mcpu="gfx90a")
    assert {read.mode for read in effect.reads} == {Mode.WHOLE}
    assert not any(write.masked for write in effect.writes)
    zeros = [f"v{number} = V_MOV_B32_e32 0" for number in range(4, 8)]
    plain = term(*zeros, text.format("e64", "v4:7", 0))
    assert plain is term(text.format("vgprcd_e64", "0", 0))
    assert plain is not term(text.format("vgprcd_e64", "0", 1))


def test_an_unknown_opcode_is_an_event_and_an_unknown_branch_is_undecided():
    effect, _ = lift("v0 = V_FROM_THE_FUTURE v1, 3, implicit $exec")
    assert effect.event.opaque
    labels = [operand.label.removeprefix("word 0 of ") for operand in effect.event.operands]
    assert labels == ["operand 1", "operand 2", "the old result 0", "EXEC", "MODE"]
    assert [write.location.name for write in effect.writes] == ["$vgpr0"]
    with pytest.raises(Undecided, match="control flow"):
        lift("S_JUMP_TO_THE_FUTURE %bb.1")


def test_describe():
    target = target_for(None, "gfx900", None, 22)
    assert vector.describe("V_ADD_U32_sdwa", target) == ("integer", True)
    assert vector.describe("V_RCP_F32_e32", target) == ("float", False)
    assert vector.describe("V_ADD_U32_e32_vi", target) is None
