"""The search for paths on which a row's `second` instruction follows its `first` too closely.

Each `first` sends out its set of registers. An instruction on the way takes out those that it
cures and uses up its share of each window. A hazard is found when the set meets that of a `second`.
What can still happen to a register depends only on where it is and on what is left of the windows,
so each such state is visited once, whichever `first` gets there. That covers every path and every
round of a loop, in time linear in the code. Where a row compares the two instructions, `first` is
part of the state.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from functools import reduce
from operator import or_
from typing import NamedTuple

from verifier.errors import InputError
from verifier.flow import dataflow
from verifier.legality.hazards.accesses import ALL
from verifier.legality.hazards.code import HazardSite, IssuedCode
from verifier.legality.hazards.table import HazardRow

_LONGEST_WINDOW = 255


class _Trail(NamedTuple):
    block: int
    before: _Trail | None

    def blocks(self) -> tuple[int, ...]:
        found, trail = [self.block], self.before
        while trail:
            found.append(trail.block)
            trail = trail.before
        return tuple(reversed(found))


class _Pending(NamedTuple):
    """Registers at risk at some point of a run."""

    run: int
    position: int
    registers: int
    left: tuple[int, ...]  # of each window
    ready: bool  # the row's `via` lies behind, if it has one
    trail: _Trail


def sites(code: IssuedCode, row: HazardRow) -> Iterator[HazardSite]:
    first, second = row.expression("first"), row.expression("second")
    from_entry = code.holds(row.expression("entry"))
    if not code.may_hold(second) or not (from_entry or code.may_hold(first)):
        return
    met = reduce(or_, code.values(second).values(), 0)
    if not met:
        return
    starts = _primed(code, row) if "primed_by" in row.keys else code.values(first)
    wanted = sorted(position for position, registers in starts.items() if registers & met)
    if not wanted and not from_entry:
        return
    search = _PathSearch(code, row)
    if from_entry:
        yield from search.follow(None, ALL)
    for position in wanted:
        yield from search.follow(position, starts[position] & met)


class _PathSearch:
    def __init__(self, code: IssuedCode, row: HazardRow) -> None:
        self._code = code
        self._row = row
        self._second = code.values(row.expression("second"))
        self._cures = code.values(row.expression("cured_by"))
        self._via = code.values(row.expression("via")) if "via" in row.keys else None
        self._counter = code.values(row.expression("counter")) if "counter" in row.keys else None
        self._when = row.expression("when") if "when" in row.keys else None
        self._weights = [code.values(window.weight) for window in row.windows]
        self._seen: dict[tuple[object, ...], int] = {}

    def follow(self, first: int | None, registers: int) -> Iterator[HazardSite]:
        code, at = self._code, first or 0
        windows = self._row.windows
        sizes = tuple([window.size.of(code.target, code.instructions[at]) for window in windows])
        if sizes and min(sizes) <= 0:
            return
        if max(sizes, default=0) > _LONGEST_WINDOW:
            cause = f"{self._row.name}: `states` and `within` are at most {_LONGEST_WINDOW}"
            raise InputError(cause, self._row.file)
        if self._when or self._counter is not None:
            self._seen = {}
        run, position = (0, 0) if first is None else (code.run_of[first], first + 1)
        trail = _Trail(code.runs[run].block, None)
        queue = deque([_Pending(run, position, registers, sizes, self._via is None, trail)])
        while queue:
            found: list[HazardSite] = []
            queue += self._through_run(first, sizes, queue.popleft(), found)
            yield from found

    def _through_run(
        self, first: int | None, sizes: tuple[int, ...], start: _Pending, found: list[HazardSite]
    ) -> Iterator[_Pending]:
        run, position, registers, left, ready, trail = start
        runs, seen, counter = self._code.runs, self._seen, self._counter
        for at in range(position, runs[run].end + 1):
            known = seen.get(state := (run, at, left, ready), 0)
            if not (registers := registers & ~known):
                return
            seen[state] = known | registers
            if at == runs[run].end:
                break
            if counter is not None and counter.get(at, 0) <= sizes[0] - left[0]:
                return
            if ready and (met := registers & self._second.get(at, 0)) and self._pair(first, at):
                found.append(HazardSite(first, at, trail.blocks(), left[0] if left else 0))
                registers &= ~met  # what cures this one cures those behind it
            registers &= ~self._cures.get(at, 0)
            ready = ready or at in (self._via or ())
            if left:
                left = tuple([n - w.get(at, 0) for n, w in zip(left, self._weights, strict=True)])
                if min(left) <= 0:
                    return
        for to in self._code.successors[run]:
            longer = _Trail(runs[to].block, trail) if runs[to].opens_block else trail
            yield _Pending(to, runs[to].start, registers, left, ready, longer)

    def _pair(self, first: int | None, second: int) -> bool:
        if self._when is None or first is None:
            return True
        pair = self._code.instructions[first], self._code.instructions[second]
        return bool(self._when.of(self._code.target, pair))


def _primed(code: IssuedCode, row: HazardRow) -> dict[int, int]:
    """The registers of each `first` that some path to it has primed."""
    starts = code.values(row.expression("first"))
    primes, ends = (code.values(row.expression(key)) for key in ("primed_by", "unprimed_by"))
    if by_calls := code.holds(row.expression("primed_by_calls")):
        primes = primes | dict.fromkeys(code.values(row.read("Call")), by_calls)
    at_once = code.holds(row.expression("primed_at_once"))
    repeats = code.holds(row.expression("unprimed_after", "1"))
    ends = {n: bits for n, bits in ends.items() if all(n - k in ends for k in range(repeats))}
    found: dict[int, int] = {}

    def transfer(run: int, primed: int) -> int:
        for at in range(code.runs[run].start, code.runs[run].end):
            after = primed & ~ends.get(at, 0) | primes.get(at, 0)
            if at in starts:
                found[at] = starts[at] & (after if at_once else primed)
            primed = after
        return primed

    entering = dict.fromkeys(code.successors, 0)
    entering[0] = code.holds(row.expression("primed_on_entry"))
    dataflow.forward(code.successors, entering, transfer, or_)
    return found
