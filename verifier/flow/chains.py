"""Def-use chains: which writes can reach which reads.

Storage is tracked in cells of 32 bits, so that a write to one half of a pair does not hide the
write to the other half. The chains follow the text and ignore EXEC: a vector write counts as
replacing the whole cell. A PHI reads each operand at the end of that operand's block.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from operator import or_
from typing import TYPE_CHECKING

from verifier.flow import cfg, dataflow
from verifier.mir.model import BlockRef, Function, Instruction, Reg, RegMask
from verifier.target import registers
from verifier.target.subtarget import Target

if TYPE_CHECKING:
    import networkx as nx

Position = tuple[int, int]  # block number, index in the block
Cell = tuple[str, int]  # a virtual register and one of its words, or a physical unit and 0


def def_use(function: Function, target: Target) -> nx.DiGraph[Position]:
    """An edge from each write to each read that it can reach.

    A node holds its `instruction`. An edge holds `registers`, the names that the reader uses for
    what it gets from the writer, and `register`, the first of them.
    """
    import networkx as nx

    chains: nx.DiGraph[Position] = nx.DiGraph()
    reaching = Reaching(function, target)
    for block in function.blocks:
        for index, instruction in enumerate(block.instructions):
            chains.add_node((block.number, index), instruction=instruction)
    for writer, reader, name in reaching.links():
        if not chains.has_edge(writer, reader):
            chains.add_edge(writer, reader, register=name, registers=(name,))
        elif name not in chains.edges[writer, reader]["registers"]:
            chains.edges[writer, reader]["registers"] += (name,)
    return chains


def reads(instruction: Instruction) -> Iterator[Reg]:
    """The operands whose value an instruction takes."""
    if instruction.opcode.startswith("DBG_"):
        return
    for register in instruction.registers():
        if not (register.is_def or register.undef or register.debug or register.name == "$noreg"):
            yield register


class Reaching:
    """Reaching definitions, solved when first needed, with one bit for each write."""

    def __init__(self, function: Function, target: Target) -> None:
        self._function = function
        self._target = target
        self._flow = cfg.structure(function)
        self._size = {block.number: len(block.instructions) for block in function.blocks}
        self._writes: dict[Cell, dict[int, list[int]]] = {}
        self._entering: dict[tuple[Cell, int], frozenset[Position | None]] = {}
        # The state at the top of each block, and the first of the cell's bits, with their writes.
        self._solved: dict[Cell, tuple[dict[int, int], int, list[Position | None]]] = {}
        calls = []
        for block in function.blocks:
            for index, instruction in enumerate(block.instructions):
                if instruction.opcode == "BUNDLE":  # its members say the same, more exactly
                    continue
                for operand in instruction.operands:
                    if isinstance(operand, RegMask):
                        calls.append(((block.number, index), target.preserved(operand)))
                    elif isinstance(operand, Reg) and operand.is_def:
                        for cell in self.cells(operand):
                            self._record(cell, (block.number, index))
        self._calls = calls
        self._clobbers_added: set[Cell] = set()

    def cells(self, register: Reg) -> tuple[Cell, ...]:
        if not register.virtual:
            return _physical_cells(register.name)
        span = self._target.subregister(register.sub) if register.sub else None
        if span is None:
            found = self._target.register_class(self._function.classes.get(register.name, ""))
            span = (0, found.bits if found else 32)
        words = range(span[0] // 32, (span[0] + span[1] + 31) // 32)
        return tuple((register.name, word) for word in words)

    def writers(self, register: Reg, position: Position) -> frozenset[Position | None]:
        """The writes that a read just before `position` can see. None is the function's entry."""
        found: frozenset[Position | None] = frozenset()
        for cell in self.cells(register):
            found |= self._cell_writers(cell, position)
        return found

    def all_writers(self, register: Reg) -> dict[int, list[int]]:
        """The indexes, by block and in order, of whatever writes any part of a register."""
        found: dict[int, set[int]] = {}
        for cell in self.cells(register):
            self._add_clobbers(cell)
            for block, indexes in self._writes.get(cell, {}).items():
                found.setdefault(block, set()).update(indexes)
        return {block: sorted(indexes) for block, indexes in found.items()}

    def links(self) -> Iterator[tuple[Position, Position, str]]:
        """Each writer, reader and register name, in the order of the readers."""
        for block in self._function.blocks:
            for index, instruction in enumerate(block.instructions):
                reader = (block.number, index)
                for register, point in self._read_points(instruction, reader):
                    for writer in sorted(w for w in self.writers(register, point) if w):
                        yield writer, reader, register.name

    def _read_points(self, user: Instruction, at: Position) -> Iterator[tuple[Reg, Position]]:
        if user.opcode == "PHI":
            for value, source in zip(user.operands[1::2], user.operands[2::2], strict=False):
                if isinstance(value, Reg) and isinstance(source, BlockRef) and not value.undef:
                    yield value, (source.number, self._size.get(source.number, 0))
        elif user.opcode != "BUNDLE":
            yield from ((register, at) for register in reads(user))

    def _record(self, cell: Cell, position: Position) -> None:
        self._writes.setdefault(cell, {}).setdefault(position[0], []).append(position[1])

    def _cell_writers(self, cell: Cell, position: Position) -> frozenset[Position | None]:
        self._add_clobbers(cell)
        block, index = position
        writes = self._writes.get(cell, {})
        indexes = writes.get(block, [])
        earlier = bisect_left(indexes, index)
        if earlier:
            return frozenset([(block, indexes[earlier - 1])])
        if (cell, block) not in self._entering:
            self._entering[cell, block] = self._at_top(cell, block)
        return self._entering[cell, block]

    def _add_clobbers(self, cell: Cell) -> None:
        """A call writes what its mask does not keep. No mask lists EXEC, which calls keep."""
        if cell in self._clobbers_added or cell[0].startswith(("%", "$exec", "$mode")):
            return
        self._clobbers_added.add(cell)
        for position, kept in self._calls:
            if kept is None or cell[0] not in kept:
                self._record(cell, position)
        for indexes in self._writes.get(cell, {}).values():
            indexes.sort()

    def _at_top(self, cell: Cell, start: int) -> frozenset[Position | None]:
        flow, writes = self._flow, self._writes.get(cell, {})
        if start not in flow.idom:
            return frozenset()
        if not writes:
            return frozenset([None])
        if len(writes) == 1:  # the usual case in SSA form needs no solving
            ((home, indexes),) = writes.items()
            if home != start and home in flow.idom and flow.dominates(home, start):
                return frozenset([(home, indexes[-1])])
        if cell not in self._solved:  # virtual and physical registers apart: often one will do
            self._solve([c for c in self._writes if c[0][0] == cell[0][0]])
        states, first, writers = self._solved[cell]
        mask = states[start] >> first & (1 << len(writers)) - 1
        return frozenset([writers[bit] for bit in dataflow.members(mask)])

    def _solve(self, cells: list[Cell]) -> None:
        """A cell's bits stand for the function's entry and for its last write in each block."""
        flow = self._flow
        made, ended = dict.fromkeys(self._size, 0), dict.fromkeys(self._size, 0)
        states: dict[int, int] = {}
        first = entry = 0
        for cell in (cell for cell in cells if cell not in self._solved):
            self._add_clobbers(cell)
            last = [(block, indexes[-1]) for block, indexes in self._writes[cell].items()]
            self._solved[cell] = states, first, [None, *last]
            entry |= 1 << first
            own = (2 << len(last)) - 1 << first
            for bit, (block, _) in enumerate(last, first + 1):
                made[block] |= 1 << bit
                ended[block] |= own
            first += len(last) + 1
        states |= dataflow.forward(
            flow.successors, {flow.order[0]: entry}, lambda b, s: s & ~ended[b] | made[b], or_
        )


@lru_cache(maxsize=4096)
def _physical_cells(name: str) -> tuple[Cell, ...]:
    return tuple((unit, 0) for unit in registers.units(name))
