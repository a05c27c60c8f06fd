"""What a source of work is, and what comes of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from verifier.batch.jobs import CheckReply, TextPair
from verifier.errors import InputError
from verifier.results import Level, Options, Result, Verdict
from verifier.target.tables import NEWEST


@dataclass(frozen=True, slots=True)
class Settings:
    """What the user asked for. A target setting that is None is left to the input."""

    mcpu: str | None = None
    mattr: str | None = None
    llvm: int | None = None
    tables: str | None = None
    options: Options = field(default_factory=Options)
    function: str | None = None
    passes: tuple[str, ...] = ()  # check only these
    cache: str | None = None  # its folder
    memory_limit: int = 4096  # megabytes for one check
    llc_timeout: float = 60.0
    skipped_passes: tuple[str, ...] = ()
    allocated: bool | None = None  # check only the passes before, or from, the register allocator
    merge: bool = False  # prove consecutive passes as one step
    start: Level = Level.MACHINE  # where checking starts
    fuses: bool = False  # llc may fuse float operations that have no `contract` flag

    @property
    def is_newer(self) -> bool:
        """Was the input said to be of an LLVM newer than any that we know?"""
        from verifier.target.subtarget import load

        return (self.llvm or (load(self.tables).llvm if self.tables else 0)) > NEWEST


@dataclass(frozen=True, slots=True)
class Origin:
    """Where work came from."""

    file: str
    name: str = ""  # the same on any machine: the path from the folder that was given
    run: str = ""  # llc's arguments, which tell a lit test's RUN lines apart
    line: int = 0  # of that RUN line
    is_case: bool = False


@dataclass(frozen=True, slots=True)
class Skip:
    file: str
    reason: str
    function: str | None = None
    line: int = 0
    detail: str = ""
    pass_name: str | None = None

    @classmethod
    def of_pass(cls, origin: Origin, pass_name: str, function: str | None = None) -> Skip:
        return cls(origin.file, f"--skip-pass {pass_name}", function, origin.line, "", pass_name)


@dataclass(slots=True)
class Item:
    """One result to be. It has its answer from the start if that needs no check."""

    pair: TextPair | None
    answer: CheckReply | None = None
    history: int = 0  # items of one compilation of one function have the same number
    stage: int = 0  # its place among that function's stages, from 1
    allocated: bool = False  # the register allocator has begun
    silent: bool = False  # no change was printed, so only a fault is a result
    key: str = ""  # in the cache
    parts: tuple[Item, ...] = ()  # of a merged step: an item for each pass
    level: Level = Level.MACHINE
    licence: str = ""  # what the compiler was allowed and the model does not know: no wave counts


@dataclass(slots=True)
class Chain:
    """The steps of one compilation of one function, as a whole."""

    function: str
    mcpu: str
    gaps: list[str]  # why some of the way from source to final code has no step
    from_source: bool = True  # the dumps start before the first pass
    tested: str = ""  # what concrete waves say of its two ends, where a step is undecided


@dataclass(slots=True)
class WorkPlan:
    items: list[Item] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # what was assumed for want of a fact
    unchecked: list[str] = field(default_factory=list)
    failure: str | None = None  # llc crashed or hung, or the log breaks off
    error: InputError | None = None  # the source is unreadable
    accepted: tuple[Verdict, ...] = ()  # what a case expects
    guilty: str | None = None  # and the pass that it expects to be the first at fault
    chains: dict[int, Chain] = field(default_factory=dict)  # by the items' `history`
    llc_seconds: float = 0.0  # CPU time
    own_seconds: float = 0.0


class WorkSource(Protocol):
    """Something that yields pairs. It is pickled, and planned in a worker."""

    @property
    def origin(self) -> Origin: ...

    @property
    def settings(self) -> Settings: ...

    def patience(self) -> float:
        """CPU seconds after which planning has hung."""

    def plan(self, scratch: Path) -> WorkPlan:
        """The pairs may refer to files that this leaves in `scratch`."""


@dataclass(frozen=True, slots=True)
class PairOutcome:
    """A result in its context. Unless the verdict is wrong, `pair` may refer to a log of llc's
    that is deleted once its source is `Finished`."""

    result: Result
    origin: Origin
    pair: TextPair | None = None
    history: int = 0
    stage: int = 0
    allocated: bool = False
    cached: bool = False
    error: InputError | None = None
    route: str = ""  # of `compare`: what the two codes were held against
    side: str = ""  # and the compiler that the result speaks of

    @property
    def broken(self) -> bool:
        """The input could not be read or compiled, or waveproof itself failed."""
        return self.error is not None or not self.result.function or self.result.internal_error


@dataclass(frozen=True, slots=True)
class Finished:
    """A source, with all that came of it."""

    origin: Origin
    plan: WorkPlan
    outcomes: tuple[PairOutcome, ...]

    @property
    def verdict(self) -> Verdict | None:
        """The worst one."""
        found = {outcome.result.verdict for outcome in self.outcomes}
        return next((verdict for verdict in _WORST_FIRST if verdict in found), None)

    @property
    def broken(self) -> bool:
        """Some of it is unreadable, or llc failed on it."""
        return bool(self.plan.error or self.plan.failure or any(x.error for x in self.outcomes))

    def fails(self, outcome: PairOutcome) -> bool:
        """A case that expects a verdict is judged as a whole, and by that alone."""
        if not self.plan.accepted:
            return outcome.result.verdict.wrong
        return outcome.result.verdict == self.verdict and not self.as_expected

    @property
    def as_expected(self) -> bool:
        blamed = (x.result.pass_name for x in self.outcomes if x.result.verdict.wrong)
        guilty = self.plan.guilty
        return self.verdict in self.plan.accepted and guilty in (None, next(blamed, guilty))


_WORST_FIRST = (Verdict.REFUTED, Verdict.ILLEGAL, Verdict.UNKNOWN, Verdict.BOUNDED, Verdict.PROVED)
