import pytest

from verifier.errors import InputError
from verifier.legality.shape import require_operands
from verifier.mir.reader import parse_text
from verifier.target.select import target_for


def test_missing_operands_are_unreadable_input():
    target = target_for(None, "gfx900", None, 22)
    text = "bb.0:\n  V_FUTURE 1\n  $vgpr0 = V_ADD_U32_e32 1{}, implicit $exec\n"
    require_operands(parse_text(text.format(", $vgpr1"))[0], target)
    with pytest.raises(InputError, match=r"f\.mir:3: V_ADD_U32_e32 has 2 explicit operands"):
        require_operands(parse_text(text.format(""), "f.mir")[0], target)
