"""What one compiler makes of one input: its output, and each function's last MIR."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from textwrap import indent
from typing import NamedTuple

from verifier.batch.compilations import LlcRun
from verifier.batch.jobs import TargetName
from verifier.contracts.finished import LAST_PASS
from verifier.llvm import emitted, pipeline
from verifier.llvm.llc import Failure
from verifier.llvm.loader import Loader, split_functions
from verifier.llvm.stages import Version, read_text
from verifier.mir.model import Function
from verifier.mir.printer import format_body
from verifier.target.select import target_for
from verifier.target.tables import NEWEST

# The pass runs once, so llc never stops, and prints the MIR that it would have emitted.
_TO_THE_END = f"-stop-after={LAST_PASS},9"


class FinishedCode(NamedTuple):
    version: Version
    function: Function
    target: TargetName

    def rewritten(self, function: Function) -> Version:
        """With that one's blocks. The module stays shared."""
        heading = self.function.preamble.replace("\n...\n", "\n")
        body = indent(format_body(function), "  ")
        return replace(self.version, text=f"{heading}body: |\n{body}...\n", line=1)


class OutputReader:
    """`scratch` is named by the side."""

    def __init__(self, run: LlcRun, scratch: Path) -> None:
        given, self._run = run.settings, run
        arguments = pipeline.target_arguments(run.path, given.mcpu, given.mattr, run.arguments)
        stops = any(pipeline.option(arguments, x) for x in ("stop-before", "stop-after"))
        self.prints_mir = stops or bool(run.passes)
        self.has_machine_fence = pipeline.is_mir(run.path, arguments) and "_FENCE" in read_text(
            run.path
        )
        self._arguments = pipeline.with_passes(arguments, run.passes, run.new_manager)
        self._llc = pipeline.LlcInput(
            run.llc, run.path, scratch, given.llc_timeout, run.origin.file
        )
        self._loader = Loader(newer=(run.llc.version or 0) > NEWEST)

    def output(self) -> emitted.Emitted | Failure:
        if self.prints_mir:
            printed = pipeline.print_mir(self._llc, self._arguments)
            return printed if isinstance(printed, Failure) else emitted.of_mir(printed)
        (path := self._llc.scratch / "llc.s").write_text("")
        failure = self._llc.run([*self._arguments, *emitted.FLAGS], path.name, "llc.err")
        return failure or emitted.of_assembly(read_text(str(path)))

    def finished_versions(self) -> dict[str, Version]:
        arguments = self._arguments if self.prints_mir else [*self._arguments, _TO_THE_END]
        printed = pipeline.print_mir(self._llc, arguments)
        file = self._llc.stage_file(self._llc.scratch.name)
        versions = [] if isinstance(printed, Failure) else split_functions(printed, file)
        return {version.name: version for version in versions}

    def load(self, version: Version) -> FinishedCode:
        """llc writes the processor and its features into the IR."""
        function, run = self._loader.parse(version), self._run
        target = target_for(function, None, None, run.llc.version, run.settings.tables)
        return FinishedCode(version, function, TargetName.of(target))
