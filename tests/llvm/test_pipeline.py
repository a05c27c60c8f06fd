import re
from pathlib import Path

import pytest

from verifier.errors import InputError
from verifier.llvm.llc import find_llc, run_llc
from verifier.llvm.loader import Loader
from verifier.llvm.pipeline import LlcInput, compile_pipeline, run_passes, target_arguments

KERNEL = str(Path(__file__).parents[2] / "corpus/kernels/spmv.ll")


@pytest.mark.parametrize(
    ("installed", "chosen"),
    [
        ({"llc": 14, "llc-16": 16, "llc-19": 19}, 19),
        ({"llc": 21, "llc-19": 19}, 21),
        ({"llc": 99, "llc-19": 19}, 19),
        ({"llc": 99}, 99),
    ],
)
def test_the_newest_supported_llc_is_found(samples, monkeypatch, installed, chosen):
    for name, version in installed.items():
        samples.llc("", name, version)
    monkeypatch.setenv("PATH", str(samples.folder))
    assert find_llc().version == chosen


def test_no_usable_llc(samples, monkeypatch):
    old = samples.llc("", version=14)
    monkeypatch.setenv("PATH", str(samples.folder))
    for path, words in [(None, "--llc"), (str(old), "LLVM 14"), ("/no/llc", "not found")]:
        with pytest.raises(InputError, match=words):
            find_llc(path)


@pytest.mark.parametrize(
    ("script", "words", "rejected"),
    [
        ("echo 'LLVM ERROR: no registers'; kill -ABRT $$", "crashed.*no registers", False),
        ("echo 'llc: error: k.ll:1:1: expected type'; exit 1", "expected type", True),
        ("echo last words; exit 70", "status 70.*last words", False),
        ("exec sleep 60", "hung", False),
    ],
)
def test_failures_keep_llc_s_words(samples, script, words, rejected):
    patience = 0.2 if words == "hung" else 30
    failure = run_llc(find_llc(str(samples.llc(script))), [], samples.folder / "log", patience)
    assert re.search(words, failure.message)
    assert failure.rejected == rejected


def test_the_machine_verifier_is_dropped(samples):
    llc, log = find_llc(str(samples.llc('echo "$@"'))), samples.folder / "log"
    assert run_llc(llc, ["--verify-machineinstrs", "-O1", "-verify-machineinstrs=1"], log) is None
    assert log.read_text() == "-O1\n"


@pytest.mark.parametrize(
    ("text", "triple"),
    [
        ("define void @f()", ["-mtriple=amdgcn-amd-amdhsa"]),
        ("define amdgpu_ps void @f()", ["-mtriple=amdgcn-amd-amdpal"]),
        ('target triple = "amdgcn-mesa-mesa3d"', []),
    ],
)
def test_a_triple_is_added_only_where_none_is_given(samples, text, triple):
    arguments = target_arguments(str(samples.write("k.ll", text)), "gfx90a:xnack-", "+a")
    assert arguments == ["-mcpu=gfx90a", "-mattr=-xnack,+a", *triple]


@pytest.mark.parametrize(
    ("extra", "first"),
    [
        ([], "amdgpu-isel"),
        (["-enable-new-pm"], "amdgpu-isel"),
        (["-global-isel"], "instruction-select"),
    ],
)
def test_a_whole_pipeline(llc22, tmp_path, extra, first):
    compilation = compile_pipeline(
        LlcInput(find_llc(llc22), KERNEL, tmp_path), ["-mcpu=gfx900", *extra]
    )
    (history,) = compilation.histories
    found = [stage.pass_name for stage in history.stages]
    assert (compilation.failure, found[0]) == (None, first)
    assert found.index("si-lower-control-flow") < found.index("virtregrewriter")
    function = Loader().parse(history.stages[0].version)
    assert (function.ir.calling_convention, function.generic) == ("amdgpu_kernel", False)


def test_passes_over_mir_give_stages_only_where_something_changed(llc22, samples):
    text = samples.yaml(wide="V_AND_B32_e64 %0, %1", narrow="V_AND_B32_e32 %0, %1")
    path = str(samples.write("k.mir", text))
    request = LlcInput(find_llc(llc22), path, samples.folder)
    arguments = target_arguments(path, "gfx900", None)
    wide, narrow = run_passes(
        request, arguments, ["machine-cse", "si-shrink-instructions"]
    ).histories
    assert [stage.pass_name for stage in wide.stages] == [None, "si-shrink-instructions"]
    assert len(narrow.stages) == 1
    assert (
        Loader().parse(wide.stages[1].version).blocks[0].instructions[2].opcode == "V_AND_B32_e32"
    )


def test_dumps_of_mir_keep_its_float_mode(llc22, samples):
    info = "machineFunctionInfo:\n  mode:\n    ieee: false\nbody:"
    path = str(samples.write("k.mir", samples.yaml(f=samples.ORIGINAL).replace("body:", info)))
    arguments = target_arguments(path, "gfx900", None, ["-start-after=machine-cse"])
    (history,) = compile_pipeline(
        LlcInput(find_llc(llc22), path, samples.folder), arguments
    ).histories
    assert history.stages[0].pass_name is None
    assert Loader().parse(history.stages[-1].version).info["mode"]["ieee"] is False


@pytest.mark.parametrize("status", [0, 1])
def test_more_output_than_a_pipe_holds_arrives_whole(samples, status):
    script = f"seq 600000 >&2; echo last; exit {status}"
    log = samples.folder / "log"
    failure = run_llc(find_llc(str(samples.llc(script))), [], log)
    assert (failure is None) == (status == 0)
    assert log.read_text().split() == [*map(str, range(1, 600001)), "last"]
