"""Scalar memory. These instructions run whatever EXEC is."""

from __future__ import annotations

import re
from functools import partial

from verifier import terms as t
from verifier.isa.lifter import Lifter, Meaning
from verifier.isa.memory import addressing, buffer, transfer
from verifier.isa.memory.transfer import Address, Shape
from verifier.program.effect import Space

_NAME = re.compile(r"S_(BUFFER_)?(LOAD|STORE|ATOMIC)_(\w+?)_(?:IMM|SGPR|SGPR_IMM)(?:_RTN|_ec)?")


def meaning(name: str) -> Meaning | None:
    match = _NAME.fullmatch(name)
    if match is None:
        return None
    buffered, action, rest = bool(match[1]), match[2], match[3]
    if action == "ATOMIC":
        return partial(_atomic, buffered, rest)
    shape = transfer.shape_of([rest])
    return shape and partial(_load if action == "LOAD" else _store, buffered, shape)


def _place(lifter: Lifter, buffered: bool, size: int) -> Address:
    """Each part loses its low bits by itself (RDNA4 ISA 8.1.1), but a buffer's offsets up to gfx11.

    A base that is claimed to be aligned keeps them, and so is the term that other accesses have.
    """
    granule, offset = min(size, 4), addressing.signed_offset(lifter)
    extra = lifter.read("soffset", whole=True) if lifter.has("soffset") else t.const(0)
    extra = transfer.scaled(lifter, t.zext(extra, 64), size)
    if buffered:
        words = buffer.descriptor(lifter, "sbase", whole=True)
        base = buffer.start(lifter, words, None, t.const(0))
        if lifter.target.generation < 12:
            extra = t.add64(extra, t.const(offset % granule, 64))
    else:
        base = lifter.read("sbase", 64, whole=True)
        if not addressing.claims_alignment(lifter, granule):
            base = addressing.truncated(base, granule)
    base = t.add64(base, addressing.truncated(extra, granule))
    valid = t.TRUE
    if offset < 0 and not lifter.target.has("gfx1250-insts"):
        # The offsets may not sum to less than zero, even with no SGPR (LLVM pull request 89165).
        valid = t.negate(t.ult(extra, -offset))
    space = Space.BUFFER if buffered else Space.GLOBAL
    return Address(space, base, offset & -granule, masked=False, valid=valid)


def _load(buffered: bool, shape: Shape, lifter: Lifter) -> None:
    place = _place(lifter, buffered, shape.size)
    if lifter.register("sdst").name == lifter.scratch and _is_unwritable(lifter):
        address = t.halves(place.address())
        words = (
            t.Operation(f"word {index} of the driver's scratch descriptor") for index in range(4)
        )
        lifter.write("sdst", [t.apply(word, 32, *address) for word in words])
    else:
        transfer.load_register(lifter, place, shape, "sdst")


def _is_unwritable(lifter: Lifter) -> bool:
    """A PAL prologue fetches its descriptor from the driver's table, which is always there."""
    claims = lifter.instruction.memory
    return len(claims) == 1 and claims[0].flags >= {"dereferenceable", "invariant"}


def _store(buffered: bool, shape: Shape, lifter: Lifter) -> None:
    values = transfer.data(lifter, "sdata", shape, whole=True)
    transfer.store(lifter, [_place(lifter, buffered, shape.size)], values)


def _atomic(buffered: bool, kind: str, lifter: Lifter) -> None:
    transfer.atomic(
        lifter, f"scalar {kind}", [_place(lifter, buffered, transfer.atomic_size(kind))], ["sdata"]
    )
