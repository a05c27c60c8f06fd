"""From the paths that a user names to sources of work."""

from __future__ import annotations

import contextlib
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from verifier.batch.cases import SETTINGS, is_case, is_source_case
from verifier.batch.compilations import LlcRun, SavedLog
from verifier.batch.pairs import CaseFolder
from verifier.batch.plans import Origin, Settings, Skip, WorkPlan, WorkSource
from verifier.batch.source_case import SourceCase
from verifier.errors import InputError
from verifier.llvm.lit import read_runs
from verifier.llvm.llc import Llc, find_llc
from verifier.llvm.pipeline import option
from verifier.llvm.stages import decoded, read_text

_LOG = re.compile(rb"^(?:[#;] )?\*\*\* (?:IR Dump|Final LLVM Code)", re.MULTILINE)
_PASTED_LOG = re.compile(rb"\*\*\* IR Dump .*\n.*(?:# Machine code for function |; ModuleID)")
_MIR = re.compile(rb"^(?:name|body):", re.MULTILINE)
_IR = re.compile(rb"^(?:define|declare|target triple) ", re.MULTILINE)
_OWN_PROCESSOR = re.compile(
    r'"target-cpu"\s*=\s*"gfx|^\s*target triple\s*=\s*"amdgpu\d', re.MULTILINE
)
_HEAD_BYTES = 1 << 22
_SUFFIXES = (".ll", ".bc", ".mir")


@dataclass(frozen=True, slots=True)
class Settled:
    """A source that needs no work."""

    origin: Origin
    settings: Settings
    outcome: WorkPlan

    def patience(self) -> float:
        return 60.0

    def plan(self, scratch: Path) -> WorkPlan:
        return self.outcome


def compilations(
    paths: Sequence[str], settings: Settings, llc: str | None, extra: Sequence[str], scratch: Path
) -> list[WorkSource]:
    """The inputs of `passes`. Pipes are copied into `scratch`, since they can be read only once."""
    locate = cache(partial(find_llc, llc))
    sources: list[WorkSource] = []
    for number, given in enumerate(paths):
        origin = Origin(shown := "<stdin>" if given == "-" else given, shown)
        if is_source_case(Path(given)):
            sources.append(SourceCase(origin, settings, llc, tuple(extra), judged=False))
            continue
        path, kind = _identify(given, scratch / str(number))
        if kind == "log":
            sources.append(SavedLog(origin, settings, path))
            continue
        resumes = any(option(extra, key) for key in ("start-before", "start-after"))
        passes = settings.passes if kind == ".mir" and not resumes else ()
        if kind == ".mir" and not passes and not resumes:
            raise InputError("MIR input needs --pass NAME, the pass to run on it", shown)
        sources.append(LlcRun(origin, settings, locate(), path, tuple(extra), passes))
    return sources


def _identify(given: str, copy: Path) -> tuple[str, str]:
    """A path that llc and the workers can read, and what it holds: a suffix, or `log`."""
    path = given
    try:
        if given == "-" or not os.path.isfile(given) or given.startswith(("/dev/", "/proc/")):
            path = str(copy)
            pipe = sys.stdin.fileno() if given == "-" else given
            with open(pipe, "rb") as source, copy.open("wb") as target:
                shutil.copyfileobj(source, target)
        with open(path, "rb") as file:
            head = file.read(_HEAD_BYTES)
        suffix = Path(path).suffix
        bitcode = head.startswith((b"BC\xc0\xde", b"\xde\xc0\x17\x0b"))
        head = decoded(head).encode()
        if _has_dumps(head, suffix):
            return path, "log"
        if suffix in _SUFFIXES:
            return path, suffix
        kind = ".bc" if bitcode else ".mir" if _MIR.search(head) else ".ll" * bool(_IR.search(head))
        if kind:
            copy.with_suffix(kind).symlink_to(os.path.abspath(path))  # llc goes by the suffix
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", given) from error
    return (str(copy.with_suffix(kind)), kind) if kind else (path, "log")


def _has_dumps(head: bytes, suffix: str) -> bool:
    """A test may quote a heading, but not at the start of a line."""
    return bool(_LOG.search(head) or (suffix not in _SUFFIXES and _PASTED_LOG.search(head)))


def _is_log(path: Path) -> bool:
    with contextlib.suppress(OSError):  # reading it as a test will say why
        if path.suffix not in _SUFFIXES and path.is_file():
            with path.open("rb") as file:
                if _has_dumps(decoded(file.read(_HEAD_BYTES)).encode(), path.suffix):
                    return True
                return any(b"*** IR Dump " in line for line in file)  # far down a build's log
    return False


def corpus(
    paths: Sequence[str], settings: Settings, llc: str | None, extra: Sequence[str] = ()
) -> list[WorkSource]:
    """The inputs of `batch`: case folders, lit tests, IR and logs, each once, in a stable order."""
    locate = cache(partial(find_llc, llc))
    sources: list[WorkSource] = []
    seen = set()
    for root in map(Path, paths):
        if not root.exists():
            raise InputError("no such file or folder", str(root))
        root = root.parent if root.name == SETTINGS else root
        for path in _walk(root):
            if (real := os.path.realpath(path)) in seen:
                continue
            seen.add(real)
            name = os.path.basename(real) if path == root else path.relative_to(root).as_posix()
            origin = Origin(str(path), name)
            if is_source_case(path):
                case = replace(origin, is_case=True)
                sources.append(SourceCase(case, settings, llc, tuple(extra)))
            elif path.is_dir() and not is_case(path):
                sources.append(_skipped(origin, settings, "a link to a folder"))
            elif path.is_dir():
                sources.append(CaseFolder(replace(origin, is_case=True), settings))
            elif _is_log(path):
                sources.append(SavedLog(origin, settings, str(path)))
            elif path == root or path.suffix != ".log":
                sources += _test_runs(origin, settings, locate, tuple(extra))
            else:
                sources.append(_skipped(origin, settings, "a log with no dump"))
    return sources


def _skipped(origin: Origin, settings: Settings, reason: str) -> Settled:
    return Settled(
        origin, settings, WorkPlan(skipped=[Skip(origin.file, reason, line=origin.line)])
    )


def _refuse(error: OSError) -> None:
    raise InputError(f"cannot read it: {error.strerror}", error.filename)


def _walk(root: Path) -> Iterator[Path]:
    if not root.is_dir():
        yield root
        return
    for folder, folders, files in os.walk(root, onerror=_refuse):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        folders[:] = [name for name in folders if name != "Inputs"]  # lit's name for non-tests
        links = (Path(folder, name) for name in folders)
        yield from (path for path in links if path.is_symlink())
        if is_case(Path(folder)):
            yield Path(folder)
        else:
            yield from (
                Path(folder, f) for f in sorted(files) if f.endswith((".ll", ".mir", ".log"))
            )


def _test_runs(
    origin: Origin, settings: Settings, locate: Callable[[], Llc], extra: tuple[str, ...]
) -> Iterator[WorkSource]:
    path = origin.file
    try:
        text = read_text(path)
    except InputError as error:
        yield Settled(origin, settings, WorkPlan(error=error))
        return
    runs = read_runs(text)
    has_target = settings.mcpu or _OWN_PROCESSOR.search(text) or path.endswith(".bc")
    if not runs and has_target and path.endswith((".ll", ".bc")):
        yield LlcRun(replace(origin, run=shlex.join(extra)), settings, locate(), path, extra)
    elif not runs:
        yield _skipped(origin, settings, "no RUN line")
    for run in runs:
        flag = f"-{'passes' if run.new_manager else 'run-pass'}={','.join(run.passes)}"
        words = [*run.arguments, *[flag] * bool(run.passes)]
        here = replace(origin, run=shlex.join(words), line=run.line)
        if run.skip:
            yield _skipped(here, settings, run.skip)
        else:
            arguments = (*run.arguments, *extra)
            yield LlcRun(
                here, settings, locate(), path, arguments, run.passes, run.new_manager, True
            )
