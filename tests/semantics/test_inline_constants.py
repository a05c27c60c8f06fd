"""A constant that is folded into a packed or bfloat operand may become another value."""

import pytest

from verifier.driver.checker import check_pair
from verifier.mir.reader import parse_text
from verifier.results import Options
from verifier.target.select import target_for

FILE = """\
---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $vgpr0, $vgpr1
    $sgpr0 = S_MOV_B32 {value}
    $vgpr1 = {code}
    S_ENDPGM 0, implicit $vgpr1
...
"""
FLOAT = "implicit $mode, implicit $exec"
ADD = "V_PK_ADD_U16 8, X, 8, $vgpr0, 0, 0, 0, 0, 0, implicit $exec"
MUL = f"V_PK_MUL_F16 8, X, 8, $vgpr0, 0, 0, 0, 0, 0, {FLOAT}"
FMAC = f"V_PK_FMAC_F16_e32 X, $vgpr0, {FLOAT}, implicit $vgpr1"
DOT = f"V_DOT2C_F32_F16_e32 X, $vgpr0, $vgpr1, {FLOAT}"
BFLOAT = f"V_PK_MUL_BF16 8, X, 8, $vgpr0, 0, 0, 0, 0, 0, {FLOAT}"


@pytest.mark.parametrize(
    ("code", "value", "mcpu", "llvm", "expected"),
    [
        (ADD, 0xFFFF, "gfx1030", 17, "refuted"),
        (ADD, 0xFFFF, "gfx1030", 18, "proved"),
        (ADD, -1, "gfx900", 17, "proved"),
        (MUL, 0x40004000, "gfx900", 16, "refuted"),
        (MUL, 0x40004000, "gfx1030", 16, "proved"),
        (FMAC, 0x3C00, "gfx1200", 21, "refuted"),
        (FMAC, 0x3C00, "gfx1200", 22, "proved"),
        (DOT, 7, "gfx1100", 22, "unknown"),
        (DOT, 0, "gfx1100", 22, "proved"),
        (BFLOAT, 0x4000, "gfx1250", 22, "unknown"),
        (BFLOAT, 0x40004000, "gfx1250", 22, "proved"),
    ],
)
def test_a_folded_constant_means_what_its_encoding_does(code, value, mcpu, llvm, expected):
    texts = (FILE.format(value=value, code=code.replace("X", x)) for x in ("$sgpr0", str(value)))
    before, after = (parse_text(text)[0] for text in texts)
    result = check_pair(before, after, target_for(None, mcpu, None, llvm), Options(timeout=60))
    assert result.verdict == expected
    assert ("not modelled" in result.reason) is (expected == "unknown")
