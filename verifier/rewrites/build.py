"""Making new instructions, and the questions about old ones that every rewrite asks."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace

from verifier.flow import chains
from verifier.flow.chains import Position
from verifier.legality import operands
from verifier.legality.survey import FunctionSurvey
from verifier.legality.traits import EXEC
from verifier.mir.model import Block, Function, Imm, Instruction, Operand, Reg

_CONSTANT_MOVES = ("S_MOV_B32", "V_MOV_B32_e32", "V_MOV_B32_e64")


class DoesNotFit(Exception):
    """The rewrite cannot be written down here, in instructions that the target has."""


class SiteBuilder:
    """Collects the instructions and registers of one site."""

    def __init__(self, survey: FunctionSurvey) -> None:
        self._survey = survey
        self._target = survey.target
        self.classes: dict[str, str] = {}
        self._emitted: list[Instruction] = []

    def fresh(self, stem: str, register_class: str) -> Reg:
        function = self._survey.function
        if "NoVRegs" in function.properties:
            raise DoesNotFit
        names = (f"%{stem}{n or ''}" for n in itertools.count())
        name = next(n for n in names if n not in function.classes and n not in self.classes)
        self.classes[name] = register_class
        return Reg(name)

    def make(self, name: str, **given: Operand) -> Instruction:
        """Operands go by LLVM's names, and those left out are 0. Implicit ones are added."""
        opcode = self._target.opcode(name)
        if opcode is None or self._target.encodable(name) is False:
            raise DoesNotFit
        explicit = [plain(given.get(info.name or "", Imm(0))) for info in opcode.operands]
        for n, operand in enumerate(explicit[: opcode.defs]):
            if not isinstance(operand, Reg):
                raise DoesNotFit
            explicit[n] = operand._replace(is_def=True)
        implicit = [Reg(name, is_def=True, implicit=True) for name in opcode.implicit_defs]
        implicit += [Reg(name, implicit=True) for name in opcode.implicit_uses]
        return Instruction(name, (*explicit, *implicit))

    def emit(self, instruction: Instruction) -> None:
        self._emitted.append(instruction)

    def copy(self, result: Reg, source: Reg) -> None:
        self.emit(Instruction("COPY", (result._replace(is_def=True), plain(source))))

    def emit_vector(self, instruction: Instruction) -> None:
        """Emit it, with as many sources first put into VGPRs as its encoding requires."""
        opcode = self._target.opcode(instruction.opcode)
        sources = [opcode.index[s] for s in ("src0", "src1") if opcode and s in opcode.index]
        for n in sources:
            source = instruction.operands[n]
            is_vgpr = isinstance(source, Reg) and self._in_vgprs(source)
            if not is_vgpr and not self.is_legal(instruction):
                changed = [*instruction.operands]
                changed[n] = self._to_vgpr(source)
                instruction = replace(instruction, operands=tuple(changed))
        self.emit(instruction)

    def _in_vgprs(self, register: Reg) -> bool:
        found = self._target.register_class(self._survey.function.classes.get(register.name, ""))
        return found.banks == {"vgpr"} if found else self._survey.bank(register) == "vgpr"

    def _to_vgpr(self, source: Operand) -> Reg:
        if not isinstance(source, Reg):
            held = self.fresh("held", "vgpr_32")
            self.emit(self.make("V_MOV_B32_e32", vdst=held, src0=source))
            return held
        wide = len(self._survey.reaching.cells(source)) == 2
        held = self.fresh("held", self.vector_pair if wide else "vgpr_32")
        self.copy(held, source)
        return held

    @property
    def vector_pair(self) -> str:
        return "vreg_64_align2" if self._target.has("gfx90a-insts") else "vreg_64"

    def is_legal(self, *instructions: Instruction) -> bool:
        known = self._survey.function.classes
        names = {register.name for i in instructions for register in i.registers()}
        classes = {**{name: known[name] for name in names if name in known}, **self.classes}
        alone = Function("", [Block(0, list(instructions))], classes)
        tied = "TiedOpsRewritten" in self._survey.function.properties
        return not operands.findings(alone, self._target, ("two_address",) * tied)

    def take(self) -> tuple[Instruction, ...]:
        """What was emitted since the last call."""
        emitted, self._emitted = tuple(self._emitted), []
        if not self.is_legal(*emitted):
            raise DoesNotFit
        return emitted


def plain(operand: Operand) -> Operand:
    """Without the flags that belong to where it stood."""
    if not isinstance(operand, Reg):
        return operand
    return Reg(operand.name, operand.sub, undef=operand.undef, renamable=operand.renamable)


def named(survey: FunctionSurvey, position: Position) -> dict[str, Operand]:
    """An instruction's operands by LLVM's names."""
    instruction = survey.at[position]
    opcode = survey.target.opcode(instruction.opcode)
    return {name: instruction.operands[n] for name, n in opcode.index.items()} if opcode else {}


def candidates(survey: FunctionSurvey) -> Iterator[tuple[Position, Instruction]]:
    """The instructions that a rewrite may touch, in layout order."""
    return ((p, instruction) for p, instruction in survey.at.items() if is_free(survey, p))


def is_free(survey: FunctionSurvey, position: Position) -> bool:
    """Is it reachable, and in no bundle?"""
    following = survey.at.get((position[0], position[1] + 1))
    in_bundle = survey.at[position].bundled or (following is not None and following.bundled)
    return position[0] in survey.flow.idom and not in_bundle


def inputs(instruction: Instruction) -> tuple[Reg, ...]:
    """What it reads, but for the implicit EXEC of a vector instruction."""
    return tuple(r for r in chains.reads(instruction) if not (r.implicit and r.name in EXEC))


def producer(survey: FunctionSurvey, operand: Operand, at: Position) -> Position | None:
    """The one instruction that gives an operand its value, as its first and whole result."""
    if not isinstance(operand, Reg) or operand.undef:
        return None
    writer = survey.sole_writer(operand, at)
    if writer is None or not is_free(survey, writer):
        return None
    result = survey.at[writer].operands[0]
    matches = isinstance(result, Reg) and (result.name, result.sub) == (operand.name, operand.sub)
    return writer if matches else None


def constant(survey: FunctionSurvey, operand: Operand, at: Position) -> int | None:
    """An immediate, or the one that was moved into a register."""
    writer = producer(survey, operand, at)
    if writer is not None and survey.at[writer].opcode in _CONSTANT_MOVES:
        operand = named(survey, writer)["src0"]
    return operand.value if isinstance(operand, Imm) else None


def first_terminator(survey: FunctionSurvey, block: int) -> Position:
    instructions = survey.blocks[block].instructions
    for index, instruction in enumerate(instructions):
        opcode = survey.target.opcode(instruction.opcode)
        if opcode and "Terminator" in opcode.flags:
            return block, index
    return block, len(instructions)


def label(position: Position) -> str:
    return f"bb.{position[0]}:{position[1]}"
