"""A reduced fault as files: the case, a lit test, and a text for a bug report."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from difflib import unified_diff
from pathlib import Path

from verifier.batch.cases import SETTINGS, SOURCE, case_for, case_text, write_case, write_files
from verifier.batch.dumps import write_dump
from verifier.batch.jobs import TextPair
from verifier.mir.model import Function
from verifier.mir.printer import format_body, format_function, format_instruction
from verifier.reduce.align import renamed_like, separate
from verifier.reduce.judge import Wrong
from verifier.reduce.search import Reduction
from verifier.report.listing import comparable_lines
from verifier.report.terminal import plain
from verifier.report.text import circumstances, input_lines, lanes
from verifier.results import Options, Result
from verifier.target.subtarget import Target

TEST, REPORT, WAVE = "test.mir", "report.md", "wave.json"

_VIRTUAL = re.compile(r"%(?!bb\.|subreg\.|stack\.|fixed-stack\.|ir\.)\w+")


def write_reduction(folder: Path, reduction: Reduction, target: Target, options: Options) -> None:
    """A source case if the source was reduced. Its pair is then in the counterexample file."""
    wrong = reduction.wrong
    case = replace(case_for(wrong.result, target, options), flags=reduction.flags)
    if reduction.is_of_source:
        case = replace(case, pass_name=None, earlier_passes=(), guilty=options.pass_name)
        write_files(folder, {SETTINGS: case_text(case)})
    else:
        write_case(folder, wrong.before, wrong.after, case)
    if wrong.result.counterexample:
        write_dump(
            folder / WAVE, TextPair.of(wrong.before, wrong.after, target, options), wrong.result
        )
    texts = {REPORT: bug_report(reduction, target), SOURCE: reduction.source}
    texts[TEST] = lit_test(reduction) if reduction.command else ""
    write_files(folder, {name: text for name, text in texts.items() if text})


def lit_test(reduction: Reduction) -> str:
    """A test that fails for as long as the pass gives this output."""
    wrong = reduction.wrong
    arguments = shlex.join(word.replace("%", "%%") for word in reduction.command)
    lines = [
        f"RUN: llc {arguments} -verify-machineinstrs -o - %s | FileCheck %s",
        "",
        f"{headline(wrong.result)}.",
        "The checks only rule out the wrong output. Once the pass is fixed, replace them with",
        "utils/update_mir_test_checks.py.",
        "",
        "CHECK-LABEL: {{^}}body:",
        *_checks(wrong),
    ]
    comment = "".join(f"# {plain(' '.join(line.split()))}".rstrip() + "\n" for line in lines)
    return f"{comment}\n{format_function(wrong.before, wrong.result.llvm)}"


def _checks(wrong: Wrong) -> Iterator[str]:
    """llc numbers the registers of one input the same way each time, so its text can be quoted."""
    old = {(item.opcode, item.operands) for item in wrong.before.instructions()}
    renamed = renamed_like(separate(wrong.before), separate(wrong.after))
    both = zip(wrong.after.instructions(), renamed.instructions(), strict=True)
    new = [item.text for item, like in both if (like.opcode, like.operands) not in old]
    example, violations = wrong.result.counterexample, wrong.result.violations
    blamed = example.parted[1] if example else violations[0].place
    if new:
        yield f"CHECK-NOT: {blamed.text if blamed and blamed.text in new else new[0]}"
        return
    for block in wrong.before.blocks:  # something was moved or lost, so all must stay in place
        yield f"CHECK: {{{{^ *}}}}bb.{block.number}"
        for instruction in block.instructions:
            operands = format_instruction(instruction).partition(instruction.opcode)[2]
            operands = _VIRTUAL.sub("{{%[a-z0-9_:]+}}", operands.partition(" :: ")[0])
            yield f"CHECK: {instruction.opcode}{operands.split(', implicit')[0]}"


def headline(result: Result) -> str:
    subject = result.pass_name or "The rewrite"
    if result.counterexample:
        return f"{subject} changes {result.counterexample.what} on {result.mcpu}"
    return f"{subject} makes illegal code on {result.mcpu} ({result.reason})"


def body_diff(before: Function, after: Function) -> list[str]:
    """The whole of both bodies, marked as in a unified diff."""
    if before.form == "ir":
        old, new = comparable_lines(before, after)
    else:
        after = renamed_like(separate(before), separate(after))
        old, new = ([x for x in format_body(f).splitlines() if x.strip()] for f in (before, after))
    return list(unified_diff(old, new, n=len(old), lineterm=""))[3:] or [f" {x}" for x in old]


def bug_report(reduction: Reduction, target: Target) -> str:
    wrong, result = reduction.wrong, reduction.wrong.result
    lines = [f"# [AMDGPU] {headline(result)}", ""]
    if reduction.command:
        command = shlex.join(["llc", *reduction.command, "-o", "-", TEST])
        lines += [f"With LLVM {result.llvm}:", "", *_fenced([command]), ""]
    if reduction.is_of_source:
        lines += _how_compiled(reduction, target)
    lines += [*_fenced(body_diff(wrong.before, wrong.after), "diff"), ""]
    if example := result.counterexample:
        where = "" if example.lane is None else f" in lane {example.lane}"
        wave = [f"EXEC = {example.exec:#x} (lanes {lanes(example.exec)} of {example.wave_size})"]
        wave += input_lines(example)
        lines += ["Take this wave:", "", *_fenced([*wave, *example.notes]), ""]
        lines += [f"Then {example.what}{where} should be {example.before}, and is {example.after}."]
        lines += [f"`waveproof replay {WAVE}` shows both runs step by step.", ""]
    for item in result.violations:
        lines += [f"This breaks the rule {item.rule}: {item.reason}.", ""]
        about = [f"{label}: {' '.join(words)}" for label, words in circumstances(item).items()]
        lines += [*_fenced([item.place.text, *about]), ""]
    if result.assumptions:
        lines += [f"Assumed: {'; '.join(result.assumptions)}.", ""]
    if result.unchecked:
        lines += [f"Not checked: {'; '.join(result.unchecked)}.", ""]
    lines.append("Found with waveproof's model of the ISA, and not run on a GPU.")
    return "".join(f"{plain(line)}\n" for line in lines)


def _how_compiled(reduction: Reduction, target: Target) -> list[str]:
    triple = ["-mtriple=amdgcn-amd-amdhsa"] * ("target triple" not in reduction.source)
    features = [f"-mattr={target.mattr}"] * bool(target.mattr)
    words = ["llc", *triple, f"-mcpu={target.mcpu}", *features, *reduction.flags, "-o", "-", SOURCE]
    return [
        *(*_fenced(reduction.source.splitlines(), "llvm"), ""),
        *(f"With LLVM {target.llvm}:", "", *_fenced([shlex.join(words)]), ""),
        *(f"This is what {reduction.wrong.result.pass_name} does:", ""),
    ]


def _fenced(lines: list[str], language: str = "") -> list[str]:
    longest = max((len(run) for line in lines for run in re.findall("`+", line)), default=0)
    fence = "`" * max(3, longest + 1)
    return [fence + language, *lines, fence]
