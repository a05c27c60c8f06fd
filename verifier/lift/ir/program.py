"""One IR function as a program, given its surroundings."""

from __future__ import annotations

from collections.abc import Callable

from verifier import terms as t
from verifier.flow.cfg import structure_of
from verifier.ir.model import IrBody
from verifier.isa.lifter import Context
from verifier.lift.ir.build import build
from verifier.lift.ir.scope import IrScope, Surroundings
from verifier.mir.model import Function
from verifier.program.location import VIRTUAL, Location
from verifier.program.program import Program, Stack
from verifier.terms import Term
from verifier.terms.node import UNDEFINED, VARYING


def program_of(
    function: Function,
    context: Context,
    around: Surroundings,
    stack: Stack,
    given: Callable[[Location], Term],
    generous: bool,
    ranks: tuple[float, ...] | None = None,
    body: IrBody | None = None,
) -> Program:
    """`given` is for EXEC and MODE. `ranks` orders the blocks that could run in either order.

    `body` stands in for the function's own.
    """
    ir = function.ir
    assert ir is not None
    scope = IrScope(context, ir, around, generous)
    blocks = build(scope, body or ir.code, ranks, function.line)
    masks = frozenset(scope.masks)

    def vector(location: Location) -> bool:
        return location.storage is VIRTUAL and location not in masks

    def initial(location: Location) -> Term:
        if location.storage is not VIRTUAL:
            return given(location)
        return t.var(location.name, 32, UNDEFINED | VARYING * vector(location))

    jumps = {n: [x.effect.jump[1] for x in steps if x.effect.jump] for n, steps in blocks.items()}
    return Program(
        function.file,
        context.target.wave_size,
        blocks,
        structure_of(tuple([(number, tuple(targets)) for number, targets in jumps.items()])),
        vector,
        initial,
        stack,
        lambda block: (),
        must_progress="mustprogress" in ir.attributes or "willreturn" in ir.attributes,
        strict_poison=True,
        constants=around.constants,
    )
