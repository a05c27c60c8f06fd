"""Bits that the hardware defines and LLVM does not, so that no program may rely on them.

A tuple with an undefined element carries no `undef` flag after allocation. That element holds
whatever its register last held, which a later pass is free to change, so it is undefined too. So
is the half of a register beside a 16-bit result, which to LLVM is a def of the whole register.

Waves run on the pair that this module gives. A proof that did without it stands as well, since the
bits that the hardware leaves are one choice of the undefined ones.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import cast

from verifier import terms as t
from verifier.lift.mir.steps import MirStep
from verifier.mir.model import Block, Function, Instruction
from verifier.program.effect import Effect, Mode, Read
from verifier.program.location import physical
from verifier.program.pair import Pair
from verifier.program.program import Program, StepOf
from verifier.target import abi, registers
from verifier.target.subtarget import Target
from verifier.terms.node import PLACEHOLDER, VARYING

_ASSUMPTION = "the parts of a register tuple that BEFORE does not have live are undefined"
_HALVES = "the half of a register beside a 16-bit result of BEFORE is undefined"
_SPARE = "a copy to an AGPR may clobber the VGPR that is reserved for it"


def with_stale_bits_undefined(pair: Pair, before: Function, target: Target) -> Pair:
    """The same object if BEFORE has no such bits."""
    pair = _without_spare_halves(_without_dead_parts(pair, before, target))
    return _without_spare_register(pair, before, target)


def without_liveness_markers(pair: Pair, before: Function, after: Function) -> Pair | None:
    """A pass that deletes an instruction may keep its implicit defs alive with IMPLICIT_DEF.

    A later pass may take such a marker at its word, so this pair can excuse a wave, never prove.
    """
    lost = _implicit_defs(before) - _implicit_defs(after)

    def rewrite(step: MirStep) -> list[MirStep]:
        instruction = step.instruction
        marks = instruction.opcode == "IMPLICIT_DEF" and next(instruction.registers()).name in lost
        return [] if marks else [step]

    unmarked = _rewritten(pair.after, rewrite)
    return None if unmarked is pair.after else replace(pair, after=unmarked)


def _blocks(program: Program) -> Mapping[int, tuple[MirStep, ...]]:
    return cast("Mapping[int, tuple[MirStep, ...]]", program.blocks)


def _rewritten(program: Program, rewrite: Callable[[MirStep], list[MirStep]]) -> Program:
    old = _blocks(program)
    new = {n: tuple([x for step in steps for x in rewrite(step)]) for n, steps in old.items()}
    return program if new == old else replace(program, blocks=new)


def _assuming(pair: Pair, assumption: str, before: Program, after: Program) -> Pair:
    if before is pair.before and after is pair.after:
        return pair
    return replace(pair, before=before, after=after, assumptions=(*pair.assumptions, assumption))


def _without_spare_register(pair: Pair, function: Function, target: Target) -> Pair:
    """gfx908 moves data to and from an AGPR through a VGPR. Only a test keeps a value there."""
    spare = str(function.info.get("vgprForAGPRCopy", ""))
    if not registers.family(spare) or target.has("gfx90a-insts"):
        return pair
    clobber = Effect(clobbers=((physical(spare), True),))

    def rewrite(step: MirStep) -> list[MirStep]:
        name, named = step.instruction.opcode, step.instruction.registers()
        moves = name == "COPY" or name.startswith("SI_SPILL_A")
        first = next(named, None) if moves else None
        through = first is not None and not first.virtual and registers.bank(first.name) == "agpr"
        return [step, step._replace(effect=clobber)] if through else [step]

    return _assuming(pair, _SPARE, _rewritten(pair.before, rewrite), pair.after)


def _implicit_defs(function: Function) -> Counter[str]:
    return Counter(
        reg.name
        for instruction in function.instructions()
        for reg in instruction.registers()
        if reg.implicit and reg.is_def and registers.family(reg.name)
    )


def _without_spare_halves(pair: Pair) -> Pair:
    """A VGPR's half does keep its value, and a rewrite to another kind of write is held to that."""
    program = pair.before
    vectors_too = bool(_with_spare_half(pair.after))
    loosened = {
        effect: _undefining_half(effect, vector)
        for effect in _with_spare_half(program)
        if not (vector := program.vector(effect.writes[-1].location)) or vectors_too
    }
    before = _rewritten(program, lambda x: [x._replace(effect=loosened.get(x.effect, x.effect))])
    return _assuming(pair, _HALVES, before, pair.after)


def _with_spare_half(program: Program) -> list[Effect]:
    return [x.effect for steps in program.blocks.values() for x in steps if x.effect.spare_half]


def _undefining_half(effect: Effect, vector: bool) -> Effect:
    *others, last = effect.writes
    placeholder = t.var("the spare half", 32, PLACEHOLDER | VARYING)
    read = Read(placeholder, Mode.UNDEFINED_LANES if vector else Mode.UNDEFINED, (last.location,))
    write = last._replace(value=t.insert(placeholder, 0, t.extract(last.value, 0, 16)))
    return replace(effect, reads=(*effect.reads, read), writes=(*others, write))


def _without_dead_parts(pair: Pair, function: Function, target: Target) -> Pair:
    program = pair.before
    if "TracksLiveness" not in function.properties:
        return pair
    reserved = abi.reserved(function, target)
    blocks = dict(_blocks(program))
    for block in function.blocks:
        if block.number in blocks:
            given = function.liveins if block is function.blocks[0] else {}
            live = _live_in(block) | {unit for name in given for unit in registers.units(name)}
            blocks[block.number] = _forgetting(block, blocks[block.number], live, reserved)
    if all(len(steps) == len(program.blocks[number]) for number, steps in blocks.items()):
        return pair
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
    block: Block, steps: tuple[MirStep, ...], live: set[str], reserved: frozenset[str]
) -> tuple[MirStep, ...]:
    made: list[MirStep] = []
    taken = 0
    for index, instruction in enumerate(block.instructions):
        own = [step for step in steps[taken : taken + 1] if step.instruction is instruction]
        stale = _stale(instruction, own, live, reserved) if instruction.opcode != "BUNDLE" else []
        if stale:
            clobbers = tuple((physical(unit), registers.bank(unit) != "sgpr") for unit in stale)
            line = block.lines[index] if block.lines else block.line
            made.append(StepOf(Effect(clobbers=clobbers), instruction, line))
        made += own
        taken += len(own)
    # More than the fall-through is left if the steps are not in the order of the instructions.
    return (*made, *steps[taken:]) if taken >= len(steps) - 1 else steps


def _stale(
    instruction: Instruction, steps: list[MirStep], live: set[str], reserved: frozenset[str]
) -> list[str]:
    """The units that it takes as live and that are not. `live` is brought up to date."""
    written = {write.location.register for step in steps for write in step.effect.writes}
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
