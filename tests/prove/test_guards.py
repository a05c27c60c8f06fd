"""A write reaches only the lanes that are on, however soon EXEC changes or the value is read."""

import pytest

from tests.prove.pairs import check, verdict

NARROWED = """$vgpr8 = V_MOV_B32_e32 1!x;
    $sgpr8_sgpr9 = S_AND_SAVEEXEC_B64 %m, implicit-def $exec!s!x;
    $vgpr8 = V_MOV_B32_e32 2!x; {}; $exec = S_MOV_B64 $sgpr8_sgpr9; S_ENDPGM 0, implicit {}"""
FIRST = "$vgpr8 = V_MOV_B32_e32 1!x; =>"


@pytest.mark.parametrize(
    ("reader", "result", "expected"),
    [
        ("GLOBAL_STORE_DWORD %p, $vgpr8, 0, 0!x", "%a", "proved"),
        ("S_NOP 0", "$vgpr8", "refuted"),
        ("%r:s = V_READLANE_B32 $vgpr8, 3", "%r", "refuted"),
    ],
)
def test_a_masked_write_leaves_the_one_before_it_in_other_lanes(reader, result, expected):
    assert verdict(NARROWED.format(reader, result), "_e32 1!x => _e32 7!x") == expected


@pytest.mark.parametrize(("lane", "expected"), [("%a", "proved"), ("%b", "refuted")])
def test_a_masked_write_follows_an_unmasked_one(lane, expected):
    code = """$vgpr8 = V_MOV_B32_e32 %a!x; $vgpr8 = V_WRITELANE_B32 %s, 3, $vgpr8;
        $sgpr8_sgpr9 = S_AND_SAVEEXEC_B64 %m, implicit-def $exec!s!x;
        $vgpr8 = V_WRITELANE_B32 %t, 5, $vgpr8; $vgpr8 = V_MOV_B32_e32 %c!x;
        $exec = S_MOV_B64 $sgpr8_sgpr9; S_ENDPGM 0, implicit $vgpr8"""
    assert verdict(code, f"V_MOV_B32_e32 %a!x => V_OR_B32_e32 0, {lane}!x") == expected


@pytest.mark.parametrize(("value", "expected"), [("%s", "proved"), ("%t", "refuted")])
def test_a_write_in_one_arm_is_not_seen_on_the_other(value, expected):
    code = """$sgpr8 = S_MOV_B32 %s; S_CMP_EQ_U32 %s, 0!s; S_CBRANCH_SCC1 %bb.2,?s;
        bb.1:; $sgpr8 = S_MOV_B32 %t; bb.2:; liveins: $sgpr8; S_ENDPGM 0, implicit $sgpr8"""
    assert verdict(code, f"S_MOV_B32 %s => S_OR_B32 {value}, 0!s") == expected


HALF = """$vgpr8 = COPY %a; $vgpr9 = COPY %b;
    $vgpr8_lo16 = {}V_ADD_NC_U16_t16_e64 0, $vgpr9_lo16, 0, $vgpr9_hi16, 0, 0!x;
    %r:v = V_LSHRREV_B32_e32 {}, $vgpr8!x; S_ENDPGM 0, implicit %r"""


@pytest.mark.parametrize(("shift", "is_proved"), [(16, True), (0, False)])
def test_an_added_flag_harms_only_the_half_that_is_written(shift, is_proved):
    found = verdict(HALF.format("", shift), "= V_ADD => = nuw V_ADD", mcpu="gfx1100")
    assert (found == "proved") == is_proved


def test_a_flag_of_before_leaves_the_other_half_as_it_was():
    """AFTER changes that half exactly where the sum overflows."""
    spoiled = """%x:v = V_AND_B32_e32 65535, %b!x; %y:v = V_LSHRREV_B32_e32 16, %b!x;
        %z:v = V_ADD_U32_e32 %x, %y!x; $vgpr8 = V_XOR_B32_e32 %z, %a!x"""
    code = HALF.format("nuw ", 16)
    assert verdict(code, f"$vgpr8 = COPY %a => {spoiled}", mcpu="gfx1100") != "proved"


@pytest.mark.parametrize(("flag", "expected"), [("reassoc", "unknown"), ("", "refuted")])
def test_a_licence_for_one_half_outlasts_a_write_of_the_other(flag, expected):
    def add(to, a, b, flag=flag):
        return f"$vgpr{to} = {flag} V_ADD_F16_t16_e64 0, $vgpr{a}, 0, $vgpr{b}, 0, 0, 0!f;"

    def code(a, b, c, high):
        sums = add("0_lo16", f"{a}_lo16", f"{b}_lo16") + add("0_lo16", "0_lo16", f"{c}_lo16")
        return f"{sums} {add('0_hi16', *high, 'reassoc')} S_ENDPGM 0, implicit $vgpr0"

    before, after = code(1, 2, 4, ("1_hi16", "2_hi16")), code(2, 4, 1, ("2_hi16", "1_hi16"))
    assert check(before, after, "gfx1100").verdict == expected


@pytest.mark.parametrize(("flag", "is_refuted"), [("nuw", False), ("", True)])
def test_a_mask_bounds_an_undefined_value_but_not_poison(flag, is_refuted):
    """AFTER gives all ones in the lanes whose sum overflows."""
    code = """%x:v = {} V_ADD_U32_e32 %a, %b!x; %y:v = V_AND_B32_e32 255, %x!x;
        %d:v = IMPLICIT_DEF; %e:v = V_AND_B32_e32 256, %d!x; %z:v = V_OR_B32_e32 %y, %e!x;
        {}; S_ENDPGM 0, implicit %r"""
    choice = "%k:m = V_CMP_LT_U32_e64 %x, %a!x; %r:v = V_CNDMASK_B32_e64 0, %z, 0, -1, %k!x"
    result = check(code.format(flag, "%r:v = COPY %z"), code.format("", choice), pretest=True)
    assert (result.verdict == "refuted") == is_refuted


@pytest.mark.parametrize(
    ("compare", "arms", "expected"),
    [
        ("LG", ("%t", "%u"), "proved"),
        ("EQ", ("%t", "%u"), "refuted"),
        ("LG", ("%t", "%s"), "refuted"),
    ],
)
def test_an_operand_of_two_writes_takes_befores_form_only_if_it_is_equal(compare, arms, expected):
    code = """%u:s = S_NOT_B32 %t!s; $sgpr8 = S_MOV_B32 {1}; S_CMP_{0}_U32 %s, 0!s;
        S_CBRANCH_SCC1 %bb.2,?s; bb.1:; $sgpr8 = S_MOV_B32 {2};
        bb.2:; liveins: $sgpr8; %r:v = V_MUL_LO_U32_e64 $sgpr8, %a!x; S_ENDPGM 0, implicit %r"""
    assert check(code.format("EQ", "%u", "%t"), code.format(compare, *arms)).verdict == expected
