"""Rewrites of vector code through the whole checker, each with a broken twin."""

import pytest

from tests.semantics.vector_wave import spelled
from verifier.driver.checker import check_pair
from verifier.mir.reader import parse_text
from verifier.results import Options
from verifier.target.select import target_for


def verdict(before, after):
    def function(text):
        lines = [spelled(line) for line in text.split("; ")]
        uses = ", implicit $mode, implicit $exec"
        body = ["bb.0:", "liveins: $vgpr1, $vgpr2", *(line + uses for line in lines)]
        return parse_text("\n".join([*body, "S_ENDPGM 0, implicit $vgpr0"]))[0]

    target = target_for(None, "gfx90a", None, 22)
    return check_pair(function(before), function(after), target, Options(timeout=60)).verdict


@pytest.mark.parametrize(
    ("before", "right", "wrong"),
    [
        (
            "v0 = V_MUL_F16_e64 1, v1, 1, v2, 0, 0",
            "v0 = V_MUL_F16_e32 v1, v2",
            "v0 = V_MUL_F16_e64 1, v1, 0, v2, 0, 0",
        ),
        (
            "v0 = V_ADD_F32_e32 v1, v1",
            "v0 = V_MUL_F32_e32 1073741824, v1",
            "v0 = V_MUL_F32_e64 0, 1065353216, 0, v1, 0, 1",
        ),
        (
            "v0 = V_MADAK_F32 v1, v2, 1092616192",
            "v0 = V_MOV_B32_e32 1092616192; v0 = V_MAC_F32_e32 v2, v1, v0",
            "v0 = V_MADMK_F32 v1, 1092616192, v2",
        ),
        (
            "v3 = V_BFE_I32_e64 v1, 8, 8; v0 = V_MAX_I32_e32 v3, v2",
            "v0 = V_MAX_I32_sdwa 16, v1, 0, v2, 0, 6, 0, 1, 6",
            "v0 = V_MAX_I32_sdwa 0, v1, 0, v2, 0, 6, 0, 1, 6",
        ),
        (
            "v3 = V_MOV_B32_e32 0; v3 = V_MOV_B32_dpp v3, v1, 273, 15, 15, 0;"
            " v0 = V_ADD_F32_e32 v3, v2",
            "v0 = V_ADD_F32_dpp undef v0, 0, v1, 0, v2, 273, 15, 15, 1",
            "v0 = V_MOV_B32_e32 0; v0 = V_ADD_F32_dpp v0, 0, v1, 0, v2, 273, 15, 15, 0",
        ),
    ],
)
def test_a_rewrite_and_its_broken_twin(before, right, wrong):
    assert verdict(before, right) == "proved"
    assert verdict(before, wrong) == "refuted"


def test_a_difference_inside_an_uninterpreted_opcode_is_unknown():
    cube = "v0 = V_CUBEMA_F32_e64 0, v1, 0, v2, {}, v2, 0, 0"
    assert verdict(cube.format(0), cube.format(1)) == "unknown"
    assert verdict("v0 = V_NEWER v1, v2", "v0 = V_NEWER v2, v1") == "unknown"


@pytest.mark.parametrize(
    ("low", "high", "operand", "expected"),
    [
        (3, 3, "0, 3", "proved"),
        (0, 0, "8, 0", "proved"),
        (3, 3, "8, 3", "unknown"),
        (3, 0, "8, 3", "unknown"),
        (3, 0, "0, 3", "refuted"),
    ],
)
def test_nothing_rests_on_the_word_above_a_packed_inline_integer(low, high, operand, expected):
    pair = f"v4 = V_MOV_B32_e32 {low}; v5 = V_MOV_B32_e32 {high}; v3 = V_MOV_B32_e32 v2"
    code = f"{pair}; $vgpr6_vgpr7 = V_PK_MUL_F32 8, $vgpr2_vgpr3, {{}}, 0, 0, 0, 0, 0"
    code += "; v0 = V_MOV_B32_e32 v7"
    assert verdict(code.format("8, $vgpr4_vgpr5"), code.format(operand)) == expected
