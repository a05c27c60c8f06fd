"""From an instruction and its operands to the elements of its result."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from verifier.errors import Undecided
from verifier.ir.model import (
    Aggregate,
    ConstantExpression,
    Filler,
    GlobalRef,
    IrInstruction,
    IrOperand,
    LocalRef,
    Number,
)
from verifier.lift.ir import (
    atomics,
    conversions,
    division,
    floats,
    functions,
    integers,
    intrinsics,
    limbs,
    memory,
    pointers,
    updates,
    vectors,
)
from verifier.lift.ir.scope import IrScope, Lowering
from verifier.lift.ir.values import Elements, Fixed, Unset, leaves

LOWERINGS: Mapping[str, Lowering] = {
    **integers.INSTRUCTIONS,
    **division.INSTRUCTIONS,
    **floats.INSTRUCTIONS,
    **functions.INSTRUCTIONS,
    **conversions.INSTRUCTIONS,
    **vectors.INSTRUCTIONS,
    **pointers.INSTRUCTIONS,
    **memory.INSTRUCTIONS,
    **atomics.INSTRUCTIONS,
    **updates.INSTRUCTIONS,
    "call": intrinsics.lower,
}


def lower(scope: IrScope, instruction: IrInstruction, operands: Sequence[Elements]) -> Elements:
    """`scope` must have been started for the instruction."""
    if instruction.unread:
        raise Undecided(f"`{instruction.unread}` is not understood")
    if instruction.opcode not in LOWERINGS:
        raise Undecided(f"{instruction.opcode} is not modelled")
    return LOWERINGS[instruction.opcode](scope, instruction, operands)


def operands_of(
    scope: IrScope, instruction: IrInstruction, values: Mapping[str, Elements]
) -> list[Elements]:
    called = instruction.callee is not None and intrinsics.intrinsic_name(instruction) is None
    operands = (*instruction.operands, *filter(None, [instruction.callee] * called))
    return [value_of(scope, operand, values) for operand in operands]


def value_of(scope: IrScope, operand: IrOperand, values: Mapping[str, Elements]) -> Elements:
    match operand:
        case LocalRef(_, name) if name in values:
            return values[name]
        case LocalRef(_, name):
            raise Undecided(f"{name} is used where its definition does not dominate")
        case Number(kind, bits):
            return (Fixed(limbs.constant(bits, leaves(kind)[0].bits)),)
        case GlobalRef(_, name):
            return (Fixed(limbs.of(scope.around.address_of(name))),)
        case Filler(kind, "undef"):
            return tuple([Unset(leaf.bits) for leaf in leaves(kind)])
        case Filler(kind, "poison"):
            return tuple([vectors.poison_of(leaf.bits) for leaf in leaves(kind)])
        case Filler(kind, "zeroinitializer"):
            return tuple([Fixed(limbs.constant(0, leaf.bits)) for leaf in leaves(kind)])
        case Aggregate(_, elements):
            return tuple([x for element in elements for x in value_of(scope, element, values)])
        case ConstantExpression(_, inner):
            scope.flags, outer = inner.flags, scope.flags
            value = lower(scope, inner, operands_of(scope, inner, values))
            scope.flags = outer
            return value
    return ()
