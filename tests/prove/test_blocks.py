"""Proofs block by block, and loops that tail merging has turned. Each has a broken twin."""

from tests.prove.pairs import check, edited, verdict

# bb.1 and bb.2 form a cycle that can be entered at either.
IRREDUCIBLE = """
  $vgpr10 = V_MOV_B32_e32 %a!x; $vgpr11 = V_MOV_B32_e32 %b!x; $sgpr20 = S_MOV_B32 0;
  S_CMP_EQ_U32 %t, 0!s;
  S_CBRANCH_SCC1 %bb.2,?s;
bb.1:; liveins: $vgpr10, $vgpr11, $sgpr20;
  $vgpr12 = V_LSHLREV_B32_e32 1, $vgpr10!x;
  $vgpr10 = V_XOR_B32_e32 $vgpr12, $vgpr11!x;
bb.2:; liveins: $vgpr10, $vgpr11, $sgpr20;
  $sgpr20 = S_ADD_U32 $sgpr20, 1!s;
  S_CMP_LT_U32 $sgpr20, %s!s;
  S_CBRANCH_SCC1 %bb.1,?s;
bb.3:; liveins: $vgpr10;
  S_ENDPGM 0, implicit $vgpr10"""

TESTED_TWICE = """
  $vgpr10 = V_MOV_B32_e32 %a!x; $sgpr20 = S_MOV_B32 %t;
  $sgpr21 = S_ADD_U32 $sgpr20, 7!s; S_CMP_GE_U32 $sgpr21, %s!s; S_CBRANCH_SCC1 %bb.2,?s;
bb.1:; liveins: $vgpr10, $sgpr20;
  $vgpr10 = V_MUL_LO_U32_e64 $sgpr20, $vgpr10!x; $sgpr20 = S_ADD_U32 $sgpr20, 1!s;
  $sgpr21 = S_ADD_U32 $sgpr20, 7!s; S_CMP_GE_U32 $sgpr21, %s!s; S_CBRANCH_SCC0 %bb.1,?s;
bb.2:; liveins: $vgpr10;
  S_ENDPGM 0, implicit $vgpr10"""

MERGED = """
  $vgpr10 = V_MOV_B32_e32 %a!x; $sgpr20 = S_MOV_B32 %t;
bb.1:; liveins: $vgpr10, $sgpr20;
  $sgpr21 = S_ADD_U32 $sgpr20, 7!s; S_CMP_GE_U32 $sgpr21, %s!s; S_CBRANCH_SCC1 %bb.3,?s;
bb.2:; liveins: $vgpr10, $sgpr20;
  $vgpr10 = V_MUL_LO_U32_e64 $sgpr20, $vgpr10!x; $sgpr20 = S_ADD_U32 $sgpr20, 1!s;
  S_BRANCH %bb.1;
bb.3:; liveins: $vgpr10;
  S_ENDPGM 0, implicit $vgpr10"""

EMPTY_EXEC = """
  $vgpr10 = V_MOV_B32_e32 %a!x; $sgpr22_sgpr23 = S_MOV_B64 $exec; $exec = S_AND_B64 $exec, %m!s;
bb.1:; liveins: $vgpr10, $sgpr22_sgpr23;
  {};
bb.2:; liveins: $sgpr20, $sgpr22_sgpr23;
  $exec = S_MOV_B64 $sgpr22_sgpr23;
  S_ENDPGM 0, implicit $sgpr20"""


def test_a_local_change_in_an_irreducible_graph():
    doubled = "V_LSHLREV_B32_e32 1, $vgpr10 => V_ADD_U32_e32 $vgpr10, "
    assert verdict(IRREDUCIBLE, doubled + "$vgpr10") == "proved"
    assert verdict(IRREDUCIBLE, doubled + "$vgpr11") != "proved"


def test_a_register_that_differs_may_not_be_read_in_a_later_round():
    def with_scratch(name):
        return [f"$vgpr12 = => {name} =", f"$vgpr12, => {name},"]

    assert verdict(IRREDUCIBLE, *with_scratch("$vgpr13")) == "proved"
    stale = edited(IRREDUCIBLE, "S_ENDPGM 0, => S_ENDPGM 0, implicit $vgpr12,")
    assert verdict(stale, *with_scratch("$vgpr13")[:1], "$vgpr12, $vgpr11 => $vgpr13, $vgpr11") != (
        "proved"
    )
    assert verdict(IRREDUCIBLE, *with_scratch("$vgpr11")) != "proved"


def test_a_block_may_start_with_no_active_lane():
    some = "S_CMP_LG_U64 $exec, 0!s; $sgpr20 = S_CSELECT_B32 1, 0,?s"
    before = EMPTY_EXEC.format(some)
    inverted = "S_CMP_EQ_U64 $exec, 0!s; $sgpr20 = S_CSELECT_B32 0, 1,?s"
    assert check(before, before.replace(some, inverted)).verdict == "proved"
    assert check(before, before.replace(some, "$sgpr20 = S_MOV_B32 1")).verdict == "refuted"


def test_a_loop_whose_test_was_merged_with_the_one_before_it():
    assert check(TESTED_TWICE, MERGED).verdict == "proved"
    assert check(MERGED, TESTED_TWICE).verdict == "proved"
    early = edited(TESTED_TWICE, "S_CBRANCH_SCC0 %bb.1 => S_CBRANCH_SCC1 %bb.1")
    assert check(early, MERGED).verdict == "refuted"
    assert check(TESTED_TWICE, edited(MERGED, "$sgpr20, 1!s => $sgpr20, 2!s")).verdict == "refuted"
