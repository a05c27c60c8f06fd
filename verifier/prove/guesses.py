"""The guessed invariant of a loop, and the record of one symbolic round under it.

A loop's lanes fall in three regions: those still ACTIVE, those that LEFT in an earlier round, and
those OUTSIDE, which never entered. A cell is described region by region. Each piece of it is either
invariant, or a variable; pieces that share a variable, in either version, are guessed to be equal.
Guesses start as strong as they can be and are weakened until a round confirms them all.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple

from verifier.terms import FALSE, TRUE, Term
from verifier.terms.node import FIRST_LOOP


class Motion(IntEnum):
    """What happens to EXEC from one round to the next."""

    STEADY = 0
    SHRINKING = 1
    FREE = 2


class Region(IntEnum):
    ACTIVE = 0  # for a scalar or for memory, the whole wave
    LEFT = 1
    OUTSIDE = 2


class Kind(IntEnum):
    SCALAR = 0
    VECTOR = 1
    MASK_LOW = 2
    MASK_HIGH = 3


class Slot(NamedTuple):
    """A cell, or one lane of a cell that holds spilled scalars."""

    cell: str
    lane: int = -1


class PieceKey(NamedTuple):
    slot: Slot
    region: Region
    low: int  # its first bit


@dataclass
class PieceGuess:
    tag: int | None = 0  # pieces share a variable if they have one tag and one entry value
    uniform: bool = True
    invariant: bool = False
    was_invariant: bool = False


@dataclass
class LoopGuess:
    motion: Motion
    inhabited: bool = True  # some lane is active at the header
    kinds: dict[Slot, Kind] = field(default_factory=dict)
    lanes: dict[str, tuple[int, ...]] = field(default_factory=dict)
    slots_written: dict[str, None] = field(default_factory=dict)  # spill slots, found by running
    # The regions in which the loop does not leave a slot alone.
    disturbed: set[tuple[Slot, Region]] = field(default_factory=set)
    pieces: dict[PieceKey, PieceGuess] = field(default_factory=dict)

    def copy(self) -> LoopGuess:
        pieces = {key: replace(piece) for key, piece in self.pieces.items()}
        return LoopGuess(
            self.motion, self.inhabited, dict(self.kinds), dict(self.lanes),
            dict(self.slots_written), set(self.disturbed), pieces,
        )  # fmt: skip

    def untie(self) -> None:
        """Guess again that all pieces with one entry value are equal."""
        for piece in self.pieces.values():
            piece.tag = 0
            piece.uniform = True
            piece.was_invariant = piece.invariant


@dataclass(eq=False)
class Piece:
    key: PieceKey
    guess: PieceGuess
    kind: Kind
    wide: bool  # it speaks of the whole wave, not of a region's lanes
    entry: Term  # a constant in the LEFT region, which has no lanes at first
    entry_care: Term
    value: Term  # at the header
    next: Term = FALSE  # at the back edge
    next_care: Term = FALSE


@dataclass(eq=False)
class Round:
    """One version's run of a loop body, from a state that the guess describes."""

    header: int
    index: int  # the same in the two loops of a pair
    parent: Round | None
    flags: int  # on every term that changes from round to round
    guess: LoopGuess
    entered: Term
    entry_lanes: Term
    lanes: Term = TRUE
    path: Term = TRUE
    repeats: Term = FALSE
    next_lanes: Term = FALSE
    pieces: list[Piece] = field(default_factory=list)
    by_key: dict[PieceKey, Piece] = field(default_factory=dict)
    departed: dict[Term, Term] = field(default_factory=dict)  # LEFT variable to the value it keeps
    partner: Round | None = None
    adopted: set[Term] = field(default_factory=set)  # variables taken from the partner
    alone: bool = False  # summarised with no partner
    # Changes to the guess that this round calls for. The first kind reshape it, and are tried at
    # once: until a mask is known as one, what follows from it is noise.
    upgrades: list[Callable[[], object]] = field(default_factory=list)
    downgrades: list[Callable[[], object]] = field(default_factory=list)


def amend(guess: LoopGuess | PieceGuess, **values: object) -> None:
    for name, value in values.items():
        setattr(guess, name, value)


def own_flag(loop: Round) -> int:
    """The flag of the terms that change from one round of this loop to the next."""
    return FIRST_LOOP << loop.index
