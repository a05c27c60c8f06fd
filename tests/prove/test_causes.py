"""Rewrites that no wave refutes, and why each has no proof."""

from pathlib import Path

import pytest

from tests.prove import pairs
from verifier import Options, check_pair, parse_text, target_for
from verifier.batch.cases import read_case

CASES = Path(__file__).parents[2] / "corpus" / "prover"
PRELOADING = "preloaded-argument-loaded-from-wrong-offset-ok"


def check(name, edit=lambda text: text):
    case, folder = read_case(CASES / name), CASES / name
    before = parse_text((folder / "before.mir").read_text())[0]
    after = parse_text(edit((folder / "after.mir").read_text()))[0]
    target = target_for(None, case.mcpu, None, case.llvm)
    return check_pair(before, after, target, Options(pass_name=case.pass_name))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("pure-asm-early-clobber-only-in-flag-word", "written before the inputs are read"),
        ("pure-asm-input-untied", "operand 1 is tied"),
        ("pure-asm-implicit-def-dropped", "it defines $vcc"),
        ("call-link-renamed", "its link is in $sgpr20_sgpr21"),
        ("lifetime-ends-before-last-load", "%stack.0 outside its lifetime"),
        ("frame-forgets-its-call", "loses hasCalls"),
    ],
)
def test_a_lost_declaration_is_named(name, cause):
    result = check(name)
    assert result.verdict == "unknown" and cause in result.reason


def test_code_behind_the_entry_for_preloaded_arguments_may_not_rely_on_the_loads():
    def edit(text):
        text = text.replace(
            "    S_WAITCNT", "    $sgpr12 = S_LOAD_DWORD_IMM $sgpr4_sgpr5, 8, 0\n    S_WAITCNT"
        )
        return text.replace("e32 $sgpr10", "e32 $sgpr12").replace(
            "liveins: $sgpr10", "liveins: $sgpr12"
        )

    result = check(PRELOADING, edit)
    assert result.verdict == "unknown" and "does not lead to BEFORE's code" in result.reason


def test_turning_on_expert_scheduling_is_not_refuted():
    setting = "  S_SETREG_IMM32_B32 2, 2074, implicit-def $mode, implicit $mode\n"
    before, after = (parse_text(f"bb.0:\n{x}  S_ENDPGM 0\n")[0] for x in ("", setting))
    target = target_for(None, "gfx1250", None, 22)
    result = check_pair(before, after, target, Options(pass_name="si-insert-waitcnts"))
    assert result.verdict == "unknown" and "expert scheduling" in result.reason


def test_a_branch_on_a_scalar_that_differs_between_lanes_is_named():
    code = """%x:s = COPY %a; S_CMP_EQ_U32 %x, 0!s; S_CBRANCH_SCC1 %bb.2,?s;
        bb.1:; GLOBAL_STORE_DWORD %p, %b, 0, 0!x :: (volatile store (s32), addrspace 1);
        bb.2:; S_ENDPGM 0"""
    moved = """%z:m = V_CMP_EQ_U32_e64 %a, 0!x; $vcc = S_AND_B64 $exec, %z!s;
        S_CBRANCH_VCCNZ %bb.2, implicit $vcc"""
    edit = f"%x:s = COPY %a; S_CMP_EQ_U32 %x, 0!s; S_CBRANCH_SCC1 %bb.2,?s => {moved}"
    result = pairs.check(code, pairs.edited(code, edit), pass_name="si-fix-sgpr-copies")
    assert result.verdict == "unknown" and "differs between lanes" in result.reason
    assert result.complete
