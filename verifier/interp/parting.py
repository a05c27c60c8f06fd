"""Where two traces part: from the differing value back, for as long as an operand differs too."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from verifier.interp.compare import Difference, Times
from verifier.interp.machine import Record
from verifier.mir.model import Imm
from verifier.program.effect import Mode
from verifier.program.location import EXEC, Location
from verifier.terms import ops
from verifier.terms.concrete import Value, bits_of, in_lane, lowest

_MOST_STEPS = 5000


class _Operand(NamedTuple):
    location: Location
    value: int


class _Walk:
    def __init__(self, traces: tuple[list[Record], list[Record]], lane: int) -> None:
        self.traces, self.lane = traces, lane
        self.rounds = [_rounds(trace) for trace in traces]
        self.common = set.intersection(*({x.step.instruction.text for x in t} for t in traces))

    def kept(self, side: int, time: int | None) -> bool:
        """Does the other version run this instruction too?"""
        return time is None or self.traces[side][time].step.instruction.text in self.common

    def operands(self, side: int, time: int) -> list[_Operand]:
        found = []
        for locations, mode, value in self.traces[side][time].reads:
            if mode is Mode.MASK:
                location = locations[min(self.lane // 32, len(locations) - 1)]
                found.append(_Operand(location, bits_of(value) >> self.lane & 1))
            elif mode in (Mode.ACTIVE, Mode.WHOLE):
                found.append(_Operand(locations[0], self.number(value)))
        return found

    def number(self, value: Value) -> int:
        return in_lane(bits_of(value), self.lane)

    def writer(self, side: int, time: int, location: Location) -> int | None:
        """The last step that wrote the location in this lane, or else in any."""
        elsewhere = None
        for earlier in range(time - 1, -1, -1):
            for name, lanes, _ in self.traces[side][earlier].writes:
                if name == location and lanes >> self.lane & 1:
                    return earlier
                if name == location and elsewhere is None:
                    elsewhere = earlier
        return elsewhere

    def copied(self, side: int, time: int, value: int | None) -> _Operand | None:
        """The operand that a step merely passes on."""
        effect = self.traces[side][time].step.effect
        if (
            effect.loads
            or not effect.writes
            or any(w.value.op is not ops.VAR for w in effect.writes)
        ):
            return None
        return next((x for x in self.operands(side, time) if x.value == value), None)

    def back(self, old: int, new: int) -> Times:
        """If the walk ends on lines that the rewrite kept, the fault is in what chose them."""
        path = list(self.path(old, new))
        return next(
            (x for x in reversed(path) if not (self.kept(0, x[0]) and self.kept(1, x[1]))), path[-1]
        )

    def path(self, old: int, new: int) -> Iterator[Times]:
        times, values = [old, new], list[int | None]((None, None))
        yield old, new
        for _ in range(_MOST_STEPS):
            reached = (times[0], times[1])
            for side in (0, 1):
                while copy := self.copied(side, times[side], values[side]):
                    source = self.writer(side, times[side], copy.location)
                    if source is None:
                        break
                    times[side] = source
            if self.other_round(*times):
                break
            yield from (reached, (times[0], times[1]))
            causes = self.causes(*times)
            if causes is None:
                break
            earlier = [self.writer(side, times[side], causes[side].location) for side in (0, 1)]
            if earlier[0] is None or earlier[1] is None:
                # One version still holds an input: what the other did to it is the difference.
                same = self.traces[0][times[0]].step.instruction.text
                if same == self.traces[1][times[1]].step.instruction.text:
                    yield _either(earlier[0], times[0]), _either(earlier[1], times[1])
                break
            times, values = [earlier[0], earlier[1]], [cause.value for cause in causes]

    def other_round(self, old: int, new: int) -> bool:
        """Are these different runs of one instruction? Then the fault is that its reader moved."""
        key = self.traces[0][old].step.instruction.text
        if key != self.traces[1][new].step.instruction.text:
            return False
        return self.rounds[0][old] != self.rounds[1][new]

    def causes(self, old: int, new: int) -> tuple[_Operand, _Operand] | None:
        """A pair of operands that differ, if the two steps are otherwise the same operation."""
        a, b = self.traces[0][old], self.traces[1][new]
        if (a.exec ^ b.exec) >> self.lane & 1 and not a.step.effect.writes:
            location = EXEC[self.lane // 32]
            return _Operand(location, -1), _Operand(location, -1)
        first, second = self.operands(0, old), self.operands(1, new)
        if (
            _family(a) != _family(b)
            or _immediates(a) != _immediates(b)
            or len(first) != len(second)
        ):
            return None
        if sorted(x.value for x in first) == sorted(x.value for x in second):
            return self.elsewhere(a, b)
        return next((x, y) for x, y in zip(first, second, strict=True) if x.value != y.value)

    def elsewhere(self, a: Record, b: Record) -> tuple[_Operand, _Operand] | None:
        """An operand that differs in another lane, which the walk then follows."""
        for (locations, mode, x), (others, _, y) in zip(a.reads, b.reads, strict=False):
            if mode is Mode.WHOLE and others:
                x, y = bits_of(x), bits_of(y)
                size = max(len(z) if hasattr(z, "__len__") else 1 for z in (x, y))
                lanes = [lane for lane in range(size) if in_lane(x, lane) != in_lane(y, lane)]
                results = {self.number(value) for _, _, value in a.writes}
                if lanes:
                    self.lane = next((n for n in lanes if in_lane(x, n) in results), lanes[0])
                    return _Operand(locations[0], self.number(x)), _Operand(
                        others[0], self.number(y)
                    )
        return None


def _rounds(trace: list[Record]) -> list[int]:
    """For each step, how often its place in the function has been passed."""
    counts: Counter[int] = Counter()
    rounds = []
    for record in trace:
        counts[id(record.step)] += 1
        rounds.append(counts[id(record.step)])
    return rounds


def _immediates(record: Record) -> list[int]:
    """With the zeros left out, which the longer encodings are full of."""
    operands = getattr(record.step.instruction, "operands", ())
    return [x.value for x in operands if isinstance(x, Imm) and x.value]


def _either(time: int | None, otherwise: int) -> int:
    return otherwise if time is None else time


def _family(record: Record) -> str:
    return record.step.instruction.opcode.removesuffix("_e32").removesuffix("_e64")


def parting(old: list[Record], new: list[Record], difference: Difference) -> Times:
    lane = lowest(old[0].exec) if difference.lane is None else difference.lane
    walk = _Walk((old, new), lane)
    if difference.location is not None:
        return walk.writer(0, len(old), difference.location), walk.writer(
            1, len(new), difference.location
        )
    first, second = difference.times
    if difference.kind not in ("event", "end"):
        if first is None and second is not None:
            first = _counterpart(new, second, old)
        elif second is None and first is not None:
            second = _counterpart(old, first, new)
        if first is not None and second is not None:
            return walk.back(first, second)
    fork = _fork(old, new)
    return difference.times if fork is None else walk.back(*fork)


def _counterpart(trace: list[Record], time: int, other: list[Record]) -> int | None:
    """The same run of the same instruction in the other version, by its text or else its opcode."""
    for name in (lambda record: record.step.instruction.text, _family):
        wanted = name(trace[time])
        own, theirs = ([n for n, x in enumerate(t) if name(x) == wanted] for t in (trace, other))
        if len(own) == len(theirs):
            return theirs[own.index(time)]
    return None


def _fork(old: list[Record], new: list[Record]) -> tuple[int, int] | None:
    """The last steps before the two runs go to different blocks."""

    def exits(trace: list[Record]) -> list[tuple[int, int]]:
        """For each block left: the step that decided it, and the next block."""
        found = []
        for time, record in enumerate(trace[:-1]):
            jump = record.step.effect.jump
            if jump and trace[time + 1].block == jump[1]:
                falls = time and not record.reads and trace[time - 1].step.effect.jump
                inside = falls and trace[time - 1].block == record.block
                found.append((time - 1 if inside else time, jump[1]))
        return found

    pairs = zip(exits(old), exits(new), strict=False)
    return next(((a[0], b[0]) for a, b in pairs if a[1] != b[1]), None)
