"""The inputs of one run, as data."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from verifier.errors import InputError

VERSION = 1

GLOBAL, LDS, SCRATCH = "global", "lds", "scratch"

# The high word of a flat pointer into each memory but the global one.
APERTURES = {LDS: 0x7D0000, SCRATCH: 0x7E0000}

# One number for the whole wave, or one for each lane that is named. The others hold 0.
Entry = int | dict[int, int]


class Variable(NamedTuple):
    name: str


class Word(NamedTuple):
    """Four aligned bytes, as they are at entry or as the environment leaves them at an event."""

    memory: str
    address: int
    event: int  # 0 at entry, n after the n-th synchronising event


class Answer(NamedTuple):
    """What an event gives back."""

    channel: str
    event: int
    result: int


# No channel has the name of a memory, so keys of different kinds are never equal.
Key = Variable | Word | Answer


@dataclass(frozen=True, slots=True)
class Wave:
    """An input that `entries` lacks is 0, and a word that it does not change stays as it was."""

    size: int
    exec: int
    entries: dict[Key, Entry] = field(default_factory=dict)
    seed: int = 0  # of what stands in undefined bits
    fill: int | None = None  # a constant for them instead

    def with_entries(self, entries: dict[Key, Entry]) -> Wave:
        return replace(self, entries=entries)


def to_json(wave: Wave) -> dict[str, Any]:
    """Numbers are hexadecimal text, since not every reader of JSON keeps 64 bits."""
    data: dict[str, Any] = {"version": VERSION, "size": wave.size, "exec": hex(wave.exec)}
    data |= {"seed": wave.seed, "fill": None if wave.fill is None else hex(wave.fill)}
    data |= {"values": {}, "memory": [], "results": []}
    for key, entry in wave.entries.items():
        text = hex(entry) if isinstance(entry, int) else {str(n): hex(x) for n, x in entry.items()}
        if isinstance(key, Variable):
            data["values"][key.name] = text
        elif isinstance(key, Word):
            data["memory"].append([key.memory, hex(key.address), key.event, text])
        else:
            data["results"].append([key.channel, key.event, key.result, text])
    return data


def from_json(data: dict[str, Any]) -> Wave:
    try:
        if data["version"] != VERSION:
            raise InputError(f"the wave has version {data['version']}; this reads {VERSION}")
        size = int(data["size"])
        entries: dict[Key, Entry] = {}
        for name, text in data["values"].items():
            entries[Variable(name)] = _entry(text, size)
        for memory, address, event, text in data["memory"]:
            entries[Word(str(memory), _number(address), int(event))] = _entry(text, size)
        for channel, event, result, text in data["results"]:
            entries[Answer(str(channel), int(event), int(result))] = _entry(text, size)
        fill = None if data["fill"] is None else _number(data["fill"])
        wave = Wave(size, _number(data["exec"]), entries, int(data["seed"]), fill)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"the wave is malformed ({type(error).__name__}: {error})") from error
    if size not in (32, 64) or not 0 < wave.exec < 1 << size:
        raise InputError("the wave needs 32 or 64 lanes, and an EXEC with some of them on")
    return wave


def _number(text: str) -> int:
    number = int(text, 0)
    if not 0 <= number < 1 << 64:
        raise ValueError(f"{text} does not fit in 64 bits")
    return number


def _entry(text: str | dict[str, str], size: int) -> Entry:
    if isinstance(text, str):
        return _number(text)
    entry = {int(lane): _number(value) for lane, value in text.items()}
    if not all(0 <= lane < size for lane in entry):
        raise ValueError("it names a lane that the wave lacks")
    return entry
