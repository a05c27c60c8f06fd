"""The state of a symbolic run.

There is one state, not one for each path. Every write is guarded by the condition under which its
block runs and, if it is masked, by EXEC; a read looks through the guards that its own implies.
"""

from __future__ import annotations

from collections.abc import Mapping

from verifier.core import memory
from verifier.program.effect import Channel
from verifier.program.location import EXEC, MEMORIES, Location, Storage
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
        value = self.values.get(location)
        if value is None:
            value = self.values[location] = self.initial(location)
        return value

    def mask(self, words: tuple[Location, ...], assumption: Term) -> Term:
        """This lane's bit of a mask."""
        return simplify(mask_bit(*[under(self.get(x), assumption) for x in words]), assumption)

    def enter(self, path: Term) -> None:
        """Go on under another path condition, or after a write of EXEC."""
        self.path = path
        self.active = self.mask(self.exec, path)
        self.guard = lanes_on(path, self.active)

    def some_active(self) -> Term:
        return simplify(any_lane(self.active), self.path)

    def write(self, location: Location, value: Term, guard: Term) -> None:
        if guard is TRUE:
            self.values[location] = value
            return
        old = self.values.get(location) or self.initial(location)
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
