"""The tokens of LLVM IR, and a cursor over those of one statement."""

from __future__ import annotations

import re
from collections.abc import Callable, Container
from functools import cached_property
from typing import TypeVar

from verifier.errors import InputError

NAME = r'(?:"[^"\n]*"|[-\w$.]+)'
OPENING = frozenset("([{<")
CLOSING = frozenset(")]}>")

# A label keeps its colon. Any character that begins no token is a token, so none is lost.
_TOKEN = re.compile(
    rf'[%@$]{NAME}|[,()=]|{NAME}:|c?"[^"]*"|[-+]?\d[\w.]*(?:(?<=[eEpP])[-+]\d+)?|[-+#]?[\w.]+'
    r'|![-\w$.\\]+|!"[^"]*"|\S',
    re.ASCII,
)
_COMMENT = re.compile(r'("[^"]*")|;.*|/\*(?s:.*?)\*/')
_PLAIN = re.compile(r"[-A-Za-z._][-\w.]*|\d+", re.ASCII)
_ESCAPE = re.compile(rb"\\(\\|[0-9A-Fa-f]{2})")
_T = TypeVar("_T")
_MAX_DIGITS = 20


class Unread(Exception):
    """The token at the cursor is not understood."""


class TooDeep(InputError):
    """A type or constant is nested more deeply than the reader follows."""


def tokenize(text: str) -> list[str]:
    return _TOKEN.findall(text)


def without_comments(text: str) -> str:
    if ";" in text or "/*" in text:
        text = _COMMENT.sub(lambda match: match[1] or " ", text)
    return text.strip()


def string_bytes(quoted: str) -> bytes:
    def byte(match: re.Match[bytes]) -> bytes:
        return b"\\" if match[1] == b"\\" else bytes([int(match[1], 16)])

    return _ESCAPE.sub(byte, quoted[1:-1].encode(errors="replace"))


def spelled(name: str) -> str:
    """A name with its sigil, as LLVM prints it: `%"sum"` is `%sum`, and `%a$b` is `%"a$b"`."""
    sigil, rest = name[0], name[1:]
    if _PLAIN.fullmatch(rest):
        return name if rest[0] != "0" else sigil + (rest.lstrip("0") or "0")
    raw = string_bytes(rest if rest.startswith('"') else f'"{rest}"')
    text = "".join(
        "\\\\" if c == 0x5C else chr(c) if 0x20 <= c < 0x7F and c != 0x22 else f"\\{c:02X}"
        for c in raw
    )
    return sigil + (text if _PLAIN.fullmatch(text) and not text.isdecimal() else f'"{text}"')


class Cursor:
    """`token` is the next one, and empty at the end."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = [*tokenize(text), ""]
        self.position = 0
        self.token = self.tokens[0]

    def take(self) -> str:
        token = self.token
        if not token:
            raise Unread
        self.position += 1
        self.token = self.tokens[self.position]
        return token

    def seek(self, position: int) -> None:
        self.position, self.token = position, self.tokens[position]

    def peek(self, ahead: int = 1) -> str:
        return self.tokens[min(self.position + ahead, len(self.tokens) - 1)]

    def accept(self, token: str) -> bool:
        if self.token != token:
            return False
        self.take()
        return True

    def expect(self, token: str) -> None:
        if self.token != token:
            raise Unread
        self.take()

    def one_of(self, words: Container[str]) -> str:
        if self.token not in words:
            raise Unread
        return self.take()

    def count(self) -> int:
        if not (self.token.isascii() and self.token.isdecimal()) or len(self.token) > _MAX_DIGITS:
            raise Unread
        return int(self.take())

    def name(self, sigil: str) -> str:
        if len(self.token) < 2 or self.token[0] != sigil:
            raise Unread
        return spelled(self.take())

    def string(self) -> str:
        if len(self.token) < 2 or self.token[0] != '"' or self.token[-1] != '"':
            raise Unread
        return self.take()[1:-1]

    def listed(self, item: Callable[[], _T], closing: str) -> list[_T]:
        """Items with commas between them, and the bracket after them."""
        items = [] if self.token == closing else [item()]
        while self.accept(","):
            items.append(item())
        self.expect(closing)
        return items

    def bracketed(self) -> str:
        """The text within the bracket at the cursor."""
        self.one_of(OPENING)
        start, depth = self.position, 1
        while depth:
            token = self.take()
            depth += (token in OPENING) - (token in CLOSING)
        return self.source(start, self.position - 1)

    def source(self, start: int, end: int) -> str:
        """The text of the tokens from `start` up to `end`."""
        return self.text[self._offsets[start] : self._offsets[end]].strip()

    @cached_property
    def _offsets(self) -> list[int]:
        return [*(match.start() for match in _TOKEN.finditer(self.text)), len(self.text)]
