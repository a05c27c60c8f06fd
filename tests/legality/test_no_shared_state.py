"""Neither an edit between two calls nor other threads may change what `lint` says."""

import sys
from concurrent.futures import ThreadPoolExecutor

from verifier import lint, parse_text, target_for

ADD = "%1:vgpr_32 = V_ADD_U32_e32 1, %0, implicit $exec"


def rules(function, target):
    return [violation.rule for violation in lint(function, target)]


def test_an_edited_function_is_judged_anew():
    target = target_for(None, "gfx900", None, 22)
    (function,) = parse_text(f"bb.0:\nliveins: $vgpr0\n%0:vgpr_32 = COPY $vgpr0\n{ADD}\n")
    assert rules(function, target) == []
    function.classes["%1"] = "sgpr_32"
    assert rules(function, target) == ["operand-bank"]
    function.classes["%1"] = "vgpr_32"
    function.blocks[0].liveins = ["$vgpr1"]
    assert rules(function, target) == ["undefined-register"]


def test_threads_that_meet_a_new_fault_together_all_report_it():
    (function,) = parse_text(f"bb.0:\n%0:sgpr_32 = S_MOV_B32 0\n{ADD}\n")
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            for mcpu in ("gfx902", "gfx904", "gfx909", "gfx90c"):
                target = target_for(None, mcpu, None, 22)
                assert list(pool.map(rules, [function] * 4, [target] * 4)) == [["operand-bank"]] * 4
    finally:
        sys.setswitchinterval(interval)
