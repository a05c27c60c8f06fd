"""A function as the prover and the interpreter run it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from verifier.mir.model import Function, Instruction
from verifier.program.effect import Effect
from verifier.results import Place
from verifier.terms import Term


class Step(NamedTuple):
    """An instruction may give several steps, not all of them where it stands."""

    effect: Effect
    instruction: Instruction
    line: int


class Slots(Protocol):
    def __call__(self, base: Term, offset: int, size: int = 4) -> str | None:
        """The cell that stands for the bytes at `base + offset`, if they lie in a spill slot.

        The cell of a two-byte slot holds its value zero-extended.
        """


class Extent(NamedTuple):
    address: Term
    size: int


@dataclass(frozen=True, slots=True, eq=False)
class Stack:
    """One version's view of its frame, in per-lane private addresses."""

    address: Callable[[str], Term]  # of a stack object
    slot: Slots
    # Do the bytes at `base + offset` lie in the function's own frame, which is dead at its exit?
    owns: Callable[[Term, int], bool]
    # The stack object that a whole address, with its constant part, lies in, if the term shows it.
    object_of: Callable[[Term], str | None]
    # What `Access.descriptor` must be, by its length. A length that is missing is not checked.
    descriptors: Mapping[int, tuple[Term, ...]] = field(default_factory=dict)
    # The rest is for concrete runs, which keep all scratch in memory.
    floor: Term | None = None  # the function owns everything from here up
    objects: tuple[Extent, ...] = ()  # what a callee may be given a pointer to
    spills: tuple[Extent, ...] = ()  # what no access of the source program may reach
    placement: Mapping[str, int] = field(default_factory=dict)  # input values that keep them apart


@dataclass(frozen=True, slots=True, eq=False)
class Program:
    """Each block ends by jumping or by ending the run: fall-through is a step too."""

    function: Function
    wave_size: int
    blocks: dict[int, list[Step]]  # the first is the entry
    vector: Callable[[str], bool]  # does a cell hold a word for each lane?
    initial: Callable[[str], Term]  # a cell's value at entry, over input variables
    stack: Stack
    assumptions: tuple[str, ...] = ()

    def place(self, step: Step) -> Place:
        return Place(self.function.file, step.line, step.instruction.text)


@dataclass(frozen=True, slots=True)
class Duty:
    """What a function owes its caller: at a return, a cell as it was at entry."""

    cell: str
    inactive_only: bool  # just the lanes that were not active at entry
    excuse: str | None = None  # why AFTER is not to blame on a wave on which BEFORE breaks it too


@dataclass(frozen=True, slots=True, eq=False)
class Pair:
    before: Program
    after: Program
    duties: tuple[Duty, ...] = ()  # on cells that AFTER writes; empty before `prologepilog`
    # AFTER must establish the duties. Otherwise it need only keep those that BEFORE keeps.
    establishes: bool = False
    doubt: str | None = None  # why a broken duty is `unknown` here, and not `refuted`
    assumptions: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()
