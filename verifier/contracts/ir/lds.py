"""Variables in LDS, as a pass laid them out. BEFORE allows any place that keeps them apart."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import pairwise, product

from verifier.contracts.ir.addresses import absolute_address, lds_variables
from verifier.errors import Undecided
from verifier.ir.metadata import metadata_of
from verifier.ir.model import ConstantExpression, GlobalRef, IrInstruction, IrOperand, PointerType
from verifier.ir.module import IrFunction
from verifier.ir.pointers import pointers_of
from verifier.ir.types import alignment, allocation_size
from verifier.lift.ir.pointers import LDS

_UNKNOWN = "how the pass laid out the variables in LDS is not known"


def is_laid_out(before: IrFunction, after: IrFunction) -> bool:
    """By the step from one to the other."""
    ours, theirs = (
        {(x.name, absolute_address(ir, x)) for x in lds_variables(ir)} for ir in (before, after)
    )
    return not theirs <= ours


def places(before: IrFunction, after: IrFunction) -> dict[str, int]:
    """An address for each of BEFORE's variables: the one that AFTER has in its first use."""
    found: dict[str, int] = {}
    for old, new in _counterparts(before, after):
        for ours, theirs in zip(old.operands, new.operands, strict=False):
            use, other = _constant_address(before, ours), _constant_address(after, theirs)
            start = other and absolute_address(after, after.module.variables[other[0]])
            if use and other and start is not None:
                found.setdefault(use[0], start + other[1] - use[1])
    variables = lds_variables(before)
    known = {x.name: absolute_address(before, x) for x in variables}
    if any(x not in found or y not in (None, found[x]) for x, y in known.items()):
        raise Undecided(_UNKNOWN)
    # One without a size is all that follows the others.
    spans = sorted({(found[x.name], allocation_size(x.type) or 1 << 32, x.name) for x in variables})
    overlap = any(a[0] + a[1] > b[0] and a[:2] != (b[0], 1 << 32) for a, b in pairwise(spans))
    aligned = all(found[x.name] % (x.align or alignment(x.type)) == 0 for x in variables)
    if overlap or not aligned or min(found.values(), default=0) < 0:
        raise Undecided("AFTER lays variables in LDS over each other, or misaligns one")
    _require_true_scopes(before, after)
    return found


def _counterparts(
    before: IrFunction, after: IrFunction
) -> list[tuple[IrInstruction, IrInstruction]]:
    old, new = (
        [x for x in ir.code.instructions() if "@llvm.donothing" not in x.text]
        for ir in (before, after)
    )
    if [x.opcode for x in old] != [x.opcode for x in new]:
        raise Undecided(_UNKNOWN)
    return list(zip(old, new, strict=True))


def _constant_address(ir: IrFunction, operand: IrOperand) -> tuple[str, int] | None:
    while isinstance(operand, ConstantExpression) and operand.type != PointerType(LDS):
        operand = operand.instruction.operands[0]
    if not isinstance(operand, GlobalRef | ConstantExpression) or operand.type != PointerType(LDS):
        return None
    pointers = pointers_of(ir)
    base, offset, indexes = pointers.address(pointers.name_of(operand))
    return (base, offset) if base in ir.module.variables and not indexes else None


def _scoped(
    before: IrFunction, after: IrFunction
) -> Iterator[tuple[frozenset[str], tuple[str, ...]]]:
    """Of each access: the variables that it may reach, and its scopes in the two versions."""
    pointers = pointers_of(before)
    for old, new in _counterparts(before, after):
        scopes = [
            dict(x.metadata).get(y, "") for x in (old, new) for y in ("alias.scope", "noalias")
        ]
        if any(scopes):
            given = (x for x in old.operands if isinstance(x.type, PointerType))
            objects = [x for y in given for x in pointers.objects(pointers.name_of(y))]
            named = all(x.kind == "global" for x in objects) and old.opcode != "call"
            yield frozenset(x.name for x in objects) if named else frozenset(), tuple(scopes)


def _require_true_scopes(before: IrFunction, after: IrFunction) -> None:
    """The pass says which accesses are to different variables, since no name shows that now."""
    old, new = metadata_of(before.module), metadata_of(after.module)
    for (ours, a), (theirs, b) in product(set(_scoped(before, after)), repeat=2):
        if a[2] and b[3] and new.scopes_apart(a[2], b[3]) is not False:
            distinct = ours and theirs and ours.isdisjoint(theirs)
            if not (distinct or (a[0] and b[1] and old.scopes_apart(a[0], b[1]))):
                raise Undecided("AFTER's scopes say that accesses are apart, and BEFORE does not")
