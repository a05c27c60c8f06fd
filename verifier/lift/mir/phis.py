"""A PHI as two copies: into a hidden register in each predecessor, then into its result."""

from __future__ import annotations

from collections.abc import Hashable
from typing import NamedTuple

from verifier.errors import Undecided
from verifier.isa.effects import Effects, with_locations
from verifier.lift.mir.steps import MirStep
from verifier.lift.mir.survey import survey
from verifier.mir.model import BlockRef, Function, Instruction, Reg
from verifier.program.effect import Effect
from verifier.program.location import EXEC, VIRTUAL, Location, Storage, location_of
from verifier.program.program import StepOf
from verifier.terms.node import Table

_STAND_IN = "%(phi)"
_ENTERS_A_MODE = ("ENTER_STRICT_", "S_WQM_")


class _Copies(NamedTuple):
    result: Effect
    by_lane: bool
    inputs: tuple[tuple[int, Effect], ...]  # with the predecessor of each


_KNOWN = Table[Hashable, _Copies]()


class Phis:
    def __init__(self, function: Function, effects: Effects) -> None:
        self.target = effects.context.target
        self.scalar: dict[int, list[MirStep]] = {}
        self.vector: dict[int, list[MirStep]] = {}
        self.inputs: dict[int, list[MirStep]] = {}
        for block in function.blocks if "PHI" in survey(function).opcodes else ():
            lines = block.lines or [block.line] * len(block.instructions)
            for phi, line in zip(block.instructions, lines, strict=True):
                if phi.opcode == "PHI":
                    self._note(block.number, phi, line, _copies_of(phi, line, function, effects))

    def _note(self, block: int, phi: Instruction, line: int, copies: _Copies) -> None:
        results = self.vector if copies.by_lane else self.scalar
        results.setdefault(block, []).append(StepOf(copies.result, phi, line))
        for predecessor, effect in copies.inputs:
            self.inputs.setdefault(predecessor, []).append(StepOf(effect, phi, line))

    def around(self, block: int, steps: list[MirStep], restored: int) -> list[MirStep]:
        """The block's steps with its PHIs, given where the pseudos' EXEC restore ends."""
        vector = self.vector.get(block)
        if vector:
            while restored < len(steps) and self._sets_exec(steps[restored]):
                restored += 1
        head, body = steps[:restored], steps[restored:]
        if vector:
            # Whatever stands before the restore may read the results, in the lanes that are on.
            only_widens = all(_widens_exec(step.instruction) for step in head)
            head = [*(() if only_widens else vector), *head, *vector]
        if block in self.inputs:
            body = self._with_inputs(body, self.inputs[block])
        return [*self.scalar.get(block, ()), *head, *body]

    def _is_terminator(self, step: MirStep) -> bool:
        opcode = self.target.opcode(step.instruction.opcode)
        return bool(step.effect.jump) or (opcode is not None and "Terminator" in opcode.flags)

    def _sets_exec(self, step: MirStep) -> bool:
        """SIInstrInfo::isBasicBlockPrologue, less the changes of mode, which restore nothing."""
        name = step.instruction.opcode
        if name == "COPY" or name.startswith(_ENTERS_A_MODE) or self._is_terminator(step):
            return False
        return any(write.location in EXEC for write in step.effect.writes)

    def _with_inputs(self, steps: list[MirStep], inputs: list[MirStep]) -> list[MirStep]:
        """An input goes before the first terminator, or after the one that defines it."""
        first = len(steps)
        while first and self._is_terminator(steps[first - 1]):
            first -= 1
        tail: list[MirStep] = []
        for step in reversed(steps[first:]):
            written = {
                write.location for write in step.effect.writes if write.location.storage is VIRTUAL
            }
            late = [x for x in inputs if _reads(x.effect, written)] if written else []
            inputs = [x for x in inputs if x not in late] if late else inputs
            tail[:0] = [step, *late]
        return [*steps[:first], *inputs, *tail]


def _widens_exec(instruction: Instruction) -> bool:
    return instruction.opcode in ("SI_END_CF", "SI_ELSE") or instruction.opcode.startswith("S_OR_")


def _reads(effect: Effect, locations: set[Location]) -> bool:
    return any(location in locations for read in effect.reads for location in read.locations)


def _copies_of(phi: Instruction, line: int, function: Function, effects: Effects) -> _Copies:
    names = [reg.name for reg in phi.operands if type(reg) is Reg]
    key = (phi, effects, *map(function.classes.get, names))
    known = _KNOWN()
    if key not in known:
        try:
            known[key] = _lift(phi, {x: function.classes.get(x, "") for x in names}, effects)
        except Undecided as error:
            raise Undecided(f"line {line}: {error}") from error
    return known[key]


def _lift(phi: Instruction, classes: dict[str, str], effects: Effects) -> _Copies:
    to, *rest = (x for x in phi.operands if not (isinstance(x, Reg) and x.implicit))
    if not isinstance(to, Reg) or not to.virtual or len(rest) % 2:
        raise Undecided("the PHI is malformed")
    classes[_STAND_IN] = classes[to.name]

    result_name = to.name

    def hidden(old: Location) -> Location:
        return location_of(Storage.PHI, result_name, old.word) if old.register == _STAND_IN else old

    def copy(into: Reg, source: Reg) -> Effect:
        effect = effects.of(Instruction("COPY", (into, source)), classes)
        return with_locations(effect, hidden)

    inputs = []
    for source, block in zip(rest[::2], rest[1::2], strict=True):
        if not isinstance(source, Reg) or not isinstance(block, BlockRef):
            raise Undecided("the PHI is malformed")
        inputs.append((block.number, copy(Reg(_STAND_IN, is_def=True), source)))
    result = copy(to, Reg(_STAND_IN))
    by_lane = classes[to.name] == "vreg_1" or any(write.masked for write in result.writes)
    return _Copies(result, by_lane, tuple(inputs))
