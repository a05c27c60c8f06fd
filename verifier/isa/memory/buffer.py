"""MUBUF, MTBUF and VBUFFER: accesses through a descriptor, scratch among them.

The start of a buffer record is opaque to the solver, so two accesses agree only if they have the
same descriptor, index and scalar offset, which is all that the bounds check treats apart. A replay
takes every access as in bounds, but for a typed one that lies across the end of its buffer.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa.lifter import Lifter, Meaning
from verifier.isa.memory import addressing, events, formats, lds, transfer
from verifier.isa.memory.ordering import is_ordered
from verifier.isa.memory.transfer import Address, Shape
from verifier.mir.model import FrameIndex, Instruction, Reg
from verifier.program.effect import Access, Space
from verifier.terms import Operation, Term
from verifier.terms.words import low_zeros

PRIVATE = 5  # LLVM's address space of the stack

_FORMS = frozenset(
    {"VBUFFER", "OFFSET", "OFFEN", "IDXEN", "BOTHEN", "ADDR64", "exact", "RTN", "TFE", "agpr"}
)
_SWIZZLED = Operation("the address of a swizzled buffer access")
_LATER = Operation("the address of a later dword of a swizzled access")


def _record(low: Any, high: Any, _size: Any, _flags: Any, scalar: Any, index: Any = 0) -> Any:
    return (low | (high & 0xFFFF) << 32) + scalar + (high >> 16 & 0x3FFF) * index


def _wide_record(low: Any, high: Any, _size: Any, flags: Any, scalar: Any, index: Any = 0) -> Any:
    """gfx1250 has a base of 57 bits and a size of 45, which moves the stride to the last dword."""
    return (low | (high & 0x1FF_FFFF) << 32) + scalar + (flags >> 12 & 0x3FFF) * index


_RAW = Operation("the start of a raw buffer", evaluate=_record)
_STRUCTURED = Operation("the start of a buffer record", evaluate=_record)
_WIDE_RAW = Operation("the start of a raw buffer on gfx1250", evaluate=_wide_record)
_WIDE_STRUCTURED = Operation("the start of a buffer record on gfx1250", evaluate=_wide_record)


def meaning(name: str) -> Meaning | None:
    words = [word for word in name.split("_") if word not in _FORMS]
    action, rest = words[1], words[2:]
    if action == "ATOMIC":
        return partial(_atomic, "_".join(rest))
    if action not in ("LOAD", "STORE"):
        return None
    if "LDS" in rest:
        shape = transfer.shape_of([word for word in rest if word != "LDS"])
        if shape is None or action == "STORE":
            return partial(events.unmodelled, name, Space.FLAT)
        return lambda lifter: lds.fill(lifter, _place(lifter), shape, buffered=True)
    if rest[0] == "FORMAT":
        return partial(_typed_load if action == "LOAD" else _typed_store, rest)
    plain = transfer.shape_of(rest)
    return plain and partial(_load if action == "LOAD" else _store, plain)


def descriptor(lifter: Lifter, name: str, whole: bool = False) -> tuple[Term, ...]:
    words = lifter.words(name, whole)
    if len(words) != 4:
        raise Undecided(f"{lifter.instruction.opcode} has a descriptor that is not four dwords")
    return tuple(words)


def start(lifter: Lifter, words: Sequence[Term], index: Term | None, scalar: Term) -> Term:
    wide = lifter.target.has("45-bit-num-records-buffer-resource")
    if index is None:
        return t.apply(_WIDE_RAW if wide else _RAW, 64, *words, scalar)
    return t.apply(_WIDE_STRUCTURED if wide else _STRUCTURED, 64, *words, scalar, index)


def names_the_stack(instruction: Instruction) -> bool:
    """Does a buffer instruction show, by itself, that it is a scratch access?"""
    return any(
        claim.address_space == PRIVATE or (claim.base or "").startswith(("%stack", "%fixed-stack"))
        for claim in instruction.memory
    ) or any(isinstance(operand, FrameIndex) for operand in instruction.operands)


def per_lane(offset: Term, wave_size: int) -> Term:
    """A scalar offset into scratch counts bytes for the whole wave."""
    return t.apply(_PER_LANE[wave_size], 32, offset)


def _unscale(shift: int) -> Operation:
    """Unless the offset covers whole dwords of every lane, lanes reach each other's bytes.

    That has no per-lane address, so the stray bits are put on top, where no frame lies.
    """
    return Operation(
        f"a scratch offset over {1 << shift} lanes",
        define=lambda x: t.xor(t.lshr(x, shift), t.shl(x, 30 - shift)),
        simplify=lambda x: t.lshr(x, shift) if low_zeros(x) >= shift + 2 else None,
    )


_PER_LANE = {32: _unscale(5), 64: _unscale(6)}


def _vector_address(lifter: Lifter) -> tuple[Term | None, Term]:
    """The index, if there is one, and the offset."""
    name = lifter.instruction.opcode
    if "_ADDR64" in name:
        raise Undecided(f"{name} has no encoding from gfx8 on")
    if "_BOTHEN" in name:
        return t.halves(lifter.read("vaddr", 64))
    if "_IDXEN" in name:
        return lifter.read("vaddr"), t.const(0)
    return None, lifter.read("vaddr") if "_OFFEN" in name else t.const(0)


def _is_scratch(lifter: Lifter) -> bool:
    resource = lifter.operand("srsrc")
    named = isinstance(resource, Reg) and resource.name in (lifter.scratch, "$private_rsrc_reg")
    unspecific = all(claim.address_space == 0 for claim in lifter.instruction.memory)
    return names_the_stack(lifter.instruction) or (named and unspecific)


def _place(lifter: Lifter, size: int = 4) -> Address:
    index, vector = _vector_address(lifter)
    words, scalar = descriptor(lifter, "srsrc"), lifter.read("soffset")
    offset = lifter.immediate("offset")
    if index is None and _is_scratch(lifter):
        base = t.add(vector, per_lane(scalar, lifter.wave_size))
        return Address(
            Space.SCRATCH, base, offset, descriptor=words, valid=_valid(lifter, vector, size)
        )
    if lifter.immediate("swz", 0):
        record = () if index is None else (index,)
        first = t.apply(_SWIZZLED, 64, t.LANE, *words, scalar, t.add(vector, offset), *record)
        return Address(
            Space.BUFFER, first, 0, later=lambda n: (t.apply(_LATER, 64, first, t.const(n)), 0)
        )

    def at(byte: int) -> tuple[Term, int]:
        record = start(lifter, words, index, scalar)
        return addressing.in_buffer(lifter, record, vector, offset + byte)

    return Address(Space.BUFFER, *at(0), later=at)


def _valid(lifter: Lifter, vector: Term, size: int) -> Term:
    """An access of scratch may not be wider than an element. gfx8 checks the VGPR's range."""
    if size > addressing.private_element(lifter):
        return t.FALSE
    if lifter.target.generation >= 9:
        return t.TRUE
    return addressing.unsigned_parts([vector], lifter.immediate("offset"))


def _has_status(lifter: Lifter) -> bool:
    return "_TFE" in lifter.instruction.opcode or bool(lifter.immediate("tfe", 0))


def _load(shape: Shape, lifter: Lifter) -> None:
    if _has_status(lifter):
        half = "" if shape.half is None else f", to half {shape.half}"
        _opaque(lifter, f"buffer load of {shape.size} bytes, signed {shape.signed}{half}")
    else:
        transfer.load_register(lifter, _place(lifter, shape.size), shape, "vdata")


def _store(shape: Shape, lifter: Lifter) -> None:
    transfer.store(lifter, [_place(lifter, shape.size)], transfer.data(lifter, "vdata", shape))


def _atomic(kind: str, lifter: Lifter) -> None:
    source = "vdata_in" if lifter.has("vdata_in") else "vdata"
    transfer.atomic(lifter, kind, [_place(lifter)], [source])


def _opaque(lifter: Lifter, kind: str) -> None:
    """A load whose words are not plain bytes of memory."""
    place = _place(lifter)
    if place.space is Space.SCRATCH:
        raise Undecided(f"{lifter.instruction.opcode} from scratch is not modelled")
    arguments = [*t.halves(place.address())]
    if lifter.has("vdata_in"):
        arguments += lifter.words("vdata_in")
    count = len(lifter.span(lifter.register("vdata")).locations)
    status = _has_status(lifter)
    kind += " with status" if status else ""
    if is_ordered(lifter.instruction):
        values = {"address": arguments, "preset": transfer.preset(lifter)}
        events.of_values(lifter, kind, values, Space.BUFFER)
        return
    parts = [f"word {index}" for index in range(count)]
    lifter.write("vdata", transfer.opaque_words(lifter, f"a {kind}", parts, arguments, status))


def _typed_kind(lifter: Lifter, action: str, name: Sequence[str]) -> str:
    return f"buffer {action} {'_'.join(name)} in format {lifter.immediate('format', -1)}"


def _componentwise(lifter: Lifter, name: Sequence[str]) -> formats.Format | None:
    """The format, if each register simply converts one component, as merges of these assume."""
    if not lifter.has("format") or "D16" in name or _has_status(lifter):
        return None
    found = formats.decode(lifter.immediate("format"), lifter.target.generation)
    if found is None or found.components < len(name[1]) or is_ordered(lifter.instruction):
        return None
    return found


def _component(
    lifter: Lifter, found: formats.Format, index: int, value: Term, loads: bool
) -> Access:
    """The range check of a typed access is all or nothing (RDNA3 ISA 9.4.1, Vega ISA 8.1.5)."""
    size, policy = found.bits // 8, transfer.policy(lifter, loads, not loads)
    piece = _place(lifter).piece(index * size, value, lifter.instruction.memory, policy)
    if index == found.components - 1:
        return piece
    (record, vector), words = _vector_address(lifter), descriptor(lifter, "srsrc")
    limits = [t.sub(words[2], lifter.read("soffset"))]
    limits += [] if record is None else [t.zext(t.extract(words[1], 16, 14), 32)]
    own_end, end = (
        t.add(vector, lifter.immediate("offset") + size * n) for n in (index + 1, found.components)
    )
    return replace(piece, when=t.negate(addressing.straddles(limits, own_end, end)))


def _typed_load(name: Sequence[str], lifter: Lifter) -> None:
    found = _componentwise(lifter, name)
    if found is None:
        _opaque(lifter, _typed_kind(lifter, "load", name))
        return
    convert, words = Operation(f"{found.bits}-bit {found.number} from a buffer"), []
    for index in range(len(name[1])):
        piece = _component(lifter, found, index, lifter.placeholder(found.bits), True)
        lifter.loads.append(piece)
        converted = piece.value if found.bits == 32 else _converted(convert, found, piece.value)
        words.append(t.select(piece.when, converted, t.const(0)))
    lifter.write("vdata", words)


def _converted(convert: Operation, found: formats.Format, value: Term) -> Term:
    extend = {"uint": t.zext, "sint": t.sext}.get(found.number)
    return extend(value, 32) if extend else t.apply(convert, 32, value)


def _typed_store(name: Sequence[str], lifter: Lifter) -> None:
    found = _componentwise(lifter, name)
    # What a store does to the components that it has no data for differs between generations.
    if found is None or found.components != len(name[1]):
        place = _place(lifter)
        values = {"address": [place.address()], "data": lifter.words("vdata")}
        events.of_values(lifter, _typed_kind(lifter, "store", name), values, place.space)
        return
    convert = Operation(f"{found.bits}-bit {found.number} for a buffer")
    for index, word in enumerate(transfer.data(lifter, "vdata", Shape(4 * found.components))):
        value = word if found.bits == 32 else t.apply(convert, found.bits, word)
        lifter.stores.append(_component(lifter, found, index, value, False))
