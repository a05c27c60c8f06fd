"""docs/opcodes.md says what the code does."""

import pytest

from bench.evidence import opcodes
from tools import opcode_table
from verifier.target.select import target_for


def test_the_page_is_current():
    pytest.importorskip("tinygrad")
    written = opcode_table.PAGE.read_text(encoding="utf-8")
    assert written == opcode_table.page(), "run `python tools/opcode_table.py`"


@pytest.mark.parametrize(
    ("opcode", "kind"),
    [
        ("V_ADD_U32_sdwa", opcodes.EXACT),
        ("GLOBAL_LOAD_DWORD", opcodes.EXACT),
        ("V_RCP_F32_e32", opcodes.APPROXIMATE),
        ("V_CUBEID_F32_e64", opcodes.UNINTERPRETED),
        ("V_MFMA_F32_4X4X1F32_e64", opcodes.UNINTERPRETED),
        ("GLOBAL_ATOMIC_ADD_RTN", opcodes.EVENT),
        ("S_BARRIER", opcodes.EVENT),
        ("S_SETVSKIP", opcodes.REFUSED),
    ],
)
def test_an_opcode_is_filed_under_its_model(opcode, kind):
    assert opcodes.family_of(opcode, target_for(None, "gfx90a", None, 22))[1] == kind
