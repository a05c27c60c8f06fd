"""The FLAT encoding: flat, global and scratch accesses."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa.lifter import Lifter, Meaning
from verifier.isa.memory import addressing, events, lds, transfer
from verifier.isa.memory.ordering import is_ordered
from verifier.isa.memory.transfer import Address, Shape
from verifier.program.effect import Space
from verifier.program.location import M0, physical
from verifier.target.subtarget import Target

FLAT_SCRATCH = ("$flat_scr_lo", "$flat_scr_hi")

_FORMS = frozenset({"SADDR", "SVS", "ST", "RTN", "agpr", "t16"})
# LLVM's global, constant and 32-bit constant address spaces.
_GLOBAL_SPACES = frozenset({1, 4, 6})


def meaning(name: str) -> Meaning | None:
    family, action, *rest = (word for word in name.split("_") if word not in _FORMS)
    if action == "ATOMIC":
        return partial(_atomic, family, "_".join(rest))
    if action not in ("LOAD", "STORE"):
        return None
    if rest[0] == "BLOCK":
        return partial(_block, family, action)
    if rest[0].startswith("TR"):
        return partial(_transposed, "_".join([family, action, *rest]))
    shape = transfer.shape_of(rest[1:] if rest[0] == "LDS" else rest)
    if shape is None or "ADDTID" in rest or family == "CLUSTER":
        return partial(_irregular, family, "_".join([family, action, *rest]))
    if rest[0] == "LDS":
        return partial(_load_to_lds, family, shape)
    return partial(_load if action == "LOAD" else _store, family, shape)


def scratch_units(target: Target) -> tuple[str, ...]:
    """The registers through which SCRATCH_* finds the wave's scratch, unless the hardware knows."""
    return () if target.has("architected-flat-scratch") else FLAT_SCRATCH


def scratch_place(lifter: Lifter, base: t.Term, offset: int) -> Address:
    words = tuple(lifter.held(physical(unit)) for unit in scratch_units(lifter.target))
    return Address(Space.SCRATCH, base, offset, descriptor=words)


def _place(lifter: Lifter, family: str, size: int) -> Address:
    offset = addressing.signed_offset(lifter)
    if family == "SCRATCH":
        scalar, vector = (lifter.read(x) if lifter.has(x) else None for x in ("saddr", "vaddr"))
        vector = vector and transfer.scaled(lifter, vector, size)
        base = t.add(t.const(0), *filter(None, (scalar, vector)))
        valid = addressing.valid_scratch(lifter, scalar, vector, offset)
        return replace(scratch_place(lifter, base, offset), valid=valid)
    if lifter.has("saddr"):
        extend = t.sext if lifter.target.has("gfx1250-insts") else t.zext
        extra = transfer.scaled(lifter, extend(lifter.read("vaddr"), 64), size)
        base = t.add64(lifter.read("saddr", 64), extra)
    else:
        base = lifter.read("vaddr", 64)
    # gfx8 has no GLOBAL_*, so there only the memory operand tells a global pointer.
    spaces = {claim.address_space for claim in lifter.instruction.memory}
    address = t.add64(base, t.const(offset, 64))
    valid = addressing.valid_alignment(lifter, address, size)
    if family != "FLAT":
        return Address(Space.GLOBAL, base, offset, valid=valid)
    generic = not (spaces and spaces <= _GLOBAL_SPACES)
    valid = t.both(valid, addressing.valid_flat(lifter, base, offset, generic))
    if generic:
        valid = t.both(valid, addressing.valid_width(lifter, address, size))
    return Address(Space.FLAT if generic else Space.GLOBAL, base, offset, valid=valid)


def _load(family: str, shape: Shape, lifter: Lifter) -> None:
    transfer.load_register(lifter, _place(lifter, family, shape.size), shape, "vdst")


def _store(family: str, shape: Shape, lifter: Lifter) -> None:
    place = _place(lifter, family, shape.size)
    transfer.store(lifter, [place], transfer.data(lifter, "vdata", shape))


def _atomic(family: str, kind: str, lifter: Lifter) -> None:
    transfer.atomic(lifter, kind, [_place(lifter, family, transfer.atomic_size(kind))], ["vdata"])


def _load_to_lds(family: str, shape: Shape, lifter: Lifter) -> None:
    lds.fill(lifter, _place(lifter, family, shape.size), shape, buffered=False)


def _irregular(family: str, kind: str, lifter: Lifter) -> None:
    """An event of its addresses and data. An asynchronous one adds its offset to both addresses."""
    offset = addressing.signed_offset(lifter)
    if "ADDTID" in kind:
        base = lifter.read("saddr", 64) if lifter.has("saddr") else t.const(0, 64)
        place = Address(Space.GLOBAL, base, offset)
    else:
        bits = re.search(r"_B(\d+)", kind)
        place = _place(lifter, family, int(bits[1]) // 8 if bits else 0)
    values = {"address": [place.address()]}
    if "ASYNC" in kind:
        values["LDS address"] = [t.add(lifter.read("vdst" if "LOAD" in kind else "vdata"), offset)]
    elif lifter.has("vdata"):
        values["data"] = lifter.words("vdata")
    if family == "CLUSTER":
        values["M0"] = [lifter.held(M0)]
    events.of_values(lifter, kind, values, Space.FLAT)


def _transposed(kind: str, lifter: Lifter) -> None:
    transfer.transposed(lifter, kind, _place(lifter, "GLOBAL", 0))


def _block(family: str, action: str, lifter: Lifter) -> None:
    """Each bit of M0 picks one of 32 VGPRs. One that is skipped leaves a gap in memory."""
    if is_ordered(lifter.instruction):
        raise Undecided(f"a volatile {lifter.instruction.opcode} is not modelled")
    place, mask = _place(lifter, family, 4), lifter.held(M0)
    name = "vdst" if action == "LOAD" else "vdata"
    kept, policy = [], transfer.policy(lifter, action == "LOAD", action == "STORE")
    for index, word in enumerate(lifter.words(name)):
        picked = t.eq(t.extract(mask, index, 1), 1)
        value = lifter.placeholder() if action == "LOAD" else word
        access = replace(
            place.piece(4 * index, value, lifter.instruction.memory, policy), when=picked
        )
        (lifter.loads if action == "LOAD" else lifter.stores).append(access)
        kept.append(t.select(picked, value, word))
    if action == "LOAD":
        lifter.write(name, kept)
