"""The value of each physical register and spill slot when a function starts."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from verifier import terms as t
from verifier.contracts import convention, premises
from verifier.contracts.frames import frames_of
from verifier.lift.mir.stack.survey import live_in
from verifier.mir.model import Function
from verifier.program.location import EXEC, PHYSICAL, SCC, Location, Storage
from verifier.results import Options
from verifier.target import abi, registers
from verifier.target.subtarget import Target
from verifier.terms import Term
from verifier.terms.node import ENTRY_EXEC, UNDEFINED, VARYING, memoized_briefly

Initial = Callable[[Location], Term]


@dataclass(frozen=True, slots=True)
class EntryValues:
    """Equal settings compare equal, so a version that two pairs share is run once."""

    wave_size: int
    inputs: frozenset[str] | None  # None where every physical register is one
    vectors_given: bool
    uniform: frozenset[str]
    fixed: tuple[tuple[str, Term], ...]

    def __call__(self, location: Location) -> Term:
        name = location.name
        for unit, value in self.fixed:
            if unit == name:
                return value
        if location in EXEC:
            half = EXEC.index(location)
            return t.ballot(ENTRY_EXEC, half) if 32 * half < self.wave_size else t.const(0)
        physical = location.storage is PHYSICAL
        vector = registers.bank(name) != "sgpr" if physical else location.storage is Storage.SLOT
        given = self.inputs is None or name in self.inputs or (vector and self.vectors_given)
        flags = 0 if physical and given else UNDEFINED
        value = t.var(name, 32, flags | (VARYING if vector and name not in self.uniform else 0))
        return t.from_condition(t.eq(t.extract(value, 0, 1), 1)) if location == SCC else value


def initial_values(
    before: Function, after: Function, target: Target, options: Options
) -> tuple[EntryValues, EntryValues]:
    """A register that is an input of either version is the same input of both."""
    facts = premises.parse(options.assume, target)
    inputs = _inputs(before, target) | _inputs(after, target) | facts.uniform
    tracked = all("TracksLiveness" in function.properties for function in (before, after))
    # The caller has values in the registers that it is owed, and in the inactive lanes of all.
    owed = convention.applies(before, after, target, options)
    if owed:
        inputs |= target.callee_saved(abi.calling_convention(before) or "amdgpu_gfx")
        inputs |= target.callee_saved("ccc")
    elif convention.saves_scalars(before, options):
        inputs |= {
            x.location.name
            for x in convention.preserved_registers(before, after, target, options)[0]
        }
    pinned = tuple((location, t.const(value)) for location, value in facts.values.items())
    old, new = (
        EntryValues(
            target.wave_size,
            inputs if tracked else None,
            owed,
            frozenset(facts.uniform),
            (*stack.items(), *pinned),
        )
        for stack in frames_of(before, after, target, options).registers
    )
    return old, new


@memoized_briefly
def _inputs(function: Function, target: Target) -> frozenset[str]:
    return abi.reserved(function, target) | live_in(function)


def assumptions(
    before: Function, after: Function, target: Target, options: Options
) -> tuple[str, ...]:
    """The user's premises, as they were given, and then what the frames rest on."""
    frames = frames_of(before, after, target, options).assumptions
    return (*options.assume, *frames, *convention.assumptions(before, after, target, options))
