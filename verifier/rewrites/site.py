"""A place where a rewrite fits, and carrying the rewrite out.

A site says only which instructions come and go. `apply` then repairs the liveness flags and live-in
lists that the change made untrue, so that a wrong site is wrong in its values and llc can read it.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from operator import or_

from verifier.flow import cfg, chains, dataflow
from verifier.flow.chains import Position
from verifier.legality.survey import FunctionSurvey
from verifier.legality.traits import EXEC
from verifier.mir.model import Block, Function, Instruction, Reg, RegMask
from verifier.mir.printer import format_instruction
from verifier.target import registers

_UNTRACKED = EXEC | {"$mode", "$m0", "$flat_scr"}


@dataclass(frozen=True, slots=True)
class Move:
    """Something that was computed or read at `source` is now needed just before `destination`."""

    source: Position
    destination: Position
    inputs: tuple[Reg, ...] = ()  # read at the source in BEFORE, and at the destination in AFTER


@dataclass(frozen=True, slots=True)
class Site:
    form: str  # which variant of the rewrite
    register: str  # what the site is named by, with `position`
    position: Position
    summary: str
    moves: tuple[Move, ...]
    users: tuple[Position, ...]  # the readers of what the new instructions compute
    removed: tuple[Position, ...] = ()
    inserted: Mapping[Position, tuple[Instruction, ...]] = field(default_factory=dict)  # before it
    classes: Mapping[str, str] = field(default_factory=dict)  # of the new registers
    facts: tuple[str, ...] = ()  # for guards; each lacks its first argument, the site


def can_be_written(survey: FunctionSurvey, site: Site) -> bool:
    """Can the physical registers that the site carries along be kept live, as far as LLVM goes?

    Not through a call that clobbers them and, while there are PHIs, no allocatable one into
    another block.
    """
    has_phis = "NoPHIs" not in survey.function.properties
    for move in site.moves:
        carried = [*move.inputs, *[Reg("$scc")] * site.form.startswith("share")]
        for register in (r for r in carried if not r.virtual and r.name not in _UNTRACKED):
            allocatable = registers.family(register.name) or register.name.startswith("$vcc")
            if has_phis and allocatable and move.source[0] != move.destination[0]:
                return False
            for writer in survey.reaching.writers(register, move.destination):
                is_call = writer and any(type(o) is RegMask for o in survey.at[writer].operands)
                if is_call and writer not in survey.reaching.writers(register, move.source):
                    return False
    return True


def apply(function: Function, site: Site) -> Function:
    """The rewritten function. A new instruction has the line number of the one it precedes."""
    classes = {**function.classes, **site.classes}
    blocks = {}
    revived: list[Position] = []  # instructions whose reads may reach further than before
    for old in function.blocks:
        block = blocks[old.number] = replace(old, instructions=[], lines=[], liveins=[*old.liveins])
        lines = old.lines or [0] * len(old.instructions)
        for index in range(len(old.instructions) + 1):
            position, line = (old.number, index), lines[min(index, len(lines) - 1)] if lines else 0
            for new in site.inserted.get(position, ()):
                revived.append((old.number, len(block.instructions)))
                block.instructions.append(_with_text(new, classes))
                block.lines.append(line)
            if index < len(old.instructions) and position not in site.removed:
                if position in site.users:
                    revived.append((old.number, len(block.instructions)))
                block.instructions.append(old.instructions[index])
                block.lines.append(line)
    after = replace(function, blocks=list(blocks.values()), classes=classes)
    after.file = f"{function.file} (rewritten)"
    _revive(after, blocks, revived)
    return after


def _with_text(instruction: Instruction, classes: Mapping[str, str]) -> Instruction:
    return replace(instruction, text=format_instruction(instruction, classes))


def _revive(function: Function, blocks: dict[int, Block], readers: list[Position]) -> None:
    virtuals = set()
    for block, index in readers:
        for register in chains.reads(blocks[block].instructions[index]):
            if register.virtual:
                virtuals.add(register.name)
            elif register.name not in _UNTRACKED:
                _keep_live(function, blocks, register.name, (block, index))
    for each in function.blocks if virtuals else ():
        for index, instruction in enumerate(each.instructions):
            for o in instruction.operands:
                if type(o) is Reg and (o.killed or o.dead) and o.name in virtuals:
                    each.instructions[index] = _unflagged(instruction, virtuals, function)
                    break


def _unflagged(instruction: Instruction, names: set[str], function: Function) -> Instruction:
    operands = tuple(
        o._replace(killed=False, dead=False) if isinstance(o, Reg) and o.name in names else o
        for o in instruction.operands
    )
    if operands == instruction.operands:
        return instruction
    return _with_text(replace(instruction, operands=operands), function.classes)


def _keep_live(function: Function, blocks: dict[int, Block], name: str, start: Position) -> None:
    """Walk back from a read to the writes that reach it, making the register live all the way."""
    wanted = frozenset(registers.units(name))

    def upward(number: int, units: frozenset[str], end: int | None = None) -> frozenset[str]:
        block = blocks[number]
        for index in reversed(range(len(block.instructions) if end is None else end)):
            if not units:
                break
            instruction = block.instructions[index]
            touching = [
                r for r in instruction.registers() if not units.isdisjoint(registers.units(r.name))
            ]
            if touching:
                names = {register.name for register in touching}
                block.instructions[index] = _unflagged(instruction, names, function)
                units -= {u for r in touching if r.is_def for u in registers.units(r.name)}
        if units and units.isdisjoint(u for live in block.liveins for u in registers.units(live)):
            block.liveins += [name] if units == wanted else sorted(units)
        return units

    if entering := upward(start[0], wanted, start[1]):
        flow = cfg.structure(function)
        below = dict.fromkeys(flow.predecessors[start[0]], entering)
        dataflow.backward(flow.successors, below, upward, or_)
