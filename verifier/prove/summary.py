"""What a block reads and writes, known without running it. Every set here is complete."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from verifier.program.effect import Effect, Mode
from verifier.program.program import Program
from verifier.prove.plan import key_of
from verifier.terms import Term, var
from verifier.terms.logic import holds
from verifier.terms.node import HOLE, VARYING, cache
from verifier.terms.rebuild import substitute

Code = tuple[Effect, ...]

_READING = (Mode.ACTIVE, Mode.WHOLE, Mode.MASK)
_BY_LANE = (Mode.MASK, Mode.EXEC, Mode.UNDEFINED_LANES)


class Summary(NamedTuple):
    exposed: frozenset[str]  # read where some lane may still hold what the block started with
    read_across: frozenset[str]  # written in the active lanes, then read whatever EXEC is
    written: frozenset[str]
    replaced: frozenset[str]  # in all lanes, whichever way the block is left
    frames: frozenset[str]  # the stack objects whose addresses it takes
    targets: tuple[int, ...]
    returns: bool
    assumptions: tuple[str, ...]


_code: dict[Program, dict[int, Code]] = cache()
_summaries: dict[Code, Summary] = cache()
_uniform_blocks: dict[Code, bool] = cache()
_uniform_effects: dict[Effect, bool] = cache()


def code_of(program: Program) -> dict[int, Code]:
    """Equal code is the same effects, whatever flags or lines the instructions have."""
    if program not in _code:
        blocks = program.blocks.items()
        _code[program] = {n: tuple([step.effect for step in steps]) for n, steps in blocks}
    return _code[program]


def summary_of(code: Code) -> Summary:
    found = _summaries.get(code)
    if found is None:
        found = _summaries[code] = _summarise(code)
    return found


def _summarise(code: Code) -> Summary:
    exposed, across, written, whole, frames = (set[str]() for _ in range(5))
    replaced: frozenset[str] | None = None
    targets, returns, assumptions = [], False, list[str]()
    for effect in code:
        for _, mode, cells in effect.reads:
            if mode in _READING:
                for cell in cells:
                    if cell not in whole:
                        exposed.add(cell)
                        if mode is Mode.WHOLE and cell in written:
                            across.add(cell)
            elif mode is Mode.FRAME:
                frames.update(cells)
        ends = effect.event is not None and effect.event.ends
        if replaced is None and (ends or effect.jump):
            replaced = frozenset(whole)
        for cell, masked in (*effect.clobbers, *[(x.cell, x.masked) for x in effect.writes]):
            written.add(cell)
            if not masked:
                whole.add(cell)
        if effect.jump:
            targets.append(effect.jump[1])
        returns |= effect.event is not None and effect.event.returns
        assumptions += effect.assumptions
    return Summary(
        frozenset(exposed),
        frozenset(across),
        frozenset(written),
        replaced or frozenset(),
        frozenset(frames),
        tuple(targets),
        returns,
        tuple(dict.fromkeys(assumptions)),
    )


def scalars_are_uniform(program: Program) -> bool:
    """Early code may copy a vector register to a scalar one, which then differs by lane."""
    for code in code_of(program).values():
        if code not in _uniform_blocks:
            _uniform_blocks[code] = all(_is_uniform(x, program.vector) for x in code)
        if not _uniform_blocks[code]:
            return False
    return True


def _is_uniform(effect: Effect, vector: Callable[[str], bool]) -> bool:
    """Does the effect leave scalar cells uniform, if they all were?"""
    if effect not in _uniform_effects:
        scalars = [write for write in effect.writes if not vector(write.cell)]
        known = _stand_ins(effect, vector) if scalars else {}
        _uniform_effects[effect] = not any(
            x.masked or substitute(x.value, known, HOLE).flags & VARYING for x in scalars
        ) and not any(masked and not vector(cell) for cell, masked in effect.clobbers)
    return _uniform_effects[effect]


def _stand_ins(effect: Effect, vector: Callable[[str], bool]) -> dict[Term, Term]:
    """For each hole, a variable that varies by lane if what fills the hole may."""
    holes = [
        (hole, mode in _BY_LANE or (mode in _READING and vector(cells[0])))
        for hole, mode, cells in effect.reads
    ]
    any_varies = any(varies for _, varies in holes)
    holes += [(access.value, any_varies or access.masked) for access in effect.loads]
    holes += effect.event.results if effect.event else ()
    known = {}
    for number, (hole, varies) in enumerate(holes):
        made = var(("stand-in", number), hole.width, VARYING if varies else 0)
        known[key_of(hole)] = made if hole.width else holds(made)
    return known
