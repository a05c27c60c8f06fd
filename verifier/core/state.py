"""The state of a symbolic run.

There is one state, not one for each path. Every write is guarded by the condition under which its
block runs and, if it is masked, by EXEC; a read looks through the guards that its own implies.

Most results are read only under the guard that they were written under. So the guard becomes part
of a term only when the location is read under another, or when the guard changes.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Set

from verifier.core import memory
from verifier.program.effect import Channel
from verifier.program.location import EXEC, MEMORIES, VIRTUAL, Location, Storage
from verifier.program.program import Program
from verifier.terms import TRUE, Term, any_lane, both, const, ite, mask_bit, ops, var
from verifier.terms.assuming import simplify, under
from verifier.terms.logic import subset
from verifier.terms.node import FIRST_LOOP, VARYING, Table

COUNTERS: Mapping[Channel, Location] = {x: Location(Storage.COUNTER, x) for x in Channel}

_EVERY_LOOP = -FIRST_LOOP
_WRITTEN = Table[tuple[Term, Term, Term], Term]()


class State:
    """`temporaries` start as values of which nothing is known, not even to the other version."""

    def __init__(self, program: Program, temporaries: frozenset[Location]) -> None:
        self.program = program
        self.temporaries = temporaries
        self.owner = object()  # in the names of the variables that are this run's alone
        self.exec = EXEC[: program.wave_size // 32]
        self.values = {location: memory.at_entry(location) for location in MEMORIES}
        self.values.update(dict.fromkeys(COUNTERS.values(), const(0)))
        self.path = TRUE  # the wave gets here
        self.active = TRUE  # and then this lane is active
        self.guard = TRUE  # both
        # The latest writes, of which `values` does not know. No location is in both.
        self.masked: dict[Location, Term] = {}  # under `guard`
        self.unmasked: dict[Location, Term] = {}  # under `path`
        # The guard and value of a first write, to a virtual register that is not in `values`.
        self._first: dict[Location, tuple[Term, Term]] = {}
        self._written = _WRITTEN()
        self.enter(TRUE)

    def varies(self, location: Location) -> int:
        """The flag for an unknown value of the location."""
        program = self.program
        return VARYING if program.divergent_scalars or program.vector(location) else 0

    def initial(self, location: Location) -> Term:
        if location in self.temporaries:
            return var((self.owner, location), 32, self.varies(location) | _EVERY_LOOP)
        return self.program.initial(location)

    def get(self, location: Location) -> Term:
        if location in self.masked:
            self._apply(location, self.masked.pop(location), self.guard)
        elif location in self.unmasked:
            self._apply(location, self.unmasked.pop(location), self.path)
        return self.values.get(location) or self._first_value(location)

    def _first_value(self, location: Location) -> Term:
        value = self.initial(location)
        if (first := self._first.pop(location, None)) is not None:
            value = ite(*first, value)
        self.values[location] = value
        return value

    def active_value(self, location: Location) -> Term:
        """A term that is the location's value in the active lanes."""
        value = self.masked.get(location) or self.unmasked.get(location)
        return value or self._guarded_value(location, self.guard)

    def whole_value(self, location: Location) -> Term:
        """A term that is its value in all lanes of the waves that get here."""
        if location in self.masked:
            return self.get(location)
        return self.unmasked.get(location) or self._guarded_value(location, self.path)

    def _guarded_value(self, location: Location, assumption: Term) -> Term:
        value = self.values.get(location)
        if value is not None:
            return value
        first = self._first.get(location)
        if first is not None and simplify(first[0], assumption) is TRUE:
            return first[1]
        return self._first_value(location)

    def touched(self) -> set[Location]:
        """The locations that have been read or written."""
        return {*self.values, *self._first, *self.masked, *self.unmasked}

    def registers(self) -> dict[Location, Term]:
        """The values so far, but for some of virtual registers."""
        self.flush()
        return dict(self.values)

    def include(self, locations: Set[Location]) -> None:
        """Let `values` hold those of the locations that have been written."""
        self.flush()
        for location in sorted(self._first.keys() & locations):
            self.get(location)

    def forget(self, locations: Iterable[Location]) -> None:
        for location in locations:
            self.values.pop(location, None)
            self._first.pop(location, None)

    def flush(self) -> None:
        """Afterwards `values` is right for every location that it holds."""
        values, first = self.values, self._first
        for writes, guard in ((self.masked, self.guard), (self.unmasked, self.path)):
            for location, value in writes.items():
                if location in values or location in first or location.storage is not VIRTUAL:
                    self._apply(location, value, guard)
                else:
                    first[location] = (guard, value)
            writes.clear()

    def mask(self, words: tuple[Location, ...], assumption: Term) -> Term:
        """This lane's bit of a mask."""
        return simplify(mask_bit(*[under(self.get(x), assumption) for x in words]), assumption)

    def active_mask(self, words: tuple[Location, ...]) -> Term:
        """The same, if the lane is active."""
        guard = self.guard
        return simplify(mask_bit(*[under(self.active_value(x), guard) for x in words]), guard)

    def enter(self, path: Term) -> None:
        """Go on under another path condition, or after a write of EXEC."""
        self.flush()
        self.path = path
        self.active = self.mask(self.exec, path)
        self.guard = lanes_on(path, self.active)

    def some_active(self) -> Term:
        return simplify(any_lane(self.active), self.path)

    def write(self, location: Location, value: Term, guard: Term) -> None:
        if location in self.masked or location in self.unmasked:
            self.get(location)
        self._apply(location, value, guard)

    def _apply(self, location: Location, value: Term, guard: Term) -> None:
        if guard is TRUE:
            self.values[location] = value
            return
        old = self.values.get(location) or self._first_value(location)
        while old.op is ops.ITE and (old.args[0] is guard or subset(old.args[0], guard)):
            old = old.args[2]
        key = (guard, value, old)
        written = self._written.get(key)
        if written is None:
            written = self._written[key] = ite(guard, value, old)
        self.values[location] = written


def lanes_on(path: Term, lanes: Term) -> Term:
    """Both conditions, without the emptiness tests that the lanes themselves answer."""
    return both(simplify(path, lanes), lanes)
