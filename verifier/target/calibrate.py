"""Names the numbers in the output of dump.cpp. A number that nothing pins down stays unnamed."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from verifier.target import landmarks

_COMMON_TYPES = {0: "UNKNOWN", 1: "IMMEDIATE", 2: "REGISTER", 3: "MEMORY", 4: "PCREL"}
_COMMON_TYPES |= {6 + number: f"GENERIC_{number}" for number in range(6)} | {12: "GENERIC_IMM_0"}


class RawOpcode(NamedTuple):
    """An `opcode` row. An operand is its name, type, tie, early-clobber, and class in each mode."""

    defs: int
    flags: list[str]
    target_flags: int
    implicit_defs: list[int]
    implicit_uses: list[int]
    operands: list[list[int]]


Opcodes = Mapping[str, RawOpcode]


def _lines(text: str) -> Iterator[list[str]]:
    return (line.split() for line in text.strip().splitlines())


def operand_names(opcodes: Opcodes) -> dict[int, str]:
    """A landmark that disagrees with another has changed, so none of its names is believed."""
    readings = []
    for name, *names in _lines(landmarks.OPERAND_NAMES):
        if name in opcodes and len(opcodes[name].operands) == len(names):
            numbers = (operand[0] for operand in opcodes[name].operands)
            pairs = {pair for pair in zip(numbers, names, strict=True) if pair[1] != "_"}
            if all(number >= 0 for number, _ in pairs):
                readings.append(pairs)
    while True:
        disputes = [sum(_clash(one, other) for other in readings) for one in readings]
        if not any(disputes):
            return dict(sorted(pair for reading in readings for pair in reading))
        readings = [r for r, count in zip(readings, disputes, strict=True) if count < max(disputes)]


def _clash(one: set[tuple[int, str]], other: set[tuple[int, str]]) -> bool:
    return any((a[0] == b[0]) != (a[1] == b[1]) for a in one for b in other)


def operand_types(opcodes: Opcodes, first_target: int) -> dict[int, str]:
    types = {number: name for number, name in _COMMON_TYPES.items() if number < first_target}
    for name, *places in _lines(landmarks.OPERAND_TYPES):
        seen = {
            operand[1]
            for opcode, _, index in (place.partition(":") for place in places)
            if opcode in opcodes
            for operand in opcodes[opcode].operands[int(index) :][:1]
        }
        if len(seen) == 1 and min(seen) >= first_target:
            types.setdefault(seen.pop(), name)
    return types


def target_flags(opcodes: Opcodes) -> dict[int, str]:
    """Each named bit of TSFlags, as a mask. A bit that two flags fit is given to neither."""
    claims: dict[int, list[str]] = {}
    for name, *words in _lines(landmarks.FLAGS):
        split = words.index("!")
        having = [opcodes[word].target_flags for word in words[:split] if word in opcodes]
        fitting = -1 if having else 0
        for bits in having:
            fitting &= bits
        for word in words[split + 1 :]:
            fitting &= ~opcodes[word].target_flags if word in opcodes else -1
        if fitting.bit_count() == 1:
            claims.setdefault(fitting, []).append(name)
    return {bit: names[0] for bit, names in claims.items() if len(names) == 1}
