"""Where a program keeps its state: in 32-bit words, but for memory."""

from __future__ import annotations

from enum import IntEnum, auto
from functools import lru_cache

import msgspec


class Storage(IntEnum):
    PHYSICAL = auto()  # a unit of a physical register
    VIRTUAL = auto()  # a word of a virtual register, or of an SSA value
    PHI = auto()  # where a predecessor leaves a word for the PHI that defines `register`
    WAVE = auto()  # a scalar that the program cannot name, such as the lanes that a shader owes
    SLOT = auto()  # a word of a spill slot, in each lane
    SCALAR_SLOT = auto()
    MEMORY = auto()
    COUNTER = auto()  # how many events of one channel have happened


class Location(msgspec.Struct, frozen=True, order=True, cache_hash=True, gc=False):
    storage: Storage
    register: str
    word: int = 0

    @property
    def name(self) -> str:
        """As reports show it, and as stored waves name its value at entry."""
        return _NAMES[self.storage - 1].format(self.register, self.word)

    @property
    def is_slot(self) -> bool:
        return self.storage in _SLOTS

    def __str__(self) -> str:
        return self.name


_NAMES = ("{}", "{}:{}", "phi:{}:{}", "wave:{}:{}", "slot:{}:{}", "sslot:{}:{}", "{}", "{}")
_SLOTS = (Storage.SLOT, Storage.SCALAR_SLOT)

PHYSICAL, VIRTUAL = Storage.PHYSICAL, Storage.VIRTUAL


@lru_cache(maxsize=1 << 16)
def location_of(storage: Storage, register: str, word: int = 0) -> Location:
    """Equal locations are mostly one object, which is hashed once."""
    return Location(storage, register, word)


def wave(name: str, word: int = 0) -> Location:
    return location_of(Storage.WAVE, name, word)


def physical(unit: str) -> Location:
    return location_of(PHYSICAL, unit, 0)


SCC = physical("$scc")  # holds 0 or 1
M0, MODE = physical("$m0"), physical("$mode")
EXEC = (physical("$exec_lo"), physical("$exec_hi"))
GLOBAL, LDS, SCRATCH = MEMORIES = tuple(
    Location(Storage.MEMORY, name) for name in ("global", "lds", "scratch")
)
