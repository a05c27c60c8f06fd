"""What a check is asked, and what it answers."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

INTERNAL_ERROR = "internal error"  # how the reason begins when waveproof itself is at fault
NOT_ONE_STEP = "not one step: "  # starts the reason of a merged step whose values were not compared
DIVERGENT_BRANCH = (
    "BEFORE may branch on a scalar register that differs between lanes, which is not modelled"
)


class Verdict(StrEnum):
    PROVED = "proved"
    REFUTED = "refuted"
    ILLEGAL = "illegal"
    BOUNDED = "bounded"
    UNKNOWN = "unknown"

    @property
    def wrong(self) -> bool:
        return self in (Verdict.REFUTED, Verdict.ILLEGAL)


class Level(StrEnum):
    """The parts of the code generator, in order."""

    IR = "ir"
    SELECTION = "selection"
    MACHINE = "machine"

    def includes(self, other: Level) -> bool:
        """Is `other` checked, when checking starts here?"""
        return list(Level).index(self) <= list(Level).index(other)


@dataclass(frozen=True, slots=True)
class Options:
    """The settings of one check, apart from the target."""

    pass_name: str | None = None  # as llc's `-run-pass` spells it
    assume: tuple[str, ...] = ()  # `exec=full`, `uniform=$vgpr0`, `$sgpr4=16`
    rules: tuple[str, ...] = ()  # paths of further Datalog files
    abi: bool = False
    timeout: float = 10.0
    pretest: bool = True  # run concrete waves before the solver is asked for one
    cross_check: bool = True  # run a few concrete waves on each proved pair
    earlier_passes: tuple[str, ...] = ()  # of a merged step: those that ran before `pass_name`
    established: tuple[str, ...] = ()  # the passes for waits and hazards that BEFORE is past

    @property
    def passes(self) -> tuple[str, ...]:
        """All that ran between BEFORE and AFTER, in order."""
        return (*self.earlier_passes, self.pass_name) if self.pass_name else ()


@dataclass(frozen=True, slots=True)
class Place:
    file: str
    line: int
    text: str


@dataclass(frozen=True, slots=True)
class Violation:
    """A rule that an instruction breaks. One about waits or hazards has two instructions."""

    rule: str
    reason: str
    place: Place
    earlier: Place | None = None  # the instruction that `place` follows too soon
    path: tuple[int, ...] = ()  # the blocks that lead from `earlier` to `place`, both included
    cure: str = ""  # what to put before `place`, such as "a wait for vmcnt(0)"


@dataclass(frozen=True, slots=True)
class Counterexample:
    """A concrete wave on which two versions differ. It has been replayed."""

    wave_size: int
    exec: int
    lane: int | None  # None where the difference belongs to the whole wave
    what: str  # the thing that differs, such as "the value stored at global 0x40"
    before: str  # hexadecimal, or words such as "undefined"
    after: str
    inputs: dict[str, str]  # the inputs that matter, for display
    observed: tuple[Place | None, Place | None]  # where BEFORE and AFTER show the difference
    parted: tuple[Place | None, Place | None]  # where their values first part
    wave: dict[str, Any]  # all that `replay` needs of the wave, as JSON data
    notes: tuple[str, ...] = ()  # choices that the replay made, such as the callee
    names: dict[str, str] = field(default_factory=dict)  # of `inputs`, such as `argument %n`
    facts: tuple[str, ...] = ()  # of the hardware, that bear on where the values part


@dataclass(frozen=True, slots=True)
class Result:
    file: str
    function: str
    verdict: Verdict
    reason: str
    llvm: int
    mcpu: str
    pass_name: str | None = None
    changed: bool = True
    vacuous: bool = False
    violations: tuple[Violation, ...] = ()
    hazards: tuple[str, ...] = ()  # names of rules that explain a counterexample
    assumptions: tuple[str, ...] = ()
    unchecked: tuple[str, ...] = ()  # what changed but is outside the model, such as waits
    counterexample: Counterexample | None = None
    seconds: float = 0.0
    phases: dict[str, float] = field(default_factory=dict)  # CPU seconds: rules, symbolic, solver
    complete: bool = True  # False if time, memory or an internal error cut the check short
    # Of an undecided result: the instruction at issue, in BEFORE, in AFTER or in both.
    places: tuple[Place | None, Place | None] = (None, None)
    earlier_passes: tuple[str, ...] = ()  # of a merged step, of which only the ends are compared
    level: Level = Level.MACHINE

    @property
    def passes(self) -> tuple[str, ...]:
        return (*self.earlier_passes, self.pass_name) if self.pass_name else ()

    @property
    def internal_error(self) -> bool:
        return self.verdict is Verdict.UNKNOWN and self.reason.startswith(INTERNAL_ERROR)
