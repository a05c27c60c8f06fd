"""Allocas that a pass turns into values, held in locations of their own in place of memory.

Only the function's own lane reaches such an object, and only by accesses that are all known. One
that leaves the object, or is less aligned than it says, is undefined behaviour.
"""

from __future__ import annotations

from collections.abc import Sequence

from verifier import terms as t
from verifier.lift.ir import vectors
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.scope import Cells, IrScope
from verifier.lift.ir.values import Element, Elements, Held, width_of
from verifier.program.location import VIRTUAL, location_of
from verifier.terms import Term


def _index(c: Computation, start: Term, step: int, count: int, pointer: Limbs) -> Sequence[Limbs]:
    offset = t.sub(pointer[0], start)
    index = t.lshr(offset, step.bit_length() - 1)
    astray = t.either(t.ne(t.and_(offset, step - 1), 0), t.negate(t.ult(index, count)))
    c.trap_if(t.either(c.poisons[0], astray))
    c.poison_if(astray)
    return [(index,)]


def _reached(
    scope: IrScope, cells: Cells, pointer: Element, size: int, align: int
) -> tuple[Element | None, list[list[Held]]]:
    """The cells at each offset that the access may have, and which of those it is."""
    step = min(align, cells.align)
    offsets = range(0, cells.size - size + 1, step) if cells.offset is None else [cells.offset]
    name = f"%ir.(the contents of {cells.alloca})"
    choices = [
        [
            Held((location_of(VIRTUAL, name, byte // cells.each),), 8 * cells.each)
            for byte in range(offset, offset + size, cells.each)
        ]
        for offset in offsets
    ]
    if cells.offset is not None:
        return None, choices
    settings = (scope.around.address_of(cells.alloca), step, len(choices))
    return scope.compute(_index, settings, [pointer], [32])[0], choices


def load(
    scope: IrScope, cells: Cells, pointer: Element, align: int, widths: Sequence[int]
) -> Elements:
    index, choices = _reached(scope, cells, pointer, sum(widths) // 8, align)
    if index is None:
        places = tuple([scope.place(x.bits) for x in choices[0]])
        scope.move(places, choices[0])
        return vectors.regrouped(scope, places, widths)
    parts = (
        scope.compute(vectors.picked, (), [index, *each], [each[0].bits])[0]
        for each in zip(*choices, strict=True)
    )
    return vectors.regrouped(scope, tuple(parts), widths)


def store(scope: IrScope, cells: Cells, pointer: Element, align: int, value: Elements) -> None:
    index, choices = _reached(scope, cells, pointer, sum(map(width_of, value)) // 8, align)
    parts = vectors.regrouped(scope, value, [x.bits for x in choices[0]])
    if index is None:
        scope.move(choices[0], parts)
        return
    for number, places in enumerate(choices):
        for place, part in zip(places, parts, strict=True):
            settings = (number, len(choices))
            scope.compute_into([place], vectors.replaced, settings, [index, part, place])
