"""The value of each physical register and spill slot when a function starts."""

from __future__ import annotations

from collections.abc import Callable

from verifier import terms as t
from verifier.mir.model import Function
from verifier.results import Options
from verifier.semantics import convention, premises
from verifier.semantics.effect import EXEC_CELLS, SCC
from verifier.semantics.frames import frames_of
from verifier.semantics.stack.survey import live_in
from verifier.target import abi, registers
from verifier.target.subtarget import Target
from verifier.terms import Term
from verifier.terms.lanes import ENTRY_EXEC
from verifier.terms.node import UNDEFINED, VARYING

Initial = Callable[[str], Term]


def initial_values(
    before: Function, after: Function, target: Target, options: Options
) -> tuple[Initial, Initial]:
    """A register that is an input of either version is the same input of both."""
    facts = premises.parse(options.assume, target)
    inputs = live_in(before) | live_in(after) | facts.uniform
    inputs |= abi.reserved(before, target) | abi.reserved(after, target)
    untracked = any("TracksLiveness" not in function.properties for function in (before, after))
    # The caller has values in the registers that it is owed, and in the inactive lanes of all.
    owed = convention.applies(before, after, target, options)
    if owed:
        inputs |= target.callee_saved(abi.calling_convention(before) or "amdgpu_gfx")
        inputs |= target.callee_saved("ccc")

    def common(cell: str) -> Term:
        if cell in facts.values:
            return t.const(facts.values[cell])
        if cell in EXEC_CELLS:
            half = EXEC_CELLS.index(cell)
            return t.ballot(ENTRY_EXEC, half) if 32 * half < target.wave_size else t.const(0)
        physical = cell[0] == "$"
        vector = registers.bank(cell) != "sgpr" if physical else cell.startswith("slot:")
        given = physical and (untracked or cell in inputs or (owed and vector))
        varies = vector and cell not in facts.uniform
        value = t.var(cell, 32, (0 if given else UNDEFINED) | (VARYING if varies else 0))
        return t.from_condition(t.eq(t.extract(value, 0, 1), 1)) if cell == SCC else value

    def with_stack(values: dict[str, Term]) -> Initial:
        return lambda cell: values.get(cell) or common(cell)

    old, new = frames_of(before, after, target, options).registers
    return with_stack(old), with_stack(new)


def assumptions(
    before: Function, after: Function, target: Target, options: Options
) -> tuple[str, ...]:
    """The user's premises, as they were given, and then what the frames rest on."""
    return (*options.assume, *frames_of(before, after, target, options).assumptions)
