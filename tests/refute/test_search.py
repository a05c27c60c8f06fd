"""Each wrong rewrite here has a twin that is right, or that the model cannot judge."""

import json

import pytest

from verifier.budget import Budget
from verifier.contracts.prepare import prepare
from verifier.errors import InputError
from verifier.interp.replay import replay
from verifier.mir.reader import parse_text
from verifier.results import Options
from verifier.search.waves.explore import search
from verifier.target.select import target_for
from verifier.terms.node import TermContext

TARGET = target_for(None, "gfx900", None, 22)
HEAD = """\
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $vgpr0_vgpr1, $vgpr2_vgpr3, $vgpr4, $vgpr5, $sgpr4, $sgpr5
"""
STORE = "GLOBAL_STORE_DWORD $vgpr0_vgpr1, {}, {}, 0, implicit $exec"
LOAD = "{} = GLOBAL_LOAD_DWORD $vgpr2_vgpr3, {}, 0, implicit $exec"
KEEP = "S_ENDPGM 0, implicit $vgpr6"
END = "S_ENDPGM 0"


def function(lines):
    body = "".join(f"{'  ' if line.startswith('bb.') else '    '}{line}\n" for line in lines)
    return parse_text(HEAD + body, "f.mir")[0]


def look(before, after, rounds=40, hints=()):
    TermContext(64).activate()
    pair = prepare(function(before), function(after), TARGET, Options())
    return search(pair, Budget(), hints, rounds)


def silent(outcome):
    return outcome.counterexample is None and outcome.doubt is None


def add(amount):
    return f"$vgpr6 = V_ADD_U32_e32 {amount}, $vgpr4, implicit $exec"


def test_a_counterexample_is_small_and_names_where_the_versions_part():
    rest = ["$vgpr7 = V_XOR_B32_e32 $vgpr5, $vgpr6, implicit $exec", STORE.format("$vgpr7", 0), END]
    found = look([add(1), *rest], [add(2), *rest]).counterexample
    assert (found.exec, found.lane, found.before, found.after) == (1, 0, "0x1", "0x2")
    assert found.inputs == {}
    assert [place.text for place in found.parted] == [add(1), add(2)]
    assert all("GLOBAL_STORE" in place.text for place in found.observed)


def test_the_same_input_gives_the_same_counterexample_and_it_replays():
    before = ["$vgpr6 = V_MAX_U32_e32 $vgpr5, $vgpr4, implicit $exec", KEEP]
    after = ["$vgpr6 = V_MAX_I32_e32 $vgpr5, $vgpr4, implicit $exec", KEEP]
    found = look(before, after).counterexample
    assert found == look(before, after).counterexample
    wave = json.loads(json.dumps(found.wave))
    again = replay(function(before), function(after), TARGET, Options(), wave)
    assert again.counterexample == found
    assert again.parted == (0, 0)
    assert hex(again.before[0].writes["$vgpr6"][0]) == found.before
    assert again.before[0].writes["$vgpr6"][1] is None
    assert not replay(function(before), function(before), TARGET, Options(), wave).counterexample


@pytest.mark.parametrize(
    "change",
    [{"version": 99}, {"exec": "0x0"}, {"values": {"$vgpr4": {"64": "0x1"}}}, {"memory": 3}],
)
def test_a_damaged_wave_is_bad_input(change):
    before, after = [add(1), KEEP], [add(2), KEEP]
    wave = look(before, after).counterexample.wave | change
    with pytest.raises(InputError, match="wave"):
        replay(function(before), function(after), TARGET, Options(), wave)


def test_undefined_may_become_defined_but_not_the_reverse():
    undefined = ["$vgpr6 = IMPLICIT_DEF", KEEP]
    assert silent(look(undefined, [add(1), KEEP]))
    assert look([add(1), KEEP], undefined).counterexample.after == "undefined"


def test_a_violated_flag_undefines_only_the_version_that_has_it():
    plain = ["$sgpr6 = S_ADD_I32 $sgpr4, $sgpr5, implicit-def $scc", "S_ENDPGM 0, implicit $sgpr6"]
    flagged = [plain[0].replace("S_ADD", "nsw S_ADD"), plain[1]]
    assert silent(look(flagged, plain))
    assert look(plain, flagged).counterexample


def cube(source):
    return (
        f"$vgpr6 = V_CUBEID_F32_e64 0, {source}, 0, 0, 0, 0, 0, 0, implicit $mode, implicit $exec"
    )


def test_a_difference_through_an_uninterpreted_opcode_is_only_named():
    outcome = look([cube("$vgpr4"), KEEP], [cube("$vgpr5"), KEEP])
    assert outcome.counterexample is None
    assert "CUBEID" in outcome.doubt.upper()


def test_an_uninterpreted_value_stored_elsewhere_still_refutes():
    before, after = ([cube("$vgpr4"), STORE.format("$vgpr6", n), END] for n in (0, 4))
    assert look(before, after).counterexample.what.startswith("the word at global")


def swapped(load_claim="", store_claim=""):
    load, store = LOAD.format("$vgpr6", 0) + load_claim, STORE.format("$vgpr4", 0) + store_claim
    return look([load, store, KEEP], [store, load, KEEP])


def test_a_load_may_pass_a_store_only_if_something_could_keep_them_apart():
    stored = " :: (store (s32) into %ir.p, addrspace 1)"
    assert swapped().counterexample
    assert silent(swapped(" :: (invariant load (s32), addrspace 1)", stored))
    unsure = swapped(" :: (load (s32) from %ir.q, addrspace 1)", stored)
    assert unsure.counterexample is None
    assert "alias" in unsure.doubt


def test_memory_may_change_at_a_barrier_unless_it_is_invariant():
    def hoisted(claim):
        load = LOAD.format("$vgpr6", 0) + f" :: ({claim}load (s32), addrspace 1)"
        return look(["S_BARRIER", load, KEEP], [load, "S_BARRIER", KEEP])

    assert any("after event 1" in name for name in hoisted("").counterexample.inputs)
    assert silent(hoisted("invariant "))


def test_racy_runs_are_not_compared():
    """Each lane writes its own word and reads its neighbour's, which is sound to reorder."""
    setup = [
        "$vgpr7 = V_MBCNT_LO_U32_B32_e64 -1, 0, implicit $exec",
        "$vgpr7 = V_LSHLREV_B32_e32 2, $vgpr7, implicit $exec",
    ]
    write = "DS_WRITE_B32_gfx9 $vgpr7, $vgpr4, 0, 0, implicit $exec"
    read = "$vgpr6 = DS_READ_B32_gfx9 $vgpr7, 4, 0, implicit $exec"
    outcome = look([*setup, write, read, KEEP], [*setup, read, write, KEEP])
    assert silent(outcome)
    assert 0 < outcome.compared < outcome.waves


def test_after_may_not_read_new_bytes():
    before = [LOAD.format("$vgpr6", 0), KEEP]
    assert look(before, [LOAD.format("$vgpr7", 8), *before]).counterexample.after == "read"
    assert silent(look(before, [LOAD.format("$vgpr7", 0), *before]))


def loop(*body):
    return [
        "$sgpr6 = S_MOV_B32 0",
        "$sgpr7 = S_MOV_B32 0",
        "bb.1:",
        "$sgpr6 = S_ADD_U32 $sgpr6, 1, implicit-def $scc",
        *body,
        "S_CMP_LT_U32 $sgpr6, $sgpr4, implicit-def $scc",
        "S_CBRANCH_SCC1 %bb.1, implicit $scc",
        "bb.2:",
        "S_ENDPGM 0, implicit $sgpr7",
    ]


def test_a_fault_in_round_1000_is_reached_with_the_fewest_rounds():
    fault = [
        "S_CMP_EQ_U32 $sgpr6, 1000, implicit-def $scc",
        "$sgpr7 = S_CSELECT_B32 1, $sgpr7, implicit $scc",
    ]
    assert look(loop(), loop(*fault)).counterexample.inputs == {"$sgpr4": hex(1000)}


def test_only_a_state_that_repeats_shows_that_after_never_ends():
    stuck = look(loop(), loop("$sgpr6 = S_MOV_B32 0")).counterexample
    assert (stuck.before, stuck.after) == ("ends", "loops for ever")
    count = ["$sgpr8 = S_MOV_B32 0", "bb.1:", "$sgpr8 = S_ADD_U32 $sgpr8, 1, implicit-def $scc"]
    slow = [*count, "S_CBRANCH_SCC0 %bb.1, implicit $scc", "bb.2:", END]
    assert silent(look([END], slow, rounds=3))


def test_a_hint_finds_what_chance_cannot():
    def picks(value):
        return [
            "$vgpr7 = V_MUL_LO_U32_e64 $vgpr4, $vgpr4, implicit $exec",
            f"V_CMP_EQ_U32_e32 {0x1234567**2 % 2**32}, $vgpr7, implicit-def $vcc, implicit $exec",
            f"$vgpr6 = V_CNDMASK_B32_e64 0, 0, 0, {value}, $vcc, implicit $exec",
            KEEP,
        ]

    assert silent(look(picks(1), picks(2)))
    hint = {"exec": 1 << 9, "lane": 9, "values": {"$vgpr4": {9: 0x1234567}}}
    found = look(picks(1), picks(2), rounds=0, hints=[hint]).counterexample
    assert found.inputs == {"$vgpr4": "0x1234567"}


def test_a_scalar_that_moves_to_a_vector_register_counts_in_active_lanes_only():
    before = ["%0:sreg_32 = COPY $sgpr4", "S_ENDPGM 0, implicit %0"]
    assert silent(look(before, ["%0:vgpr_32 = COPY $sgpr4", before[1]]))
    assert look(before, ["%0:vgpr_32 = COPY $sgpr5", before[1]]).counterexample
