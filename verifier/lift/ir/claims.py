"""What an IR access says of its memory, and what follows for it, as a memory operand."""

from __future__ import annotations

from verifier.ir.model import (
    ConstantExpression,
    GlobalRef,
    IrInstruction,
    IrOperand,
    LocalRef,
    Number,
    PointerType,
)
from verifier.ir.module import IrFunction
from verifier.ir.pointers import Object, pointers_of
from verifier.ir.types import allocation_size, type_text
from verifier.lift.ir.pointers import BUFFER, CONSTANT, CONSTANT_32, space_of
from verifier.mir.model import MemOperand

_ALIAS_METADATA = ("tbaa", "alias.scope", "noalias", "noalias.addrspace", "range")
_FLAGS = {
    "invariant.load": "invariant",
    "amdgpu.noclobber": "amdgpu-noclobber",
    "amdgpu.last.use": "amdgpu-last-use",
    "nontemporal": "non-temporal",
}


def claim_of(
    function: IrFunction, access: IrInstruction, pointer: IrOperand, size: int, align: int
) -> MemOperand:
    loads, space = access.opcode != "store", space_of(pointer.type)
    flags = {_FLAGS[kind] for kind, _ in access.metadata if kind in _FLAGS}
    flags |= access.flags & {"volatile"}
    name = pointer.name if isinstance(pointer, LocalRef | GlobalRef) else None
    if access.opcode == "load" and not access.orderings and "volatile" not in flags:
        if space in (CONSTANT, CONSTANT_32) or (name and _never_written(function, name)):
            flags.add("invariant")
        if _lies_within(function, pointers_of(function).name_of(pointer), size):
            flags.add("dereferenceable")
    ordering, failure = (*access.orderings, None, None)[:2]
    return MemOperand(
        loads,
        access.opcode != "load",
        size,
        space,
        name.replace("%", "%ir.", name[0] == "%") if name else _quoted(pointer),
        align=align,
        flags=frozenset(flags),
        ordering=ordering,
        scope=access.scope,
        metadata=tuple([pair for pair in access.metadata if pair[0] in _ALIAS_METADATA]),
        failure_ordering=failure,
    )


def _quoted(pointer: IrOperand) -> str | None:
    """A constant, as a memory operand names it."""
    if isinstance(pointer, ConstantExpression):
        return f"`{type_text(pointer.type)} {pointer.instruction.text}`"
    return f"`{type_text(pointer.type)} null`" if isinstance(pointer, Number) else None


def buffer_claim(call: IrInstruction, action: str, size: int, volatile: bool) -> MemOperand:
    """The range check makes any such access dereferenceable."""
    flags = {_FLAGS[kind] for kind, _ in call.metadata if kind in _FLAGS} | {"dereferenceable"}
    named = (x for x in call.operands if isinstance(x, LocalRef) and x.type == PointerType(BUFFER))
    return MemOperand(
        not action.startswith("STORE"),
        not action.startswith("LOAD"),
        size,
        BUFFER,
        next((x.name.replace("%", "%ir.", 1) for x in named if call.callee), None),
        flags=frozenset(flags | ({"volatile"} if volatile else set())),
        metadata=tuple([pair for pair in call.metadata if pair[0] in _ALIAS_METADATA]),
    )


def _never_written(function: IrFunction, pointer: str) -> bool:
    return all(_is_constant(function, x) for x in pointers_of(function).objects(pointer))


def _is_constant(function: IrFunction, item: Object) -> bool:
    if item.kind == "global":
        return function.module.variables[item.name].constant
    parameters = (x for x in function.signature.parameters if x.name == item.name)
    read_only = ({"readonly", "readnone"} & x.attributes.keys() for x in parameters)
    return item.space in (CONSTANT, CONSTANT_32) or (item.kind == "noalias" and any(read_only))


def _lies_within(function: IrFunction, pointer: str, size: int) -> bool:
    """At a constant offset in an object of known size."""
    base, offset, indexes = pointers_of(function).address(pointer)
    return not indexes and 0 <= offset <= _extent(function, base) - size


def _extent(function: IrFunction, name: str) -> int:
    variable = function.module.variables.get(name) if name[0] == "@" else None
    if variable is not None:
        absent = variable.aliasee is not None or "extern_weak" in variable.keywords
        return 0 if absent else allocation_size(variable.type)
    for parameter in function.signature.parameters:
        if parameter.name == name:
            stated = int(parameter.attributes.get("dereferenceable") or 0)
            return max(stated, allocation_size(parameter.pointee) if parameter.pointee else 0)
    definition = pointers_of(function).definition(name)
    if definition.opcode == "alloca" and not definition.operands:
        return allocation_size(definition.element_type)
    return 0
