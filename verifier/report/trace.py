"""The two runs of a replay as rows of corresponding steps, for the terminal and the page alike."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from verifier.interp.replay import Replay, Step

Times = tuple[int | None, int | None]

_MOST_MATCHED = 600  # steps; matching is quadratic, and worse in a loop
_WHOLE, _CONTEXT = 40, 4


@dataclass(frozen=True, slots=True)
class Row:
    times: Times
    steps: tuple[Step | None, Step | None]
    parted: bool  # the first difference
    observed: bool  # where it shows
    differing: int  # the lanes in which the steps write different values; -1 for a scalar


@dataclass(frozen=True, slots=True)
class Fold:
    """Steps of each version that are left out."""

    counts: tuple[int, int]


def rows(run: Replay, whole: bool = False) -> list[Row | Fold]:
    """A long trace keeps its ends, and what surrounds the two places that matter."""
    first = run.parted if run.parted != (None, None) else run.observed
    pairs = _paired(run, [first, run.observed] if _counterparts(run, first) else [run.observed])
    parted, observed = (_find(pairs, times) for times in (first, run.observed))
    shown = set(range(len(pairs)))
    if len(pairs) > _WHOLE and not whole:
        centres = [0, len(pairs) - 1, *parted, *observed]
        shown = {centre + step for centre in centres for step in range(-_CONTEXT, _CONTEXT + 1)}
    result: list[Row | Fold] = []
    for index, times in enumerate(pairs):
        if index in shown:
            old, new = (
                None if t is None else side[t] for side, t in zip(_sides(run), times, strict=True)
            )
            since = bool(parted) and index >= parted[-1]
            differing = _differing(old, new) if old and new and since else 0
            result.append(
                Row(times, (old, new), index in parted[-1:], index in observed, differing)
            )
            continue
        last = result.pop() if isinstance(result[-1], Fold) else Fold((0, 0))
        assert isinstance(last, Fold)
        ours, theirs = last.counts
        result.append(Fold((ours + (times[0] is not None), theirs + (times[1] is not None))))
    return result


def _counterparts(run: Replay, times: Times) -> bool:
    """Not if they are two different instructions that both versions have."""
    if times[0] is None or times[1] is None:
        return False
    old, new = run.before[times[0]].place.text, run.after[times[1]].place.text
    ours, theirs = ({step.place.text for step in side} for side in _sides(run))
    return old == new or not (old in theirs and new in ours)


def _sides(run: Replay) -> tuple[list[Step], list[Step]]:
    return run.before, run.after


def _find(pairs: Sequence[Times], times: Times) -> list[int]:
    return [
        index
        for index, pair in enumerate(pairs)
        if any(time is not None and time == own for time, own in zip(times, pair, strict=True))
    ]


def _paired(run: Replay, anchors: Sequence[Times]) -> list[Times]:
    """The steps that the search has paired stay side by side, and the rest are matched between."""
    pairs: list[Times] = []
    start = (0, 0)
    for old, new in anchors:
        if old is not None and new is not None and old >= start[0] and new >= start[1]:
            pairs += [*_between(run, range(start[0], old), range(start[1], new)), (old, new)]
            start = (old + 1, new + 1)
    return [
        *pairs,
        *_between(run, range(start[0], len(run.before)), range(start[1], len(run.after))),
    ]


def _between(run: Replay, old: range, new: range) -> Iterator[Times]:
    if max(len(old), len(new)) > _MOST_MATCHED:  # the middle will be folded
        edge = min(_MOST_MATCHED // 4, len(old) // 2, len(new) // 2)
        yield from _between(run, old[:edge], new[:edge])
        yield from zip_longest(old[edge : len(old) - edge], new[edge : len(new) - edge])
        yield from _between(run, old[len(old) - edge :], new[len(new) - edge :])
        return
    names = [
        [side[time].instruction.opcode for time in times]
        for side, times in zip(_sides(run), (old, new), strict=True)
    ]
    for _, a, b, c, d in SequenceMatcher(None, names[0], names[1], autojunk=False).get_opcodes():
        yield from zip_longest(old[a:b], new[c:d])


def cells(step: Step) -> list[str]:
    """What a step writes, but for the registers that a call merely clobbers."""
    names = list(step.writes)
    if len(names) > 8:
        names = [name for name in names if any(x is not None for x in step.writes[name])]
    return names


def _differing(old: Step, new: Step) -> int:
    found = 0
    for ours, theirs in zip(cells(old), cells(new), strict=False):
        a, b = old.writes[ours], new.writes[theirs]
        if len(a) == len(b) == 1:
            found |= -(word(old, ours, 0) != word(new, theirs, 0))
        elif len(a) == len(b):
            written = old.lanes[ours] | new.lanes[theirs]
            lanes = (n for n in range(len(a)) if word(old, ours, n) != word(new, theirs, n))
            found |= sum(1 << lane for lane in lanes) & written
    return found


def word(step: Step, cell: str, lane: int) -> str:
    """Hexadecimal digits, with `?` for each that is undefined."""
    lane = lane if len(step.writes[cell]) > 1 else 0
    if (value := step.writes[cell][lane]) is not None:
        return f"{value:x}"
    bits, undefined = (0, -1) if cell == "$scc" else step.partial.get((cell, lane), (0, -1))
    digits = ("?" if undefined >> at & 15 else f"{bits >> at & 15:x}" for at in range(28, -4, -4))
    return "".join(digits).replace("?" * 8, "?")


def shown(digits: str) -> str:
    return "undefined" if digits == "?" else f"0x{digits}"


def cell_name(cell: str) -> str:
    """`%5:1` is the second word of `%5`."""
    name, colon, index = cell.rpartition(":")
    return (
        f"{name}[{index}]"
        if colon and index.isdigit() and index != "0"
        else name
        if index == "0"
        else cell
    )
