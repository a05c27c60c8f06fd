"""A replay for the terminal: BEFORE on the left, AFTER on the right, step by step."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import TYPE_CHECKING

from verifier.report import trace
from verifier.report.decode import readable
from verifier.report.terminal import counted, paint, plain
from verifier.report.trace import Fold, Row
from verifier.target.subtarget import Target

if TYPE_CHECKING:
    from verifier.interp.replay import Replay, Step

_NARROWEST, _WIDEST = 36, 90
_INDENT = " " * 6
_STYLES = ("green", "red")

Line = tuple[str, str]  # text and style


def side_by_side(run: Replay, target: Target, columns: int, whole: bool) -> Iterator[str]:
    example = run.counterexample
    entry = run.before[0].exec if run.before else 1
    lowest = max((entry & -entry).bit_length() - 1, 0)
    lane = example.lane if example and example.lane is not None else lowest
    view = _View(target, min(max((columns - 5) // 2, _NARROWEST), _WIDEST), lane, whole)
    yield from view.joined("  ", [("line  BEFORE", "bold")], [("line  AFTER", "bold")])
    last: list[Step | None] = [None, None]
    for row in trace.rows(run, whole):
        if isinstance(row, Fold):
            notes = (
                [(f"{_INDENT}... {counted(n, 'step')} folded", "dim")] * bool(n) for n in row.counts
            )
            yield from view.joined("  ", *notes)
            last = [None, None]
            continue
        if row.parted:
            yield paint("> first difference " + "-" * (2 * view.width - 14), "red")
        sides = [list(view.step(row, side, last[side])) for side in (0, 1)]
        if row.observed and example:
            for side, value in enumerate((example.before, example.after)):
                sides[side].append(view.wrapped(f"=> {example.what}: {value}", _STYLES[side]))
        for parts in zip(*sides, strict=True):
            yield from view.joined("> " if row.parted else "! " if row.observed else "  ", *parts)
        last = [step or earlier for step, earlier in zip(row.steps, last, strict=True)]
    yield ""
    legend = (
        f"Vector values are those of lane {lane}. In a grid, # is an active lane, . one that is"
    )
    legend += " off or not written, ? an undefined digit, and * marks a value that differs."
    legend += " --full folds no steps, and shows the lanes of every write." * (not whole)
    yield from (paint(line, "dim") for line in textwrap.wrap(legend, 2 * view.width + 5))


@dataclass(frozen=True, slots=True)
class _View:
    target: Target
    width: int  # of one side
    lane: int
    whole: bool

    def joined(self, mark: str, left: list[Line], right: list[Line]) -> Iterator[str]:
        for (old, ours), (new, theirs) in zip_longest(left, right, fillvalue=("", "")):
            line = f"{_painted(old, ours)}{' ' * (self.width - len(old))} | {_painted(new, theirs)}"
            yield (_painted(mark, "red" * (mark != "  ")) + line).rstrip()

    def wrapped(self, text: str, style: str, first: str = _INDENT) -> list[Line]:
        lines = textwrap.wrap(
            plain(text), self.width, initial_indent=first, subsequent_indent=_INDENT + "  ",
            break_on_hyphens=False,
        )  # fmt: skip
        return [(line, style) for line in lines]

    def step(self, row: Row, side: int, last: Step | None) -> Iterator[list[Line]]:
        """In four parts, each of which starts level with the other side's however that wraps."""
        step = row.steps[side]
        if step is None:
            yield from ([], [], [], [])
            return
        label = [(f"bb.{step.block}:", "dim")] * (last is None or last.block != step.block)
        yield [*label, *(self._active(step.exec) if last is None or last.exec != step.exec else ())]
        text, style = readable(step.instruction, self.target), "bold" * row.parted
        if any(cell.startswith("phi:") for cell in step.writes):
            text = f"(for the next block) {text}"
        yield self.wrapped(text, style, f"{step.place.line or '':>4}  ")
        differs = row.differing >> self.lane & 1
        facts = [f"EXEC {step.exec:#x}", *(self._write(step, cell) for cell in trace.cells(step))]
        yield self.wrapped("  ".join(facts), _STYLES[side] if differs else "dim", _INDENT + "  ")
        yield [
            line
            for cell in trace.cells(step)
            if row.parted or self.whole or row.differing > 0
            if len(step.writes[cell]) > 1 and (row.parted or step.lanes[cell].bit_count() > 1)
            for line in self._grid(step, cell, row.differing, side)
        ]

    def _active(self, mask: int) -> Iterator[Line]:
        size = self.target.wave_size
        each = next(count for count in (64, 32, 16) if count * 9 // 8 + 12 <= self.width)
        for first in range(0, size, each):
            marks = "".join(
                ".#"[mask >> lane & 1] for lane in range(first, min(first + each, size))
            )
            yield f"{_INDENT}[{first:2}] {' '.join(textwrap.wrap(marks, 8))}", "yellow"

    def _write(self, step: Step, cell: str) -> str:
        kept = len(step.writes[cell]) > 1 and not step.lanes[cell] >> self.lane & 1
        value = trace.shown(trace.word(step, cell, self.lane))
        return f"{trace.cell_name(cell)}={value}" + "(kept)" * kept

    def _grid(self, step: Step, cell: str, differing: int, side: int) -> Iterator[Line]:
        """Lines in which no lane is written or differs are left out."""
        of_interest = step.lanes[cell] | max(differing, 0) | 1 << self.lane
        words = [
            (trace.word(step, cell, lane) if of_interest >> lane & 1 else ".")
            + " *"[differing >> lane & 1]
            for lane in range(len(step.writes[cell]))
        ]
        size = max(map(len, words))
        each = next((n for n in (16, 8, 4) if n * (size + 1) + 13 <= self.width), 2)
        yield plain(f"{_INDENT}  {trace.cell_name(cell)} by lane:"), "dim"
        for first in range(0, len(words), each):
            if of_interest >> first & (1 << each) - 1:
                line = " ".join(word.rjust(size) for word in words[first : first + each])
                yield f"{_INDENT}  [{first:2}] {line}", _STYLES[side] if "*" in line else ""


def _painted(text: str, style: str) -> str:
    return paint(text, style) if style and text else text
