"""Assembly and code objects become the machine functions that llc had."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from verifier import InputError, lint, read_assembly, target_for
from verifier.asm.facts import facts_of
from verifier.asm.reader import parse_assembly
from verifier.mir.printer import format_instruction
from verifier.target import abi

ROOT = Path(__file__).parents[2]
SCALE = ROOT / "corpus/assembly/scale.s"
LINKED = Path(__file__).with_name("calls.hsaco")  # calls.s, through llvm-mc and `ld.lld -shared`


def read(text, mcpu="gfx90a", mattr=None):
    return parse_assembly(text.replace("|", "\n").encode(), "x.s", mcpu, mattr, None)


def as_mir(function):
    return [format_instruction(instruction) for instruction in function.instructions()]


PSEUDOS = {
    "gfx803": {"ds_read_b32 v0, v1": "$vgpr0 = DS_READ_B32 $vgpr1, 0, 0, implicit $m0"},
    "gfx90a": {
        "ds_read_b32 v0, v1": "$vgpr0 = DS_READ_B32_gfx9 $vgpr1, 0, 0",
        "s_mov_b32 ttmp3, 0xfffff000": "$ttmp3 = S_MOV_B32 -4096",
        "s_movk_i32 s0, 0x8000": "$sgpr0 = S_MOVK_I32 -32768",
        ".long 0xbe800081": "$sgpr0 = S_MOV_B32 1",
        "global_load_short_d16_hi v0, v[2:3], off offset:-16 glc":
            "$vgpr0 = GLOBAL_LOAD_SHORT_D16_HI $vgpr2_vgpr3, -16, 1, $vgpr0",
        "v_pk_add_u16 v0, v1, v2 op_sel:[1,0]":
            "$vgpr0 = V_PK_ADD_U16 12, $vgpr1, 8, $vgpr2, 0, 0, 0, 0, 0",
    },
    "gfx1030": {
        "s_load_dword s0, s[2:3], null": "$sgpr0 = S_LOAD_DWORD_IMM $sgpr2_sgpr3, 0, 0",
        "v_cmp_eq_u32 vcc_lo, 0, v0": "V_CMP_EQ_U32_e32 0, $vgpr0, implicit-def $vcc_lo",
        "v_mov_b32 v0, v1 row_shr:1": "$vgpr0 = V_MOV_B32_dpp $vgpr0, $vgpr1, 273, 15, 15, 0",
    },
    "gfx1200": {
        "s_and_not1_b32 s0, s1, s2": "$sgpr0 = S_ANDN2_B32 $sgpr1, $sgpr2, implicit-def $scc",
        "v_add_f16 v0, v1, v2":
            "$vgpr0_lo16 = V_ADD_F16_t16_e32 $vgpr1_lo16, $vgpr2_lo16, implicit $mode",
    },
    "gfx1100": {
        "v_max3_i16 v6.h, v1.l, v2.l, v3.l row_shr:1":
            "$vgpr6_hi16 = V_MAX3_I16_t16_e64_dpp $vgpr6_hi16, 8, $vgpr1_lo16, 0, $vgpr2_lo16, 0,"
            " $vgpr3_lo16, 0, 8, 273, 15, 15, 0",
        "v_dual_mov_b32 v6, v3 :: v_dual_fmac_f32 v1, v2, v5":
            "$vgpr6, $vgpr1 = V_DUAL_MOV_B32_e32_X_FMAC_F32_e32_gfx11"
            " $vgpr3, $vgpr2, $vgpr5, $vgpr1, implicit $exec, implicit $mode",
        "v_add_f16 v0.h, v1.l, v2.h":
            "$vgpr0_hi16 = V_ADD_F16_t16_e32 $vgpr1_lo16, $vgpr2_hi16, implicit $mode",
    },
}  # fmt: skip


@pytest.mark.parametrize("mcpu", PSEUDOS)
def test_an_instruction_gets_the_opcode_and_operands_of_mir(mcpu):
    (function,) = read("|".join(PSEUDOS[mcpu]), mcpu)
    printed = [line.removesuffix(", implicit $exec") for line in as_mir(function)]
    assert printed == list(PSEUDOS[mcpu].values())


def test_blocks_and_lines_are_those_of_the_source():
    (function,) = read_assembly(SCALE)
    target = target_for(function, None, None, None)
    assert (function.name, target.mcpu, abi.is_entry(function)) == ("scale", "gfx90a", True)
    assert [block.successors for block in function.blocks] == [[2, 1], [2], []]
    assert function.blocks[0].instructions[-1].text == "s_cbranch_execz done"
    assert function.blocks[1].lines == [22, 22, 22, 23, 24, 25, 26, 27]
    assert lint(function, target) == []


def test_a_missing_wait_is_found_at_its_lines():
    (function,) = read(SCALE.read_text().replace("s_waitcnt vmcnt(0)", ""))
    found = lint(function, target_for(function, None, None, None))[0]
    assert (found.rule, found.earlier.line, found.place.line) == ("read-before-wait", 23, 25)


def test_debug_directives_and_windows_line_ends_do_not_move_lines():
    text = '\ufeff.file 1 "a.c"|.loc 1 70 0|# 90 "b.S"|s_endpgm|.section .debug_info|.long 7'
    text += "|.section .debug_line|.Lline_table_start0:"
    assert read(text.replace("|", "\r\n"))[0].blocks[0].lines == [4]


def test_the_descriptor_gives_the_wave_size_and_the_float_mode():
    fields = "next_free_vgpr 8", "next_free_sgpr 8", "wavefront_size32 0", "float_denorm_mode_32 1"
    text = ".globl k|k: v_cmp_eq_u32 vcc, 0, v0|s_endpgm|.rodata|.amdhsa_kernel k|"
    text += "".join(f".amdhsa_{field}|" for field in fields) + ".end_amdhsa_kernel"
    (function,) = read(text, "gfx1030")
    target = target_for(function, None, None, None)
    mode = abi.float_mode(function, target)
    assert (target.wave_size, mode.f32_denormals_in, mode.f32_denormals_out) == (64, True, False)
    with pytest.raises(InputError, match="it is for wave64"):
        read(text, "gfx1030", "+wavefrontsize32")


def test_text_object_and_linked_file_name_the_same_addresses(tmp_path):
    source, made = LINKED.with_suffix(".s"), tmp_path / "calls.o"
    options = ["-triple=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-filetype=obj"]
    subprocess.run(["llvm-mc-22", *options, source, "-o", made], check=True)
    text, unlinked, linked = (
        {x.name: as_mir(x) for x in read_assembly(path)} for path in (source, made, LINKED)
    )
    assert text == unlinked == linked
    assert "target-flags(amdgpu-rel32-hi) @helper + 12" in linked["main"][2]
    assert "target-flags(amdgpu-gotprel32-lo) @outside + 4" in linked["main"][5]
    assert "target-flags(amdgpu-rel32-lo) @table + 12" in linked["main"][8]
    assert linked["helper"][-1] == "S_SETPC_B64_return $sgpr30_sgpr31"


FAR = "s_getpc_b64 s[0:1]|.Lpc:|s_add_u32 s0, s0, far-.Lpc"
FAR += "|.Lmid: s_addc_u32 s1, s1, 0|s_setpc_b64 s[0:1]"


def test_a_long_branch_is_followed_and_what_no_path_reaches_is_left_out():
    (function,) = read(f"{FAR}|.long 0xffffffff|s_nop 3|far: s_endpgm")
    assert [(len(block.instructions), block.successors) for block in function.blocks] == [
        (4, [1]),
        (1, []),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("s_getpc_b64 s[0:1]|s_add_u32 s0, s0, s2|s_setpc_b64 s[0:1]", "address that is not known"),
        (f"s_cbranch_scc0 .Lmid|{FAR}|far: s_endpgm", "does not always jump to one place"),
        ("s_branch 1|s_mov_b32 s0, 0x12345|s_endpgm", "jumps to no instruction"),
        ("s_nop 0|.long 0xffffffff|s_endpgm", "followed by no instruction"),
        (".globl a, b|a: s_nop 0|b: s_endpgm", "followed by no instruction"),
        ("s_call_b64 s[0:1], 0|s_endpgm", "is not followed"),
        ('s_branch other|.section .text.b,"ax"|other: s_endpgm', "relocation REL16"),
    ],
)
def test_control_flow_that_cannot_be_followed_is_not_guessed(text, cause):
    function = read(text)[0]
    assert function.blocks == []
    assert cause in facts_of(function).undecided


@pytest.mark.parametrize(
    ("data", "mcpu", "message"),
    [
        (b"s_nop 0\nv_mov_b32 s0, v0", "gfx90a", "x.s:2: llvm-mc: invalid operand"),
        (b".macro m\nnonsense\n.endm\n\nm", "gfx90a", "x.s:5: llvm-mc: invalid instruction"),
        (b"s_nop 0\n#ifdef A\n#endif", "gfx90a", "x.s:2: the assembler would skip this line"),
        (b"s_endpgm", None, "give --mcpu"),
        (b"; nothing", "gfx90a", "no instruction"),
        ("s_endpgm".encode("utf-16"), "gfx90a", "UTF-8"),
        (b"__CLANG_OFFLOAD_BUNDLE__", None, "offload bundle"),
        (b"\x7fELF" + bytes(60), None, "not for AMDGPU"),
        (LINKED.read_bytes()[:300], None, "cannot read it|damaged"),
        (LINKED.read_bytes(), "gfx942", "it is for gfx90a, but --mcpu says gfx942"),
    ],
    ids=range(10),
)
def test_bad_input_gets_its_cause(data, mcpu, message):
    with pytest.raises(InputError, match=message):
        parse_assembly(data, "x.s", mcpu, None, None)


def test_a_missing_assembler_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="needs llvm-mc of LLVM 22"):
        read_assembly(SCALE)


@pytest.mark.skipif(not shutil.which("llc-22"), reason="needs llc-22")
def test_the_output_of_llc_agrees_with_its_last_stage():
    command = [
        sys.executable,
        "-m",
        "bench.assembly",
        "corpus/kernels/scan.ll",
        "--mcpu",
        "gfx942,gfx1100",
    ]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    kinds = {line.split(":")[0].split(",")[0] for line in printed.splitlines() if line[0] != " "}
    assert kinds == {"files", "functions", "instructions agree"}


def test_the_commands_take_assembly_and_a_dump_replays(tmp_path, waveproof):
    wrong, page = tmp_path / "wrong.s", tmp_path / "page.html"
    wrong.write_text(SCALE.read_text().replace("v_add_u32 v4, 1", "v_add_u32 v4, 3"))
    ran = waveproof("verify", SCALE, wrong, "--dump", tmp_path, "--html", page, "-j0")
    assert (ran.status, f"{wrong}:26" in ran.out) == (1, True)
    assert "v_add_u32_e32 v4, 3, v4" in page.read_text()
    replayed = waveproof("replay", *tmp_path.glob("*.json"))
    assert (replayed.status, "v_add_u32_e32 v4, 3, v4" in replayed.out) == (1, True)
    ran = waveproof("verify", LINKED.with_suffix(".s"), LINKED, "--json", "-j0")
    assert ran.column("verdict") == ["proved", "proved"]
    wrong.write_text("s_setvskip s0, 0\ns_endpgm")
    ran = waveproof("lint", wrong, "--mcpu", "gfx90a", "--json")
    assert ran.column("reason") == ["`s_setvskip s0, 0` at 1 is not followed"]
