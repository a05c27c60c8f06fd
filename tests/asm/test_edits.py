"""Hand edits of assembly: what is proved, what is refuted, and what assembly cannot tell."""

from pathlib import Path

import pytest

from verifier import Options, check_pair, target_for
from verifier.asm import results
from verifier.asm.reader import parse_assembly

SCALE = (Path(__file__).parents[2] / "corpus/assembly/scale.s").read_text()
TWICE = "v_lshlrev_b32 v4, 1, v4\n  v_add_u32 v4, 1, v4"
RETURN = "s_setpc_b64 s[30:31]"
ENTER = "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)"
CALL = """s_getpc_b64 s[4:5]
s_add_u32 s4, s4, callee@rel32@lo+4
s_addc_u32 s5, s5, callee@rel32@hi+12
s_swappc_b64 s[30:31], s[4:5]"""
STORE = "global_store_dword v[10:11], v12, off"


def judged(text, old, new, returned=None, mcpu="gfx90a"):
    assert old in text
    versions = []
    for version in (text, text.replace(old, new)):
        (function,) = parse_assembly(version.replace("|", "\n").encode(), "x.s", mcpu, None, None)
        versions.append(
            results.with_results(function, results.parse(returned)) if returned else function
        )
    return check_pair(*versions, target_for(versions[0], None, None, None), Options())


def expect(result, verdict, cause):
    assert (result.verdict, cause in result.reason) == (verdict, True), result.reason


@pytest.mark.parametrize(
    ("old", "new", "verdict", "cause"),
    [
        (TWICE, "v_lshl_or_b32 v4, v4, 1, 1", "proved", ""),
        (TWICE, "v_lshl_or_b32 v4, v4, 1, 2", "refuted", "the word at global"),
        ("v4", "v7", "proved", ""),
        ("v4", "v8", "illegal", "register-not-allocated"),
        ("s_cbranch_execz", "s_cbranch_vccz", "proved", ""),
        ("s_waitcnt vmcnt(0)", "", "illegal", "read-before-wait"),
        ("s_cbranch_execz", "s_cbranch_execnz", "refuted", ""),
        ("v_cmp_gt_u32", "v_cmp_ge_u32", "refuted", ""),
        ("free_vgpr 8", "free_vgpr 64", "proved", ""),
        ("kernarg_size 20", "kernarg_size 16", "unknown", "the size of the arguments"),
        ("kernarg_size 20", "kernarg_size 20|.amdhsa_ieee_mode 0", "unknown", "RSRC1"),
        ("v[2:3], off", "v[2:3], off glc", "unknown", "cache bits"),
    ],
)
def test_a_kernel(old, new, verdict, cause):
    expect(judged(SCALE, old, new), verdict, cause)


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [("v_mov_b32 v3, 7", "v_add_u32 v3, 3, 4", "proved"), ("v1, 1", "v1, 2", "refuted")],
)
def test_sdwa_keeps_the_rest_of_its_register(old, new, verdict):
    text = "v_mov_b32 v1, 1|v_mov_b32 v3, 7"
    text += "|v_mov_b32_sdwa v1, v3 dst_sel:WORD_1 dst_unused:UNUSED_PRESERVE"
    assert judged(text, old, new, "v1").verdict == verdict


def test_an_image_address_has_a_length_only_from_gfx10():
    text = "v_mov_b32 v1, 1|image_load v2, v[0:1], s[0:7] dmask:1{}|s_waitcnt vmcnt(0)"
    expect(judged(text.format(""), "v1, 1", "v1, 2", "v2"), "unknown", "how many registers")
    text = text.format(" dim:SQ_RSRC_IMG_2D")
    assert judged(text, "v1, 1", "v1, 2", "v2", "gfx1030").verdict != "proved"
    assert judged(text, "v_mov_b32 v1, 1", "v_not_b32 v1, -2", "v2", "gfx1030").verdict == "proved"


def test_a_counterexample_names_the_lines_of_the_source():
    found = judged(SCALE, "v_add_u32 v4, 1", "v_add_u32 v4, 3").counterexample
    lines = SCALE.split("\n")
    assert lines[found.observed[1].line - 1].split()[0] == "global_store_dword"
    assert found.parted[1].text == "v_add_u32_e32 v4, 3, v4"


IN_ALL_LANES = "s_or_saveexec_b64 s[6:7], -1|v_mov_b32 v50, 0|s_mov_b64 exec, s[6:7]"
SUM = f"{ENTER}|v_add_u32 v2, v0, v1|s_mov_b32 s4, 3|v_mul_lo_u32 v0, v2, s4|{RETURN}"


@pytest.mark.parametrize(
    ("old", "new", "returned", "verdict", "cause"),
    [
        ("s4", "s5", None, "proved", ""),
        ("v2", "v3", None, "unknown", "--results"),
        ("v2", "v3", "v0", "proved", ""),
        ("s4, 3", "s4, 5", None, "unknown", "--results"),
        ("s4, 3", "s4, 5", "v0", "refuted", "$vgpr0"),
        ("v2", "v40", "v0", "unknown", "other code can see"),
        ("s4", "s32", "v0", "unknown", "other code can see"),
        ("s4", "s44", "v0", "unknown", "other code can see"),
        ("s4", "s2", "v0", "unknown", "other code can see"),
        ("s4", "s30", "v0", "refuted", "return address"),
        (RETURN, f"{IN_ALL_LANES}|{RETURN}", "v0", "unknown", "other code can see"),
        (RETURN, f"v_mov_b32 v50, 0|{RETURN}", "v0", "proved", ""),
        (RETURN, f"s_mov_b64 exec, -1|{RETURN}", "v0", "refuted", "EXEC"),
    ],
)  # fmt: skip
def test_a_function_owes_its_results_and_what_the_convention_saves(
    old, new, returned, verdict, cause
):
    result = judged(SUM, old, new, returned)
    expect(result, verdict, cause)
    if verdict == "proved":
        assert any("C calling convention" in note for note in result.assumptions)


def test_code_that_runs_off_its_end_shows_every_register():
    text = "v_lshlrev_b32 v1, 1, v0|s_add_u32 s0, s0, 0"
    expect(judged(text, "v_lshlrev_b32 v1, 1, v0", "v_add_u32 v1, v0, v0"), "proved", "")
    expect(judged(text, "s_add_u32 s0, s0, 0", ""), "unknown", "--results")
    expect(judged(text, "s_add_u32 s0, s0, 0", "", "v1,s0"), "proved", "")
    expect(judged(text, "s_add_u32 s0, s0, 0", "", "scc"), "refuted", "")


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("v_lshlrev_b32 v0, 1, v1", "v_mov_b32 v0, v1|v_add_u32 v0, v0, v1", "proved"),
        ("v_lshlrev_b32 v0, 1, v1", "v_lshlrev_b32 v0, 2, v1", "unknown"),
        ("v_mov_b32 v12, 7", "v_mov_b32 v12, 8", "unknown"),
        ("s_mov_b32 s32, 0", "s_mov_b32 s32, 64", "unknown"),
        ("callee@", "other@", "unknown"),
        ("s_add_u32 s4", "s_nop 0|s_add_u32 s4", "unknown"),
        (STORE, f"v_mov_b32 v12, 7|{STORE}", "unknown"),
    ],
)
def test_a_callee_may_read_or_keep_any_register(old, new, verdict):
    text = f"s_mov_b32 s32, 0|v_mov_b32 v12, 7|v_lshlrev_b32 v0, 1, v1|{CALL}|{STORE}|s_endpgm"
    result = judged(text, old, new)
    expect(result, verdict, "" if verdict == "proved" else "assembly does not say")


def test_without_alias_facts_a_load_cannot_pass_a_store():
    load, rest = (
        "global_load_dword v4, v[0:1], off",
        "s_waitcnt vmcnt(0)|global_store_dword v[2:3], v4, off|s_endpgm",
    )
    result = judged(f"{STORE}|{load}|{rest}", f"{STORE}|{load}", f"{load}|{STORE}")
    expect(result, "refuted", "")
    assert any("pointers may overlap" in note for note in result.assumptions)
    reading = "ds_read_b32 v4, v0"
    text = f"{STORE}|{reading}|{rest.replace('vmcnt', 'lgkmcnt')}"
    expect(judged(text, f"{STORE}|{reading}", f"{reading}|{STORE}"), "proved", "")


def test_an_access_with_cache_bits_may_be_atomic():
    first, second = (f"global_load_dword v{n}, v[0:1], off" for n in (12, 13))
    text = (
        f"{first}|{second}|s_waitcnt vmcnt(0)|global_store_dwordx2 v[10:11], v[12:13], off|s_endpgm"
    )
    expect(judged(text, f"{first}|{second}", f"{second}|{first}"), "proved", "")
    text = text.replace("v[0:1], off", "v[0:1], off glc")
    swapped = judged(text, f"{first} glc|{second} glc", f"{second} glc|{first} glc")
    expect(swapped, "unknown", "other code can see")
    expect(judged(text, " glc", ""), "unknown", "cache bits")
    expect(judged(text, " glc", " slc"), "unknown", "cache bits")


def test_a_buffer_in_the_first_registers_is_not_taken_for_scratch():
    text = "v_mov_b32 v1, 1|buffer_store_dword v1, v0, s[0:3], 0 offen|s_endpgm"
    expect(judged(text, "v1, 1", "v1, 2"), "refuted", "")


def test_a_load_from_what_may_be_scratch_is_not_taken_to_be_uniform():
    text = f"{ENTER}|buffer_load_dword v0, off, s[0:3], s32|s_waitcnt vmcnt(0)|{RETURN}"
    broadcast = f"v_readfirstlane_b32 s4, v0|v_mov_b32 v0, s4|{RETURN}"
    expect(judged(text, RETURN, broadcast, "v0"), "unknown", "other code can see")
    expect(judged(text, RETURN, f"v_or_b32 v0, 0, v0|{RETURN}", "v0"), "proved", "")


@pytest.mark.parametrize("ending", [RETURN, ""])
def test_a_store_to_the_stack_is_not_taken_to_be_dead(ending):
    text = f"{ENTER}|scratch_store_dword off, v1, s32|s_waitcnt vmcnt(0)|{ending}"
    expect(judged(text, "v1", "v2", "none", "gfx942"), "unknown", "other code can see")


@pytest.mark.parametrize(
    ("old", "new", "verdict", "cause"),
    [
        ("WRITE|READ|WAIT", "READ|WRITE|WAIT", "unknown", "may not order it"),
        (
            "WRITE|WAIT|s_barrier|READ|WAIT",
            "WRITE|s_barrier|READ|WAIT",
            "illegal",
            "synchronizing-wait-lost",
        ),
        ("READ|WAIT|s_barrier|WRITE", "s_barrier|READ|WAIT|WRITE", "refuted", "the word at global"),
        (
            f"{STORE}|s_waitcnt vmcnt(0)|s_barrier",
            f"{STORE}|s_barrier",
            "unknown",
            "wait for vmcnt",
        ),
        ("s_barrier|buffer_wbinvl1_vol|READ|WAIT", "s_barrier|READ|WAIT", "refuted", ""),
    ],
)
def test_lanes_and_waves_may_talk_through_memory(old, new, verdict, cause):
    words = {
        "WRITE": "ds_write_b32 v0, v1",
        "READ": "ds_read_b32 v2, v0 offset:4",
        "WAIT": "s_waitcnt lgkmcnt(0)",
    }
    old, new = ("|".join(words.get(x, x) for x in code.split("|")) for code in (old, new))
    result = judged(f"{old}|global_store_dword v[4:5], v2, off|s_endpgm", old, new)
    expect(result, verdict, cause)


@pytest.mark.parametrize(
    ("mcpu", "code", "cause"),
    [
        ("gfx1030", "v_movrels_b32 v12, v0", "registers that it does not name"),
        ("gfx1030", "v_add_f32 v12, v0, v1 dpp8:[1,0,3,2,5,4,7,6]", "no form in MIR"),
        ("gfx1030", "v_mov_b32 v12, v0 row_shr:1 fi:1", "no form in MIR"),
        ("gfx90a", "s_getpc_b64 s[0:1]|v_mov_b32 v12, s0", "depends on where it stands"),
        ("gfx90a", "s_ashr_i64 s[0:1], 0x80000000, s2|v_mov_b32 v12, s1", "sign-extended"),
        ("gfx90a", "s_setvskip s0, 0", "is not followed"),
    ],
)
def test_what_the_model_lacks_is_unknown(mcpu, code, cause):
    expect(judged(f"s_nop 0|{code}|{STORE}|s_endpgm", "s_nop 0", "", mcpu=mcpu), "unknown", cause)
