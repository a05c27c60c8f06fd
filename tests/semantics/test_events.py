"""What events and uninterpreted opcodes observe by default, and the exemptions from that."""

import pytest

from verifier.driver.checker import check_pair
from verifier.isa import exemptions
from verifier.legality.lint import lint
from verifier.mir.reader import parse_text
from verifier.results import Options
from verifier.target.select import target_for

FILE = """\
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $vgpr0_vgpr1_vgpr2_vgpr3, $sgpr4_sgpr5, $m0
{}"""
FLUSH = "S_SETREG_IMM32_B32 0, 6401, implicit-def $mode, implicit $mode"
NARROW = "$exec_lo = S_AND_B32 $exec_lo, $sgpr4, implicit-def dead $scc"
CALL = "dead $sgpr30_sgpr31 = SI_CALL $sgpr4_sgpr5, {}; S_ENDPGM 0"


def function(code):
    return parse_text(FILE.format("".join(f"    {x.strip()}\n" for x in code.split(";"))))[0]


def check(before, after, mcpu="gfx1030", pass_name=None):
    target, options = target_for(None, mcpu, None, 22), Options(pass_name, timeout=60)
    return check_pair(function(before), function(after), target, options)


def swapped(first, second, mcpu="gfx1030", kept=""):
    end = f"S_ENDPGM 0{kept}"
    return check(f"{first}; {second}; {end}", f"{second}; {first}; {end}", mcpu)


@pytest.mark.parametrize(
    ("event", "verdict", "cause"),
    [
        ("S_SENDMSG 34, implicit $exec, implicit $m0", "refuted", "EXEC at"),
        ("S_SENDMSG 3, implicit $exec, implicit $m0", "unknown", "makes of EXEC"),
        ("S_TRAP 2", "unknown", "makes of EXEC"),
        ("S_SENDMSG 1, implicit $exec, implicit $m0", "proved", "safe"),
        ("S_BARRIER", "proved", "safe"),
    ],
)
def test_an_event_sees_exec_unless_it_is_exempt(event, verdict, cause):
    result = swapped(event, NARROW)
    assert (result.verdict, cause in result.reason) == (verdict, True)


@pytest.mark.parametrize(
    ("opcode", "verdict", "cause"),
    [
        ("V_CUBEID_F32_e64 0, $vgpr0, 0, $vgpr1, 0, $vgpr2, 0, 0", "unknown", "V_CUBEID_F32"),
        ("V_INTERP_P1_F32 $vgpr0, 0, 0, implicit $m0", "unknown", "V_INTERP_P1_F32"),
        ("V_FROM_THE_FUTURE $vgpr0", "unknown", "V_FROM_THE_FUTURE"),
        ("V_SCREEN_PARTITION_4SE_B32_e32 $vgpr0", "proved", "safe"),
    ],
)
def test_an_uninterpreted_opcode_reads_mode_unless_it_is_exempt(opcode, verdict, cause):
    result = swapped(f"$vgpr3 = {opcode}, implicit $exec", FLUSH, "gfx900", ", implicit $vgpr3")
    assert (result.verdict, cause in result.reason) == (verdict, True)


@pytest.mark.parametrize(
    ("opcode", "ignores"),
    [
        ("V_MFMA_F32_16X16X4F32_e64", False),
        ("V_MFMA_F32_16X16X8XF32_e64", True),
        ("V_MFMA_F32_32X32X8F16_vgprcd_e64", True),
        ("V_MFMA_I32_16X16X16I8_e64", True),
        ("V_CVT_SR_FP8_F16_t16_e64", False),
        ("V_CVT_PK_U8_F32_e64", False),
        ("V_PK_ADD_BF16", False),
        ("V_QSAD_PK_U16_U8_e64", True),
    ],
)
def test_only_opcodes_without_a_use_for_mode_are_exempt(opcode, ignores):
    assert target_for(None, "gfx942", None, 22).opcode(opcode)
    assert exemptions.exempt(exemptions.IGNORES_MODE, opcode) is ignores


@pytest.mark.parametrize(
    ("before", "after", "lost"),
    [
        ("33, 10, def renamable $vgpr3", "1, 10, def renamable $vgpr3", "it is convergent"),
        ("1, 11, def early-clobber $vgpr3", "1, 10, def $vgpr3", "before the inputs are read"),
        ("1, 9, $vgpr3", "1, 9, renamable $vgpr3", "operand 0 is $vgpr3"),
        ("1, 12, implicit-def early-clobber $vgpr3", "1", "it may overwrite $vgpr3"),
    ],
)
def test_assembly_may_not_lose_a_warning_to_later_passes(before, after, lost):
    before, after = (f'INLINEASM &"text", {x}; S_ENDPGM 0' for x in (before, after))
    result = check(before, after)
    assert (result.verdict, result.reason.endswith(lost)) == ("unknown", True)
    assert check(after, after).verdict == "proved"


def test_only_the_pass_that_knows_the_callee_may_narrow_a_mask():
    before, after = CALL.format("0, csr_amdgpu"), CALL.format("0, CustomRegMask($vgpr2)")
    assert check(before, after).reason == "SI_CALL no longer declares that it may overwrite $vgpr2"
    result = check(before, after, pass_name="reg-usage-propagation")
    assert result.verdict == "proved"
    assert "which registers each callee really overwrites" in result.unchecked


def test_a_call_that_defines_mode_parts_the_arithmetic_around_it():
    add = "$vgpr40 = V_ADD_F32_e64 0, 1, 0, 1065353216, 0, 0, implicit $mode, implicit $exec"
    call = "dead $sgpr30_sgpr31 = SI_CALL $sgpr4_sgpr5, 0, csr_amdgpu"
    assert swapped(add, call, kept=", implicit $vgpr40").verdict == "proved"
    result = swapped(add, f"{call}, implicit-def $mode", kept=", implicit $vgpr40")
    assert (result.verdict, "under a changed MODE" in result.reason) == ("unknown", True)


def test_a_write_of_mode_that_skips_vector_instructions_is_not_modelled():
    skip = "S_SETREG_IMM32_B32 1, 1793, implicit-def $mode, implicit $mode"
    result = swapped(skip, "$vgpr3 = COPY $vgpr0", "gfx900", ", implicit $vgpr3")
    assert (result.verdict, "may skip or index" in result.reason) == ("unknown", True)


def test_a_dropped_poll_refutes_nothing():
    result = check("$sgpr0 = S_MOV_B32 $src_pops_exiting_wave_id; S_ENDPGM 0", "S_ENDPGM 0")
    assert (result.verdict, "S_MOV_B32" in result.reason) == ("unknown", True)


@pytest.mark.parametrize(
    ("pass_name", "rules"),
    [(None, []), ("amdgpu-isel", []), ("si-fix-sgpr-copies", ["vector-to-scalar-copy"])],
)
def test_only_selection_may_leave_a_copy_from_a_vgpr_to_an_sgpr(pass_name, rules):
    code = function("%s:sreg_32 = COPY $vgpr0; S_ENDPGM 0, implicit %s")
    found = lint(code, target_for(None, "gfx900", None, 22), pass_name=pass_name)
    assert [violation.rule for violation in found] == rules
