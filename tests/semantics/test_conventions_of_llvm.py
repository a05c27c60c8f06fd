"""What LLVM's passes take for granted, and its tests rely on. Each liberty has a wrong twin."""

import pytest

from verifier.driver.checker import check_pair
from verifier.mir.reader import parse_text
from verifier.results import Options
from verifier.target.select import target_for

FILE = """\
name: f
tracksRegLiveness: true
{head}
body: |
  bb.0:
    liveins: {liveins}
{body}"""
LIVE = "$vgpr0, $vgpr1, $vgpr2, $vgpr3, $vgpr4, $sgpr4, $sgpr5, $sgpr6_sgpr7, $sgpr30_sgpr31"
NAMES = {
    "!x": ", implicit $exec",
    "!m": ", implicit $mode",
    "!s": ", implicit-def $scc",
    "!flat": ", implicit $exec, implicit $flat_scr",
}


def function(code, head="", liveins=LIVE):
    lines = (line.strip() for line in code.split(";"))
    body = "".join(f"{'  ' if x.startswith('bb.') else '    '}{x}\n" for x in lines if x)
    for short, full in NAMES.items():
        body = body.replace(short, full)
    return parse_text(FILE.format(head=head, liveins=liveins, body=body))[0]


def check(before, after, pass_name=None, mcpu="gfx900", llvm=22, **settings):
    versions = function(before, **settings), function(after, **settings)
    target = target_for(None, mcpu, None, llvm)
    return check_pair(*versions, target, Options(pass_name, timeout=60))


@pytest.mark.parametrize(("part", "expected"), [("sub1", "proved"), ("sub0", "refuted")])
def test_a_kept_operand_may_gain_the_undef_flag_only_if_it_is_undefined(part, expected):
    code = f"undef %0.sub0:vreg_64 = COPY $vgpr0; S_NOP 0, implicit %0.{part}; S_ENDPGM 0"
    assert check(code, code.replace("implicit %0", "implicit undef %0")).verdict == expected


@pytest.mark.parametrize(
    ("skipped", "expected"),
    [("S_NOP 0, implicit $sgpr4", "unknown"), ("S_SENDMSG 1!x, implicit $m0", "refuted")],
)
def test_a_no_op_may_run_with_no_lane(skipped, expected):
    branch = "S_CBRANCH_EXECZ %bb.2!x"
    code = f"""$exec = S_AND_B64 $exec, $sgpr6_sgpr7!s; {branch}; bb.1:; liveins: $sgpr4;
        {skipped}; bb.2:; S_ENDPGM 0"""
    assert check(code, code.replace(branch, "")).verdict == expected


HALF = "$vgpr0 = V_ADD_F16_e32 $vgpr1, $vgpr2!m!x"
RETURN = "SI_RETURN implicit $vgpr0"


@pytest.mark.parametrize(
    ("rest", "expected"),
    [(HALF, "proved"), (f"{HALF}, implicit $vgpr0", "refuted")],
)
def test_a_dead_write_under_a_16_bit_result_may_go(rest, expected):
    before = f"$vgpr0 = V_MOV_B32_e32 $vgpr3!x; {rest}; {RETURN}"
    assert check(before, f"{rest}; {RETURN}", "machine-cp", "gfx1030").verdict == expected


def test_the_half_beside_a_16_bit_result_is_not_zero():
    before = f"{HALF}; $vgpr0 = V_AND_B32_e32 65535, $vgpr0!x; {RETURN}"
    assert check(before, f"{HALF}; {RETURN}", mcpu="gfx1030").verdict == "refuted"


@pytest.mark.parametrize(("opcode", "expected"), [("ADD", "proved"), ("MUL", "refuted")])
def test_a_scalar_half_may_move_to_the_vector_unit(opcode, expected):
    end = f"$vgpr0 = COPY %1; {RETURN}"
    before = f"%0:sreg_32 = COPY $vgpr1; %1:sreg_32 = S_ADD_F16 %0, $sgpr4!m; {end}"
    after = f"%1:vgpr_32 = V_{opcode}_F16_fake16_e64 0, $vgpr1, 0, $sgpr4, 0, 0!m!x; {end}"
    assert check(before, after, "si-fix-sgpr-copies", "gfx1200").verdict == expected


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (("", ""), "proved"),
        (("FROM_VGPR $vgpr63, 1", "FROM_VGPR $vgpr63, 0"), "refuted"),
        (("$sgpr37, 1,", "$sgpr37, 0,"), "refuted"),
        (("$sgpr36 = SI_RESTORE_S32_FROM_VGPR $vgpr63, 0", ""), "refuted"),
    ],
)
def test_the_pass_that_saves_scalar_registers_is_held_to_it(edit, expected):
    # The frame pointer is prologepilog's to save.
    work = "$sgpr36_sgpr37 = S_MOV_B64 1; $sgpr33 = S_MOV_B32 0"
    after = f"""$vgpr63 = SI_SPILL_S32_TO_VGPR $sgpr36, 0, undef $vgpr63;
        $vgpr63 = SI_SPILL_S32_TO_VGPR $sgpr37, 1, $vgpr63; {work};
        $sgpr37 = SI_RESTORE_S32_FROM_VGPR $vgpr63, 1;
        $sgpr36 = SI_RESTORE_S32_FROM_VGPR $vgpr63, 0; {RETURN}""".replace(*edit)
    live = f"{LIVE}, $sgpr36, $sgpr37"
    result = check(f"{work}; {RETURN}", after, "si-lower-sgpr-spills", liveins=live)
    assert result.verdict == expected


@pytest.mark.parametrize(
    ("store", "expected"),
    [
        ("DS_WRITE_B32_gfx9 $vgpr2, $vgpr3, 0, 0!x", "refuted"),
        ("SCRATCH_STORE_DWORD $vgpr3, $vgpr2, 0, 0!flat", "refuted"),
        ("$vgpr3 = V_MOV_B32_e32 0!x", "proved"),
    ],
)
def test_a_flat_pointer_may_reach_lds_and_scratch(store, expected):
    load, end = "$vgpr4 = FLAT_LOAD_DWORD $vgpr0_vgpr1, 0, 0!flat", "SI_RETURN implicit $vgpr4"
    result = check(f"{store}; {load}; {end}", f"{load}; {store}; {end}", mcpu="gfx942")
    assert result.verdict == expected


def test_a_pointer_cast_from_lds_reaches_no_global_word():
    cast = "$sgpr8_sgpr9 = S_MOV_B64 $src_shared_base; $vgpr1 = V_MOV_B32_e32 $sgpr9!x"
    flat, lds = "FLAT_STORE_DWORD $vgpr0_vgpr1, $vgpr3, 0, 0!flat", "DS_WRITE_B32_gfx9 $vgpr0"
    before = f"{cast}; {flat}; S_ENDPGM 0"
    assert not check(before, f"{lds}, $vgpr3, 0, 0!x; S_ENDPGM 0").verdict.wrong
    assert check(before, f"{lds}, $vgpr3, 4, 0!x; S_ENDPGM 0").verdict == "refuted"


@pytest.mark.parametrize(
    ("pass_name", "expected"), [("post-RA-hazard-rec", "proved"), ("postmisched", "refuted")]
)
def test_the_hazard_pass_may_raise_priorities(pass_name, expected):
    code = "S_SETPRIO {}; S_ENDPGM 0, implicit $vgpr0"
    assert check(code.format(1), code.format(3), pass_name, "gfx1150").verdict == expected


@pytest.mark.parametrize(("spare", "expected"), [("$vgpr4", "proved"), ("$vgpr3", "refuted")])
def test_an_agpr_copy_may_clobber_the_register_reserved_for_it(spare, expected):
    end = "S_ENDPGM 0, implicit $agpr1, implicit $vgpr3, implicit $vgpr4"
    after = f"""{spare} = V_ACCVGPR_READ_B32_e64 $agpr0!x;
        $agpr1 = V_ACCVGPR_WRITE_B32_e64 {spare}!x; {end}"""
    settings = {
        "head": "machineFunctionInfo: {vgprForAGPRCopy: $vgpr4}",
        "liveins": LIVE + ", $agpr0",
    }
    result = check(f"$agpr1 = COPY $agpr0; {end}", after, "postrapseudos", "gfx908", **settings)
    assert result.verdict == expected


@pytest.mark.parametrize(
    ("marker", "source", "expected"),
    [
        (", implicit-def $vgpr0_vgpr1", "$vgpr2", "unknown"),
        (", implicit-def $vgpr0_vgpr1", "$vgpr3", "refuted"),
        ("", "$vgpr2", "refuted"),
    ],
)
def test_an_implicit_def_may_become_an_instruction(marker, source, expected):
    before = f"$vgpr0 = V_MOV_B32_e32 $vgpr2!x{marker}; {RETURN}"
    after = f"$vgpr0 = V_MOV_B32_e32 {source}!x; $vgpr0_vgpr1 = IMPLICIT_DEF; {RETURN}"
    assert check(before, after).verdict == expected


@pytest.mark.parametrize(("source", "expected"), [("$agpr0", False), ("$vgpr1", True)])
def test_a_pass_is_not_blamed_for_agprs_that_the_target_lacks(source, expected):
    after = f"$vgpr0 = V_ACCVGPR_READ_B32_e64 $agpr0!x; {RETURN}"
    result = check(
        f"$vgpr0 = COPY {source}; {RETURN}", after, mcpu="gfx1030", liveins=f"{LIVE}, $agpr0"
    )
    assert ("opcode-unavailable" in [x.rule for x in result.violations]) == expected


STACK = """machineFunctionInfo: {scratchRSrcReg: $sgpr0_sgpr1_sgpr2_sgpr3, frameOffsetReg: $sgpr33,
  stackPtrOffsetReg: $sgpr32}"""
SAVING = f"{STACK}\nstack: [{{id: 0, offset: 0, size: 128, alignment: 4}}]"


def test_prologepilog_is_not_blamed_for_a_descriptor_that_was_lost_before_it():
    losing = f"$sgpr0 = S_MOV_B32 5; {RETURN}"
    excused = check(losing, losing, "prologepilog", head=STACK)
    assert (excused.verdict, "$sgpr0" in excused.reason) == ("unknown", True)
    assert check(RETURN, losing, "prologepilog", head=STACK).verdict == "refuted"


@pytest.mark.parametrize(("register", "expected"), [("$sgpr33", "proved"), ("$sgpr4", "refuted")])
def test_a_prologue_may_ask_which_queue_it_runs_on(register, expected):
    end = "S_ENDPGM 0, implicit $sgpr4"
    after = f"{register} = S_GETREG_B32 2584!m; {end}"
    head = "machineFunctionInfo: {isEntryFunction: true}"
    assert check(end, after, "prologepilog", "gfx1200", head=head).verdict == expected


EXACT = "$exec = S_AND_B64 $exec, %9!s"
QUADS = f"""%9:sreg_64 = COPY $exec; $exec = S_WQM_B64 $exec!s;
    %0:vgpr_32 = COPY $vgpr0; %1:vgpr_32 = COPY %0; {EXACT};
    %2:sreg_64 = S_AND_B64 $exec, $sgpr6_sgpr7!s; $exec = S_XOR_B64_term $exec, %2!s;
    S_BRANCH %bb.1; bb.1:; $exec = S_OR_B64 $exec, %2!s;
    EXP_DONE 0, %1, %1, %1, %1, 0, 0, 15!x; S_ENDPGM 0"""


@pytest.mark.parametrize(("late", "expected"), [(False, "proved"), (True, "refuted")])
def test_helper_lanes_go_before_a_terminator_saves_them(late, expected):
    before = QUADS.partition("!s;")[2].replace(EXACT, "").replace("COPY %0", "WQM %0!x")
    after = QUADS.replace(EXACT, "").replace("$exec = S_XOR", f"{EXACT}; $exec = S_XOR")
    assert check(before, after if late else QUADS, "si-wqm").verdict == expected


@pytest.mark.parametrize(
    ("saved", "restored", "expected"), [(9, 9, "proved"), (9, 1, "refuted"), (3, 9, "refuted")]
)
def test_registers_are_saved_in_blocks(saved, restored, expected):
    block = "$" + "_".join(f"vgpr{number}" for number in range(40, 72))
    work = "$vgpr40 = V_MOV_B32_e32 1!x; $vgpr43 = V_MOV_B32_e32 2!x"
    after = f"""$m0 = S_MOV_B32 {saved};
        SCRATCH_STORE_BLOCK_SADDR {block}, $sgpr32, 0, 0!flat, implicit $m0; {work};
        $m0 = S_MOV_B32 {restored};
        {block} = SCRATCH_LOAD_BLOCK_SADDR $sgpr32, 0, 0!flat, implicit $m0; {RETURN}"""
    settings = {"head": SAVING, "liveins": f"{LIVE}, {block}"}
    result = check(f"{work}; {RETURN}", after, "prologepilog", "gfx1200", **settings)
    assert result.verdict == expected, result.reason


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        ("$exec = S_AND_B64 $exec, $sgpr6_sgpr7!s", "unknown"),
        ("$vgpr1 = V_MOV_B32_e32 0!x", "proved"),
    ],
)
def test_an_epilogue_may_count_on_the_lanes_of_the_entry(work, expected):
    work = f"$vgpr40 = V_MOV_B32_e32 1!x; {work}"
    after = f"""SCRATCH_STORE_DWORD_SADDR $vgpr40, $sgpr32, 0, 0!flat; {work};
        $vgpr40 = SCRATCH_LOAD_DWORD_SADDR $sgpr32, 0, 0!flat; {RETURN}"""
    settings = {"head": SAVING, "liveins": f"{LIVE}, $vgpr40"}
    result = check(f"{work}; {RETURN}", after, "prologepilog", "gfx942", **settings)
    assert result.verdict == expected


CHAIN = """
target triple = "amdgcn-amd-amdpal"
declare amdgpu_cs_chain void @next(<3 x i32> inreg, i32)
define {convention} void @stage(<3 x i32> inreg %s, i32 %v) {{
  call void asm sideeffect "", "~{{v16}}"()
  call void(ptr, i32, <3 x i32>, i32, i32, ...) @llvm.amdgcn.cs.chain(
      ptr @next, i32 -1, <3 x i32> inreg %s, i32 %v, i32 0)
  unreachable
}}
"""


@pytest.mark.parametrize("convention", ["amdgpu_cs", "amdgpu_cs_chain_preserve"])
def test_the_descriptor_of_a_chain_call_is_found_in_a_log(convention, waveproof, llc22, tmp_path):
    source = tmp_path / "chain.ll"
    source.write_text(CHAIN.format(convention=convention))
    ran = waveproof("passes", source, "--mcpu=gfx1030", "--llc", llc22, "-j0", "--json")
    assert "proved" in ran.column("verdict")
    assert not {"refuted", "illegal"} & set(ran.column("verdict"))
