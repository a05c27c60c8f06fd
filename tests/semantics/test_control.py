"""Pseudos against what LLVM lowers them to. Each right lowering has a wrong twin."""

from dataclasses import replace

import pytest

from verifier.contracts.prepare import prepare
from verifier.driver.checker import check_pair
from verifier.errors import Undecided
from verifier.mir.reader import parse_text
from verifier.results import Options
from verifier.target.select import target_for

ENTRY = "bb.0:\nliveins: $vgpr0, $vgpr1, $vgpr2_vgpr3, $vgpr4, $vgpr5, $vgpr6, $vgpr7, "
ENTRY += "$sgpr4, $sgpr5, $sgpr6_sgpr7, $sgpr30_sgpr31\n"
STORE = "GLOBAL_STORE_DWORD $vgpr2_vgpr3, {}, 0, 0, implicit $exec :: (store (s32), addrspace 1)"
CF = "implicit-def $exec, implicit-def $scc, implicit $exec"
SCC = "implicit-def $scc"


def function(body):
    lines = (line.strip() for line in (ENTRY + body).splitlines())
    return parse_text("\n".join(x if x.startswith("bb.") else f"  {x}" for x in lines))[0]


def check(before, after, mcpu="gfx900", llvm=22, pass_name=None):
    target = target_for(None, mcpu, None, llvm)
    return check_pair(function(before), function(after), target, Options(pass_name))


def twins(before, after, right, wrong, **settings):
    """`after` is proved, and refuted once `wrong` stands in place of `right`."""
    good = check(before, after, **settings)
    assert (good.verdict, good.vacuous) == ("proved", False), good.reason
    assert right in after
    bad = check(before, after.replace(right, wrong), **settings)
    assert bad.verdict == "refuted", bad.reason
    return good


IF_ELSE = f"""
    %c:sreg_64 = V_CMP_LT_U32_e64 $vgpr0, $vgpr1, implicit $exec
    %s:sreg_64 = SI_IF %c, %bb.2, {CF}
    S_BRANCH %bb.1
    bb.1:
    %a:vgpr_32 = V_MOV_B32_e32 1, implicit $exec
    bb.2:
    %p:vgpr_32 = PHI undef %u:vgpr_32, %bb.0, %a, %bb.1
    %e:sreg_64 = SI_ELSE %s, %bb.4, {CF}
    S_BRANCH %bb.3
    bb.3:
    %b:vgpr_32 = V_MOV_B32_e32 2, implicit $exec
    bb.4:
    %r:vgpr_32 = PHI %p, %bb.2, %b, %bb.3
    SI_END_CF %e, {CF}
    S_ENDPGM 0, implicit %r
"""


def test_phis_of_a_divergent_if_are_a_select():
    after = """
        %c:sreg_64_xexec = V_CMP_LT_U32_e64 $vgpr0, $vgpr1, implicit $exec
        %r:vgpr_32 = V_CNDMASK_B32_e64 0, 2, 0, 1, %c, implicit $exec
        S_ENDPGM 0, implicit %r
    """
    twins(IF_ELSE, after, "0, 2, 0, 1", "0, 1, 0, 2")


def test_an_if_that_is_not_simple_saves_only_the_lanes_it_switches_off():
    text = """
        %c:sreg_64 = V_CMP_LT_U32_e64 $vgpr0, $vgpr1, implicit $exec
        {}
        bb.1:
        bb.2:
        S_ENDPGM 0, implicit %s
    """
    lowered = f"""
        %old:sreg_64 = COPY $exec
        %on:sreg_64 = S_AND_B64 %old, %c, {SCC}
        %s:sreg_64 = S_XOR_B64 %on, %old, {SCC}
        $exec = S_MOV_B64_term %on
        S_CBRANCH_EXECZ %bb.2, implicit $exec
    """
    before = text.format(f"%s:sreg_64 = SI_IF %c, %bb.2, {CF}")
    twins(before, text.format(lowered), "S_XOR_B64", "S_OR_B64")


def test_a_vreg_1_keeps_the_bits_of_inactive_lanes():
    text = f"""
        %c:sreg_64 = V_CMP_LT_U32_e64 $vgpr0, $vgpr1, implicit $exec
        {{}}
        %s:sreg_64 = SI_IF %c, %bb.2, {CF}
        bb.1:
        %d:sreg_64 = V_CMP_EQ_U32_e64 $vgpr4, 0, implicit $exec
        {{}}
        bb.2:
        {{}}
        SI_END_CF %s, {CF}
        {{}}
        %r:vgpr_32 = V_CNDMASK_B32_e64 0, 0, 0, 1, %m, implicit $exec
        S_ENDPGM 0, implicit %r
    """
    before = text.format(
        "%t:sreg_64 = S_MOV_B64 -1\n%x:vreg_1 = COPY %t",
        "%y:vreg_1 = COPY %d",
        "%z:vreg_1 = PHI %x, %bb.0, %y, %bb.1",
        "%m:sreg_64_xexec = COPY %z",
    )
    after = text.format(
        "%x:sreg_64 = S_MOV_B64 -1",
        f"%k:sreg_64 = S_ANDN2_B64 %x, $exec, {SCC}\n%y:sreg_64 = S_OR_B64 %k, %d, {SCC}",
        "%z:sreg_64 = PHI %x, %bb.0, %y, %bb.1",
        "%m:sreg_64_xexec = COPY %z",
    )
    twins(before, after, "S_OR_B64 %k, %d", "S_OR_B64 %d, %d")


def test_a_virtual_copy_of_scc_is_a_mask_until_it_is_lowered():
    text = f"S_CMP_LT_U32 $sgpr4, $sgpr5, {SCC}\n{{}}\nS_ENDPGM 0, implicit %m"
    after = text.format("%m:sreg_64 = S_CSELECT_B64 -1, 0, implicit $scc")
    before = text.format("%m:sreg_64 = COPY $scc")
    twins(before, after, "-1, 0", "1, 0", pass_name="si-fix-sgpr-copies")


def test_a_physical_copy_of_scc_is_one_bit():
    text = f"S_CMP_LT_U32 $sgpr4, $sgpr5, {SCC}\n$sgpr8 = {{}}\nS_ENDPGM 0, implicit $sgpr8"
    after = text.format("S_CSELECT_B32 1, 0, implicit $scc")
    twins(text.format("COPY $scc"), after, "1, 0", "-1, 0")


def test_tuples_from_their_pieces():
    before = """
        %a:vgpr_32 = COPY $vgpr0
        %b:vgpr_32 = COPY $vgpr1
        %t:vreg_64 = REG_SEQUENCE %a, %subreg.sub0, %a, %subreg.sub1
        %r:vreg_64 = INSERT_SUBREG %t, %b, %subreg.sub1
        S_ENDPGM 0, implicit %r
    """
    after = "undef %r.sub0:vreg_64 = COPY $vgpr0\n%r.sub1 = COPY $vgpr1\nS_ENDPGM 0, implicit %r"
    twins(before, after, "\n%r.sub1", "\nundef %r.sub1")


def test_a_nop_keeps_its_operands_and_makes_its_results():
    before = "S_NOP 0, implicit-def %a:vgpr_32\nS_NOP 0, implicit %a, implicit $sgpr4\nS_ENDPGM 0"
    after = "S_NOP 0, implicit-def $vgpr8\nS_NOP 0, implicit $vgpr8, implicit $sgpr4\nS_ENDPGM 0"
    twins(before, after, "implicit $vgpr8", "implicit $vgpr0")


@pytest.mark.parametrize(("llvm", "low", "high"), [(22, "", ""), (16, " + 4", " + 12")])
def test_a_pc_relative_address(llvm, low, high):
    lo, hi = "target-flags(amdgpu-rel32-lo) @g", "target-flags(amdgpu-rel32-hi) @g"
    end = "S_ENDPGM 0, implicit $sgpr8_sgpr9"
    before = f"$sgpr8_sgpr9 = SI_PC_ADD_REL_OFFSET {lo}{low}, {hi}{high}, {SCC}\n{end}"
    after = f"""
        $sgpr8_sgpr9 = S_GETPC_B64
        $sgpr8 = S_ADD_U32 $sgpr8, {lo} + 4, {SCC}
        $sgpr9 = S_ADDC_U32 $sgpr9, {hi} + 12, {SCC}, implicit $scc
        {end}
    """
    twins(before, after, "S_GETPC_B64", "S_GETPC_B64\nS_NOP 0", llvm=llvm)


TUPLE = "$vgpr4_vgpr5_vgpr6_vgpr7"


def test_an_indirect_read():
    end = "S_ENDPGM 0, implicit $vgpr8"
    before = f"$vgpr8 = SI_INDIRECT_SRC_V4 {TUPLE}, $sgpr4, 1, implicit-def $m0, {CF}\n{end}"
    after = f"""
        $m0 = COPY $sgpr4
        $vgpr8 = V_MOVRELS_B32_e32 $vgpr5, implicit $m0, implicit $exec, implicit {TUPLE}
        {end}
    """
    twins(before, after, "e32 $vgpr5", "e32 $vgpr4", mcpu="gfx1030")


def test_an_indirect_write_in_the_index_mode():
    end = f"S_ENDPGM 0, implicit {TUPLE}"
    before = f"""
        {TUPLE} = V_INDIRECT_REG_WRITE_GPR_IDX_B32_V4 {TUPLE}, $vgpr0, $sgpr4, 11, implicit $exec
        {end}
    """
    whole = f"implicit-def {TUPLE}, implicit {TUPLE}"
    after = f"""
        S_SET_GPR_IDX_ON $sgpr4, 8, implicit-def $m0, implicit-def $mode, implicit undef $m0
        V_MOV_B32_indirect_write undef $vgpr5, $vgpr0, implicit $exec, {whole}
        S_SET_GPR_IDX_OFF implicit-def $mode, implicit $mode
        {end}
    """
    twins(before, after, "$sgpr4, 8", "$sgpr4, 0")


CALL = "$sgpr30_sgpr31 = SI_CALL $sgpr6_sgpr7, 0, csr_amdgpu, implicit $vgpr0, implicit-def $vgpr0"


def test_a_call_keeps_only_what_its_mask_lists():
    before = f"%a:vgpr_32 = COPY $vgpr1\n{CALL}\nS_ENDPGM 0, implicit %a, implicit $vgpr0"
    after = f"$vgpr40 = COPY $vgpr1\n{CALL}\nS_ENDPGM 0, implicit $vgpr40, implicit $vgpr0"
    twins(before, after, "$vgpr40", "$vgpr39")


def test_a_call_sees_its_arguments():
    text = f"$vgpr0 = {{}}\n{CALL}\nS_ENDPGM 0"
    after = text.format("V_MOV_B32_e32 $vgpr1, implicit $exec")
    twins(text.format("COPY $vgpr1"), after, "e32 $vgpr1", "e32 $vgpr4")


def test_a_return_becomes_a_jump_to_the_return_address():
    after = "S_SETPC_B64_return undef $sgpr30_sgpr31, implicit $vgpr0"
    twins("SI_RETURN implicit $vgpr0", after, "undef $sgpr30_sgpr31", "$sgpr6_sgpr7")


@pytest.mark.parametrize("effects", [0, 1])
def test_inline_assembly(effects):
    text = (
        f'INLINEASM &"v_foo $0, $1", {effects}, 10, def {{0}}, 9, {{1}}\nS_ENDPGM 0, implicit {{0}}'
    )
    before = "%a:vgpr_32 = COPY $vgpr0\n" + text.format("%r:vgpr_32", "%a")
    twins(before, text.format("$vgpr8", "$vgpr0"), "9, $vgpr0", "9, $vgpr1")


def test_a_store_stays_on_its_side_of_a_barrier():
    store = STORE.format("$vgpr0")
    before = f"{store}\nS_BARRIER\nS_ENDPGM 0"
    after = f"{store}\nS_WAITCNT 0\nS_BARRIER\nS_ENDPGM 0"
    twins(before, after, f"{store}\nS_WAITCNT 0\nS_BARRIER", f"S_BARRIER\n{store}")


def test_only_the_legalizer_may_take_a_fence_away():
    before = f"{STORE.format('$vgpr0')}\nATOMIC_FENCE 5, 1\nS_ENDPGM 0"
    after = before.replace("ATOMIC_FENCE 5, 1", "S_WAITCNT 0\nBUFFER_WBINVL1_VOL implicit $exec")
    result = check(before, after, pass_name="si-memory-legalizer")
    assert result.verdict == "proved"
    assert not any("cache" in note for note in result.unchecked)
    assert check(before, after, pass_name="machine-cse").verdict == "refuted"


def test_a_kill():
    compare = "%c:sreg_64 = V_CMP_LT_U32_e64 $vgpr0, $vgpr1, implicit $exec"
    end = f"bb.1:\nliveins: $vgpr0, $vgpr2_vgpr3\n{STORE.format('$vgpr0')}\nS_BARRIER\nS_ENDPGM 0"
    before = f"{compare}\nSI_KILL_I1_TERMINATOR %c, -1, {CF}\n{end}"
    after = f"""
        %live:sreg_64 = COPY $exec
        {compare}
        %live = S_ANDN2_B64 %live, %c, {SCC}
        SI_EARLY_TERMINATE_SCC0 implicit $exec, implicit $scc
        $exec = S_AND_B64_term $exec, %live, {SCC}
        {end}
    """
    twins(before, after, "S_ANDN2_B64", "S_AND_B64", pass_name="si-wqm")


def test_an_early_end_gets_its_null_export():
    start = f"S_CMP_LG_U32 $sgpr4, 0, {SCC}"
    end = f"{STORE.format('$vgpr0')}\nS_ENDPGM 0"
    nothing = ", ".join(["undef $vgpr0"] * 4)
    before = f"{start}\nSI_EARLY_TERMINATE_SCC0 implicit $exec, implicit $scc\n{end}"
    after = f"""{start}
        S_CBRANCH_SCC0 %bb.2, implicit $scc
        bb.1:
        liveins: $vgpr0, $vgpr2_vgpr3
        {end}
        bb.2:
        $exec = S_MOV_B64 0
        EXP_DONE 9, {nothing}, 1, 0, 0, implicit $exec
        S_ENDPGM 0
    """
    result = twins(before, after, "S_CBRANCH_SCC0", "S_CBRANCH_SCC1")
    assert any("null export" in note for note in result.unchecked)


def test_a_whole_wave_marker_widens_what_feeds_it():
    scan = """
        %s:vgpr_32 = V_SET_INACTIVE_B32 0, $vgpr0, 0, 0, undef %m:sreg_64_xexec, implicit $exec
        %a:vgpr_32 = V_ADD_U32_e32 1, %s, implicit $exec
        %r:sreg_32 = V_READLANE_B32 %a, 63
    """
    before = f"{scan}%w:sreg_32 = STRICT_WWM %r, implicit $exec\nS_ENDPGM 0, implicit %w"
    after = f"""
        %m:sreg_64_xexec = ENTER_STRICT_WWM -1, {CF}
        {scan}
        $exec = EXIT_STRICT_WWM %m
        S_ENDPGM 0, implicit %r
    """
    add = "%a:vgpr_32 = V_ADD"
    twins(before, after, add, f"$exec = EXIT_STRICT_WWM %m\n{add}", pass_name="si-wqm")


def test_constant_writes_of_mode_are_followed():
    add = "%r:vgpr_32 = nofpexcept V_ADD_F32_e32 $vgpr0, $vgpr1, implicit $mode, implicit $exec"
    flush = "S_SETREG_IMM32_B32_mode 0, 2305, implicit-def $mode, implicit $mode"
    by_register = "%z:sreg_32 = S_MOV_B32 0\n" + flush.replace("IMM32_B32_mode 0", "B32_mode %z")
    end = "S_ENDPGM 0, implicit %r"
    after = f"{flush}\n{add}\n{end}"
    twins(f"{by_register}\n{add}\n{end}", after, f"{flush}\n{add}", f"{add}\n{flush}")


def test_the_release_of_vgprs_is_not_an_event():
    before = f"{STORE.format('$vgpr0')}\nS_ENDPGM 0"
    after = before.replace("S_ENDPGM", "S_SENDMSG 3, implicit $exec, implicit $m0\nS_ENDPGM")
    result = twins(before, after, "S_SENDMSG 3", "S_SENDMSG 1", mcpu="gfx1100")
    assert any("VGPRs" in note for note in result.unchecked)


def test_a_stage_is_one_program_in_both_of_its_pairs():
    first = function(IF_ELSE)
    second, third = replace(first), replace(first)
    target = target_for(None, "gfx900", None, 22)
    ending = prepare(first, second, target, Options("machine-cse"))
    assert prepare(second, third, target, Options("machine-sink")).before is ending.after


def test_an_instruction_without_meaning_names_its_line():
    odd = function("S_RFE_B64 $sgpr6_sgpr7")
    with pytest.raises(Undecided, match="line 3: S_RFE_B64"):
        prepare(odd, odd, target_for(None, "gfx900", None, 22), Options())


def test_an_aperture_is_the_high_word_of_its_register():
    before = "%a:sreg_64 = COPY $src_shared_base\nS_ENDPGM 0, implicit %a.sub0, implicit %a.sub1"
    after = """
        $sgpr8_sgpr9 = S_MOV_B64 $src_shared_base
        $sgpr8 = S_MOV_B32 0
        S_ENDPGM 0, implicit $sgpr8, implicit $sgpr9
    """
    twins(before, after, "shared", "private")


def test_assembly_without_effects_is_no_barrier():
    asm = 'INLINEASM &"", {}, 12, implicit-def dead early-clobber $vgpr8'
    for effects, verdict in ((0, "proved"), (1, "refuted")):
        lines = [asm.format(effects), STORE.format("$vgpr0")]
        before, after = ("\n".join([*x, "S_ENDPGM 0"]) for x in (lines, lines[::-1]))
        assert check(before, after).verdict == verdict


@pytest.mark.parametrize(("flag", "verdict"), [("killed ", "proved"), ("", "refuted")])
def test_a_dead_half_of_a_tuple_holds_nothing(flag, verdict):
    text = """
        ${0} = V_MOV_B32_e32 7, implicit $exec
        $vgpr9 = V_ADD_U32_e32 $vgpr0, {1}${0}, implicit $exec
        GLOBAL_STORE_DWORDX2 $vgpr2_vgpr3, $vgpr8_vgpr9, 0, 0, implicit $exec
        S_ENDPGM 0
    """
    tracked = frozenset({"TracksLiveness"})
    before, after = (
        replace(function(text.format(name, flag)), properties=tracked)
        for name in ("vgpr8", "vgpr10")
    )
    target = target_for(None, "gfx900", None, 22)
    assert check_pair(before, after, target, Options()).verdict == verdict


def test_a_call_that_a_waterfall_splits_is_not_refuted(llc22, waveproof, tmp_path):
    source = tmp_path / "indirect.ll"
    source.write_text("define void @f(ptr %callee) {\n  call void %callee()\n  ret void\n}\n")
    options = ["--mcpu", "gfx900", "--llc", llc22, "--pass", "si-fix-sgpr-copies", "-j", "0"]
    ran = waveproof("passes", source, *options, "--timeout", "2", "--json")
    assert ran.column("verdict") in (["unknown"], ["bounded"], ["proved"])
