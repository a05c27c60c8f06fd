"""A function as the prover and the interpreter run it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from verifier.mir.model import Function, Instruction
from verifier.results import Place
from verifier.semantics.effect import Effect
from verifier.terms import Term


class Step(NamedTuple):
    """An instruction may give several steps, not all of them where it stands."""

    effect: Effect
    instruction: Instruction
    line: int


@dataclass(frozen=True, slots=True)
class Stack:
    """One version's view of its frame, in per-lane private addresses."""

    address: Callable[[str], Term]  # of a stack object
    # The cell that stands for the four bytes at `base + offset`, if they lie in a spill slot.
    slot: Callable[[Term, int], str | None]
    # Do the bytes at `base + offset` lie in the function's own frame, which is dead at its exit?
    owns: Callable[[Term, int], bool]
    # The stack object that an address is derived from, if the term shows it.
    object_of: Callable[[Term], str | None]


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
