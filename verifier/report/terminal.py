"""Writing to a terminal: colour, tables and the progress bar."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence

from verifier.results import Verdict

_CODES = {"bold": "1", "dim": "2", "red": "1;31", "green": "32", "yellow": "33"}
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def colour_wanted() -> bool:
    stream = getattr(sys.stdout, "rich_proxied_file", sys.stdout)  # under a progress bar
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def plain(text: str) -> str:
    """Text from the input must not steer the terminal."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def paint(text: str, style: str) -> str:
    return f"\x1b[{_CODES[style]}m{plain(text)}\x1b[0m" if colour_wanted() else plain(text)


def paint_verdict(verdict: Verdict, width: int = 0) -> str:
    style = "red" if verdict.wrong else "green" if verdict == Verdict.PROVED else "yellow"
    return paint(verdict, style) + " " * (width - len(verdict))


def table(rows: Sequence[Sequence[object]], indent: str = "  ") -> Iterator[str]:
    """The first column flush left, the others flush right."""
    cells = [[plain(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for first, *rest in cells:
        others = (cell.rjust(width) for cell, width in zip(rest, widths[1:], strict=True))
        yield (indent + "  ".join([first.ljust(widths[0]), *others])).rstrip()


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@contextlib.contextmanager
def progress_bar(label: str, total: int | None) -> Iterator[Callable[[float], None] | None]:
    """On standard error, if that is a terminal. What is printed meanwhile goes above the bar."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    console = Console(stderr=True, soft_wrap=True, highlight=False)
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn()) if total is None else ()
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()
    ) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)
