"""The meaning of one instruction, as terms over the values that it reads.

The prover fills the placeholders with symbolic values and the interpreter with concrete lanes. Both
work in this order: reads, loads, the event, stores, writes and the jump, all from the old state.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum, auto
from typing import NamedTuple

from verifier.program.claims import MemoryClaim
from verifier.program.location import SCC, Location
from verifier.terms import FALSE, TRUE, Term, ops


class Mode(IntEnum):
    """How a placeholder is filled."""

    ACTIVE = auto()  # a location's word; only its value in active lanes may affect the result
    WHOLE = auto()  # a location's word in all lanes, whatever EXEC is
    MASK = (
        auto()
    )  # a condition: this lane's bit of the mask in one or two locations, if it is active
    EXEC = auto()  # a condition: this lane is active
    SOME = auto()  # a condition: some lane is active
    UNDEFINED = auto()  # a new undefined word for the wave, named after a location
    UNDEFINED_LANES = auto()  # a new undefined word in each lane
    FRAME = auto()  # the per-lane private address of the stack object that the location names


class Read(NamedTuple):
    placeholder: Term
    mode: Mode
    locations: tuple[Location, ...]


class Write(NamedTuple):
    """A `masked` write touches active lanes only. Any other replaces the location in all lanes."""

    location: Location
    value: Term
    masked: bool


class Space(StrEnum):
    """Where an address points. GLOBAL, BUFFER and FLAT addresses have 64 bits, the others 32."""

    GLOBAL = "global"  # constant memory too
    BUFFER = "buffer"  # global memory behind a bounds check, so a store may not be read back
    FLAT = "flat"  # global memory, LDS or scratch
    LDS = "lds"
    SCRATCH = "scratch"  # each lane has its own


@dataclass(frozen=True, slots=True)
class Access:
    """A plain load or store of one, two or four bytes. Wider instructions have several.

    The place is `base + offset`. For a load `value` is the placeholder that it fills.
    """

    space: Space
    base: Term
    offset: int
    value: Term
    masked: bool = True  # only active lanes take part; a scalar access happens whatever EXEC is
    when: Term = TRUE  # and only where this holds; a load elsewhere gives any value
    claims: tuple[MemoryClaim, ...] = ()
    position: int = 0  # bytes from the start of what `claims` describe
    descriptor: tuple[Term, ...] = ()  # of a scratch access: what must name this wave's scratch
    # A load that is not a plain read of bytes (an image or typed load): the name of an
    # uninterpreted function of global memory and of `arguments`. `base` then means nothing.
    opaque: str | None = None
    arguments: tuple[Term, ...] = ()
    invariant: bool = False  # a load of bytes that nothing writes while the function runs
    coherent: bool = True  # a load that is sure to see the wave's earlier vector stores
    policy: frozenset[str] = frozenset()  # what it asks of the caches; AFTER may only ask more
    # Where the hardware does reach that place: a premise in BEFORE, and an obligation in AFTER.
    valid: Term = TRUE


class Channel(StrEnum):
    """Events keep their order within a channel."""

    SYNC = "sync"  # barriers, fences, atomics, volatile accesses, calls, asm, exports, the exit
    POSITION = "position"  # position exports, which may pass other exports
    KEEP = "keep"  # operands kept alive on S_NOP and the like


class Observed(NamedTuple):
    """AFTER's event must have each label that BEFORE's has, with the same value."""

    label: str
    value: Term
    masked: bool  # it counts in active lanes only


class Returned(NamedTuple):
    """A word that an event gives back. Matched events give the same word for the same number."""

    placeholder: Term
    varies: bool  # by lane
    number: int


def in_order(words: Iterable[tuple[Term, bool]]) -> tuple[Returned, ...]:
    return tuple([Returned(word, varies, n) for n, (word, varies) in enumerate(words)])


class Synchronization(NamedTuple):
    """What surely may not move across an event. A wave refutes no more; a proof moves nothing."""

    spaces: frozenset[Space]  # that it accesses, or whose events it orders
    releases: frozenset[Space]  # earlier accesses to these stay before it
    acquires: frozenset[Space]  # later ones stay after it
    series: frozenset[str] = frozenset()  # events that share one keep their order
    loads: tuple[Access, ...] = ()  # its own bytes
    stores: tuple[Access, ...] = ()  # with loads too, their values are not what is stored
    fence: bool = False  # it is there only to order others
    clears_scalar_cache: bool = False


@dataclass(frozen=True, slots=True)
class Event:
    """Something that the outside sees. What it gives back is an input of the run."""

    kind: str  # equal in two events that are the same operation, whatever their encoding
    operands: tuple[Observed, ...] = ()
    results: tuple[Returned, ...] = ()
    channel: Channel = Channel.SYNC
    memory: tuple[Space, ...] = ()  # of GLOBAL, LDS and SCRATCH: seen here, and changed after
    sees_exec: bool = False  # the two versions must have the same EXEC
    needs_lanes: bool = False  # with no active lane it is no event
    when: Term = TRUE
    ends: bool = False  # the run is over: a return, a tail call or the end of the program
    returns: bool = False  # it ends by going back to a caller, who is owed the convention
    may_not_return: bool = False  # so what follows it may never run
    unreachable: bool = False  # no valid run gets here
    opaque: bool = False  # its opcode has no semantics, so a difference in it refutes nothing
    # What the instruction warns later passes of, such as "it may overwrite $vgpr2". AFTER's event
    # must declare no less. No wave shows a lost warning, so that alone refutes nothing.
    declares: frozenset[str] = frozenset()
    claims: tuple[MemoryClaim, ...] = ()
    order: Synchronization | None = None  # without one, it orders all of `memory` both ways


class Claim(NamedTuple):
    """A value flag such as `nsw`. Where it is violated, the instruction's results are poison."""

    flag: str
    violated: Term | None  # None for a licence that has no such condition, such as `reassoc`


@dataclass(slots=True, eq=False)
class Effect:
    """It is shared, and never changed once made."""

    reads: tuple[Read, ...] = ()
    writes: tuple[Write, ...] = ()  # in order: a later write of a location wins
    loads: tuple[Access, ...] = ()
    stores: tuple[Access, ...] = ()
    event: Event | None = None
    jump: tuple[Term, int] | None = None  # a condition for the whole wave, and a block
    # What is left undefined, and whether in active lanes only. Done before `writes`.
    clobbers: tuple[tuple[Location, bool], ...] = ()
    claims: tuple[Claim, ...] = ()
    assumptions: tuple[str, ...] = ()  # listed in the result of any pair that holds this effect
    # The last write is of a 16-bit result, and LLVM takes the other half for undefined.
    spare_half: bool = False
    # The rest counts where poison is strict.
    traps: Term = FALSE  # the behaviour is undefined if this holds in an active lane
    own_poison: bool = False  # its terms say where its results are poison
    steers: bool = False  # it traps where a result would be poison, as a branch does
    # Its one write is of the 16 bits from this one up. The claims do not speak of the others.
    half: int | None = None
    # An effect that differs from this one only in which ordinary registers it names.
    pattern: Effect | None = field(default=None, init=False)

    def flagged(self, write: Write) -> bool:
        """Do the claims speak of this write? A carry or a condition code is what it is."""
        return write.location != SCC and write.value.op is not ops.BALLOT
