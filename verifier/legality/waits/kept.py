"""Does AFTER still complete what the waits of BEFORE completed?

A fence leaves nothing behind but waits, so a wait may matter though no register needs it. For each
wait that AFTER lacks in the same gap, whatever it would have retired becomes a debt there. The wait
is kept if every debt is paid before an instruction that could show the difference.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from verifier.legality.waits import rules
from verifier.legality.waits.gaps import Gaps, counterparts, gaps_of, paired_blocks
from verifier.legality.waits.operations import CountedOperation, Hardware, MemoryKind
from verifier.legality.waits.outstanding import Age, Fault, Location, Outstanding, Walk, owe
from verifier.legality.waits.steps import WaitRole, WaitStep, step_of
from verifier.mir.model import Function
from verifier.results import Violation
from verifier.target import counters
from verifier.target.subtarget import Target

REASONS = {
    "soft-wait-dropped": "a wait that the memory model asked for is gone, with work outstanding",
    "synchronizing-wait-lost": "a write that used to be complete here may now be outstanding",
}
_LEAVING = (
    WaitRole.BARRIER,
    WaitRole.MESSAGE,
    WaitRole.GS_DONE,
    WaitRole.RETURN,
    WaitRole.ASSEMBLY,
    WaitRole.INVALIDATE,
)
_PRIVATE = (MemoryKind.UNSHARED, MemoryKind.INVALIDATE)


class BlockCode(Enum):
    """What the waits of BEFORE are."""

    UNFINISHED = auto()  # a soft one is the memory model's, and any other the programmer's
    REQUESTED = auto()  # all are requests to the pass that inserts waits, which is this one
    FINISHED = auto()  # those for registers are there too, and look like the rest


class _Lack(NamedTuple):
    """One counter of a wait of BEFORE. An empty name stands for the loads into LDS."""

    counter: str
    at_most: int
    wait: WaitStep
    reordered: bool = False  # the accesses round it changed places

    @property
    def cause(self) -> str:
        text = self.wait.instruction.text or self.wait.instruction.opcode
        return f"the wait for {self.counter or 'LDS'} in `{text}` is removed, moved or weakened"


class _Comparison(NamedTuple):
    placed: dict[Location, list[_Lack]]  # what AFTER lacks, by the point where it was due
    unplaced: list[_Lack]  # what it may lack, in blocks that changed or on other counters
    counted: bool  # some waits could only be counted


def violations(
    before: Function, after: Function, target: Target, code: BlockCode
) -> list[Violation]:
    kinds = counters.is_soft if code is BlockCode.UNFINISHED else counters.is_wait
    if not any(map(kinds, {x.opcode for x in before.instructions()})):
        return []
    hardware = Hardware.of(after, target)
    placed = _compare(before, after, hardware, kinds).placed
    if code is BlockCode.FINISHED:  # a wait for a register may have completed a write by the way
        placed = {at: lacks for at, lacks in placed.items() if not lacks[0].reordered}
    walk = _Debts(after, hardware, placed, _is_lost, code is not BlockCode.FINISHED)
    return walk.violations(REASONS) if placed else []


def review(
    before: Function, after: Function, target: Target, code: BlockCode
) -> tuple[str | None, tuple[str, ...]]:
    """Why it is not certain that each wait is kept, if it is not, and what was not checked."""
    if not any(map(counters.is_wait, {x.opcode for x in before.instructions()})):
        return None, ()
    hardware = Hardware.of(after, target)
    placed, unplaced, counted = _compare(before, after, hardware, counters.is_wait)
    notes = ("where the waits stand in blocks whose accesses changed",) * counted
    hard = [lack for lacks in placed.values() for lack in lacks if not _is_soft(lack.wait)]
    if unplaced or not hard:
        return unplaced[0].cause if unplaced else None, notes
    opaque = any(step_of(x, hardware).role is WaitRole.ASSEMBLY for x in before.instructions())
    lacking = code is BlockCode.UNFINISHED or (
        code is BlockCode.FINISHED and rules.violations(before, target)
    )
    if opaque or lacking or not rules.covers(target):
        return hard[0].cause, notes  # these waits may be for what the rules cannot see
    walk = _Debts(after, hardware, placed, _may_be_lost, False)
    if faults := walk.faults():
        return walk.lack_behind(faults[0]).cause, notes
    if hardware.assembly:
        notes += ("whether a weakened wait belonged to a fence, which assembly does not show",)
    return None, notes


def _is_soft(step: WaitStep) -> bool:
    return counters.is_soft(step.instruction.opcode)


def _compare(
    before: Function, after: Function, hardware: Hardware, chosen: Callable[[str], bool]
) -> _Comparison:
    old, new = (gaps_of(function, hardware, True) for function in (before, after))
    placed: dict[Location, list[_Lack]] = {}
    partners = paired_blocks(old, new)
    modelled = {"", *hardware.counters}
    needed: list[tuple[Location, _Lack]] = []
    aligned = set()
    for original, gaps in old.items():
        number = partners.get(original, -1)
        found = counterparts(gaps, new[number]) if gaps.waits and number in new else None
        given = _hardest(new[number]) if found else {}
        for gap, lack in _lacks(gaps):
            if not chosen(lack.wait.instruction.opcode):
                continue
            if found is None or lack.counter not in modelled:
                needed.append(((original, gap), lack))
                continue
            aligned.add(number)
            low, high = found[gap]
            lack = lack._replace(reordered=gaps.anchors != new[number].anchors)
            for choice in [range(low, high + 1)] if low <= high else [[high], [low]]:
                if not any(_covers(given, there, lack, hardware) for there in choice):
                    placed.setdefault((number, new[number].ends[choice[-1]]), []).append(lack)
    offered = [
        ((number, gap), lack)
        for number, gaps in (new.items() if needed else ())
        for gap, lack in _lacks(gaps)
        if number not in aligned or lack.counter not in modelled
    ]
    counted = any(lack.counter in modelled for _, lack in needed)
    return _Comparison(placed, list(_outnumbered(needed, offered)), counted)


def _lacks(gaps: Gaps) -> Iterator[tuple[int, _Lack]]:
    for gap, step in gaps.waits:
        suffix = " plus a register" if counters.adds_register(step.instruction) else ""
        direct = step.instruction.opcode == "S_WAITCNT_lds_direct"
        for counter, count in (("", 0),) if direct else step.waits:
            yield gap, _Lack(counter + suffix, count, step)


def _hardest(gaps: Gaps) -> dict[tuple[int, str, bool], int]:
    """The count for each gap and counter, among the hard waits and among all."""
    counts: dict[tuple[int, str, bool], int] = {}
    for gap, lack in _lacks(gaps):
        for soft in {True, _is_soft(lack.wait)}:
            key = (gap, lack.counter, soft)
            counts[key] = min(lack.at_most, counts.get(key, lack.at_most))
    return counts


def _covers(
    given: dict[tuple[int, str, bool], int], gap: int, lack: _Lack, hardware: Hardware
) -> bool:
    names = [lack.counter] if lack.counter else ["", hardware.counters.load]
    soft = _is_soft(lack.wait)
    return any(given.get((gap, name, soft), lack.at_most + 1) <= lack.at_most for name in names)


def _outnumbered(
    needed: list[tuple[Location, _Lack]], offered: list[tuple[Location, _Lack]]
) -> Iterator[_Lack]:
    """Pairs off the hardest wait of each gap, counter by counter."""

    def hardest_first(lacks: list[tuple[Location, _Lack]]) -> dict[str, list[_Lack]]:
        gaps: dict[str, dict[Location, _Lack]] = {}
        for gap, lack in sorted(lacks, key=lambda pair: pair[1].at_most):
            gaps.setdefault(lack.counter, {}).setdefault(gap, lack)
        return {counter: list(found.values()) for counter, found in gaps.items()}

    remaining = hardest_first(offered)
    for counter, lacks in hardest_first(needed).items():
        others = remaining.get(counter, [])
        for n, lack in enumerate(lacks):
            if n >= len(others) or others[n].at_most > lack.at_most:
                yield lack


def _shared(step: WaitStep) -> list[CountedOperation]:
    return [operation for operation in step.operations if operation.space not in _PRIVATE]


def _is_lost(debt: str, earlier: CountedOperation, step: WaitStep, hardware: Hardware) -> bool:
    """Is it certain that the debt is due at this instruction?"""
    if debt == "soft-wait-dropped":
        return bool(_shared(step)) or step.role in _LEAVING or _escapes(earlier, step, hardware)
    if not earlier.store or earlier.space is MemoryKind.SCALAR:
        return False
    if step.role is not WaitRole.BARRIER:
        atomic = any(x.atomic and x.store for x in _shared(step)) and bool(step.instruction.memory)
        return atomic and earlier.space is MemoryKind.WRITE_BACK
    # Up to gfx9 a workgroup's fence does not wait for global stores.
    return earlier.space is not MemoryKind.GLOBAL or hardware.target.generation >= 10


def _may_be_lost(debt: str, earlier: CountedOperation, step: WaitStep, hardware: Hardware) -> bool:
    """Could a fence, a volatile access or a pipeline of loads into LDS depend on this order?"""
    later = _shared(step)
    if step.role in _LEAVING or _escapes(earlier, step, hardware):
        return True
    if (
        earlier.atomic
        or earlier.volatile
        or earlier.space not in (MemoryKind.GLOBAL, MemoryKind.LDS)
    ):
        reads_scalar = earlier.space is MemoryKind.SCALAR and not (earlier.store or earlier.atomic)
        return any(x.store or not reads_scalar for x in later)
    return any(
        x.atomic
        or x.volatile
        or x.space is MemoryKind.WRITE_BACK
        or (x.space is MemoryKind.SCALAR and (x.store or earlier.store))
        or (x.space is MemoryKind.INTO_LDS and earlier.space is MemoryKind.LDS)
        for x in later
    )


def _escapes(earlier: CountedOperation, step: WaitStep, hardware: Hardware) -> bool:
    """A callee waits for everything but the counter of stores."""
    kinds = hardware.counters
    calls = step.role in (WaitRole.CALL, WaitRole.TAIL_CALL)
    return calls and earlier.queue.counter == kinds.store != kinds.load


class _Debts(Walk):
    def __init__(
        self,
        function: Function,
        hardware: Hardware,
        lacks: dict[Location, list[_Lack]],
        is_due: Callable[[str, CountedOperation, WaitStep, Hardware], bool],
        requested: bool,
    ) -> None:
        super().__init__(function, hardware)
        self.every_age = any(lack.at_most for found in lacks.values() for lack in found)
        self._lacks = lacks
        self._is_due = is_due
        self._requested = requested
        self._stops: dict[int, list[int]] = {}
        self._causes: dict[CountedOperation, _Lack] = {}
        for block, index in lacks:
            self._stops.setdefault(block, []).append(index)

    def stops(self, block: int) -> Iterable[int]:
        return self._stops.get(block, ())

    def arrive(self, location: Location, state: Outstanding) -> None:
        for lack in self._lacks[location]:
            requested = self._requested or _is_soft(lack.wait)
            rule = "soft-wait-dropped" if requested else "synchronizing-wait-lost"
            for entry, age in list(state.items()):
                operation = entry.operation
                ages = age.ages >> lack.at_most << lack.at_most
                counter = "" if operation.space is MemoryKind.INTO_LDS else None
                named = lack.counter in (operation.queue.counter, counter)
                if ages and named and not entry.debt and operation.space not in _PRIVATE:
                    owe(state, rule, [(entry, Age(ages, age.origin))])
                    self._causes.setdefault(operation, lack)

    def check(self, location: Location, step: WaitStep, state: Outstanding) -> list[Fault]:
        if not step.operations and step.role is WaitRole.OTHER:
            return []
        return [
            Fault(entry.debt, location, entry, age)
            for entry, age in state.items()
            if entry.debt and self._is_due(entry.debt, entry.operation, step, self.hardware)
        ]

    def lack_behind(self, fault: Fault) -> _Lack:
        assert fault.entry is not None
        return self._causes[fault.entry.operation]
