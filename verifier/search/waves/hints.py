"""Waves from a solver's model, which speaks of one lane or a few."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from verifier.interp.memory import MEMORY_OF
from verifier.interp.wave import Answer, Entry, Key, Variable, Wave, Word
from verifier.program.effect import Space


def waves_from(hint: Mapping[str, Any], size: int) -> Iterator[Wave]:
    """The model as it is, with all lanes copying its lane, and with only its lanes active."""
    lane = hint.get("lane", 0) % size
    entries = _entries(hint, size)
    named = {lane}.union(*(entry for entry in entries.values() if isinstance(entry, dict)))
    copied: dict[Key, Entry] = {
        key: entry
        if isinstance(entry, int)
        else dict.fromkeys(range(size), entry.get(lane, 0)) | entry
        for key, entry in entries.items()
    }
    full = (1 << size) - 1
    given = hint.get("exec", 0) & full or 1 << lane
    masks = (given, given & sum(1 << n for n in named), 1 << lane, full)
    for mask in dict.fromkeys(filter(None, masks)):
        yield Wave(size, mask, dict(entries))
        if copied != entries:
            yield Wave(size, mask, dict(copied))


def _entries(hint: Mapping[str, Any], size: int) -> dict[Key, Entry]:
    def entry(value: int | Mapping[int, int]) -> Entry:
        return value if isinstance(value, int) else {n % size: x for n, x in value.items()}

    entries: dict[Key, Entry] = {}
    for name, value in hint.get("values", {}).items():
        entries[Variable(str(name))] = entry(value)
    words: dict[Key, int] = {}
    for space, address, count, word in hint.get("memory", ()):
        for index in range(count):
            key = Word(MEMORY_OF[Space(space)], address + index & ~3, 0)
            shift = 8 * (address + index & 3)
            words[key] = words.get(key, 0) & ~(0xFF << shift) | (word >> 8 * index & 0xFF) << shift
    for (channel, event, result), value in hint.get("results", {}).items():
        entries[Answer(channel, event, result)] = entry(value)
    return entries | words
