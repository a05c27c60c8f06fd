"""Instructions that only move or pick elements. Most need no step: the result names its sources."""

from __future__ import annotations

from collections.abc import Sequence

from verifier import terms as t
from verifier.errors import Undecided
from verifier.ir.model import FloatType, IrInstruction
from verifier.lift.ir import fast_math, limbs
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.scope import IrScope, Lowering
from verifier.lift.ir.values import Elements, Fixed, leaves, member, scalar_type, width_of
from verifier.terms import FALSE, TRUE, Term

Results = Sequence[Limbs]


def poison_of(bits: int) -> Fixed:
    return Fixed(limbs.constant(0, bits), TRUE)


def _index(value: Elements) -> int | None:
    only = value[0]
    return limbs.number(only.limbs) if isinstance(only, Fixed) and only.poison is FALSE else None


def _is(index: Limbs, number: int) -> Term:
    fits = number >> limbs.size(index) == 0
    return t.eq(limbs.resized(index, 32)[0], number) if fits else FALSE


def _beyond(c: Computation, index: Limbs, length: int) -> None:
    room = max(limbs.size(index), 32)
    inside = limbs.less(limbs.resized(index, room), limbs.constant(length, room), False)
    c.poison_if(t.either(c.poisons[0], t.negate(inside)))


def picked(c: Computation, index: Limbs, *elements: Limbs) -> Results:
    _beyond(c, index, len(elements))
    value, poisoned = elements[0], c.poisons[1]
    for number, element in enumerate(elements[1:], 1):
        value = limbs.chosen(_is(index, number), element, value)
        poisoned = t.select(_is(index, number), c.poisons[1 + number], poisoned)
    c.each_poison = [poisoned]
    return [value]


def replaced(c: Computation, at: int, length: int, index: Limbs, new: Limbs, old: Limbs) -> Results:
    _beyond(c, index, length)
    c.each_poison = [t.select(_is(index, at), *c.poisons[1:])]
    return [limbs.chosen(_is(index, at), new, old)]


def _extract(scope: IrScope, _: IrInstruction, operands: Sequence[Elements]) -> Elements:
    vector, index = operands
    bits = width_of(vector[0])
    if (number := _index(index)) is None:
        return scope.compute(picked, (), [*index, *vector], [bits])
    return vector[number : number + 1] or (poison_of(bits),)


def _insert(scope: IrScope, _: IrInstruction, operands: Sequence[Elements]) -> Elements:
    vector, (new,), index = operands
    bits, length = width_of(new), len(vector)
    if (number := _index(index)) is None:
        return tuple(
            scope.compute(replaced, (at, length), [*index, new, old], [bits])[0]
            for at, old in enumerate(vector)
        )
    if number >= length:
        return (poison_of(bits),) * length
    return (*vector[:number], new, *vector[number + 1 :])


def _shuffle(scope: IrScope, _: IrInstruction, operands: Sequence[Elements]) -> Elements:
    sources, numbers = operands[0] + operands[1], (_index((x,)) for x in operands[2])
    missing = poison_of(width_of(sources[0]))
    return tuple([missing if n is None or n >= len(sources) else sources[n] for n in numbers])


def _extract_value(
    _: IrScope, instruction: IrInstruction, operands: Sequence[Elements]
) -> Elements:
    return operands[0][member(instruction.operands[0].type, instruction.indices)]


def _insert_value(_: IrScope, instruction: IrInstruction, operands: Sequence[Elements]) -> Elements:
    elements = list(operands[0])
    elements[member(instruction.type, instruction.indices)] = operands[1]
    return tuple(elements)


def field(c: Computation, low: int, bits: int, *parts: Limbs) -> Results:
    return [limbs.field(limbs.joined(parts), low, bits)]


def regrouped(scope: IrScope, value: Elements, widths: Sequence[int]) -> Elements:
    """The same bits in elements of other widths. One is poison if any of its sources is."""
    each = width_of(value[0])
    if all(bits == each for bits in widths):
        return value
    results: Elements = ()
    start = 0
    for bits in widths:
        sources = value[start // each : -(-(start + bits) // each)]
        results += scope.compute(field, (start % each, bits), sources, [bits])
        start += bits
    return results


def _bitcast(scope: IrScope, instruction: IrInstruction, operands: Sequence[Elements]) -> Elements:
    return regrouped(scope, operands[0], [leaf.bits for leaf in leaves(instruction.type)])


def _chosen(c: Computation, real: str, condition: Limbs, a: Limbs, b: Limbs) -> Results:
    first = limbs.truth(condition)
    c.each_poison = [t.either(c.poisons[0], t.select(first, *c.poisons[1:]))]
    value = limbs.chosen(first, a, b)
    return [fast_math.passed_on(c, real, value) if real else value]


def _select(scope: IrScope, instruction: IrInstruction, operands: Sequence[Elements]) -> Elements:
    kind = scalar_type(instruction.type)
    real = kind.name if isinstance(kind, FloatType) and instruction.flags else ""
    conditions, ones, others = operands
    return tuple(
        scope.compute(_chosen, (real,), [conditions[n % len(conditions)], a, b], [width_of(a)])[0]
        for n, (a, b) in enumerate(zip(ones, others, strict=True))
    )


def _frozen(c: Computation, settled: bool, x: Limbs) -> Results:
    """From selection on, the value that is picked for poison is the one that was computed."""
    c.each_poison = [FALSE]
    if not settled:
        return [limbs.chosen(c.poisons[0], c.any_bits(limbs.size(x)), x)]
    return [x]


def _freeze(scope: IrScope, _: IrInstruction, operands: Sequence[Elements]) -> Elements:
    settled = scope.around.selecting
    return tuple(
        scope.compute(_frozen, (settled and x != poison_of(width_of(x)),), [x], [width_of(x)])[0]
        for x in operands[0]
    )


def _steps(_: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    return tuple([Fixed(limbs.constant(n, x.bits)) for n, x in enumerate(leaves(call.type))])


def _subvector(vector: Elements, length: int, start: Elements) -> slice:
    first = _index(start)
    if first is None or first + length > len(vector):
        raise Undecided("a subvector does not lie in its vector")
    return slice(first, first + length)


def _extract_vector(_: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    return operands[0][_subvector(operands[0], len(leaves(call.type)), operands[1])]


def _insert_vector(_: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    vector, part, start = operands
    place = _subvector(vector, len(part), start)
    return (*vector[: place.start], *part, *vector[place.stop :])


INTRINSICS: dict[str, Lowering] = {
    **dict.fromkeys(("stepvector", "experimental.stepvector"), _steps),
    "vector.extract": _extract_vector,
    "vector.insert": _insert_vector,
    "vector.reverse": lambda scope, call, operands: operands[0][::-1],
}
INSTRUCTIONS: dict[str, Lowering] = {
    "extractelement": _extract,
    "insertelement": _insert,
    "shufflevector": _shuffle,
    "extractvalue": _extract_value,
    "insertvalue": _insert_value,
    "bitcast": _bitcast,
    "select": _select,
    "freeze": _freeze,
}
