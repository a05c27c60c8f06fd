"""What lies between two points of a function, for the facts of guards."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from verifier.flow import liveness
from verifier.flow.chains import Cell, Position
from verifier.legality.survey import FunctionSurvey
from verifier.mir.model import Reg

Stretches = dict[int, list[range]]  # instruction indexes, by block
Index = dict[int, list[int]]  # sorted instruction indexes, by block


class Paths:
    def __init__(self, survey: FunctionSurvey) -> None:
        self._survey = survey
        self._blocks: dict[tuple[int, int], set[int]] = {}

    @cached_property
    def having(self) -> dict[str, Index]:
        found: dict[str, Index] = defaultdict(dict)
        for (block, index), traits in self._survey.traits.items():
            for trait in traits:
                found[trait].setdefault(block, []).append(index)
        return found

    def writing(self, register: Reg) -> Index:
        return self._survey.reaching.all_writers(register)

    def between(self, source: Position, destination: Position) -> Stretches:
        """The instructions that can run after the source last did, and before the destination."""
        (first, start), (last, end) = source, destination
        if first == last and start <= end:
            return {first: [range(start + 1, end)]}
        size = {
            b: len(self._survey.blocks[b].instructions) for b in (first, *self._passed(first, last))
        }
        stretches = {block: [range(length)] for block, length in size.items() if block != first}
        stretches[first] = [range(start + 1, size[first])]
        if last not in stretches or last == first:
            stretches.setdefault(last, []).append(range(end))
        return stretches

    def _passed(self, first: int, last: int) -> set[int]:
        """The blocks that reach `last` without passing `first`; `last` too if it loops so."""
        if (first, last) not in self._blocks:
            predecessors = self._survey.flow.predecessors
            found, pending = set(), list(predecessors[last])
            while pending:
                block = pending.pop()
                if block != first and block not in found:
                    found.add(block)
                    pending += predecessors[block]
            self._blocks[first, last] = found
        return self._blocks[first, last]

    @staticmethod
    def among(stretches: Stretches, index: Index) -> Iterator[Position]:
        for block in sorted(stretches.keys() & index.keys()):
            for stretch in stretches[block]:
                low, high = (bisect_left(index[block], n) for n in (stretch.start, stretch.stop))
                yield from ((block, n) for n in index[block][low:high])

    def is_live(self, register: Reg, position: Position) -> bool:
        """Can a read of this physical register follow, with no write first?"""
        block, start = position
        cells = set(self._survey.reaching.cells(register))
        for reads, writes in self._steps[block][start:]:
            if not cells or not cells.isdisjoint(reads):
                return bool(cells)
            cells.difference_update(writes)
        return any(cells & self._live_in[to] for to in self._survey.flow.successors[block])

    @cached_property
    def _live_in(self) -> dict[int, frozenset[Cell]]:
        successors = self._survey.flow.successors
        uses, definitions = {}, {}
        for block in successors:
            uses[block], definitions[block] = liveness.summarize(self._steps[block])
        return liveness.live_in(successors, uses, definitions)

    @cached_property
    def _steps(self) -> dict[int, list[tuple[list[Cell], list[Cell]]]]:
        """What each instruction reads and writes of the physical registers."""
        cells = self._survey.reaching.cells
        steps: dict[int, list[tuple[list[Cell], list[Cell]]]] = defaultdict(list)
        for (block, _), instruction in self._survey.at.items():
            named = [r for r in instruction.registers() if not r.virtual]
            reads = [cell for r in named if not (r.is_def or r.undef) for cell in cells(r)]
            steps[block].append((reads, [cell for r in named if r.is_def for cell in cells(r)]))
        return steps
