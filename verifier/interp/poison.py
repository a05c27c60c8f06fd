"""Where BEFORE holds poison, which makes all of a result undefined and not just some bits."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from operator import or_

from verifier.program.effect import Effect, Write
from verifier.program.location import SCC, Location
from verifier.terms import ops
from verifier.terms.concrete import WORD, Lanes, Value, tidy, vague
from verifier.terms.node import reachable


class Poison:
    """By register, with the lanes. A scalar is poison in all lanes or in none."""

    def __init__(self, lanes: Lanes, vector: Callable[[Location], bool]) -> None:
        self._vector = vector
        self._lanes = lanes
        self.held: dict[Location, int] = {}

    def lanes_of(self, locations: Iterable[Location]) -> int:
        return reduce(or_, (self.held.get(x, 0) for x in locations), 0)

    def of_results(
        self, effect: Effect, results: Sequence[Value], violations: Sequence[Value], active: int
    ) -> list[int]:
        """The lanes in which each result is poison."""
        violated = reduce(
            or_, (int(x.bits | x.undefined | x.opaque) for x in map(vague, violations)), 0
        )
        found, full = [], self._lanes.full
        for write, value in zip(effect.writes, results, strict=True):
            lanes = self._reaching(effect, write, value) | (
                violated if effect.flagged(write) else 0
            )
            if not self._vector(write.location):
                lanes = full if lanes & (active or full) else 0
            found.append(lanes)
        return found

    def _reaching(self, effect: Effect, write: Write, value: Value) -> int:
        """A choice hides the arm that is not taken."""
        held = {
            read.placeholder: lanes
            for read in effect.reads
            if (lanes := self.lanes_of(read.locations))
        }
        terms = set(reachable([write.value])) if held else set()
        lanes = reduce(or_, (held[x] for x in held if (x.args[0] if x.args else x) in terms), 0)
        if lanes and write.value.op in ops.CHOICES:
            lanes &= self._lanes.where(vague(value).undefined)
        return lanes

    def written(self, location: Location, value: Value, poisoned: int, lanes: int) -> Value:
        """The value to write into these lanes."""
        if now := self.held.pop(location, 0) & ~lanes | poisoned & lanes:
            self.held[location] = now
        if not poisoned & lanes:
            return value
        bits, undefined, opaque, cause = vague(value)
        whole = self._lanes.pick(poisoned, 1 if location == SCC else WORD, 0)
        return tidy(bits, undefined | whole, opaque, cause)
