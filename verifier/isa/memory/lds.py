"""The DS encoding, and loads from other memory straight into LDS."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial

from verifier import terms as t
from verifier.isa.lifter import Lifter, Meaning
from verifier.isa.memory import events, gds, transfer
from verifier.isa.memory.ordering import orders
from verifier.isa.memory.transfer import Address, Shape
from verifier.program.effect import Space
from verifier.program.location import M0

_FORMS = frozenset({"gfx9", "agpr", "t16", "RTN"})
_NOT_MEMORY = re.compile(r"DS_(B?PERMUTE|SWIZZLE|NOP|PARAM_LOAD|DIRECT_LOAD)")
_PLAIN = re.compile(r"DS_(READ|WRITE)(?:2|2ST64)?_([BUI]\d+(?:_D16(?:_HI)?)?)")
_TRANSPOSED = re.compile(r"DS_(READ_B\d+_TR|LOAD_TR)")
_IRREGULAR = re.compile(r"APPEND|CONSUME|ADDTID|SRC2|BVH|GS_REG|BARRIER")

# Other lanes read what a lane loads into LDS, with no event between. The solver is not told the
# address, so that it cannot move a read past the load by looking at one lane.
_FILLED = t.Operation("the LDS address of a direct load", evaluate=lambda address: address)


def meaning(name: str) -> Meaning | None:
    if _NOT_MEMORY.match(name):
        return None
    kind = "_".join(word for word in name.split("_") if word not in _FORMS)
    if "GWS" in kind or kind == "DS_ORDERED_COUNT":
        return partial(gds.operation, kind)
    if _IRREGULAR.search(kind):
        return partial(events.unmodelled, kind, Space.LDS)
    return partial(_access, kind)


def _access(kind: str, lifter: Lifter) -> None:
    plain = _PLAIN.fullmatch(kind)
    shape = plain and transfer.shape_of(plain[2].split("_"))
    sources = [name for name in ("data0", "data1") if lifter.has(name)]
    if lifter.immediate("gds", 0):
        events.unmodelled(f"GDS {kind}", Space.LDS, lifter)
    elif _TRANSPOSED.match(kind):
        transfer.transposed(lifter, kind, _places(lifter, kind, 0)[0])
    elif not shape:
        size = 8 if kind.endswith("64") else 4
        transfer.atomic(lifter, kind.removeprefix("DS_"), _places(lifter, kind, size), sources)
    elif sources:
        values = [x for name in sources for x in transfer.data(lifter, name, shape)]
        transfer.store(lifter, _places(lifter, kind, shape.size), values)
    else:
        values = transfer.load(lifter, _places(lifter, kind, shape.size), shape.size)
        lifter.write("vdst", transfer.widen(lifter, values, shape, "vdst"))


def _places(lifter: Lifter, kind: str, size: int) -> list[Address]:
    """The two offsets of a paired access count elements, or 64 of them."""
    if lifter.has("offset0"):
        step = size * (64 if "ST64" in kind else 1)
        offsets = [(lifter.immediate(name) & 0xFF) * step for name in ("offset0", "offset1")]
    else:
        offsets = [lifter.immediate("offset") & 0xFFFF]
    limit = lifter.held(M0) if lifter.target.generation < 9 else None
    return [Address(Space.LDS, lifter.read("addr"), offset, limit=limit) for offset in offsets]


def fill(lifter: Lifter, source: Address, shape: Shape) -> None:
    """Lane i's data goes to M0 + offset + 4i, or + 16i if it is wider than a dword."""
    stride = 4 if shape.size <= 4 else 16
    start = t.add(lifter.held(M0), lifter.immediate("offset"), t.mul(t.LANE, stride))
    memory = lifter.instruction.memory
    if any(map(orders, memory)):
        kind = f"{source.space.value} load to LDS of {shape.size} bytes, signed {shape.signed}"
        values = {x.label: [x.value] for x in source.observed()} | {"LDS address": [start]}
        events.of_values(lifter, kind, values, Space.FLAT)
        return
    target = Address(Space.LDS, t.apply(_FILLED, 32, start), 0)
    reads = tuple(claim for claim in memory if claim.load and claim.address_space != 3)
    writes = tuple(replace(x, size=None) for x in memory if x.store and x.address_space == 3)
    for position in range(0, shape.size, 4):
        value = lifter.placeholder(8 * min(4, shape.size))
        lifter.loads.append(source.piece(position, value, reads, transfer.policy(lifter, True)))
        value = (t.sext if shape.signed else t.zext)(value, 32)
        lifter.stores.append(target.piece(position, value, writes, frozenset()))
