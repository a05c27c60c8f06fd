"""What commands do with results: print them, store them, and turn them into an exit status."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from verifier.batch.plans import Finished, PairOutcome, Settings
from verifier.errors import InputError
from verifier.report.terminal import counted, plain
from verifier.results import Result, Verdict

if TYPE_CHECKING:
    from verifier.report.page import Page

PROVED, WRONG, UNUSABLE, UNDECIDED = range(4)


def say(lines: Iterable[str]) -> None:
    """If the reader has gone, as `head` does, the run still ends with its true status."""
    text = "".join(f"{line}\n" for line in lines)
    error = _write(sys.stdout, text)
    if error and not isinstance(error, BrokenPipeError):
        raise InputError(f"cannot write to standard output: {error.strerror}")


def complain(message: str) -> None:
    _write(sys.stderr, f"waveproof: {plain(message)}\n")


def relay(text: str) -> None:
    """What a command of the user's wrote to standard error."""
    _write(sys.stderr, text)


def _write(stream: TextIO, text: str) -> OSError | None:
    """A stream that fails is pointed at nothing, so that it cannot fail again as Python exits."""
    try:
        stream.write(text)
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return error
    return None


def warn_of_internal_errors(results: Iterable[Result]) -> None:
    if failed := [result for result in results if result.internal_error]:
        first = failed[0]
        complain(
            f"{counted(len(failed), 'internal error')}, which is a bug in waveproof; "
            f"the first is in {first.function or first.file}: {first.reason}"
        )


def print_json(data: dict[str, Any]) -> None:
    say([json.dumps(data, indent=1)])


def status_of(verdicts: Iterable[Verdict]) -> int:
    found = set(verdicts)
    if not found:
        return UNUSABLE
    if any(verdict.wrong for verdict in found):
        return WRONG
    return PROVED if found == {Verdict.PROVED} else UNDECIDED


def run_status(sources: Sequence[Finished]) -> int:
    """Expectations count, and a failure of llc is never a success."""
    if any(source.fails(outcome) for source in sources for outcome in source.outcomes):
        return WRONG
    if any(each.result.internal_error for source in sources for each in source.outcomes):
        return UNDECIDED
    judged = [source for source in sources if not source.plan.accepted]
    if any(s.plan.failure or s.verdict not in (None, Verdict.PROVED) for s in judged):
        return UNDECIDED
    return PROVED if any(source.outcomes for source in sources) else UNUSABLE


def raise_usage_error(outcome: PairOutcome, settings: Settings) -> None:
    """A bad --rules or --assume fails every pair alike, so it ends the run."""
    error, options = outcome.error, settings.options
    if error and (error.file in options.rules or (options.assume and not error.file)):
        raise error


def make_folder(path: str | None) -> Path | None:
    """Made before the work starts, so that a bad path costs none."""
    if path is None:
        return None
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make this folder: {error.strerror}", path) from error
    return Path(path)


def require_writable(path: str) -> None:
    """Tried before the work starts. An earlier file stays as it is until the new one is ready."""
    if Path(path).is_dir():
        raise InputError("cannot write it: this is a folder, and a file is wanted", path)
    make_folder(str(Path(path).parent))
    if not os.access(path if Path(path).exists() else Path(path).parent, os.W_OK):
        raise InputError("cannot write it: Permission denied", path)


def write_file(path: str, content: bytes) -> None:
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write it: {error.strerror}", path) from error


@dataclass(frozen=True, slots=True)
class Store:
    """The folders of --dump and --keep. Nothing that is already there is overwritten."""

    dump: Path | None = None
    keep: Path | None = None
    html: str = ""
    page: Page | None = None

    @classmethod
    def open(cls, dump: str | None, keep: str | None = None, html: str | None = None) -> Store:
        if html is None:
            return cls(make_folder(dump), make_folder(keep))
        from verifier.report.page import Page

        require_writable(html)
        return cls(make_folder(dump), make_folder(keep), html, Page())

    def show(self, outcome: PairOutcome) -> None:
        """Keeps what the page of --html needs. Call it as the outcome arrives."""
        if self.page is not None:
            self.page.add(outcome)

    def write_page(self, command: str, sources: Sequence[Finished]) -> None:
        if self.page is not None:
            write_file(self.html, self.page.render(command, sources))

    def save(self, outcome: PairOutcome) -> Path | None:
        """Call it as the outcome arrives, while llc's log exists. Gives the dump's path."""
        pair, result = outcome.pair, outcome.result
        if pair is None or not (self.keep or self.dump):
            return None
        from verifier.batch.cases import case_for, fresh_path, write_case
        from verifier.batch.dumps import write_dump

        stage = f"{outcome.stage:02}" if outcome.stage else None
        words = (result.function, result.mcpu, stage, result.pass_name)
        if self.keep and outcome.error is None:
            case = case_for(result, pair.target.load(), pair.options, outcome.origin.file)
            write_case(
                fresh_path(self.keep, *words),
                *pair.target.loader().pair(pair.before, pair.after),
                case,
            )
        if not self.dump or result.counterexample is None:
            return None
        path = fresh_path(self.dump, *words, suffix=".json")
        write_dump(path, pair, result)
        return path
