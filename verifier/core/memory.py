"""Memory as one lane sees it: what it started with, and then its own stores.

That is the whole truth between synchronising events, because BEFORE has no race. Global memory,
LDS and scratch are three locations; a flat access goes to all three, since it may reach any.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

from verifier.program.effect import Space
from verifier.program.location import GLOBAL, LDS, SCRATCH, Location
from verifier.terms import add, arithmetic, extract, ops
from verifier.terms.node import MEMORY, VARYING, Table, Term, make, var

REACHED: Mapping[Space, tuple[Location, ...]] = {
    Space.GLOBAL: (GLOBAL,),
    Space.BUFFER: (GLOBAL,),
    Space.LDS: (LDS,),
    Space.SCRATCH: (SCRATCH,),
    Space.FLAT: (GLOBAL, LDS, SCRATCH),
}

_SPLIT = Table[Term, tuple[Term, int]]()


class Bytes(NamedTuple):
    space: Space
    base: Term
    offset: int
    size: int

    def address(self) -> Term:
        return add(self.base, self.offset)


def locate(space: Space, address: Term, offset: int, size: int) -> Bytes:
    split = _SPLIT()
    found = split.get(address)
    if found is None:
        linear = arithmetic.address(address) if address.width == 64 else address
        found = split[address] = arithmetic.split_offset(linear)
    half = 1 << (address.width - 1)
    return Bytes(space, found[0], (found[1] + offset + half) % (2 * half) - half, size)


def bytes_of(access: Term) -> Bytes:
    """What a load or store term touches."""
    space = cast(Space, access.label)
    if access.op is ops.STORE:
        return Bytes(space, access.args[1], access.value, access.args[2].width // 8)
    return Bytes(space, access.args[-1], access.value, access.width // 8)


def at_entry(memory: Location) -> Term:
    return var(memory, MEMORY, VARYING if memory == SCRATCH else 0)


def after_event(memory: Location, count: Term) -> Term:
    """Whatever other waves, or the callee, left there after the event with this number."""
    return make(ops.SYNCED, MEMORY, (count,), 0, memory, VARYING if memory == SCRATCH else 0)


def side_by_side(a: Bytes, b: Bytes) -> bool:
    """Are these different bytes off one base?"""
    if a.base is not b.base or a.space is not b.space:
        return False
    return a.size <= (b.offset - a.offset) % (1 << a.base.width) <= (1 << a.base.width) - b.size


def put(memory: Term, place: Bytes, value: Term) -> Term:
    return make(ops.STORE, MEMORY, (memory, place.base, value), place.offset, place.space, VARYING)


def restack(below: Term, above: Sequence[Term]) -> Term:
    """Make these stores, the latest first, on another memory."""
    for later in reversed(above):
        below = put(below, bytes_of(later), later.args[2])
    return below


def store(memory: Term, place: Bytes, value: Term, reach: int) -> Term:
    """Stores off one base are kept in order of offset, among the latest `reach` of them.

    An overwritten store stays in shared memory, where it may still race with another lane's.
    """
    above: list[Term] = []
    while memory.op is ops.STORE and len(above) < reach:
        top = bytes_of(memory)
        if top == place and (place.space is Space.SCRATCH or memory.args[2] is value):
            memory = memory.args[0]
            break
        if top.offset < place.offset or not side_by_side(top, place):
            break
        above.append(memory)
        memory = memory.args[0]
    return restack(put(memory, place, value), above)


def stored(top: Term, place: Bytes) -> Term | None:
    """What a load of the place gets from this store, if the store covers it."""
    own = bytes_of(top)
    start = place.offset - own.offset
    comparable = own.base is place.base and own.space is place.space is not Space.BUFFER
    if comparable and 0 <= start <= own.size - place.size:
        return extract(top.args[2], 8 * start, 8 * place.size)
    return None


def load(memories: Sequence[Term], place: Bytes, coherent: bool, reach: int) -> Term:
    """Lanes that load one address together get one value, so such a load does not vary."""
    seen = []
    for memory in memories:
        for _ in range(reach):
            if memory.op is not ops.STORE or not side_by_side(bytes_of(memory), place):
                break
            memory = memory.args[0]
        seen.append(memory)
    if coherent and all(memory.op is ops.STORE for memory in seen):
        values = {stored(memory, place) for memory in seen}
        if len(values) == 1 and (value := values.pop()) is not None:
            return value
    stale = not coherent and seen != [at_entry(x) for x in REACHED[place.space]]
    shared = not place.base.flags & VARYING and SCRATCH not in REACHED[place.space]
    op, args = ops.SCALAR_LOAD if stale else ops.LOAD, (*seen, place.base)
    return make(op, 8 * place.size, args, place.offset, place.space, 0, VARYING if shared else 0)
