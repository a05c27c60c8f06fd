"""The one place where a memory instruction becomes an event.

The event observes every operand, every field of a memory operand, EXEC and MODE, but for these:

- How an address is split into registers and an offset: it is observed as the hardware sums it.
- Whether an atomic returns its old value. Both forms do the same to memory (the chapters on vector
  memory in AMD's manuals), and differ only in the registers that they write.
- The bits `slc` and `nt`, gfx11's `dlc`, gfx12's temporal hints other than a last use or a cascade,
  and the flag `non-temporal`. They pick a replacement policy (AMDGPUUsage, "Memory Model").
- The type and size in a memory operand, since the opcode says how many bytes move.
- MODE, unless it is a float atomic. Those read its denormal bits and always round to nearest
  (CDNA3 ISA 9.2, RDNA3 ISA 13). Formats are converted by the texture unit, which has no MODE.
- Inactive lanes, and the whole instruction when no lane is active: it then reaches no memory.
  `gds` has the exceptions.
- Implicit operands that the opcode does not declare, which only keep registers alive, and the
  FLAT_SCRATCH of a flat access, which only a prologue writes (SIFrameLowering).

Pointers, alignment and alias metadata are claims, which AFTER may drop but not add. The orderings
and the rest of `cpol` are guarantees, which it may add but not drop.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from verifier import terms as t
from verifier.isa.lifter import Lifter
from verifier.isa.memory import ordering
from verifier.mir.model import Reg
from verifier.program.effect import Access, Event, Observed, Space, in_order
from verifier.program.location import M0, MODE
from verifier.terms import Operation, Term

_FLOAT = re.compile(r"_(B?F16|F32|F64|FLT|FMIN|FMAX|FCMPSWAP)(_X2)?(?=_|$)")
_OWN = {
    Space.FLAT: (Space.GLOBAL, Space.LDS),
    Space.BUFFER: (Space.GLOBAL,),
}
# Which float atomics outside LDS follow MODE differs by operation and by generation.
_DENORMALS_IN_MEMORY = Operation("what MODE means to a float atomic outside LDS")


def guarantee(name: str) -> Observed:
    """AFTER's event lacks the label if it lacks the guarantee."""
    return Observed(name, t.TRUE, False)


def make(
    lifter: Lifter,
    kind: str,
    space: Space,
    operands: Sequence[Observed],
    results: Sequence[Term],
    accesses: tuple[Sequence[Access], Sequence[Access]] = ((), ()),
    masked: bool = True,
) -> Event:
    """`accesses` are the bytes that it reads and those that it writes, if they are known."""
    instruction, flags = lifter.instruction, lifter.opcode.flags if lifter.opcode else frozenset()
    loads, stores = "MayLoad" in flags, "MayStore" in flags
    if any(accesses):
        loads, stores = map(bool, accesses)
    names = ordering.of_access(instruction, loads, stores)
    names += sorted(ordering.cache_policy(lifter, loads, stores))
    names += ["the path through the vector caches"] if masked else []
    if not any(claim.invariant for claim in instruction.memory):
        names.append("the chance that its memory changes")
    own = _OWN.get(space, (space,))
    order = ordering.synchronization(instruction, own, loads, stores)
    if not any(accesses):
        order = order._replace(releases=order.releases | {*own}, acquires=order.acquires | {*own})
    return Event(
        kind + (" with tfe" if stores and lifter.immediate("tfe", 0) else ""),
        (*operands, *_denormal_mode(lifter, space, loads and stores), *map(guarantee, names)),
        in_order((placeholder, masked) for placeholder in results),
        memory=_reach(lifter, space),
        sees_exec=masked,
        needs_lanes=masked,
        claims=instruction.memory,
        order=order._replace(loads=tuple(accesses[0]), stores=tuple(accesses[1])),
    )


def _denormal_mode(lifter: Lifter, space: Space, atomic: bool) -> list[Observed]:
    match = _FLOAT.search(lifter.instruction.opcode) if atomic else None
    if match is None:
        return []
    mode = lifter.held(MODE, whole=True)
    field = {"F32": 4, "F64": 6, "F16": 6}.get(match[1])
    if space is Space.LDS and field:
        return [Observed("the denormal mode", t.zext(t.extract(mode, field, 2), 32), False)]
    bits = t.extract(mode, field, 2) if field else t.extract(mode, 4, 4)
    return [Observed("the denormal mode", t.apply(_DENORMALS_IN_MEMORY, 32, bits), False)]


def _reach(lifter: Lifter, space: Space) -> tuple[Space, ...]:
    """A proof moves nothing across an ordered access, since the waits round it may be a fence's."""
    if space in (Space.FLAT, Space.SCRATCH):
        return (*ordering.SHARED, Space.SCRATCH)
    if ordering.is_ordered(lifter.instruction):
        return ordering.SHARED
    return (Space.LDS,) if space is Space.LDS else (Space.GLOBAL,)


def results(lifter: Lifter) -> list[Term]:
    """Fill each register that it writes with placeholders, for an event to fill."""
    placeholders: list[Term] = []
    for reg in _written(lifter):
        span = lifter.span(reg)
        words = [lifter.placeholder() for _ in span.locations]
        lifter.write(reg, t.extract(words[0], 0, 16) if span.bits == 16 else words)
        placeholders += words
    return placeholders


def _written(lifter: Lifter) -> list[Reg]:
    """Where the encoding takes the return bit from `cpol`, that decides, whatever the opcode says.

    An image atomic without it leaves its data. A flat one with it and no destination encodes v0.
    """
    name = lifter.instruction.opcode
    defs = [lifter.register(index) for index in range(lifter.opcode.defs if lifter.opcode else 0)]
    image = name.startswith("IMAGE_ATOMIC")
    if not (image or ("_ATOMIC_" in name and lifter.target.generation >= 12 and not defs)):
        return defs
    if not lifter.immediate("cpol", 0) & 1:
        if defs:
            lifter.write(defs[0], lifter.words("vdata"))
        return []
    if name.startswith(("FLAT", "GLOBAL")):
        return [Reg("$vgpr0_vgpr1" if re.search("_X2|64", name) else "$vgpr0")]
    return defs or [lifter.register("vdata")]


def of_values(
    lifter: Lifter, kind: str, values: Mapping[str, Sequence[Term]], space: Space
) -> None:
    """A vector access whose bytes are not modelled: the versions must agree on all it is given."""
    operands = [
        Observed(f"{label} word {index}", word, True)
        for label, words in values.items()
        for index, word in enumerate(words)
    ]
    lifter.event = make(lifter, kind, space, operands, results(lifter))


def unmodelled(
    kind: str, space: Space, lifter: Lifter, summed: Mapping[str, Term] | None = None
) -> None:
    """An event of every operand as it stands, but for those that are `summed`."""
    assert lifter.opcode is not None
    values: dict[str, Sequence[Term]] = {}
    for index, info in enumerate(lifter.opcode.operands):
        if index >= lifter.opcode.defs and info.name != "cpol":
            is_register = isinstance(lifter.operand(index), Reg)
            words = lifter.words(index) if is_register else [lifter.read(index)]
            values[info.name or f"operand {index}"] = words
    if "$m0" in lifter.opcode.implicit_uses:
        values["M0"] = [lifter.held(M0)]
    values |= {name: [value] for name, value in (summed or {}).items()}
    of_values(lifter, kind, values, space)


def scales(lifter: Lifter) -> bool:
    """Is gfx1250's `scale_offset` bit set?"""
    return lifter.target.has("gfx1250-insts") and bool(lifter.immediate("cpol", 0) & 1 << 11)
