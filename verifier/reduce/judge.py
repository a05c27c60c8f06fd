"""Whether an edited draft still shows the fault that the reduction began with.

A draft is judged as the text that would be written, printed and read back.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from verifier.budget import Budget
from verifier.contracts.prepare import prepare
from verifier.driver.checker import check_pair, instructions_differ
from verifier.errors import InputError, Undecided
from verifier.flow.cfg import structure
from verifier.interp.machine import End, Limits
from verifier.interp.replay import replay
from verifier.interp.trial import Bench
from verifier.interp.wave import from_json
from verifier.legality.lint import lint
from verifier.llvm import names, pipeline
from verifier.llvm.llc import Failure, Llc
from verifier.llvm.stages import read_text
from verifier.mir.model import Function
from verifier.mir.printer import format_function
from verifier.mir.reader import Parser
from verifier.mir.syntax import parse_instruction
from verifier.reduce.edits import Draft
from verifier.results import Options, Place, Result, Verdict
from verifier.search.waves.explore import search
from verifier.target.subtarget import Target
from verifier.terms.node import TermContext

_FIRST_WAVES = 3
_PARTICULARS = re.compile(r"[%$@][\w.]+|\b0x[0-9a-f]+\b|\d+")
_NUMBER = re.compile(r"0x[0-9a-f]+")


@dataclass(frozen=True, slots=True)
class Wrong:
    """A pair and its verdict, which is `refuted` or `illegal`."""

    before: Function
    after: Function
    result: Result


@dataclass(frozen=True, slots=True)
class FaultKind:
    """What a reduction must keep of a fault."""

    verdict: Verdict
    rule: str = ""  # that makes it illegal
    what: str = ""  # the thing that differs, without registers and numbers
    outcome: str = ""  # what AFTER has there, if it is not just another number

    @classmethod
    def of(cls, result: Result) -> FaultKind:
        example = result.counterexample
        if example is None:
            return cls(result.verdict, result.reason.partition(":")[0])
        outcome = "" if _NUMBER.fullmatch(example.after) else _PARTICULARS.sub("_", example.after)
        outcome = "undefined" if "undefined" in outcome else outcome
        return cls(result.verdict, "", _PARTICULARS.sub("_", example.what), outcome)


@dataclass(frozen=True, slots=True)
class LlcPass:
    """One pass of one llc."""

    llc: Llc
    pass_name: str
    arguments: tuple[str, ...] = ()
    patience: float = 60.0

    def command(self, path: str, target: Target) -> list[str]:
        """llc's arguments for a file, but for the pass."""
        return pipeline.target_arguments(path, target.mcpu, target.mattr or None, self.arguments)

    def run(self, text: str, target: Target, scratch: Path, pass_name: str = "") -> str | Failure:
        """The MIR that the pass makes of `text`. llc verifies what it reads."""
        source, output = scratch / "input.mir", scratch / "output.mir"
        source.write_text(text, encoding="utf-8")
        output.write_text("")
        arguments = [*self.command(str(source), target), f"-run-pass={pass_name or self.pass_name}"]
        request = pipeline.LlcInput(self.llc, str(source), scratch, self.patience, "input")
        return request.run(arguments, output.name, "llc.err") or read_text(str(output))


def _read(text: str, file: str, name: str) -> Function:
    functions = Parser().parse_text(text, file)
    return next((function for function in functions if function.name == name), functions[0])


def reread(function: Function, file: str, target: Target) -> Function:
    return _read(format_function(function, target.llvm), file, function.name)


def opcode_at(place: Place | None) -> str:
    try:
        return parse_instruction(place.text).opcode if place else ""
    except InputError:
        return ""


class Judge:
    """With a compiler a draft is BEFORE alone, and AFTER is what the pass makes of it."""

    def __init__(
        self,
        start: Wrong,
        target: Target,
        options: Options,
        compiler: LlcPass | None,
        scratch: Path,
    ) -> None:
        self.target, self.compiler, self.scratch = target, compiler, scratch
        self.options = replace(options, timeout=min(options.timeout, 2 + 4 * start.result.seconds))
        self.kind = FaultKind.of(start.result)
        self.rules = {violation.rule for violation in start.result.violations}
        self.diagnoses = set(start.result.hazards)
        self.excused = self._broken(start.before)
        self.tried = 0
        self.example = start.result.counterexample
        self.steps = 200  # that a run may take
        if self.example:
            run = replay(start.before, start.after, target, options, self.example.wave)
            self.steps += 2 * max(len(run.before), len(run.after))
        self._rejected: set[tuple[str, ...]] = set()

    def wrong(self, draft: Draft, like: Wrong | None = None) -> Wrong | None:
        """`like` is for an edit that treats the versions differently, and so could plant a fault of
        its own: the very wave that refutes `like` must then show the very same difference."""
        texts = tuple(format_function(function, self.target.llvm) for function in draft)
        if texts in self._rejected:
            return None
        self.tried += 1
        try:
            found = self._check(texts, draft[0].name, like)
        except (InputError, Undecided):
            found = None
        if found is None:
            self._rejected.add(texts)
        return found

    def as_printed(self, before: Function) -> Wrong | None:
        """The pair in llc's own words: it renumbers registers and adds operands as it reads."""
        assert self.compiler is not None
        text = format_function(before, self.target.llvm)
        printed = self.compiler.run(text, self.target, self.scratch, "none")
        if isinstance(printed, Failure):
            return None
        return self.wrong((_read(printed, "before.mir", before.name),))

    def _check(self, texts: Sequence[str], name: str, like: Wrong | None) -> Wrong | None:
        before = _read(texts[0], "before.mir", name)
        if not self._broken(before) <= self.excused:
            return None
        text = self.compiler.run(texts[0], self.target, self.scratch) if self.compiler else texts[1]
        if isinstance(text, Failure):
            return None
        after = _read(text, "after.mir", name)
        idle = self.kind.verdict is Verdict.REFUTED and not instructions_differ(before, after)
        if idle and self.compiler and self.options.pass_name != names.FRAME_LOWERING:
            return None
        if like and not self._same_wave(before, after, like.result):
            return None
        # An edit often leaves a loop endless or unprovable, which would use up the time limit.
        if structure(before).loops and not self._shows(before, after):
            return None
        result = check_pair(before, after, self.target, self.options)
        rules = {violation.rule for violation in result.violations}
        if not result.verdict.wrong or FaultKind.of(result) != self.kind or not rules <= self.rules:
            return None
        if self.diagnoses and self.diagnoses.isdisjoint(result.hazards):
            return None
        if like and not _culprits(result) <= _culprits(like.result):
            return None
        self.example = result.counterexample
        return Wrong(before, after, result)

    def _shows(self, before: Function, after: Function) -> bool:
        """Does BEFORE end on the latest wave, and does that or one of a few others refute it?"""
        if self.example is None:
            return True
        with TermContext(self.target.wave_size).active():
            pair = prepare(before, after, self.target, self.options)
            trial = Bench(pair).run(from_json(self.example.wave), Limits(self.steps))
            if trial.refutes or trial.before.end is End.STOPPED:
                return trial.refutes
            found = search(pair, Budget(self.options.timeout), rounds=_FIRST_WAVES)
        return found.counterexample is not None

    def _broken(self, function: Function) -> set[str]:
        return {violation.rule for violation in lint(function, self.target, self.options.rules)}

    def _same_wave(self, before: Function, after: Function, known: Result) -> bool:
        old = known.counterexample
        if old is None:
            return True
        new = replay(before, after, self.target, self.options, old.wave).counterexample
        return new is not None and (new.lane, new.before, new.after) == (
            old.lane,
            old.before,
            old.after,
        )


def _culprits(result: Result) -> set[tuple[str, str]]:
    return {(violation.rule, opcode_at(violation.place)) for violation in result.violations}
