"""Induction over loops. Every proof has a twin that is wrong, some of them only in a late round."""

import pytest

from tests.prove.pairs import check, edited, verdict

UNIFORM = """
bb.1:;
  %i:s = PHI %zero, %bb.0, %i1, %bb.1;
  %sum:v = PHI %a, %bb.0, %sum1, %bb.1;
  %k:v = V_XOR_B32_e32 %b, %c!x;
  %step:v = V_ADD_U32_e32 %i, %k!x;
  %sum1:v = V_ADD_U32_e32 %sum, %step!x;
  %i1:s = S_ADD_U32 %i, 1!s;
  S_CMP_LT_U32 %i1, %s!s;
  S_CBRANCH_SCC1 %bb.1,?s;
bb.2:;
  S_ENDPGM 0, implicit %sum1"""

DIVERGENT = """
bb.1:;
  %i:s = PHI %zero, %bb.0, %i1, %bb.1;
  %done:m = PHI %none, %bb.0, %done1, %bb.1;
  %sum:v = PHI %a, %bb.0, %sum1, %bb.1;
  %i1:s = S_ADD_U32 %i, 1!s;
  %sum1:v = V_ADD_U32_e32 %i1, %sum!x;
  %own:v = V_XOR_B32_e32 %c, %sum1!x;
  %seen:v = V_XOR_B32_e32 %i1, %c!x;
  %leave:m = V_CMP_GE_U32_e64 %i1, %b!x;
  %done1:m = SI_IF_BREAK %leave, %done!s;
  SI_LOOP %done1, %bb.1!cf;
  S_BRANCH %bb.2;
bb.2:;
  SI_END_CF %done1!cf;
  S_ENDPGM 0, implicit %own, implicit %seen"""

NESTED = """
bb.1:;
  %j:s = PHI %zero, %bb.0, %j1, %bb.3;
  %outer:v = PHI %a, %bb.0, %sum1, %bb.3;
bb.2:;
  %i:s = PHI %zero, %bb.1, %i1, %bb.2;
  %done:m = PHI %none, %bb.1, %done1, %bb.2;
  %sum:v = PHI %outer, %bb.1, %sum1, %bb.2;
  %row:v = V_XOR_B32_e32 %j, %c!x;
  %sum1:v = V_ADD_U32_e32 %row, %sum!x;
  %i1:s = S_ADD_U32 %i, 1!s;
  %leave:m = V_CMP_GE_U32_e64 %i1, %b!x;
  %done1:m = SI_IF_BREAK %leave, %done!s;
  SI_LOOP %done1, %bb.2!cf;
  S_BRANCH %bb.3;
bb.3:;
  SI_END_CF %done1!cf;
  %j1:s = S_ADD_U32 %j, 1!s;
  S_CMP_LT_U32 %j1, %s!s;
  S_CBRANCH_SCC1 %bb.1,?s;
bb.4:;
  S_ENDPGM 0, implicit %sum1"""

TWO_EXITS = """
bb.1:;
  %i:s = PHI %zero, %bb.0, %i1, %bb.2;
  %sum:v = PHI %a, %bb.0, %sum1, %bb.2;
  S_CMP_EQ_U32 %i, %t!s;
  S_CBRANCH_SCC1 %bb.3,?s;
bb.2:;
  %sum1:v = V_ADD_U32_e32 %i, %sum!x;
  %i1:s = S_ADD_U32 %i, 1!s;
  S_CMP_LT_U32 %i1, %s!s;
  S_CBRANCH_SCC1 %bb.1,?s;
bb.3:;
  %out:v = PHI %sum, %bb.1, %sum1, %bb.2;
  S_ENDPGM 0, implicit %out"""

STORING = """
bb.1:;
  %i:s = PHI %zero, %bb.0, %i1, %bb.1;
  LOAD;
  %y:v = V_ADD_U32_e32 %i, %x!x;
  GLOBAL_STORE_DWORD %p, %y, 4, 0!x :: (store (s32), addrspace 1);
  %i1:s = S_ADD_U32 %i, 1!s;
  S_CMP_LT_U32 %i1, %s!s;
  S_CBRANCH_SCC1 %bb.1,?s;
bb.2:;
  S_ENDPGM 0"""


def moved(instruction, to):
    """Edits that put an instruction before another piece of text."""
    return f"{instruction}; =>", f"{to} => {instruction}; {to}"


@pytest.mark.parametrize(("operand", "expected"), [("%c", "proved"), ("%a", "refuted")])
def test_hoisting(operand, expected):
    hoisted = f"bb.1: => %k:v = V_XOR_B32_e32 %b, {operand}!x; bb.1:"
    assert verdict(UNIFORM, "%k:v = V_XOR_B32_e32 %b, %c!x; =>", hoisted) == expected


@pytest.mark.parametrize(("compare", "expected"), [("GT", "proved"), ("GE", "refuted")])
def test_the_exit_test_is_turned_round(compare, expected):
    assert verdict(UNIFORM, f"LT_U32 %i1, %s => {compare}_U32 %s, %i1") == expected


@pytest.mark.parametrize("late", [1, 1000, 100_000, 0x7FFFFFFF])
@pytest.mark.parametrize("code", [UNIFORM, DIVERGENT], ids=["uniform", "divergent"])
def test_a_fault_in_one_late_round_is_never_proved(code, late):
    def after(instead):
        choice = f"S_CMP_EQ_U32 %i, {late}!s; %n:s = S_CSELECT_B32 {instead}, %i,?s;"
        return edited(code, f"%i1:s = S_ADD_U32 %i, 1!s => {choice} %i1:s = S_ADD_U32 %n, 1!s")

    assert check(code, after(late)).verdict == "proved"
    found = check(code, after(late + 1), timeout=60 if late <= 1000 else 3).verdict
    assert found == "refuted" if late <= 1000 else found in ("bounded", "unknown")


@pytest.mark.parametrize(
    ("instruction", "expected"),
    [
        ("%own:v = V_XOR_B32_e32 %c, %sum1!x", "proved"),
        ("%seen:v = V_XOR_B32_e32 %i1, %c!x", "refuted"),
    ],
)
def test_a_lane_keeps_its_own_last_round_and_a_scalar_the_waves(instruction, expected):
    assert verdict(DIVERGENT, *moved(instruction, "S_ENDPGM")) == expected


def test_a_premise_makes_the_loop_uniform_only_if_it_says_so():
    edits = moved("%seen:v = V_XOR_B32_e32 %i1, %c!x", "S_ENDPGM")
    assert verdict(DIVERGENT, *edits, assume=("uniform=$vgpr1",)) == "proved"
    assert verdict(DIVERGENT, *edits, assume=("uniform=$vgpr0",)) == "refuted"


def test_lanes_must_come_back_after_the_loop():
    code = edited(DIVERGENT, "S_ENDPGM => GLOBAL_STORE_DWORD %p, %own, 0, 0!x; S_ENDPGM")
    assert verdict(code, "SI_END_CF %done1 => SI_END_CF %done") == "refuted"


@pytest.mark.parametrize(("counter", "expected"), [("%j", "proved"), ("%zero", "refuted")])
def test_hoisting_from_an_inner_loop(counter, expected):
    hoisted = f"bb.2: => %row:v = V_XOR_B32_e32 {counter}, %c!x; bb.2:"
    assert verdict(NESTED, "%row:v = V_XOR_B32_e32 %j, %c!x; =>", hoisted) == expected


def test_an_inner_loop_starts_from_the_outer_loops_value():
    assert verdict(NESTED, "PHI %outer, %bb.1 => PHI %a, %bb.1") == "refuted"


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ("S_CMP_EQ_U32 %i, %t => S_CMP_EQ_U32 %t, %i", "proved"),
        ("%out:v = PHI %sum, %bb.1 => %out:v = PHI %a, %bb.1", "refuted"),
        ("%out:v = PHI %sum, %bb.1, %sum1 => %out:v = PHI %sum, %bb.1, %sum", "refuted"),
    ],
)
def test_each_exit_has_its_own_values(edit, expected):
    assert verdict(TWO_EXITS, edit) == expected


@pytest.mark.parametrize(("flag", "expected"), [("invariant", "proved"), ("", "refuted")])
def test_a_load_leaves_a_loop_that_stores_only_if_it_is_invariant(flag, expected):
    load = f"%x:v = GLOBAL_LOAD_DWORD %q, 0, 0!x :: ({flag} load (s32), addrspace 1)"
    assert verdict(edited(STORING, f"LOAD => {load}"), *moved(load, "bb.1:")) == expected


def test_a_loop_that_computes_nothing_must_still_end():
    code = edited(UNIFORM, "implicit %sum1 => implicit %a")
    result = check(code, edited(code, "%i, 1!s => %i, 0!s"), timeout=5)
    assert result.verdict != "proved"


@pytest.mark.parametrize(("step", "expected"), [(1, "proved"), (2, "refuted")])
def test_two_counters_that_agree_may_become_one(step, expected):
    code = edited(
        UNIFORM,
        "%sum:v => %n:s = PHI %zero, %bb.0, %n1, %bb.1; %sum:v ",
        f"%k:v => %n1:s = S_ADD_U32 %n, {step}!s; %k:v ",
        "V_ADD_U32_e32 %i, %k => V_ADD_U32_e32 %n, %k",
    )
    assert check(code, UNIFORM).verdict == expected


def test_a_loop_that_induction_misses_is_bounded_and_not_proved():
    """Counting in threes is right, but no guess relates the two counters."""
    after = edited(
        UNIFORM,
        "%i:s = PHI %zero, %bb.0, %i1, %bb.1 => %w:s = PHI %zero, %bb.0, %w1, %bb.1",
        "%k:v => %i:s = S_MUL_I32 %w, 0xAAAAAAAB; %w1:s = S_ADD_U32 %w, 3!s; %k:v ",
    )
    result = check(UNIFORM, after)
    assert (result.verdict, "3 iterations" in result.reason) == ("bounded", True)


@pytest.mark.parametrize(("kept", "expected"), [("%sum", "proved"), ("%sum1", "refuted")])
def test_a_phi_takes_effect_before_a_whole_wave_region(kept, expected):
    code = edited(DIVERGENT, "implicit %own, implicit %seen => implicit %sum")
    region = """%old:m = ENTER_STRICT_WWM -1, implicit-def $exec!s!x; %w:v = V_MOV_B32_e32 0!x;
        $exec = EXIT_STRICT_WWM %old; %i1:s ="""
    edits = (f"%i1:s = => {region}", f"implicit %sum => implicit {kept}")
    assert verdict(code, *edits) == expected


def test_a_phi_that_feeds_a_whole_wave_marker_is_undecided():
    code = edited(DIVERGENT, "%own:v = V_XOR_B32_e32 %c, %sum1 => %own:v = STRICT_WWM %sum1")
    result = check(code, edited(code, "%i1, %sum => %sum, %sum"))
    assert result.verdict == "unknown" and "a PHI feeds" in result.reason


ALLOCATED = """$vgpr8 = COPY %a; $vgpr9 = COPY %a; $sgpr8 = S_MOV_B32 0;
bb.1:; liveins: $vgpr8, $vgpr9, $sgpr8;
  $vgpr8 = V_ADD_U32_e32 %b, $vgpr8!x; $vgpr9 = V_XOR_B32_e32 %c, $vgpr9!x;
  $sgpr8 = S_ADD_U32 $sgpr8, 1!s; S_CMP_LT_U32 $sgpr8, %s!s; S_CBRANCH_SCC1 %bb.1,?s;
bb.2:; liveins: $vgpr8, $vgpr9; %r:v = V_SUB_U32_e32 $vgpr8, $vgpr9!x; S_ENDPGM 0, implicit %r"""


@pytest.mark.parametrize(("difference", "expected"), [(True, "proved"), (False, "refuted")])
def test_two_loop_variables_that_start_alike_exchange_their_registers(difference, expected):
    edits = [
        "$vgpr8 = V_ADD_U32_e32 %b, $vgpr8 => $vgpr9 = V_ADD_U32_e32 %b, $vgpr9",
        "$vgpr9 = V_XOR_B32_e32 %c, $vgpr9 => $vgpr8 = V_XOR_B32_e32 %c, $vgpr8",
    ]
    edits += ["V_SUB_U32_e32 => V_SUBREV_U32_e32"] * difference
    assert verdict(ALLOCATED, *edits) == expected
