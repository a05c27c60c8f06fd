"""The memory of a concrete wave.

Between synchronising events each lane sees the memory that it started with and its own stores. At
an event the stores become everyone's, and then the environment may change any word. A flat
pointer reaches LDS or scratch if its high word is that aperture, and else global memory.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from verifier.interp.frame import ConcreteFrame
from verifier.interp.inputs import Inputs
from verifier.interp.wave import APERTURES, GLOBAL, LDS, SCRATCH, Word
from verifier.program.effect import Access, Space
from verifier.terms.concrete import ALL, WORD, Bits, Value, lowest, members, tidy, vague
from verifier.terms.words import ones

MEMORY_OF = {
    Space.GLOBAL: GLOBAL,
    Space.BUFFER: GLOBAL,
    Space.FLAT: GLOBAL,
    Space.LDS: LDS,
    Space.SCRATCH: SCRATCH,
}
_BEHIND = {high: memory for memory, high in APERTURES.items()}

# A memory, the address of an aligned word, and the lane that owns it (0 unless it is scratch).
Site = tuple[str, int, int]
_MISALIGNED = "an access is less aligned than it claims"
_LATEST = -1  # in place of a lane: what the stores of all lanes add up to


class Content(NamedTuple):
    """A word, or the bits of it that `written` marks."""

    bits: int
    undefined: int = 0
    opaque: int = 0
    cause: str | None = None
    written: int = 0
    time: int = -1  # the step of the last store
    lane: int = 0

    def under(self, new: Content) -> Content:
        keep = new.written ^ WORD
        if not keep:
            return new
        bits, undefined, opaque = (self[part] & keep | new[part] for part in range(3))  # type: ignore[operator]
        cause, written = new.cause or self.cause, new.written | self.written
        return Content(bits, undefined, opaque, cause, written, new.time, new.lane)


class WordAccess(NamedTuple):
    """What one access does to one word, in all the lanes that take part."""

    site: Site
    mask: int
    lanes: int
    access: Access
    store: bool
    time: int


class Memory:
    def __init__(self, inputs: Inputs, frame: ConcreteFrame) -> None:
        self.inputs = inputs
        self.lanes = inputs.lanes
        self.frame = frame
        self.events = 0
        self.touches: list[WordAccess] = []
        self.race: str | None = None
        self.fault: str | None = None  # why no valid program makes one of these accesses
        self.stores = 0
        # For each word, its content as each event saw it, where the function had changed it.
        self.history: dict[Site, list[tuple[int, Content]]] = {}
        # The events at which the environment may change each memory.
        self._chances: dict[str, list[int]] = {GLOBAL: [], LDS: [], SCRATCH: []}
        self._updates: dict[Site, list[int]] = {}  # and those at which an atomic changes one word
        self._pending: dict[Site, dict[int, Content]] = {}
        # The words that the scalar cache may hold an old copy of, each with the events before that.
        self._stale: dict[Site, int] = {}

    def load(self, access: Access, address: Bits, lanes: int, time: int) -> Value:
        """A scalar load sees any lane's store, and races unless all of `lanes` made it."""
        parts: list[tuple[int, int, int, int]] = []
        cause = None
        for start, group in self._groups(access, address, lanes):
            pieces = self._pieces(access, start, group, False, time)
            stored = access.masked and any(site in self._pending for site, _, _ in pieces)
            for readers in [1 << lane for lane in members(group)] if stored else [group]:
                bits = undefined = opaque = 0
                for site, mask, shift in pieces:
                    word = self._seen(site, mask, readers, access)
                    if not access.coherent and site in self._stale:
                        word = self._cached(site, word, access)
                    bits |= (word.bits & mask) << 32 >> shift
                    if word.undefined or word.opaque:
                        undefined |= (word.undefined & mask) << 32 >> shift
                        opaque |= (word.opaque & mask) << 32 >> shift
                        cause = cause or word.cause
                parts.append((readers, bits, undefined, opaque))
        return tidy(*(self._gather(parts, column) for column in (1, 2, 3)), cause)  # type: ignore[call-arg]

    def store(self, access: Access, address: Bits, value: Value, lanes: int, time: int) -> None:
        self.stores += 1
        known = vague(value)
        columns = [self.lanes.spread(part).tolist() for part in known[:3]]
        for start, group in self._groups(access, address, lanes):
            for site, mask, shift in self._pieces(access, start, group, True, time):
                views = self._pending.setdefault(site, {})
                if access.coherent:
                    self._stale.setdefault(site, self.events)
                for lane in members(group):
                    bits, undefined, opaque = (x[lane] << shift >> 32 & mask for x in columns)
                    new = Content(bits, undefined, opaque, known.cause, mask, time, lane)
                    for view in (lane, _LATEST):
                        views[view] = views[view].under(new) if view in views else new
                if len(views) > 2 and not self.race and _conflict(views, mask):
                    self.race = "two lanes store different values to one byte"

    def access_at_event(
        self, access: Access, address: Bits, value: Value | None, lanes: int, time: int, in_ir: bool
    ) -> set[Site]:
        """The words of an event's own access. It may race, and only IR asks for its alignment."""
        excluded, start = (self.race, self.fault), len(self.touches)
        if value is None:
            for first, group in self._groups(access, address, lanes):
                self._pieces(access, first, group, False, time)
        else:
            self.store(access, address, value, lanes, time)
            for site, mask, *_ in self.touches[start:]:
                views = self._pending[site]
                if _conflict(views, mask):  # which lane wins is not known
                    latest = views[_LATEST]
                    views[_LATEST] = latest._replace(undefined=latest.undefined | mask)
        misaligned = in_ir and self.fault == _MISALIGNED
        self.race, self.fault = excluded[0], self.fault if misaligned else excluded[1]
        return {touch.site for touch in self.touches[start:]}

    def update(self, sites: Iterable[Site], time: int) -> None:
        """An atomic changes these words at the event to come, to values that the wave gives."""
        for site in sites:
            self._updates.setdefault(site, []).append(self.events + 1)
            self._stale.setdefault(site, self.events)
        start = bisect_left(self.touches, time, key=lambda touch: touch.time)
        self.touches[start:] = [touch._replace(store=True) for touch in self.touches[start:]]

    def clear_scalar_cache(self) -> None:
        self._stale.clear()

    def publish(self, memories: Iterable[str], changing: Iterable[str]) -> list[Site]:
        """Pass a synchronising event that sees these memories. Gives the words that were stored."""
        seen = set(memories)
        sites = [site for site in self._pending if site[0] in seen]
        for site in sites:
            content = self.settled(site, self.events).under(self._pending.pop(site)[_LATEST])
            self.history.setdefault(site, []).append((self.events + 1, content))
        self.events += 1
        for memory in set(changing) - {SCRATCH}:
            self._chances[memory].append(self.events)
        return sites

    def at_event(self, site: Site, event: int) -> Content:
        """A word as the event of that number, counted from 1, finds it."""
        for number, content in reversed(self.history.get(site, ())):
            if number == event:
                return content
        return self.settled(site, event - 1)

    def settled(self, site: Site, events: int, load: Access | None = None) -> Content:
        """A word as it is after so many events, apart from later stores."""
        memory, address, lane = site
        stored, content = 0, None
        if site in self.history:
            earlier = (entry for entry in reversed(self.history[site]) if entry[0] <= events)
            stored, content = next(earlier, (0, None))
        chances = self._chances[memory]
        if site in self._updates:
            chances = sorted({*chances, *self._updates[site]})
        if load and chances and chances[-1] >= stored:
            self.inputs.word(Word(memory, address, chances[-1]), lane, load)
        changes = self.inputs.changes.get((memory, address), ())
        if event := max((n for n in changes if stored <= n <= events and n in chances), default=0):
            return Content(self.inputs.word(Word(memory, address, event), lane, load) or 0)
        if content is not None:
            return content
        if memory == SCRATCH and address >= self.frame.floor:
            return Content(self.inputs.junk(f"scratch {address} {lane}", False).bits, WORD)
        return Content(self.inputs.word(Word(memory, address, 0), lane, load) or 0)

    def _seen(self, site: Site, mask: int, readers: int, access: Access) -> Content:
        views = self._pending.get(site)
        if views is None:
            return self.settled(site, self.events, access)
        own = views.get(lowest(readers))
        shared = all(lane in views for lane in members(readers))
        if views[_LATEST].written & mask & ~(own.written if own and shared else 0):
            self.race = self.race or "a lane reads a byte that another has stored"
        if not access.masked or (own and own.written & mask and _conflict(views, mask)):
            own = views[_LATEST]  # of lanes that race to store, one wins for all
        if own and not mask & ~own.written:
            return own
        start = self.settled(site, self.events, access)
        return start.under(own) if own else start

    def _cached(self, site: Site, fresh: Content, access: Access) -> Content:
        """Vector stores do not reach the scalar cache, so either word may be read."""
        old = self.settled(site, self._stale[site], access)
        unsure = old.undefined | fresh.undefined | fresh.opaque | old.bits ^ fresh.bits
        hit = self.inputs.junk("a line of the scalar cache", False).bits & 1
        opaque, cause = old.opaque | fresh.opaque, fresh.cause or old.cause
        return Content(old.bits if hit else fresh.bits, unsure, opaque, cause)

    def _groups(self, access: Access, address: Bits, lanes: int) -> list[tuple[int, int]]:
        """Each address, with the lanes that use it. Lanes share no scratch."""
        if type(address) is int and _reached(access, address) != SCRATCH:
            return [(address, lanes)]
        addresses = self.lanes.spread(address).tolist()
        groups: dict[int, int] = {}
        private = []
        for lane in members(lanes):
            start = addresses[lane]
            if _reached(access, start) == SCRATCH:
                private.append((start, 1 << lane))
            else:
                groups[start] = groups.get(start, 0) | 1 << lane
        return [*groups.items(), *private]

    def _pieces(
        self, access: Access, start: int, lanes: int, store: bool, time: int
    ) -> list[tuple[Site, int, int]]:
        """The words under an access, its bits in each, and 32 plus the place of its bit 0."""
        memory = _reached(access, start)
        top = ALL if memory == GLOBAL else WORD
        is_behind = access.space is Space.FLAT and memory != GLOBAL
        if is_behind and (start & WORD) + access.offset + access.value.width // 8 > 1 << 32:
            self.fault = "a flat access runs past the end of its aperture"
        start = start + access.offset & top
        if (start - access.position) % alignment(access):
            self.fault = _MISALIGNED
        elif access.space is Space.GLOBAL and start >> 32 in _BEHIND:
            self.fault = "a global address lies in the aperture of LDS or scratch"
        elif access.space is Space.FLAT and (start >> 32) + 1 in _BEHIND:
            self.fault = "a flat address lies just below an aperture, where nothing is mapped"
        owner = lowest(lanes) if memory == SCRATCH else 0
        shift = 8 * (start & 3)
        mask = ones(access.value.width) << shift
        pieces = [((memory, start & ~3, owner), mask & WORD, shift + 32)]
        if mask >> 32:
            pieces.append(((memory, (start & ~3) + 4 & top, owner), mask >> 32, shift))
        for site, bits, _ in pieces:
            self.touches.append(WordAccess(site, bits, lanes, access, store, time))
        return pieces

    def _gather(self, parts: list[tuple[int, int, int, int]], column: int) -> Bits:
        values = {part[column] for part in parts}
        if len(values) == 1:
            return values.pop()
        words = [0] * self.lanes.size
        for part in parts:
            for lane in members(part[0]):
                words[lane] = part[column]
        return np.array(words, np.uint64)


def _reached(access: Access, base: int) -> str:
    """The memory behind an address. The aperture is picked before the offset is added."""
    if access.space is Space.FLAT:
        return _BEHIND.get(base >> 32, GLOBAL)
    return MEMORY_OF[access.space]


def alignment(access: Access) -> int:
    """What the start of the described bytes is a multiple of. Unsaid, it is the natural size."""
    if len(access.claims) == 1:
        return access.claims[0].align or 1
    natural = access.value.width // 8
    return min([natural, *(claim.align or 1 for claim in access.claims)])


def never_changes(access: Access) -> bool:
    """Does the load claim that nothing outside the wave changes what it reads?"""
    return access.invariant or any(x.invariant or x.unclobbered for x in access.claims)


def _conflict(views: dict[int, Content], mask: int) -> bool:
    latest = views[_LATEST]
    return any(
        (view.bits ^ latest.bits | view.undefined ^ latest.undefined) & view.written & mask
        for view in views.values()
    )
