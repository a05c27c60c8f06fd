"""The two compilers, and each input as both will be given it."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from verifier.batch.compilations import LlcRun
from verifier.batch.discover import Settled, corpus
from verifier.batch.plans import Origin, Settings, Skip, WorkPlan, WorkSource
from verifier.errors import InputError
from verifier.llvm import older, pipeline, unnamed
from verifier.llvm.llc import Llc, find_llc
from verifier.llvm.stages import read_text

SIDES = ("first", "second")


@dataclass(frozen=True, slots=True)
class LlcCommand:
    llc: Llc
    arguments: tuple[str, ...]


def compilers(commands: Sequence[str]) -> tuple[LlcCommand, LlcCommand]:
    """Each command is an llc, with its arguments if it has any."""
    if len(commands) != len(SIDES):
        raise InputError("give --llc twice, as in --llc base/bin/llc --llc build/bin/llc")
    first, second = map(_compiler, commands)
    if first.arguments == second.arguments and Path(first.llc.path).samefile(second.llc.path):
        raise InputError(f"both --llc are {first.llc.path}, so there is nothing to compare")
    return first, second


def _compiler(command: str) -> LlcCommand:
    try:
        program, *arguments = [command] if Path(command).is_file() else shlex.split(command)
    except ValueError:
        raise InputError(f"cannot read --llc '{command}': give a path and its arguments") from None
    return LlcCommand(find_llc(program), tuple(arguments))


@dataclass(frozen=True, slots=True)
class TwoRuns:
    """One input and one set of arguments, for each compiler. Each round's work extends it."""

    runs: tuple[LlcRun, LlcRun]

    @property
    def origin(self) -> Origin:
        return self.runs[0].origin

    @property
    def settings(self) -> Settings:
        return self.runs[0].settings

    def patience(self) -> float:
        return 2 * self.runs[0].patience()

    def prepared(self, scratch: Path) -> tuple[list[LlcRun], list[str]]:
        """Both read one text, and each has a folder in `scratch` named by its side. With notes."""
        for side in SIDES:
            (scratch / side).mkdir()
        path, notes = self.runs[0].path, []
        if path.endswith(".ll"):
            text = given = read_text(path)
            oldest = min(run.llc.version or older.SINCE for run in self.runs)
            if oldest < older.SINCE and (text := older.respelled(given)) != given:
                notes.append(f"IR of LLVM {older.SINCE} was respelled for both compilers.")
            if (text := unnamed.named(text) or text) != given:
                (copy := scratch / "input.ll").write_text(text, encoding="utf-8")
                path = str(copy)
        return [replace(run, path=path) for run in self.runs], notes


def discover(
    paths: Sequence[str], settings: Settings, both: Sequence[LlcCommand], extra: Sequence[str]
) -> list[TwoRuns | WorkSource]:
    """As `batch` finds them. What llc cannot be run on is settled already."""
    found: list[TwoRuns | WorkSource] = []
    for source in corpus(paths, settings, both[0].llc.path, extra):
        if isinstance(source, LlcRun):
            first, second = (_run_by(source, compiler) for compiler in both)
            found.append(TwoRuns((first, second)))
        elif isinstance(source, Settled):
            found.append(source)
        else:
            skip = Skip(source.origin.file, "a case folder or a log")
            found.append(Settled(source.origin, settings, WorkPlan(skipped=[skip])))
    return found


def _run_by(run: LlcRun, compiler: LlcCommand) -> LlcRun:
    """A compiler's own arguments come last, and so win. --tables is for its own release."""
    from verifier.target.subtarget import load

    given = run.settings
    if run.is_test and pipeline.option(run.arguments, "mcpu"):
        given = replace(given, mcpu=None, mattr=None)
    if given.tables and compiler.llc.version not in (None, load(given.tables).llvm):
        given = replace(given, tables=None)
    arguments = (*run.arguments, *compiler.arguments)
    return replace(run, settings=given, llc=compiler.llc, arguments=arguments)
