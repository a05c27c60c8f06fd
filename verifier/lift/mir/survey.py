"""Facts about a whole function that decide what some of its instructions mean."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import compress

from verifier.mir.model import Function, Instruction, Reg
from verifier.target import registers
from verifier.terms.node import memoized_briefly


@memoized_briefly
def survey(function: Function) -> Survey:
    return Survey(function)


class Survey:
    """Each fact is worked out when it is first asked for."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.instructions = list(function.instructions())
        self._opcodes = [x.opcode for x in self.instructions]
        self.opcodes = Counter(self._opcodes)

    def has(self, opcodes: frozenset[str]) -> bool:
        return not self.opcodes.keys().isdisjoint(opcodes)

    def each(self, opcodes: frozenset[str]) -> Iterator[Instruction]:
        named = self._opcodes if self.has(opcodes) else ()
        return compress(self.instructions, map(opcodes.__contains__, named))

    @cached_property
    def reachable(self) -> frozenset[int]:
        successors = {block.number: block.successors for block in self.function.blocks}
        seen: set[int] = set()
        pending = [block.number for block in self.function.blocks[:1]]
        while pending:
            number = pending.pop()
            if number not in seen:
                seen.add(number)
                pending += successors[number]
        return frozenset(seen)

    @cached_property
    def writers(self) -> dict[str, list[Instruction]]:
        """The instructions that define each register, by its name as written."""
        found: dict[str, list[Instruction]] = {}
        for instruction in self.function.instructions():
            for reg in instruction.operands:
                if type(reg) is Reg and reg.is_def:
                    found.setdefault(reg.name, []).append(instruction)
        return found

    def only_writer(self, reg: Reg) -> Instruction | None:
        found = self.writers.get(reg.name, ())
        return found[0] if reg.virtual and len(found) == 1 else None

    @cached_property
    def saved_mask_readers(self) -> dict[str, list[tuple[int, Instruction]]]:
        """For each result of an SI_IF, the block and instruction of every use."""
        saves = (x.operands[0] for x in self.each(frozenset({"SI_IF"})))
        found: dict[str, list[tuple[int, Instruction]]] = {
            reg.name: [] for reg in saves if isinstance(reg, Reg)
        }
        for block in self.function.blocks:
            for instruction in block.instructions:
                for reg in instruction.operands:
                    if type(reg) is Reg and reg.name in found and not reg.is_def:
                        found[reg.name].append((block.number, instruction))
        return {
            name: [use for use in uses if not use[1].opcode.startswith("DBG_")]
            for name, uses in found.items()
        }

    @cached_property
    def physical_units(self) -> frozenset[str]:
        operands = (reg for x in self.function.instructions() for reg in x.operands)
        names = {reg.name for reg in operands if type(reg) is Reg and reg.name[0] == "$"}
        return frozenset(unit for name in names for unit in registers.units(name))

    @cached_property
    def scc_copies(self) -> list[Instruction]:
        """Copies between SCC and a virtual register."""
        if not self.function.classes:
            return []
        found = []
        for copy in self.each(frozenset({"COPY"})):
            to, source = copy.operands[:2]
            if type(to) is Reg and type(source) is Reg:
                involved = to.name == "$scc" or source.name == "$scc"
                if involved and (to.virtual or source.virtual):
                    found.append(copy)
        return found
