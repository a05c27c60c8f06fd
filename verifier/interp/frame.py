"""Where private memory lies on a concrete wave."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property

from verifier.interp.inputs import Inputs
from verifier.program.effect import Access
from verifier.program.pair import Pair
from verifier.program.program import Extent
from verifier.terms import Term
from verifier.terms.concrete import bits_of, in_lane


class ConcreteFrame:
    def __init__(self, pair: Pair, inputs: Inputs) -> None:
        self._stacks = pair.before.stack, pair.after.stack
        self._inputs = inputs

    @cached_property
    def floor(self) -> int:
        """The function owns everything from here up."""
        return min(
            0 if stack.floor is None else self._number(stack.floor) for stack in self._stacks
        )

    @cached_property
    def _objects(self) -> list[range]:
        return self._ranges(self._stacks[0].objects)

    @cached_property
    def _spills(self) -> tuple[list[range], list[range]]:
        return self._ranges(self._stacks[0].spills), self._ranges(self._stacks[1].spills)

    @cached_property
    def _hidden(self) -> list[range]:
        return self._ranges(self._stacks[0].hidden)

    @cached_property
    def _room(self) -> list[list[range] | None]:
        return [None if x.room is None else self._ranges(x.room) for x in self._stacks]

    def objects_at(self, address: int) -> list[range]:
        return [extent for extent in self._objects if address in extent]

    def is_hidden(self, address: int) -> bool:
        return _within(address, self._hidden)

    def has_room(self, address: int, after: bool) -> bool | None:
        """May this version write the byte? None if its frame does not say."""
        room = self._room[after]
        return None if room is None else address < self.floor or _within(address, room)

    def is_spill(self, address: int) -> bool:
        return _within(address, self._spills[0]) or _within(address, self._spills[1])

    def allows(self, address: int, access: Access) -> bool:
        """May BEFORE make this access? The source program reaches objects, not spill slots."""
        if address < self.floor or _within(address, self._objects):
            return True
        bases = [claim.base or "" for claim in access.claims]
        if _within(address, self._spills[0]):
            return all(base.startswith("%stack") for base in bases)
        strays = self._objects and any(base != "stack" for base in bases)
        return not (strays or self.is_spill(address))

    def _number(self, term: Term) -> int:
        return in_lane(bits_of(self._inputs.term(term)), 0)

    def _ranges(self, extents: Iterable[Extent]) -> list[range]:
        starts = ((self._number(address), size) for address, size in extents)
        return [range(start, start + size) for start, size in starts]


def _within(address: int, ranges: list[range]) -> bool:
    return any(address in extent for extent in ranges)
