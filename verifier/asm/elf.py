"""The sections, symbols and relocations of a code object, as llvm-readobj reports them."""

from __future__ import annotations

import json
import re
from bisect import bisect_right
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from verifier.asm.tools import Tools
from verifier.errors import InputError

_EM_AMDGPU = 224
_SHF_ALLOC, _SHF_EXECINSTR = 2, 4
_PROCESSOR = re.compile(r"EF_AMDGPU_MACH_AMDGCN_(\w+)")
_SETTING = re.compile(r"EF_AMDGPU_FEATURE_(SRAMECC|XNACK)_(ON|OFF)_V4")


class Section(NamedTuple):
    number: int
    name: str
    address: int
    content: bytes
    size: int
    code: bool


class ElfSymbol(NamedTuple):
    name: str
    section: int  # 0 if it is undefined
    address: int
    size: int
    kind: str  # Function, Object, Section, None, ...
    local: bool


class Relocation(NamedTuple):
    kind: str  # without `R_AMDGPU_`
    symbol: ElfSymbol
    addend: int


class CodeObject:
    """Until it is linked, every section starts at address 0, so an address needs its section."""

    def __init__(self, path: Path, tools: Tools) -> None:
        self.path = path
        data = path.read_bytes()
        if int.from_bytes(data[18:20], "little") != _EM_AMDGPU:
            cause = (
                "this ELF file is not for AMDGPU; llvm-objdump --offloading extracts those in it"
            )
            raise InputError(cause, tools.file)
        options = ["--elf-output-style=JSON", "-h", "-S", "-s", "--dyn-syms", "-r", str(path)]
        try:
            (report,) = json.loads(tools.run("llvm-readobj", options))
            self._read(report, data)
        except (ValueError, LookupError, TypeError):
            raise InputError("this ELF file is damaged", tools.file) from None

    def _read(self, report: Any, data: bytes) -> None:
        header = report["ElfHeader"]
        self.linked = not header["Type"].startswith("Relocatable")
        flags = " ".join(sorted(flag["Name"] for flag in header["Flags"]["Flags"]))
        named = _PROCESSOR.search(flags)
        settings = [
            f":{x.lower()}{'+' if on == 'ON' else '-'}" for x, on in _SETTING.findall(flags)
        ]
        self.processor = named and named[1].lower().replace("_", "-") + "".join(settings)
        headings = [entry["Section"] for entry in report["Sections"]]
        self.sections = {
            x["Index"]: _section(x, data) for x in headings if x["Flags"]["Value"] & _SHF_ALLOC
        }
        tables = {
            "SHT_SYMTAB": [_symbol(entry["Symbol"]) for entry in report["Symbols"]],
            "SHT_DYNSYM": [_symbol(entry["Symbol"]) for entry in report["DynamicSymbols"]],
        }
        self.symbols: dict[int, list[ElfSymbol]] = defaultdict(list)  # by section, in order
        for symbol in sorted(tables["SHT_SYMTAB"] or tables["SHT_DYNSYM"], key=_by_place):
            if symbol.section in self.sections and symbol.name and symbol.kind != "Section":
                self.symbols[symbol.section].append(symbol)
        self.relocations: dict[tuple[int, int], Relocation] = {}  # by section and address
        for group in report["Relocations"]:
            heading = headings[group["SectionIndex"]]
            if self.linked and heading["Info"]:  # already applied, and only kept for tools
                continue
            for entry in (item["Relocation"] for item in group["Relocs"]):
                symbol = tables[headings[heading["Link"]]["Type"]["Name"]][entry["Symbol"]["Value"]]
                kind = entry["Type"]["Name"].removeprefix("R_AMDGPU_")
                section = self.section_at(entry["Offset"], heading["Info"])
                addend = _signed(entry.get("Addend", self._word(section, entry["Offset"])), 64)
                self.relocations[section, entry["Offset"]] = Relocation(kind, symbol, addend)

    def _word(self, section: int, address: int) -> int:
        """PAL and Mesa keep a relocation's addend in the place that it patches."""
        known = section in self.sections
        return int.from_bytes(self.read(section, address, 4), "little", signed=True) if known else 0

    def read(self, section: int, address: int, size: int) -> bytes:
        start = address - self.sections[section].address
        return self.sections[section].content[start : start + size]

    def section_at(self, address: int, near: int) -> int:
        """The section of an address that was reckoned from one in the section `near`."""
        sections = self.sections.values() if self.linked else ()
        return next((x.number for x in sections if 0 <= address - x.address < x.size), near)

    def name_of(self, section: int, address: int) -> tuple[str, int]:
        """The last symbol at or before an address, or else its section; and the distance."""
        symbols = self.symbols[section]
        if count := bisect_right(symbols, address, key=lambda symbol: symbol.address):
            return symbols[count - 1].name, address - symbols[count - 1].address
        return self.sections[section].name, address - self.sections[section].address


def _signed(value: int, bits: int) -> int:
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def _by_place(symbol: ElfSymbol) -> tuple[int, bool, bool, str]:
    """Of several names for one address, the best comes last."""
    return symbol.address, symbol.kind != "None", not symbol.local, symbol.name


def _section(entry: Any, data: bytes) -> Section:
    stored = entry["Size"] if entry["Type"]["Name"] != "SHT_NOBITS" else 0
    content = data[entry["Offset"] : entry["Offset"] + stored]
    if len(content) < stored:
        raise ValueError("a section lies past the end of the file")
    code = bool(entry["Flags"]["Value"] & _SHF_EXECINSTR)
    name = entry["Name"]["Name"]
    return Section(entry["Index"], name, entry["Address"], content, entry["Size"], code)


def _symbol(entry: Any) -> ElfSymbol:
    return ElfSymbol(
        entry["Name"]["Name"],
        entry["Section"]["Value"],
        entry["Value"],
        entry["Size"],
        entry["Type"]["Name"],
        entry["Binding"]["Name"] == "Local",
    )
