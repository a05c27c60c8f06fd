"""Bits that the hardware defines and LLVM does not, so that no program may rely on them.

A tuple with an undefined element carries no `undef` flag after allocation. That element holds
whatever its register last held, which a later pass is free to change, so it is undefined too. So
is the half of a register beside a 16-bit result, which to LLVM is a def of the whole register,
and a register that an instruction is said to define and neither writes nor reads.

A proof may take BEFORE's for undefined, as the bits that the hardware leaves are one choice of
them. So it must take AFTER's for undefined too, or the next pass could change what this one relied
on. A wave takes only BEFORE's: where AFTER's make a difference, LLVM's liveness may just be coarse.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import chain
from typing import NamedTuple, cast

from verifier import terms as t
from verifier.isa.effects import NOTHING
from verifier.lift.mir.steps import MirStep
from verifier.memo import tabulated
from verifier.mir.model import Block, Function, Instruction, Reg
from verifier.program.effect import Effect, Mode, Read
from verifier.program.location import physical
from verifier.program.pair import Pair
from verifier.program.program import Program, StepOf
from verifier.target import abi, registers
from verifier.target.subtarget import Target
from verifier.terms.node import PLACEHOLDER, VARYING, memoized, memoized_briefly

_PARTS = "the parts of a register tuple that BEFORE does not have live are undefined"
_HALVES = "the half of a register beside a 16-bit result of BEFORE is undefined"
_SPARE = "a copy to an AGPR may clobber the VGPR that is reserved for it"


def with_stale_bits_undefined(pair: Pair, before: Function, target: Target) -> Pair:
    """The same object if BEFORE has no such bits.

    A VGPR's half does keep its value, and a rewrite to another kind of write is held to that.
    """
    program, assumptions = _loosened(pair.before, before, target, _has_spare_half(pair.after))
    if program is pair.before:
        return pair
    return replace(pair, before=program, assumptions=(*pair.assumptions, *assumptions))


def pair_to_prove(pair: Pair, before: Function, after: Function, target: Target) -> Pair:
    """The same object if AFTER has no such bits."""
    program = _loosened(pair.after, after, target, True)[0]
    if program is pair.after:
        return pair
    return replace(with_stale_bits_undefined(pair, before, target), after=program)


@memoized_briefly
def _loosened(
    program: Program, function: Function, target: Target, vector_halves: bool
) -> tuple[Program, tuple[str, ...]]:
    """With the assumptions that it stands for."""
    if program.strict_poison:  # it has no physical registers to speak of yet
        return program, ()
    parts = _without_dead_parts(program, function, target)
    halves = _without_spare_halves(parts, vector_halves)
    spare = _without_spare_register(halves, function, target)
    steps = ((program, parts, _PARTS), (parts, halves, _HALVES), (halves, spare, _SPARE))
    return spare, tuple(assumption for old, new, assumption in steps if new is not old)


def without_liveness_markers(pair: Pair, before: Function, after: Function) -> Pair | None:
    """A pass that deletes an instruction may keep its implicit defs alive with IMPLICIT_DEF.

    A later pass may take such a marker at its word, so this pair can excuse a wave, never prove.
    """
    if pair.before.strict_poison:
        return None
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


@memoized
def _clobbering(units: tuple[str, ...]) -> Effect:
    """One object for one meaning, so that a block that did not change keeps its code."""
    return Effect(clobbers=tuple((physical(x), registers.bank(x) != "sgpr") for x in units))


def _without_spare_register(program: Program, function: Function, target: Target) -> Program:
    """gfx908 moves data to and from an AGPR through a VGPR. Only a test keeps a value there."""
    spare = str(function.info.get("vgprForAGPRCopy", ""))
    if not registers.family(spare) or target.has("gfx90a-insts"):
        return program
    clobber = _clobbering((spare,))

    def rewrite(step: MirStep) -> list[MirStep]:
        name, named = step.instruction.opcode, step.instruction.registers()
        moves = name == "COPY" or name.startswith("SI_SPILL_A")
        first = next(named, None) if moves else None
        through = first is not None and not first.virtual and registers.bank(first.name) == "agpr"
        return [step, step.with_effect(clobber)] if through else [step]

    return _rewritten(program, rewrite)


def _implicit_defs(function: Function) -> Counter[str]:
    """One that the instruction also reads keeps its value, and no marker can stand for it."""
    return Counter(
        reg.name
        for instruction in function.instructions()
        for reg in instruction.registers()
        if reg.implicit and reg.is_def and registers.family(reg.name)
        if not any(
            x.name == reg.name and not (x.is_def or x.undef) for x in instruction.registers()
        )
    )


def _without_spare_halves(program: Program, vectors_too: bool) -> Program:
    def rewrite(step: MirStep) -> list[MirStep]:
        effect = step.effect
        if effect.spare_half:
            vector = program.vector(effect.writes[-1].location)
            if vectors_too or not vector:
                return [step.with_effect(_undefining_half(effect, vector))]
        return [step]

    return _rewritten(program, rewrite) if _has_spare_half(program) else program


@memoized_briefly
def _has_spare_half(program: Program) -> bool:
    return any(x.effect.spare_half for steps in program.blocks.values() for x in steps)


@memoized
def _undefining_half(effect: Effect, vector: bool) -> Effect:
    *others, last = effect.writes
    placeholder = t.var("the spare half", 32, PLACEHOLDER | VARYING)
    read = Read(placeholder, Mode.UNDEFINED_LANES if vector else Mode.UNDEFINED, (last.location,))
    write = last._replace(value=t.insert(placeholder, 0, t.extract(last.value, 0, 16)))
    return replace(effect, reads=(*effect.reads, read), writes=(*others, write))


def _without_dead_parts(program: Program, function: Function, target: Target) -> Program:
    if "TracksLiveness" not in function.properties:
        return program
    reserved = abi.reserved(function, target)
    blocks = dict(_blocks(program))
    for block in function.blocks:
        if block.number in blocks and any(map(_has_tuples, block.instructions)):
            given = function.liveins if block is function.blocks[0] else {}
            live = _live_in(block) | {unit for name in given for unit in registers.units(name)}
            blocks[block.number] = _forgetting(block, blocks[block.number], live, reserved)
    if all(len(steps) == len(program.blocks[number]) for number, steps in blocks.items()):
        return program
    return replace(program, blocks=blocks)


def _live_in(block: Block) -> set[str]:
    """A lane mask has two bits for each unit."""
    if not block.livein_masks:
        return set(chain.from_iterable(map(registers.units, block.liveins)))
    return {
        unit
        for name in block.liveins
        for index, unit in enumerate(registers.units(name))
        if block.livein_masks.get(name, -1) >> 2 * index & 3
    }


def _forgetting(
    block: Block, steps: tuple[MirStep, ...], live: set[str], reserved: frozenset[str]
) -> tuple[MirStep, ...]:
    made, taken, count = list[MirStep](), 0, len(steps)
    for index, instruction in enumerate(block.instructions):
        own = steps[taken] if taken < count and steps[taken].instruction is instruction else None
        units = _units(instruction)
        if units.tuples and (stale := _stale(units, own, live, reserved)):
            line = block.lines[index] if block.lines else block.line
            made.append(StepOf(_clobbering(stale), instruction, line))
        live.difference_update(units.killed)
        live.update(units.defined)
        if own is not None:
            made.append(own)
            taken += 1
    # More than the fall-through is left if the steps are not in the order of the instructions.
    return (*made, *steps[taken:]) if taken >= count - 1 else steps


class _Units(NamedTuple):
    """The units of an instruction's physical operands."""

    tuples: tuple[tuple[bool, tuple[str, ...]], ...] = ()  # and mere defs; and whether each is one
    killed: tuple[str, ...] = ()
    defined: tuple[str, ...] = ()
    read: tuple[str, ...] = ()


_NO_UNITS = _Units()


@tabulated
def _units(instruction: Instruction) -> _Units:
    tuples, killed, defined, read = _NO_UNITS
    for x in instruction.operands if instruction.opcode != "BUNDLE" else ():
        if type(x) is not Reg or x.name[0] != "$" or x.undef or x.debug:
            continue
        if registers.family(x.name):
            units = registers.units(x.name)
            marked = x.is_def and (x.implicit or instruction.opcode == "KILL")
            if marked or (len(units) > 1 and not x.implicit):
                tuples += ((x.is_def, units),)
            if x.killed and not x.implicit and registers.half(x.name) is None:
                killed += units
            if x.is_def:
                defined += units
            else:
                read += units
    return _Units(tuples, killed, defined, read) if defined or read else _NO_UNITS


@tabulated
def _has_tuples(instruction: Instruction) -> bool:
    return bool(_units(instruction).tuples)


def _stale(
    units: _Units, step: MirStep | None, live: set[str], reserved: frozenset[str]
) -> tuple[str, ...]:
    """The units that an instruction takes as live and that are not, or defines with no value."""
    stale: list[str] = []
    for is_def, parts in units.tuples:
        written = _written(step.effect if step else NOTHING) if is_def else live
        if written.issuperset(parts):
            continue
        dead = [unit for unit in parts if unit not in live and unit not in reserved]
        if is_def:
            unset = (unit for unit in parts if unit not in written and unit not in reserved)
            # llc expands a wide move into narrow ones that each name the whole tuple as a def.
            kept = units.read if written.isdisjoint(parts) else live
            stale += [unit for unit in unset if unit in dead or unit not in kept]
        elif len(dead) < len(parts):
            stale += dead
    return tuple(dict.fromkeys(stale)) if stale else ()


def _written(effect: Effect) -> set[str]:
    return {x.location.register for x in effect.writes} | {x.register for x, _ in effect.clobbers}
