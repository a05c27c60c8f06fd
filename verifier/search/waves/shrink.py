"""Make a wave that refutes as plain as it can be: few lanes, few inputs, small values."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from verifier.budget import Budget
from verifier.errors import BudgetExhausted
from verifier.interp.machine import Limits
from verifier.interp.trial import Bench, Trial
from verifier.interp.wave import Entry, Key, Variable, Wave, Word
from verifier.terms.concrete import lowest, members

_Item = TypeVar("_Item")

_MOST_RUNS = 250
_MOST_STEPS = 100_000
_MOST_POINTERS = 15  # high words up to this are the ones that waves are drawn with
_FLOAT_ONE, _HALF_ONE = 0x3F800000, 0x3C00


def shrink(bench: Bench, trial: Trial, budget: Budget) -> Trial:
    shrinker = _Shrinker(bench, trial, budget)
    with suppress(BudgetExhausted):
        shrinker.lanes()
        shrinker.inputs()
        shrinker.values()
        shrinker.lanes()
        shrinker.inputs()
        shrinker.pointers()
    return shrinker.best


class _Shrinker:
    def __init__(self, bench: Bench, trial: Trial, budget: Budget) -> None:
        self.bench, self.best, self.budget = bench, trial, budget
        self.runs = self.steps = 0

    @property
    def spent(self) -> bool:
        return self.runs >= _MOST_RUNS or self.steps >= _MOST_STEPS

    def keeps(self, wave: Wave) -> bool:
        """Adopt the wave if it shows the same kind of difference, in a run that is no longer."""
        if self.spent:
            return False
        old = self.best
        trial = self.bench.run(wave, Limits(old.before.steps + 1, self.budget))
        self.runs += 1
        self.steps += trial.steps + len(trial.before.memory.touches)
        if not (trial.refutes and trial.difference and old.difference):
            return False
        if trial.difference.kind != old.difference.kind:
            return False
        self.best = trial
        return True

    def lanes(self) -> None:
        difference, active = self.best.difference, self.best.wave.exec
        named = difference.lane if difference and difference.lane is not None else lowest(active)
        for lane in dict.fromkeys((0, named)):
            moved = _moved(self.best.wave, named, lane)
            if active == 1 << lane or self.keeps(replace(moved, exec=1 << lane)):
                return
        self._fewest(
            members(active),
            lambda kept: (
                bool(kept)
                and self.keeps(replace(self.best.wave, exec=sum(1 << lane for lane in kept)))
            ),
        )

        packed = self.best.wave
        for place, lane in enumerate(members(packed.exec)):
            packed = _moved(packed, lane, place)
        low = (1 << packed.exec.bit_count()) - 1
        if low != packed.exec:
            self.keeps(replace(packed, exec=low))

    def inputs(self) -> None:
        wave, used = self.best.wave, self.best.inputs.used
        needed = [key for key, entry in wave.entries.items() if key in used and entry]

        def only(kept: Sequence[Key]) -> bool:
            return self.keeps(wave.with_entries({key: wave.entries[key] for key in kept}))

        if len(needed) < len(wave.entries) and not only(needed):
            needed = list(wave.entries)
        self._fewest(needed, only)

    def values(self) -> None:
        for key in sorted(self.best.wave.entries, key=lambda key: not isinstance(key, Variable)):
            entry = self.best.wave.entries[key]
            if not isinstance(entry, int):
                self._lanes_of(key, entry)
                entry = self.best.wave.entries[key]
            if isinstance(entry, int):
                self._smallest(key, None, entry)
            elif len(entry) <= 4:
                for lane, value in entry.items():
                    self._smallest(key, lane, value)

    def pointers(self) -> None:
        """The high word of an address can only shrink together with the words that lie there."""
        for key, high in list(self.best.wave.entries.items()):
            entries = self.best.wave.entries
            if isinstance(key, Variable) and isinstance(high, int) and high > _MOST_POINTERS:
                moved = {_lowered(x, high): entry for x, entry in entries.items()}
                if moved.keys() != entries.keys():
                    self.keeps(self.best.wave.with_entries({**moved, key: 1}))

    def _lanes_of(self, key: Key, entry: dict[int, int]) -> None:
        difference, active = self.best.difference, self.best.wave.exec
        lane = difference.lane if difference and difference.lane is not None else lowest(active)
        shared = dict.fromkeys((entry.get(lane, 0), max(entry.values(), default=0)))
        if not any(self._set(key, value) for value in shared):
            inside = {lane: value for lane, value in entry.items() if active >> lane & 1}
            start = inside if len(inside) < len(entry) and self._set(key, inside) else entry
            self._fewest(list(start), lambda kept: self._set(key, {n: entry[n] for n in kept}))

    def _smallest(self, key: Key, lane: int | None, value: int) -> None:
        def put(new: int) -> bool:
            entry = self.best.wave.entries[key]
            return self._set(key, new if isinstance(entry, int) else {**entry, lane or 0: new})

        if any(put(simple) for simple in _simple_values(value)):
            return
        if value < 1 << 13:  # perhaps a count of rounds, and then likely near the least
            low, stride = 2, 1
            while value - low > 1 and not self.spent:
                middle = max(value - stride, (low + value) // 2)
                low, value = (low, middle) if put(middle) else (middle, value)
                stride *= 4
            return
        for shift in (0, 8, 16, 24):
            cleared = value & ~(0xFF << shift)
            if cleared != value and put(cleared):
                value = cleared

    def _set(self, key: Key, entry: Entry) -> bool:
        wave = self.best.wave
        return self.keeps(wave.with_entries({**wave.entries, key: entry}))

    def _fewest(self, items: Sequence[_Item], works: Callable[[list[_Item]], bool]) -> None:
        """Drop runs of items, of half the length each time."""
        kept, length = list(items), len(items)
        while length and not self.spent:
            start = 0
            while start < len(kept) and not self.spent:
                rest = kept[:start] + kept[start + length :]
                if works(rest):
                    kept = rest
                else:
                    start += length
            length = min((length + 1) // 2, len(kept)) if length > 1 else 0


def _simple_values(value: int) -> Iterator[int]:
    top = 1 << max(value.bit_length() - 1, 0)
    for simple in dict.fromkeys((1, 2, 8, 0x100, 0x10000, _HALF_ONE, _FLOAT_ONE, top)):
        if simple == value:
            return
        if simple < value and (value >> 13 or simple < 3):
            yield simple


def _lowered(key: Key, high: int) -> Key:
    if isinstance(key, Word) and key.address >> 32 == high:
        return key._replace(address=key.address - (high - 1 << 32))
    return key


def _moved(wave: Wave, source: int, lane: int) -> Wave:
    """The wave with two lanes' values exchanged."""
    swap = {source: lane, lane: source}
    return wave.with_entries(
        {
            key: entry if isinstance(entry, int) else {swap.get(n, n): x for n, x in entry.items()}
            for key, entry in wave.entries.items()
        }
    )
