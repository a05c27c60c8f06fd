"""What is assumed of BEFORE's accesses is shown of AFTER's."""

from dataclasses import replace

import pytest

from tests.core.harness import END, RETURN, by_runs, pair_of, with_effects
from tests.prove.pairs import check, function
from verifier import Options, check_pair, target_for
from verifier.contracts.prepare import prepare
from verifier.terms import logic

READ = "%r:v = GLOBAL_LOAD_DWORD %p, 0, 0!x :: (load (s32), addrspace 1)"
LOAD = f"{READ}; {RETURN}"
UNREAD = "not shown that GLOBAL_LOAD_DWORD reads only bytes that BEFORE may read"
SPIN = """bb.1:; %i:s = PHI %s, %bb.0, %n, %bb.1; %n:s = S_ADD_I32 %i, 2!s; S_CMP_LG_U32 %n, 0!s;
    S_CBRANCH_SCC1 %bb.1,?s; bb.2:;"""


@pytest.mark.parametrize(
    ("edit", "claimed"),
    [
        ("(load => (invariant load", "that its memory is invariant"),
        ("(load => (dereferenceable load", "dereferenceable bytes"),
        ('(load => ("amdgpu-noclobber" load', "that nothing has written its memory"),
        ('(load => ("amdgpu-last-use" load', "the flag amdgpu-last-use"),
        ("(s32), => (s32), !tbaa !3,", "!tbaa metadata"),
        ("(s32), => (s32) from %ir.q,", "that it points to %ir.q"),
    ],
)
def test_a_claim_may_be_dropped_but_not_added(edit, claimed):
    pair = pair_of(LOAD, edit)
    assert by_runs(pair) == f"GLOBAL_LOAD_DWORD claims {claimed}, and BEFORE does not"
    assert by_runs(replace(pair, before=pair.after, after=pair.before)) == "proved"


def test_alignment_may_be_lowered_but_not_raised():
    assert by_runs(pair_of(LOAD, "(s32), => (s32), align 2,")) == "proved"
    refusal = by_runs(pair_of(LOAD, "(s32), => (s32), align 8,"))
    assert refusal == "GLOBAL_LOAD_DWORD claims more alignment than BEFORE"


@pytest.mark.parametrize(("offset", "expected"), [(0, "proved"), (4, UNREAD), (2, UNREAD)])
def test_after_reads_no_other_bytes(offset, expected):
    extra = f"%x:v = GLOBAL_LOAD_DWORD %p, {offset}, 0!x :: (load (s32), align 2, addrspace 1)"
    assert by_runs(pair_of(LOAD, f"%r:v = => {extra}; %r:v =")) == expected


@pytest.mark.parametrize(
    ("flag", "progresses", "expected"),
    [("", False, UNREAD), ("", True, "proved"), ("dereferenceable ", False, "proved")],
)
def test_a_load_passes_a_loop_only_if_that_ends(flag, progresses, expected):
    read = READ.replace("(load", f"({flag}load")
    pair = pair_of(f"{SPIN} {read}; {RETURN}", f"{read}; =>", f"bb.1:; => {read}; bb.1:;")
    before = replace(pair.before, must_progress=progresses)
    assert by_runs(replace(pair, before=before)) == expected


def test_a_promise_to_end_lets_no_load_into_the_loop():
    read = "%r:v = DS_READ_B32_gfx9 %o, 0, 0!x :: (load (s32), addrspace 3)"
    code = SPIN.replace("%n:s =", "%o:v = COPY %i; %n:s =") + f"{read}; {RETURN}"
    pair = pair_of(code, f"{read}; =>", f"%n:s = => {read}; %n:s =")
    refusal = by_runs(replace(pair, before=replace(pair.before, must_progress=True)))
    assert refusal == UNREAD.replace("GLOBAL_LOAD_DWORD", "DS_READ_B32_gfx9")


def test_a_load_may_not_become_one_through_the_scalar_cache():
    def incoherent(effect):
        return replace(effect, loads=tuple(replace(x, coherent=False) for x in effect.loads))

    pair = pair_of(f"S_BARRIER; {LOAD}")
    scalar = with_effects(pair.after, incoherent)
    assert by_runs(replace(pair, after=scalar)) == "not shown that $vgpr0 of SI_RETURN is the same"
    assert by_runs(replace(pair, before=scalar)) == "proved"
    pair = pair_of(f"S_BARRIER; {READ}; {END}")
    scalar = with_effects(pair.after, incoherent)
    refusal = "not shown that the scalar cache is up to date for GLOBAL_LOAD_DWORD"
    assert by_runs(replace(pair, after=scalar)) == refusal
    assert by_runs(replace(pair, before=scalar)) == "proved"


def test_an_access_asks_no_less_of_the_caches():
    def asking(effect):
        policy = frozenset(["the bit glc"])
        return replace(effect, loads=tuple(replace(x, policy=policy) for x in effect.loads))

    pair = pair_of(LOAD)
    assert by_runs(replace(pair, after=with_effects(pair.after, asking))) == "proved"
    refusal = by_runs(replace(pair, before=with_effects(pair.before, asking)))
    assert refusal == "GLOBAL_LOAD_DWORD lacks the bit glc"


def test_an_address_may_lose_a_flag_but_not_gain_one():
    read = "%r:v = DS_READ_B32_gfx9 %x, 0, 0!x :: (load (s32), addrspace 3)"
    pair = pair_of(f"%x:v = V_ADD_U32_e64 %a, %b, 0!x; {read}; {RETURN}", "V_ADD => nuw V_ADD")
    refusal = "not shown that the flags hold which the address of DS_READ_B32_gfx9 rests on"
    assert by_runs(pair) == refusal
    assert by_runs(replace(pair, before=pair.after, after=pair.before)) == "proved"


SCRATCH = (
    "SCRATCH_STORE_DWORD_SADDR %a, %stack.0, {}, 0!x, implicit $flat_scr"
    " :: (store (s32), addrspace 5)"
)


@pytest.mark.parametrize(
    ("offset", "expected"),
    [(8, "proved"), (2000, "not shown that SCRATCH_STORE_DWORD_SADDR stays within a stack object")],
)
def test_a_new_store_to_the_stack_stays_within_an_object(offset, expected):
    before, after = (function(f"{SCRATCH.format(x)}; {END}") for x in (0, offset))
    assert (
        by_runs(
            prepare(
                before, after, target_for(None, "gfx1030", "+enable-flat-scratch", 22), Options()
            )
        )
        == expected
    )


def test_a_stack_access_goes_through_the_descriptor_of_the_wave():
    code = f"{SCRATCH.format(0)}; {END}"
    before, after = function(code), function(f"$flat_scr_lo = COPY %s; {code}")
    pair = prepare(
        before, after, target_for(None, "gfx1030", "+enable-flat-scratch", 22), Options()
    )
    assert by_runs(pair) == "not shown that SCRATCH_STORE_DWORD_SADDR reaches this wave's stack"


def test_another_descriptor_is_trusted_only_on_the_paths_where_before_uses_it():
    code = f"""S_CMP_EQ_U32 %t, 0!s; S_CBRANCH_SCC1 %bb.2,?s;
        bb.1:; $flat_scr_lo = COPY %s; {SCRATCH.format(0)}; {END};
        bb.2:; S_NOP 1; {SCRATCH.format(4)}; {END}"""

    def answer(change):
        target = target_for(None, "gfx1030", "+enable-flat-scratch", 22)
        after = function(code.replace("S_NOP 1", change))
        return by_runs(prepare(function(code), after, target, Options()))

    assert answer("S_NOP 2") == "proved"
    assert answer("$flat_scr_lo = COPY %s").endswith("reaches this wave's stack")


def test_a_descriptor_that_before_uses_past_a_loop_is_not_trusted_within_it():
    code = f"""%i:s = COPY %s; bb.1:; %i:s = S_ADD_I32 %i, 4!s; S_NOP 1; {SCRATCH.format(0)};
        S_CMP_LG_U32 %i, 0!s; S_CBRANCH_SCC1 %bb.1,?s;
        bb.2:; $flat_scr_lo = COPY %i; {SCRATCH.format(4)}; {END}"""

    def answer(change):
        target = target_for(None, "gfx900", "+enable-flat-scratch", 22)
        after = function(code.replace("S_NOP 1", change))
        return check_pair(function(code), after, target, Options(timeout=2, pretest=False)).verdict

    assert answer("%u:s = COPY %i") == "proved"
    assert answer("$flat_scr_lo = COPY %i") != "proved"


@pytest.mark.parametrize("leaves_early", [False, True])
def test_a_waterfall_that_may_be_left_early_reads_in_some_lanes_only(leaves_early):
    load = "%x:v = GLOBAL_LOAD_DWORD %p, 0, 0!x :: (load (s32), addrspace 1);"
    early = "S_CMP_EQ_U32 %s, 0!s; S_CBRANCH_SCC1 %bb.3,?s;" * leaves_early
    before = f"""%old:m = S_MOV_B64 $exec; bb.1:; %u:sreg_32_xm0 = V_READFIRSTLANE_B32 %a!x;
        %k:m = V_CMP_EQ_U32_e64 %u, %a!x; %on:m = S_AND_SAVEEXEC_B64 %k, implicit-def $exec!s!x;
        {load} $exec = S_XOR_B64 $exec, %on!s; {early} bb.2:; S_CBRANCH_EXECNZ %bb.1!x;
        bb.3:; $exec = S_MOV_B64 %old; {END}, implicit %b"""
    result = check(before, f"{load} {END}, implicit %b")
    assert (result.verdict == "proved") is not leaves_early


def test_an_address_is_as_valid_as_befores():
    def risky(effect):
        valid = logic.flag("the offset stays in its aperture")
        return replace(effect, loads=tuple(replace(x, valid=valid) for x in effect.loads))

    pair = pair_of(LOAD)
    conditional = with_effects(pair.after, risky)
    refusal = "not shown that GLOBAL_LOAD_DWORD reaches the sum of its address parts"
    assert by_runs(replace(pair, after=conditional)) == refusal
    assert by_runs(replace(pair, before=conditional)) == "proved"
