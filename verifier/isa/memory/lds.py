"""The DS encoding, and loads from other memory straight into LDS."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial

from verifier import terms as t
from verifier.isa.lifter import Lifter, Meaning
from verifier.isa.memory import addressing, events, gds, transfer
from verifier.isa.memory.ordering import orders
from verifier.isa.memory.transfer import Address, Shape
from verifier.program.effect import Space
from verifier.program.location import M0
from verifier.target.changed import ASYNC
from verifier.terms import Term

_FORMS = frozenset({"gfx9", "agpr", "t16", "RTN"})
_NOT_MEMORY = re.compile(r"DS_(B?PERMUTE|SWIZZLE|NOP|PARAM_LOAD|DIRECT_LOAD)")
_PLAIN = re.compile(r"DS_(READ|WRITE)(?:2|2ST64)?_([BUI]\d+(?:_D16(?:_HI)?)?)")
_TRANSPOSED = re.compile(r"DS_(READ_B\d+_TR|LOAD_TR)")
_IRREGULAR = re.compile(r"APPEND|CONSUME|ADDTID|SRC2|BVH|GS_REG|BARRIER")

# Other lanes read what a lane loads into LDS, with no event between. The solver is not told the
# address, so that it cannot move a read past the load by looking at one lane.
_FILLED = t.Operation("the LDS address of a direct load", evaluate=lambda address: address)
_EITHER = t.Operation(
    "which word a paired store with equal offsets leaves",
    simplify=lambda a, b: a if a is b else None,
)


def meaning(name: str) -> Meaning | None:
    if _NOT_MEMORY.match(name):
        return None
    kind = "_".join(word for word in name.split("_") if word not in _FORMS)
    if "GWS" in kind or kind == "DS_ORDERED_COUNT":
        return partial(gds.operation, kind)
    if _IRREGULAR.search(kind):
        return partial(_irregular, kind)
    return partial(_access, kind)


def _access(kind: str, lifter: Lifter) -> None:
    plain = _PLAIN.fullmatch(kind)
    shape = plain and transfer.shape_of(plain[2].split("_"))
    sources = [name for name in ("data0", "data1") if lifter.has(name)]
    if lifter.immediate("gds", 0):
        _irregular(kind, lifter)
    elif _TRANSPOSED.match(kind):
        transfer.transposed(lifter, kind, _places(lifter, kind, 1)[0])
    elif not shape:
        size = transfer.atomic_size(kind)
        transfer.atomic(lifter, kind.removeprefix("DS_"), _places(lifter, kind, size), sources)
    elif sources:
        _store(lifter, _places(lifter, kind, shape.size), sources, shape)
    else:
        values = transfer.load(lifter, _places(lifter, kind, shape.size), shape.size)
        lifter.write("vdst", transfer.widen(lifter, values, shape, "vdst"))


def _store(lifter: Lifter, places: list[Address], sources: list[str], shape: Shape) -> None:
    """With equal offsets only the first is written (RDNA2 ISA 10.4.3). From RDNA3 none says so."""
    data = [transfer.data(lifter, name, shape) for name in sources]
    if len(places) == 2 and places[0] == places[1]:
        del places[1]
        second = data.pop()
        if lifter.target.generation >= 11:
            data = [[t.apply(_EITHER, 32, *x) for x in zip(data[0], second, strict=True)]]
    transfer.store(lifter, places, [word for words in data for word in words])


def _irregular(kind: str, lifter: Lifter) -> None:
    """An event of its operands, where the offset is added to the register that it belongs with."""
    summed: dict[str, Term] = {}
    shared = bool(lifter.immediate("gds", 0))
    if lifter.has("offset") and not re.search("SRC2|BVH|GS_REG", kind):
        offset = lifter.immediate("offset") & 0xFFFF
        if lifter.has("addr"):
            summed = {"addr": t.add(lifter.read("addr"), offset), "offset": t.const(0)}
        elif not shared:
            summed = {"M0": t.add(t.and_(lifter.held(M0), 0xFFFF), offset), "offset": t.const(0)}
    if shared:  # its window is in M0, even where the opcode declares no use of that
        summed["M0"] = lifter.held(M0)
    events.unmodelled(f"GDS {kind}" if shared else kind, Space.LDS, lifter, summed)


def _places(lifter: Lifter, kind: str, size: int) -> list[Address]:
    """The two offsets of a paired access count elements, or 64 of them."""
    if lifter.has("offset0"):
        step = size * (64 if "ST64" in kind else 1)
        offsets = [(lifter.immediate(name) & 0xFF) * step for name in ("offset0", "offset1")]
    else:
        offsets = [lifter.immediate("offset") & 0xFFFF]
    return [_place(lifter, offset, 16 if size == 12 else size) for offset in offsets]


def _place(lifter: Lifter, offset: int, granule: int) -> Address:
    """Unless unaligned access is on, the low bits of the address are ignored.

    gfx10.1 in WGP mode gets a wide access wrong that is not aligned (FeatureLdsMisalignedBug).
    """
    target, base = lifter.target, lifter.read("addr")
    limit = lifter.held(M0) if target.generation < 9 else None
    place = Address(Space.LDS, base, offset, limit=limit)
    if addressing.claims_alignment(lifter, granule):
        return place
    aligned = addressing.truncated(place.address(), granule)
    if not (target.has("unaligned-ds-access") and target.has("unaligned-access-mode")):
        return replace(place, base=aligned, offset=0)
    if granule > 4 and addressing.misaligns_lds(lifter):
        return replace(place, valid=t.eq(t.and_(place.address(), granule - 1), 0))
    return place


def _filled(lifter: Lifter, stride: int, buffered: bool) -> Term:
    """A buffer load takes 16 bits of M0, or 18 on gfx950. The others take bits 17 to 2.

    No LDS is so large that a sum could wrap at 18 bits and stay in range.
    """
    rest = t.add(t.mul(t.LANE, stride), lifter.immediate("offset"))
    if buffered and not lifter.target.has("gfx950-insts"):
        return t.add(t.and_(lifter.held(M0), 0xFFFF), rest)
    start = addressing.truncated(lifter.held(M0), 1 if buffered else 4)
    return t.and_(t.add(start, rest), 0x3FFFF)


def fill(lifter: Lifter, source: Address, shape: Shape, buffered: bool) -> None:
    """Lane i's data goes to M0 + offset + 4i, or + 16i if it is wider than a dword."""
    start = _filled(lifter, 4 if shape.size <= 4 else 16, buffered)
    memory = lifter.instruction.memory
    marked = lifter.immediate(ASYNC, 0)
    if any(map(orders, memory)):
        kind = f"{source.space.value} load to LDS of {shape.size} bytes, signed {shape.signed}"
        kind += ", asynchronous" * bool(marked)
        values = {x.label: [x.value] for x in source.observed()} | {"LDS address": [start]}
        events.of_values(lifter, kind, values, Space.FLAT)
        return
    target = Address(Space.LDS, t.apply(_FILLED, 32, start), 0)
    reads = tuple(claim for claim in memory if claim.load and claim.address_space != 3)
    writes = tuple(replace(x, size=None) for x in memory if x.store and x.address_space == 3)
    # Either is a guarantee, so neither may turn into the other.
    awaited = ["the wait by its mark" if marked else "llc's own wait"] * lifter.has(ASYNC)
    for position in range(0, shape.size, 4):
        value = lifter.placeholder(8 * min(4, shape.size))
        lifter.loads.append(source.piece(position, value, reads, transfer.policy(lifter, True)))
        value = (t.sext if shape.signed else t.zext)(value, 32)
        lifter.stores.append(target.piece(position, value, writes, frozenset(awaited)))
