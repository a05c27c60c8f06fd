"""Functions from a file in any of the three forms: YAML, a debug dump or a bare body."""

from __future__ import annotations

import re
import sys
from textwrap import dedent

from verifier.errors import InputError
from verifier.ir.module import IrFunction
from verifier.limits import MAX_FILE_BYTES
from verifier.mir import debug_form, yaml_form
from verifier.mir.body import (
    BLOCK_START,
    LineCache,
    computed_properties,
    generic_types,
    is_generic,
    merged_classes,
    parse_body,
)
from verifier.mir.model import Function

BODY_NAME = "body"  # a bare body has no name of its own

_DUMP = re.compile(rf"^[ \t]*{debug_form.START}", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_PREFIXED = re.compile(r"^(.{0,60}?[^\s%] *?)(?: {2,}|\t| )?(?:body: +\||bb\.0\b.*:) *$", re.M)
_IR = re.compile(r"^[ \t]*(?:define|declare|target triple) ", re.MULTILINE)


class Parser:
    """Holds the line cache: a line that it has seen gives the same `Instruction` object."""

    def __init__(self, newer: bool = False) -> None:
        self._cache = LineCache(newer)

    def parse_text(self, text: str, file: str = "") -> list[Function]:
        """The functions of a text, in its order. There is at least one."""
        if len(text) > MAX_FILE_BYTES:
            raise _too_large(file)
        if "\0" in text:
            raise InputError("this is binary data or UTF-16, not MIR text in UTF-8", file)
        text = as_typed(text)
        if yaml_form.FUNCTION_KEY.search(text):
            # A file pasted from a mail or a review is often indented as a whole.
            indented = text.lstrip("\n")[:1] in " \t"
            lines = (dedent(text) if indented else text).split("\n")
            functions = yaml_form.parse_file(self._cache, lines, file)
        elif _DUMP.search(text):
            functions = list(debug_form.parse_dumps(self._cache, text.split("\n"), file))
        elif debug_form.START[2:] in text:
            line = text.count("\n", 0, text.index(debug_form.START[2:])) + 1
            cause = f"a dump's first line must begin with '{debug_form.START}'; remove any prefix"
            raise InputError(cause, file, line)
        else:
            functions = self._bare_body(text.split("\n"), file)
        if not functions:
            raise InputError(_why_not_mir(text), file)
        return functions

    def parse_document(self, text: str, file: str, first_line: int) -> Function:
        """One function's YAML document, cut from a file in which it began at `first_line`."""
        found = yaml_form.parse_file(self._cache, as_typed(text).split("\n"), file, first_line)
        if len(found) != 1:
            raise InputError("expected one machine function", file, first_line)
        return found[0]

    def parse_debug(
        self, lines: list[str], file: str = "", first_line: int = 1, ir: IrFunction | None = None
    ) -> Function:
        """One dump, from `# Machine code for function` on. `first_line` numbers `lines[0]`."""
        return debug_form.parse_dump(self._cache, lines, file, first_line, ir)

    def _bare_body(self, lines: list[str], file: str) -> list[Function]:
        if not any(BLOCK_START.match(line) for line in lines):
            return []
        while lines[-1].strip() in ("", "..."):
            lines.pop()
        body = parse_body(self._cache, lines, file, 1)
        classes = merged_classes(body, {}, file)
        function = Function(BODY_NAME, body.blocks, classes, form="body", file=file)
        function.properties = frozenset(computed_properties(body.blocks, False))
        function.generic = is_generic(body, classes)
        function.types = generic_types(body.blocks) if function.generic else {}
        function.line = body.blocks[0].line
        return [function]


def parse_text(text: str, file: str = "") -> list[Function]:
    return Parser().parse_text(text, file)


def is_ir(text: str) -> bool:
    """Is it a module of LLVM IR, with no machine function?"""
    has_mir = yaml_form.FUNCTION_KEY.search(text) or debug_form.START[2:] in text
    return not has_mir and _IR.search(text) is not None


def read_functions(path: str) -> list[Function]:
    """The functions of a file, or of standard input for `-`."""
    text = read_limited(path).decode("utf-8-sig", errors="replace")
    return parse_text(text, "<stdin>" if path == "-" else str(path))


def read_limited(path: str) -> bytes:
    """Refuses a file that is too large for MIR, without reading it all."""
    file = "<stdin>" if path == "-" else str(path)
    try:
        if path == "-":
            data = sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
        else:
            with open(path, "rb") as stream:
                data = stream.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", file) from None
    if len(data) > MAX_FILE_BYTES:
        raise _too_large(file)
    return data


def as_typed(text: str) -> str:
    """Without what a terminal, a web page or Windows adds to text that is copied from it."""
    text = _COLOUR.sub("", text.removeprefix("\ufeff")).replace("\xa0", " ")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def _too_large(file: str) -> InputError:
    limit = MAX_FILE_BYTES >> 20
    cause = f"larger than the limit of {limit} MiB for MIR; `waveproof passes` reads larger logs"
    return InputError(cause, file)


def _why_not_mir(text: str) -> str:
    if not text.strip():
        return "the input is empty"
    if _IR.search(text):
        return "this is LLVM IR with no machine function; `waveproof passes` takes IR"
    if prefixed := _PREFIXED.search(text):
        return f"its lines begin with {prefixed[1]!a}; remove that prefix from each"
    return "no machine function found: expected 'body:', '# Machine code for function' or 'bb.0:'"
