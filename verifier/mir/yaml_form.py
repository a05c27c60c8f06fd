"""The `.mir` file that llc reads and writes: an IR module, then a YAML document per function.

Bodies and IR make up nearly all of such a file. They are cut out by line, which
keeps their line numbers and is far faster than passing them through YAML.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import dedent
from typing import Any

from verifier.errors import InputError
from verifier.ir.module import IrModule, parse_module
from verifier.mir import supplement, yaml_data
from verifier.mir.body import (
    LineCache,
    computed_properties,
    falls_through,
    generic_types,
    is_generic,
    merged_classes,
    parse_body,
)
from verifier.mir.model import Frame, Function, StackObject
from verifier.mir.scan import shown

PROPERTY_KEYS = {
    "legalized": "Legalized",
    "regBankSelected": "RegBankSelected",
    "selected": "Selected",
    "failedISel": "FailedISel",
    "tracksRegLiveness": "TracksLiveness",
    "noPhis": "NoPHIs",
    "isSSA": "IsSSA",
    "noVRegs": "NoVRegs",
    "failsVerification": "FailsVerification",
    "tracksDebugUserValues": "TracksDebugUserValues",
}
# An IR block may be called `name` or `body` too, but only a comment can follow its label.
FUNCTION_KEY = re.compile(r"^(?:name[ \t]*:[ \t]+[^\s;]|[ \t]*body[ \t]*:[ \t]*[|>])", re.MULTILINE)

_MARKER = re.compile(r"(---|\.\.\.+)(?:\s+(.*))?")
_BODY = re.compile(r"(\s*)body\s*:\s*(?:[|>][-+\d]*\s*)?(?:#.*)?")


@dataclass(frozen=True, slots=True)
class _Document:
    lines: list[str]
    first_line: int
    is_module: bool
    closed: bool  # by a marker, and not by the end of the file


def parse_file(
    cache: LineCache, lines: list[str], file: str, first_line: int = 1
) -> list[Function]:
    functions: list[Function] = []
    names: set[str] = set()
    text, module = "", None
    for document in _documents(lines, first_line):
        if document.is_module:
            ir_lines = [line for line in document.lines if not line.startswith("#")]
            text = dedent("\n".join(ir_lines)).partition(supplement.PLACEHOLDER)[0].strip() + "\n"
            module = parse_module(text) if text.strip() else None
            continue
        function = _function(cache, document, file, module)
        function.module = text if module else ""
        if function.name in names:
            cause = f"the function {shown(function.name)} is defined twice"
            raise InputError(cause, file, function.line)
        names.update(filter(None, [function.name]))
        functions.append(function)
    return functions


def _documents(lines: list[str], start: int) -> Iterator[_Document]:
    """Text outside the markers is other output, unless it looks like a function."""
    markers = [
        (index, match[1] == "---", match[2] or "")
        for index, line in enumerate(lines)
        if line.startswith(("---", "...")) and (match := _MARKER.fullmatch(line.rstrip()))
    ]
    ends = [index for index, _, _ in markers] + [len(lines)]
    for (index, opens, rest), end in zip([(-1, False, ""), *markers], ends, strict=True):
        own = lines[index + 1 : end]
        first_line = start + index + 1
        content = next((line for line in own if line.strip()[:1] not in ("", "#")), "")
        if opens and (rest.startswith("|") or content.strip() == "|"):
            ir_lines = own if rest.startswith("|") else own[own.index(content) + 1 :]
            yield _Document(ir_lines, first_line, True, end < len(lines))
        elif opens and rest and not rest.startswith("#"):
            yield _Document([rest, *own], first_line - 1, False, end < len(lines))
        elif (opens and content) or any(FUNCTION_KEY.match(line) for line in own):
            yield _Document(own, first_line, False, end < len(lines))


def _body_span(lines: list[str]) -> tuple[int, int]:
    """The index of `body:` and of the first line after its text."""
    for start, line in enumerate(lines):
        if "body" in line and (match := _BODY.fullmatch(line)):
            indent = len(match[1]) + 1
            for end in range(start + 1, len(lines)):
                line = lines[end]
                if line[:indent].strip() and not line.lstrip().startswith(("#", ";", "bb.")):
                    return start, end
            return start, len(lines)
    return len(lines), len(lines)


def _function(cache: LineCache, document: _Document, file: str, ir: IrModule | None) -> Function:
    lines, first_line = document.lines, document.first_line
    start, end = _body_span(lines)
    heading = lines[:start] + ([""] * (end - start) + lines[end:] if lines[end:] else [])
    keys = _Keys(*yaml_data.load("\n".join(heading), file, first_line), file, first_line)
    name = keys.get("name", str, None)
    if name is None:
        raise InputError("the machine function has no 'name:'", file, first_line)
    if "body" in keys.data:
        body_lines, body_line = keys.get("body", str, "").split("\n"), keys.lines["body"]
    else:
        body_lines, body_line = lines[start + 1 : end], first_line + start + 1
    body = parse_body(cache, body_lines, file, body_line)
    classes = merged_classes(body, _declared(keys), file)
    function = Function(
        name=name,
        blocks=body.blocks,
        classes=classes,
        liveins=_liveins(keys),
        frame=_frame(keys),
        info=keys.get("machineFunctionInfo", dict, {}),
        ir=ir.functions.get(name) if ir else None,
        generic=is_generic(body, classes),
        file=file,
        line=keys.lines["name"],
        preamble="\n".join(lines[:start] + lines[end:]).rstrip() + "\n",
    )
    function.types = generic_types(body.blocks) if function.generic else {}
    function.properties = _properties(keys, function)
    supplement.apply(function, lines[:start], first_line)
    if not document.closed:
        _require_whole(function, keys, lines)
    return function


def _require_whole(function: Function, keys: _Keys, lines: list[str]) -> None:
    """People leave out the final `...`; llc never does, so its output must end where code can."""
    printed = "exposesReturnsTwice" in keys.data and "hasWinCFI" in keys.data
    if not function.blocks or (
        printed and (falls_through(function.blocks[-1]) or lines[-1].strip())
    ):
        cause = f"the file is cut short in {shown(function.name)}: its last line should be '...'"
        raise InputError(cause, function.file, keys.first_line + len(lines) - 1)


@dataclass(frozen=True, slots=True)
class _Keys:
    """A YAML mapping that checks the type of what is taken from it."""

    data: dict[str, Any]
    lines: dict[str, int]
    file: str
    first_line: int

    def get(self, key: str, kind: type, default: Any) -> Any:
        value = self.data.get(key)
        if value is None:
            return default
        if type(value) is not kind:
            names = {dict: "a mapping", list: "a list", int: "a number", bool: "true or false"}
            raise self.error(key, f"'{key}' must be {names.get(kind, 'text')}")
        return value

    def need(self, key: str, kind: type) -> Any:
        value = self.get(key, kind, None)
        if value is None:
            raise self.error(key, f"an entry of this list has no '{key}'")
        return value

    def name(self, key: str, pattern: str) -> str:
        value: str = self.get(key, str, "")
        if not re.fullmatch(pattern, value, re.ASCII):
            self.need(key, str)
            raise self.error(key, f"{shown(value)} is not a valid '{key}'")
        return value

    def entries(self, key: str) -> Iterator[_Keys]:
        for entry in self.get(key, list, []):
            if not isinstance(entry, dict):
                raise self.error(key, f"each entry of '{key}' must be a mapping")
            yield _Keys(entry, {}, self.file, self.lines[key])

    def error(self, key: str, cause: str) -> InputError:
        return InputError(cause, self.file, self.lines.get(key, self.first_line))


def _declared(keys: _Keys) -> dict[str, str]:
    return {
        f"%{entry.need('id', int)}": entry.name("class", r"\w+").lower()
        for entry in keys.entries("registers")
    }


def _liveins(keys: _Keys) -> dict[str, str | None]:
    return {
        entry.name("reg", r"\$\w+").lower(): entry.name("virtual-reg", r"(%[-\w$]+)?") or None
        for entry in keys.entries("liveins")
    }


def _frame(keys: _Keys) -> Frame:
    objects = {}
    for key, prefix in (("fixedStack", "%fixed-stack"), ("stack", "%stack")):
        for entry in sorted(keys.entries(key), key=lambda entry: entry.need("id", int)):
            kind = entry.get("type", str, "default")
            objects[f"{prefix}.{entry.need('id', int)}"] = StackObject(
                size=None if kind == "variable-sized" else entry.get("size", int, 0),
                align=entry.get("alignment", int, 1) or 1,
                offset=entry.get("offset", int, None),
                spill=kind == "spill-slot",
                stack_id=entry.get("stack-id", str, "default"),
                fixed=key == "fixedStack",
            )
    return Frame(objects, keys.get("frameInfo", dict, {}))


def _properties(keys: _Keys, function: Function) -> frozenset[str]:
    stated = {name: keys.get(key, bool, None) for key, name in PROPERTY_KEYS.items()}
    properties = {name for name, value in stated.items() if value}
    if None in (stated["IsSSA"], stated["NoPHIs"], stated["NoVRegs"]):
        declares = bool(function.classes) or any(function.liveins.values())
        computed = computed_properties(function.blocks, declares)
        properties.update(name for name in computed if stated[name] is None)
    return frozenset(properties)
