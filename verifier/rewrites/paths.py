"""What lies between two points of a function, for the facts of guards."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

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
        """Can a read of it follow, with no write first?"""
        survey = self._survey
        pending = [(*position, cell) for cell in survey.reaching.cells(register)]
        seen: set[tuple[int, int, Cell]] = set()
        while pending:
            block, start, cell = pending.pop()
            for instruction in survey.blocks[block].instructions[start:]:
                touching = [r for r in instruction.registers() if cell in survey.reaching.cells(r)]
                if any(not r.is_def and not r.undef for r in touching):
                    return True
                if any(r.is_def for r in touching):
                    break
            else:
                following = {(to, 0, cell) for to in survey.flow.successors[block]} - seen
                seen |= following
                pending += following
        return False
