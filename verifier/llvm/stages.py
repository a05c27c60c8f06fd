"""Functions as unparsed text, which is cheap to hand to a worker, to hash and to store."""

from __future__ import annotations

import codecs
import re
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from verifier.errors import InputError

_SLOT_INDEX = re.compile(rb"\n(?:\d+B)?\t")
_DIAGNOSTIC = re.compile(rb"(?m)^(?:[^\s;#][^\n]*?: )?(?:warning|remark|note|error): .*")


@dataclass(frozen=True, slots=True)
class LogSpan:
    """Bytes of a log, left on disk until they are needed."""

    path: str
    start: int
    end: int
    written: int = 0  # the file's time, since spans are keys of caches and files get rewritten

    def read(self) -> str:
        try:
            with open(self.path, "rb") as file:
                file.seek(self.start)
                data = file.read(self.end - self.start)
        except OSError as error:
            raise InputError(error.strerror or str(error), self.path) from error
        data = without_slot_indexes(data.replace(b"\r\n", b"\n"))
        if any(word in data for word in (b"warning: ", b"remark: ", b"note: ", b"error: ")):
            data = _DIAGNOSTIC.sub(b"", data)
        return data.decode(errors="replace")


def read_text(path: str) -> str:
    """A user's file, or standard input for `-`."""
    try:
        data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", path) from error
    return decoded(data)


def encoding_of(head: bytes) -> str:
    """By the byte order mark. Windows PowerShell redirects output into UTF-16."""
    return "utf-16" if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def decoded(data: bytes) -> str:
    return data.decode(encoding_of(data), errors="replace")


def text_of(source: str | LogSpan) -> str:
    return source if isinstance(source, str) else source.read()


def without_slot_indexes(dump: bytes) -> bytes:
    """`-print-after-all` numbers instructions while live intervals exist. No line is removed."""
    return _SLOT_INDEX.sub(b"\n", dump) if b"B\tbb." in dump else dump


@dataclass(frozen=True, slots=True)
class Facts:
    """What a function's own text leaves out."""

    module: str | LogSpan = ""  # IR
    stale: bool = False  # IR passes ran since, so only signatures and attributes still hold
    name: str = ""  # of the IR function, if the machine function has none
    info: dict[str, Any] = field(default_factory=dict)  # `machineFunctionInfo` for a dump
    frame: dict[str, Any] = field(default_factory=dict)  # `frameInfo`


@dataclass(frozen=True, slots=True)
class Version:
    """One version of one function, with all that it takes to parse it alone."""

    name: str
    file: str
    line: int  # of the text's first line in `file`
    text: str | LogSpan
    facts: Facts = field(default_factory=Facts)
    # A whole file, a `dump` cut from a log, a `document` of llc's YAML, or a module of `ir`.
    form: str = "file"
    index: int = 0  # which of a file's functions is meant

    def inline(self) -> Version:
        """The same version, needing no file."""
        facts = replace(self.facts, module=text_of(self.facts.module))
        return replace(self, text=text_of(self.text), facts=facts)

    @property
    def size(self) -> int:
        return len(self.text) if isinstance(self.text, str) else self.text.end - self.text.start


@dataclass(frozen=True, slots=True)
class PipelineStage:
    pass_name: str | None  # the pass that made it; None if the log does not show one
    version: Version
    silent: bool = False  # the pass printed no change, though it may owe one
    earlier_passes: tuple[str, ...] = ()  # that ran since the stage before, and left no dump


@dataclass(slots=True)
class History:
    """One compilation of one function. Each level's first stage is the input of that level."""

    name: str
    stages: list[PipelineStage] = field(default_factory=list)  # none if it ends as IR
    foreign: bool = False  # compiled for another architecture, such as the host's
    global_isel: bool = False
    allocated: bool = False  # the last dump has no virtual registers
    ir: list[PipelineStage] = field(default_factory=list)
    selection: list[PipelineStage] = field(default_factory=list)
    from_source: bool = False  # `ir` starts before the code generator's first pass
    outdated: bool = False  # a pass has run since the last dump, and was not printed
    fell_back: bool = False  # GlobalISel gave up, and SelectionDAG began anew

    @property
    def ir_name(self) -> str:
        return (self.stages[0].version.facts.name if self.stages else "") or self.name
