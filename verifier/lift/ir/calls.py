"""Calls and returns, as the events that the machine's are.

Against machine code, each word has the label of its register. Between two versions of IR it has
that of its position.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from verifier import terms as t
from verifier.errors import Undecided
from verifier.ir.model import VOID, Attributes, GlobalRef, IrInstruction, IrType
from verifier.ir.types import type_text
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


def _never(x: Any) -> Any:
    return x != x


def may_be_poison(name: str, word: Term) -> Term:
    """Of an input. A proof must hold where it is poison; in no wave is it."""
    return t.apply(t.Operation(f"whether {name} is poison", evaluate=_never), 0, word)


class _Call(NamedTuple):
    kind: str
    words: Words
    implicit: tuple[tuple[str, Term], ...]
    ids: tuple[Term | None, ...]
    results: tuple[Passed, ...]
    widths: tuple[int, ...]
    declares: frozenset[str]
    of_ir: bool  # the other version is, so that it matters whether a result is poison


def _observed(c: Computation, words: Words, values: Sequence[Limbs], skip: int) -> list[Observed]:
    given = [c.whole(index, value) for index, value in enumerate(values, skip)]
    seen = []
    for part, first in words:
        word = part.word(given[first:], poison(t.const(0), t.TRUE))
        if part.extension:  # poison, once extended, is poison in all its bits
            plain = part.word(values[first:], t.const(0))
            word = poison(plain, c.poisons[skip + first + part.fields[0][0]])
        if part.register.startswith("$sgpr"):
            word = t.at(word, t.first_lane(c.active()))
        seen.append(Observed(part.register, word, True))
    return seen


def _call(c: Computation, call: _Call, callee: Limbs, *values: Limbs) -> Results:
    c.trap_if(t.either(c.poisons[0], t.TRUE if limbs.number(callee) == 0 else FALSE))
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
    found: list[list[Term]] = [[] for _ in call.widths]
    for part, word in zip(call.results, words, strict=True):
        for position, (element, limb) in enumerate(part.fields):
            width = limbs.widths(call.widths[element])[limb]
            found[element].append(t.extract(word, 16 * position, width))
    c.each_poison = [may_be_poison("a result", x[0]) if call.of_ir else FALSE for x in found]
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


def _implicit(
    scope: IrScope, call: IrInstruction, jumps: bool
) -> tuple[dict[str, Term], list[Term | None]]:
    """The inputs that the callee may use, and that this function has.

    A tail call leaves the descriptor of scratch where it is.
    """
    around, stated = scope.around, scope.function.module.attributes_of(call)
    if not around.selecting:
        return {}, []
    words = dict(
        zip(convention.registers("sgpr", 0, 3), () if jumps else around.descriptor, strict=False)
    )
    if call.convention not in convention.FUNCTIONS:
        return words, []

    def given(name: str) -> Limbs:
        value = around.inputs.get(name)
        return (
            value.limbs if value and value.poison is FALSE and opt_out(name) not in stated else ()
        )

    architected = scope.target.has("architected-sgprs")  # the workgroup's ids stay in TTMPs
    for name, first in IMPLICIT.items():
        if architected and name.startswith("workgroup"):
            continue
        words |= {f"$sgpr{first + n}": word for n, word in enumerate(given(name))}
    return words, [next(iter(given(f"workitem.id.{axis}")), None) for axis in "xyz"]


def _passing(scope: IrScope, call: IrInstruction, jumps: bool) -> frozenset[str]:
    """What decides the registers where the labels do not show them, or those that are kept."""
    if scope.around.selecting:
        direct = isinstance(call.callee, GlobalRef)
        named = {calls.operand_note(1, getattr(call.callee, "name", ""))} if direct else set()
        kept = scope.target.callee_saved(call.convention)
        return frozenset(named) | (frozenset() if jumps else calls.overwrites_all_but(kept))
    names = ("signext", "zeroext", "inreg", "byval", "byref", "sret")
    stated = [result_attributes(scope, call), *_attributes(scope, call)]
    types = [call.type, *(x.type for x in call.operands)]
    ways = {
        f"its operand {n} is {type_text(kind)}, as {[(x, own[x]) for x in names if x in own]}"
        for n, (kind, own) in enumerate(zip(types, stated, strict=True))
    }
    return frozenset({f"its convention is {call.convention}", *ways})


def call(
    scope: IrScope, instruction: IrInstruction, callee: Elements, operands: Sequence[Elements]
) -> Elements:
    declared = scope.declaration(instruction)
    if (
        instruction.bundles
        or "...)" in instruction.text
        or (declared and declared.signature.variadic)
    ):
        raise Undecided("a variadic call, or one with operand bundles, is not modelled")
    jumps = is_tail_call(scope, instruction)
    kind = VOID if jumps else instruction.type
    results = _by_position(kind, "the result")
    if scope.around.selecting:
        stated = result_attributes(scope, instruction)
        results = convention.results(instruction.convention, kind, stated, scope.target)
    implicit, ids = _implicit(scope, instruction, jumps)
    widths = tuple([leaf.bits for leaf in leaves(kind)])
    words, name = tuple(_arguments(scope, instruction)), "tail call" if jumps else "call"
    settings = _Call(
        name, words, tuple(implicit.items()), tuple(ids), tuple(results), widths,
        _passing(scope, instruction, jumps), not scope.around.selecting,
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
    own, theirs = scope.function.signature.result_attributes, result_attributes(scope, call)
    extended = all(x in theirs for x in ("signext", "zeroext") if x in own)
    conventions = {scope.function.calling_convention, call.convention}
    alike = extended and (len(conventions) == 1 or conventions <= set(convention.FUNCTIONS))
    return alike and ends[0][-2:-1] == (call,) and returned in ([], [call.name])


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
