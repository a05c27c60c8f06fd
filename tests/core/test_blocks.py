"""The simulation block by block, under an oracle that never gives up by itself."""

from dataclasses import replace

import pytest

from tests.core.harness import END, RETURN, by_blocks, pair_of
from verifier.program.location import Location, Storage, physical
from verifier.program.pair import PreservedRegister
from verifier.terms import add, const

TWO = f"""%r:v = V_ADD_U32_e32 %a, %b!x;
    GLOBAL_STORE_DWORD %p, %c, 0, 0!x :: (store (s32), addrspace 1);
    S_CMP_EQ_U32 %s, 0!s; S_CBRANCH_SCC1 %bb.2,?s; bb.1:; S_SLEEP 1; bb.2:; {RETURN}"""
SPILL = f"""SI_SPILL_V32_SAVE %a, %stack.0, $sgpr32, 0!x; S_BRANCH %bb.1;
    bb.1:; %r:v = SI_SPILL_V32_RESTORE %stack.0, $sgpr32, 0!x; {RETURN}"""


@pytest.mark.parametrize(
    ("code", "edit", "expected"),
    [
        (TWO, "%a, %b => %b, %a", "proved"),
        (TWO, "%a, %b => %a, %c", "not shown that $vgpr0 of SI_RETURN is the same"),
        (TWO, "%p, %c => %p, %b", "memory differs"),
        (TWO, "%s, 0 => %s, 1", "the branches differ"),
        (TWO, "S_SLEEP 1 => S_SLEEP 1; $exec = COPY %m", "EXEC differs between blocks"),
        (
            TWO,
            "bb.2:; => bb.2:; S_BRANCH %bb.3; bb.3:;",
            "the versions do not have the same blocks",
        ),
        (SPILL, "SAVE %a => SAVE %b", "slot:%stack.0:0 differs between blocks"),
        (
            TWO.replace("%a, %b", "undef $vgpr9, %b").replace("V_ADD_U32_e32", "V_MUL_LO_U32_e64"),
            "undef $vgpr9 => %a",
            "what undefined values are taken for must be judged over the whole run",
        ),
    ],
)
def test_each_block_keeps_the_relation(code, edit, expected):
    assert by_blocks(pair_of(code, edit)) == expected


def test_a_register_that_the_caller_is_owed_is_not_loose_at_the_return():
    pair = pair_of(TWO, "S_SLEEP 1 => S_SLEEP 1; $sgpr40 = S_MOV_B32 0")
    owed = (PreservedRegister(physical("$sgpr40"), False),)
    assert by_blocks(pair) == "proved"
    assert by_blocks(replace(pair, preserved=owed)) == "a register that the caller is owed differs"


def test_scalars_are_taken_as_uniform_only_if_they_are():
    code = TWO.replace("%r:v =", "%k:s = COPY %a; %r:v =")
    pair = pair_of(code, "%a, %b => %b, %a", pass_name="amdgpu-isel")
    assert by_blocks(pair) == "a scalar register may differ by lane"


def test_the_same_code_needs_the_same_frame():
    pair = pair_of(f"%r:v = V_MOV_B32_e32 %stack.0!x; {END}, implicit %r")
    stack = pair.after.stack
    moved = replace(stack, address=lambda name: add(stack.address(name), 4))
    assert by_blocks(pair) == "proved"
    assert by_blocks(replace(pair, after=replace(pair.after, stack=moved))) == "stack objects moved"


def test_spill_slots_start_alike():
    pair = pair_of(SPILL)
    slot, initial = Location(Storage.SLOT, "%stack.0"), pair.after.initial
    after = replace(pair.after, initial=lambda x: const(0) if x == slot else initial(x))
    assert by_blocks(replace(pair, after=after)) == "spill slots differ"
