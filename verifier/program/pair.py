"""Two versions of a function, and what the second owes besides doing as the first does."""

from __future__ import annotations

from dataclasses import dataclass

from verifier.program.claims import MemoryFacts
from verifier.program.location import Location
from verifier.program.program import Program


@dataclass(frozen=True, slots=True)
class PreservedRegister:
    """What a function owes its caller: at a return, a location as it was at entry."""

    location: Location
    inactive_only: bool  # just the lanes that were not active at entry
    excuse: str | None = None  # why AFTER is not to blame on a wave on which BEFORE breaks it too


@dataclass(frozen=True, slots=True)
class Guess:
    """The events of the two versions were paired in one of several ways, so a wave may mislead."""

    doubt: str
    only_fences: bool  # then a difference stands if it remains without them
    one_lane: bool = False  # a difference stands in a wave of one lane
    placed: bool = False  # the fences are rightly placed, so even a doubtful remainder will do
    but_in: tuple[str, ...] = ()  # even with one lane, not in the operands whose labels begin so


@dataclass(frozen=True, slots=True, eq=False)
class Pair:
    before: Program
    after: Program
    facts: MemoryFacts
    preserved: tuple[PreservedRegister, ...] = ()  # of those that AFTER writes
    # AFTER must preserve them all. Otherwise only those that BEFORE preserves.
    establishes: bool = False
    doubt: str | None = None  # why a register that is not preserved gives `unknown` here
    assumptions: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
    fault: str | None = None  # why AFTER is not all that its program says, so that no proof counts
    guess: Guess | None = None
