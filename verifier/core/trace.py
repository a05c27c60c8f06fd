"""What a symbolic run records, and how an open obligation is reported."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from verifier.core.memory import Bytes
from verifier.program.effect import Access, Event, Observed
from verifier.program.location import Location
from verifier.program.program import Step
from verifier.terms import TRUE, Term
from verifier.terms.node import FIRST_LOOP


class Unproved(Exception):
    """An open obligation. The goal, if any, is two terms and where they must agree."""

    of_values = True  # so that a few iterations of each loop are some evidence for it

    def __init__(
        self, what: str, step: Step | None = None, goal: tuple[Term, Term, Term] | None = None
    ) -> None:
        super().__init__(what)
        self.step = step
        self.goal = goal


class UnprovedPremise(Unproved):
    """Something that was assumed of BEFORE, such as a claim, is not shown of AFTER."""

    of_values = False


class TraceEvent(NamedTuple):
    """An event, in the waves where `when` holds. `earlier` events of its channel came before it."""

    event: Event
    step: Step
    when: Term
    active: Term
    earlier: Term
    loop: int | None  # the number of the innermost one round it
    stalls: int  # how many were recorded before it
    operands: tuple[Observed, ...]
    memories: Mapping[Location, Term]
    values: Mapping[Location, Term] | None  # the state, at a return
    valid: Term = TRUE  # of its own accesses
    counts: tuple[Term, ...] = ()  # of the events on every channel, if it may not return


class MemoryAccess(NamedTuple):
    """A plain access, in the lanes where `when` holds."""

    place: Bytes  # with poison taken as its value, as BEFORE may
    when: Term
    access: Access
    store: bool
    address: Term  # as it was computed
    value: Term  # that is loaded or stored
    stalls: int
    step: Step
    valid: Term = TRUE

    @property
    def alignment(self) -> int:
        """As it is claimed. Unsaid, it is the natural one."""
        claimed = min((claim.align or 1 for claim in self.access.claims), default=self.place.size)
        position = self.access.position
        return min(claimed, position & -position) if position else claimed


class Trap(NamedTuple):
    """The behaviour is undefined in those of the lanes in which something is violated."""

    when: Term
    lanes: Term
    violated: Term
    stalls: int
    step: Step


class Stall(NamedTuple):
    """A point that a wave may never get past: the end of a loop, or an event such as a call."""

    when: Term
    loop: int | None


class Descriptor(NamedTuple):
    """The words through which an access reaches scratch."""

    words: tuple[Term, ...]
    ended: frozenset[int]  # the loops whose variables in them mean the last iteration alone

    @classmethod
    def after(cls, stalls: Sequence[Stall], words: tuple[Term, ...]) -> Descriptor:
        looped = [word.flags for word in words if word.flags & -FIRST_LOOP]
        loops = (x.loop for x in stalls if x.loop is not None) if looped else ()
        return cls(words, frozenset(n for n in loops if any(x & FIRST_LOOP << n for x in looped)))
