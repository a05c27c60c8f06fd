"""Finding the few functions that are worth checking pass by pass.

llc compiles a batch with no dumps, and each source runs against one late stage on a few waves. That
is a test and proves nothing. Nor is a difference a fault until some single pass is refuted.
"""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from verifier.batch import ends
from verifier.batch.jobs import Job, TargetName, TextPair, check_job
from verifier.batch.worker import describe
from verifier.contracts.finished import LAST_PASS
from verifier.driver.testing import Screened, WaveScreen, by_wave
from verifier.errors import InputError
from verifier.interp.wave import Wave
from verifier.llvm import pipeline
from verifier.llvm.llc import Failure
from verifier.llvm.loader import split_functions
from verifier.llvm.newer import with_changed_opcodes
from verifier.llvm.stages import Version, text_of
from verifier.mir.model import level_of
from verifier.reduce.judge import LlcPass
from verifier.results import Level, Options, Result

_FRAME = re.compile(r"^  stackSize: +[1-9]", re.MULTILINE)
_GAVE_UP = re.compile(r"^failedISel: +true", re.MULTILINE)
_TRIPLE = re.compile(r"^target triple.*\n", re.MULTILINE)
_PATIENCE = 3.0  # a whole batch takes llc a fraction of a second


def stop_for(last: Level, arguments: Sequence[str], random: Random) -> str:
    """Final code shows the most passes. Earlier code still has its value flags, which can be
    wrong with no harm yet."""
    stops = ["amdgpu-isel"] * 3
    if pipeline.enabled(arguments, "global-isel"):
        stops = ["instruction-select", "instruction-select", "legalizer"]
    has_final = last is Level.MACHINE and "-O0" not in arguments  # which spills, so has a frame
    return random.choice(stops + [LAST_PASS] * 5 * has_final)


@dataclass(frozen=True, slots=True)
class Screening:
    compiler: LlcPass
    target: TargetName
    options: Options
    levels: tuple[Level, Level]
    stop: str  # the pass whose output is run

    def arguments(self, path: Path) -> list[str]:
        given = self.compiler.command(str(path), self.target.load())
        return [*pipeline.without(given, "stop-before", "stop-after"), f"-stop-after={self.stop}"]

    def compiled(self, text: str, scratch: Path) -> list[Version] | Failure:
        (path := scratch / "input.ll").write_text(text, encoding="utf-8")
        patience = min(self.compiler.patience, _PATIENCE)
        request = pipeline.LlcInput(self.compiler.llc, str(path), scratch, patience, path.name)
        printed = pipeline.print_mir(request, self.arguments(path))
        return printed if isinstance(printed, Failure) else split_functions(printed, path.name)

    def run(
        self, text: str, stages: Sequence[Version], known: Sequence[Wave] = ()
    ) -> Iterator[Screened]:
        """One answer for each stage, whatever goes wrong with it."""
        target, loader, (first, last) = self.target.load(), self.target.loader(), self.levels
        screen = WaveScreen(target, replace(self.options, pass_name=None))
        if stages and not _TRIPLE.search(text):  # it settles where a kernel's arguments are
            text = "".join([*_TRIPLE.findall(text_of(stages[0].facts.module)), text])
        for stage in stages:
            if cause := self._obstacle(str(stage.text)):
                yield Screened(doubt=cause)
                continue
            selected = Version(stage.name, stage.file, 1, stage.facts.module, form="ir")
            source = replace(selected, text=text) if first is Level.IR else selected
            try:
                pair = loader.pair(source, selected if last is Level.IR else stage)
                yield screen(pair[0], with_changed_opcodes(pair[1], target)[0], known)
            except InputError as error:
                yield Screened(doubt=f"unreadable: {error.cause}")
            except Exception as error:
                yield Screened(doubt=describe(error))

    def _obstacle(self, stage: str) -> str | None:
        if self.stop == LAST_PASS:
            return "the final code has a stack frame" if _FRAME.search(stage) else None
        return "GlobalISel gave up" if _GAVE_UP.search(stage) else None

    def difference(self, text: str, name: str, known: Wave) -> Wave | None:
        """Of one function."""
        with tempfile.TemporaryDirectory(prefix="waveproof-") as scratch:
            stages = self.compiled(text, Path(scratch))
        own = [] if isinstance(stages, Failure) else [x for x in stages if x.name == name]
        return next((x.differing for x in self.run(text, own, [known])), None)


def first_to_differ(steps: Sequence[TextPair], wave: Wave) -> tuple[TextPair, Result] | None:
    """The first step whose output differs from the source on this wave, and the verdict on it."""
    if not steps:
        return None
    target = steps[0].target.load()
    screen = WaveScreen(target, replace(steps[0].options, pass_name=None, earlier_passes=()))
    for count, step in enumerate(steps, 1):
        if screen(*ends.from_source(steps[:count]).functions(), [wave], only=True).differing:
            before, after = step.functions()
            if level_of(before, after) is Level.MACHINE:
                return step, next(check_job(Job((step,)))).result
            return step, by_wave(before, after, target, step.options, wave)
    return None
