"""A function as the prover and the interpreter run it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Protocol, TypeVar

import msgspec

from verifier.flow.cfg import Structure
from verifier.program.effect import Effect, Space
from verifier.program.location import Location
from verifier.results import Place
from verifier.terms import Term


class SourceText(Protocol):
    """How messages name the instruction that a step came from. Nothing is decided by it."""

    @property
    def opcode(self) -> str: ...

    @property
    def text(self) -> str: ...


_Source = TypeVar("_Source", bound=SourceText, covariant=True)


class StepOf(msgspec.Struct, Generic[_Source], frozen=True, gc=False):
    """An instruction may give several steps, not all of them where it stands."""

    effect: Effect
    instruction: _Source
    line: int

    def with_effect(self, effect: Effect) -> StepOf[_Source]:
        return StepOf(effect, self.instruction, self.line)


Step = StepOf[SourceText]


class Slots(Protocol):
    def __call__(self, base: Term, offset: int, size: int = 4) -> Location | None:
        """The location that stands for the bytes at `base + offset`, if they are a spill slot's.

        That of a two-byte slot holds its value zero-extended.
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
    # The stack object that a whole address lies in, if the term shows it and the access is valid.
    object_of: Callable[[Term], str | None]
    # Do so many bytes at `base + offset` lie within one stack object, with nothing assumed?
    holds: Callable[[Term, int, int], bool]
    # What `Access.descriptor` must be, by its length. A length that is missing is not checked.
    descriptors: Mapping[int, tuple[Term, ...]] = field(default_factory=dict)
    # The rest is for concrete runs, which keep all scratch in memory.
    floor: Term | None = None  # the function owns everything from here up
    objects: tuple[Extent, ...] = ()  # what a callee may be given a pointer to
    spills: tuple[Extent, ...] = ()  # what no access of the source program may reach
    placement: Mapping[str, int] = field(default_factory=dict)  # input values that keep them apart
    hidden: tuple[Extent, ...] = ()  # the objects to which nothing can have a pointer
    room: tuple[Extent, ...] | None = None  # all that it may write from `floor` up, if known


@dataclass(frozen=True, slots=True, eq=False)
class Program:
    """Each block ends by jumping or by ending the run: fall-through is a step too."""

    file: str
    wave_size: int
    blocks: Mapping[int, tuple[Step, ...]]  # the first is the entry
    cfg: Structure
    vector: Callable[[Location], bool]  # does it hold a word for each lane?
    initial: Callable[[Location], Term]  # its value at entry, over input variables
    stack: Stack
    declared_live: Callable[[int], Iterable[Location]]  # at the top of a block; only ever advice
    divergent_scalars: bool = False  # a scalar operand may hold a value for each active lane
    must_progress: bool = False  # a loop without events is promised to end
    undefined_inputs: bool = False  # it is a test, whose undefined values may mean "some input"
    # Poison is LLVM IR's: see `terms.strict`. A branch or an address that is poison traps.
    strict_poison: bool = False
    constants: tuple[Extent, ...] = ()  # global memory that can always be read, and never changes
    pieces: Mapping[Space, int] = field(default_factory=dict)  # larger accesses are cut to so much

    def place(self, step: Step) -> Place:
        return Place(self.file, step.line, step.instruction.text)
