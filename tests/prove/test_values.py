"""Straight-line code and branches: lane sets, rare inputs, undefined values and flags."""

import pytest

from tests.prove.pairs import check, edited, verdict

KEEP = "; S_ENDPGM 0, implicit %r"

BRANCH = """
  %k:v = V_MOV_B32_e32 1234!x;
  %cond:m = V_CMP_LT_U32_e64 %a, %b!x;
  %saved:m = SI_IF %cond, %bb.2!cf;
  S_BRANCH %bb.1;
bb.1:;
  %in:v = USER;
bb.2:;
  %r:v = PHI %a, %bb.0, %in, %bb.1;
  SI_END_CF %saved!cf;
  S_ENDPGM 0, implicit %r"""


@pytest.mark.parametrize(
    ("user", "expected"),
    [
        ("%in:v = V_ADD_U32_e32 %k, %c!x", "proved"),
        ("%l:s = V_READFIRSTLANE_B32 %k!x; %in:v = COPY %l", "proved"),
        ("%l:s = V_READLANE_B32 %k, 5; %in:v = COPY %l", "refuted"),
        ("%in:v = V_MOV_B32_dpp %c, %k, 273, 15, 15, 0!x", "proved"),
    ],
)
def test_a_def_moves_under_a_narrower_exec(user, expected):
    code = edited(BRANCH, f"%in:v = USER => {user}").replace("%l:s ", "%l:sreg_32_xm0 ")
    constant = "%k:v = V_MOV_B32_e32 1234!x;"
    assert verdict(code, f"{constant} =>", f"bb.1: => bb.1:; {constant}") == expected


@pytest.mark.parametrize("rare", [0x1F3A9C47, 0xDEADBEEF, 0x80000001])
def test_a_fault_that_one_input_shows(rare):
    before = "%h:v = V_XOR_B32_e32 %a, %b!x; %r:v = V_MUL_LO_U32_e64 %h, 3!x" + KEEP

    def after(instead):
        return f"""%h:v = V_XOR_B32_e32 %a, %b!x; %k:s = S_MOV_B32 {rare};
            %hit:sreg_64_xexec = V_CMP_EQ_U32_e64 %k, %h!x; %z:v = V_MOV_B32_e32 {instead}!x;
            %g:v = V_CNDMASK_B32_e64 0, %h, 0, %z, %hit!x; %r:v = V_MUL_LO_U32_e64 %g, 3!x{KEEP}"""

    assert check(before, after(rare)).verdict == "proved"
    assert check(before, after(rare ^ 0x10000)).verdict == "refuted"


@pytest.mark.parametrize(("mask", "expected"), [(-1, "proved"), (0x7FFFFFFF, "refuted")])
def test_the_last_lane_counts(mask, expected):
    code = "%r:v = COPY %b; %r:v = V_MOV_B32_e32 %a!x" + KEEP
    narrowed = f"""%e:m = COPY $exec; $exec_hi = S_AND_B32 $exec_hi, {mask}!s;
        %r:v = V_MOV_B32_e32 %a!x; $exec = COPY %e"""
    assert verdict(code, f"%r:v = V_MOV_B32_e32 %a!x => {narrowed}") == expected


@pytest.mark.parametrize(
    ("mask", "expected"), [("V_CMP_LT_U32_e64 %a, %b!x", "proved"), ("COPY %m", "refuted")]
)
def test_only_a_compare_is_zero_in_the_inactive_lanes(mask, expected):
    code = f"%k:m = {mask}; %r:m = S_AND_B64 %k, $exec!s" + KEEP
    assert verdict(code, "S_AND_B64 %k, $exec!s => COPY %k") == expected


def test_undefined_may_become_defined_but_not_the_reverse():
    vague, sure = "%r:v = IMPLICIT_DEF" + KEEP, "%r:v = COPY %a" + KEEP
    assert (check(vague, sure).verdict, check(sure, vague).verdict) == ("proved", "refuted")


@pytest.mark.parametrize(("mask", "expected"), [(0xFFFF, "proved"), (0x7FFF, "refuted")])
def test_undefined_bits_count_one_by_one(mask, expected):
    before = f"%u:v = IMPLICIT_DEF; %r:v = V_AND_B32_e32 {mask}, %u!x" + KEEP
    assert check(before, "%r:v = V_MOV_B32_e32 65535!x" + KEEP).verdict == expected


def test_an_implicit_def_that_both_keep_is_an_input():
    code = "%u:v = IMPLICIT_DEF; %r:v = V_ADD_U32_e32 %u, %a!x" + KEEP
    result = check(code, edited(code, "%u, %a => %a, %u"))
    assert (result.verdict, result.vacuous) == ("proved", False)
    result = check(code, edited(code, "V_ADD => V_SUB"))
    assert result.verdict != "proved" or result.vacuous


def test_a_function_that_observes_nothing_is_vacuous():
    code = "%r:v = V_ADD_U32_e32 %a, %b!x; S_ENDPGM 0"
    right, wrong = (check(code, edited(code, x)) for x in ("%a, %b => %b, %a", "%b => %c"))
    assert (right.verdict, right.vacuous) == ("proved", True)
    assert (wrong.verdict, wrong.vacuous) == ("unknown", True)


@pytest.mark.parametrize(("flag", "expected"), [("disjoint", "proved"), ("", "refuted")])
def test_a_flag_of_before_may_be_assumed(flag, expected):
    before = f"%r:v = {flag} V_OR_B32_e32 %a, %b!x" + KEEP
    assert check(before, "%r:v = V_ADD_U32_e32 %a, %b!x" + KEEP).verdict == expected


@pytest.mark.parametrize(("mask", "expected"), [(0xFF00, "proved"), (0xFF80, "refuted")])
def test_a_flag_that_after_adds_must_hold(mask, expected):
    code = f"""%x:v = V_AND_B32_e32 255, %a!x; %y:v = V_AND_B32_e32 {mask}, %b!x;
        %r:v = V_OR_B32_e32 %x, %y!x{KEEP}"""
    assert verdict(code, "V_OR_B32 => disjoint V_OR_B32") == expected


MATRIX = """%z:areg_128_align2 = REG_SEQUENCE %a, %subreg.sub0, %a, %subreg.sub1,
    %b, %subreg.sub2, %b, %subreg.sub3; %x:v = V_ADD_U32_e32 %a, %b!x;
    %r:areg_128_align2 = V_MFMA_F32_4X4X1F32_e64 %x, %c, %z, 0, 0, 0!f""".replace(",\n   ", ",")


def test_a_difference_inside_an_uninterpreted_opcode_is_unknown_and_named():
    code = MATRIX + KEEP
    assert verdict(code, "e32 %a, %b => e32 %b, %a", mcpu="gfx90a") == "proved"
    result = check(code, edited(code, "%x, %c => %c, %x"), "gfx90a")
    assert result.verdict == "unknown" and "V_MFMA_F32_4X4X1F32" in result.reason


def test_no_time_gives_unknown():
    code = edited(BRANCH, "USER => V_ADD_U32_e32 %k, %c!x")
    result = check(code, edited(code, "%k, %c => %c, %k"), timeout=1e-9)
    assert (result.verdict, result.reason) == ("unknown", "the time limit passed")


def test_an_export_that_sinks_past_a_message_is_in_doubt():
    export = "EXP_DONE 1, %a, %a, %a, %a, -1, 0, 15!x;"
    message = "$m0 = S_MOV_B32 0; S_SENDMSG 3!x, implicit $m0;"
    before = export + message + "S_ENDPGM 0"
    sunk = check(before, message + export + "S_ENDPGM 0")
    assert (sunk.verdict, sunk.reason[:30]) == ("unknown", "an export moved past a message")
    assert check(before, message + "S_ENDPGM 0").verdict == "refuted"
    assert check(message + export + "S_ENDPGM 0", before).verdict == "refuted"


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [("%b, %a", "%c", "proved"), ("%a, %c", "%b", "refuted")],
)
def test_a_flag_does_not_follow_a_value_to_other_operands(first, second, expected):
    code = "%x:v = V_ADD_U32_e32 {}!x; %r:v = nuw V_ADD_U32_e32 %x, {}!x" + KEEP
    assert check(code.format("%a, %b", "%c"), code.format(first, second)).verdict == expected


@pytest.mark.parametrize(("high", "expected"), [("%zero", "proved"), ("%top", "refuted")])
def test_a_flagged_shift_may_not_lose_other_bits(high, expected):
    code = f"""%top:s = S_MOV_B32 1073741824; %z:s = S_MOV_B32 0;
        %w:m = REG_SEQUENCE %s, %subreg.sub0, %z, %subreg.sub1;
        %r:m = nuw S_LSHL_B64 %w, 2!s{KEEP}"""
    assert verdict(code, f"%z, => {high},") == expected


@pytest.mark.parametrize(("old", "new", "expected"), [("x", "y", "proved"), ("y", "x", "refuted")])
def test_a_user_may_not_go_over_to_an_equal_flagged_value(old, new, expected):
    code = """%x:v = nuw V_ADD_U32_e32 %a, %b!x; %y:v = V_ADD_U32_e32 %b, %a!x;
        %r:v = V_XOR_B32_e32 %{}, %c!x; S_ENDPGM 0, implicit %r, implicit %x, implicit %y"""
    assert check(code.format(old), code.format(new)).verdict == expected


def test_an_export_may_not_sink_past_the_release_of_its_vgprs():
    export = "EXP_DONE 1, %a, %a, %a, %a, -1, 0, 15!x;"
    release = "$m0 = S_MOV_B32 0; S_SENDMSG 3!x, implicit $m0;"
    before = export + release + "S_ENDPGM 0"
    assert check(before, release + export + "S_ENDPGM 0", "gfx1200").verdict == "refuted"
    assert check(before, export + "S_ENDPGM 0", "gfx1200").verdict == "proved"


@pytest.mark.parametrize(("last", "expected"), [("%s12", "refuted"), ("0", "proved")])
def test_a_long_sum_beside_its_own_summands_counts_twice(last, expected):
    code = "".join(f"%x{n}:v = GLOBAL_LOAD_DWORD %q, {4 * n}, 0!x;" for n in range(13))
    code += "%s0:v = COPY %x0;"
    code += "".join(f"%s{n}:v = V_ADD_U32_e32 %s{n - 1}, %x{n}!x;" for n in range(1, 13))
    again = f"%h:v = V_ADD_U32_e32 {last}, %x12!x; %r:v = V_ADD_U32_e32 %s11, %h!x"
    result = check(f"{code} %r:v = COPY %s12{KEEP}", code + again + KEEP, cross_check=False)
    assert result.verdict == expected


def test_a_dead_result_does_not_speak_for_a_live_one_of_an_unknown_opcode():
    def code(old):
        unknown = "$vgpr8 = V_FUTURE_OP %c!x"
        return f"dead {unknown}; $vgpr8 = COPY {old}; {unknown}; S_ENDPGM 0, implicit $vgpr8"

    assert check(code("%a"), code("%b")).verdict == "unknown"
