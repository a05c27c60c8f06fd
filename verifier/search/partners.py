"""As AFTER runs: BEFORE's loop for each of its loops, and a variable for each of its parts."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache
from typing import cast

from verifier.core.invariant import Holder, Iteration, LoopVariable, Name, Part, View
from verifier.core.kernel import FREE
from verifier.core.run import Trace
from verifier.core.template import key_of
from verifier.core.undefined import plainly_undefined
from verifier.program.location import Location, Storage
from verifier.program.program import Program
from verifier.search.candidates import CandidatePart, Candidates
from verifier.search.matching import MatchingTactic
from verifier.search.producers import counterparts
from verifier.terms import Term, ops
from verifier.terms.node import UNDEFINED, VARYING
from verifier.terms.rebuild import substitute
from verifier.terms.strict import frozen

_SOLVED_CANDIDATES = 3

_Index = tuple[dict[Term, list[LoopVariable]], dict[Part, LoopVariable]]  # by entry, and by part


class Partners:
    def __init__(self, before: Trace, candidates: Candidates, tactic: MatchingTactic) -> None:
        self.loops = [loop for loop in before.loops if not loop.head.alone]
        self.candidates = candidates  # BEFORE's
        self.tactic = tactic
        self.results = before.results
        self._program = before.program
        self.lack_halves = False  # a part has no partner, though one of its halves may
        self._indexes: dict[int, _Index] = {}

    def loop(self, parent: int | None, path: Term, taken: set[int]) -> Iteration | None:
        siblings = [x for x in self.loops if x.parent == parent and x.head.number not in taken]
        return min(
            siblings, key=lambda x: not self.tactic.seem_equal(x.entered, path), default=None
        )

    def renaming(
        self, partner: Iteration, program: Program, header: int, live: Iterable[Location]
    ) -> dict[Location, Location]:
        """BEFORE's location for each of these that has a new name, as far as that can be told."""
        named = (x.part.holder for x in partner.variables)
        known = dict.fromkeys(location for location, lane in named if lane < 0)
        new = [x for x in live if x.is_slot or x not in known]
        if not new or program.strict_poison:
            return {}
        return counterparts(self._program, partner.header, known, program, header, new)

    def _index(self, loop: Iteration) -> _Index:
        if loop.header not in self._indexes:
            by_entry, by_part = self._indexes[loop.header] = {}, {}
            for x in loop.variables:
                if x.name is not None:
                    by_entry.setdefault(x.entry, []).append(x)
                    by_part[x.part] = x
        return self._indexes[loop.header]

    def variable(
        self,
        partner: Iteration,
        own: LoopVariable,
        part: CandidatePart,
        adopted: set[Name],
        by_view: bool,
    ) -> Name | None:
        """With `by_view`, accumulators that start at 0 stop trying a scalar counter in turn."""

        def suiting(others: Iterable[LoopVariable | None]) -> list[LoopVariable]:
            return [x for x in others if x is not None and _suits(x, own, part)]

        by_entry, by_part = self._index(partner)
        named = suiting([by_part.get(name_in_before(own, part))])
        implicit = own.part.holder.location.storage in (Storage.MEMORY, Storage.COUNTER)
        if named and (implicit or self._enters_alike(named[0], own, False)):
            found = named
        else:
            found = suiting(by_entry.get(own.entry, ()))
        if not found:
            junk = plainly_undefined(own.entry)  # which stands in only for what is undefined too
            entering = (x for entry, x in by_entry.items() if not junk or entry.flags & UNDEFINED)
            others = [x[0] for x in map(suiting, entering) if x]
            others.sort(key=lambda x: (x.entry.op is not own.entry.op, x.name in adopted))
            guessed = self._first(named, own, True) if part.was else named
            found = self._first(others, own, False) or guessed
            unclaimed = [x for x in others if x.name not in adopted][:_SOLVED_CANDIDATES]
            found = found or self._first(unclaimed, own, True)
        found.sort(key=lambda x: (by_view and x.view is not own.view, x.name in adopted))
        name = found[0].name if found else None
        if name is not None:
            part.tag = tag_of(name)
            adopted.add(name)
        elif own.entry.op is ops.CONCAT and own.entry.args[-1].width == 16:
            self.lack_halves |= bool(own.entry.args[-1].flags & UNDEFINED)
        return name

    def _first(
        self, others: list[LoopVariable], own: LoopVariable, solving: bool
    ) -> list[LoopVariable]:
        return next(([x] for x in others if self._enters_alike(x, own, solving)), [])

    def _enters_alike(self, a: LoopVariable, b: LoopVariable, solving: bool) -> bool:
        lanes = b.entry_lanes if a.view is View.WHOLE else a.entry_lanes
        if solving:
            return self.tactic.seems_to_refine(a.entry, b.entry, lanes)
        return self.tactic.holds(a.entry, b.entry, lanes, FREE, solving=False)


def name_in_before(own: LoopVariable, part: CandidatePart) -> Part:
    return own.part._replace(holder=Holder(part.was)) if part.was else own.part


def tag_of(name: Name) -> int:
    return cast("tuple[int, object]", name.key)[0]


def _suits(other: LoopVariable, own: LoopVariable, part: CandidatePart) -> bool:
    width = own.entry.width
    if other.name is None or other.part.region != own.part.region or other.entry.width != width:
        return False
    if part.tag not in (None, tag_of(other.name)) or (width == 0 and other.view != own.view):
        return False
    if width <= 0:
        return True
    return own.view is not View.WHOLE if other.value.flags & VARYING else part.uniform


def by_first_iteration(before: Iteration, after: Iteration) -> dict[Part, int]:
    """Other tags for parts that started as several of BEFORE's do, and go on as only one does."""
    from verifier.search.signatures import signature

    starting: dict[Term, list[LoopVariable]] = {}
    for x in before.variables:
        if x.name is not None and x.entry.width >= 0:
            starting.setdefault(frozen(x.entry), []).append(x)
    variables = (x for loop in (before, after) for x in loop.variables)
    first = {
        key_of(x.value): frozen(x.entry) for x in variables if x.name and not x.name.definition
    }

    @cache
    def second(x: LoopVariable) -> bytes:
        return bytes(signature(substitute(frozen(x.next), first, after.own_flag)).tobytes())

    found, taken = dict[Part, int](), set[Term]()
    for x in after.variables:
        others = starting.get(frozen(x.entry), []) if x.name and not x.name.definition else []
        others = [y for y in others if _kind(y) == _kind(x)]
        fitting = [y for y in others if second(y) == second(x)] if len(others) > 1 else []
        best = min(fitting, key=lambda y: (y.value in taken, y.value is not x.value), default=None)
        if best is not None and best.name is not None:
            taken.add(best.value)
            found |= {} if best.value is x.value else {x.part: tag_of(best.name)}
    return found


def _kind(x: LoopVariable) -> object:
    return x.part.region, x.view >= View.MASK_LOW and x.view
