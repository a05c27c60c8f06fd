"""The form of a loop invariant, the record of one iteration under it, and who proposes them.

A loop's lanes fall in three regions: those still ACTIVE, those that LEFT in an earlier iteration,
and those OUTSIDE, which never entered. A location is described region by region. Each part of it
is unknown, or as it was at entry, or a variable; parts with one variable are equal, in either
version.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from enum import Enum, IntEnum, auto
from typing import NamedTuple, Protocol

from verifier.program.location import Location
from verifier.terms import Term, both, differ, ops
from verifier.terms.arithmetic import low_half
from verifier.terms.assuming import possible, same_under, simplify, under
from verifier.terms.node import FALSE, FIRST_LOOP, HIGH_HALF, VARYING
from verifier.terms.poison import poison
from verifier.terms.words import lane_bit


class Motion(IntEnum):
    """What happens to EXEC from one iteration to the next."""

    STEADY = 0
    SHRINKING = 1
    FREE = 2


class Region(IntEnum):
    ACTIVE = 0  # for a location that is taken as a whole, all lanes
    LEFT = 1
    OUTSIDE = 2


class View(IntEnum):
    """How a location's value is taken."""

    WHOLE = 0
    BY_LANE = 1
    MASK_LOW = 2  # as the bits of lanes 0 to 31
    MASK_HIGH = 3


class Holder(NamedTuple):
    """A location, or one lane of a location that holds spilled scalars."""

    location: Location
    lane: int = -1


class Part(NamedTuple):
    holder: Holder
    region: Region
    low: int  # its first bit


class LoopHead(NamedTuple):
    """What is proposed of a loop as a whole."""

    number: int  # two loops with one number are paired
    motion: Motion
    inhabited: bool  # some lane is active at the header
    alone: bool  # it is a waterfall, which needs no partner
    carried: tuple[Location, ...]  # all that it writes, but for temporaries


class Description(NamedTuple):
    """What is proposed of one holder."""

    view: View
    live: bool  # or else nothing is said of it where the loop changes it
    disturbed: frozenset[Region]  # the regions, besides ACTIVE, in which the loop changes it
    halves: bool  # its two halves are parts of their own


class Name(NamedTuple):
    """Of a loop variable."""

    key: Hashable
    uniform: bool
    definition: Term | None = None  # it is no variable, but this function of BEFORE's


class LoopVariable(NamedTuple):
    part: Part
    view: View
    name: Name | None  # None if it stays as it was at entry
    entry: Term
    entry_lanes: Term  # where `entry` is its value
    value: Term  # at the header
    next: Term = FALSE  # at the back edge
    next_lanes: Term = FALSE


class Defect(Enum):
    """A way in which an iteration breaks its own version's invariant."""

    MOTION = auto()
    INHABITED = auto()
    NOT_CARRIED = auto()
    DISTURBED = auto()
    NOT_UNIFORM = auto()
    NOT_A_MASK = auto()


class Iteration(NamedTuple):
    """One version's run of a loop body, from a state that the invariant describes."""

    header: int
    head: LoopHead
    parent: int | None
    flags: int  # on every term that changes from one iteration to the next
    entered: Term
    entry_lanes: Term
    counts: tuple[Term, ...]  # of each channel's events before the loop
    path: Term
    lanes: Term
    repeats: Term = FALSE
    next_lanes: Term = FALSE
    variables: tuple[LoopVariable, ...] = ()
    departed: tuple[
        tuple[Term, Term], ...
    ] = ()  # what a lane that LEFT holds, and what it left with
    defects: tuple[tuple[Defect, Part | None], ...] = ()
    ends: bool = False  # a waterfall that was shown to

    @property
    def own_flag(self) -> int:
        return FIRST_LOOP << self.head.number


class Oracle(Protocol):
    """The choices of one symbolic run. No answer is trusted."""

    family: int  # of its undefined values
    reach: int  # how far down a run of stores an access looks
    unroll: int  # run each loop so many times, and prove nothing
    keeps_values: bool
    temporaries: frozenset[Location]

    def check_time(self) -> None: ...

    def enter(self, header: int, parent: int | None, path: Term) -> LoopHead: ...

    def lanes(self, loop: Iteration, location: Location, old: Term) -> tuple[Iterable[int], bool]:
        """The lanes of the location that are holders themselves, and whether the rest matter."""

    def describe(self, loop: Iteration, holder: Holder, old: Term) -> Description: ...

    def name(self, loop: Iteration, variable: LoopVariable) -> Name | None: ...

    def accept(self, loop: Iteration, now: Mapping[Location, Term]) -> bool:
        """False to run the iteration again, with new answers."""

    def restate(
        self, loop: Iteration, location: Location, now: Term
    ) -> tuple[Iterable[int], bool] | None:
        """As `lanes`, for a location that is read after the loop. None for any other."""

    def view_at_exit(self, now: Term) -> View: ...


Rewrite = Callable[[Term], Term]


def seen(x: Term, assumption: Term) -> Term:
    if x.width == 0:
        return simplify(x, assumption)
    x = under(x, assumption)
    if x.op is ops.POISON and x.args[1].flags & VARYING:
        return poison(under(x.args[0], assumption), simplify(x.args[1], assumption))
    return x


def viewed(x: Term, view: View, path: Term) -> Term:
    if view < View.MASK_LOW:
        return x
    return simplify(lane_bit(under(x, path), view - View.MASK_LOW), path)


def in_half(lanes: Term, view: View) -> Term:
    if view < View.MASK_LOW:
        return lanes
    return both(lanes, HIGH_HALF if view is View.MASK_HIGH else low_half())


def same_where(a: Term, b: Term, assumption: Term) -> bool:
    if a.width == 0:
        return not possible(both(assumption, differ(a, b)))
    return assumption is FALSE or same_under(a, b, assumption)
