"""The stages of a compilation, parsed."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from verifier.batch.compilations import steps_of
from verifier.errors import InputError
from verifier.llvm import pipeline
from verifier.llvm.llc import Llc
from verifier.llvm.loader import Loader
from verifier.llvm.stages import History
from verifier.mir.model import Function
from verifier.results import Level

# Each version of one function, with the pass that made it.
Stages = list[tuple[str | None, Function]]


def compile_stages(
    llc: Llc, path: Path, mcpu: str, mattr: str | None = None, extra: Sequence[str] = ()
) -> list[Stages]:
    """Raises InputError if llc fails."""
    with _histories(llc, path, mcpu, mattr, extra, Level.MACHINE) as histories:
        return list(map(parsed, histories))


def compile_early_steps(
    llc: Llc, path: Path, mcpu: str, mattr: str | None = None, extra: Sequence[str] = ()
) -> list[tuple[str | None, Function, Function]]:
    """Each IR pass and each pass of selection, with the versions before and after it."""
    loader = Loader()
    with _histories(llc, path, mcpu, mattr, extra, Level.IR) as histories:
        return [
            (new.pass_name, *loader.pair(old.version, new.version))
            for history in histories
            for level, old, new in steps_of(history, Level.IR)
            if level is not Level.MACHINE
        ]


@contextmanager
def _histories(
    llc: Llc, path: Path, mcpu: str, mattr: str | None, extra: Sequence[str], start: Level
) -> Iterator[list[History]]:
    with tempfile.TemporaryDirectory() as scratch:
        arguments = pipeline.target_arguments(str(path), mcpu, mattr, extra)
        request = pipeline.LlcInput(llc, str(path), Path(scratch), start=start)
        compilation = pipeline.compile_pipeline(request, arguments)
        if compilation.failure is not None:
            raise InputError(compilation.failure.message, str(path))
        yield compilation.histories


def parsed(history: History) -> Stages:
    loader = Loader()
    return [(x.pass_name, loader.parse(x.version)) for x in history.stages]
