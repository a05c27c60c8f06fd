import re
import subprocess

import pytest

GFX = ("--mcpu", "gfx900", "-j0")
IR = """\
define amdgpu_kernel void @scale(ptr addrspace(1) %p, i32 %n) {
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %at = getelementptr i32, ptr addrspace(1) %p, i32 %id
  %x = load i32, ptr addrspace(1) %at
  %y = xor i32 %x, 12345
  store i32 %y, ptr addrspace(1) %at
  ret void
}
"""


def save_log(samples, llc, *flags):
    command = [llc, "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900", *flags, samples.write("k.ll", IR)]
    return subprocess.run([*command, "-o", "-"], capture_output=True, text=True).stderr


def test_one_result_for_each_pass_that_printed_a_change(samples, waveproof, llc22):
    printed = re.findall(
        r"Dump After .*\((\S+)\) on", save_log(samples, llc22, "-print-changed=quiet")
    )
    ran = waveproof(
        "passes", samples.folder / "k.ll", *GFX, "--json", "--", "-verify-machineinstrs"
    )
    assert ran.column("pass") == printed[1:]
    assert (ran.status, set(ran.column("verdict"))) == (0, {"proved"})
    assert set(ran.column("changed")) == {True, False}
    assert "instruction selection" in ran.data["not_checked"]


@pytest.mark.parametrize("flag", ["-print-changed=quiet", "-print-after-all"])
@pytest.mark.parametrize("guilty", ["si-fold-operands", "virtregrewriter"])
def test_a_planted_fault_is_pinned_on_its_pass(samples, waveproof, llc22, flag, guilty):
    earlier, heading, later = save_log(samples, llc22, flag).partition(f"({guilty})")
    log = samples.write("k.log", earlier + heading + later.replace("12345", "12344"))
    ran = waveproof("passes", log, *GFX, "--json")
    wrong = [result["pass"] for result in ran.data["results"] if result["verdict"] != "proved"]
    assert (ran.status, wrong) == (1, [guilty])


def test_the_text_names_the_first_faulty_pass_and_ends_with_the_limits(samples, waveproof):
    ran = waveproof("passes", samples.write("x.log", samples.log(samples.WRONG)), *GFX)
    assert re.search(r"machine-cse +proved", ran.out)
    assert "First faulty pass: si-shrink-instructions" in ran.out and "EXEC" in ran.out
    assert "holds no IR" in ran.out and "LLVM 22 is assumed" in ran.out
    assert ran.out.splitlines()[-1].startswith("Not checked: IR passes, instruction selection")


def test_kept_pairs_are_cases_that_get_the_same_verdicts(samples, waveproof):
    log, kept = samples.write("x.log", samples.log(samples.WRONG)), samples.folder / "kept"
    waveproof("passes", log, *GFX, "--keep", kept)
    ran = waveproof("batch", kept, "-j0", "--json")
    assert (ran.status, ran.column("verdict")) == (0, ["proved", "refuted"])
    assert ran.column("pass") == ["machine-cse", "si-shrink-instructions"]


def test_a_function_s_name_cannot_leave_the_folder(samples, waveproof):
    text = samples.log().replace("function f", "function ../../\x1b[2Jf")
    ran = waveproof("passes", samples.write("x.log", text), *GFX, "--keep", samples.folder / "a/b")
    assert len(list(samples.folder.glob("a/b/*/case.toml"))) == 2
    assert "\x1b" not in ran.out


def test_choosing_passes(samples, waveproof):
    log = samples.write("x.log", samples.log(samples.WRONG))
    ran = waveproof("passes", log, *GFX, "--pass", "MachineCSEPass", "--json")
    assert (ran.status, ran.column("pass")) == (0, ["machine-cse"])
    ran = waveproof("passes", log, *GFX, "--pass", "machine-sink")
    assert ran.status == 2 and "si-shrink-instructions" in ran.out


def test_a_log_s_target_is_recovered_or_asked_for(samples, waveproof):
    assert "--mcpu" in waveproof("passes", samples.write("x.log", samples.log()), "-j0").err
    log = samples.write("x.log", "clang version 19.1.7\nclang -mcpu=gfx90a k.cl\n" + samples.log())
    ran = waveproof("passes", log, "-j0", "--json")
    assert (set(ran.column("mcpu")), set(ran.column("llvm"))) == ({"gfx90a"}, {19})


def test_the_function_s_own_processor_wins_as_it_does_in_llc(samples, waveproof, llc22):
    source = samples.write("k.ll", IR.replace("%n) {", '%n) "target-cpu"="gfx1030" {'))
    ran = waveproof("passes", source, *GFX, "--pass=si-fold-operands", "--json")
    assert set(ran.column("mcpu")) == {"gfx1030"}


def test_mir_with_a_pass(samples, waveproof, llc22):
    source = samples.write("k.mir", samples.yaml(f="V_AND_B32_e64 %0, %1"))
    ran = waveproof("passes", source, *GFX, "--pass=SIShrinkInstructionsPass", "--json")
    assert (ran.status, ran.column("pass")) == (0, ["si-shrink-instructions"])
    assert "--pass" in waveproof("passes", source, *GFX).err
    assert waveproof("passes", source, *GFX, "--pass=no-such-pass").status == 2


def test_global_isel_is_skipped_and_what_follows_is_checked(samples, waveproof, llc22):
    ran = waveproof("passes", samples.write("k.ll", IR), *GFX, "--json", "--", "-global-isel")
    assert [skip["reason"] for skip in ran.data["skipped"]] == ["GlobalISel"]
    assert "legalizer" not in ran.column("pass") and "virtregrewriter" in ran.column("pass")


@pytest.mark.parametrize(
    ("ending", "words"),
    [("echo 'LLVM ERROR: it broke'; kill -SEGV $$", "it broke"), ("exec sleep 60", "hung")],
)
def test_stages_are_checked_though_llc_fails(samples, waveproof, ending, words):
    llc = samples.llc(f"cat {samples.write('x.log', samples.log())} >&2; {ending}")
    source = samples.write("k.ll", IR)
    ran = waveproof("passes", source, *GFX, "--llc", llc, "--llc-timeout=0.5", "--json")
    assert (ran.status, ran.column("verdict")) == (3, ["proved", "proved"])
    assert words in ran.err and words in ran.data["failures"][0]["message"]


def test_unusable_inputs(samples, waveproof, llc22):
    ran = waveproof("passes", samples.write("k.ll", "define nonsense"), *GFX)
    assert ran.status == 2 and "k.ll:1" in ran.err
    ran = waveproof("passes", samples.write("k.ll", IR), *GFX, "--llc=/no/llc")
    assert ran.status == 2 and "/no/llc" in ran.err
    assert "--mcpu" in waveproof("passes", samples.folder / "k.ll", "-j0").err
    assert waveproof("passes", samples.write("notes.txt", "hello"), *GFX).status == 2


def test_one_bad_input_does_not_cost_the_others(samples, waveproof):
    inputs = samples.write("notes.txt", "hello"), samples.write("x.log", samples.log())
    ran = waveproof("passes", *inputs, *GFX, "--json")
    assert (ran.status, ran.column("verdict")) == (2, ["proved", "proved"])


def test_wave64_is_recovered_from_a_log_without_ir(samples, waveproof):
    text = samples.log().replace("  S_ENDPGM", "  $exec = S_MOV_B64 -1\n  S_ENDPGM")
    for log, mattr in ((text, "+wavefrontsize64"), (samples.log(), "")):
        ran = waveproof("passes", samples.write("x.log", log), "--mcpu=gfx1030", "-j0", "--json")
        assert set(ran.column("mattr")) == {mattr}


def test_unnamed_functions_are_told_apart(samples, waveproof, llc22):
    source = samples.write("k.ll", "".join(IR.replace("@scale", f"@{n}") for n in range(2)))
    ran = waveproof("passes", source, *GFX, "--pass=si-fold-operands", "--json")
    assert sorted(set(ran.column("function"))) == ["__unnamed.0", "__unnamed.1"]


def test_a_change_of_ir_facts_alone_misses_the_cache(samples, waveproof):
    def cached(parameter):
        module = "*** Final LLVM Code input to ISel ***\n (function: f)\n; ModuleID = 'k'\n"
        module += f"define void @f({parameter} %0) {{\n  ret void\n}}\n"
        log = samples.write("x.log", module + samples.log())
        return waveproof("passes", log, *GFX, "--json").column("cached")[0]

    assert [cached("ptr noalias"), cached("ptr"), cached("ptr noalias")] == [False, False, True]


def test_the_retry_loop_of_gws_on_gfx8_is_not_refuted(samples, waveproof, llc22):
    body = "  call void @llvm.amdgcn.ds.gws.barrier(i32 %n, i32 0)\n  ret void\n"
    source = samples.write("gws.ll", f"define void @f(i32 %n) {{\n{body}}}\n")
    options = ("--mcpu=gfx803", "--pass=finalize-isel", "--llc", llc22, "-j0", "--json")
    ran = waveproof("passes", source, *options)
    assert ran.column("verdict") == ["unknown"]
    assert ran.column("reason") == ["a loop that repeats a GWS operation is not modelled"]
