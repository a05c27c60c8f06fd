"""`--merge` proves runs of passes as one step, and still names the guilty one."""

import json
import subprocess

import pytest

GFX = ("--mcpu", "gfx900", "-j0", "--json")
IR = """\
define i32 @scale(ptr addrspace(1) %p) {
  %x = load i32, ptr addrspace(1) %p
  %y = xor i32 %x, 12345
  ret i32 %y
}
"""
PRIORITY = """\
define amdgpu_cs void @f(ptr addrspace(1) %p) {
  call void @llvm.amdgcn.s.setprio(i16 2)
  store i32 7, ptr addrspace(1) %p
  ret void
}
"""
SCRATCH = """\
define amdgpu_cs void @f(i32 %i, i32 %j, ptr addrspace(1) %p) {
  %a = alloca [64 x i32], addrspace(5)
  %q = getelementptr i32, ptr addrspace(5) %a, i32 %i
  %r = getelementptr i32, ptr addrspace(5) %a, i32 %j
  store i32 7, ptr addrspace(5) %q
  %x = load i32, ptr addrspace(5) %r
  store i32 %x, ptr addrspace(1) %p
  ret void
}
"""
KILL = """\
define amdgpu_ps void @f(float %x) {
  %c = fcmp olt float %x, 0.0
  call void @llvm.amdgcn.kill(i1 %c)
  call void @llvm.amdgcn.exp.f32(i32 0, i32 1, float %x, float %x, float %x, float %x, i1 1, i1 1)
  ret void
}
"""


@pytest.fixture
def log_of(samples, llc22):
    def compiled(source):
        triple = "amdgcn-amd-amdhsa" if source is IR else "amdgcn-amd-amdpal"
        flags = [f"-mtriple={triple}", "-mcpu=gfx900", "-print-after-all", "-o", "-"]
        command = [llc22, *flags, samples.write("k.ll", source)]
        return subprocess.run(command, capture_output=True, text=True).stderr

    return compiled


@pytest.fixture
def log(log_of):
    return log_of(IR)


def flat(ran):
    return [name for step in ran.column("passes") for name in step]


def unproved(ran):
    return [(x["passes"], x["verdict"]) for x in ran.data["results"] if x["verdict"] != "proved"]


def test_the_steps_list_every_pass_and_serve_as_a_baseline(samples, waveproof, log):
    path = samples.write("k.log", log)
    each, merged = waveproof("passes", path, *GFX), waveproof("passes", path, *GFX, "--merge")
    assert (merged.status, flat(merged)) == (0, each.column("pass"))
    assert len(merged.column("pass")) < len(each.column("pass"))
    assert any("the ends of the step agree" in reason for reason in merged.column("reason"))
    for base, flags in ((each, ["--merge"]), (merged, [])):
        saved = samples.write("base.json", json.dumps(base.data))
        assert waveproof("passes", path, *GFX, *flags, "--baseline", saved, "--strict").status == 0


@pytest.mark.parametrize("guilty", ["si-fold-operands", "virtregrewriter", "block-placement"])
def test_a_fault_is_pinned_on_its_pass_with_and_without_the_cache(samples, waveproof, log, guilty):
    path = samples.write("k.log", with_fault(log, guilty, "12345", "12344"))
    for cached in (False, True):
        ran = waveproof("passes", path, *GFX, "--merge")
        assert (ran.status, unproved(ran)) == (1, [([guilty], "refuted")])
        assert set(ran.column("cached")) == {cached}


def test_a_pass_that_owes_a_wait_and_does_nothing_is_blamed(samples, waveproof, log):
    lines = (line for line in log.splitlines(keepends=True) if "S_WAITCNT" not in line)
    ran = waveproof("passes", samples.write("k.log", "".join(lines)), *GFX, "--merge")
    assert unproved(ran) == [(["si-insert-waitcnts"], "illegal")]


def test_no_step_goes_across_a_skipped_pass(samples, waveproof, log):
    path = samples.write("k.log", with_fault(log, "si-fold-operands", "12345", "12344"))
    ran = waveproof("passes", path, *GFX, "--merge", "--skip-pass", "si-fold-operands")
    assert ran.status == 0 and "si-fold-operands" not in flat(ran)


def test_a_kept_step_is_a_case_with_the_same_passes(samples, waveproof):
    path, kept = samples.write("x.log", samples.log()), samples.folder / "kept"
    waveproof("passes", path, *GFX, "--merge", "--keep", kept)
    ran = waveproof("batch", kept, "-j0", "--json")
    assert (ran.status, ran.column("passes")) == (0, [["machine-cse", "si-shrink-instructions"]])


def with_fault(log, guilty, old, new):
    earlier, heading, later = log.partition(f"({guilty})")
    assert old in later
    return earlier + heading + later.replace(old, new)


@pytest.mark.parametrize(
    ("source", "old", "new"),
    [
        (PRIORITY, "S_SETPRIO 2", "S_SETPRIO 0"),
        (SCRATCH, "S_LOAD_DWORDX4_IMM $sgpr4_sgpr5, 16", "S_LOAD_DWORDX4_IMM $sgpr4_sgpr5, 32"),
        (SCRATCH, "S_ADDC_U32 $sgpr5, 0", "S_ADDC_U32 $sgpr5, 1"),
        (KILL, "EXP_DONE 9,", "EXP_DONE 8,"),
    ],
    ids=["priority", "descriptor-load", "descriptor-offset", "null-export"],
)
def test_what_one_pass_may_change_unchecked_excuses_no_other(
    samples, waveproof, log_of, source, old, new
):
    log = log_of(source).partition("(amdgpu-wait-sgpr-hazards)")[0].rpartition("\n")[0]
    guilty = "si-pre-emit-peephole" if source is KILL else "postrapseudos"
    right = waveproof("passes", samples.write("k.log", log), *GFX, "--merge")
    path = samples.write("k.log", with_fault(log, guilty, old, new))
    each, merged = waveproof("passes", path, *GFX), waveproof("passes", path, *GFX, "--merge")
    assert right.status == 0
    assert [passes for passes, _ in unproved(each)] == [[guilty]]
    assert (merged.status, unproved(merged)) == (each.status, unproved(each))
