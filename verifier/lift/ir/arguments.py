"""The values of a function's parameters, at its start."""

from __future__ import annotations

from collections.abc import Sequence

from verifier.ir.model import Parameter
from verifier.lift.ir import limbs, memory, promises
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.scope import Given, InMemory, IrScope
from verifier.lift.ir.values import Element, Elements, Fixed, leaves


def _joined(c: Computation, *parts: Limbs) -> Sequence[Limbs]:
    return [limbs.joined(parts)]


def _fetched(scope: IrScope, place: InMemory) -> Elements:
    return memory.load(scope, place.claim, Fixed(limbs.of(place.address)), place.spans)


def _element(scope: IrScope, parts: Sequence[Fixed | InMemory], bits: int) -> Element:
    found = [x if isinstance(x, Fixed) else _fetched(scope, x)[0] for x in parts]
    return found[0] if len(found) == 1 else scope.compute(_joined, (), found, [bits])[0]


def value_of(scope: IrScope, parameter: Parameter, given: Given) -> Elements:
    if isinstance(given, InMemory):
        value = _fetched(scope, given)
    else:
        pairs = zip(given, leaves(parameter.type), strict=True)
        value = tuple([_element(scope, parts, leaf.bits) for parts, leaf in pairs])
    promise = promises.of_attributes(parameter.attributes)
    return promises.kept(scope, value, promise, parameter.type)
