"""Sizes and field offsets of IR types, under the one data layout that amdgcn has."""

from __future__ import annotations

import re
from typing import NamedTuple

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
from verifier.ir.module import IrModule, split_list
from verifier.limits import MAX_NESTING

_FLOAT_BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64}
_POINTER_BITS = {0: 64, 1: 64, 2: 32, 3: 32, 4: 64, 5: 32, 6: 32}
_POINTER = re.compile(r"ptr(?: addrspace\((\d{1,8})\))?|.*?(?: addrspace\((\d{1,8})\))?\*")
_SEQUENCE = re.compile(r"[\[<]\s*(\d{1,20}) x (.*?)\s*[\]>]")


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


class TypeLayout(NamedTuple):
    size: int  # bytes from one array element to the next
    align: int
    element: TypeLayout | None = None  # of an array or vector
    fields: tuple[tuple[int, TypeLayout], ...] = ()  # of a structure, with their offsets


_Seen = dict[str, TypeLayout | None]


def pointer_space(type_text: str) -> int | None:
    """The address space of a pointer type; None for any other type."""
    match = _POINTER.fullmatch(type_text)
    return int(match[1] or match[2] or 0) if match else None


class Layouts:
    def __init__(self, module: IrModule) -> None:
        self._module = module
        self._known: dict[str, TypeLayout | None] = {}

    def of(self, text: str) -> TypeLayout | None:
        """None for a type whose layout we are not sure of."""
        if text not in self._known:
            self._known[text] = self._within(text, 0, {})
        return self._known[text]

    def _within(self, text: str, depth: int, seen: _Seen) -> TypeLayout | None:
        """`seen` belongs to one question, so that no answer depends on what was asked before."""
        if text not in seen and depth < MAX_NESTING:
            seen[text] = None
            seen[text] = self._compute(text, depth + 1, seen)
        return seen.get(text)

    def _compute(self, text: str, depth: int, seen: _Seen) -> TypeLayout | None:
        if (bits := _scalar_bits(text)) is not None:
            return TypeLayout(bits // 8, bits // 8)
        if text.startswith("%"):
            return self._within(self._module.types.get(text, "").strip(), depth, seen)
        if text.startswith(("{", "<{")):
            return self._structure(text, depth, seen)
        match = _SEQUENCE.fullmatch(text)
        element = self._within(match[2], depth, seen) if match else None
        if match is None or element is None:
            return None
        size = int(match[1]) * element.size
        if text[0] == "[":
            return TypeLayout(size, element.align, element)
        padded = 1 << max(size - 1, 0).bit_length()
        return TypeLayout(padded, padded, element)

    def _structure(self, text: str, depth: int, seen: _Seen) -> TypeLayout | None:
        packed = text[0] == "<"
        size, align, fields = 0, 1, []
        for item in split_list(text, text.index("{") + 1)[0]:
            field = self._within(item, depth, seen)
            if field is None:
                return None
            if not packed:
                size += -size % field.align
                align = max(align, field.align)
            fields.append((size, field))
            size += field.size
        return TypeLayout(size + -size % align, align, None, tuple(fields))


def _scalar_bits(text: str) -> int | None:
    if text in ("i8", "i16", "i32", "i64"):
        return int(text[1:])
    space = pointer_space(text)
    return _FLOAT_BITS.get(text) if space is None else _POINTER_BITS.get(space)
