"""One batch of generated functions: one file for llc, and a check of each function that changed."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from verifier.batch.compilations import steps_of
from verifier.batch.jobs import Job, TargetName, TextPair, check_job
from verifier.contracts.finished import LAST_PASS
from verifier.errors import InputError
from verifier.hunt.builder import GeneratedFunction, file_of
from verifier.hunt.ir.mutation import Seed
from verifier.hunt.ir.programs import program
from verifier.hunt.recipes import RECIPES
from verifier.hunt.screening import Screening, first_to_differ
from verifier.interp.wave import Wave
from verifier.llvm import names, pipeline
from verifier.llvm.llc import Failure, run_llc
from verifier.llvm.stages import History, read_text
from verifier.reduce.judge import LlcPass
from verifier.results import Level, Options, Result, Verdict

EVERY_PASS = "all"

_CULPRIT = re.compile(r"(?:- function: +|(?:on|in) function '?@?)(f\d+(?:\.mutant)?)")
_MEMORY_LIMIT = 4096
_UNBLAMED = "the code differs from its source in a way that no single pass is to blame for"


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
    levels: tuple[Level, Level] = (Level.MACHINE, Level.MACHINE)  # the first and the last to check
    mutated: Seed | None = None
    stop: str | None = None  # the pass whose output is screened; None to check every rewrite

    @property
    def screening(self) -> Screening:
        return Screening(self.compiler, self.target, self.options, self.levels, self.stop or "")

    def samples(self) -> list[GeneratedFunction]:
        target, pass_name = self.target.load(), self.compiler.pass_name
        randoms = {f"f{n}": Random(f"{self.seed} {pass_name} {n}") for n in self.numbers}
        if self.mutated:
            return self.mutated.mutants(randoms)
        if self.recipe is None:
            short = self.levels[0] is not Level.MACHINE
            return [program(name, random, target, short) for name, random in randoms.items()]
        recipe = RECIPES[pass_name][self.recipe]
        return [recipe.sample(name, target, random) for name, random in randoms.items()]


@dataclass(frozen=True, slots=True)
class Checked:
    result: Result
    pair: TextPair | None = None  # if it is wrong
    source: str = ""  # and the IR that it came from,
    arguments: tuple[str, ...] = ()  # with llc's arguments but for the target
    wave: Wave | None = None  # on which screening saw it


@dataclass(frozen=True, slots=True)
class NoAlarm:
    """A function that was screened, and showed no fault."""

    doubt: str | None = None  # why that says nothing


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


def level_of_pass(compiler: LlcPass) -> Level:
    if names.selects(compiler.pass_name):
        return Level.SELECTION
    with tempfile.TemporaryDirectory(prefix="waveproof-") as scratch:
        arguments = ["-mtriple=amdgcn-amd-amdhsa", "-O3", *compiler.arguments, "-o", "-"]
        log = Path(scratch) / "log"
        run_llc(compiler.llc, [*arguments, "-debug-pass=Arguments"], log, compiler.patience)
        early, late = names.listed(log.read_bytes())
    return Level.IR if compiler.pass_name in set(early) - set(late) else Level.MACHINE


def run_batch(batch: Batch) -> Iterator[Checked | Failed | NoAlarm]:
    """Runs in a worker."""
    waiting = [batch.samples()]
    while waiting:
        samples = waiting.pop()
        with tempfile.TemporaryDirectory(prefix="waveproof-") as scratch:
            answers, failed = (_screen if batch.stop else _check_all)(batch, samples, Path(scratch))
            if failed and len(samples) > 1:
                waiting += filter(None, _split(samples, Path(scratch)))
                continue
            yield from answers
        if failed:
            yield failed


_Answers = tuple[Iterable[Checked | NoAlarm], Failed | None]


def _check_all(batch: Batch, samples: list[GeneratedFunction], scratch: Path) -> _Answers:
    """What llc printed before it failed may show the pass that is to blame."""
    histories, failed = compile_batch(batch, samples, scratch)
    sources = {sample.name: sample for sample in samples}
    own = (history for history in histories if history.name in sources)
    return (x for each in own for x in _check(batch, each, sources[each.name])), failed


def _screen(batch: Batch, samples: list[GeneratedFunction], scratch: Path) -> _Answers:
    screening, text = batch.screening, file_of(samples)
    stages = screening.compiled(text, scratch)
    if isinstance(stages, Failure):
        arguments = tuple(screening.arguments(scratch / "input.ll"))
        return (), Failed(stages.message, text, "input.ll", arguments, not stages.rejected)
    sources = {sample.name: sample for sample in samples}
    stages = [stage for stage in stages if stage.name in sources]

    def answers() -> Iterator[Checked | NoAlarm]:
        for stage, (wave, doubt) in zip(stages, screening.run(text, stages), strict=True):
            found = wave and blame(batch, sources[stage.name], wave)
            yield found or NoAlarm(_UNBLAMED if wave else doubt)

    return answers(), None


def blame(batch: Batch, sample: GeneratedFunction, wave: Wave) -> Checked | None:
    """The pass after which a function first differs from its source, with its verdict."""
    with tempfile.TemporaryDirectory(prefix="waveproof-") as scratch, suppress(InputError):
        last = batch.levels[1] if batch.stop == LAST_PASS else Level.SELECTION
        shorter = replace(batch, levels=(batch.levels[0], last))
        histories = compile_batch(shorter, [sample], Path(scratch))[0]
        steps = [x for each in histories if each.name == sample.name for x in _steps(batch, each)]
        found = first_to_differ(steps, wave)
        if found and found[1].verdict is not Verdict.PROVED:
            return replace(_checked(batch, *found, sample), wave=wave)
    return None


def _split(
    samples: list[GeneratedFunction], scratch: Path
) -> tuple[list[GeneratedFunction], list[GeneratedFunction]]:
    """llc stops at the first function that it fails on, and as a rule it says which."""
    logs = "".join(read_text(str(path)) for path in sorted(scratch.glob("llc*.[el]*")))
    blamed = set(_CULPRIT.findall(logs)[-1:])
    if not any(sample.name in blamed for sample in samples):
        blamed = {sample.name for sample in samples[: len(samples) // 2]}
    return [s for s in samples if s.name not in blamed], [s for s in samples if s.name in blamed]


def compile_batch(
    batch: Batch, samples: list[GeneratedFunction], scratch: Path
) -> tuple[list[History], Failed | None]:
    compiler, text = batch.compiler, file_of(samples)
    path = scratch / ("input.ll" if batch.recipe is None else "input.mir")
    path.write_text(text)
    first, last = batch.levels
    request = pipeline.LlcInput(
        compiler.llc, str(path), scratch, compiler.patience, path.name, first
    )
    arguments = compiler.command(str(path), batch.target.load())
    if batch.recipe is None:
        compiled = pipeline.compile_pipeline(request, pipeline.ending_at(last, arguments))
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


def _steps(batch: Batch, history: History) -> tuple[TextPair, ...]:
    wanted, (first, last) = batch.compiler.pass_name, batch.levels
    return tuple(
        TextPair(
            old.version,
            new.version,
            batch.target,
            replace(batch.options, pass_name=new.pass_name, earlier_passes=new.earlier_passes),
        )
        for level, old, new in steps_of(history, first)
        if new.pass_name and wanted in (new.pass_name, EVERY_PASS) and level.includes(last)
    )


def _check(batch: Batch, history: History, sample: GeneratedFunction) -> Iterator[Checked]:
    pairs = _steps(batch, history)
    for pair, answer in zip(pairs, check_job(Job(pairs, _MEMORY_LIMIT)), strict=True):
        if answer.error and batch.options.assume:
            raise answer.error
        yield _checked(batch, pair, answer.result, sample)


def _checked(batch: Batch, pair: TextPair, result: Result, sample: GeneratedFunction) -> Checked:
    if result.verdict.wrong or (batch.undecided and result.verdict != Verdict.PROVED):
        source = "" if sample.document else file_of([sample])
        return Checked(result, pair.inline(), source, batch.compiler.arguments)
    return Checked(result)
