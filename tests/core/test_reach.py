"""A premise reaches only as far as the instruction that makes it: its iteration, arm and time."""

import pytest

from tests.core.harness import END, by_blocks, by_runs, pair_of

LOAD = " :: (load (s32), addrspace 1)"
STORE = " :: (store (s32), addrspace 1)"
SPIN = """bb.1:; %i:s = PHI %s, %bb.0, %n, %bb.1; %n:s = S_ADD_I32 %i, 2!s; S_CMP_LG_U32 %n, 0!s;
    S_CBRANCH_SCC1 %bb.1,?s; bb.2:;"""
INDEX = "%o:v = V_MOV_B32_e32 %i!x"
SUMS = "%x:v = nuw V_ADD_U32_e64 %a, {0}, 0!x; %y:v = V_ADD_U32_e64 %a, {0}, 0!x"
UNREAD = "reads only bytes that BEFORE may read"
FLAGS = "not shown that the flags hold which the address of DS_READ_B32_gfx9 rests on"


def loop(body):
    return f"""bb.1:; %i:s = PHI %zero, %bb.0, %n, %bb.1; {body}; %n:s = S_ADD_I32 %i, 4!s;
        S_CMP_LG_U32 %n, %t!s; S_CBRANCH_SCC1 %bb.1,?s; bb.2:;"""


def lds(address, flag=""):
    return f"DS_READ_B32_gfx9 {address}, 0, 0!x :: ({flag} load (s32), addrspace 3)"


def answer(code, *edits, **options):
    return by_runs(pair_of(code, *edits, **options))


def test_dereferenceable_after_a_loop_speaks_of_the_last_address():
    for address, expected in (("%o", UNREAD), ("%a", "proved")):
        read = f"%r:v = {lds(address, 'dereferenceable')};"
        code = f"{loop(INDEX)} {read} {END}, implicit %r"
        assert expected in answer(code, f"{read} =>", f"%n:s = => %r:v = {lds(address)}; %n:s =")


def test_invariant_after_a_loop_speaks_of_the_last_address():
    body = f"""{INDEX}; %x:v = {lds("%o")};
        DS_WRITE_B32_gfx9 %a, %b, 0, 0!x :: (store (s32), addrspace 3);
        %y:v = {lds("%o")}; S_NOP 0, implicit %x, implicit %y"""
    code = f"{loop(body)} %r:v = {lds('%o', 'invariant')}; {END}, implicit %r"
    assert "operand 2 of S_NOP" in answer(code, "implicit %y => implicit %x")


def test_a_flag_is_trusted_only_in_the_iteration_whose_address_uses_it():
    body = f"{INDEX}; {SUMS.format('%o')}; %k:v = {lds('%y')}; S_NOP 0, implicit %k"
    last = f"%r:v = {lds('%x')};"
    assert answer(f"{loop(body)} {last} {END}, implicit %r", "gfx9 %y => gfx9 %x") == FLAGS
    every = f"{loop(f'{body}; {last} S_NOP 0')} {END}, implicit %r"
    assert answer(every, "gfx9 %y => gfx9 %x") == "proved"


@pytest.mark.parametrize(("address", "expected"), [("%o", FLAGS), ("%x", "proved")])
def test_a_flag_is_trusted_only_in_the_arm_that_is_taken(address, expected):
    code = f"""{SUMS.format("%b")}; %w:sreg_64_xexec = V_CMP_LT_U32_e64 %a, %c!x;
        %o:v = V_CNDMASK_B32_e64 0, %c, 0, %x, %w!x; %r:v = {lds(address)}; %k:v = {lds("%y")};
        {END}, implicit %r, implicit %k"""
    assert answer(code, "gfx9 %y => gfx9 %x") == expected


def test_one_undefined_value_does_not_follow_a_later_loop():
    made = "%u:s = IMPLICIT_DEF; %k:s = S_MUL_I32 %u, 3;"
    edits = (f"{made} =>", "S_NOP 0, => %k:s = S_MUL_I32 %i, 3; S_NOP 0,")
    assert "operand 1 of S_NOP" in answer(f"{made} {loop('S_NOP 0, implicit %k')} {END}", *edits)
    assert answer(f"{loop(f'{made} S_NOP 0, implicit %k')} {END}", *edits) == "proved"


def test_a_block_does_not_choose_two_values_of_one_undefined_word_apart():
    code = f"""%u:s = IMPLICIT_DEF; %x:s = COPY %u; %y:s = S_NOT_B32 %u!s; S_BRANCH %bb.1;
        bb.1:; %r:s = S_XOR_B32 %x, %y!s; {END}, implicit %r"""
    edits = ("%x:s = COPY %u => %x:s = S_MOV_B32 0", "S_NOT_B32 %u!s => S_MOV_B32 0")
    assert "of S_ENDPGM is the same" in by_blocks(pair_of(code, *edits))
    assert by_blocks(pair_of(code.replace("%x, %y!s", "%x, 1!s"), edits[0])) == "proved"


@pytest.mark.parametrize("between", ["S_BARRIER;", "bb.1:;"])
def test_the_scalar_cache_stays_stale_past_a_barrier_or_a_block(between):
    vector = f"GLOBAL_LOAD_DWORD_SADDR %g, %h, 0, 0!x{LOAD}"
    store = f"GLOBAL_STORE_DWORD_SADDR %a, %a, %g, 0, 0!x{STORE}; {between}"
    code = f"""%g:sgpr_64 = COPY %m; {store} %h:v = V_MOV_B32_e32 0!x;
        %x:sreg_32_xm0_xexec = S_LOAD_DWORD_IMM %g, 0, 0{LOAD}; %y:v = {vector};
        {END}, implicit %y"""
    edit = f"{vector} => COPY %x"
    for prove in (by_runs, by_blocks):
        assert "of S_ENDPGM is the same" in prove(pair_of(code, edit))
    assert answer(code.replace(store, ""), edit) == "proved"


def test_a_vector_load_does_not_see_a_scalar_store():
    code = f"""%g:sgpr_64 = COPY %m; %h:v = V_MOV_B32_e32 0!x; %k:sreg_32_xm0_xexec = COPY %s;
        S_STORE_DWORD_IMM %k, %g, 0, 0{STORE}; %y:v = V_MOV_B32_e32 %k!x; {END}, implicit %y"""
    edit = f"V_MOV_B32_e32 %k!x => GLOBAL_LOAD_DWORD_SADDR %g, %h, 0, 0!x{LOAD}"
    assert "scalar cache" in answer(code, edit)


def test_a_kept_operand_is_defined_in_all_of_the_lanes():
    code = f"%x:v = V_MOV_B32_e32 5!x; {END}, implicit %x"
    narrowed = "%x:v = => %o:m = S_AND_SAVEEXEC_B64 %m!cf; %x:v ="
    assert answer(code, narrowed) == "not shown that the same lanes reach S_ENDPGM"


def test_a_read_in_a_loop_whose_exec_grows_is_not_one_of_the_entry_lanes():
    read = f"GLOBAL_LOAD_DWORD $vgpr4_vgpr5, 0, 0!x{LOAD}"
    cycle = loop("$exec = S_MOV_B64 %o").replace("bb.1:;", "bb.1:; liveins: $vgpr4_vgpr5;")
    code = f"%o:m = S_AND_SAVEEXEC_B64 %m!cf; %x:v = {read}; S_NOP 0, implicit %x; {cycle} {END}"
    assert UNREAD in answer(code, f"$exec = S_MOV_B64 => %y:v = {read}; $exec = S_MOV_B64")


def two_loads(first, between, second):
    return f"%x:v = {first}; {between} %y:v = {second}; {END}, implicit %x, implicit %y"


WORD, HALF = "GLOBAL_LOAD_DWORD %p, 0, 0!x", "GLOBAL_LOAD_USHORT %p, 0, 0!x"
WRITE = f"GLOBAL_STORE_DWORD %p, %a, 0, 0!x{STORE};"
RANGED = f"{WORD} :: (load (s32), !range !0, addrspace 1)"
NARROW = f"{HALF} :: (load (s16), addrspace 1)"


def flagged(flag, load):
    return load.replace("(load", f"({flag} load")


PLAIN, UNCLOBBERED, LAST = WORD + LOAD, '"amdgpu-noclobber"', '"amdgpu-last-use"'
COHERENT = PLAIN.replace("0, 0!", "0, 1!")


@pytest.mark.parametrize(
    ("first", "between", "second", "now", "refusal"),
    [
        (RANGED, WRITE, PLAIN, RANGED, "!range"),
        (RANGED, "", NARROW, NARROW.replace("(s16),", "(s16), !range !0,"), "!range"),
        (PLAIN, "S_BARRIER;", COHERENT, PLAIN, "lacks the bit glc"),
        (flagged(UNCLOBBERED, PLAIN), WRITE, NARROW, flagged(UNCLOBBERED, NARROW), "has written"),
    ],
)
def test_a_claim_is_not_borrowed_from_another_load(first, between, second, now, refusal):
    assert refusal in answer(two_loads(first, between, second), f"%y:v = {second} => %y:v = {now}")


def test_a_last_use_or_an_atomic_load_is_not_repeated():
    last, atomic = flagged(LAST, PLAIN), PLAIN.replace("(load", "(load unordered")
    assert "is repeated" in answer(two_loads(PLAIN, "", last), f"= {PLAIN} => = {last}")
    assert "is repeated" in answer(two_loads(atomic, "", "COPY %x"), f"COPY %x => {atomic}")
    assert answer(two_loads(atomic, "", atomic), f"%y:v = {atomic} => %y:v = COPY %x") == "proved"


def test_a_load_of_the_same_value_may_share_its_range():
    edit = "(load (s32), addrspace 1) => (load (s32), !range !0, addrspace 1)"
    assert answer(two_loads(RANGED, "", WORD + LOAD), edit) == "proved"


def test_a_store_keeps_its_own_cache_policy():
    code = f"{WRITE} S_BARRIER; GLOBAL_STORE_DWORD %p, %b, 0, 1!x{STORE}; {END}"
    assert "lacks the bit glc" in answer(code, "%b, 0, 1 => %b, 0, 0")


def test_an_unordered_atomic_stays_whole():
    code = f"%x:v = {WORD} :: (load unordered (s32), addrspace 1); {END}, implicit %x"
    assert "lacks atomicity" in answer(code, "unordered =>")
    assert answer(code.replace("unordered ", ""), "load (s32) => load unordered (s32)") == "proved"


def test_a_store_does_not_rise_above_a_loop_that_may_not_end():
    store = "GLOBAL_STORE_BYTE %p, %a, 0, 0!x :: (store (s8), addrspace 1);"
    risen = answer(f"{SPIN} {store} {END}", f"{store} =>", f"bb.1:; => {store} bb.1:;")
    assert "not shown that BEFORE gets as far as a store" in risen
    assert answer(f"{store} {SPIN} {END}", f"{store} =>", f"{END} => {store} {END}") == "proved"


def test_an_export_does_not_cross_an_event_that_may_not_return():
    code = f"S_TRAP 2; EXP_DONE 12, %a, %a, %a, %a, 0, 0, 15!x; {END}"
    crossed = answer(code, "S_TRAP 2; =>", f"{END} => S_TRAP 2; {END}")
    assert crossed == "an event may have moved across S_TRAP, which need not return"


@pytest.mark.parametrize(
    ("described", "proved"),
    [
        ("load (s32) from %stack.0", True),
        ("invariant load (s32) from %stack.0", False),
        ("load (s32) from %stack.1", False),
    ],
)
def test_a_new_reload_claims_only_its_own_object(described, proved):
    spill = f"""SCRATCH_STORE_DWORD_SADDR %a, %stack.0, 0, 0!x, implicit $flat_scr
        :: (store (s32) into %stack.0, addrspace 5);
        %y:v = SCRATCH_LOAD_DWORD_SADDR %stack.0, 0, 0!x, implicit $flat_scr
        :: ({described}, addrspace 5)""".replace("\n        ::", " ::")
    code = f"%y:v = COPY %a; {END}, implicit %y"
    found = answer(code, f"%y:v = COPY %a => {spill}", mcpu="gfx942")
    assert found == "proved" if proved else "claims more than the stack object" in found
