"""One batch of generated functions: one file for llc, and a check of each function that changed."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from verifier.batch.jobs import Job, TargetName, TextPair, check_job
from verifier.hunt.builder import GeneratedFunction, file_of
from verifier.hunt.programs import program
from verifier.hunt.recipes import RECIPES
from verifier.llvm import names, pipeline
from verifier.llvm.llc import run_llc
from verifier.llvm.stages import History, read_text
from verifier.reduce.judge import LlcPass
from verifier.results import Options, Result, Verdict

EVERY_PASS = "all"

_CULPRIT = re.compile(r"(?:- function: +|(?:on|in) function '?@?)(f\d+)")
_MEMORY_LIMIT = 4096


@dataclass(frozen=True, slots=True)
class Batch:
    """Function `n` depends on the seed, the pass, the target and `n` alone."""

    compiler: LlcPass
    target: TargetName
    options: Options
    recipe: int | None  # which of the pass's; None for IR
    seed: int
    numbers: range
    undecided: bool = False  # hand back those pairs too

    def samples(self) -> list[GeneratedFunction]:
        target, pass_name, samples = self.target.load(), self.compiler.pass_name, []
        for number in self.numbers:
            name, random = f"f{number}", Random(f"{self.seed} {pass_name} {number}")
            if self.recipe is None:
                samples.append(program(name, random, target.wave_size))
            else:
                samples.append(RECIPES[pass_name][self.recipe].sample(name, target, random))
        return samples


@dataclass(frozen=True, slots=True)
class Checked:
    result: Result
    pair: TextPair | None = None  # if it is wrong
    source: str = ""  # and the IR that it came from


@dataclass(frozen=True, slots=True)
class Failed:
    """A function that llc did not get through."""

    message: str
    text: str
    file: str  # a name for it
    arguments: tuple[str, ...]
    crashed: bool  # else llc refused to read it


def has_pass(compiler: LlcPass) -> bool:
    with tempfile.TemporaryDirectory(prefix="waveproof-") as scratch:
        arguments = ["-mtriple=amdgcn", f"-run-pass={compiler.pass_name}", "-x", "mir", "-o", "-"]
        failure = run_llc(compiler.llc, arguments, Path(scratch) / "log", compiler.patience)
    return failure is None or "is not registered" not in failure.message


def run_batch(batch: Batch) -> Iterator[Checked | Failed]:
    """Runs in a worker."""
    with tempfile.TemporaryDirectory(prefix="waveproof-") as scratch:
        waiting = [batch.samples()]
        while waiting:
            samples = waiting.pop()
            histories, failed = _compile(batch, samples, Path(scratch))
            if failed and len(samples) > 1:
                waiting += filter(None, _split(samples, Path(scratch)))
                continue
            # What llc printed before it failed may show the pass that is to blame.
            sources = {sample.name: sample for sample in samples}
            for history in histories:
                yield from _check(batch, history, sources[history.name])
            if failed:
                yield failed


def _split(
    samples: list[GeneratedFunction], scratch: Path
) -> tuple[list[GeneratedFunction], list[GeneratedFunction]]:
    """llc stops at the first function that it fails on, and as a rule it says which."""
    logs = "".join(read_text(str(path)) for path in sorted(scratch.glob("llc.[el]*")))
    blamed = set(_CULPRIT.findall(logs)[-1:])
    if not any(sample.name in blamed for sample in samples):
        blamed = {sample.name for sample in samples[: len(samples) // 2]}
    return [s for s in samples if s.name not in blamed], [s for s in samples if s.name in blamed]


def _compile(
    batch: Batch, samples: list[GeneratedFunction], scratch: Path
) -> tuple[list[History], Failed | None]:
    compiler, text = batch.compiler, file_of(samples)
    path = scratch / ("input.ll" if batch.recipe is None else "input.mir")
    path.write_text(text)
    request = pipeline.LlcInput(compiler.llc, str(path), scratch, compiler.patience, path.name)
    arguments = compiler.command(str(path), batch.target.load())
    if batch.recipe is None:
        compiled = pipeline.compile_pipeline(request, arguments)
    else:
        compiled = pipeline.run_passes(request, arguments, [compiler.pass_name])
        arguments.append(f"-run-pass={compiler.pass_name}")
    failure = compiled.failure
    if failure is None:
        return compiled.histories, None
    if batch.recipe is None and len(samples) == 1:  # its message was lost among the dumps
        failure = request.run(arguments, "llc.out", "llc.err") or failure
    crashed = bool(compiled.histories) or (batch.recipe is None and not failure.rejected)
    return compiled.histories, Failed(failure.message, text, path.name, tuple(arguments), crashed)


def _check(batch: Batch, history: History, sample: GeneratedFunction) -> Iterator[Checked]:
    wanted = batch.compiler.pass_name
    pairs = tuple(
        TextPair(
            old.version, new.version, batch.target, replace(batch.options, pass_name=new.pass_name)
        )
        for old, new in zip(history.stages, history.stages[1:], strict=False)
        if new.pass_name
        and wanted in (new.pass_name, EVERY_PASS)
        and not names.selects(new.pass_name)
    )
    for pair, answer in zip(pairs, check_job(Job(pairs, _MEMORY_LIMIT)), strict=True):
        if answer.error and batch.options.assume:
            raise answer.error
        if answer.result.verdict.wrong or (
            batch.undecided and answer.result.verdict != Verdict.PROVED
        ):
            yield Checked(
                answer.result, pair.inline(), "" if sample.document else file_of([sample])
            )
        else:
            yield Checked(answer.result)
