"""Counting results the way shares are published."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from verifier.results import Result, Verdict

_PARTICULARS = re.compile(r"[%$@][\w.]+|\S+:\d+|\bbb\.\d+|\b0x[0-9a-f]+\b|\b\d+(?:\.\d+)?\b")


@dataclass(slots=True)
class Tally:
    """`verdicts` leaves out results that changed no instruction, and vacuous ones, unless they
    are wrong. Nothing else is ever left out."""

    verdicts: Counter[Verdict] = field(default_factory=Counter)
    vacuous: Counter[Verdict] = field(default_factory=Counter)
    unchanged: Counter[Verdict] = field(default_factory=Counter)

    def add(self, result: Result) -> None:
        if not result.verdict.wrong and not result.changed:
            self.unchanged[result.verdict] += 1
        elif not result.verdict.wrong and result.vacuous:
            self.vacuous[result.verdict] += 1
        else:
            self.verdicts[result.verdict] += 1

    @property
    def share(self) -> float | None:
        total = self.verdicts.total()
        return self.verdicts[Verdict.PROVED] / total if total else None


def tally(results: Iterable[Result]) -> Tally:
    counted = Tally()
    for result in results:
        counted.add(result)
    return counted


def tally_by(results: Iterable[Result], key: Callable[[Result], str]) -> dict[str, Tally]:
    groups: dict[str, Tally] = {}
    for result in results:
        groups.setdefault(key(result), Tally()).add(result)
    return dict(sorted(groups.items()))


def tally_by_pass(results: Iterable[Result], unnamed: str) -> dict[str, Tally]:
    """A merged step counts for each of its passes."""
    groups: dict[str, Tally] = {}
    for result in results:
        for name in result.passes or (unnamed,):
            groups.setdefault(name, Tally()).add(result)
    return dict(sorted(groups.items()))


def cause_of(result: Result) -> str:
    """The reason without its registers, places and numbers, so that like causes count together."""
    return _PARTICULARS.sub("_", result.reason)


def causes(results: Iterable[Result]) -> list[tuple[str, int]]:
    """Of `unknown` and `bounded` results, the commonest first."""
    undecided = (r for r in results if r.verdict in (Verdict.UNKNOWN, Verdict.BOUNDED))
    return sorted(Counter(map(cause_of, undecided)).items(), key=lambda item: (-item[1], item[0]))
