"""Rematerialization: compute a value again, right before an instruction that reads it.

`keep` serves one user and leaves the original. `move` serves every user and removes it. A PHI is
served at the end of the predecessor that the value comes from.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from verifier.flow.chains import Position
from verifier.legality.survey import FunctionSurvey
from verifier.legality.traits import MOVES
from verifier.mir.model import BlockRef, Instruction, Reg
from verifier.rewrites import build
from verifier.rewrites.site import Move, Site
from verifier.target import registers

_NOT_A_VALUE = frozenset(["Terminator", "Call", "MayStore", "UnmodeledSideEffects", "Meta"])


class _Use(NamedTuple):
    user: Position
    point: Position  # the copy goes just before this
    operands: tuple[int, ...]


def sites(survey: FunctionSurvey) -> Iterator[Site]:
    for position, instruction in build.candidates(survey):
        result = _result(survey, position, instruction)
        if result is None:
            continue
        readers = survey.readers(position)
        found = [_uses(survey, position, result, user) for user in dict(readers)]
        uses = [use for each in found for use in each]
        moving = [use for use in uses if use.point != (position[0], position[1] + 1)]
        for use in moving:
            yield _site(survey, position, result, [use], "keep")
        if moving and all(found) and all(name == result.name for _, name in readers):
            yield _site(survey, position, result, uses, "move")


def _result(survey: FunctionSurvey, position: Position, instruction: Instruction) -> Reg | None:
    """The register that the instruction exists to compute, if there is one."""
    opcode = survey.target.opcode(instruction.opcode)
    if opcode is None or not opcode.defs or instruction.opcode == "PHI":
        return None
    if instruction.opcode not in MOVES and opcode.flags & _NOT_A_VALUE:
        return None
    result = instruction.operands[0]
    if not isinstance(result, Reg) or result.sub or "writes_exec" in survey.traits[position]:
        return None
    if any(r.name == result.name for r in build.inputs(instruction)):
        return None  # an update in place, which has destroyed its own input
    if result.virtual:
        return result if result.name in survey.function.classes else None
    allocated = "NoVRegs" in survey.function.properties
    return result if allocated and registers.family(result.name) else None


def _uses(survey: FunctionSurvey, source: Position, result: Reg, user: Position) -> list[_Use]:
    """Empty unless the user gets the register from `source` alone."""
    if not build.is_free(survey, user):
        return []
    instruction = survey.at[user]
    points: dict[Position, tuple[int, ...]] = {}
    for n, operand in enumerate(instruction.operands):
        if not isinstance(operand, Reg) or operand.name != result.name or operand.is_def:
            continue
        read_at, block = user, user[0]
        if instruction.opcode == "PHI" and isinstance(
            edge := instruction.operands[n + 1], BlockRef
        ):
            block = edge.number
            read_at = (block, len(survey.blocks[block].instructions))
        if survey.sole_writer(operand, read_at) != source:
            return []
        point = min(read_at, build.first_terminator(survey, block))
        points[point] = (*points.get(point, ()), n)
    return [_Use(user, point, operands) for point, operands in points.items()]


def _site(
    survey: FunctionSurvey, source: Position, result: Reg, uses: list[_Use], form: str
) -> Site:
    builder, original = build.SiteBuilder(survey), survey.at[source]
    inserted: dict[Position, tuple[Instruction, ...]] = {}
    rewired: dict[Position, Instruction] = {}
    for use in uses:
        user = rewired.get(use.user, survey.at[use.user])
        updates_it = any(r.is_def and r.name == result.name for r in user.registers())
        same_names = updates_it or (form == "move" and len(uses) == 1)
        names = {
            r.name: builder.fresh("remat", survey.function.classes[r.name]).name
            for r in original.registers()
            if r.is_def and r.name in survey.function.classes and not same_names
        }
        inserted[use.point] = (*inserted.get(use.point, ()), _clone(original, names))
        if result.name in names:
            rewired[use.user] = _renamed(user, use.operands, names[result.name])
    for position, user in rewired.items():
        inserted[position] = (*inserted.get(position, ()), user)
    first = survey.at[uses[0].user].opcode
    whom = first if len(uses) == 1 else f"{len(uses)} users"
    verb = "move {} to" if form == "move" else "repeat {} before"
    return Site(
        form,
        result.name,
        uses[0].user,
        f"{verb.format(original.opcode)} {whom}",
        moves=tuple(Move(source, use.point, build.inputs(original)) for use in uses),
        users=tuple(use.user for use in uses),
        removed=(*rewired, *[source] * (form == "move")),
        inserted=inserted,
        classes=builder.classes,
    )


def _clone(instruction: Instruction, names: dict[str, str]) -> Instruction:
    """What was dead or killed at the original's place need not be so at the new one."""
    operands = tuple(
        o._replace(name=names.get(o.name, o.name) if o.is_def else o.name, killed=False, dead=False)
        if isinstance(o, Reg)
        else o
        for o in instruction.operands
    )
    notes = tuple(note for note in instruction.notes if not note.startswith("debug-instr-number"))
    return replace(instruction, operands=operands, notes=notes)


def _renamed(user: Instruction, which: tuple[int, ...], name: str) -> Instruction:
    operands = tuple(
        o._replace(name=name) if n in which and isinstance(o, Reg) else o
        for n, o in enumerate(user.operands)
    )
    return replace(user, operands=operands)
