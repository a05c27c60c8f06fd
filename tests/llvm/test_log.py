import subprocess

import pytest

from verifier.errors import InputError
from verifier.llvm.log import index_log, read_stages
from verifier.llvm.names import canonical

ISEL_INPUT = """\
*** Final LLVM Code input to ISel ***
 (function: {name})
; ModuleID = 'k.ll'
target triple = "{triple}"

define internal void @f(ptr noalias %0) #0 {{
  store i32 0, ptr %0, !tbaa !0
  ret void
}}

attributes #0 = {{ norecurse "target-cpu"="gfx90a" }}

!0 = !{{}}
"""
MODULE = ISEL_INPUT.format(name="f", triple="amdgcn-amd-amdhsa")


def stages(samples, text):
    return list(read_stages(str(samples.write("x.log", text))))


def passes(samples, text):
    return [[name for name, _ in function] for function in stages(samples, text)]


def test_stages_keep_their_lines_and_share_unchanged_instructions(samples):
    text = "warning: something\n" + samples.log()
    ((_, first), (_, second), (_, third)) = stages(samples, text)[0]
    for function in (first, second, third):
        block = function.blocks[0]
        assert text.split("\n")[block.lines[2] - 1].strip() == block.instructions[2].text
    assert first.blocks[0].instructions[0] is third.blocks[0].instructions[0]


def test_interleaved_functions_and_a_pass_that_runs_twice(samples):
    steps = [
        ("amdgpu-isel", samples.ORIGINAL),
        ("si-wqm", samples.RIGHT),
        ("si-wqm", samples.WRONG),
    ]
    text = "".join(samples.dump(*step, function=name) for step in steps for name in "fg")
    assert passes(samples, text) == [["amdgpu-isel", "si-wqm", "si-wqm"]] * 2


def test_a_second_compilation_of_a_name_is_not_a_rewrite_of_the_first(samples):
    assert len(passes(samples, samples.log() + samples.log())) == 2


@pytest.mark.parametrize(
    "heading",
    [
        "# *** IR Dump After SI Fold Operands (si-fold-operands) ***:",
        "; *** IR Dump After SIFoldOperandsPass on f ***",
        "*** IR Dump After SIFoldOperandsPass on f ***",
        "; *** IR Dump After 41-SIFoldOperandsPass on f ***",
    ],
)
def test_headings_of_both_pass_managers(samples, heading):
    text = samples.dump("amdgpu-isel", samples.ORIGINAL)
    text += samples.dump("", samples.RIGHT, heading=heading)
    assert passes(samples, text) == [["amdgpu-isel", "si-fold-operands"]]


def test_slot_indexes_alone_are_no_change(samples):
    plain = samples.dump("machine-cse", samples.ORIGINAL)
    indexed = plain.replace("\nbb.0", "\n0B\tbb.0").replace("\n  %", "\n16B\t  %")
    indexed = indexed.replace("\n  live", "\n\t  live").replace("\n  S_", "\n64B\t  S_")
    text = samples.dump("amdgpu-isel", samples.ORIGINAL) + indexed + plain
    assert passes(samples, text) == [["amdgpu-isel"]]


def test_other_output_is_passed_over(samples):
    verifier = samples.dump("", samples.WRONG, heading="# After Greedy Register Allocator")
    omitted = "*** IR Dump After Sinking (machine-sink) on f omitted because no change ***\n"
    text = samples.log().replace("  S_ENDPGM", "k.cl:3:1: warning: unused\n  S_ENDPGM")
    text = (text + verifier + omitted + verifier).replace("\n", "\r\n")
    (found,) = stages(samples, text)
    assert [name for name, _ in found] == ["amdgpu-isel", "machine-cse", "si-shrink-instructions"]
    assert len(found[-1][1].blocks[0].instructions) == 4


def test_host_functions_are_told_apart(samples):
    host = samples.dump("x86-isel", samples.ORIGINAL) + samples.dump("machine-cse", samples.WRONG)
    log = index_log(str(samples.write("x.log", host + samples.log())))
    assert [history.foreign for history in log.histories] == [True, False]


def test_a_change_that_no_dump_explains_is_blamed_on_no_pass(samples):
    before = "# *** IR Dump Before Sinking (machine-sink) ***:"
    text = samples.log() + samples.dump("", samples.WRONG, heading=before)
    assert passes(samples, text)[0][-1] is None


def test_a_cut_dump_is_not_a_stage(samples):
    log = index_log(str(samples.write("x.log", samples.log().rpartition("  S_ENDPGM")[0])))
    assert [stage.pass_name for stage in log.histories[0].stages] == ["amdgpu-isel", "machine-cse"]
    assert log.damage == [
        "the log is cut or mixed up in the dump after si-shrink-instructions (line 25)"
    ]


def test_frame_lowering_is_a_stage_even_when_it_prints_nothing(samples):
    text = samples.dump("virtregrewriter", samples.ORIGINAL)
    text += samples.dump("postrapseudos", samples.RIGHT)
    (history,) = index_log(str(samples.write("x.log", text))).histories
    found = [(stage.pass_name, stage.silent) for stage in history.stages[1:]]
    assert found == [("prologepilog", True), ("postrapseudos", False)]


def test_the_selected_ir_gives_every_fact(samples):
    ir = stages(samples, MODULE + samples.log())[0][0][1].ir
    assert (ir.linkage, ir.attributes["target-cpu"]) == ("internal", "gfx90a")
    assert "store" in ir.body and ir.module.metadata


def test_earlier_ir_gives_only_the_signature(samples):
    earlier = "*** IR Dump After Inliner (inline) ***" + MODULE.partition("(function: f)")[2]
    ir = stages(samples, earlier + samples.log())[0][0][1].ir
    assert (ir.linkage, ir.attributes["target-cpu"]) == ("internal", "gfx90a")
    assert "store" not in ir.body and not ir.module.metadata


def test_a_function_dumped_alone_gives_its_keywords(samples):
    alone = "*** IR Dump After Sink (sink) ***\n; Function Attrs: norecurse nounwind\n"
    alone += (
        "define internal amdgpu_gfx void @f(i32 %0) local_unnamed_addr #0 !x !3 {\n  ret void\n}\n"
    )
    ir = stages(samples, alone + samples.log())[0][0][1].ir
    assert (ir.linkage, ir.calling_convention) == ("internal", "amdgpu_gfx")
    assert "norecurse" in ir.attributes


@pytest.mark.parametrize(
    ("text", "mcpu", "llvm"),
    [
        ('AMD clang version 17.0.0\n "clang" "-cc1" "-target-cpu" "gfx90a" "-O2"\n', "gfx90a", 17),
        ('\t.amdgcn_target "amdgcn-amd-amdhsa--gfx1030"\n', "gfx1030", None),
        ("hipcc --offload-arch=gfx90a --offload-arch=gfx1100 k.hip\n", None, None),
    ],
)
def test_the_target_is_recovered_only_where_it_is_certain(samples, text, mcpu, llvm):
    log = index_log(str(samples.write("x.log", text + samples.log())))
    assert (log.mcpu, log.llvm) == (mcpu, llvm)


def test_unreadable_and_empty_logs(samples):
    assert index_log(str(samples.write("empty.log", ""))).histories == []
    with pytest.raises(InputError):
        index_log(str(samples.folder / "missing.log"))


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ("SIFoldOperandsPass", "si-fold-operands"),
        ("prolog-epilog", "prologepilog"),
        ("greedy<sgpr>", "greedy"),
        ("RequireAnalysisPass<llvm::LiveVariablesAnalysis, llvm::MachineFunction>", "livevars"),
        ("my-new-pass", "my-new-pass"),
    ],
)
def test_pass_names(given, name):
    assert canonical(given) == name


def test_unnamed_functions_get_their_own_ir(samples, llc22):
    source = samples.write(
        "k.ll",
        "define i32 @0(i32 %a) {\n ret i32 %a\n}\n"
        "define amdgpu_gfx void @1(i1 %c, ptr %p) {\n br i1 %c, label %1, label %2\n"
        "1:\n store i32 1, ptr %p\n br label %2\n2:\n ret void\n}\n",
    )
    flags = ["-print-changed=quiet", "-print-isel-input", "-print-module-scope", "-o", "-"]
    command = [llc22, "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900", *flags, source]
    found = stages(samples, subprocess.run(command, capture_output=True, text=True).stderr)
    blocks = {first.ir.calling_convention: len(first.blocks) for (_, first), *_ in found}
    assert blocks == {"ccc": 1, "amdgpu_gfx": 3}


@pytest.mark.parametrize(
    ("flags", "shown"),
    [
        (["-print-changed"], True),
        (["-print-changed=quiet"], False),
        (["-print-changed", "-filter-passes=amdgpu-isel,post-RA-hazard-rec"], False),
    ],
)
def test_a_heading_alone_is_a_stage_if_no_change_was_hidden(samples, llc22, flags, shown):
    source = samples.write("k.ll", "define i32 @f(i32 %a) {\n ret i32 %a\n}\n")
    command = [llc22, "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900", *flags, "-o", "-", source]
    log = samples.write("k.log", subprocess.run(command, capture_output=True, text=True).stderr)
    (history,) = index_log(str(log)).histories
    silent = [stage.pass_name for stage in history.stages if stage.silent]
    assert ("post-RA-hazard-rec" in silent) == shown
