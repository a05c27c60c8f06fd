"""The meaning of one instruction, as terms over the values that it reads.

The prover fills the holes with symbolic values and the interpreter with concrete lanes. Both work
in this order: reads, loads, the event, then stores, writes and the jump, all from the old state.

State is kept in 32-bit cells. A physical register's cells are its units (`$vgpr3`, `$vcc_lo`,
`$scc`, which holds 0 or 1); a virtual register's are `%5:0`, `%5:1` and so on. Other names are
storage that the program cannot name, such as a PHI's hidden register or a spill slot.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from verifier.mir.model import MemOperand
from verifier.terms import TRUE, Term

SCC = "$scc"
EXEC_CELLS = ("$exec_lo", "$exec_hi")


class Mode(IntEnum):
    """How a hole is filled."""

    ACTIVE = auto()  # a cell's word; only its value in active lanes may affect the result
    WHOLE = auto()  # a cell's word in all lanes, whatever EXEC is
    MASK = auto()  # a condition: this lane's bit of the mask in one or two cells, if it is active
    EXEC = auto()  # a condition: this lane is active
    SOME = auto()  # a condition: some lane is active
    UNDEFINED = auto()  # a new undefined word for the wave; `cells` holds a label
    UNDEFINED_LANES = auto()  # a new undefined word in each lane
    FRAME = auto()  # the per-lane private address of the stack object named in `cells`


class Read(NamedTuple):
    hole: Term
    mode: Mode
    cells: tuple[str, ...]


class Write(NamedTuple):
    """A `masked` write touches active lanes only. Any other replaces the cell in all lanes."""

    cell: str
    value: Term
    masked: bool


class Space(Enum):
    """Where an address points. GLOBAL, BUFFER and FLAT addresses have 64 bits, the others 32."""

    GLOBAL = "global"  # constant memory too
    BUFFER = "buffer"  # global memory behind a bounds check, so a store may not be read back
    FLAT = "flat"  # global memory, LDS or scratch
    LDS = "lds"
    SCRATCH = "scratch"  # each lane has its own


@dataclass(frozen=True, slots=True)
class Access:
    """A plain load or store of one, two or four bytes. Wider instructions have several.

    The place is `base + offset`. For a load `value` is the hole that it fills.
    """

    space: Space
    base: Term
    offset: int
    value: Term
    masked: bool = True  # only active lanes take part; a scalar access happens whatever EXEC is
    when: Term = TRUE  # and only where this holds; a load elsewhere gives any value
    claims: tuple[MemOperand, ...] = ()
    position: int = 0  # bytes from the start of what `claims` describe
    descriptor: tuple[Term, ...] = ()  # of a scratch access: what must name this wave's scratch
    # A load that is not a plain read of bytes (an image or typed load): the name of an
    # uninterpreted function of global memory and of `arguments`. `base` then means nothing.
    opaque: str | None = None
    arguments: tuple[Term, ...] = ()


class Channel(Enum):
    """Events keep their order within a channel."""

    SYNC = "sync"  # barriers, fences, atomics, volatile accesses, calls, asm, exports, the exit
    POSITION = "position"  # position exports, which may pass other exports
    KEEP = "keep"  # operands kept alive on S_NOP and the like


class Observed(NamedTuple):
    """AFTER's event must have each label that BEFORE's has, with the same value."""

    label: str
    value: Term
    masked: bool  # it counts in active lanes only


@dataclass(frozen=True, slots=True)
class Event:
    """Something that the outside sees. What it gives back is an input of the run."""

    kind: str  # equal in two events that are the same operation, whatever their encoding
    operands: tuple[Observed, ...] = ()
    results: tuple[tuple[Term, bool], ...] = ()  # holes that it fills, and if they vary by lane
    channel: Channel = Channel.SYNC
    memory: tuple[Space, ...] = ()  # of GLOBAL, LDS and SCRATCH: seen here, and changed after
    sees_exec: bool = False  # the two versions must have the same EXEC
    needs_lanes: bool = False  # with no active lane it is no event
    when: Term = TRUE
    ends: bool = False  # the run is over: a return, a tail call or the end of the program
    returns: bool = False  # it ends by going back to a caller, who is owed the convention
    opaque: bool = False  # its opcode has no semantics, so a difference in it refutes nothing


class Claim(NamedTuple):
    """A value flag such as `nsw`. Where it is violated, the instruction's results are undefined."""

    flag: str
    violated: Term | None  # None for a licence that has no such condition, such as `reassoc`


@dataclass(frozen=True, slots=True, eq=False)
class Effect:
    reads: tuple[Read, ...] = ()
    writes: tuple[Write, ...] = ()  # in order: a later write of a cell wins
    loads: tuple[Access, ...] = ()
    stores: tuple[Access, ...] = ()
    event: Event | None = None
    jump: tuple[Term, int] | None = None  # a condition for the whole wave, and a block
    # Cells left undefined, each with whether that is so in active lanes only. Done before `writes`.
    clobbers: tuple[tuple[str, bool], ...] = ()
    claims: tuple[Claim, ...] = ()
    assumptions: tuple[str, ...] = ()  # listed in the result of any pair that holds this effect
    # The last write is of a 16-bit result, and LLVM takes the high half of its cell for undefined.
    spare_half: bool = False
