"""The figures of the HTML page: the diff, the CFG, and the wave lane by lane."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise, zip_longest
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

from verifier.mir.model import Function
from verifier.report import trace
from verifier.report.decode import readable
from verifier.report.listing import Line, ListedBlock, comparable_lines, listed_blocks, listed_lines
from verifier.report.markup import tag
from verifier.report.terminal import counted
from verifier.report.trace import Fold, Row
from verifier.target.subtarget import Target

if TYPE_CHECKING:
    from verifier.interp.replay import Replay, Step

SIDES = ("BEFORE", "AFTER")

_CONTEXT = 4
_BOX_WIDTH, _BOX_HEIGHT, _PITCH, _TRACK = 132, 26, 46, 12
_LEGEND = {
    "on": "active",
    "wrote": "written",
    "off": "off",
    "off bad": "the bad lane, off",
    "undefined": "written, undefined",
    "differs": "differs from the other version",
}


def diff(before: Function, after: Function, blamed: Sequence[Collection[int]]) -> Element:
    """Registers that were only renumbered make no difference. `blamed` are lines of each file."""
    old, new = listed_lines(before), listed_lines(after)
    keys = comparable_lines(before, after)
    pairs: list[tuple[Line | None, Line | None, bool]] = []
    for kind, a, b, c, d in SequenceMatcher(None, *keys, autojunk=len(old) > 2000).get_opcodes():
        pairs += [(x, y, kind != "equal") for x, y in zip_longest(old[a:b], new[c:d])]
    marked = [
        index
        for index, (x, y, changed) in enumerate(pairs)
        if changed or (x and x[0] in blamed[0]) or (y and y[0] in blamed[1])
    ]
    shown = {index + step for index in marked or [0] for step in range(-_CONTEXT, _CONTEXT + 1)}
    rows, hidden = [tag("tr", (tag("th", name, colspan=2) for name in SIDES))], 0
    for index, (x, y, changed) in enumerate(pairs):
        if index not in shown and len(pairs) > 40:
            hidden += 1
            continue
        rows += _folded(hidden, "unchanged line", 4)
        cells = [
            _diff_cells(x, changed * "old", blamed[0]),
            _diff_cells(y, changed * "new", blamed[1]),
        ]
        rows.append(tag("tr", cells))
        hidden = 0
    widths = tag("colgroup", (tag("col", cls=name) for name in ("number", "", "number", "")))
    return tag("table", widths, rows, _folded(hidden, "unchanged line", 4), cls="diff")


def _folded(count: int, noun: str, columns: int) -> list[Element]:
    return [tag("tr", tag("td", counted(count, noun), colspan=columns), cls="fold")] * bool(count)


def _diff_cells(line: Line | None, change: str, blamed: Collection[int]) -> list[Element]:
    if line is None:
        return [tag("td"), tag("td")]
    fault = " blamed" * (line[0] in blamed)
    return [tag("td", str(line[0] or ""), cls="number" + fault), tag("td", line[1], cls=change)]


def graph(
    function: Function, other: Function, name: str, blamed: Collection[int], steps: Sequence[Step]
) -> Element:
    """Blocks in layout order. Forward jumps pass on the right, and back edges on the left."""
    blocks = listed_blocks(function)
    place = {block.number: index for index, block in enumerate(blocks)}
    edges = [(place[b.number], place[s]) for b in blocks for s in b.successors]
    tracks = _tracks([(a, b) for a, b in edges if b != a + 1])
    left, right = (
        _TRACK * (1 + max((n for (a, b), n in tracks.items() if (b > a) == forward), default=0))
        for forward in (False, True)
    )
    taken = {(place.get(a.block), place.get(b.block)) for a, b in pairwise(steps) if _jumps(a, b)}
    theirs = {block.number: block.shape for block in listed_blocks(other)}
    boxes = [
        _box(block, left, index, theirs.get(block.number) != block.shape, blamed)
        for index, block in enumerate(blocks)
    ]
    arrows = [_edge(edge, left, tracks.get(edge, 0), edge in taken) for edge in edges]
    size = {
        "width": left + _BOX_WIDTH + right,
        "height": _PITCH * (len(boxes) - 1) + _BOX_HEIGHT + 4,
    }
    picture = tag("svg", arrows, boxes, cls="cfg", role="img", aria_label=f"CFG of {name}", **size)
    return tag("figure", tag("figcaption", name), picture)


def _jumps(first: Step, second: Step) -> bool:
    return first.block != second.block or second.place.line < first.place.line


def _tracks(edges: list[tuple[int, int]]) -> dict[tuple[int, int], int]:
    """How far out each edge runs: the shortest are innermost, and none overlap on one track."""
    tracks: dict[tuple[int, int], int] = {}
    for a, b in sorted(edges, key=lambda edge: abs(edge[0] - edge[1])):
        crossed = {
            track
            for (c, d), track in tracks.items()
            if (d > c) == (b > a) and min(a, b) <= max(c, d) and min(c, d) <= max(a, b)
        }
        tracks[a, b] = min(set(range(1, len(crossed) + 2)) - crossed)
    return tracks


def _box(
    block: ListedBlock, left: int, index: int, changed: bool, blamed: Collection[int]
) -> Element:
    top, at_fault = 2 + index * _PITCH, any(line in blamed for line, _ in block.lines)
    return tag(
        "g",
        tag("title", "\n".join(text for _, text in block.lines[:30])),
        tag("rect", x=left, y=top, width=_BOX_WIDTH, height=_BOX_HEIGHT, rx=4),
        tag(
            "text",
            f"{block.label[:12]} ({len(block.lines)})",
            x=left + _BOX_WIDTH // 2,
            y=top + 17,
        ),
        cls="block" + " changed" * changed + " blamed" * at_fault,
    )


def _edge(edge: tuple[int, int], left: int, track: int, taken: bool) -> Element:
    start, end = (2 + index * _PITCH for index in edge)
    if not track:
        x = left + _BOX_WIDTH // 2
        line, head = f"M{x} {start + _BOX_HEIGHT}V{end}", f"M{x} {end}l-4 -7h8z"
    else:
        sign, x = (1, left + _BOX_WIDTH) if edge[1] > edge[0] else (-1, left)
        line = f"M{x} {start + 19}h{sign * (_TRACK * track + 4)}V{end + 7}H{x}"
        head = f"M{x} {end + 7}l{sign * 7} -4v8z"
    parts = [tag("path", d=line), tag("path", d=head, cls="head")]
    return tag("g", parts, cls="edge" + " taken" * taken)


def wave(run: Replay, target: Target) -> Iterator[Element]:
    """For each version, a row for each step and a column for each lane."""
    example = run.counterexample
    assert example is not None
    lanes, bad, rows = range(example.wave_size), example.lane, trace.rows(run)
    for side, name in enumerate(SIDES):
        numbers = (
            tag(
                "th",
                tag("span", str(lane)) if _labelled(lane, bad) else None,
                cls="lane" + " bad" * (lane == bad),
            )
            for lane in lanes
        )
        heading = tag(
            "tr",
            tag("th", name, colspan=2),
            numbers,
            tag("th", "" if bad is None else f"lane {bad}"),
        )
        body = [heading]
        for row in rows:
            if isinstance(row, Fold):
                body += _folded(row.counts[side], "step", len(lanes) + 3)
            elif step := row.steps[side]:
                seen = (example.before, example.after)[side] if row.observed else ""
                body.append(_wave_row(row, step, target, bad, seen))
        yield tag(
            "div", tag("table", body, cls="wave", aria_label=f"The wave in {name}"), cls="scroll"
        )
    keys = (tag("span", tag("i", cls=f"lane {style}"), text) for style, text in _LEGEND.items())
    yield tag("p", keys, tag("span", tag("b", "▶"), " first difference"), cls="legend")


def _labelled(lane: int, bad: int | None) -> bool:
    return lane == bad or (lane % 8 == 0 and (bad is None or abs(lane - bad) > 1))


def _wave_row(row: Row, step: Step, target: Target, bad: int | None, seen: str) -> Element:
    cells = trace.cells(step)
    vectors = [cell for cell in cells if len(step.writes[cell]) > 1]
    lanes = []
    for lane in range(target.wave_size):
        written = [cell for cell in vectors if step.lanes[cell] >> lane & 1]
        state = "wrote" if written else "on" if step.exec >> lane & 1 else "off"
        if any(trace.word(step, cell, lane) == "?" for cell in written):
            state = "undefined"
        if (vectors and row.differing >> lane & 1) or (seen and lane == bad):
            state = "differs"
        title = f"lane {lane}: {_values(step, written, lane)}" if written else None
        lanes.append(tag("td", cls=f"lane {state}" + " bad" * (lane == bad), title=title))
    values = _values(
        step, cells if bad is not None else [c for c in cells if c not in vectors], bad or 0
    )
    return tag(
        "tr",
        tag("td", str(step.place.line or ""), cls="number"),
        tag(
            "td",
            readable(step.instruction, target),
            cls="code",
            title=f"bb.{step.block}, EXEC {step.exec:#x}",
        ),
        lanes,
        tag(
            "td",
            seen or values,
            cls="value" + " wrong" * bool(seen or row.differing >> (bad or 0) & 1),
        ),
        cls="parted" * row.parted,
    )


def _values(step: Step, cells: Sequence[str], lane: int) -> str:
    return " ".join(f"{trace.cell_name(c)}={trace.shown(trace.word(step, c, lane))}" for c in cells)
