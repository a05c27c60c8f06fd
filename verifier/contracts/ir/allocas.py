"""Which of BEFORE's allocas can be held as values, as AFTER does."""

from __future__ import annotations

from collections.abc import Iterator
from math import gcd
from typing import NamedTuple

from verifier.contracts.ir.addresses import static_allocas
from verifier.ir.model import ArrayType, IrInstruction, LocalRef, Number, PointerType, StructType
from verifier.ir.module import IrFunction
from verifier.ir.pointers import pointers_of
from verifier.ir.types import alignment, store_size
from verifier.lift.ir import transfers
from verifier.lift.ir.intrinsics import intrinsic_name
from verifier.lift.ir.pointers import PRIVATE
from verifier.lift.ir.scope import Cells
from verifier.lift.ir.values import leaves

_MOST_CELLS = 256


class _Access(NamedTuple):
    pointer: str
    size: int
    align: int
    unit: int  # so many bytes are poison together


def as_cells(ir: IrFunction, names: set[str]) -> dict[str, Cells]:
    """For each pointer into one of these allocas, by the name that a memory operand gives it."""
    users: dict[str, list[tuple[IrInstruction, int]]] = {}
    for user in ir.code.instructions() if names else ():
        for position, operand in enumerate((*user.operands, user.callee)):
            if isinstance(operand, LocalRef):
                users.setdefault(operand.name, []).append((user, position))
    found: dict[str, Cells] = {}
    for alloca, size, align in static_allocas(ir):
        if alloca.name in names and alloca.type == PointerType(PRIVATE):
            accesses = list(_accesses(alloca.name, users))
            if None not in accesses:
                found |= _cells(ir, Cells(alloca.name, size, align), [*filter(None, accesses)])
    return found


def _accesses(
    alloca: str, users: dict[str, list[tuple[IrInstruction, int]]]
) -> Iterator[_Access | None]:
    """None for a use that is no plain access."""
    pending = [alloca]
    for pointer in pending:
        for user, position in users.get(pointer, ()):
            is_step = user.opcode == "getelementptr" and user.type == PointerType(PRIVATE)
            if is_step and user.name and user.name not in pending and not user.unread:
                pending.append(user.name)
            elif intrinsic_name(user) not in ("lifetime.start", "lifetime.end"):
                yield _access(pointer, user, position)


def _access(pointer: str, user: IrInstruction, position: int) -> _Access | None:
    if user.unread or user.orderings or user.bundles or "volatile" in user.flags:
        return None
    if (user.opcode, position) in (("load", 0), ("store", 1)):
        kind = user.operands[0].type if position else user.type
        if isinstance(kind, StructType | ArrayType) or (bits := leaves(kind)[0].bits) % 8:
            return None
        return _Access(pointer, store_size(kind), user.align or alignment(kind), bits // 8)
    name = intrinsic_name(user) or ""
    if name not in transfers.INTRINSICS or not isinstance(size := user.operands[2], Number):
        return None
    stated = user.argument_attributes[position] if user.argument_attributes[position:] else {}
    return _Access(pointer, size.bits, int(stated.get("align", 1)), 4 if "set" in name else 1)


def _cells(ir: IrFunction, whole: Cells, accesses: list[_Access]) -> dict[str, Cells]:
    offsets: dict[str, int | None] = {}
    each, by_alignment = 4, sorted(accesses, key=lambda x: x.align)
    steps = {x.pointer: min(x.align, whole.align) for x in by_alignment}  # the most that is claimed
    for pointer, size, align, unit in accesses:
        base, offset, indexes = pointers_of(ir).address(pointer)
        known = base == whole.alloca and not indexes and offset % steps[pointer] == 0
        if not 0 <= offset * known <= whole.size - size:
            return {}
        offsets[pointer] = offset if known else None
        each = gcd(each, size, unit, offset if known else min(align, whole.align))
    if whole.size > _MOST_CELLS * each:
        return {}
    return {
        pointer.replace("%", "%ir.", 1): whole._replace(each=each, offset=offset)
        for pointer, offset in offsets.items()
    }
