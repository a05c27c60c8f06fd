"""One function of generic MIR as a program, given its surroundings."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from verifier import terms as t
from verifier.ir.module import IrFunction
from verifier.lift.generic.build import GenericLifter
from verifier.lift.generic.control import with_machine_control
from verifier.lift.ir.scope import Surroundings
from verifier.lift.mir import program as machine
from verifier.lift.mir.phase import Phase
from verifier.mir.model import Function
from verifier.program.location import Location
from verifier.program.program import Program, Stack
from verifier.target.subtarget import Target
from verifier.terms import Term
from verifier.terms.node import UNDEFINED, VARYING


def program_of(
    function: Function,
    ir: IrFunction,
    target: Target,
    phase: Phase,
    around: Surroundings,
    stack: Stack,
    given: Callable[[Location], Term],
    generous: bool,
) -> Program:
    plain = with_machine_control(function, target)
    lifter = GenericLifter(function, plain.classes, ir, around, generous)
    program = machine.program_of(plain, target, replace(phase, generic=lifter), stack, given)

    def vector(location: Location) -> bool:
        temporary = location.register.startswith("%ir.%")
        return location not in lifter.masks if temporary else program.vector(location)

    def initial(location: Location) -> Term:
        if not location.register.startswith("%ir.%"):
            return program.initial(location)
        return t.var(location.name, 32, UNDEFINED | VARYING * vector(location))

    return replace(program, vector=vector, initial=initial)
