"""Frames, entry values and the calling convention, through whole checks."""

import pytest

from verifier.contracts import frames, premises
from verifier.driver.checker import check_pair
from verifier.errors import InputError
from verifier.mir.reader import parse_text
from verifier.results import Options
from verifier.target.select import target_for

FILE = """\
--- |
  target triple = "amdgcn-amd-amdhsa"
  define {kind} void @f() {attributes} {{
    ret void
  }}
...
---
name: f
tracksRegLiveness: true
stack: [{objects}]
machineFunctionInfo:
  isEntryFunction: {entry}
  scratchRSrcReg: '$sgpr0_sgpr1_sgpr2_sgpr3'
  frameOffsetReg: '$sgpr33'
  stackPtrOffsetReg: '$sgpr32'
  argumentInfo:
    privateSegmentBuffer: {{ reg: '$sgpr0_sgpr1_sgpr2_sgpr3' }}
    privateSegmentWaveByteOffset: {{ reg: '$sgpr7' }}
    flatScratchInit: {{ reg: '$sgpr4_sgpr5' }}
body: |
  bb.0:
    liveins: $vgpr0, $vgpr1, $vgpr40, $sgpr4_sgpr5, $sgpr7, $sgpr30_sgpr31, RSRC
{body}...
"""
NAMES = {
    "RSRC": "$sgpr0_sgpr1_sgpr2_sgpr3",
    "!x": ", implicit $exec",
    "!s": ", implicit-def $scc",
    "!e": ", implicit-def $exec, implicit-def $scc, implicit $exec",
    "!store": " :: (store (s32), addrspace 5)",
    "!load": " :: (load (s32), addrspace 5)",
}
RETURN = "SI_RETURN implicit $vgpr0"
CALL = "$sgpr30_sgpr31 = SI_CALL $sgpr4_sgpr5, 0, csr_amdgpu, implicit RSRC, implicit $vgpr0"


def slot(number, offset=0, size=4, align=4, kind="spill-slot"):
    return f"{{id: {number}, type: {kind}, offset: {offset}, size: {size}, alignment: {align}}}"


def local(number, offset=0, size=16, align=4):
    return slot(number, offset, size, align, "default")


def function(code, *objects, kind="", attributes=""):
    body = "".join(f"    {line.strip()}\n" for line in code.split(";") if line.strip())
    entry = str(kind == "amdgpu_kernel").lower()
    text = FILE.format(
        kind=kind, attributes=attributes, objects=", ".join(objects), entry=entry, body=body
    )
    for short, full in NAMES.items():
        text = text.replace(short, full)
    return parse_text(text)[0]


def check(before, after, pass_name="prologepilog", mcpu="gfx900", llvm=22, **options):
    target = target_for(None, mcpu, None, llvm)
    return check_pair(before, after, target, Options(pass_name, timeout=60, **options))


SPILLED = f"""SI_SPILL_V32_SAVE $vgpr0, %stack.0, $sgpr32, 0!x;
    SI_SPILL_V32_SAVE $vgpr1, %stack.1, $sgpr32, 0!x;
    $vgpr0 = SI_SPILL_V32_RESTORE %stack.0, $sgpr32, 0!x; {RETURN}"""
LOWERED = f"""BUFFER_STORE_DWORD_OFFSET $vgpr0, RSRC, $sgpr32, 0, 0, 0!x!store;
    BUFFER_STORE_DWORD_OFFSET $vgpr1, RSRC, $sgpr32, 4, 0, 0!x!store;
    $vgpr0 = BUFFER_LOAD_DWORD_OFFSET RSRC, $sgpr32, 0, 0, 0!x!load; {RETURN}"""


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (("", ""), "proved"),
        (("$sgpr32, 4,", "$sgpr32, 0,"), "refuted"),
        (("OFFSET RSRC, $sgpr32, 0", "OFFSET RSRC, $sgpr32, 4"), "refuted"),
        (("OFFSET RSRC, $sgpr32", "OFFSET RSRC, $sgpr33"), "refuted"),
    ],
)
def test_spills_become_buffer_accesses(edit, expected):
    before = function(SPILLED, slot(0), slot(1))
    after = function(LOWERED.replace(*edit), slot(0), slot(1, 4))
    assert check(before, after).verdict == expected


@pytest.mark.parametrize(("amount", "expected"), [(256, "proved"), (4, "refuted")])
def test_a_scalar_offset_counts_bytes_for_the_wave(amount, expected):
    code = LOWERED.replace("$sgpr32, 4,", "$sgpr6, 0,")
    code = code.replace("OFFSET RSRC, $sgpr32, 0", "OFFSET RSRC, $sgpr32, 4")
    before = function(SPILLED.replace("RESTORE %stack.0", "RESTORE %stack.1"), slot(0), slot(1))
    after = function(f"$sgpr6 = S_ADD_I32 $sgpr32, {amount}!s; {code}", slot(0), slot(1, 4))
    assert check(before, after).verdict == expected


@pytest.mark.parametrize(("offset", "expected"), [(0, "proved"), (4, "refuted")])
def test_spills_become_flat_scratch_accesses(offset, expected):
    code = f"""SCRATCH_STORE_DWORDX2_SADDR $vgpr0_vgpr1, $sgpr32, 0, 0!x, implicit $flat_scr;
        $vgpr0 = SCRATCH_LOAD_DWORD_SADDR $sgpr32, {offset}, 0!x, implicit $flat_scr; {RETURN}"""
    before, after = function(SPILLED, slot(0), slot(1)), function(code, slot(0), slot(1, 4))
    assert check(before, after, mcpu="gfx942").verdict == expected


def test_a_slot_set_aside_earlier_is_a_slot():
    code = LOWERED.replace(
        "4, 0, 0!x!store", "4, 0, 0!x :: (store (s32) into %stack.1, addrspace 5)"
    )
    unused = SPILLED.replace("SI_SPILL_V32_SAVE $vgpr1, %stack.1, $sgpr32, 0!x;", "")
    before, after = (
        function(unused, slot(0), local(1, size=4)),
        function(code, slot(0), local(1, 4, 4)),
    )
    stack = frames.frames_of(
        before, after, target_for(None, "gfx900", None, 22), Options("prologepilog")
    ).stacks[1]
    assert len(stack.spills) == 2


def test_a_clobbered_descriptor_is_not_proved():
    code = f"$sgpr6 = COPY $sgpr1; $sgpr1 = S_MOV_B32 0; {LOWERED}"
    code = code.replace(RETURN, f"$sgpr1 = COPY $sgpr6; {RETURN}")
    before, after = function(SPILLED, slot(0), slot(1)), function(code, slot(0), slot(1, 4))
    assert check(before, after).verdict in ("refuted", "unknown")


@pytest.mark.parametrize(("added", "proved"), [("$sgpr7", True), ("$sgpr4", False)])
def test_a_kernel_adds_its_wave_offset_to_the_descriptor(added, proved):
    set_up = (
        f"$sgpr0 = S_ADD_U32 $sgpr0, {added}!s; $sgpr1 = S_ADDC_U32 $sgpr1, 0!s, implicit $scc;"
    )
    end = (RETURN, "S_ENDPGM 0, implicit $vgpr0")
    before = function(SPILLED.replace(*end), slot(0), slot(1), kind="amdgpu_kernel")
    code = set_up + LOWERED.replace(*end).replace("$sgpr32", "0")
    after = function(code, slot(0), slot(1, 4), kind="amdgpu_kernel")
    assert (check(before, after).verdict == "proved") is proved


@pytest.mark.parametrize(("high", "expected"), [("$sgpr5", "proved"), ("$sgpr4", "unknown")])
def test_a_kernel_with_flat_accesses_sets_flat_scratch(high, expected):
    body = "FLAT_STORE_DWORD $vgpr0_vgpr1, $vgpr0, 0, 0!x, implicit $flat_scr; S_ENDPGM 0"
    set_up = f"""$flat_scr_lo = S_ADD_U32 $sgpr4, $sgpr7!s;
        $flat_scr_hi = S_ADDC_U32 {high}, 0!s, implicit $scc;"""
    pair = (function(code, kind="amdgpu_kernel") for code in (body, set_up + body))
    assert check(*pair).verdict == expected


@pytest.mark.parametrize(("second", "expected"), [(1, "proved"), (0, "refuted")])
def test_slots_may_be_shared_only_when_one_is_dead(second, expected):
    before = function(SPILLED.replace("%stack.1", "%stack.2"), slot(0), slot(1), slot(2))
    after = function(SPILLED.replace("%stack.1", f"%stack.{second}"), slot(0), slot(1), slot(2))
    assert check(before, after, "stack-slot-coloring").verdict == expected


@pytest.mark.parametrize(("kind", "expected"), [("WWM_V32", "proved"), ("V32", "refuted")])
def test_only_a_whole_wave_spill_keeps_inactive_lanes(kind, expected):
    read = "$sgpr6 = V_READLANE_B32 $vgpr1, 9; SI_RETURN implicit $sgpr6"
    spill = f"""SI_SPILL_{kind}_SAVE $vgpr0, %stack.0, $sgpr32, 0!x;
        $vgpr1 = SI_SPILL_{kind}_RESTORE %stack.0, $sgpr32, 0!x; {read}"""
    before = function(read.replace("$vgpr1", "$vgpr0"))
    assert check(before, function(spill, slot(0)), "greedy").verdict == expected


ADDRESS = f"$vgpr0 = V_MOV_B32_e32 %stack.1!x; {RETURN}"


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ((local(0), local(1, 16)), "proved"),
        ((local(0), local(1, 32)), "refuted"),
        ((local(0, 8), local(1, 16)), "unknown"),
        ((local(0), local(1, 16, size=8)), "unknown"),
    ],
)
def test_frame_indices_resolve_through_the_layout(objects, expected):
    code = f"$vgpr0 = V_LSHRREV_B32_e64 6, $sgpr32!x; $vgpr0 = V_ADD_U32_e32 16, $vgpr0!x; {RETURN}"
    before = function(ADDRESS, local(0), local(1))
    assert check(before, function(code, *objects)).verdict == expected


@pytest.mark.parametrize(("restores", "expected"), [(True, "proved"), (False, "refuted")])
def test_a_realigned_frame_gives_back_the_frame_pointer(restores, expected):
    code = f"""$sgpr6 = COPY $sgpr33; $sgpr33 = frame-setup S_ADD_I32 $sgpr32, 4032!s;
        $sgpr33 = frame-setup S_AND_B32 $sgpr33, 4294963200!s;
        $vgpr0 = V_LSHRREV_B32_e64 6, $sgpr33!x; $vgpr0 = V_ADD_U32_e32 64, $vgpr0!x;
        {"$sgpr33 = COPY $sgpr6" if restores else ""}; {RETURN}"""
    before = function(ADDRESS, local(0), local(1, align=64))
    assert check(before, function(code, local(0), local(1, 64, align=64))).verdict == expected


@pytest.mark.parametrize(
    ("size", "expected"), [(2048, "proved"), (4096, "proved"), (1024, "refuted")]
)
def test_a_callee_starts_past_the_frame(size, expected):
    before = f"$vgpr0 = V_MOV_B32_e32 %stack.0!x; {CALL}; S_ENDPGM 0"
    after = f"""$sgpr32 = S_MOV_B32 {size}; $sgpr0 = S_ADD_U32 $sgpr0, $sgpr7!s;
        $sgpr1 = S_ADDC_U32 $sgpr1, 0!s, implicit $scc; {before.replace("%stack.0", "0")}"""
    pair = (function(code, local(0, size=32), kind="amdgpu_kernel") for code in (before, after))
    assert check(*pair).verdict == expected


def test_a_register_saved_across_a_call_must_lie_below_the_stack_pointer():
    save = """BUFFER_STORE_DWORD_OFFSET $vgpr1, RSRC, 0, 0, 0, 0!x!store; {};
        $vgpr0 = BUFFER_LOAD_DWORD_OFFSET RSRC, 0, 0, 0, 0!x!load; S_ENDPGM 0, implicit $vgpr0"""
    set_up = "$sgpr0 = S_ADD_U32 $sgpr0, $sgpr7!s; $sgpr1 = S_ADDC_U32 $sgpr1, 0!s, implicit $scc;"
    spill = f"""SI_SPILL_V32_SAVE $vgpr1, %stack.0, $sgpr32, 0!x; {CALL};
        $vgpr0 = SI_SPILL_V32_RESTORE %stack.0, $sgpr32, 0!x; S_ENDPGM 0, implicit $vgpr0"""
    before = function(spill, slot(0), kind="amdgpu_kernel")
    verdicts = []
    for size in (1024, 0):
        code = f"$sgpr32 = S_MOV_B32 {size}; {set_up} {save.format(CALL)}"
        verdicts.append(check(before, function(code, slot(0), kind="amdgpu_kernel")).verdict)
    assert verdicts[0] == "proved" != verdicts[1]


@pytest.mark.parametrize(("delta", "expected"), [(16, "proved"), (20, "refuted")])
def test_a_base_register_reaches_the_next_local_object(delta, expected):
    code = f"$vgpr0 = V_MOV_B32_e32 %stack.0!x; $vgpr0 = V_ADD_U32_e32 {delta}, $vgpr0!x; {RETURN}"
    before, after = (function(text, local(0), local(1)) for text in (ADDRESS, code))
    assert check(before, after, "localstackalloc").verdict == expected


@pytest.mark.parametrize(("apart", "expected"), [(True, "proved"), (False, "unknown")])
@pytest.mark.parametrize("kind", ["volatile", ""])
def test_objects_merge_only_if_their_lifetimes_are_apart(apart, expected, kind):
    def use(number):
        return (
            f"BUFFER_STORE_DWORD_OFFEN $vgpr1, %stack.{number}, RSRC, 0, 0, 0, 0!x"
            f" :: ({kind} store (s32) into %ir.object{number}, addrspace 5);"
        )

    first, second = (f"LIFETIME_START %stack.{n}; {use(n)}" for n in (0, 1))
    end = "LIFETIME_END %stack.0;"
    code = first + (end + second if apart else second + end) + f"LIFETIME_END %stack.1; {RETURN}"
    before = function(code, local(0), local(1))
    after = function(use(0) + use(0) + RETURN, local(0))
    result = check(before, after, "stack-coloring")
    assert result.verdict == expected
    assert any("merged stack objects" in x for x in result.unchecked) == apart


CLOBBER = f"$vgpr40 = V_MOV_B32_e32 1!x; $vgpr0 = V_ADD_U32_e32 $vgpr40, $vgpr0!x; {RETURN}"


def test_a_callee_saved_register_must_be_saved():
    saved = "BUFFER_STORE_DWORD_OFFSET $vgpr40, RSRC, $sgpr32, 0, 0, 0!x!store;" + CLOBBER.replace(
        RETURN, f"$vgpr40 = BUFFER_LOAD_DWORD_OFFSET RSRC, $sgpr32, 0, 0, 0!x!load; {RETURN}"
    )
    assert check(function(CLOBBER), function(saved, slot(0))).verdict == "proved"
    result = check(function(CLOBBER), function(CLOBBER))
    assert result.verdict == "refuted"
    assert "$vgpr40" in result.counterexample.what


@pytest.mark.parametrize(
    ("settings", "pass_name", "abi", "expected"),
    [
        ({}, "machine-cp", False, "proved"),
        ({}, "machine-cp", True, "refuted"),
        ({}, "postrapseudos", False, "proved"),
        ({"kind": "internal", "attributes": "norecurse"}, "prologepilog", False, "proved"),
        ({"kind": "internal"}, "prologepilog", False, "refuted"),
    ],
)
def test_who_is_blamed_for_the_convention(settings, pass_name, abi, expected):
    before, after = function(CLOBBER, **settings), function(CLOBBER, **settings)
    assert check(before, after, pass_name, abi=abi).verdict == expected


@pytest.mark.parametrize(("register", "expected"), [("$vgpr39", "proved"), ("$vgpr40", "refuted")])
def test_a_late_pass_may_not_be_the_first_to_break_it(register, expected):
    before, after = (function(CLOBBER.replace("$vgpr40", name)) for name in ("$vgpr2", register))
    assert check(before, after, "postrapseudos").verdict == expected


@pytest.mark.parametrize(("llvm", "expected"), [(20, "refuted"), (21, "proved")])
def test_the_saved_registers_depend_on_the_version(llvm, expected):
    code = f"$sgpr40 = S_MOV_B32 1; $vgpr0 = V_MOV_B32_e32 $sgpr40!x; {RETURN}"
    assert check(function(code), function(code), llvm=llvm).verdict == expected


@pytest.mark.parametrize(
    ("opcode", "expected"), [("V_WRITELANE_B32", "proved"), ("SI_SPILL_S32_TO_VGPR", "refuted")]
)
def test_only_the_programs_own_lane_writes_may_touch_inactive_lanes(opcode, expected):
    code = f"$vgpr1 = {opcode} $sgpr4, 5, $vgpr1; {RETURN}"
    assert check(function(code), function(code)).verdict == expected


@pytest.mark.parametrize(
    ("write", "expected"),
    [
        ("$agpr1 = V_ACCVGPR_WRITE_B32_e64", "proved"),
        ("$agpr32 = V_ACCVGPR_WRITE_B32_e64", "refuted"),
        ("$vgpr2 = V_MOV_B32_e32", "refuted"),
    ],
)
def test_a_callee_owes_inactive_lanes_of_vgprs_but_not_of_scratch_agprs(write, expected):
    code = f"""$sgpr6_sgpr7 = S_MOV_B64 $exec; $exec = S_MOV_B64 -1; {write} $vgpr1!x;
        $exec = S_MOV_B64 $sgpr6_sgpr7; {RETURN}"""
    assert check(function(code), function(code), mcpu="gfx90a").verdict == expected


FIRST = f"$sgpr6 = V_READFIRSTLANE_B32 $vgpr1!x; $vgpr0 = COPY $sgpr6; {RETURN}"


@pytest.mark.parametrize(
    ("fact", "before", "after"),
    [
        ("uniform=$vgpr0_vgpr1", FIRST, f"$vgpr0 = COPY $vgpr1; {RETURN}"),
        ("exec=full", FIRST, FIRST.replace("FIRSTLANE_B32 $vgpr1!x", "LANE_B32 $vgpr1, 0")),
        ("exec=0x30", FIRST, FIRST.replace("FIRSTLANE_B32 $vgpr1!x", "LANE_B32 $vgpr1, 4")),
        (
            "$sgpr4_sgpr5=0x1000000002",
            f"$vgpr0 = COPY $sgpr5; {RETURN}",
            f"$vgpr0 = V_MOV_B32_e32 16!x; {RETURN}",
        ),
    ],
)
def test_a_premise_makes_a_rewrite_safe_and_is_listed(fact, before, after):
    pair = function(before), function(after)
    assert check(*pair, None).verdict == "refuted"
    result = check(*pair, None, assume=(fact,))
    assert result.verdict == "proved"
    assert any(fact in text for text in result.assumptions)


@pytest.mark.parametrize(
    "facts",
    [
        ("full",),
        ("exec=0",),
        ("exec=some",),
        ("uniform=",),
        ("uniform=%3",),
        ("=16",),
        ("$sgpr4=0x100000000",),
        ("$sgpr999=1",),
        ("$scc=2",),
        ("$sgpr4=1", "$sgpr4_sgpr5=2"),
    ],
)
def test_a_bad_premise_is_an_input_error(facts):
    with pytest.raises(InputError, match="cannot assume"):
        premises.parse(facts, target_for(None, "gfx900", None, 22))


def sized(version, size):
    version.frame.info = {"stackSize": size}
    return version


def test_a_stack_size_that_is_not_stated_is_listed_as_unchecked():
    before, after = function(SPILLED, slot(0), slot(1)), function(LOWERED, slot(0), slot(1, 4))
    assert check(before, after).unchecked == ("the stack size, which the input does not state",)
    assert check(before, sized(after, 8)).reason == "safe for every wave"
    assert "outside the frame" in check(before, sized(after, 4)).reason


@pytest.mark.parametrize(
    ("objects", "cause"),
    [
        ((local(0), local(1, 16), slot(2, 32)), "safe for every wave"),
        ((local(0), local(1, 20)), "moves, shrinks or drops %stack.1"),
        ((local(0), slot(1, 16, 16)), "moves, shrinks or drops %stack.1"),
        ((local(0), local(1, 16), slot(2, 28)), "%stack.1 and %stack.2 overlap"),
        ((local(0), local(1, 16), slot(2, 34)), "does not align %stack.2"),
        ((local(0), local(1, 16), slot(2, 48)), "of 48 bytes does not hold %stack.2"),
    ],
)
def test_a_late_pass_that_changes_only_the_frame_is_held_to_it(objects, cause):
    before = sized(function(RETURN, local(0), local(1, 16)), 48)
    result = check(before, sized(function(RETURN, *objects), 48), "postrapseudos")
    assert cause in result.reason
    assert result.verdict == ("proved" if cause.startswith("safe") else "unknown")


@pytest.mark.parametrize(("size", "expected"), [(64, "proved"), (32, "unknown")])
def test_the_stack_size_pays_for_all_below_the_callee(size, expected):
    after = f"""$sgpr32 = S_MOV_B32 4096; $sgpr0 = S_ADD_U32 $sgpr0, $sgpr7!s;
        $sgpr1 = S_ADDC_U32 $sgpr1, 0!s, implicit $scc; {CALL}; S_ENDPGM 0"""
    old, new = (function(x, kind="amdgpu_kernel") for x in (f"{CALL}; S_ENDPGM 0", after))
    result = check(old, sized(new, size))
    assert result.verdict == expected
    assert ("moves past its stack size" in result.reason) is (expected == "unknown")


def test_verdicts_compose_across_a_half_that_only_the_hardware_keeps():
    kept = "$vgpr1 = V_ADD_F16_sdwa 0, $vgpr0, 0, $vgpr0, 0, 0, 4, 2, 4, 4, implicit $mode!x"
    plain = "$vgpr1 = V_ADD_F16_e32 $vgpr0, $vgpr0, implicit $mode!x"
    codes = (f"{kept}, implicit $vgpr1(tied-def 0)", plain, f"$vgpr1 = V_MOV_B32_e32 0!x; {plain}")
    a, b, c = (function(f"{code}; SI_RETURN implicit $vgpr1") for code in codes)
    verdicts = [check(*pair, None, "gfx1030").verdict for pair in ((a, b), (b, c), (a, c))]
    assert verdicts == ["unknown", "proved", "refuted"]
