"""Look for a wave on which two versions differ.

Fresh waves alternate with variations of those that first took some edge or gave some comparison a
new outcome, above all in a block that the rewrite changed or one with a successor not yet reached.
For IR and generic MIR, every other wave is one of corner values. The order is fixed.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from random import Random
from typing import Any, NamedTuple

from verifier.budget import Budget
from verifier.errors import BudgetExhausted
from verifier.interp.machine import End, Limits
from verifier.interp.replay import MOST_STEPS, confirm
from verifier.interp.trial import Bench, Trial
from verifier.interp.wave import Entry, Key, Wave, Word, from_json
from verifier.program.pair import Pair
from verifier.results import Counterexample
from verifier.search.waves.choose import (
    Draws,
    Theme,
    corner_theme,
    mask_for,
    round_numbers,
    theme_for,
)
from verifier.search.waves.hints import waves_from
from verifier.search.waves.roles import Role, Roles
from verifier.search.waves.shrink import shrink

_MOST_ROUNDS = 1500
_FRESH_ROUNDS = 8
_RETRIES = 4
_GLANCE_WORK = 200  # steps, or the time of as many
_LONG_RUN = 60_000  # steps
_STEERING = Role.CONTROL | Role.INDEX | Role.BASE | Role.UPPER


class _Seed(NamedTuple):
    """A wave that was the first to do something, and the blocks in which it did."""

    exec: int
    steering: dict[Key, tuple[Entry, int]]  # the inputs of its addresses and branches, with roles
    blocks: frozenset[int]


@dataclass(frozen=True, slots=True)
class Exploration:
    counterexample: Counterexample | None = None
    doubt: str | None = None  # why a difference that was seen refutes nothing
    waves: int = 0  # how many were tried
    compared: int = 0  # how many of them BEFORE ran to its end


class Glance(NamedTuple):
    differing: Wave | None
    doubt: str | None
    compared: int


def search(
    pair: Pair,
    budget: Budget,
    hints: Sequence[Mapping[str, Any]] = (),
    rounds: int | None = None,
    traces: bool = False,
    known: Sequence[Wave] = (),
) -> Exploration:
    """`rounds` limits the waves that are tried after the `known` ones and the hints."""
    hunt = _Explorer(pair, budget, traces)
    try:
        found = hunt.repeat(known) or hunt.follow(hints, pair.before.wave_size)
        found = found or hunt.explore(rounds)
    except BudgetExhausted:
        found = None
    counterexample = None
    if found is not None:
        counterexample = confirm(hunt.bench, shrink(hunt.bench, found, budget).wave)
    return Exploration(
        counterexample, None if counterexample else hunt.doubt, hunt.waves, hunt.compared
    )


def glance(pair: Pair, budget: Budget, rounds: int, known: Sequence[Wave] = ()) -> Glance:
    """As `search`, but a wave that differs is given as it is. The `known` ones are tried first.

    A long function gets fewer rounds, since several short ones can be had for its price.
    """
    hunt, found = _Explorer(pair, budget, False), None
    with suppress(BudgetExhausted):
        found = hunt.repeat(known) or hunt.explore(rounds, _GLANCE_WORK)
    return Glance(found.wave if found else None, None if found else hunt.doubt, hunt.compared)


def refutes(pair: Pair, found: Counterexample) -> bool:
    """Does the wave of a counterexample to another pair refute this one too?"""
    return confirm(Bench(pair), from_json(found.wave)) is not None


class _Explorer:
    def __init__(self, pair: Pair, budget: Budget, traces: bool) -> None:
        self.pair, self.budget = pair, budget
        self.bench = Bench(pair, traces)
        self.doubt: str | None = None
        self.waves = self.compared = self.work = 0
        self.limit = 600 + 6 * self.bench.length
        self.edges: set[tuple[int, int, bool]] = set()
        self.outcomes: set[object] = set()
        self.seeds: list[_Seed] = []

    @cached_property
    def roles(self) -> Roles:
        return Roles((self.pair.before, self.pair.after))

    @cached_property
    def changed(self) -> set[int]:
        """BEFORE's blocks whose text the rewrite did not keep."""
        old, new = (
            {n: [x.instruction.text for x in steps] for n, steps in p.blocks.items()}
            for p in (self.pair.before, self.pair.after)
        )
        return {number for number, texts in old.items() if new.get(number) != texts}

    def repeat(self, waves: Sequence[Wave]) -> Trial | None:
        trials = (self._try(wave, None, _LONG_RUN) for wave in waves)
        return next((trial for trial in trials if trial.refutes), None)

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

    def explore(self, rounds: int | None, most_work: float = math.inf) -> Trial | None:
        ways = (self._of_corners, self._themed)[not self.pair.before.strict_poison :]
        for count in range(_MOST_ROUNDS if rounds is None else rounds):
            number, way = divmod(count, len(ways))
            if (trial := ways[way](number)).refutes:
                return trial
            if self.work > most_work and min(self.compared, count) >= 2:
                break
        return None

    def _themed(self, number: int) -> Trial:
        size, random = self.bench.size, Random(number)
        theme = theme_for(number, random)
        fill = (0, 0xFFFFFFFF)[number >> 4 & 1] if number % 16 == 12 else None
        wave = Wave(size, mask_for(number, random, size), {}, number, fill)
        if number >= _FRESH_ROUNDS and number % 2 and self.seeds:
            wave = self._vary(wave, random)
        limit = self.limit
        if theme.control == "large" and (number > 64 or round_numbers(self.roles.novel)):
            limit = max(limit, _LONG_RUN)
        trial = self._try(wave, Draws(self.roles, theme, random, size), limit)
        if trial.before.end is End.STOPPED and self.compared * 6 + 2 <= number:
            self.limit = min(2 * self.limit, MOST_STEPS // 4)
        return trial

    def _of_corners(self, number: int) -> Trial:
        """Each lane is a sample. Those in which BEFORE is undefined are turned off."""
        size, random = self.bench.size, Random(f"{number} {self.roles.constants}")
        lanes = (1 << size) - 1 if number % 4 != 1 else random.getrandbits(size) | 2
        wave = Wave(size, lanes, {}, random.getrandbits(16))
        draws = Draws(self.roles, corner_theme(number), random, size)
        for _ in range(_RETRIES):
            trial = self._try(wave, draws, self.limit)
            culprits = trial.before.culprits or wave.exec & wave.exec - 1
            if trial.before.end is not End.DISCARDED or wave.exec & culprits in (0, wave.exec):
                break
            wave = replace(wave, exec=wave.exec & ~culprits)
        return trial

    def _try(self, wave: Wave, draws: Draws | None, steps: int) -> Trial:
        self.budget.check()
        limits = Limits(steps, self.budget)
        trial = self.bench.run(wave, limits, draws)
        if trial.refutes and draws is not None:
            trial = self.bench.run(wave, limits)
        self.waves += 1
        self.work += trial.steps + len(trial.before.memory.touches) // 2
        if trial.after is not None:
            self.compared += 1
            self._learn(trial)
        if trial.difference is not None:
            self.doubt = self.doubt or trial.difference.doubt
        return trial

    def _learn(self, trial: Trial) -> None:
        run, entries = trial.before, trial.wave.entries
        blocks = [block for _, block, on in sorted(run.edges - self.edges) if on]
        blocks += [outcome[0] for outcome in run.outcomes if outcome not in self.outcomes]
        self.edges |= run.edges
        self.outcomes.update(run.outcomes)
        if blocks:
            steering = {
                key: (entries[key], role)
                for key, request in trial.inputs.used.items()
                if key in entries and not (type(key) is Word and key.event)
                if (role := self.roles.of(request.reader)) & _STEERING
            }
            self.seeds.append(_Seed(trial.wave.exec, steering, frozenset(blocks)))

    def _vary(self, fresh: Wave, random: Random) -> Wave:
        """Keep most of what steered an earlier wave somewhere promising, and draw the rest anew."""
        weights = [
            age * max(map(self._promise, seed.blocks)) for age, seed in enumerate(self.seeds, 1)
        ]
        seed = random.choices(self.seeds, weights)[0]
        entries = {key: entry for key, (entry, _) in seed.steering.items()}
        redrawn = random.choice((Role.CONTROL, Role.CONTROL, Role.CONTROL | Role.INDEX))
        deciding = [key for key, (_, role) in seed.steering.items() if role & redrawn]
        count = random.choice((0, 1, 1, 2, 2, 3, len(deciding) // 2))
        for key in random.sample(deciding, min(count, len(deciding))):
            del entries[key]
        mask = (
            seed.exec if random.random() < 0.6 else fresh.exec | seed.exec * random.getrandbits(1)
        )
        return replace(fresh, exec=mask, entries=entries)

    def _promise(self, block: int) -> int:
        jumps = (step.effect.jump for step in self.pair.before.blocks.get(block, ()))
        unreached = [x[1] for x in jumps if x and (block, x[1], True) not in self.edges]
        near = any(number in self.changed for number in unreached)
        return 1 + 4 * bool(unreached) + 8 * (block in self.changed) + 16 * near
