"""Steps that a later pass could turn into a fault, and right steps that a wave must not refute."""

import pytest

from tests.prove.pairs import check, edited

RETURN = "SI_RETURN implicit $vgpr7"
VOLATILE = " :: (volatile store (s32), addrspace 1)"


def result(code, *edits, **options):
    return check(code, edited(code, *edits), timeout=2, **options)


@pytest.mark.parametrize(
    "false_def", ["S_NOP 0, implicit-def $vgpr7", "$vgpr7 = KILL undef $vgpr7"]
)
def test_a_def_that_writes_nothing_leaves_its_register_undefined(false_def):
    code = f"$vgpr7 = V_MOV_B32_e32 1!x; $vgpr8 = V_MOV_B32_e32 2!x; {RETURN}"
    if "S_NOP" in false_def:
        edits = (
            "2!x => 2!x, implicit-def $vgpr7",
            "2!x => 2!x, implicit-def $vgpr7, implicit $vgpr7",
        )
    else:
        edits = tuple(f"SI_R => {x}; SI_R" for x in (false_def, "$vgpr7 = KILL $vgpr7"))
    assert result(code, edits[0]).reason == "not shown that $vgpr7 of SI_RETURN is the same"
    assert result(code, edits[1]).verdict == "proved"


@pytest.mark.parametrize("marker", ["WQM", "SOFT_WQM", "STRICT_WWM"])
def test_a_marker_is_no_way_from_a_vgpr_to_an_sgpr(marker):
    code = f"%w:v = {marker} %a!x; $vgpr7 = COPY %w; {RETURN}"
    assert "vector-to-scalar-copy" in result(code, "%w:v => %w:s").reason


def test_accesses_without_memory_operands_are_said_to_be_taken_for_plain():
    first = "GLOBAL_STORE_DWORD %p, %a, 0, 0!x;"
    found = result(f"{first} GLOBAL_STORE_DWORD %p, %b, 0, 0!x; S_ENDPGM 0", f"{first} =>")
    assert found.verdict == "proved"
    assert any("no memory operand" in x for x in found.assumptions)


def test_two_changes_of_ordering_do_not_cancel():
    code = f"""GLOBAL_STORE_DWORD %p, %a, 0, 0!x{VOLATILE}; GLOBAL_STORE_DWORD %q, %b, 0, 0!x;
        S_ENDPGM 0"""
    stronger = "%b, 0, 0!x => %b, 0, 0!x :: (store seq_cst (s32), addrspace 1)"
    assert result(code, f"{VOLATILE} =>", stronger).verdict == "proved"


@pytest.mark.parametrize("lowered", ["S_WAITCNT 0;", ""])
def test_a_store_that_dies_once_its_fence_is_lowered_refutes_only_if_it_was_published(lowered):
    store = "DS_WRITE_B32_gfx9 %a, {}, 0, 0!x :: (store (s32), addrspace 3);".format
    flag = "DS_WRITE_B32_gfx9 %b, %b, 0, 0!x :: (store monotonic (s32), addrspace 3);"
    fence, rest = "ATOMIC_FENCE 5, 0;", f"{store('%b')} S_ENDPGM 0"
    late, lowering = f"{store('%a')} {lowered} {rest}", {"pass_name": "si-memory-legalizer"}
    assert check(f"{store('%a')} {fence} {rest}", late, **lowering).verdict == "proved"
    assert check(late, f"{lowered} {rest}").verdict == "proved"
    whole = check(f"{store('%a')} {fence} {rest}", f"{lowered} {rest}", timeout=1, **lowering)
    assert (whole.verdict, "a fence that AFTER has lowered" in whole.reason) == ("unknown", True)
    published = f"{store('%a')} {fence} {flag} {rest}"
    assert check(published, f"{lowered} {flag} {rest}", **lowering).verdict == "refuted"


def test_an_access_that_one_step_adds_and_the_next_orders_refutes_only_by_its_value():
    load = "%{}:v = GLOBAL_LOAD_DWORD %p, {}, 0!x :: ({} (s32), addrspace 1);".format
    first, end = f"{load('x', 0, 'load')} {load('y', 4, 'load')}", "S_ENDPGM 0, implicit"
    code = f"{first} {end} %x"
    added, ordered, wrong = (
        f"{first} {load('z', *how)} {end} %z"
        for how in ((0, "load"), (0, "volatile load"), (4, "volatile load"))
    )
    assert [check(*pair).verdict for pair in ((code, added), (added, ordered))] == ["proved"] * 2
    whole = check(code, ordered, timeout=1)
    assert (whole.verdict, "volatile-or-atomic" in whole.reason) == ("unknown", True)
    assert check(code, wrong).verdict == "refuted"
    once = load("x", 0, "volatile load")
    twice = f"{once} {load('z', 0, 'volatile load')}"
    assert check(f"{once} {end} %x", f"{twice} {end} %x").verdict == "refuted"


def test_a_fence_keeps_its_tag():
    plain, tagged = "ATOMIC_FENCE 5, 1;", "ATOMIC_FENCE 5, 1, mmra !0;"
    assert "every address space" in result(f"{plain} S_ENDPGM 0", f"{plain} => {tagged}").reason
    code = f"{tagged} S_ENDPGM 0, implicit %a"
    assert "it has the tag mmra !0" in result(code, "!0 => !1").reason
    assert result(code, f"{tagged} => %k:v = COPY %b; {tagged}").verdict == "proved"


@pytest.mark.parametrize(
    ("flag", "first", "second"),
    [
        ("nuw", "V_ADD_U32_e64 %a, %a, 0", "V_LSHRREV_B32_e64 1, %x"),
        ("exact", "V_LSHRREV_B32_e64 2, %a", "V_LSHLREV_B32_e64 2, %x"),
    ],
)
def test_no_wave_refutes_by_the_bits_that_poison_leaves(flag, first, second):
    code = f"%x:v = {flag} {first}!x; %r:v = {second}!x; S_ENDPGM 0, implicit %r"
    edit = f"{second}!x => COPY %a"
    assert result(code, edit).verdict in ("proved", "unknown")
    assert result(code.replace(flag, ""), edit).verdict == "refuted"
