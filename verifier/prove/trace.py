"""What a symbolic run leaves behind for the comparison."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from verifier.mir.model import MemOperand
from verifier.program.effect import Event, Observed
from verifier.program.program import Program, Step
from verifier.prove.memory import Place
from verifier.terms import FALSE, Term


class Happening(NamedTuple):
    """An event, in the waves where `when` holds. `earlier` events of its channel came before it."""

    event: Event
    step: Step
    when: Term
    active: Term
    earlier: Term
    operands: tuple[Observed, ...]
    memories: dict[str, Term]
    cells: dict[str, Term] | None  # the state, at a return


class Touch(NamedTuple):
    """A plain access. `position` is its distance from the start of what the claims describe."""

    place: Place
    care: Term
    claims: tuple[MemOperand, ...]
    position: int
    step: Step
    order: int  # among the run's loads and stores


class Promise(NamedTuple):
    """A value flag on the instruction that computed `value`."""

    flag: str
    value: Term
    shape: Term  # the same over the holes
    violated: Term | None  # over the holes, which `known` fills
    known: dict[Term, Term]
    care: Term
    step: Step


@dataclass(eq=False, repr=False)
class Trace:
    program: Program
    happenings: list[Happening] = field(default_factory=list)
    reads: list[Touch] = field(default_factory=list)
    writes: list[Touch] = field(default_factory=list)
    # The values that were loaded from each place, and read from each lane.
    fetched: dict[Place | Term, dict[Term, None]] = field(default_factory=dict)
    promises: list[Promise] = field(default_factory=list)
    # Results computed with no value flag, each with its shape.
    unflagged: set[tuple[Term, Term]] = field(default_factory=set)
    descriptors: dict[tuple[Term, ...], tuple[Term, Step]] = field(default_factory=dict)
    undefined: dict[str, int] = field(default_factory=dict)  # how many were made, by label
    assumptions: dict[str, None] = field(default_factory=dict)
    computed: list[tuple[Step, list[Term], Term]] | None = None  # kept only on request
    unfinished: Term = FALSE  # when unrolling: the waves that need more rounds
