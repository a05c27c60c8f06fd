"""Which meaning a call has. An intrinsic without one is uninterpreted, or an event."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from verifier import terms as t
from verifier.errors import Undecided
from verifier.ir.model import GlobalRef, IrInstruction, Verbatim
from verifier.isa import calls as machine_calls
from verifier.lift.ir import (
    amdgcn,
    assembly,
    buffers,
    calls,
    control,
    conversions,
    floats,
    functions,
    integers,
    lanes,
    limbs,
    matrices,
    pointers,
    promises,
    reductions,
    transfers,
    vectors,
)
from verifier.lift.ir.emitter import Computation
from verifier.lift.ir.limbs import Limbs
from verifier.lift.ir.scope import IrScope, Lowering
from verifier.lift.ir.values import Elements, leaves
from verifier.program.effect import Event, Observed, in_order

Results = Sequence[Limbs]

# What an overloaded name ends in.
_TYPE = re.compile(r"(v\d+|a\d+)*([if]\d+|bf16|p\d+\w*)|sl_\w+|s_\w+")
# These change which lanes are on, or look at those that are off.
_OF_EXEC = re.compile(
    r"@llvm\.amdgcn\.(kill|init\.|set\.inactive|(strict\.|soft)?w[qw]m|live\.mask|ps\.live|endpgm)"
)
_SHAPE = re.compile(r"\d+x\d+x\d+")  # of matrices; the type after it is part of the name


def _nothing(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    return ()


def _first(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    return operands[0]


def _assumed(c: Computation, condition: Limbs) -> Results:
    c.trap_if(t.either(c.poisons[0], t.negate(limbs.truth(condition))))
    return []


_HINTS = "lifetime.start lifetime.end experimental.noalias.scope.decl donothing sideeffect"
_HINTS += " dbg.value dbg.declare dbg.label dbg.assign pseudoprobe amdgcn.unreachable"
_HINTS += " amdgcn.sched.barrier amdgcn.sched.group.barrier amdgcn.iglp.opt amdgcn.s.waitcnt"
_IDENTITIES = "expect expect.with.probability ssa.copy launder.invariant.group"

LOWERINGS: Mapping[str, Lowering] = {
    **dict.fromkeys(_HINTS.split(), _nothing),
    **dict.fromkeys((*_IDENTITIES.split(), "strip.invariant.group"), _first),
    "assume": lambda scope, call, operands: scope.compute(_assumed, (), operands[0]),
    **control.INTRINSICS,
    **floats.INTRINSICS,
    **functions.INTRINSICS,
    **conversions.INTRINSICS,
    **amdgcn.INTRINSICS,
    **amdgcn.TRAPS,
    **buffers.INTRINSICS,
    **lanes.INTRINSICS,
    **reductions.INTRINSICS,
    **transfers.INTRINSICS,
    **integers.INTRINSICS,
    **pointers.INTRINSICS,
    **vectors.INTRINSICS,
}


def intrinsic_name(call: IrInstruction) -> str | None:
    """Without `llvm.`, and without the types that it is overloaded for."""
    if not (isinstance(call.callee, GlobalRef) and call.callee.name.startswith("@llvm.")):
        return None
    words = call.callee.name.split(".")[1:]
    while len(words) > 1 and _TYPE.fullmatch(words[-1]) and ".".join(words) not in LOWERINGS:
        if _SHAPE.fullmatch(words[-2]):
            break
        words.pop()
    name = ".".join(words)
    return call.callee.name.removeprefix("@llvm.") if name in amdgcn.NOT_OVERLOADED else name


def takes_fast_math(name: str) -> bool:
    tables = (floats.INTRINSICS, functions.INTRINSICS)
    of_floats = name.removeprefix("amdgcn.") in amdgcn.OF_FLOATS or any(name in x for x in tables)
    has_meaning = name in LOWERINGS or matrices.is_matrix(name)
    return of_floats or not has_meaning  # the flags are then part of its name


def lowering_of(name: str, scope: IrScope) -> Lowering | None:
    return LOWERINGS.get(name) or matrices.lowering(name, scope)


def lower(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    """The last operand is the callee, unless it is an intrinsic."""
    name = intrinsic_name(call)
    is_input = name is not None and name.removeprefix("amdgcn.") in scope.around.inputs
    arguments = calls.promised(scope, call, operands[: len(call.operands)])
    if isinstance(call.callee, Verbatim):
        value = assembly.lower(scope, call, call.callee.text, arguments)
    elif name is None:
        value = calls.call(scope, call, operands[-1], arguments)
    elif is_input:
        value = (scope.around.inputs[name.removeprefix("amdgcn.")],)
    else:
        value = (lowering_of(name, scope) or uninterpreted)(scope, call, arguments)
    stated = promises.of_attributes(calls.result_attributes(scope, call))
    stated = stated._replace(nonnull=False) if is_input else stated  # as the dispatch ensures
    value = promises.kept(scope, value, stated, call.type)
    return promises.kept(scope, value, promises.of_metadata(scope, call), call.type)


def _function(
    c: Computation, name: str, across: bool, widths: tuple[int, ...], *values: Limbs
) -> Results:
    """Which of its operands' poison reaches the result is not known either."""
    words = [limb for index, value in enumerate(values) for limb in c.whole(index, value)]
    words = [t.apply(t.Operation(f"an operand of {name}"), 32, word) for word in words]
    if across:
        lanes = (t.ite(c.active(), word, t.const(0)) for word in words)
        words = [t.LANE, *map(t.whole_wave, (c.active(), *lanes))]
    digest = c.floats.uninterpreted(name, 64, *words)
    c.each_poison = [
        calls.may_be_poison(f"element {n} of {name}", digest) for n in range(len(widths))
    ]
    return [
        tuple([
            t.apply(t.Operation(f"{name} (element {n}, word {k})"), width, digest)
            for k, width in enumerate(limbs.widths(bits))
        ])
        for n, bits in enumerate(widths)
    ]  # fmt: skip


def _event(c: Computation, name: str, widths: tuple[int, ...], *values: Limbs) -> Results:
    words = [t.zext(limb, 32) for n, value in enumerate(values) for limb in c.whole(n, value)]
    results = [[c.placeholder() for _ in limbs.widths(bits)] for bits in widths]
    c.event = Event(
        name,
        tuple([Observed(f"word {n} of the operands", word, True) for n, word in enumerate(words)]),
        in_order((word, True) for value in results for word in value),
        memory=machine_calls.ALL_MEMORY,
        sees_exec=True,
        may_not_return=True,
        opaque=True,
    )
    c.each_poison = [calls.may_be_poison("a result", x[0]) for x in results]
    return [limbs.field(tuple(x), 0, bits) for x, bits in zip(results, widths, strict=True)]


def uninterpreted(scope: IrScope, call: IrInstruction, operands: Sequence[Elements]) -> Elements:
    """A function of its operands if it says that it has no effects, and otherwise an event."""
    assert isinstance(call.callee, GlobalRef)
    if scope.around.selecting or _OF_EXEC.match(call.callee.name):
        raise Undecided(f"{call.callee.name} is not modelled")
    stated = scope.function.module.attributes_of(call)
    texts = (scope.metadata_text(x.text) for x in call.operands if isinstance(x, Verbatim))
    name = " ".join([call.callee.name, *sorted(call.flags - {"tail"}), *texts])
    widths = tuple([leaf.bits for leaf in leaves(call.type)])
    elements = [x for operand in operands for x in operand]
    silent = "readnone" in stated or stated.get("memory") == "none"
    if silent and widths and ("willreturn" in stated or "speculatable" in stated):
        across = "convergent" in stated or call.callee.name.startswith("@llvm.amdgcn.")
        return scope.compute(_function, (name, across, widths), elements, widths)
    return scope.compute(_event, (name, widths), elements, widths)
