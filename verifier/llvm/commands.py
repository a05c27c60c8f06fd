"""Running a user's own compile command so that it dumps each machine pass. No shell runs."""

from __future__ import annotations

import mmap
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from verifier.errors import InputError
from verifier.llvm import names, pipeline
from verifier.llvm.console import Console, run_logged
from verifier.llvm.llc import find_llc
from verifier.results import Level

_CLANG = re.compile(r"(?:.*-)?(?:amd)?clang(?:\+\+)?(?:-[\d.]+)?|hipcc(?:\.bin)?")
_LLC = re.compile(r"llc(?:-[\d.]+)?")
_PYTHON = re.compile(r"python[\d.]*")
_SOURCE = re.compile(r"[^-].*\.(?:hip|cu|cl|c|cc|cpp|cxx|ll|bc|mir|py)")
_OFFLOADS = re.compile(
    r".*\.(?:hip|cu)|(?:-x)?hip|--offload-arch=.*|--hip-link|-fopenmp-targets=.*"
)
_FOR_GPU = re.compile(r"(?:--target=|.*/)?amdg(?:cn|pu[\d.]*)-.*")
_NO_LINK = frozenset({"-c", "-S", "-E", "-M", "-MM", "-emit-llvm", "-fsyntax-only"})
_JOINED_MLLVM = 17  # from this release on, `-mllvm=FLAG` is one word, which `-Xarch_device` takes
_FIND_TRITON = (
    "import importlib.util as u; print(u.find_spec('triton').submodule_search_locations[0])"
)
_TRITON_LIBRARIES = ("backends/amd/lib/libtriton_amd_codegen.*", "_C/libtriton.*")
# Triton turns on each LLVM option in this variable. It can give none a value.
_TRITON_OPTIONS = "DISABLE_LLVM_OPT"
_TRITON_DUMPS = "print-after-all,print-isel-input,print-module-scope"


@dataclass(frozen=True, slots=True)
class CommandLog:
    path: Path
    name: str  # for reports: the first source file, or else the program
    llvm: int | None = None
    failure: str | None = None


@dataclass(frozen=True, slots=True)
class _Command:
    words: tuple[str, ...]
    console: Console
    log: CommandLog
    start: Level

    def run(
        self,
        flags: Sequence[str] = (),
        environment: Mapping[str, str] | None = None,
        stdin: Path | None = None,
        shown: bool = True,
    ) -> CommandLog:
        end = self.words.index("--") if flags and "--" in self.words else len(self.words)
        words = [*self.words[:end], *flags, *self.words[end:]]
        console = self.console if shown else replace(self.console, quiet=True)
        failure = run_logged(words, environment or {}, stdin, self.log.path, console)
        return replace(self.log, failure=failure)


def run_with_dumps(
    words: Sequence[str], scratch: Path, console: Console, start: Level = Level.MACHINE
) -> CommandLog:
    """The command makes its outputs and prints its messages as usual."""
    kinds: dict[re.Pattern[str], Callable[[_Command], CommandLog]]
    kinds = {_CLANG: _clang, _LLC: _llc, _PYTHON: _triton}
    program = os.path.basename(words[0])
    run = next((run for name, run in kinds.items() if name.fullmatch(program)), None)
    if run is None:
        raise InputError(
            f"cannot add dump flags to '{program}': check runs clang, hipcc, llc or python. "
            "For another compiler, save a log and give it to `waveproof passes`"
        )
    if shutil.which(words[0]) is None:
        raise InputError(f"{words[0]} is not found, or not executable")
    inputs = (word for before, word in pairwise(words) if before != "-o")
    name = next((word for word in inputs if _SOURCE.fullmatch(word)), program)
    return run(_Command(tuple(words), console, CommandLog(scratch / "command.log", name), start))


def _llc(command: _Command) -> CommandLog:
    arguments = command.words[1:]
    if pipeline.is_mir(command.log.name, arguments):
        raise InputError("dumps lack what MIR input states; use `waveproof passes` for MIR")
    version = find_llc(command.words[0]).version
    ir_passes: list[str] = []
    stdin = None
    if command.start is Level.IR and not pipeline.enabled(arguments, "enable-new-pm"):
        stdin = _saved_input(command)
        listing = command.run(["-debug-pass=Arguments"], stdin=stdin, shown=False)
        ir_passes = names.listed(listing.path.read_bytes())[0]
    flags = pipeline.dump_flags(arguments, ir_passes=ir_passes)
    return replace(command.run(flags, stdin=stdin), llvm=version)


def _clang(command: _Command) -> CommandLog:
    """It runs twice. The first run lists the machine passes, so that the second dumps only those:
    otherwise each IR pass would print the whole module for each function that it changes."""
    found = re.search(r"clang version (\d+)", _output([command.words[0], "--version"]))
    version = int(found[1]) if found else None
    offloads = "hipcc" in os.path.basename(command.words[0]) or any(
        map(_OFFLOADS.fullmatch, command.words)
    )
    device_only = offloads and (version or _JOINED_MLLVM) >= _JOINED_MLLVM
    # lld generates the code of any bitcode that it links, and only an offloading driver tells it.
    for_gpu = any(map(_FOR_GPU.fullmatch, command.words))
    links = for_gpu and not offloads and _NO_LINK.isdisjoint(command.words)

    def to_llvm(*flags: str) -> list[str]:
        pairs = [("-Xarch_device", f"-mllvm={x}") if device_only else ("-mllvm", x) for x in flags]
        pairs += [("-Xlinker", f"-mllvm={x}") for x in flags if links]
        return [word for pair in pairs for word in pair]

    stdin = _saved_input(command)
    first = command.run(to_llvm("-debug-pass=Arguments"), stdin=stdin)
    ir_passes, passes = names.listed(first.path.read_bytes())
    flags = pipeline.dump_flags(ir_passes=ir_passes if command.start is Level.IR else ())
    if passes and (version or 0) > 15:
        flags.append(f"-filter-passes=,{','.join(passes)}")  # a pass may have the empty name
    second = command.run(to_llvm(*flags), stdin=stdin, shown=False)
    failure = first.failure or (second.failure and f"with the dump flags, {second.failure}")
    return replace(second, llvm=version, failure=failure)


def _saved_input(command: _Command) -> Path | None:
    """Standard input, if it is a source file, since it can be read only once."""
    words = command.words
    if not any(word == "-" and before != "-o" for before, word in pairwise(words)):
        return None
    (path := command.log.path.with_name("stdin")).write_bytes(sys.stdin.buffer.read())
    return path


def _triton(command: _Command) -> CommandLog:
    # A cached kernel is not compiled, and kernels that compile side by side would mix their dumps.
    environment = {"TRITON_ALWAYS_COMPILE": "1", "TORCHINDUCTOR_COMPILE_THREADS": "1"}
    given = os.environ.get(_TRITON_OPTIONS, "")
    if given.lower() in ("1", "true", "on"):
        environment["LLVM_IR_ENABLE_DUMP"] = "1"
    else:
        own = [] if given.lower() in ("", "0", "false", "off") else [given]
        before = ["print-before-all"] if command.start is Level.IR else []
        environment[_TRITON_OPTIONS] = ",".join([*own, _TRITON_DUMPS, *before])
    return replace(command.run(environment=environment), llvm=_triton_llvm(command.words[0]))


def _triton_llvm(python: str) -> int | None:
    """Triton does not say which LLVM it carries, but its library holds the banner."""
    folder = _output([python, "-c", _FIND_TRITON]).strip()
    for pattern in _TRITON_LIBRARIES if folder else ():
        for path in Path(folder).glob(pattern):
            if path.is_file() and path.stat().st_size:
                with path.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as x:
                    if found := re.search(rb"LLVM version (\d+)\.", x):
                        return int(found[1])
    return None


def _output(words: Sequence[str]) -> str:
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True)
    except OSError as error:
        raise InputError(f"cannot run it: {error.strerror}", words[0]) from error
    return done.stdout.decode(errors="replace")
