"""Which steps si-wqm will run in which mode: its analysis, on steps instead of instructions.

A marker asks for a mode, and the need flows back to whatever computes the marker's operand, through
scalar instructions and PHIs too. Branches and scratch stores ahead of a whole-quad step need
whole quads as well. Stores, atomics and exports never run with helper lanes.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import IntFlag

from verifier.errors import Undecided
from verifier.isa.lifter import Context, Lifter
from verifier.lift.mir.steps import MirStep
from verifier.mir.model import Function, Reg
from verifier.program.effect import Mode
from verifier.program.location import EXEC, Location, Storage

Position = tuple[int, int]


class Need(IntFlag):
    NONE = 0
    QUADS = 1
    EXACT = 2
    STRICT_WAVE = 4
    STRICT_QUADS = 8
    STRICT = STRICT_WAVE | STRICT_QUADS


SET_INACTIVE = frozenset({"V_SET_INACTIVE_B32", "V_SET_INACTIVE_B64"})
PARAMETER_LOADS = frozenset(f"{x}_{y}_LOAD" for x in ("LDS", "DS") for y in ("PARAM", "DIRECT"))
_LOCATION_READS = (Mode.ACTIVE, Mode.WHOLE, Mode.MASK)


class Marking:
    """`needs` holds the modes of steps; `arriving` and `leaving` those at the ends of blocks."""

    def __init__(
        self,
        blocks: dict[int, list[MirStep]],
        function: Function,
        context: Context,
        derivatives: bool,
    ) -> None:
        self.blocks = blocks
        self.classes = function.classes
        self.context = context
        self.derivatives = derivatives and context.target.has("extended-image-insts")
        self.successors = {b.number: b.successors for b in function.blocks if b.number in blocks}
        self.predecessors: dict[int, list[int]] = {number: [] for number in blocks}
        for number, successors in self.successors.items():
            for to in successors:
                self.predecessors[to].append(number)
        self.needs: dict[Position, Need] = defaultdict(lambda: Need.NONE)
        self.asked: dict[Position, Need] = defaultdict(lambda: Need.NONE)
        self.refused: dict[Position, Need] = defaultdict(lambda: Need.NONE)
        self.arriving = dict.fromkeys(blocks, Need.NONE)
        self.leaving = dict.fromkeys(blocks, Need.NONE)
        self.anywhere = Need.NONE
        self._writers: dict[tuple[int, Location], list[int]] = defaultdict(list)
        self._scan()
        while Need.QUADS in self.anywhere and self._spread():
            pass

    def flags(self, step: MirStep) -> frozenset[str]:
        opcode = self.context.target.opcode(step.instruction.opcode)
        return frozenset() if opcode is None else opcode.flags

    def _positions(self) -> Iterator[tuple[Position, MirStep]]:
        for number, steps in self.blocks.items():
            for index, step in enumerate(steps):
                yield (number, index), step

    def _scan(self) -> None:
        for (number, index), step in self._positions():
            for write in step.effect.writes:
                self._writers[number, write.location].append(index)
            if step.instruction.opcode in SET_INACTIVE:
                self.refused[number, index] = Need.STRICT
            elif "DisableWQM" in self.flags(step):
                self.refused[number, index] = Need.QUADS | Need.STRICT
                self.arriving[number] |= Need.EXACT
                self.anywhere |= Need.EXACT
        for position, step in self._positions():
            self._ask(position, step)
        if Need.QUADS in self.anywhere:
            soft = ("SOFT_WQM", *SET_INACTIVE)
            self._mark(
                [p for p, s in self._positions() if s.instruction.opcode in soft], Need.QUADS
            )

    def _ask(self, position: Position, step: MirStep) -> None:
        name = step.instruction.opcode
        if name == "WQM":
            self._mark([position], Need.QUADS)
        elif name in ("STRICT_WWM", "STRICT_WQM"):
            need = Need.STRICT_WAVE if name == "STRICT_WWM" else Need.STRICT_QUADS
            self._mark(self._sources(position, _read(step)), need)
        elif name in PARAMETER_LOADS:
            self._mark([position], Need.STRICT_QUADS)
        elif name in SET_INACTIVE:
            lifter = Lifter(step.instruction, self.classes, self.context)
            inactive = lifter.operand("src1" if lifter.has("src2") else 2)
            if isinstance(inactive, Reg) and not inactive.undef:
                self._mark(
                    self._sources(position, lifter.span(inactive).locations), Need.STRICT_WAVE
                )
        elif self.derivatives and "WQM" in self.flags(step):
            self._mark(self._sources(position, _read(step)), Need.QUADS)

    def _mark(self, positions: Iterable[Position], need: Need) -> None:
        self.anywhere |= need
        pending = list(positions)
        while pending:
            position = pending.pop()
            self.asked[position] |= need
            if not need & (self.refused[position] | self.needs[position]):
                self.needs[position] |= need
                step = self.blocks[position[0]][position[1]]
                if need & Need.STRICT and step.instruction.opcode == "PHI":
                    raise Undecided(f"line {step.line}: a PHI feeds a whole-wave computation")
                pending += self._sources(position, [*_read(step), *self._named(step)])

    def _named(self, step: MirStep) -> list[Location]:
        """The pass follows every operand, even an `old` value that the result cannot keep."""
        if step.instruction.opcode == "PHI":
            return []
        lifter = Lifter(step.instruction, self.classes, self.context)
        uses = (x for x in step.instruction.registers() if x.virtual and not (x.is_def or x.undef))
        return [location for reg in uses for location in lifter.span(reg).locations]

    def _sources(self, position: Position, locations: Iterable[Location]) -> Iterator[Position]:
        """The steps whose writes of these locations reach a position."""
        for location in locations:
            pending, seen = [position], set()
            while pending:
                number, end = pending.pop()
                earlier = [
                    index for index in self._writers.get((number, location), ()) if index < end
                ]
                if earlier:
                    yield number, earlier[-1]
                    continue
                unseen = [block for block in self.predecessors[number] if block not in seen]
                seen.update(unseen)
                pending += [(block, len(self.blocks[block])) for block in unseen]

    def _spread(self) -> bool:
        """One round of passing the need for whole quads to blocks, and from them to branches."""
        for (number, _), need in self.needs.items():
            self.arriving[number] |= need & Need.QUADS
        pending = list(self.blocks)
        while pending:
            number = pending.pop()
            for block in self.predecessors[number]:
                if self.arriving[number] & ~self.leaving[block]:
                    self.leaving[block] |= self.arriving[number]
                    self.arriving[block] |= self.arriving[number]
                    pending.append(block)
            for block in self.successors[number]:
                if self.leaving[number] & ~self.arriving[block]:
                    self.arriving[block] |= self.leaving[number]
                    pending.append(block)
        fresh = [position for number in self.blocks for position in self._ahead_of_quads(number)]
        self._mark(fresh, Need.QUADS)
        return bool(fresh)

    def _ahead_of_quads(self, number: int) -> Iterator[Position]:
        later = Need.QUADS in self.leaving[number]
        for index, step in reversed(list(enumerate(self.blocks[number]))):
            flags = self.flags(step)
            stores = "MayStore" in flags and not flags.isdisjoint(
                {"MUBUF", "MTBUF", "FLAT", "MIMG"}
            )
            steers = stores or "Terminator" in flags
            if Need.QUADS in self.needs[number, index]:
                later = True
            elif later and steers and Need.QUADS not in self.refused[number, index]:
                yield number, index


def _read(step: MirStep) -> list[Location]:
    reads = [read for read in step.effect.reads if read.mode in _LOCATION_READS]
    locations = (location for read in reads for location in read.locations)
    return [
        location
        for location in locations
        if location not in EXEC and location.storage is not Storage.WAVE
    ]
