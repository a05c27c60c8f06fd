"""Makes a table file from an LLVM install or build tree."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from verifier.errors import InputError
from verifier.target import calibrate, registers
from verifier.target.calibrate import RawOpcode
from verifier.target.tables import FIRST_FOR_ASSEMBLY, FORMAT, NEWEST, Tables, bundled, encode
from verifier.target.toolchain import Toolchain

# How many of a mask's registers are kept to recognise it by. The debug form prints 32.
_MASK_PREFIX = 64


def generate_tables(llvm_dir: str, out: str) -> None:
    """Reads the AMDGPU tables of the LLVM in `llvm_dir` and writes them to the file `out`."""
    toolchain = Toolchain(llvm_dir)
    if not Path(out).parent.is_dir():
        raise InputError("cannot write the tables: no such folder", out)
    content = encode(build_entries(toolchain.dump(), bundled(min(toolchain.major, NEWEST))))
    try:
        Path(out).write_bytes(content)
    except OSError as error:
        raise InputError(f"cannot write the tables: {error.strerror}", out) from error


def build_entries(dump: str, reference: Tables | None) -> dict[str, object]:
    """The entries of a table file, from the output of dump.cpp.

    `reference` helps to name its numbers. Without one the result depends on the dump alone.
    """
    return _TableBuilder(dump, reference).entries


class _TableBuilder:
    def __init__(self, dump: str, reference: Tables | None) -> None:
        self.rows: dict[str, list[Any]] = defaultdict(list)
        for line in dump.splitlines():
            kind, *fields = json.loads(line)
            self.rows[kind].append(fields)
        self.entries: dict[str, object] = {}
        self.numbers: dict[str, dict[str, int]] = defaultdict(dict)
        self.registers = ["$noreg", *(f"${n.lower()}" for n in self.rows["registers"][0][1:])]
        self.classes = [row[0].lower() for row in self.rows["class"]]
        self.opcodes = {row[0]: RawOpcode(*row[1:]) for row in self.rows["opcode"]}
        release, first_target = self.rows["llvm"][0]
        self.twins = calibrate.twins(self.opcodes, reference) if reference else {}
        self.naming = calibrate.overruled(
            calibrate.by_landmarks(self.opcodes, first_target),
            calibrate.by_vote(self.opcodes, self.twins),
        )
        # What could not be read is taken from the twin, opcode by opcode, and the tables say so.
        twin_flags = frozenset().union(*(twin.flags for twin in self.twins.values()))
        self.lost_flags = twin_flags & calibrate.TARGET_FLAGS - set(self.naming.flags.values())
        self._add_registers()
        self._add_masks()
        self._add_opcodes(self._add_processors())
        if int(release.partition(".")[0]) >= FIRST_FOR_ASSEMBLY:
            self._add_pseudos()
        self.entries["about"] = {"format": FORMAT, "llvm": release, "notes": self._notes()}

    def _notes(self) -> list[str]:
        lost = [] if self.naming.operands else ["operand names (they need the static libraries)"]
        lost += [f"the flag {flag}" for flag in sorted(self.lost_flags)]
        if not lost:
            return []
        return [f"not read from this LLVM, so known for older opcodes only: {', '.join(lost)}"]

    def _share(self, kind: str, value: object) -> int:
        """The number of an entry that many others refer to."""
        numbers = self.numbers[kind]
        number = numbers.setdefault(repr(value), len(numbers))
        self.entries[f"{kind} {number}"] = value
        return number

    def _add_registers(self) -> None:
        self.entries["registers"] = _members(self.registers)
        for name, bits, allocatable, numbers in self.rows["class"]:
            members = [self.registers[number] for number in numbers]
            # vreg_1 has no members. It stands for a value in each lane.
            banks = sorted({registers.bank(member) for member in members}) or ["vgpr"]
            self.entries[f"class {name.lower()}"] = [
                bits,
                bool(allocatable),
                banks,
                *_members(members),
            ]
        for name, offset, size, lanes in self.rows["subregister"]:
            # TableGen's own composite indexes have no single range, and say so with 0xffff or -1.
            if offset < 0xFFFF and size < 0xFFFF:
                self.entries[f"subregister {name.lower()}"] = [offset, size, lanes]

    def _add_masks(self) -> None:
        for name, numbers in self.rows["mask"]:
            kept = [self.registers[number] for number in numbers]
            self.entries[f"mask {name.lower()}"] = {
                "count": len(kept),
                "first": kept[:_MASK_PREFIX],
                "units": " ".join(r for r in kept if registers.units(r) == (r,)),
            }

    def _add_processors(self) -> list[str]:
        """Returns the encoding digits of each family of processors."""
        implies = dict(self.rows["feature"])
        for name in implies:
            self.entries[f"feature {name}"] = sorted(_closure(name, implies))
        families: dict[str, int] = {}
        for name, features, digits, *modes in self.rows["processor"]:
            family = families.setdefault(digits, len(families)) if digits else None
            entry = {"features": features, "family": family, "modes": modes}
            self.entries[f"processor {name}"] = entry
        return list(families)

    def _add_opcodes(self, families: list[str]) -> None:
        for number, (name, raw) in enumerate(self.opcodes.items()):
            twin = self.twins.get(name)
            flags = [flag for bit, flag in self.naming.flags.items() if raw.target_flags & bit]
            flags += [*raw.flags, *(twin.flags & self.lost_flags if twin else ())]
            names = [self.naming.operands.get(operand[0]) for operand in raw.operands]
            if twin and not self.naming.operands:
                names = [operand.name for operand in twin.operands]
            shape = [
                raw.defs,
                self._share("flags", sorted(flags)),
                [self.registers[register] for register in raw.implicit_defs],
                [self.registers[register] for register in raw.implicit_uses],
                list(map(self._operand, names, raw.operands)),
            ]
            self.entries[f"opcode {name}"] = [
                self._share("shape", shape),
                self._share("encodings", "".join(digits[number] for digits in families)),
            ]

    def _add_pseudos(self) -> None:
        names = list(self.opcodes)
        pseudos = defaultdict(list)
        for pseudo, real in self.rows["lowered"]:
            pseudos[f"pseudos {names[real]}"].append(names[pseudo])
        self.entries.update(pseudos)

    def _operand(self, name: str | None, raw: list[int]) -> int:
        _, kind, tied_to, early_clobber, *numbers = raw
        classes = [self.classes[number] if number >= 0 else None for number in numbers]
        operand = [
            name,
            self.naming.types.get(kind, "UNKNOWN"),
            tied_to if tied_to >= 0 else None,
            bool(early_clobber),
            classes if len(set(classes)) > 1 else classes[:1],
        ]
        return self._share("operand", operand)


def _closure(feature: str, implies: Mapping[str, list[str]]) -> set[str]:
    return {f for direct in implies[feature] for f in (direct, *_closure(direct, implies))}


def _members(names: Iterable[str]) -> tuple[dict[str, str], list[str]]:
    """Registers in the form of `RegisterClass.numbered` and `.special`."""
    numbered: dict[str, int] = defaultdict(int)
    special = []
    for name in names:
        if place := registers.family(name):
            numbered[place[0]] |= 1 << place[1]
        else:
            special.append(name)
    return {kind: f"{starts:x}" for kind, starts in numbered.items()}, sorted(special)
