"""Finding the punctuation of a line that also holds strings, comments and brackets."""

from __future__ import annotations

import re

from verifier.errors import InputError
from verifier.limits import MAX_NESTING

# No limit on digits would let one number take quadratic time, or make `int` raise.
NUMBER = r"[0-9]{1,20}"

_TOKEN = re.compile(r'"[^"]*"|`[^`]*`|/\*.*?\*/|/\*|[;"`()\[\]<>]')
_PLAIN_NAME = re.compile(r"[-A-Za-z$._][-A-Za-z$._0-9]*|[0-9]+")
_CLOSER = {"(": ")", "[": "]", "<": ">"}


def shown(text: str) -> str:
    """Users' text, made short and printable for a message."""
    text = text.strip()
    return ascii(text if len(text) <= 60 else text[:57] + "...")


def outline(text: str) -> str:
    """`text` up to its `;` comment, with each string, `/* */` and bracket group turned into `_`s.

    Positions are kept, so a separator found in the outline can be cut out of the text.
    """
    pieces: list[str] = []
    expected: list[str] = []
    done, end = 0, len(text)
    for match in _TOKEN.finditer(text):
        token = match.group()
        if not expected:
            if token == ";":
                end = match.start()
                break
            pieces.append(text[done : match.start()])
            done = match.start()
        if token in _CLOSER:
            expected.append(_CLOSER[token])
            if len(expected) > MAX_NESTING:
                raise InputError(f"brackets are nested past the limit of {MAX_NESTING}")
        elif token in (")", "]", ">"):
            if not expected or expected.pop() != token:
                raise InputError(f"unmatched '{token}'")
        elif token in ('"', "`", "/*"):
            raise InputError(f"the text that starts with {token} is never closed")
        if not expected:
            pieces.append("_" * (match.end() - done))
            done = match.end()
    if expected:
        raise InputError(f"missing '{expected[-1]}'; is the line cut short?")
    pieces.append(text[done:end])
    return "".join(pieces)


def split_commas(text: str, shape: str) -> list[str]:
    """Cut `text` at the commas of its outline `shape`."""
    parts = []
    start = 0
    for piece in shape.split(","):
        parts.append(text[start : start + len(piece)])
        start += len(piece) + 1
    return parts


def quote(name: str) -> str:
    """A name as LLVM writes it after `@` or `%`."""
    if _PLAIN_NAME.fullmatch(name):
        return name
    data = name.encode(errors="replace")
    spelled = (chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in data)
    return '"' + "".join(spelled) + '"'
