"""Memory as one lane sees it: what it started with, and then its own stores.

That is the whole truth between synchronising events, because racy runs are excluded. Global memory,
LDS and scratch are three cells; a flat access goes to all three, since it may reach any of them.
"""

from __future__ import annotations

from typing import NamedTuple

from verifier.program.effect import Space
from verifier.terms import arithmetic
from verifier.terms.node import MEMORY, VARYING, Term, cache, make, var
from verifier.terms.words import extract

GLOBAL, LDS, SCRATCH = "@global", "@lds", "@scratch"
CELLS: dict[Space, tuple[str, ...]] = {
    Space.GLOBAL: (GLOBAL,),
    Space.BUFFER: (GLOBAL,),
    Space.LDS: (LDS,),
    Space.SCRATCH: (SCRATCH,),
    Space.FLAT: (GLOBAL, LDS, SCRATCH),
}

# How far down a run of stores a new access looks. Beyond it, the comparison sorts things out.
_REACH = 48

_split: dict[Term, tuple[Term, int]] = cache()


class Place(NamedTuple):
    space: Space
    base: Term
    offset: int
    size: int


def locate(space: Space, address: Term, offset: int, size: int) -> Place:
    found = _split.get(address)
    if found is None:
        linear = arithmetic.address(address) if address.width == 64 else address
        found = _split[address] = arithmetic.split_offset(linear)
    half = 1 << (address.width - 1)
    return Place(space, found[0], (found[1] + offset + half) % (2 * half) - half, size)


def place_of(term: Term) -> Place:
    """The bytes that a `load` or `store` term touches."""
    if term.op == "load":
        return Place(term.attr[0], term.args[-1], term.attr[1], term.width // 8)
    return Place(term.attr[0], term.args[1], term.attr[1], term.args[2].width // 8)


def at_entry(cell: str) -> Term:
    return var(cell, MEMORY, VARYING if cell == SCRATCH else 0)


def after_event(cell: str, count: Term) -> Term:
    """Whatever other waves, or the callee, left there after the event with this number."""
    return make("synced", MEMORY, (count,), cell, VARYING if cell == SCRATCH else 0)


def side_by_side(a: Place, b: Place) -> bool:
    """Are these different bytes off one base?"""
    return (
        a.base is b.base
        and a.space is b.space
        and (a.offset + a.size <= b.offset or b.offset + b.size <= a.offset)
    )


def put(memory: Term, place: Place, value: Term) -> Term:
    return make("store", MEMORY, (memory, place.base, value), (place.space, place.offset), VARYING)


def store(memory: Term, place: Place, value: Term) -> Term:
    """Stores off one base are kept in order of offset, whatever order they ran in."""
    above: list[Term] = []
    while memory.op == "store" and len(above) < _REACH:
        top = place_of(memory)
        if top == place:
            memory = memory.args[0]
            break
        if not side_by_side(top, place) or top.offset < place.offset:
            break
        above.append(memory)
        memory = memory.args[0]
    memory = put(memory, place, value)
    for later in reversed(above):
        memory = put(memory, place_of(later), later.args[2])
    return memory


def stored(top: Term, place: Place) -> Term | None:
    """What a load of the place gets from this store, if the store covers it."""
    own = place_of(top)
    start = place.offset - own.offset
    comparable = own.base is place.base and own.space is place.space is not Space.BUFFER
    if comparable and 0 <= start <= own.size - place.size:
        return extract(top.args[2], 8 * start, 8 * place.size)
    return None


def load(memories: list[Term], place: Place) -> Term:
    """Lanes that load one address together get one value, so such a load does not vary."""
    seen = []
    for memory in memories:
        for _ in range(_REACH):
            if memory.op != "store" or not side_by_side(place_of(memory), place):
                break
            memory = memory.args[0]
        seen.append(memory)
    if all(memory.op == "store" for memory in seen):
        values = {stored(memory, place) for memory in seen}
        if len(values) == 1 and (value := values.pop()) is not None:
            return value
    shared = not place.base.flags & VARYING and SCRATCH not in CELLS[place.space]
    args, attr = (*seen, place.base), (place.space, place.offset)
    return make("load", 8 * place.size, args, attr, 0, VARYING if shared else 0)
