"""Names the numbers in the output of dump.cpp. A number that nothing pins down stays unnamed.

There are two witnesses. Landmarks are single opcodes whose operands and flags are well known; they
alone name the built-in tables. For a user's build, which may have changed any one of them, all the
opcodes that it shares with the nearest built-in tables vote as well, and a clear vote wins.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from verifier.target import landmarks
from verifier.target.tables import Opcode, Tables

# The share that a number and a name must have of each other's occurrences to win a vote.
_MAJORITY = 0.9

_COMMON_TYPES = {0: "UNKNOWN", 1: "IMMEDIATE", 2: "REGISTER", 3: "MEMORY", 4: "PCREL"}
_COMMON_TYPES |= {6 + number: f"GENERIC_{number}" for number in range(6)} | {12: "GENERIC_IMM_0"}

TARGET_FLAGS = frozenset(line.split()[0] for line in landmarks.FLAGS.strip().splitlines())


class RawOpcode(NamedTuple):
    """An `opcode` row. An operand is its name, type, tie, early-clobber, and class in each mode."""

    defs: int
    flags: list[str]
    target_flags: int
    implicit_defs: list[int]
    implicit_uses: list[int]
    operands: list[list[int]]


Opcodes = Mapping[str, RawOpcode]


class Naming(NamedTuple):
    """What the numbers mean. `flags` has a mask of one TSFlags bit for its key."""

    operands: dict[int, str]
    types: dict[int, str]
    flags: dict[int, str]


def by_landmarks(opcodes: Opcodes, first_target: int) -> Naming:
    return Naming(
        _operand_names(opcodes), _operand_types(opcodes, first_target), _target_flags(opcodes)
    )


def twins(opcodes: Opcodes, reference: Tables) -> dict[str, Opcode]:
    """The opcodes that `reference` has too, with registers in the same places."""
    found = {}
    for name, raw in opcodes.items():
        twin = reference.opcode(name)
        if twin is not None and twin.defs == raw.defs:
            places = [operand.register_class is not None for operand in twin.operands]
            if places == [operand[4] >= 0 for operand in raw.operands]:
                found[name] = twin
    return found


def by_vote(opcodes: Opcodes, known: Mapping[str, Opcode]) -> Naming:
    names: Counter[tuple[int, str]] = Counter()
    types: Counter[tuple[int, str]] = Counter()
    kinds: Counter[tuple[int, frozenset[str]]] = Counter()
    for name, twin in known.items():
        raw = opcodes[name]
        kinds[raw.target_flags, twin.flags & TARGET_FLAGS] += 1
        for numbers, operand in zip(raw.operands, twin.operands, strict=True):
            types[numbers[1], operand.type] += 1
            if operand.name and numbers[0] >= 0:
                names[numbers[0], operand.name] += 1
    return Naming(_winners(names), _winners(types), _flag_winners(kinds))


def _winners(votes: Counter[tuple[int, str]]) -> dict[int, str]:
    totals: Counter[int | str] = Counter()
    for pair, count in votes.items():
        totals.update(dict.fromkeys(pair, count))
    return {
        number: name
        for (number, name), count in votes.items()
        if count >= _MAJORITY * max(totals[number], totals[name])
    }


def _flag_winners(kinds: Counter[tuple[int, frozenset[str]]]) -> dict[int, str]:
    """Flags overlap, so each must also fit one bit better than any other, and the bit it."""
    totals: Counter[int | str] = Counter()
    both: Counter[tuple[int, str]] = Counter()
    for (value, flags), count in kinds.items():
        bits = [1 << place for place in range(64) if value >> place & 1]
        totals.update(dict.fromkeys([*bits, *flags], count))
        both.update({(bit, flag): count for bit in bits for flag in flags})
    fit = {(b, f): count / (totals[b] + totals[f] - count) for (b, f), count in both.items()}
    close = {pair: share for pair, share in sorted(fit.items()) if share >= _MAJORITY}
    return {
        bit: flag
        for (bit, flag), share in close.items()
        if all(share > rival for (b, f), rival in close.items() if (b == bit) != (f == flag))
    }


def overruled(weaker: Naming, stronger: Naming) -> Naming:
    """`stronger`, with whatever `weaker` says of other numbers and other names."""
    return Naming(
        *(
            {number: name for number, name in weak.items() if name not in strong.values()} | strong
            for weak, strong in zip(weaker, stronger, strict=True)
        )
    )


def _lines(text: str) -> Iterator[list[str]]:
    return (line.split() for line in text.strip().splitlines())


def _operand_names(opcodes: Opcodes) -> dict[int, str]:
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


def _operand_types(opcodes: Opcodes, first_target: int) -> dict[int, str]:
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
    if "REG_IMM_V2BF16" not in types.values():  # up to LLVM 18, bf16 operands are integers
        return {number: name.replace("V2BF16", "V2INT16") for number, name in types.items()}
    return types


def _target_flags(opcodes: Opcodes) -> dict[int, str]:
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
