"""Addresses in code, by name: relocations, and constants that are added to the program counter.

A linked file has only a number where an object file has a relocation, and that number changes
whenever code moves. Both become the operand that llc has in MIR: a symbol, with an offset that
counts from the literal's own place.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from verifier.asm.elf import CodeObject, Relocation
from verifier.errors import Undecided
from verifier.mir.model import Imm, Instruction, Reg, Symbol
from verifier.target import registers

_FLAGS = {
    "ABS32": "amdgpu-abs32-lo",
    "ABS32_LO": "amdgpu-abs32-lo",
    "ABS32_HI": "amdgpu-abs32-hi",
    "REL32": "amdgpu-rel32-lo",
    "REL32_LO": "amdgpu-rel32-lo",
    "REL32_HI": "amdgpu-rel32-hi",
    "GOTPCREL32_LO": "amdgpu-gotprel32-lo",
    "GOTPCREL32_HI": "amdgpu-gotprel32-hi",
}
_PRINTED_LITERAL = re.compile(r"lit\(\w+\)|(?<=, )-?(?:0x)?[0-9a-f]+$")


@dataclass(slots=True)
class Located:
    """An instruction at its place in a section."""

    instruction: Instruction
    address: int
    size: int
    line: int
    literal: int | None = None  # the operand that a relocation may patch

    @property
    def end(self) -> int:
        return self.address + self.size


class Computed(NamedTuple):
    """`s_getpc_b64`, `s_add_u32` and `s_addc_u32`, which leave an address in a register pair."""

    parts: tuple[int, int, int]  # their indexes
    pair: str
    place: tuple[int, int] | None  # the section and address, if they are in this file


def name_addresses(body: Sequence[Located], section: int, code: CodeObject) -> list[Computed]:
    """Puts symbols into the instructions of a function, and says which addresses it computes."""
    computed, counters = [], {}
    for pair, first, low, high in _sequences(body):
        counter = counters[low] = counters[high] = body[first].end
        if relocation := code.relocations.get((section, body[low].address + 4)):
            place = _place(relocation, body[low].address + 4 - counter, code)
        else:
            place = _name_constant(body[low], body[high], counter, section, code)
        computed.append(Computed((first, low, high), pair, place))
    for index, item in enumerate(body):
        for address in range(item.address, item.end, 4) if code.relocations else ():
            if relocation := code.relocations.get((section, address)):
                _relocate(item, address, relocation, counters.get(index, address), code)
    return computed


def writes(instruction: Instruction, name: str) -> bool:
    """Does it write any part of this register?"""
    units = set(registers.units(name))
    return any(x.is_def and units & set(registers.units(x.name)) for x in instruction.registers())


def _sequences(body: Sequence[Located]) -> Iterator[tuple[str, int, int, int]]:
    for first, item in enumerate(body):
        if item.instruction.opcode == "S_GETPC_B64":
            pair = next(item.instruction.registers()).name
            if additions := _additions(body, first, pair):
                yield pair, first, *additions


def _additions(body: Sequence[Located], first: int, pair: str) -> tuple[int, int] | None:
    halves = registers.units(pair)
    wanted = list(zip(("S_ADD_U32", "S_ADDC_U32"), halves, strict=False))
    found: list[int] = []
    for index in range(first + 1, len(body) if len(halves) == 2 else 0):
        instruction = body[index].instruction
        names = [x.name if isinstance(x, Reg) else None for x in instruction.operands[:3]]
        opcode, half = wanted[len(found)]
        if instruction.opcode == opcode and names == [half, half, None]:
            if found:
                return found[0], index
            found.append(index)
        elif instruction.opcode == "S_SEXT_I32_I16" and names == [halves[1]] * 2 and not found:
            continue  # gfx12 gives a counter of 48 bits
        elif writes(instruction, pair) or (found and writes(instruction, "$scc")):
            return None
    return None


def _place(relocation: Relocation, distance: int, code: CodeObject) -> tuple[int, int] | None:
    symbol = relocation.symbol
    if symbol.section not in code.sections or not relocation.kind.startswith("REL"):
        return None
    return symbol.section, symbol.address + relocation.addend - distance


def _name_constant(
    low: Located, high: Located, counter: int, section: int, code: CodeObject
) -> tuple[int, int]:
    words = [x.instruction.operands[2] for x in (low, high)]
    distance = sum(
        (word.value << 32 if n else word.value & 0xFFFFFFFF)
        for n, word in enumerate(words)
        if isinstance(word, Imm)
    )
    address = counter + distance
    section = code.section_at(address, section)
    (name, offset), kind = code.name_of(section, address), "rel32"
    entry = code.relocations.get((section, address))
    if entry and entry.symbol.name and not entry.addend and code.sections[section].name == ".got":
        name, offset, kind = entry.symbol.name, 0, "gotprel32"
    for item, half in ((low, "lo"), (high, "hi")):
        symbol = Symbol(_global(name), f"amdgpu-{kind}-{half}", offset + item.address + 4 - counter)
        _put(item, 2, symbol)
    return section, address


def _relocate(
    item: Located, address: int, relocation: Relocation, counter: int, code: CodeObject
) -> None:
    if relocation.kind not in _FLAGS or item.literal is None or address != item.end - 4:
        text = item.instruction.text
        raise Undecided(f"the relocation {relocation.kind} in `{text}` is not understood")
    name, offset = relocation.symbol.name, relocation.addend
    symbol = relocation.symbol
    if symbol.kind == "Section" and symbol.section in code.sections:  # in place of a local name
        distance = address - counter if relocation.kind.startswith("REL") else 0
        name, offset = code.name_of(symbol.section, symbol.address + offset - distance)
        offset += distance
    _put(item, item.literal, Symbol(_global(name), _FLAGS[relocation.kind], offset))


def _global(name: str) -> str:
    if re.fullmatch(r"[-a-zA-Z$._][-a-zA-Z$._0-9]*", name):
        return f"@{name}"
    return f"@{quoted(name)}"


def quoted(name: str) -> str:
    """Any name as LLVM IR quotes it."""
    return '"' + re.sub(r"[^ !#-\[\]-~]", lambda m: "\\" + m[0].encode().hex("\\"), name) + '"'


def _put(item: Located, index: int, symbol: Symbol) -> None:
    old = item.instruction
    kind = symbol.target_flags.removeprefix("amdgpu-").replace("gotp", "gotpc").replace("-", "@")
    spelled = f"{symbol.text[1:]}@{kind}" + (f"{symbol.offset:+}" if symbol.offset else "")
    item.instruction = replace(
        old,
        operands=(*old.operands[:index], symbol, *old.operands[index + 1 :]),
        text=_PRINTED_LITERAL.sub(lambda _: spelled, old.text, count=1),
    )
