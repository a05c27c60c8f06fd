"""Candidate invariants. They start as strong as they can be, and are weakened until they hold."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from verifier.core.invariant import Holder, Motion, Part, Region, View
from verifier.core.run import Trace
from verifier.program.location import Location


@dataclass(slots=True)
class CandidatePart:
    tag: int | None = 0  # parts share a variable if they have one tag and one entry value
    uniform: bool = True
    invariant: bool = False
    was_invariant: bool = False
    definable: bool = True
    was: Location | None = None  # a guess at its name in BEFORE, where that is another


@dataclass(slots=True)
class CandidateInvariant:
    """It holds no term, so it outlives a term context."""

    motion: Motion
    inhabited: bool = True
    views: dict[Holder, View] = field(default_factory=dict)
    lanes: dict[Location, tuple[int, ...]] = field(default_factory=dict)
    also_carried: dict[Location, None] = field(default_factory=dict)  # found by running
    disturbed: dict[Holder, frozenset[Region]] = field(default_factory=dict)
    parts: dict[Part, CandidatePart] = field(default_factory=dict)
    paired: bool = False  # its parts were matched with BEFORE's by what they compute

    def renamed(self, renaming: Mapping[Location, Location]) -> CandidateInvariant:
        """A copy in which each new name has the shape that its old one had, and no tag yet."""
        names: dict[Holder, list[Holder]] = {}
        for new, old in renaming.items():
            names.setdefault(Holder(old), []).append(Holder(new))

        def holders(old: Holder) -> list[Holder]:
            return [old] * (old.location not in renaming) + names.get(old, [])

        parts = {
            key._replace(holder=new): replace(part, was=None)
            if new is key.holder
            else replace(part, tag=None, was=None)
            for key, part in self.parts.items()
            for new in holders(key.holder)
        }
        views = {new: view for old, view in self.views.items() for new in holders(old)}
        disturbed = {new: x for old, x in self.disturbed.items() for new in holders(old)}
        return CandidateInvariant(
            self.motion, self.inhabited, views, dict(self.lanes), dict(self.also_carried),
            disturbed, parts,
        )  # fmt: skip

    def untie(self) -> None:
        """Guess again that all parts with one entry value are equal."""
        for part in self.parts.values():
            part.tag = 0
            part.uniform = True
            part.was_invariant = part.invariant


Candidates = dict[int, CandidateInvariant]  # by header


@dataclass(frozen=True, slots=True)
class Strategy:
    """How one attempt at a proof runs both versions."""

    unroll: int = 0  # run loops this many times, in place of induction
    shared_undefined: bool = True
    all_live: bool = False
    steady: bool = False  # guess that all lanes leave a loop together, whatever its branches are
    halves: bool = False  # carry the two halves of each word round loops apart
    waterfalls: bool = False  # summarise them, and pair only the other loops
    keeps_values: bool = False
    apart: bool = False  # guess that no two variables of BEFORE are equal, as in optimised SSA
    strides: bool = False  # look for induction variables that are functions of BEFORE's
    guesses: bool = True  # look for twins by their signatures, in a sweep
    relaxes: bool = True  # run BEFORE without the value flags that AFTER drops


@dataclass(slots=True)
class PreviousStage:
    """What was learnt of the last AFTER, which is the next BEFORE of a pipeline."""

    strategy: Strategy | None = None
    candidates: Candidates = field(default_factory=dict)
    run: Trace | None = None
