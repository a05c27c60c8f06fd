"""A function as the hardware issues it: numbered instructions in straight runs.

Meta instructions and bundle headers are not issued. A taken branch skips the rest of its block, so
a run ends at each branch. No path leads through an opcode that the tables lack, since it might end
any hazard.
"""

from __future__ import annotations

from functools import cached_property
from typing import NamedTuple

from verifier.flow import dataflow
from verifier.legality.hazards.accesses import Accesses, accesses_of
from verifier.legality.hazards.expressions import TableExpression, folded
from verifier.legality.hazards.facts import HazardContext
from verifier.legality.places import place_of
from verifier.mir.model import Block, BlockRef, Function
from verifier.results import Place
from verifier.target.subtarget import Target
from verifier.target.tables import Opcode


class StraightRun(NamedTuple):
    start: int
    end: int
    block: int
    opens_block: bool


class HazardSite(NamedTuple):
    """`second` follows `first` too closely. `first` is None for the function's entry."""

    first: int | None
    second: int
    path: tuple[int, ...]  # of blocks
    short: int = 0  # how much of the row's first window is left


class IssuedCode:
    def __init__(self, function: Function, target: Target) -> None:
        self.function = function
        self.target = target
        self.instructions: list[Accesses] = []
        self.run_of: list[int] = []
        self.runs: list[StraightRun] = []
        self.successors: dict[int, list[int]] = {}
        self.unknown_opcodes: set[str] = set()
        self._places: list[tuple[Block, int]] = []
        self._positions: dict[Opcode, list[int]] = {}
        self._values: dict[TableExpression, dict[int, int]] = {}
        opening, leaving = {}, []
        following = [block.number for block in function.blocks[1:]]
        for block, after in zip(function.blocks, [*following, None], strict=False):
            opening[block.number] = len(self.runs)
            leaving += self._add(block, after)
        for run, number in leaving:
            if number in opening:
                self.successors[run].append(opening[number])

    @cached_property
    def predecessors(self) -> dict[int, list[int]]:
        return dataflow.reverse(self.successors)

    def place(self, position: int) -> Place:
        return place_of(self.function, *self._places[position])

    def holds(self, expression: TableExpression) -> int:
        """The value of an expression about the function or the target."""
        return expression.of(self.target, self.function)

    def may_hold(self, expression: TableExpression) -> bool:
        """False if the opcodes alone show that no instruction has a value for it."""
        return any(
            folded(expression, HazardContext(self.target, opcode)) for opcode in self._positions
        )

    def values(self, expression: TableExpression) -> dict[int, int]:
        """By position, where the value is not zero or empty."""
        if expression not in self._values:
            found = self._values[expression] = {}
            for opcode, positions in self._positions.items():
                value = folded(expression, HazardContext(self.target, opcode))
                if not isinstance(value, int):
                    found.update({n: v for n in positions if (v := value(self.instructions[n]))})
                elif value:
                    found.update(dict.fromkeys(positions, value))
        return self._values[expression]

    def _add(self, block: Block, following: int | None) -> list[tuple[int, int]]:
        """Adds a block's runs. Returns the runs that leave it, each with a block to go to."""
        leaving: list[tuple[int, int]] = []
        start, opens, flags = len(self.instructions), True, frozenset[str]()
        for index, instruction in enumerate(block.instructions):
            leaves = instruction.opcode == "S_SETPC_B64" and not block.successors
            opcode = self.target.opcode("S_SETPC_B64_return" if leaves else instruction.opcode)
            if opcode is None:
                self.unknown_opcodes.add(instruction.opcode)
            elif "Meta" in opcode.flags or opcode.name == "BUNDLE":
                continue
            else:
                self._positions.setdefault(opcode, []).append(len(self.instructions))
                self.instructions.append(accesses_of(instruction, opcode, self.target))
                self._places.append((block, index))
                self.run_of.append(len(self.runs))
            flags = opcode.flags if opcode else frozenset()
            if opcode is None or "Branch" in flags or "Barrier" in flags:
                goals = [x.number for x in instruction.operands if type(x) is BlockRef]
                goals = block.successors if "IndirectBranch" in flags else goals
                leaving += [(len(self.runs), goal) for goal in goals if opcode]
                self._close(start, block, opens, opcode is not None and "Barrier" not in flags)
                start, opens = len(self.instructions), False
        if "Barrier" not in flags:
            named = {goal for _, goal in leaving} - {following}
            leaving += [(len(self.runs), goal) for goal in block.successors if goal not in named]
        self._close(start, block, opens, False)
        return leaving

    def _close(self, start: int, block: Block, opens: bool, runs_on: bool) -> None:
        self.successors[len(self.runs)] = [len(self.runs) + 1] if runs_on else []
        self.runs.append(StraightRun(start, len(self.instructions), block.number, opens))
