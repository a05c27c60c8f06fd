"""What a block reads and writes, known without running it. Every set here is complete."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from verifier.core.memory import REACHED
from verifier.core.state import COUNTERS
from verifier.core.template import key_of
from verifier.program.effect import Effect, Mode
from verifier.program.location import Location
from verifier.program.program import Program
from verifier.terms import var
from verifier.terms.node import PLACEHOLDER, VARYING, Table, memoized, memoized_briefly
from verifier.terms.rebuild import as_condition, substitute

Code = tuple[Effect, ...]
Locations = frozenset[Location]

READING = (Mode.ACTIVE, Mode.WHOLE, Mode.MASK)
_WHOLE = Mode.WHOLE
_BY_LANE = (Mode.MASK, Mode.EXEC, Mode.UNDEFINED_LANES)
_UNIFORM_BLOCKS = Table[Code, bool]()
_UNIFORM_EFFECTS = Table[Effect, bool]()


class BlockSummary(NamedTuple):
    exposed: Locations  # read where some lane may still hold what the block started with
    read_across: Locations  # written in the active lanes, then read whatever EXEC is
    written: Locations  # but for the spill slots that it reaches by their addresses
    replaced: Locations  # in all lanes, whichever way the block is left
    frames: frozenset[str]  # the stack objects whose addresses it takes
    targets: tuple[int, ...]
    returns: bool
    assumptions: tuple[str, ...]


@memoized_briefly
def code_of(program: Program) -> dict[int, Code]:
    """Equal code is the same effects, whatever flags or lines the instructions have."""
    return {n: tuple([step.effect for step in steps]) for n, steps in program.blocks.items()}


@memoized
def summary_of(code: Code) -> BlockSummary:
    exposed, across, written, whole = (set[Location]() for _ in range(4))
    replaced: Locations | None = None
    frames, targets, returns, assumptions = set[str](), [], False, list[str]()
    for effect in code:
        for _, mode, words in effect.reads:
            if mode in READING:
                for location in words:
                    if location not in whole:
                        exposed.add(location)
                        if mode is _WHOLE and location in written:
                            across.add(location)
            elif mode is Mode.FRAME:
                frames.add(words[0].register)
        event = effect.event
        if replaced is None and (effect.jump or (event and event.ends)):
            replaced = frozenset(whole)
        for location, masked in effect.clobbers:
            (written if masked else whole).add(location)
        for location, _, masked in effect.writes:
            (written if masked else whole).add(location)
        for access in effect.stores:
            written.update(REACHED[access.space])
        if event is not None and not event.ends:
            written.update([COUNTERS[event.channel]], *(REACHED[x] for x in event.memory))
        if effect.jump:
            targets.append(effect.jump[1])
        if event is not None and event.returns:
            returns = True
        if effect.assumptions:
            assumptions += effect.assumptions
    written |= whole
    return BlockSummary(
        frozenset(exposed), frozenset(across), frozenset(written), replaced or frozenset(),
        frozenset(frames), tuple(targets), returns, tuple(dict.fromkeys(assumptions)),
    )  # fmt: skip


def scalars_are_uniform(program: Program) -> bool:
    """Early code may copy a vector register to a scalar one, which then differs by lane."""
    blocks, effects = _UNIFORM_BLOCKS(), _UNIFORM_EFFECTS()
    for code in code_of(program).values():
        if code not in blocks:
            for effect in code:
                if (effect.pattern or effect) not in effects:
                    effects[effect.pattern or effect] = _is_uniform(effect, program.vector)
            blocks[code] = all(effects[x.pattern or x] for x in code)
        if not blocks[code]:
            return False
    return True


def _is_uniform(effect: Effect, vector: Callable[[Location], bool]) -> bool:
    """Does the effect leave scalar locations uniform, if they all were?"""
    if any(masked and not vector(location) for location, masked in effect.clobbers):
        return False
    scalars = [write for write in effect.writes if not vector(write.location)]
    inputs = [
        (placeholder, mode in _BY_LANE or (mode in READING and vector(words[0])))
        for placeholder, mode, words in (effect.reads if scalars else ())
    ]
    any_varies = any(varies for _, varies in inputs)
    inputs += [(access.value, any_varies or access.masked) for access in effect.loads]
    inputs += [x[:2] for x in effect.event.results] if effect.event else ()
    known = {
        key_of(x): as_condition(var(("stand-in", n), x.width, VARYING if varies else 0))
        for n, (x, varies) in enumerate(inputs)
    }
    return not any(
        x.masked or substitute(x.value, known, PLACEHOLDER).flags & VARYING for x in scalars
    )
