"""Runs a command with its standard error in a log, and passes on the lines that are not dumps."""

from __future__ import annotations

import contextlib
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from verifier.errors import InputError

_POLL_SECONDS = 0.1
_HEADING = re.compile(rb"\*\*\* (?:IR Dump |Final LLVM Code)")
_SELECTED = re.compile(rb"\*\*\* IR Dump After .*\(amdgpu-isel\)|\(instruction-select\)")
_IR_LINE = re.compile(
    rb"\s|[;@!$%}]|(?:define|declare|attributes|target|module asm|source_filename|uselistorder) "
    rb'|(?:"[^"]*"|[-\w.$]+):(?: +;.*)?$|Printing <null> Function'
)


@dataclass(frozen=True, slots=True)
class Console:
    """Where a command's own output goes."""

    show: Callable[[str], None]  # gets each line of its standard error
    stdout: int | None = None  # a file descriptor in place of ours
    progress: Callable[[float], None] | None = None  # gets the number of functions selected so far
    quiet: bool = False


class _Sieve:
    """Tells the lines of dumps from the others. A dump of IR has no last line of its own."""

    def __init__(self) -> None:
        self.selected = 0
        self._in_ir = self._in_machine_code = False

    def keeps(self, line: bytes) -> bool:
        if b"*** " in line and _HEADING.search(line):
            self.selected += bool(_SELECTED.search(line))
            self._in_ir, self._in_machine_code = True, False
        elif line.startswith(b"# End machine code for"):
            self._in_machine_code = False
        elif self._in_machine_code or (self._in_ir and line.startswith(b"# Machine code for")):
            self._in_machine_code = True
        elif not (self._in_ir and _IR_LINE.match(line)):
            self._in_ir = False
            return not line.startswith(b"Pass Arguments: ")
        return False


def run_logged(
    words: Sequence[str],
    environment: Mapping[str, str],
    stdin: Path | None,
    log: Path,
    console: Console,
) -> str | None:
    """How the command failed, if it did. It is the user's own, so it has no time limit."""
    with contextlib.ExitStack() as stack:
        source = stack.enter_context(stdin.open("rb")) if stdin else None
        try:
            process = subprocess.Popen(
                words,
                stdin=source or (subprocess.DEVNULL if console.quiet else None),
                stdout=subprocess.DEVNULL if console.quiet else console.stdout,
                stderr=stack.enter_context(log.open("wb")),
                env={**os.environ, **environment},
            )
        except OSError as error:
            raise InputError(f"cannot run it: {error.strerror}", words[0]) from error
        stack.callback(process.wait)
        stack.callback(process.kill)
        status = _follow(process, log, console)
    program = os.path.basename(words[0])
    if status < 0:
        return f"{program} crashed ({signal.strsignal(-status)})"
    return f"{program} failed (exit status {status})" if status else None


def _follow(process: subprocess.Popen[bytes], log: Path, console: Console) -> int:
    """A file, and not a pipe, since LLVM writes its dumps a few bytes at a time."""
    sieve, pending = _Sieve(), b""
    with log.open("rb") as file:
        while True:
            status = process.poll()
            for piece in iter(file.readline, b""):
                pending += piece
                if pending.endswith(b"\n"):
                    _pass_on(pending, sieve, console)
                    pending = b""
            if console.progress:
                console.progress(sieve.selected)
            if status is not None:
                _pass_on(pending, sieve, console)
                return status
            time.sleep(_POLL_SECONDS)


def _pass_on(line: bytes, sieve: _Sieve, console: Console) -> None:
    if line and sieve.keeps(line) and not console.quiet:
        console.show(line.decode(errors="replace"))
