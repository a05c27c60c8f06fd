"""One machine function as a program, given its phase, its frame and its inputs."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from verifier import terms as t
from verifier.flow.cfg import structure
from verifier.isa import float_mode
from verifier.isa.effects import is_vector, is_vector_class
from verifier.isa.indirect import INDEX_MODE
from verifier.isa.lifter import units
from verifier.isa.signals import BARRIERS
from verifier.isa.wholewave import MARKERS
from verifier.lift.mir.build import build
from verifier.lift.mir.exits import with_exit_blocks
from verifier.lift.mir.phase import Phase
from verifier.lift.mir.steps import Blocks
from verifier.lift.mir.survey import survey
from verifier.mir.model import Block, Function, Reg
from verifier.program.location import MODE, Location, Storage
from verifier.program.program import Program, Stack
from verifier.target import abi, registers
from verifier.target.subtarget import Target
from verifier.terms import Term
from verifier.terms.node import UNDEFINED, VARYING, Table, memoized_briefly

Initial = Callable[[Location], Term]  # of physical registers and spill slots

_MOVES = MARKERS | {"COPY", "PHI", "REG_SEQUENCE", "INSERT_SUBREG", "SUBREG_TO_REG"}
_OF_VIRTUAL = (Storage.VIRTUAL, Storage.PHI)
_UNDEFINED_AT_ENTRY = Table[tuple[Location, str | None], Term]()


@memoized_briefly
def steps_of(function: Function, target: Target, phase: Phase) -> tuple[Function, Blocks]:
    """The steps of each block, and the function with the blocks that lifting added."""
    return with_exit_blocks(function, build(function, target, phase))


@memoized_briefly
def program_of(
    function: Function, target: Target, phase: Phase, stack: Stack, given: Initial
) -> Program:
    """The same object for the same settings, since the search keeps its runs by it."""
    whole, blocks = steps_of(function, target, phase)
    promised = function.ir.attributes if function.ir else ()
    return Program(
        function.file,
        target.wave_size,
        {number: tuple(steps) for number, steps in blocks.items()},
        structure(whole),
        partial(is_vector, classes=function.classes, target=target),
        partial(_initial, function, target, given),
        stack,
        partial(_declared_live, {block.number: block for block in whole.blocks}),
        divergent_scalars=_has_divergent_scalars(function, target),
        must_progress="mustprogress" in promised or "willreturn" in promised,
        undefined_inputs=function.form != "debug",
    )


def _has_divergent_scalars(function: Function, target: Target) -> bool:
    """Selection leaves moves from VGPRs to SGPRs for si-fix-sgpr-copies, in SSA form only."""
    if "IsSSA" not in function.properties:
        return False

    def holds_lanes(reg: Reg) -> bool:
        if reg.virtual:
            return is_vector_class(target, function.classes.get(reg.name, ""))
        return registers.bank(reg.name) != "sgpr"

    for move in survey(function).each(_MOVES):
        to, *sources = move.registers()
        if to.virtual and not holds_lanes(to) and any(map(holds_lanes, sources)):
            return True
    return False


def _declared_live(blocks: dict[int, Block], number: int) -> Iterator[Location]:
    for name in blocks[number].liveins if number in blocks else ():
        yield from units(name)


def _initial(function: Function, target: Target, given: Initial, location: Location) -> Term:
    if location.storage in _OF_VIRTUAL:  # by far the commonest, and the same in stage after stage
        known, key = _UNDEFINED_AT_ENTRY(), (location, function.classes.get(location.register))
        value = known.get(key)
        if value is None:
            varies = VARYING if is_vector(location, function.classes, target) else 0
            value = known[key] = t.var(location.name, 32, UNDEFINED | varies)
        return value
    if location in (INDEX_MODE, BARRIERS):
        return t.const(0)
    if location == MODE:
        stated = t.const(float_mode.encode(abi.float_mode(function, target)), float_mode.WIDTH)
        return t.insert(t.var(MODE.name), 0, stated)
    if location.storage is Storage.WAVE:
        return t.var(location.name, 32, UNDEFINED)
    return given(location)
