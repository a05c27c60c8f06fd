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


@pytest.fixture
def log(samples, llc22):
    flags = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-print-after-all", "-o", "-"]
    command = [llc22, *flags, samples.write("k.ll", IR)]
    return subprocess.run(command, capture_output=True, text=True).stderr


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
    earlier, heading, later = log.partition(f"({guilty})")
    path = samples.write("k.log", earlier + heading + later.replace("12345", "12344"))
    for cached in (False, True):
        ran = waveproof("passes", path, *GFX, "--merge")
        assert (ran.status, unproved(ran)) == (1, [([guilty], "refuted")])
        assert set(ran.column("cached")) == {cached}


def test_a_pass_that_owes_a_wait_and_does_nothing_is_blamed(samples, waveproof, log):
    lines = (line for line in log.splitlines(keepends=True) if "S_WAITCNT" not in line)
    ran = waveproof("passes", samples.write("k.log", "".join(lines)), *GFX, "--merge")
    assert unproved(ran) == [(["si-insert-waitcnts"], "illegal")]


def test_no_step_goes_across_a_skipped_pass(samples, waveproof, log):
    earlier, heading, later = log.partition("(si-fold-operands)")
    path = samples.write("k.log", earlier + heading + later.replace("12345", "12344"))
    ran = waveproof("passes", path, *GFX, "--merge", "--skip-pass", "si-fold-operands")
    assert ran.status == 0 and "si-fold-operands" not in flat(ran)


def test_a_kept_step_is_a_case_with_the_same_passes(samples, waveproof):
    path, kept = samples.write("x.log", samples.log()), samples.folder / "kept"
    waveproof("passes", path, *GFX, "--merge", "--keep", kept)
    ran = waveproof("batch", kept, "-j0", "--json")
    assert (ran.status, ran.column("passes")) == (0, [["machine-cse", "si-shrink-instructions"]])
