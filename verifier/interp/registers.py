"""The locations of a concrete wave."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from verifier.program.location import Location
from verifier.terms.concrete import Lanes, Vague, Value, tidy, vague


class _Layer(NamedTuple):
    """A masked write that has not been merged, since most reads stay within its lanes."""

    lanes: int
    top: Value
    under: Value | None  # None for the value at entry


class Registers:
    def __init__(self, lanes: Lanes, initial: Callable[[Location], Value]) -> None:
        self.lanes = lanes
        self.initial = initial
        self.locations: dict[Location, Value] = {}  # those that were written

    def whole(self, location: Location) -> Value:
        value = self.locations.get(location)
        if value is None:
            return self.initial(location)
        if type(value) is _Layer:
            under = self.initial(location) if value.under is None else value.under
            return self.lanes.merge(value.lanes, value.top, under)
        return value

    def active(self, location: Location, lanes: int) -> Value:
        """A value that is right in these lanes."""
        value = self.locations.get(location)
        if type(value) is _Layer and not lanes & ~value.lanes:
            return value.top
        value = self.whole(location)
        if type(value) is Vague and type(value.undefined) is np.ndarray:
            undefined = self.lanes.pick(lanes, value.undefined, 0)
            return tidy(value.bits, undefined, value.opaque, value.cause)
        return value

    def write(self, location: Location, value: Value, lanes: int) -> None:
        if lanes == self.lanes.full:
            self.locations[location] = value
        elif lanes:
            under = self.locations.get(location)
            if type(under) is _Layer:
                under = self.whole(location) if under.lanes & ~lanes else under.under
            self.locations[location] = _Layer(lanes, value, under)

    def snapshot(self) -> dict[Location, Value]:
        return {location: self.whole(location) for location in self.locations}

    def differs(self, location: Location, old: Value | None) -> bool:
        if old is None:
            return True
        now = self.whole(location)
        if type(now) is int and type(old) is int:
            return now != old
        pairs = zip(vague(now)[:3], vague(old)[:3], strict=True)
        return any(self.lanes.where(a != b) for a, b in pairs)
