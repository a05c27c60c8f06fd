"""What each rewrite writes, what the prover makes of it, and what the shipped guard says."""

import re
import subprocess

import pytest

from verifier.driver.checker import check_pair
from verifier.legality.lint import introduced
from verifier.legality.survey import FunctionSurvey
from verifier.mir.printer import format_function
from verifier.mir.reader import parse_text
from verifier.results import Options
from verifier.rewrites import guard
from verifier.rewrites.catalogue import REWRITES, Choice
from verifier.rewrites.site import apply
from verifier.target.select import target_for

HEAD = """\
---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $vgpr0, $vgpr1, $vgpr2_vgpr3, $sgpr4, $sgpr5, $sgpr6_sgpr7
"""
INPUTS = (
    "%v:vgpr_32 = COPY $vgpr0; %w:vgpr_32 = COPY $vgpr1; %p:vreg_64 = COPY $vgpr2_vgpr3; "
    "%a:sreg_32 = COPY $sgpr4; %b:sreg_32 = COPY $sgpr5; %m:sreg_64 = COPY $sgpr6_sgpr7; "
)
E, SCC = "implicit $exec", "implicit-def $scc"
F = f"implicit $mode, {E}"
R = "%r:vgpr_32 = "
X = "%x:vgpr_32 = "
END = "; S_ENDPGM 0, implicit %r"
NARROW = f"$exec = S_AND_B64 $exec, %m, {SCC}"
CMP = f"S_CMP_LT_U32 %a, %b, {SCC}"
PICK = "%r:sreg_32 = S_CSELECT_B32 %a, 7, implicit $scc"
FIRST = f"{CMP}; %s:sreg_32 = S_CSELECT_B32 1, 0, implicit killed $scc; S_NOP 0, implicit %s; "
LOAD = f"{X}GLOBAL_LOAD_DWORD %p, 0, 0, {E} :: (load (s32), addrspace 1); "
STORE = f"GLOBAL_STORE_DWORD %p, %v, {{}}, 0, {E} :: (store (s32), addrspace 1); "
HIGH = f"{X}V_ADD_U32_e32 %v, %w, {E}; %y:vgpr_32 = V_LSHLREV_B32_e64 16, %x, {E}; "
MASK = f"%c:sreg_64_xexec = V_CMP_LT_U32_e64 5, {{}}, {E}; "
CNDMASK = f"{R}V_CNDMASK_B32_e64 0, 3, 0, {{}}, %c, {E}"
TO_DWORD = f"; {R}V_XOR_B32_e32 %w, %x, {E}"

# The form, the register, the code, a part of the rewritten text, the verdict, the guard's reason.
CASES = [
    ("keep", "%x", f"{X}V_NOT_B32_e32 killed %v, {E}; {NARROW}{TO_DWORD}",
     "V_XOR_B32_e32 %w, %remat", "proved", None),
    ("move", "%x", f"{X}V_NOT_B32_e32 %v, {E}; S_NOP 0, implicit %x; {NARROW}{TO_DWORD}",
     "%remat1:vgpr_32 = V_NOT_B32_e32 %v", "proved", None),
    ("move", "%x", f"{X}V_NOT_B32_e32 %v, {E}; bb.1:; S_NOP 0; bb.2:; {R}PHI %x, %bb.1",
     f"S_NOP 0\n    {X}V_NOT", "proved", None),
    ("move", "%x", f"{X}V_NOT_B32_e32 %v, {E}; %v:vgpr_32 = COPY %w{TO_DWORD}",
     f"COPY %w\n    {X}", "refuted", "input-overwritten"),
    ("move", "%x", LOAD + STORE.format(0) + f"{R}COPY %x", f"1)\n    {X}", "refuted",
     "load-passes-store"),
    ("move", "%x", LOAD + STORE.format(4) + f"{R}COPY %x", f"1)\n    {X}", "proved",
     "load-passes-store"),
    ("move", "%c", MASK.format("%v") + f"{NARROW}; %r:sreg_64 = COPY %c", "$scc\n    %c",
     "refuted", "depends-on-exec"),
    ("move", "%x",
     f"%x:sreg_32 = S_ADD_U32 %a, 1, implicit-def dead $scc; {CMP}; "
     "%r:sreg_32 = S_CSELECT_B32 %x, 7, implicit $scc",
     f"S_ADD_U32 %a, 1, {SCC}", "refuted", "clobbers-live-register"),
    ("keep", "%x",
     f"%x:sreg_32 = S_NOT_B32 %a, implicit-def dead $scc; {CMP}; "
     f"%r:sreg_32 = S_ADDC_U32 %x, 7, {SCC}, implicit $scc",
     "S_ADDC_U32 %remat", "refuted", "clobbers-live-register"),
    ("source", "%x", f"{X}V_LSHRREV_B32_e64 24, %v, {E}{TO_DWORD}",
     "V_XOR_B32_sdwa 0, %w, 0, %v, 0, 6, 0, 6, 3", "proved", None),
    ("source", "%x", f"%k:sreg_32 = S_MOV_B32 65535; {X}V_AND_B32_e64 %k, %v, {E}{TO_DWORD}",
     "0, %v, 0, 6, 0, 6, 4", "proved", None),
    ("source", "%x", f"{X}V_BFE_I32_e64 %v, 8, 8, {E}; {R}V_XOR_B32_e32 1000, %x, {E}",
     "V_XOR_B32_sdwa 0, %held, 16, %v, 0, 6, 0, 6, 1", "proved", None),
    ("source", "%x",
     f"{X}V_LSHRREV_B32_e64 16, %v, {E}; {R}V_XOR_B32_sdwa 0, %w, 0, %x, 0, 6, 0, 6, 1, {E}",
     "0, %v, 0, 6, 0, 6, 3", "proved", None),
    ("source", "%x", f"{X}V_ASHRREV_I16_e64 8, %v, {E}{TO_DWORD}", "16, %v, 0, 6, 0, 6, 1",
     "refuted", "high-half-differs"),
    ("source", "%x", f"{X}V_ASHRREV_I32_e64 16, %v, {E}; {R}V_MUL_F32_e32 %w, %x, {F}",
     "16, %v, 0, 0, 6, 0, 6, 5", "refuted", "sign-extended-float"),
    ("destination", "%x", HIGH + f"{R}COPY %y", "V_ADD_U32_sdwa 0, %v, 0, %w, 0, 5, 0",
     "proved", None),
    ("preserve", "%y", HIGH + f"%z:vgpr_32 = V_AND_B32_e32 255, %w, {E}; "
     f"{R}V_OR_B32_e32 %y, %z, {E}", f"5, 2, 6, 6, {E}, implicit %z(tied-def 0)", "proved", None),
    ("preserve", "%y", HIGH + f"%z:vgpr_32 = V_LSHLREV_B32_e32 24, %w, {E}; "
     f"{R}V_OR_B32_e32 %y, %z, {E}", "implicit %z(tied-def 0)", "refuted", "fields-overlap"),
    ("share", "$scc", FIRST + f"bb.1:; S_CMP_GT_U32 %b, %a, {SCC}; {PICK}", "liveins: $scc",
     "proved", None),
    ("share", "$scc", FIRST + f"S_CMP_LG_U32 %s, 0, {SCC}; "
     f"%r:sreg_32 = S_ADDC_U32 %a, %b, {SCC}, implicit $scc", "1, 0, implicit $scc",
     "proved", None),
    ("share", "$scc", FIRST + f"%t:sreg_32 = S_NOT_B32 %a, implicit-def dead $scc; {CMP}; {PICK}",
     f"S_NOT_B32 %a, {SCC}", "refuted", "scc-clobbered"),
    ("share-inverted", "$scc", FIRST + f"S_CMP_GE_U32 %a, %b, {SCC}; {PICK}",
     "S_CSELECT_B32 7, %a", "proved", None),
    ("from-mask", "%r", f"{X}COPY %a; " + MASK.format("%b") + CNDMASK.format("%x"),
     "S_CSELECT_B32 %first, 3", "proved", None),
    ("from-mask", "%r", MASK.format("%b") + CNDMASK.format("%v"), "S_AND_B64 %c, $exec", "refuted",
     "divergent-value"),
    ("from-mask-unmasked", "%r", MASK.format("%b") + CNDMASK.format(9), "S_CMP_LG_U64 %c, 0",
     "proved", None),
    ("to-valu", "$scc", f"{CMP}; {PICK}", "V_CMP_LT_U32_e64 %held, %b", "proved", None),
    ("to-valu", "$scc", f"{CMP}; %r:sreg_64 = S_CSELECT_B64 %m, -1, implicit $scc", "REG_SEQUENCE",
     "proved", None),
    ("to-valu", "$scc", f"{NARROW}; {CMP}; {PICK}", "V_READFIRSTLANE_B32", "refuted",
     "exec-may-be-zero"),
]  # fmt: skip
TARGET = target_for(None, "gfx900", None, 22)


def function_of(code):
    lines = (f"{'  ' if s.startswith('bb.') else '    '}{s}\n" for s in code.split("; "))
    return parse_text(HEAD + "".join(lines) + "...\n", "f.mir")[0]


def rewritten(form, register, code):
    kind = next(name for name, rewrite in REWRITES.items() if form in rewrite.forms)
    survey = FunctionSurvey(function_of(INPUTS + code + END), TARGET)
    (site,) = Choice(kind, register, None, form).sites(survey)
    (decision,) = guard.load(kind).decide(survey, kind, [site])
    return survey.function, apply(survey.function, site), decision


@pytest.mark.parametrize("case", CASES, ids=[f"{c[0]}-{n}" for n, c in enumerate(CASES)])
def test_a_site(case):
    before, after, decision = rewritten(*case[:3])
    text, verdict, reason = case[3:]
    assert text in format_function(after)
    assert introduced(before, after, TARGET) == []
    assert decision == guard.GuardDecision(reason is None, (reason,) if reason else ())
    assert check_pair(before, after, TARGET, Options()).verdict == verdict


def test_llc_accepts_every_site(llc22):
    texts = []
    for code in dict.fromkeys(case[2] for case in CASES):
        survey = FunctionSurvey(function_of(INPUTS + code + END), TARGET)
        for site in (site for kind in REWRITES for site in Choice(kind).sites(survey)):
            text = format_function(apply(survey.function, site))
            texts.append(re.sub(r"(?m)^name: .*", f"name: f{len(texts)}", text))
    command = [llc22, "-mtriple=amdgcn", "-mcpu=gfx900", "-run-pass=none", "-verify-machineinstrs"]
    done = subprocess.run(
        [*command, "-x", "mir", "-filetype=null"],
        input="".join(texts),
        text=True,
        capture_output=True,
    )
    assert len(texts) > 100
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("between", "offered"),
    [("S_NOP 0", True), ("$sgpr30_sgpr31 = SI_CALL %m, 0, csr_amdgpu", False)],
)
def test_a_physical_input_is_not_carried_through_a_call(between, offered):
    survey = FunctionSurvey(function_of(f"{INPUTS}{between}; {R}COPY %v{END}"), TARGET)
    assert bool(Choice("remat", "%v").sites(survey)) == offered


def test_a_def_whose_inactive_lanes_show_through_a_later_one_must_stay():
    code = (
        f"{X}COPY %v; %s:sreg_64 = COPY $exec; {NARROW}; S_NOP 0, implicit %x; {X}COPY %w; "
        f"$exec = S_MOV_B64 %s; {R}COPY %x"
    )
    survey = FunctionSurvey(function_of(INPUTS + code + END), TARGET)
    site = Choice("remat", "%x", form="move").sites(survey)[0]
    assert guard.load("remat").decide(survey, "remat", [site])[0].reasons == ("lanes-show-through",)
    after = apply(survey.function, site)
    assert check_pair(survey.function, after, TARGET, Options()).verdict == "refuted"


def test_after_allocation_a_value_is_recomputed_into_its_own_register():
    code = f"$vgpr4 = V_NOT_B32_e32 killed $vgpr0, {E}; bb.1:; liveins: $vgpr4; "
    survey = FunctionSurvey(function_of(code + "S_ENDPGM 0, implicit $vgpr4"), TARGET)
    (site,) = Choice("remat", form="move").sites(survey)
    after = apply(survey.function, site)
    assert after.blocks[1].instructions[0].text == f"$vgpr4 = V_NOT_B32_e32 $vgpr0, {E}"
    assert "$vgpr0" in after.blocks[1].liveins
    assert survey.function.blocks[1].liveins == ["$vgpr4"]


@pytest.mark.parametrize(("mcpu", "amount"), [("gfx900", 12), ("gfx1100", 16)])
def test_sdwa_needs_a_whole_field_and_a_target_that_has_it(mcpu, amount):
    function = function_of(f"{INPUTS}{X}V_LSHRREV_B32_e64 {amount}, %v, {E}{TO_DWORD}{END}")
    assert (
        Choice("sdwa-move").sites(FunctionSurvey(function, target_for(None, mcpu, None, 22))) == []
    )
