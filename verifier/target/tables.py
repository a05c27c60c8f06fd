"""The opcode, register and processor tables of one LLVM.

A table file is gzip-compressed text: sorted lines of `key<TAB>JSON`. A lookup is a binary search
that decodes one line, so opening the 47,000 opcodes of a release costs only the decompression.
docs/targets.md lists the keys.
"""

from __future__ import annotations

import gzip
import json
import os
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from verifier.errors import InputError
from verifier.target.registers import family

FORMAT = 1
VERSIONS = tuple(range(15, 23))
NEWEST = VERSIONS[-1]
FIRST_FOR_ASSEMBLY = 22  # an older llvm-mc does not print the names of an instruction's registers


@dataclass(frozen=True, slots=True)
class OperandInfo:
    name: str | None
    register_class: str | None
    type: str  # LLVM's operand type without `OPERAND_`; UNKNOWN promises nothing
    tied_to: int | None = None  # on a use: the index of its def
    early_clobber: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Opcode:
    """`operands` are the explicit ones, of which the first `defs` are written."""

    name: str
    operands: tuple[OperandInfo, ...]
    defs: int
    index: Mapping[str, int]
    implicit_defs: tuple[str, ...]
    implicit_uses: tuple[str, ...]
    flags: frozenset[str]


@dataclass(frozen=True, slots=True, eq=False)
class RegisterClass:
    """Numbered members are a bit set of first numbers for each `registers.family`."""

    name: str
    bits: int
    allocatable: bool
    banks: frozenset[str]
    numbered: Mapping[str, int] = field(repr=False)
    special: frozenset[str] = field(repr=False)

    def contains(self, physical: str) -> bool:
        place = family(physical)
        if place is None:
            return physical in self.special
        return bool(self.numbered.get(place[0], 0) >> place[1] & 1)

    def includes(self, other: RegisterClass) -> bool:
        """Is every member of `other` one of ours?"""
        return other.special <= self.special and not any(
            starts & ~self.numbered.get(kind, 0) for kind, starts in other.numbered.items()
        )


class Tables:
    """One table file. `llvm` is the major version and `release` the full one."""

    def __init__(self, path: str) -> None:
        try:
            with open(path, "rb") as file:
                self._text = gzip.decompress(file.read())
            about = self.get("about")
            if about["format"] != FORMAT:
                cause = f"has table format {about['format']}, not {FORMAT}"
                raise InputError(f"{cause}: run `waveproof tables` again", path)
            self.release: str = about["llvm"]
            self.llvm = int(self.release.partition(".")[0])
            self.notes: tuple[str, ...] = tuple(about["notes"])
        except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, TypeError, KeyError) as error:
            raise InputError("is not a table file from `waveproof tables`", path) from error
        except OSError as error:
            raise InputError(f"cannot read the tables: {error.strerror}", path) from error

    def _seek(self, key: bytes) -> int:
        """Where the first line that does not sort before `key` starts."""
        text = self._text
        low, high = 0, len(text)
        while low < high:
            start = text.rfind(b"\n", 0, (low + high) // 2) + 1
            if text[start : start + len(key)] < key:
                low = text.index(b"\n", start) + 1
            else:
                high = start
        return low

    def get(self, key: str) -> Any:
        """The value of a key, or None."""
        prefix = key.encode(errors="replace") + b"\t"
        start = self._seek(prefix)
        if not self._text.startswith(prefix, start):
            return None
        return json.loads(self._text[start + len(prefix) : self._text.index(b"\n", start)])

    def names(self, kind: str) -> Iterator[str]:
        """Every name of one kind (`opcode`, `class`, `processor`, `mask`, ...), sorted."""
        prefix = f"{kind} ".encode()
        start = self._seek(prefix)
        while self._text.startswith(prefix, start):
            yield self._text[start + len(prefix) : self._text.index(b"\t", start)].decode()
            start = self._text.index(b"\n", start) + 1

    def opcode(self, name: str, mode: int = 0) -> Opcode | None:
        """The opcode, with the operand classes of one hardware mode."""
        entry = self.get(f"opcode {name}")
        if entry is None:
            return None
        defs, flags, implicit_defs, implicit_uses, numbers = self.get(f"shape {entry[0]}")
        operands = tuple(_operand(self, number, mode) for number in numbers)
        return Opcode(
            name,
            operands,
            defs,
            {operand.name: at for at, operand in enumerate(operands) if operand.name},
            tuple(implicit_defs),
            tuple(implicit_uses),
            frozenset(self.get(f"flags {flags}")),
        )

    def register_class(self, name: str) -> RegisterClass | None:
        entry = self.get(f"class {name}")
        if entry is None:
            return None
        bits, allocatable, banks, numbered, special = entry
        starts = {kind: int(digits, 16) for kind, digits in numbered.items()}
        return RegisterClass(name, bits, allocatable, frozenset(banks), starts, frozenset(special))


@cache
def _operand(tables: Tables, number: int, mode: int) -> OperandInfo:
    name, kind, tied_to, early_clobber, classes = tables.get(f"operand {number}")
    return OperandInfo(name, classes[mode % len(classes)], kind, tied_to, early_clobber)


def bundled_path(llvm: int) -> str:
    return os.path.join(os.path.dirname(__file__), "data", f"llvm-{llvm}.tables.gz")


@cache
def bundled(llvm: int) -> Tables:
    """The tables that ship with waveproof, for a version in VERSIONS."""
    return Tables(bundled_path(llvm))


def encode(entries: Mapping[str, object]) -> bytes:
    """The content of a table file. Equal entries give equal bytes."""
    lines = sorted(
        f"{key}\t{json.dumps(value, separators=(',', ':'), sort_keys=True)}\n".encode()
        for key, value in entries.items()
    )
    return gzip.compress(b"".join(lines), mtime=0)
