"""The stages of a compilation, parsed."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from pathlib import Path

from verifier.errors import InputError
from verifier.llvm import pipeline
from verifier.llvm.llc import Llc
from verifier.llvm.loader import Loader
from verifier.llvm.stages import History
from verifier.mir.model import Function

# Each version of one function, with the pass that made it.
Stages = list[tuple[str | None, Function]]


def compile_stages(
    llc: Llc, path: Path, mcpu: str, mattr: str | None = None, extra: Sequence[str] = ()
) -> list[Stages]:
    """Raises InputError if llc fails."""
    with tempfile.TemporaryDirectory() as scratch:
        arguments = pipeline.target_arguments(str(path), mcpu, mattr, extra)
        request = pipeline.LlcInput(llc, str(path), Path(scratch))
        compilation = pipeline.compile_pipeline(request, arguments)
        if compilation.failure is not None:
            raise InputError(compilation.failure.message, str(path))
        return list(map(parsed, compilation.histories))


def parsed(history: History) -> Stages:
    loader = Loader()
    return [(x.pass_name, loader.parse(x.version)) for x in history.stages]
