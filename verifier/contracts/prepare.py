"""Two versions of a function as the pair of programs that the prover and the interpreter run."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import partial

from verifier import terms as t
from verifier.contracts import convention, entry, frames
from verifier.contracts.phases import phases
from verifier.isa.hardware import MODE
from verifier.isa.indirect import INDEX_MODE
from verifier.lift.mir import modes
from verifier.lift.mir.build import build
from verifier.lift.mir.exits import with_exit_blocks
from verifier.lift.mir.phase import Phase
from verifier.lift.mir.phis import HIDDEN
from verifier.mir.model import Function
from verifier.program.program import Pair, Program, Stack
from verifier.results import Options
from verifier.target import abi, registers
from verifier.target.subtarget import Target
from verifier.terms import Term, node
from verifier.terms.node import UNDEFINED, VARYING

_virtual: dict[tuple[str, str | None], Term] = node.cache()
_programs: dict[Hashable, Program] = node.cache()


def prepare(before: Function, after: Function, target: Target, options: Options) -> Pair:
    """Raises Undecided, naming the line, if an instruction has no meaning."""
    first, second, unchecked = phases(before, after, target, options)
    stacks = frames.stacks(before, after, target, options)
    initials = entry.initial_values(before, after, target, options)
    programs = (
        _program(before, target, first, stacks[0], initials[0]),
        _program(after, target, second, stacks[1], initials[1]),
    )
    duties, establishes, doubt = convention.duties(before, after, target, options)
    assumptions = entry.assumptions(before, after, target, options)
    return Pair(*programs, duties, establishes, doubt, assumptions, unchecked)


def _program(
    function: Function, target: Target, phase: Phase, stack: Stack, given: Callable[[str], Term]
) -> Program:
    """The same object for the same settings, since the prover keeps its runs by it."""
    key = (function, target, phase, stack, given)
    if key not in _programs:
        vector = partial(_is_vector, function, target)
        initial = partial(_initial, function, target, given)
        whole, blocks = with_exit_blocks(function, build(function, target, phase))
        _programs[key] = Program(whole, target.wave_size, blocks, vector, initial, stack)
    return _programs[key]


def _register_of(cell: str) -> str:
    return cell.removeprefix(HIDDEN).rpartition(":")[0]


def _is_vector(function: Function, target: Target, cell: str) -> bool:
    if cell[0] == "$":
        return registers.bank(cell) != "sgpr"
    if cell.startswith("wave:"):
        return False
    name = function.classes.get(_register_of(cell))
    if name is None:
        return not cell.startswith("sslot:")
    found = target.register_class(name)
    return found is not None and found.bits > 1 and bool(found.banks - {"sgpr"})


def _initial(function: Function, target: Target, given: Callable[[str], Term], cell: str) -> Term:
    if cell[0] == "%":  # by far the commonest, and the same in stage after stage
        key = (cell, function.classes.get(cell.rpartition(":")[0]))
        if key not in _virtual:
            _virtual[key] = _first_value(function, target, given, cell)
        return _virtual[key]
    return _first_value(function, target, given, cell)


def _first_value(
    function: Function, target: Target, given: Callable[[str], Term], cell: str
) -> Term:
    if cell == INDEX_MODE:
        return t.const(0)
    if cell == MODE:
        stated = t.const(modes.encode(abi.float_mode(function, target)), modes.WIDTH)
        return t.insert(t.var(MODE), 0, stated)
    if cell.startswith("wave:") or _register_of(cell) in function.classes:
        return t.var(cell, 32, UNDEFINED | (VARYING if _is_vector(function, target, cell) else 0))
    return given(cell)
