"""Calls and returns, as the events that the machine's are.

Against machine code, each word has the label of its register. Between two versions of IR it has
that of its position.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from verifier import terms as t
from verifier.errors import Undecided
from verifier.ir.model import VOID, Attributes, GlobalRef, IrInstruction, IrType
from verifier.isa import calls, observe
from verifier.lift.ir import convention, limbs, promises
from verifier.lift.ir.convention import Passed
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.scope import IrScope
from verifier.lift.ir.values import Elements, Fixed, leaves
from verifier.program.effect import Event, Observed, Returned, Space
from verifier.terms import FALSE, Term
from verifier.terms.poison import poison

Results = Sequence[Limbs]
Words = tuple[tuple[Passed, int], ...]  # each with the number of its value's first element

# What a function is given besides its arguments, by its first SGPR.
IMPLICIT = {
    "dispatch.ptr": 4, "queue.ptr": 6, "implicitarg.ptr": 8, "dispatch.id": 10,
    "workgroup.id.x": 12, "workgroup.id.y": 13, "workgroup.id.z": 14, "lds.kernel.id": 15,
}  # fmt: skip
IDS = "$vgpr31"


def opt_out(name: str) -> str:
    """The attribute by which a function says that it does not use an input."""
    return "amdgpu-no-" + name.replace(".", "-")


class _Call(NamedTuple):
    kind: str
    words: Words
    implicit: tuple[tuple[str, Term], ...]
    ids: tuple[Term | None, ...]
    results: tuple[Passed, ...]
    widths: tuple[int, ...]
    declares: frozenset[str]


def _observed(c: Computation, words: Words, values: Sequence[Limbs], skip: int) -> list[Observed]:
    given = [c.whole(index, value) for index, value in enumerate(values, skip)]
    seen = []
    for part, first in words:
        word = part.word(given[first:], poison(t.const(0), t.TRUE))
        if part.register.startswith("$sgpr"):
            word = t.at(word, t.first_lane(c.active()))
        seen.append(Observed(part.register, word, True))
    return seen


def _call(c: Computation, call: _Call, callee: Limbs, *values: Limbs) -> Results:
    c.trap_if(c.poisons[0])
    labels = ("the callee", "the high word of the callee")
    seen = [Observed(label, word, True) for label, word in zip(labels, callee, strict=True)]
    seen += _observed(c, call.words, values, 1)
    seen += [Observed(label, word, True) for label, word in call.implicit]
    if any(call.ids):
        fields = (t.extract(x or c.any_bits(32)[0], 0, 10) for x in call.ids)
        seen.append(Observed(IDS, t.concat(*fields, c.any_bits(2)[0]), True))
    words = [c.placeholder() for _ in call.results]
    ends = call.kind != "call"
    c.event = Event(
        call.kind,
        (*seen, observe.mode(c)),
        tuple([Returned(word, True, number) for number, word in enumerate(words)]),
        memory=calls.ALL_MEMORY,
        sees_exec=True,
        may_not_return=not ends,
        ends=ends,
        returns=ends,
        declares=call.declares,
    )
    c.each_poison = [FALSE] * len(call.widths)
    found: list[list[Term]] = [[] for _ in call.widths]
    for part, word in zip(call.results, words, strict=True):
        for position, (element, limb) in enumerate(part.fields):
            width = limbs.widths(call.widths[element])[limb]
            found[element].append(t.extract(word, 16 * position, width))
    return [tuple(value) for value in found]


def _by_position(kind: IrType, what: str) -> list[Passed]:
    places = ((n, k) for n, x in enumerate(leaves(kind)) for k in range(-(-x.bits // 32)))
    return [
        Passed((place,), "zeroext", f"word {number} of {what}" if number else what)
        for number, place in enumerate(places)
    ]


def _arguments(scope: IrScope, call: IrInstruction) -> Iterator[tuple[Passed, int]]:
    first, target = 0, scope.target
    assigner = None
    if scope.around.selecting:
        assigner = convention.Assigner(convention.argument_registers(call.convention))
    for number, (operand, stated) in enumerate(
        zip(call.operands, _attributes(scope, call), strict=True), 1
    ):
        parts = _by_position(operand.type, f"argument {number}")
        if assigner is not None:
            parts = assigner.assign(
                convention.words(operand.type, stated, target), "inreg" in stated
            )
        if assigner is not None and assigner.stack:
            raise Undecided("a call with arguments on the stack is not modelled")
        yield from ((part, first) for part in parts)
        first += len(leaves(operand.type))


def _attributes(scope: IrScope, call: IrInstruction) -> list[Attributes]:
    """Of each argument: the callee's, and over them the call's own."""
    callee = scope.declaration(call)
    declared = [x.attributes for x in callee.signature.parameters] if callee else []
    stated = call.argument_attributes
    return [
        {**(declared[n] if n < len(declared) else {}), **(stated[n] if n < len(stated) else {})}
        for n in range(len(call.operands))
    ]


def result_attributes(scope: IrScope, call: IrInstruction) -> Attributes:
    callee = scope.declaration(call)
    return {**(callee.signature.result_attributes if callee else {}), **call.result_attributes}


def promised(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> list[Elements]:
    return [
        promises.kept(scope, value, promises.of_attributes(stated), operand.type)
        for value, stated, operand in zip(
            operands, _attributes(scope, call), call.operands, strict=True
        )
    ]


def _implicit(scope: IrScope, call: IrInstruction) -> tuple[dict[str, Term], list[Term | None]]:
    """The inputs that the callee may use, and that this function has."""
    around, stated = scope.around, scope.function.module.attributes_of(call)
    if not around.selecting:
        return {}, []
    words = dict(zip(convention.registers("sgpr", 0, 3), around.descriptor, strict=False))
    if call.convention not in convention.FUNCTIONS:
        return words, []

    def given(name: str) -> Limbs:
        value = around.inputs.get(name)
        return (
            value.limbs if value and value.poison is FALSE and opt_out(name) not in stated else ()
        )

    for name, first in IMPLICIT.items():
        words |= {f"$sgpr{first + n}": word for n, word in enumerate(given(name))}
    return words, [next(iter(given(f"workitem.id.{axis}")), None) for axis in "xyz"]


def _passing(scope: IrScope, call: IrInstruction) -> frozenset[str]:
    """What decides the registers, where the labels do not show them."""
    if scope.around.selecting:
        return frozenset()
    names = ("signext", "zeroext", "inreg", "byval", "byref", "sret")
    each = enumerate([result_attributes(scope, call), *_attributes(scope, call)])
    ways = {f"its operand {n} is passed as {[x for x in names if x in y]}" for n, y in each}
    return frozenset({f"its convention is {call.convention}", *ways})


def call(
    scope: IrScope, instruction: IrInstruction, callee: Elements, operands: Sequence[Elements]
) -> Elements:
    declared = scope.declaration(instruction)
    if instruction.bundles or (declared and declared.signature.variadic):
        raise Undecided("a variadic call, or one with operand bundles, is not modelled")
    jumps = is_tail_call(scope, instruction)
    kind = VOID if jumps else instruction.type
    results = _by_position(kind, "the result")
    if scope.around.selecting:
        stated = result_attributes(scope, instruction)
        results = convention.results(instruction.convention, kind, stated, scope.target)
    implicit, ids = _implicit(scope, instruction)
    widths = tuple([leaf.bits for leaf in leaves(kind)])
    words, name = tuple(_arguments(scope, instruction)), "tail call" if jumps else "call"
    settings = _Call(
        name, words, tuple(implicit.items()), tuple(ids), tuple(results), widths,
        _passing(scope, instruction),
    )  # fmt: skip
    value = scope.compute(_call, (settings,), [*callee, *(x for y in operands for x in y)], widths)
    unseen = (Fixed(limbs.constant(0, leaf.bits)) for leaf in leaves(instruction.type))
    return tuple(unseen) if jumps else value


def is_tail_call(scope: IrScope, call: IrInstruction) -> bool:
    """Only right before the one return, which all lanes reach together."""
    name = call.callee.name if isinstance(call.callee, GlobalRef) else ""
    if name not in scope.around.tail_calls or not call.flags & {"tail", "musttail"}:
        return False
    ends = [x.instructions for x in scope.function.code.blocks if not x.instructions[-1].labels]
    if len(ends) != 1 or ends[0][-1].opcode != "ret":
        raise Undecided("a tail call in a function with several exits is not modelled")
    returned = [getattr(x, "name", None) for x in ends[0][-1].operands]
    return ends[0][-2:-1] == (call,) and returned in ([], [call.name])


def _return(c: Computation, kind: str, words: Words, *values: Limbs) -> Results:
    seen = (*_observed(c, words, values, 0), observe.mode(c))
    if kind == calls.END:
        calls.end_program(c)
    elif kind == "return":
        c.event = Event(
            kind, seen, memory=calls.ALL_MEMORY, sees_exec=True, ends=True, returns=True
        )
    else:
        c.event = Event(kind, seen, memory=(Space.GLOBAL, Space.LDS), sees_exec=True, ends=True)
    return []


def leave(scope: IrScope, value: Elements) -> None:
    function = scope.function
    signature, name = function.signature, function.calling_convention
    stated = signature.result_attributes
    value = promises.kept(scope, value, promises.of_attributes(stated), signature.result)
    kind = "return"
    if name in (*convention.KERNELS, *convention.SHADERS):
        kind = calls.END if signature.result == VOID else "return to the epilog"
    parts = _by_position(signature.result, "the result")
    if scope.around.selecting and kind != calls.END:
        parts = convention.results(name, signature.result, stated, scope.target)
    scope.compute(_return, (kind, tuple([(part, 0) for part in parts])), value)
