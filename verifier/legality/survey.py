"""One function with its instructions numbered and linked, and the facts of rules/lanes.lp."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

from verifier.flow import cfg, chains
from verifier.flow.chains import Position
from verifier.legality import engine, operands, traits
from verifier.legality.engine import quote
from verifier.mir.model import Function, Imm, Instruction, Reg
from verifier.target.subtarget import Target

_EXEC = Reg("$exec_lo")
_LANES_LEAVE = ("SI_WATERFALL_LOOP", "S_CBRANCH_EXECZ", "S_CBRANCH_EXECNZ")


class FunctionSurvey:
    """Instructions are numbered from `first`, in layout order."""

    def __init__(self, function: Function, target: Target, first: int = 0) -> None:
        self.function = function
        self.target = target
        self.flow = cfg.structure(function)
        self.blocks = {block.number: block for block in function.blocks}
        self.at: dict[Position, Instruction] = {
            (block.number, index): instruction
            for block in function.blocks
            for index, instruction in enumerate(block.instructions)
        }
        self.number = {position: n for n, position in enumerate(self.at, first)}
        self.reaching = chains.Reaching(function, target)

    @cached_property
    def links(self) -> list[tuple[Position, Position, str]]:
        """Writer, reader and register. Every vector instruction reads EXEC, which is left out."""
        graph = chains.def_use(self.function, self.target)
        return [
            (writer, reader, name)
            for writer, reader, edge in graph.edges(data=True)
            for name in edge["registers"]
            if name not in traits.EXEC and name != "$mode"
        ]

    @cached_property
    def _readers(self) -> dict[Position, list[tuple[Position, str]]]:
        found: dict[Position, list[tuple[Position, str]]] = {}
        for writer, reader, name in self.links:
            found.setdefault(writer, []).append((reader, name))
        return found

    def readers(self, writer: Position) -> list[tuple[Position, str]]:
        """Who reads what an instruction writes, and by which name."""
        return self._readers.get(writer, [])

    def sole_writer(self, register: Reg, position: Position) -> Position | None:
        writers = self.reaching.writers(register, position)
        return next(iter(writers)) if len(writers) == 1 else None

    def exec_writers(self, position: Position) -> frozenset[Position | None]:
        return self.reaching.writers(_EXEC, position)

    @cached_property
    def traits(self) -> dict[Position, frozenset[str]]:
        return {p: traits.traits(i, self.function, self.target) for p, i in self.at.items()}

    def bank(self, register: Reg) -> str:
        return traits.bank_of(register, self.function, self.target)

    def restores(self, block: int) -> list[Position]:
        """The pseudos of a block that switch lanes back on at its top, wherever they stand."""
        instructions = self.blocks[block].instructions
        return [
            (block, n) for n, i in enumerate(instructions) if i.opcode in ("SI_END_CF", "SI_ELSE")
        ]

    def facts(self, version: str = "") -> Iterator[str]:
        """With `version`, blocks and virtual registers are named apart from another version's."""
        for name in dict.fromkeys(instruction.opcode for instruction in self.at.values()):
            opcode = self.target.opcode(name)
            yield f"family({quote(name)},{quote(operands.family(name))})."
            for flag in sorted(opcode.flags) if opcode else ():
                yield f"flag({quote(name)},{quote(flag)})."
        for position in self.at:
            yield from self._instruction_facts(position, version)
        for writer, reader, name in self.links:
            yield f"def_use({self.number[writer]},{self.number[reader]},{_name(name, version)})."
        for name, register_class in self.function.classes.items():
            yield f"register_class({_name(name, version)},{quote(register_class)})."
        yield from self._loop_facts(version)
        yield from self._exec_facts()

    def _instruction_facts(self, position: Position, version: str) -> Iterator[str]:
        i, instruction = self.number[position], self.at[position]
        yield f"instruction({i},{quote(instruction.opcode)})."
        yield f"in_block({i},{_block(position[0], version)})."
        yield from (f"{trait}({i})." for trait in sorted(self.traits[position]))
        for n, operand in enumerate(instruction.operands):
            if type(operand) is Imm:
                yield f"immediate({i},{n},{engine.number(operand.value)})."
            elif type(operand) is Reg and operand.name != "$mode":
                if operand.implicit and operand.name in traits.EXEC and not operand.is_def:
                    continue
                name = _name(operand.name, version)
                yield f"register({i},{n},{name}).bank({name},{self.bank(operand)})."
                yield f"{'writes' if operand.is_def else 'reads'}({i},{name})."
                is_value = not (operand.is_def or instruction.opcode == "PHI")
                if is_value and None in self.reaching.writers(operand, position):
                    yield f"reads_entry({i},{name})."

    def _loop_facts(self, version: str) -> Iterator[str]:
        for header, loop in self.flow.loops.items():
            name = _block(header, version)
            yield from (f"in_loop({_block(b, version)},{name})." for b in sorted(loop.blocks))
            exits = [b for b in loop.blocks if not loop.blocks.issuperset(self.flow.successors[b])]
            if any(map(self._branches_on_lanes, exits)):
                yield f"divergent_loop({name})."

    def _branches_on_lanes(self, block: int) -> bool:
        for instruction in reversed(self.blocks[block].instructions):
            opcode = self.target.opcode(instruction.opcode)
            if opcode is None or "Terminator" not in opcode.flags:
                break
            if instruction.opcode in _LANES_LEAVE or traits.writes_exec(instruction):
                return True
        return False

    def _exec_facts(self) -> Iterator[str]:
        """A region ends at a write of EXEC and at a join, so all of it runs with the same lanes."""
        leaving: dict[int, str] = {}
        for block in self.flow.order:
            sources = self.flow.predecessors[block]
            restores = self.restores(block)
            continues = len(sources) == 1 and sources[0] in leaving and not restores
            region = leaving[sources[0]] if continues else None
            for index in range(len(self.blocks[block].instructions)):
                i = self.number[block, index]
                region = region or str(i)
                yield f"exec_region({i},{region})."
                writers = self.exec_writers((block, index))
                if writers == {None} and not restores:
                    yield f"entry_exec({i})."
                if all(writer and self._sets_all_lanes(self.at[writer]) for writer in writers):
                    yield f"full_exec({i})."
                if "writes_exec" in self.traits[block, index]:
                    region = None
            if region:
                leaving[block] = region

    def _sets_all_lanes(self, writer: Instruction) -> bool:
        setting = writer.opcode.removesuffix("_term").removesuffix(f"_B{self.target.wave_size}")
        return setting in ("S_MOV", "S_OR_SAVEEXEC") and writer.operands[1:2] == (Imm(-1),)


def _name(register: str, version: str) -> str:
    return f"{version}({quote(register)})" if version and register[0] == "%" else quote(register)


def _block(number: int, version: str) -> str:
    return f"{version}({number})" if version else str(number)
