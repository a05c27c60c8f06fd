"""Sizes and field offsets of IR types, under the one data layout that amdgcn has."""

from __future__ import annotations

from verifier.errors import Undecided
from verifier.ir.model import (
    ArrayType,
    FloatType,
    IntType,
    IrType,
    PointerType,
    StructType,
    VectorType,
)

_SPACE_BITS = {2: 32, 3: 32, 5: 32, 6: 32, 7: 160, 8: 128, 9: 192}  # the others have 64


def bits_of(kind: IrType) -> int:
    """As LLVM counts them: a vector is packed, an array or structure includes its padding."""
    match kind:
        case IntType(bits) | FloatType(_, bits):
            return bits
        case PointerType(space):
            return _SPACE_BITS.get(space, 64)
        case VectorType(length, element):
            return length * bits_of(element)
        case ArrayType(length, element):
            return 8 * length * allocation_size(element)
        case StructType():
            end = _offsets(kind)[-1]
            return 8 * (end + -end % alignment(kind))
    raise Undecided(f"type {kind.text} has no size")


def store_size(kind: IrType) -> int:
    """The bytes that a store may write."""
    return (bits_of(kind) + 7) // 8


def allocation_size(kind: IrType) -> int:
    """The bytes from one element of an array to the next."""
    size = store_size(kind)
    return size + -size % alignment(kind)


def alignment(kind: IrType) -> int:
    """The ABI's, in bytes."""
    if isinstance(kind, ArrayType):
        return alignment(kind.element)
    if isinstance(kind, StructType):
        return 1 if kind.packed else max(map(alignment, kind.fields), default=1)
    natural = 1 << (store_size(kind) - 1).bit_length()
    return min(natural, 8) if isinstance(kind, IntType) else natural


def field_offsets(kind: StructType) -> tuple[int, ...]:
    """In bytes."""
    return _offsets(kind)[:-1]


def _offsets(kind: StructType) -> tuple[int, ...]:
    """Of each field, and of the end of the last."""
    offsets, end = [], 0
    for field in kind.fields:
        offsets.append(end if kind.packed else end + -end % alignment(field))
        end = offsets[-1] + allocation_size(field)
    return (*offsets, end)


def type_text(kind: IrType) -> str:
    match kind:
        case IntType(bits):
            return f"i{bits}"
        case FloatType(name, _):
            return name
        case PointerType(space):
            return f"ptr addrspace({space})" if space else "ptr"
        case VectorType(length, element):
            return f"<{length} x {type_text(element)}>"
        case ArrayType(length, element):
            return f"[{length} x {type_text(element)}]"
        case StructType(fields, packed):
            text = f"{{ {', '.join(map(type_text, fields))} }}" if fields else "{}"
            return f"<{text}>" if packed else text
    return kind.text
