"""Finding and running llc. No command goes through a shell."""

from __future__ import annotations

import contextlib
import fcntl
import math
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from verifier.errors import InputError
from verifier.llvm.watchdog import Watchdog, cpu_usage
from verifier.target.tables import VERSIONS

PATIENCE = 60.0  # CPU seconds that llc may go without printing
_VERSION_PATIENCE = 3.0
_PIPE_BYTES, _SMALLEST_PIPE = 1 << 20, 1 << 16
_PAUSE = 0.003  # seconds between two reads of the pipe
_LAST_WORDS = 2.0  # seconds

_VERIFIER_FLAG = re.compile(
    r"--?verify-(machineinstrs|each|regalloc|coalescing|misched|machine-dom-info)(=.*)?"
)
_COMPLAINT = re.compile(
    r"^(?:\S*llc\S*: |LLVM ERROR|error: |\S+: error: |UNREACHABLE|\*\*\* Bad machine code)"
    r"|Assertion .* failed|^\d+\.\s+Running pass"
)
_CRASH = re.compile(r"LLVM ERROR|UNREACHABLE|Assertion|Running pass")
_TAIL_BYTES = 1 << 16
_MOST_BYTES = 4 << 30  # of llc's heap


@dataclass(frozen=True, slots=True)
class Llc:
    path: str
    version: int | None  # None if it does not say


@dataclass(frozen=True, slots=True)
class Failure:
    """How a run of llc went wrong, with its own words."""

    message: str
    rejected: bool = False  # it refused the input or the arguments, as opposed to crashing


def find_llc(path: str | None = None) -> Llc:
    """The llc at `path`, or else the newest supported one on PATH."""
    if path is None:
        return _newest()
    found = shutil.which(path)
    if found is None:
        raise InputError(f"llc not found: --llc {path} is not an executable file")
    llc = Llc(os.path.abspath(found), _version(found))
    if llc.version is not None and llc.version < VERSIONS[0]:
        raise InputError(f"{path} is LLVM {llc.version}; the oldest supported is {VERSIONS[0]}")
    return llc


def _newest() -> Llc:
    named = (Llc(path, n) for n in reversed(VERSIONS) if (path := shutil.which(f"llc-{n}")))
    best = next(named, None)
    if best is not None and best.version == VERSIONS[-1]:
        return best
    plain = shutil.which("llc")
    version = _version(plain) if plain else None
    # One that is newer than our tables serves only if there is no other.
    lowest, highest = (best.version or 0, VERSIONS[-1]) if best else (VERSIONS[0], math.inf)
    if plain and version and lowest <= version <= highest:
        return Llc(plain, version)
    if best is None:
        seen = f" ({plain} is LLVM {version})" if version else ""
        raise InputError(
            f"llc not found: PATH has no llc or llc-N of LLVM {VERSIONS[0]} to {VERSIONS[-1]}"
            f"{seen}; install one or name it with --llc"
        )
    return best


def _version(path: str) -> int | None:
    with tempfile.NamedTemporaryFile(prefix="waveproof-") as log:
        run_llc(Llc(path, None), ["--version"], Path(log.name), _VERSION_PATIENCE)
        found = re.search(rb"LLVM version (\d+)", log.read(_TAIL_BYTES))
    return int(found[1]) if found else None


def without_verifier(arguments: Iterable[str]) -> list[str]:
    """LLVM's own verifier would abort before illegal output reached us."""
    return [argument for argument in arguments if not _VERIFIER_FLAG.fullmatch(argument)]


def run_llc(
    llc: Llc, arguments: Sequence[str], log: Path, patience: float = PATIENCE
) -> Failure | None:
    """Run llc with all that it prints going to `log`. It has hung once the log stops growing."""
    command = [llc.path, *without_verifier(arguments)]
    # Symbolizing a stack trace takes seconds, and we do not show it.
    environment = {**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1"}
    with log.open("wb") as output, contextlib.closing(_Relay(output)) as relay:
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=relay.inlet,
                stderr=relay.inlet,
                env=environment,
            )
        except OSError as error:
            raise InputError(f"cannot run llc: {error.strerror}", llc.path) from error
        try:
            _limit_memory(process.pid)
            status = _wait(process, relay, patience)
            if status is None:
                _ask_where(process)
        finally:
            process.kill()
            process.wait()
        relay.drain()
    return _failure(status, log, patience)


class _Relay:
    """LLVM prints IR a word at a time, which costs far less into a pipe than into a file."""

    def __init__(self, output: BinaryIO) -> None:
        self._output = output
        self._outlet, self.inlet = os.pipe()
        os.set_blocking(self._outlet, False)
        if sys.platform == "linux":
            with contextlib.suppress(OSError):
                fcntl.fcntl(self._outlet, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def drain(self) -> int:
        """Copy what has come so far, and say how much that was."""
        try:
            data = os.read(self._outlet, _PIPE_BYTES)
        except BlockingIOError:
            return 0
        self._output.write(data)
        return len(data)

    def close(self) -> None:
        os.close(self._outlet)
        os.close(self.inlet)


def _limit_memory(pid: int) -> None:
    """A combiner that never ends may also allocate for ever. Only Linux can be asked."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError, ValueError):
            soft, hard = resource.prlimit(pid, resource.RLIMIT_DATA)
            if soft == resource.RLIM_INFINITY or soft > _MOST_BYTES:
                resource.prlimit(pid, resource.RLIMIT_DATA, (_MOST_BYTES, hard))


def _ask_where(process: subprocess.Popen[bytes]) -> None:
    """As llc aborts, it names the pass and the function that it is working on."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            resource.prlimit(process.pid, resource.RLIMIT_CORE, (0, 0))
            process.send_signal(signal.SIGABRT)
            process.wait(_LAST_WORDS)


def _wait(process: subprocess.Popen[bytes], relay: _Relay, patience: float) -> int | None:
    """The exit status, or None for a hang. `patience` starts anew whenever the log has grown."""
    watchdog = Watchdog(process.pid, patience, descendants=True)
    next_look, grown = time.monotonic() + patience, False
    while (status := process.poll()) is None:
        copied = relay.drain()
        grown = grown or copied > 0
        if copied < _SMALLEST_PIPE:  # a reader that waited on the pipe would wake for each word
            time.sleep(_PAUSE)
        if time.monotonic() >= next_look:
            if grown:
                used = cpu_usage(process.pid).total
                watchdog, grown = Watchdog(process.pid, patience, used, descendants=True), False
            if (left := watchdog.look()) is None:
                return None
            next_look = time.monotonic() + left
    return status


def _failure(status: int | None, log: Path, patience: float) -> Failure | None:
    if status == 0:
        return None
    words = _complaint(log)
    if status is None:
        what = f"llc hung: it printed nothing for {patience:g} s and was stopped (--llc-timeout)"
    elif status < 0:
        what = f"llc crashed ({signal.strsignal(-status)})"
    elif status == 1 and not _CRASH.search(words):
        rejected = bool(re.search(r"error: |llc\S*: ", words))
        return Failure(f"llc failed: {words}" if words else "llc failed", rejected)
    else:
        what = f"llc crashed (exit status {status})"
    return Failure(f"{what}: {words}" if words else what)


def _complaint(log: Path) -> str:
    """llc's message: its error lines, or else whatever follows the last dump."""
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _TAIL_BYTES))
        tail = file.read().decode(errors="replace")
    lines = [line for line in tail.splitlines() if _COMPLAINT.search(line)]
    if not lines:
        _, end, rest = tail.rpartition("# End machine code for function")
        lines = rest.splitlines()[1 if end else 0 :]
        lines = [] if "*** " in rest else [line for line in lines if line.strip()][-3:]
    return "; ".join(" ".join(line.split())[:300] for line in list(dict.fromkeys(lines))[:4])
