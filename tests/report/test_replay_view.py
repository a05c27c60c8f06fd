"""`waveproof replay`, side by side."""

import sys
from pathlib import Path

import pytest

from verifier.mir.syntax import parse_instruction
from verifier.report.decode import readable
from verifier.target.select import target_for

CORPUS = Path(__file__).parents[2] / "corpus"


@pytest.fixture
def dumped(waveproof, tmp_path):
    def dump(case):
        assert waveproof("batch", CORPUS / case, "-j0", "--dump", tmp_path / "waves").status == 0
        return next((tmp_path / "waves").iterdir())

    return dump


def sides(ran):
    rows = [line for line in ran.out.splitlines() if " |" in line]
    middle = rows[0].index("|")
    assert all(row[middle] == "|" for row in rows)
    return [row[:middle] for row in rows], [row[middle + 1 :] for row in rows]


def test_both_runs_show_exec_lanes_and_the_first_difference(waveproof, dumped):
    ran = waveproof("replay", dumped("founding/sdwa-move-out-of-loop"))
    left, right = sides(ran)
    assert ran.status == 1 and ran.out.count("first difference") == 1
    for side in (left, right):
        assert all(any(f"EXEC {mask}" in row for row in side) for mask in ("0x3", "0x2", "0x0"))
        assert any("##...... ........" in row for row in side)
    marked = [(old, new) for old, new in zip(left, right, strict=True) if old.startswith(">")]
    assert any("V_OR_B32" in old and "V_ADD_U16_sdwa" in new for old, new in marked)
    assert any("[ 0]" in old and "*" in old and "*" in new for old, new in marked)
    assert "dst_unused:UNUSED_PRESERVE" in ran.out


def test_a_long_trace_is_folded_unless_asked(waveproof, dumped):
    dump = dumped("founding/remat-readlane")
    short, whole = waveproof("replay", dump).out, waveproof("replay", dump, "--full").out
    assert "steps folded" in short and "steps folded" not in whole
    assert "%p12 = " in whole and "%p12 = " not in short
    assert "%pick=undefined" in short


@pytest.mark.parametrize("columns", [80, 200])
def test_it_fits_the_terminal(waveproof, dumped, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    left, right = sides(waveproof("replay", dumped("founding/remat-readlane"), "--full"))
    assert len(left[0]) + 1 + max(map(len, right)) <= columns


def test_colour_is_for_a_terminal_without_no_color(waveproof, dumped, monkeypatch):
    dump = dumped("data/dpp-subrev-wrong-operand")
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.setenv("TERM", "xterm")
    assert "\x1b" not in waveproof("replay", dump).out
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert "\x1b[1;31m> first difference" in waveproof("replay", dump).out
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in waveproof("replay", dump).out


@pytest.mark.parametrize(
    ("mcpu", "llvm", "text", "shown"),
    [
        ("gfx900", 22, "V_NOT_B32_sdwa 16, %1, 0, 5, 1, 2",
         "V_NOT_B32_sdwa sext(%1) dst_sel:WORD_1 dst_unused:UNUSED_SEXT src0_sel:BYTE_2"),
        ("gfx900", 19, "V_NOT_B32_sdwa 1, %1, 0, 6, 0, 4",
         "V_NOT_B32_sdwa sext(%1) dst_sel:DWORD dst_unused:UNUSED_PAD src0_sel:WORD_0"),
        ("gfx900", 19, "V_FLOOR_F32_sdwa 3, %1, 1, 3, 6, 0, 4",
         "V_FLOOR_F32_sdwa neg(|%1|) clamp:1 div:2 dst_sel:DWORD dst_unused:UNUSED_PAD"
         " src0_sel:WORD_0"),
        ("gfx900", 22, "V_MOV_B32_dpp %1, %2, 27, 15, 5, 1",
         "V_MOV_B32_dpp %1, %2 quad_perm:[3,2,1,0] row_mask:0xf bank_mask:0x5 bound_ctrl:1"),
        ("gfx1030", 22, "V_MOV_B32_dpp %1, %2, 339, 15, 15, 0",
         "V_MOV_B32_dpp %1, %2 row_share:3 row_mask:0xf bank_mask:0xf bound_ctrl:0"),
        ("gfx90a", 22, "V_MOV_B32_dpp %1, %2, 339, 15, 15, 0",
         "V_MOV_B32_dpp %1, %2 row_newbcast:3 row_mask:0xf bank_mask:0xf bound_ctrl:0"),
    ],
)  # fmt: skip
def test_operands_are_decoded(mcpu, llvm, text, shown):
    instruction = parse_instruction(f"%0 = {text}, implicit $exec")
    assert readable(instruction, target_for(None, mcpu, None, llvm)) == f"%0 = {shown}"


def test_a_reader_of_the_wrong_register_is_blamed_and_not_its_writer(waveproof, dumped):
    left, right = sides(waveproof("replay", dumped("data/sdwa-high-word-twice")))
    marked = [(old, new) for old, new in zip(left, right, strict=True) if old.startswith(">")]
    assert all("V_ADD_U32_sdwa" in side for side in marked[0])
