"""`check` runs the user's own compile command."""

import io
import re
import shutil
import subprocess
import sys

import pytest

OPENCL = "kernel void flip(global int *p) { int unused; p[0] ^= 12345; }\n"
HIP = """\
extern "C" __attribute__((global)) void flip(int *p) { p[__builtin_amdgcn_workitem_id_x()] ^= 5; }
"""
IR = "define i32 @f(i32 %x) {\n  %y = xor i32 %x, 12345\n  ret i32 %y\n}\n"
AMDGCN = ("--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-O2", "-S", "-Wall")
ONE_PASS = ("-j0", "--json", "--pass=si-fold-operands")


@pytest.fixture
def clang22():
    return shutil.which("clang-22") or pytest.skip("needs clang-22")


@pytest.fixture(autouse=True)
def in_the_folder(samples, monkeypatch):
    monkeypatch.chdir(samples.folder)


def test_clang_makes_its_outputs_and_every_pass_is_checked(samples, waveproof, clang22):
    command = [clang22, *AMDGCN, samples.write("k.cl", OPENCL).name, "-o"]
    flags = ["-mllvm", "-print-changed=quiet"]
    usual = subprocess.run([*command, "-", *flags], capture_output=True, text=True)
    ran = waveproof("check", "-j0", "--json", "--", *command, "k.s")
    assert (samples.folder / "k.s").read_text() == usual.stdout
    assert (ran.status, set(ran.column("verdict"))) == (0, {"proved"})
    printed = re.findall(r"Dump After .*\((\S+)\) on", usual.stderr)
    steps = ran.column("passes")
    levels = zip(steps, ran.column("level"), strict=True)
    late = [name for step, level in levels if level != "ir" for name in step]
    assert late == printed[printed.index("amdgpu-isel") :]
    assert max(map(len, steps)) > 5
    assert {(x["file"], x["mcpu"], x["llvm"]) for x in ran.data["results"]} == {
        ("k.cl", "gfx90a", 22)
    }
    assert {x["proved"] for x in ran.data["functions"]} == {True}
    assert (
        ran.err.count("unused variable") == 1 and "***" not in ran.err and "Pass Arg" not in ran.err
    )


def test_hip_for_two_processors(samples, waveproof, clang22):
    flags = ["--offload-arch=gfx90a", "--offload-arch=gfx1100", "--cuda-device-only", "-O2", "-S"]
    command = [clang22, samples.write("k.hip", HIP), "-nogpulib", "-nogpuinc", *flags]
    ran = waveproof("check", *ONE_PASS, "--", *command)
    assert (ran.status, set(ran.column("mcpu"))) == (0, {"gfx90a", "gfx1100"})


def test_code_that_the_linker_generates_is_checked(samples, waveproof, clang22):
    if not shutil.which("ld.lld-22"):
        pytest.skip("needs lld-22")
    compiler = [clang22, *AMDGCN[:4]]
    subprocess.run([*compiler, "-flto", "-c", samples.write("late.cl", OPENCL)], check=True)
    early = samples.write("early.cl", OPENCL.replace("flip", "flop"))
    ran = waveproof("check", *ONE_PASS, "--", *compiler, early, "late.o")
    assert (ran.status, set(ran.column("function")) >= {"flip", "flop"}) == (0, True)


def test_a_source_on_standard_input_and_code_on_standard_output(waveproof, clang22, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(OPENCL.encode())))
    ran = waveproof("check", *ONE_PASS, "--", clang22, *AMDGCN, "-x", "cl", "-", "-o", "-")
    assert (ran.status, set(ran.column("function")) >= {"flip"}) == (0, True)
    assert ran.err.count("s_endpgm") == 1


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [
        ("nonsense", AMDGCN, "failed (exit status 1)"),
        (OPENCL, (*AMDGCN, "-emit-llvm"), "no AMDGPU"),
    ],
)
def test_a_command_that_generates_no_code_is_status_2(
    samples, waveproof, clang22, text, flags, words
):
    ran = waveproof("check", "-j0", "--", clang22, *flags, samples.write("k.cl", text))
    assert ran.status == 2 and words in ran.err


def test_a_fault_of_llc_is_pinned_on_its_pass(samples, waveproof, llc22):
    plant = "sed '/(si-shrink-instructions)/,$s/12345/12344/' whole >&2"
    wrapper = samples.llc(f'{llc22} "$@" 2> whole; {plant}')
    command = [wrapper, "-mtriple=amdgcn", "-mcpu=gfx900", samples.write("k.ll", IR).name]
    ran = waveproof("check", "-j0", "--", *command)
    assert ran.status == 1 and "First faulty pass: si-shrink-instructions" in ran.out
    assert "k.ll@si-shrink-instructions:" in ran.out and (samples.folder / "k.s").exists()
    assert "not proved from source to final code" in ran.out
    samples.write("base.json", waveproof("check", "-j0", "--json", "--", *command).out)
    assert waveproof("check", "-j0", "--baseline=base.json", "--strict", "--", *command).status == 0


KERNEL = """\
define amdgpu_kernel void @k(ptr addrspace(1) %p) {
  %y = call i32 @llvm.amdgcn.workgroup.id.y()
  store i32 %y, ptr addrspace(1) %p
  ret void
}
"""


@pytest.mark.parametrize(
    ("edit", "verdict"),
    [("", "proved"), ("s/sgpr15/sgpr16/g", "refuted"), ("s/sgpr15/sgpr40/g", "unknown")],
)
def test_the_selection_of_a_kernel_needs_no_yaml(samples, waveproof, llc22, edit, verdict):
    wrapper = samples.llc(f"{llc22} \"$@\" 2> whole; sed '{edit}' whole >&2")
    command = [wrapper, "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900", samples.write("k.ll", KERNEL)]
    ran = waveproof("check", "-j0", "--json", "--from=isel", "--pass=amdgpu-isel", "--", *command)
    assert ran.column("verdict") == [verdict]
    assert ("its IR implies" in str(ran.column("assumptions"))) == (verdict != "unknown")


SCRIPT = """\
import os, sys
print("to stdout"); print("first", file=sys.stderr)
if "print-after-all" in os.environ["DISABLE_LLVM_OPT"] and os.environ["TRITON_ALWAYS_COMPILE"]:
    sys.stderr.write(open("x.log").read())
sys.exit(sys.argv[1] if sys.argv[1:] else 0)
"""


def test_a_script_s_own_output_is_told_from_the_dumps(samples, waveproof, monkeypatch):
    """A stand-in for Triton, which ends each compilation with a dump of IR."""
    module = (
        "*** IR Dump After X (x) ***\n; ModuleID = 'k'\ndefine void @f() {\nentry:\n  ret void\n}\n"
    )
    samples.write("x.log", samples.log() + module)
    samples.write("triton/__init__.py", "")
    samples.write("triton/_C/libtriton.so", "\0LLVM version 20.0.0git\0")
    command = ["check", "--mcpu=gfx900", "-j0", "--", sys.executable, samples.write("k.py", SCRIPT)]
    ran = waveproof(*command)
    assert (ran.status, ran.err) == (0, "first\n")
    assert ran.out.startswith("to stdout\n") and "LLVM 20" in ran.out and "1 proved" in ran.out
    ran = waveproof(*command, "no GPU here")
    assert ran.status == 3 and ran.err.startswith("first\nno GPU here\n") and "1 proved" in ran.out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-- make all", "save a log"),
        ("-- clang-999 k.cl", "not found"),
        ("-- ./llc k.mir", "waveproof passes"),
        ("--from source -- ./llc k.ll", "give ir, isel or machine"),
        ("--", "COMMAND"),
    ],
)
def test_what_check_refuses(samples, waveproof, words, message):
    samples.llc("touch ran")
    ran = waveproof("check", *words.split())
    assert (ran.status, message in ran.err, (samples.folder / "ran").exists()) == (2, True, False)
