"""Attributes and metadata that say what a value is. One that is not so is poison."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from verifier import terms as t
from verifier.errors import Undecided
from verifier.ir.model import Attributes, IrInstruction, IrType, PointerType
from verifier.isa import floats
from verifier.lift.ir import limbs
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.fast_math import widened
from verifier.lift.ir.floats import format_of
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.pointers import BUFFER
from verifier.lift.ir.scope import IrScope
from verifier.lift.ir.values import Elements, Fixed, scalar_type, width_of
from verifier.mir.model import MemOperand
from verifier.terms import Term

_RANGE = re.compile(r"i\d+ (-?\d+), *(-?\d+)")
# The bits of `llvm.is.fpclass`.
_CLASSES = {
    "snan": 1, "qnan": 2, "ninf": 4, "nnorm": 8, "nsub": 16, "nzero": 32, "pzero": 64, "psub": 128,
    "pnorm": 256, "pinf": 512, "nan": 3, "inf": 516, "norm": 264, "sub": 144, "zero": 96,
    "all": 1023,
}  # fmt: skip


class Promise(NamedTuple):
    bounds: tuple[int, ...] = ()  # pairs, each from the first up to the second, which may wrap
    nonnull: bool = False
    align: int = 1
    excluded: int = 0  # classes of floats
    defined: bool = False  # poison is undefined behaviour


def of_attributes(attributes: Attributes) -> Promise:
    bounds = _RANGE.fullmatch(attributes.get("range", ""))
    excluded = 0
    for name in attributes.get("nofpclass", "").split():
        if name not in _CLASSES and not name.isdecimal():
            raise Undecided(f"nofpclass({name}) is not modelled")
        excluded |= _CLASSES.get(name) or int(name)
    return Promise(
        tuple(map(int, bounds.groups())) if bounds else (),
        "nonnull" in attributes,
        int(attributes.get("align") or 1),
        excluded,
        "noundef" in attributes,
    )


def of_metadata(scope: IrScope, instruction: IrInstruction) -> Promise:
    nodes, numbers = dict(instruction.metadata), scope.function.module.integers
    stated = {x: numbers(nodes[x]) for x in ("range", "align", "nofpclass") if x in nodes}
    if None in stated.values():
        raise Undecided("the metadata of a result cannot be read")
    return Promise(
        stated.get("range") or (),
        "nonnull" in nodes,
        (stated.get("align") or (1,))[0],
        (stated.get("nofpclass") or (0,))[0],
        "noundef" in nodes,
    )


def of_claim(scope: IrScope, claim: MemOperand, kind: IrType) -> Promise:
    """The range in a generic load's memory operand, if it is of the elements that are loaded."""
    module, node = scope.function.module, dict(claim.metadata).get("range", "")
    fits = node in module.metadata and all(
        x.type == scalar_type(kind) for x in module.node(node) or ()
    )
    return Promise(module.integers(node) or ()) if fits else Promise()


def _within(x: Limbs, low: int, high: int) -> Term:
    bits = limbs.size(x)
    above = limbs.sub(x, limbs.constant(low, bits))
    return limbs.less(above, limbs.constant(high - low, bits), False)


def _checked(c: Computation, promise: Promise, real: str, x: Limbs) -> Sequence[Limbs]:
    bounds, nonnull, align, excluded, defined = promise
    if bounds:
        pairs = zip(bounds[::2], bounds[1::2], strict=True)
        c.poison_if(t.negate(t.some(_within(x, *pair) for pair in pairs)))
    if nonnull:
        c.poison_if(limbs.equal(x, limbs.constant(0, limbs.size(x))))
    if align > 1:
        c.poison_if(t.ne(t.and_(x[0], align - 1), 0))
    if excluded:
        c.poison_if(floats.in_classes(widened(real, limbs.word(x)), t.const(excluded)))
    if defined:
        c.trap_if(t.either(c.violated, c.poisons[0]))
    return [x]


def kept(scope: IrScope, value: Elements, promise: Promise, kind: IrType) -> Elements:
    if scalar_type(kind) == PointerType(BUFFER):  # there `align` is of an access through it
        promise = promise._replace(align=1)
    constant = all(isinstance(x, Fixed) and x.poison is t.FALSE for x in value)
    if promise == Promise() or (constant and promise == Promise(defined=True)):
        return value
    settings = (promise, format_of(kind))
    return tuple(scope.compute(_checked, settings, [x], [width_of(x)])[0] for x in value)
