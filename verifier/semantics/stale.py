"""The parts of a physical register tuple that are read although they are not live.

A tuple with an undefined element carries no `undef` flag after allocation. That element holds
whatever its register last held, which a later pass is free to change, so it is undefined too.
Few pairs depend on this, so it is worked out only for one that is refuted without it.
"""

from __future__ import annotations

from dataclasses import replace

from verifier.mir.model import Block, Instruction
from verifier.semantics.effect import Effect
from verifier.semantics.program import Pair, Step
from verifier.target import abi, registers
from verifier.target.subtarget import Target

_ASSUMPTION = "the parts of a register tuple that BEFORE does not have live are undefined"


def without_stale_values(pair: Pair, target: Target) -> Pair | None:
    """The pair with such parts undefined in BEFORE. None if it reads none."""
    program = pair.before
    function = program.function
    if "TracksLiveness" not in function.properties:
        return None
    reserved = abi.reserved(function, target)
    blocks = dict(program.blocks)
    for block in function.blocks:
        if block.number in blocks:
            given = function.liveins if block is function.blocks[0] else {}
            live = _live_in(block) | {unit for name in given for unit in registers.units(name)}
            blocks[block.number] = _forgetting(block, blocks[block.number], live, reserved)
    if all(len(steps) == len(program.blocks[number]) for number, steps in blocks.items()):
        return None
    before = replace(program, blocks=blocks)
    return replace(pair, before=before, assumptions=(*pair.assumptions, _ASSUMPTION))


def _live_in(block: Block) -> set[str]:
    """A lane mask has two bits for each unit."""
    return {
        unit
        for name in block.liveins
        for index, unit in enumerate(registers.units(name))
        if block.livein_masks.get(name, -1) >> 2 * index & 3
    }


def _forgetting(
    block: Block, steps: list[Step], live: set[str], reserved: frozenset[str]
) -> list[Step]:
    made: list[Step] = []
    taken = 0
    for index, instruction in enumerate(block.instructions):
        own = [step for step in steps[taken : taken + 1] if step.instruction is instruction]
        stale = _stale(instruction, own, live, reserved) if instruction.opcode != "BUNDLE" else []
        if stale:
            clobbers = tuple((unit, registers.bank(unit) != "sgpr") for unit in stale)
            line = block.lines[index] if block.lines else block.line
            made.append(Step(Effect(clobbers=clobbers), instruction, line))
        made += own
        taken += len(own)
    # More than the fall-through is left if the steps are not in the order of the instructions.
    return [*made, *steps[taken:]] if taken >= len(steps) - 1 else steps


def _stale(
    instruction: Instruction, steps: list[Step], live: set[str], reserved: frozenset[str]
) -> list[str]:
    """The units that it takes as live and that are not. `live` is brought up to date."""
    written = {write.cell for step in steps for write in step.effect.writes}
    operands = [
        (reg, registers.units(reg.name))
        for reg in instruction.registers()
        if registers.family(reg.name) and not reg.undef and not reg.debug
    ]
    stale = []
    for reg, units in operands:
        dead = [unit for unit in units if unit not in live and unit not in reserved]
        if reg.is_def and len(units) > 1:
            stale += [unit for unit in dead if unit not in written]
        elif not reg.is_def and not reg.implicit and len(dead) < len(units):
            stale += dead
    for reg, units in operands:
        if reg.killed and not reg.implicit and registers.half(reg.name) is None:
            live.difference_update(units)
    live.update(unit for reg, units in operands if reg.is_def for unit in units)
    return list(dict.fromkeys(stale))
