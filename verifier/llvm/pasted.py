"""Undoes what a CI system, a terminal or Windows does to a log. Line numbers stay as they are."""

from __future__ import annotations

import mmap
import os
import re
from pathlib import Path

from verifier.errors import InputError
from verifier.llvm.stages import encoding_of

_ESCAPE = re.compile(r"\x1b(?:\[[0-9;?]*[A-Za-z]|\(B)")
# A heading and a dump's first and last lines, which llc prints with nothing before them.
_LANDMARKS = tuple(
    re.compile(rf"^(.*?){text}", re.MULTILINE)
    for text in (r"(?:[#;] )?\*\*\* IR Dump", "# Machine code for", "# End machine code for")
)
_SAMPLE_BYTES = 1 << 12


def as_printed(path: str, copy: Path) -> str:
    """The path of the log in UTF-8, with no colours and no prefixes: `copy`, if need be."""
    try:
        if not os.path.getsize(path):
            return path
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            encoding = encoding_of(data[:2])
            coloured = _contains(path, b"\x1b")
            prefix = _prefix(data, encoding if encoding == "utf-8-sig" else _byte_order(data))
        if encoding == "utf-8-sig" and not coloured and prefix is None:
            return path
        with (
            open(path, encoding=encoding, errors="replace", newline="\n") as source,
            copy.open("w", encoding="utf-8") as target,
        ):
            for line in source:
                line = _ESCAPE.sub("", line) if "\x1b" in line else line
                found = prefix and prefix.match(line)
                target.write(line[found.end() :] if found else line)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", path) from error
    return str(copy)


def _contains(path: str, byte: bytes) -> bool:
    with open(path, "rb") as file:
        return any(byte in block for block in iter(lambda: file.read(1 << 20), b""))


def _byte_order(data: mmap.mmap) -> str:
    return "utf-16-le" if data[0] == 0xFF else "utf-16-be"


def _prefix(data: mmap.mmap, encoding: str) -> re.Pattern[str] | None:
    """What the first dump's landmarks all begin with, apart from numbers such as a time."""
    encoding = encoding.removesuffix("-sig")
    first = data.find("# Machine code for".encode(encoding))
    last = data.find("# End machine code for".encode(encoding), max(first, 0))
    if first < 0 or last < 0:
        return None
    pieces = (data[max(0, at - _SAMPLE_BYTES) : at + 64] for at in (first, last))
    opening, closing = (_ESCAPE.sub("", x.decode(encoding, errors="replace")) for x in pieces)
    shapes = set()
    for landmark, text in zip(_LANDMARKS, (opening, opening, closing), strict=True):
        found = landmark.findall(text.removeprefix("\ufeff"))
        shapes.add(tuple(re.split(r" *\d+", found[-1])) if found else ("",))
    if len(shapes) > 1 or shapes == {("",)}:
        return None
    whole = r" *\d+".join(map(re.escape, shape := shapes.pop()))
    trimmed = r" *\d+".join(map(re.escape, [*shape[:-1], shape[-1].rstrip()]))
    return re.compile(rf"{whole}|{trimmed}(?=\r?$)")
