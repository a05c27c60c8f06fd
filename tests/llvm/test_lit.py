import pytest

from verifier.llvm.lit import read_runs

TARGET = ("-mtriple=amdgcn", "-mcpu=gfx900")
LLC = "llc -mtriple=amdgcn -mcpu=gfx900"


def test_continuations_and_several_targets():
    first, second = read_runs(
        f"# RUN: {LLC} -verify-machineinstrs \\\n"
        "# RUN:   -run-pass si-fold-operands,dead-mi-elimination -o - %s | FileCheck %s\n"
        "# CHECK: x\n"
        "# RUN: llc --mcpu gfx1100 -run-pass=greedy -run-pass=virtregrewriter %s -o - 2>&1 | wc\n"
    )
    assert (first.line, first.arguments) == (1, TARGET)
    assert first.passes == ("si-fold-operands", "dead-mi-elimination")
    assert (second.line, second.arguments) == (4, ("-mcpu=gfx1100",))
    assert second.passes == ("greedy", "virtregrewriter")


def test_new_pass_manager_lists():
    (run,) = read_runs(f"# RUN: {LLC} -passes='require<live-vars>,machine-function(a,b<x;y>)' %s")
    assert (run.passes, run.new_manager) == (("require<live-vars>", "a", "b<x;y>"), True)


def test_a_stretch_of_the_pipeline():
    (run,) = read_runs(f"; RUN: {LLC} -mattr -xnack -start-before=a -stop-after b < %s > %t 2>%t.e")
    assert run.arguments == (*TARGET, "-mattr=-xnack", "-start-before=a", "-stop-after=b")
    assert (run.skip, run.passes) == (None, ())


def test_nothing_but_llc_s_options_is_kept():
    line = f"; RUN: {LLC} -o out.s -pass-remarks-output=x -save-stats -split-dwarf-file y < %s"
    line += "; touch z && ls"
    assert read_runs(line)[0].arguments == TARGET


def test_each_llc_of_a_line_is_a_run():
    runs = read_runs(f"; RUN: rm -f %t && {LLC} %s | wc && {LLC} -O0 %s; not {LLC} -O9 %s")
    found = [(run.line, run.arguments, run.skip) for run in runs]
    assert found == [(1, TARGET, None), (1, (*TARGET, "-O0"), None), (1, (), "expected failure")]


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (f"not --crash {LLC} %s", "expected failure"),
        (f"{LLC} %s\n; XFAIL: *", "expected failure"),
        (f"{LLC} -global-isel=0 %s", None),
        (f"{LLC} -global-isel=False %s", None),
        (f"{LLC} -global-isel=FALSE %s", None),
        (f"{LLC} %s\n; XFAIL: !amdgpu-registered-target", None),
        (f"{LLC} %s\n; XFAIL: target={{{{.*}}}}-aix{{{{.*}}}}", None),
        (f"{LLC} %s\n; XFAIL: asserts && amdgpu-registered-target", None),
        (f"{LLC} %s\n; XFAIL: !asserts", None),
        (f"{LLC} %s\n; XFAIL: (", None),
        (
            f"{LLC} %s\n; XFAIL: a, \\\n; XFAIL: !(b && !amdgpu)",
            "expected failure",
        ),
        (f"{LLC} %s\n; END.\n; XFAIL: *\n; RUN: opt %s", None),
        (f"env X=1 {LLC} %s", "another command runs llc"),
        (f"{LLC} %s -o - | llc -x mir", "llc reads another tool's output"),
        (f"{LLC} -mattr=+a -mattr=-a %s\n; RUN: {LLC} -mattr=-a -mattr=+a %s", None),
        (
            f"{LLC} -O1 %s\n; RUN: llc -O1 {LLC[4:]} %s",
            "same passes and target as an earlier RUN line",
        ),
        ("opt -S %s", "other tool"),
        (f"opt -S %s | {LLC}", "llc reads another tool's output"),
        (f"{LLC} %t.bc", "llc does not read the test itself"),
        (f"{LLC} @options %s", "llc does not read the test itself"),
        (f"{LLC} -load=plugin.so %s", "llc loads a plugin or compiles nothing"),
        (f"{LLC} -mattr=%{{features}} %s", "an argument needs a lit substitution"),
        ("llc -mtriple=r600 %s", "not an AMDGCN target"),
        (f"{LLC} -run-pass=none %s", "no machine pass runs"),
        (f"{LLC} 'unclosed %s", "unreadable RUN line"),
        (f"{LLC} %s\n; RUN: {LLC} < %s | cat", "same passes and target as an earlier RUN line"),
    ],
)
def test_skips(command, reason):
    assert read_runs(f"; RUN: {command}")[-1].skip == reason
