"""Where stack objects lie: each at a base, which is a term, plus a constant."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa.memory import spills
from verifier.program.location import Location
from verifier.program.program import Extent
from verifier.terms import Term, ops
from verifier.terms.arithmetic import split_offset


class Placed(NamedTuple):
    base: Term
    offset: int
    size: int

    @property
    def extent(self) -> Extent:
        return Extent(t.add(self.base, self.offset), self.size)


@dataclass(slots=True)
class Layout:
    """`own` gives, for each base, the offset from which all belongs to the function's frame."""

    objects: dict[str, Placed] = field(default_factory=dict)  # in memory
    slots: dict[str, Placed] = field(default_factory=dict)  # in locations
    own: dict[Term, int] = field(default_factory=dict)
    roots: dict[Term, str] = field(default_factory=dict)  # the variable that places each object
    areas: dict[Term, str] = field(default_factory=dict)  # the same, for the arguments of calls
    owns_all: bool = False
    blurred: Placed | None = None  # where a realigned frame may lie, seen from the stack pointer
    hidden: tuple[str, ...] = ()  # the objects whose address never becomes a value
    room: tuple[Placed, ...] | None = None  # all of its frame that it may write, if that is known
    _locations: dict[tuple[Term, int], tuple[Location, int, int]] | None = None

    def address(self, name: str) -> Term:
        found = self.objects.get(name) or self.slots.get(name)
        if found is None:
            raise Undecided(f"{name} has no place in the frame")
        return found.extent.address

    def slot(self, base: Term, offset: int, size: int = 4) -> Location | None:
        if self._locations is None:
            self._locations = {
                (at.base, at.offset + byte): (
                    spills.location(name, byte), byte % 4, min(4, at.size - (byte & ~3))
                )
                for name, at in self.slots.items()
                for byte in range(at.size)
            }  # fmt: skip
        near = self.blurred
        if near and base is near.base and near.offset - size < offset < near.offset + near.size:
            raise Undecided("a realigned frame is reached without its frame pointer")
        first = self._locations.get((base, offset))
        if first is not None and first[1:] == (0, size):
            return first[0]
        if first is not None or (base, offset + size - 1) in self._locations:
            raise Undecided("an access covers a part of a spill slot's dword")
        return None

    def owns(self, base: Term, offset: int) -> bool:
        """An index that is added to an object's own address is taken to stay within it."""
        if self.owns_all:
            return True
        if base in self.own:
            return offset >= self.own[base]
        return any(root in self.roots for root in _origins(base))

    def holds(self, base: Term, offset: int, size: int) -> bool:
        return any(
            at.base is base and at.offset <= offset <= at.offset + at.size - size
            for at in self.objects.values()
        )

    def object_of(self, address: Term) -> str | None:
        """localstackalloc reaches one object from another's address, so the offset counts too."""
        base, offset = split_offset(address)
        known = [root for root in _origins(base) if root in self.roots or root in self.areas]
        if len(known) != 1:
            return None
        if known[0] in self.areas:
            return self.areas[known[0]]
        name = self.roots[known[0]]
        return name if 0 <= offset < self.objects[name].size else None

    def overlaps(self) -> Iterator[tuple[str, str]]:
        """Slots may have one place: they then share locations, and the proof decides."""
        places = self.objects | self.slots
        spans = sorted((at.base.id, at.offset, at.size, x) for x, at in places.items() if at.size)
        for index, (base, offset, size, one) in enumerate(spans):
            for other_base, start, other_size, other in islice(spans, index + 1, None):
                if other_base != base or start >= offset + size:
                    break
                same = (offset, size) == (start, other_size) and {one, other} <= self.slots.keys()
                if not (same or (one.startswith("%fixed") and other.startswith("%fixed"))):
                    yield one, other


def _origins(base: Term) -> list[Term]:
    """The variables that an address is a displacement from."""
    if base.op is ops.SUM:
        added = (arg for arg, factor in zip(base.args, base.factors, strict=True) if factor == 1)
        return [root for arg in added for root in _origins(arg)]
    if base.op is ops.CONCAT:
        return [part for part in base.args if part.op is ops.VAR]
    return []
