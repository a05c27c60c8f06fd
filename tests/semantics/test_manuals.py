"""Rewrites that look right until a manual or an erratum is read, each beside one that is right."""

import numpy as np
import pytest

from tests.prove.pairs import check, edited
from verifier.isa import dots

END = "; S_ENDPGM 0, implicit %r"
DOT2 = "%k:s = S_MOV_B32 K; %r:v = V_DOT2_F32_F16 8, %k, 8, %b, 8, %c, 0, 0, 0, 0, 0!f"
DOT4 = "%k:s = S_MOV_B32 K; %r:v = V_DOT4_F32_FP8_BF8 %k, %b, 0, %c, 0, 0!f"
CLAMPED = "%r:v = V_DOT4_U32_U8 8, 0, 8, %b, 8, %c, 1, 0, 0, 0, 0!x"
KEPT = "$sgpr9 = S_MOV_B32 %s; %r:s = S_MOV_B32 $sgpr9"
LDEXP = "%k:s = S_MOV_B32 K; %r:v = V_LDEXP_F16_e64 0, %a, 0, %k, 0, 0!f"
ROUNDED = "%k:s = S_MOV_B32 K; %r:s = S_CEIL_F16 %k, implicit $mode"
SET = "S_SETREG_B32 %s, 6401, implicit-def $mode, implicit $mode"
CLASS, LEAST = "V_CMP_CLASS_F32_e64 0, %a, %b!x", "V_MINIMUM_F32_e64 0, %a, 0, %b, 0, 0!x"
FOLD = "%k, => K,"


@pytest.mark.parametrize(
    ("code", "edit", "constant", "mcpu", "expected"),
    [
        (LDEXP, FOLD, 0x3C00, "gfx900", "unknown"),
        (LDEXP, FOLD, 3, "gfx900", "proved"),
        (ROUNDED, FOLD, 0x3F800000, "gfx1200", "unknown"),
        (ROUNDED, FOLD, 0x3C00, "gfx1200", "proved"),
        (DOT2, FOLD, 0x3C00, "gfx1200", "unknown"),
        (DOT2, FOLD, 0x3C00, "gfx906", "proved"),
        (DOT4, FOLD, 56, "gfx1200", "unknown"),
        (DOT4, FOLD, 0x3838, "gfx1200", "proved"),
        (DOT4, "%k, %b => %b, %k", 0x38403840, "gfx1200", "refuted"),
        (CLAMPED, "%c, 1 => %c, 0", 0, "gfx1030", "proved"),
        (CLAMPED, "%c, 1 => %c, 0", 0, "gfx1200", "unknown"),
        (KEPT, f"{KEPT} => {KEPT.replace('sgpr9', 'sgpr8')}", 0, "gfx900", "proved"),
        (KEPT, f"{KEPT} => {KEPT.replace('sgpr9', 'ttmp8')}", 0, "gfx900", "unknown"),
    ],
)
def test_a_rewrite_is_judged_by_what_the_processor_does(code, edit, constant, mcpu, expected):
    versions = (x.replace(" K", f" {constant}") + END for x in (code, edited(code, edit)))
    assert check(*versions, mcpu, pretest=True).verdict == expected


@pytest.mark.parametrize(
    ("code", "expected"), [(f"%r:s = {CLASS}", "proved"), (f"%r:v = {LEAST}", "unknown")]
)
def test_an_opcode_flushes_by_mode_though_llvm_lists_no_use_of_it(code, expected):
    before, after = f"{SET}; {code}; S_NOP 0", f"{code}; {SET}; S_NOP 0"
    assert check(before + END, after + END, "gfx1200").verdict == expected


def lanes(*values):
    return np.array(values, dtype=np.uint64)


@pytest.mark.parametrize(
    ("types", "a", "b", "c", "value", "doubt"),
    [
        # 1 * 3 + 2 * 4 + 0.3, and so on
        (("F32", "F16", "F16"), 0x40003C00, 0x44004200, 0x3E99999A, 0x4134CCCD, 0xFF),
        (("F32", "BF16", "BF16"), 0x40003F80, 0x40804040, 0x3E99999A, 0x4134CCCD, 0xFF),
        (("F16", "F16", "F16"), 0x40003C00, 0x44004200, 0x34CD, 0x49A6, 0xFF),
        (("F32", "FP8", "BF8"), 0x40380000, 0x44420000, 0x3E99999A, 0x4134CCCD, 0xFF),
    ],
)
def test_only_the_last_bits_of_a_dot_product_are_disputed(types, a, b, c, value, doubt):
    operands = lanes(a), lanes(b), lanes(c)
    assert dots.value(types, *operands) == value
    assert 0 < dots.disputed(types, *operands) <= doubt


def test_each_reading_of_a_dot_product_agrees_in_the_other_bits():
    """Rounded at each step, in two orders, with and without denormals."""
    random, types = np.random.default_rng(0), ("F32", "F16", "F16")
    words = random.integers(0, 1 << 32, (3, 20000), dtype=np.uint32)
    words[2] = words[2] & 0x8FFFFFFF | 0x38000000
    operands = words.astype(np.uint64)
    with np.errstate(all="ignore"):
        value, disputed = dots.value(types, *operands), dots.disputed(types, *operands)
        halves, c = words[:2].view(np.float16).astype(np.float32), words[2].view(np.float32)
        for a, b in (halves, np.where(np.abs(halves) < 2.0**-14, np.float32(0), halves)):
            low, high = a[::2] * b[::2], a[1::2] * b[1::2]
            for total in (c + low + high, low + high + c):
                assert not ((total.view(np.uint32) ^ value) & ~disputed).any()
    assert np.median(disputed) < 1 << 8
