"""What the pseudocode says that a sample writes.

The pseudocode gives the core operation. Lane masking, source modifiers and SDWA are added here,
from the manuals' prose.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bench.evidence.pcode.machine import Machine
from bench.evidence.pcode.numbers import Number, integer, truth
from bench.evidence.pcode.operands import ABS, NEG, OP_SEL, OP_SEL_HI, SEXT, Place, Sample

_FIELDS = ((0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32))
_SOURCES = ("src0", "src1", "src2")


@dataclass
class Expected:
    """What one run of the pseudocode was given, and the bits that it fixes in each cell."""

    lane: int | None  # None for a run that stands for the whole wave
    given: dict[str, Any]
    machine: Machine  # as the run left it
    words: list[tuple[str, int, int, int]] = field(default_factory=list)  # cell, lane, bits, mask

    def put(self, place: Place, lane: int, bits: int, mask: int) -> None:
        for index, cell in enumerate(place.cells):
            parts = (x << place.shift >> 32 * index & 0xFFFFFFFF for x in (bits & mask, mask))
            self.words.append((cell, lane, *parts))


def _fixed(name: str, size: int) -> Place:
    return Place(name, (f"{name}_lo", f"{name}_hi")[: size // 32], size)


def _source(sample: Sample, name: str, lane: int, text: str) -> Number:
    place, opcode = sample.place(name), sample.opcode
    bits, modifiers = sample.read(place, lane), sample.controls.get(f"{name}_modifiers", 0)
    if f"{name}_sel" in sample.controls:
        low, width = _FIELDS[sample.controls[f"{name}_sel"]]
        bits = integer(bits >> low, width, "i" if modifiers & SEXT else "u").value & 0xFFFFFFFF
    if opcode.name.startswith("V_PK_") and "VOP3P" in opcode.flags and "MOV" not in opcode.name:
        half = place.bits // 2
        low, high = (integer(bits >> half * bool(modifiers & x), half) for x in (OP_SEL, OP_SEL_HI))
        bits = low.bits ^ bool(modifiers & NEG) << half - 1
        bits |= (high.bits ^ bool(modifiers & ABS) << half - 1) << half
    elif modifiers & (NEG | ABS) and sample.is_float(name):
        typed = re.search(rf"S{name[-1]}\.[fb](\d+)", text)
        sign = 1 << int(typed[1] if typed else 32) - 1
        if "MIX" in opcode.name and modifiers & OP_SEL_HI:
            sign = 0x80008000
        bits = bits & ~(sign if modifiers & ABS else 0) ^ (sign if modifiers & NEG else 0)
    return Number(bits, place.bits)


def _variables(sample: Sample, lane: int, text: str, ieee: bool) -> dict[str, Any]:
    controls, places = sample.controls, sample.places
    present = [name for name in _SOURCES if sample.place(name)]
    given: dict[str, Any] = {f"S{x[-1]}": _source(sample, x, lane, text) for x in present}
    if 0 in places:
        first = Number(sample.read(places[0], lane), places[0].bits)
        given.setdefault("D0" if sample.opcode.defs else "S0", first)
    if sample.opcode.defs and "S0" not in given and len(places) > 1:
        given["S0"] = Number(sample.read(places[1], lane), places[1].bits)
    for name in ("imm", "simm16"):
        if name in controls:
            given["SIMM16"] = given["SIMM32"] = integer(controls[name], 32, "u")
    if "simm16" in controls:
        given["S0" if sample.opcode.defs else "S1"] = given["SIMM16"]
    carry = sample.place("src2")
    given["VCC"] = Number(sample.read(carry, 0) if carry and not carry.vector else sample.vcc, 64)
    for name, bit in (("OPSEL", OP_SEL), ("OPSEL_HI", OP_SEL_HI), ("NEG", NEG)):
        marks = (bool(controls.get(f"{x}_modifiers", 0) & bit) for x in _SOURCES)
        given[name] = Number(sum(mark << index for index, mark in enumerate(marks)), 4)
    table = controls.get("bitop3", 0)
    fields = {"OMOD": table >> 6, "ABS": table >> 3 & 7, "NEG": table & 7}
    return given | {
        "S": {index: given.get(f"S{index}") for index in range(3)},
        "INST": {name: Number(bits, 3) for name, bits in fields.items()},
        "EXEC": Number(sample.exec, 64),
        "SCC": truth(sample.scc),
        "laneId": integer(lane),
        "WAVE32": truth(sample.size == 32),
        "wave32": truth(sample.size == 32),
        "WAVE64": truth(sample.size == 64),
        "WAVE_MODE": {"IEEE": truth(ieee)},
    }


def expectations(
    sample: Sample, library: Mapping[str, str], name: str, ieee: bool, lanes: list[int]
) -> list[Expected]:
    """For a lane-wise instruction, only in these lanes."""
    text = library[name]
    if "SALU" in sample.opcode.flags or "VGPR[" in text:
        return [_whole_wave(sample, library, name, _variables(sample, 0, text, ieee))]
    return [_one_lane(sample, library, name, _variables(sample, x, text, ieee), x) for x in lanes]


def _whole_wave(
    sample: Sample, library: Mapping[str, str], name: str, given: dict[str, Any]
) -> Expected:
    result, lanes = sample.places[0], range(sample.size)
    registers = {"SRC0": sample.place("src0") or result, "VDST": result}
    registers["SRC1"] = sample.place("src1") or result
    given |= {key: integer(index) for index, key in enumerate(registers)}
    given["VGPR"] = {}
    for lane in lanes if "VGPR[" in library[name] else ():
        words = (Number(sample.read(place, lane), 32) for place in registers.values())
        given["VGPR"][lane] = dict(enumerate(words))
    machine = Machine(library, given).run(name)
    after, expected = machine.variables, Expected(None, given, machine)
    expected.words.append(("$scc", 0, after["SCC"].bits & 1, 0xFFFFFFFF))
    expected.put(_fixed("$exec", sample.size), 0, after["EXEC"].bits, -1)
    if result.vector:
        for lane in lanes:
            expected.put(result, lane, after["VGPR"][lane][1].bits, -1)
    elif sample.opcode.defs:
        half = machine.written["D0"] == 0xFFFF
        expected.put(result, 0, after["D0"].bits, 0xFFFF if half else -1)
    return expected


def _one_lane(
    sample: Sample, library: Mapping[str, str], name: str, given: dict[str, Any], lane: int
) -> Expected:
    machine = Machine(library, given).run(name)
    after, written = machine.variables, machine.written
    expected, active = Expected(lane, given, machine), sample.exec >> lane & 1
    mask, result = sample.place("sdst") or _fixed("$vcc", sample.size), sample.place("vdst")
    outputs = {"EXEC": _fixed("$exec", sample.size), "VCC": mask, "D1": mask}
    for output, place in (outputs if result else outputs | {"D0": mask}).items():
        if written[output]:
            bit = after[output].bits >> (0 if output == "D1" else lane) & active
            expected.put(place, 0, bit << lane, 1 << lane)
    if result and not active:
        expected.put(result, lane, given["D0"].bits, (1 << result.bits) - 1)
    elif result:
        output = "D0" if written["D0"] else "D"
        known = written[output] & (1 << result.bits) - 1
        expected.put(result, lane, *_placed(sample, after[output].bits, known, given["D0"].bits))
    return expected


def _placed(sample: Sample, bits: int, known: int, old: int) -> tuple[int, int]:
    """The destination's bits under SDWA, and which of them are known."""
    if "dst_sel" not in sample.controls:
        return bits, known
    low, width = _FIELDS[sample.controls["dst_sel"]]
    unused, inside = sample.controls["dst_unused"], (1 << width) - 1 << low
    bits = integer(bits, width, "i" if unused == 1 else "u").value << low
    return bits | (old & ~inside if unused == 2 else 0), known << low & inside | ~inside
