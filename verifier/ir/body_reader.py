"""Cuts the body of a function into statements, and those into blocks.

A compilation prints much the same module after each pass, so work on a line is kept by its text.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from verifier.errors import InputError
from verifier.ir.instruction_reader import OPCODES, TERMINATORS, InstructionReader
from verifier.ir.model import VOID, IrBlock, IrBody, IrInstruction
from verifier.ir.tokens import (
    CLOSING,
    OPENING,
    TooDeep,
    Unread,
    spelled,
    tokenize,
    without_comments,
)
from verifier.ir.type_reader import VALUE_ATTRIBUTES, NamedTypes, begins_type, named_types

_KEPT_LINES = 1 << 16
_CONTINUING = VALUE_ATTRIBUTES | {"to", "unwind", "cleanup", "catch", "filter", "syncscope", "asm"}
_UNFINISHED = frozenset({",", "=", "to", "tail", "musttail", "notail", "call", "atomicrmw"})

_Statement = IrInstruction | str  # or a label


class _SourceLine(NamedTuple):
    text: str
    opened: int  # brackets, less those that it closes
    continues: bool  # no statement begins like this
    unfinished: bool  # no statement ends like this
    awaited: str  # the end of a string or comment that it leaves open


@lru_cache(maxsize=_KEPT_LINES)
def _source_line(line: str) -> _SourceLine | None:
    text = without_comments(line)
    tokens = tokenize(text)
    if not tokens:
        return None
    first, second = [*tokens, ""][:2]
    if first in OPCODES:
        continues = second == "(" or (second == "inbounds" and tokens[2:3] == ["("])
    elif first.isidentifier():
        continues = first in _CONTINUING or begins_type(first)
    else:
        continues = not (second == "=" or first.endswith(":") or first.startswith("#dbg_"))
    opened = sum(map(OPENING.__contains__, tokens)) - sum(map(CLOSING.__contains__, tokens))
    awaited = '"' if '"' in tokens else "*/" if "/" in tokens and "/*" in text else ""
    return _SourceLine(text, opened, continues, tokens[-1] in _UNFINISHED, awaited)


def _source_lines(text: str, first_line: int) -> Iterator[tuple[int, _SourceLine]]:
    lines = enumerate(text.split("\n"), first_line)
    for number, written in lines:
        line = _source_line(written)
        while line and line.awaited:
            parts = [written]
            for _, following in lines:
                parts.append(following)
                if line.awaited in following:
                    break
            else:
                raise InputError("a string or comment is never closed", line=number)
            written = "\\0A".join(parts)
            line = _source_line(written)
        if line:
            yield number, line


def _joined_lines(text: str, first_line: int) -> Iterator[tuple[int, str]]:
    """Lines without their comments, each with those that continue it, and its number."""
    start, pending, depth, unfinished = first_line, list[str](), 0, False
    for number, line in _source_lines(text, first_line):
        if pending and not (depth > 0 or unfinished or line.continues):
            yield start, " ".join(pending)
            pending, depth = [], 0
        if not pending:
            start = number
        pending.append(line.text)
        depth, unfinished = depth + line.opened, line.unfinished
    if depth > 0:
        raise InputError("a bracket is never closed", line=start)
    if pending:
        yield start, " ".join(pending)


@lru_cache(maxsize=_KEPT_LINES)
def _statements(text: str, types: NamedTypes) -> tuple[tuple[_Statement, ...], bool]:
    """What one joined line holds, and whether that depends on the named types."""
    reader = InstructionReader(text, types)
    found: list[_Statement] = []
    while reader.token:
        if reader.token.endswith(":") and len(reader.token) > 1:
            found.append(spelled("%" + reader.take()[:-1]))
        elif reader.token.startswith("#dbg_"):
            reader.take()
            reader.bracketed()
        elif reader.token in ("uselistorder", "uselistorder_bb"):
            while reader.token != "{" or not reader.peek().isdecimal():
                reader.take()
            reader.bracketed()
        else:
            found.append(instruction := reader.instruction())
            if not instruction.opcode.isidentifier():
                raise Unread
    return tuple(found), reader.used_named_type


def _numbered_statements(
    text: str, first_line: int, types: NamedTypes
) -> Iterator[tuple[int, _Statement]]:
    no_types = named_types(())
    for line, joined in _joined_lines(text, first_line):
        try:
            statements, depends = _statements(joined, no_types)
            if depends:
                statements, _ = _statements(joined, types)
        except Unread:
            raise InputError(f"expected an instruction, not `{joined[:60]}`", line=line) from None
        except TooDeep as error:
            raise InputError(error.cause, line=line) from None
        for statement in statements:
            yield line, statement


def number_after(name: str, number: int) -> int:
    """The number of the next unnamed value, once this name is given. IR may skip numbers."""
    return int(name[1:]) + 1 if name[1:].isdecimal() and len(name) < 12 else number


def read_body(text: str, first_line: int, types: NamedTypes, parameters: list[str]) -> IrBody:
    number, defined = 0, set[str]()

    def define(name: str | None, line: int) -> str:
        nonlocal number
        name = name or f"%{number}"
        if name in defined:
            raise InputError(f"{name} is defined twice", line=line)
        defined.add(name)
        number = number_after(name, number)
        return name

    for parameter in parameters:
        define(parameter, first_line)
    blocks: list[tuple[str, list[IrInstruction], list[int]]] = []
    line, ended = first_line, True
    for line, statement in _numbered_statements(text, first_line, types):
        if isinstance(statement, str):
            _require_terminator(blocks, line)
            blocks.append((define(statement, line), [], []))
            ended = False
            continue
        if ended:
            blocks.append((define(None, line), [], []))
        if statement.name:
            define(statement.name, line)
        elif statement.type != VOID:
            statement = replace(statement, name=define(None, line))
        blocks[-1][1].append(statement)
        blocks[-1][2].append(line)
        ended = statement.opcode in TERMINATORS
    if not blocks:
        raise InputError("a function has no block", line=line)
    _require_terminator(blocks, line)
    return IrBody(tuple(IrBlock(label, tuple(code), tuple(at)) for label, code, at in blocks))


def _require_terminator(
    blocks: list[tuple[str, list[IrInstruction], list[int]]], line: int
) -> None:
    for label, code, _ in blocks[-1:]:
        if not (code and (code[-1].opcode in TERMINATORS or code[-1].unread)):
            raise InputError(f"block {label} does not end in a terminator", line=line)
