"""Where the scalar elements of an SSA value are. Vectors and aggregates are flattened."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from verifier.errors import Undecided
from verifier.ir.model import VOID, ArrayType, IrType, StructType, VectorType
from verifier.ir.types import allocation_size, bits_of, field_offsets, type_text
from verifier.lift.ir.limbs import Limbs
from verifier.program.location import Location
from verifier.terms import FALSE, Term

_MOST_ELEMENTS = 4096


class Held(NamedTuple):
    """So many bits from bit `shift` of some locations, or this lane's bit of a lane mask."""

    locations: tuple[Location, ...]
    bits: int
    shift: int = 0
    mask: bool = False


class Fixed(NamedTuple):
    """A constant, or a term over the function's inputs."""

    limbs: Limbs
    poison: Term = FALSE


class Unset(NamedTuple):
    """`undef`, which may read differently each time."""

    bits: int


Element = Held | Fixed | Unset
Elements = tuple[Element, ...]


class Leaf(NamedTuple):
    type: IrType
    bits: int
    offset: int  # in bits, as memory holds it


def width_of(element: Element) -> int:
    return sum(x.width for x in element.limbs) if isinstance(element, Fixed) else element.bits


@lru_cache(maxsize=1024)
def leaves(kind: IrType) -> tuple[Leaf, ...]:
    if kind != VOID and bits_of(kind) > 64 * _MOST_ELEMENTS:
        raise Undecided(f"a value of type {type_text(kind)} is too large")
    return tuple(_leaves(kind, 0))


def _leaves(kind: IrType, start: int) -> Iterator[Leaf]:
    match kind:
        case VectorType(length, element):
            bits = bits_of(element)
            yield from (Leaf(element, bits, start + n * bits) for n in range(length))
        case ArrayType(length, element):
            for n in range(length):
                yield from _leaves(element, start + 8 * n * allocation_size(element))
        case StructType(fields, _):
            for member, offset in zip(fields, field_offsets(kind), strict=True):
                yield from _leaves(member, start + 8 * offset)
        case _ if kind != VOID:
            yield Leaf(kind, bits_of(kind), start)


def scalar_type(kind: IrType) -> IrType:
    return kind.element if isinstance(kind, VectorType) else kind


def member(kind: IrType, indices: tuple[int, ...]) -> slice:
    """The elements of an aggregate that `extractvalue` picks."""
    start = 0
    for index in indices:
        if isinstance(kind, StructType) and index < len(kind.fields):
            start += sum(len(leaves(earlier)) for earlier in kind.fields[:index])
            kind = kind.fields[index]
        elif isinstance(kind, ArrayType) and index < kind.length:
            kind = kind.element
            start += index * len(leaves(kind))
        else:
            raise Undecided(f"{type_text(kind)} has no member {index}")
    return slice(start, start + len(leaves(kind)))
