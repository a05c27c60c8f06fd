"""Look for a wave on which two versions differ.

Fresh waves alternate with variations of those that first took some edge, above all an edge into a
block that the rewrite changed or one with a successor not yet reached. The order is fixed.
"""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random
from typing import Any

from verifier.errors import OutOfTime
from verifier.refute.choose import Draws, Theme, mask_for, round_numbers, theme_for
from verifier.refute.hints import waves_from
from verifier.refute.machine import End, Limits
from verifier.refute.replay import MOST_STEPS, confirm
from verifier.refute.roles import Role, Roles
from verifier.refute.shrink import shrink
from verifier.refute.trial import Bench, Trial
from verifier.refute.wave import Entry, Key, Wave, Word
from verifier.results import Counterexample
from verifier.semantics.program import Pair
from verifier.target.subtarget import Target

_MOST_ROUNDS = 1500
_FRESH_ROUNDS = 8
_LONG_RUN = 60_000  # steps
_STEERING = Role.CONTROL | Role.INDEX | Role.BASE | Role.UPPER

_Edge = tuple[int, int, bool]


@dataclass(frozen=True, slots=True)
class Outcome:
    counterexample: Counterexample | None = None
    doubt: str | None = None  # why a difference that was seen refutes nothing
    waves: int = 0  # how many were tried
    compared: int = 0  # how many of them BEFORE ran to its end


def search(
    pair: Pair,
    target: Target,
    deadline: float,
    hints: Sequence[Mapping[str, Any]] = (),
    rounds: int | None = None,
) -> Outcome:
    """`rounds` limits the waves that are tried after the hints."""
    hunt = _Search(pair, deadline)
    try:
        found = hunt.follow(hints, target.wave_size) or hunt.explore(rounds)
    except OutOfTime:
        found = None
    counterexample = None
    if found is not None:
        counterexample = confirm(hunt.bench, shrink(hunt.bench, found, deadline).wave)
    return Outcome(
        counterexample, None if counterexample else hunt.doubt, hunt.waves, hunt.compared
    )


class _Search:
    def __init__(self, pair: Pair, deadline: float) -> None:
        self.pair, self.deadline = pair, deadline
        self.bench = Bench(pair)
        self.doubt: str | None = None
        self.waves = self.compared = 0
        self.limit = 600 + 6 * self.bench.length
        self.reached: dict[_Edge, dict[Key, tuple[Entry, int]]] = {}
        self.masks: dict[_Edge, int] = {}

    @cached_property
    def roles(self) -> Roles:
        return Roles((self.pair.before, self.pair.after))

    @cached_property
    def changed(self) -> set[int]:
        """BEFORE's blocks whose text the rewrite did not keep."""
        old, new = (
            {block.number: [x.text for x in block.instructions] for block in p.function.blocks}
            for p in (self.pair.before, self.pair.after)
        )
        return {number for number, texts in old.items() if new.get(number) != texts}

    def follow(self, hints: Sequence[Mapping[str, Any]], size: int) -> Trial | None:
        for hint in hints:
            for number, wave in enumerate(waves_from(hint, size)):
                theme = Theme("typed", "small", changes=True)
                for draws in (None, Draws(self.roles, theme, Random(number), size)):
                    limit = _LONG_RUN if number == 0 else self.limit
                    trial = self._try(wave.with_entries(dict(wave.entries)), draws, limit)
                    if trial.refutes:
                        return trial
        return None

    def explore(self, rounds: int | None) -> Trial | None:
        size = self.bench.size
        for number in range(_MOST_ROUNDS if rounds is None else rounds):
            random = Random(number)
            theme = theme_for(number, random)
            fill = (0, 0xFFFFFFFF)[number >> 4 & 1] if number % 16 == 12 else None
            wave = Wave(size, mask_for(number, random, size), {}, number, fill)
            if number >= _FRESH_ROUNDS and number % 2 and self.reached:
                wave = self._vary(wave, random)
            limit = self.limit
            if theme.control == "large" and (number > 64 or round_numbers(self.roles.novel)):
                limit = max(limit, _LONG_RUN)
            trial = self._try(wave, Draws(self.roles, theme, random, size), limit)
            if trial.refutes:
                return trial
            if trial.before.end is End.STOPPED and self.compared * 6 + 2 <= number:
                self.limit = min(2 * self.limit, MOST_STEPS // 4)
        return None

    def _try(self, wave: Wave, draws: Draws | None, steps: int) -> Trial:
        if time.monotonic() > self.deadline:
            raise OutOfTime("the time limit passed")
        limits = Limits(steps, self.deadline)
        trial = self.bench.run(wave, limits, draws)
        if trial.refutes and draws is not None:
            trial = self.bench.run(wave, limits)
        self.waves += 1
        if trial.after is not None:
            self.compared += 1
            self._learn(trial)
        if trial.difference is not None:
            self.doubt = self.doubt or trial.difference.doubt
        return trial

    def _learn(self, trial: Trial) -> None:
        new = sorted(trial.before.edges - self.reached.keys())
        if new:
            entries = trial.wave.entries
            steering = {
                key: (entries[key], role)
                for key, request in trial.inputs.used.items()
                if key in entries and not (type(key) is Word and key.event)
                if (role := self.roles.of(request.reader)) & _STEERING
            }
            for edge in new:
                self.reached[edge], self.masks[edge] = steering, trial.wave.exec

    def _vary(self, fresh: Wave, random: Random) -> Wave:
        """Keep most of what steered an earlier wave to a promising edge, and draw the rest anew."""
        edges = list(self.reached)
        edge = random.choices(edges, [self._promise(edge) for edge in edges])[0]
        steering = self.reached[edge]
        entries = {key: entry for key, (entry, _) in steering.items()}
        deciding = [key for key, (_, role) in steering.items() if role & Role.CONTROL]
        count = random.choice((0, 1, 1, 1, 2, 3, len(deciding) // 2))
        for key in random.sample(deciding, min(count, len(deciding))):
            del entries[key]
        mask = self.masks[edge] if random.random() < 0.6 else fresh.exec
        return replace(fresh, exec=mask, entries=entries)

    def _promise(self, edge: _Edge) -> int:
        _, block, active = edge
        jumps = (step.effect.jump for step in self.pair.before.blocks.get(block, ()))
        unreached = [x[1] for x in jumps if x and (block, x[1], True) not in self.reached]
        worth = 1 + 4 * bool(unreached) + 16 * any(x in self.changed for x in unreached)
        return worth + 8 * (block in self.changed) if active else 1
