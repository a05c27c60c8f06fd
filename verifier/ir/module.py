"""The outline of an LLVM IR module: its functions, globals, types and metadata, as text.

Nothing is parsed until it is asked for, and text that is not understood yields no fact.
"""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from verifier.errors import InputError
from verifier.ir.body_reader import read_body
from verifier.ir.global_reader import FunctionHeader, read_header, read_node, read_variable
from verifier.ir.model import (
    Attributes,
    FloatType,
    GlobalRef,
    GlobalVariable,
    IntType,
    IrBody,
    IrInstruction,
    IrOperand,
    Number,
    Signature,
    Verbatim,
)
from verifier.ir.names import unquote
from verifier.ir.tokens import NAME as NAME
from verifier.ir.tokens import TooDeep, Unread, spelled, without_comments
from verifier.ir.type_reader import NamedTypes, named_types

_FUNCTION = re.compile(rf"^[ \t]*(define|declare)\b([^@\n]*)@({NAME})\s*\(", re.MULTILINE)
_TOKEN = re.compile(r'"[^"]*"|;[^\n]*|[(){}\[\]<>,]')
_BRACE = re.compile(r'"[^"]*"|;[^\n]*|[{}]')
_ATTRIBUTE = re.compile(r'"([^"]*)"(?:\s*=\s*"([^"]*)")?|(#?\w+)(?:\(([^()]*)\)|=(\w+))?')
_VALUED = re.compile(rf'!{NAME} !\w+|\b(?:section|partition|gc) "[^"]*"|\balign \d+|;.*')
_CONVENTION = re.compile(r"\b(amdgpu_\w+|spir_\w+|\w+cc|cc ?\d+)\b")
_LINKAGE = re.compile(
    r"\b(private|internal|available_externally|linkonce_odr|linkonce|weak_odr|weak|extern_weak)\b"
)
_NUMBERED_CONVENTIONS = {
    "0": "ccc",
    "8": "fastcc",
    "9": "coldcc",
    "76": "spir_kernel",
    "87": "amdgpu_vs",
    "88": "amdgpu_gs",
    "89": "amdgpu_ps",
    "90": "amdgpu_cs",
    "91": "amdgpu_kernel",
    "93": "amdgpu_hs",
    "95": "amdgpu_ls",
    "96": "amdgpu_es",
    "100": "amdgpu_gfx",
    "104": "amdgpu_cs_chain",
    "105": "amdgpu_cs_chain_preserve",
}


def split_list(text: str, start: int = 0) -> tuple[list[str], int]:
    """The comma-separated items from `start` on, and the index of the bracket that ends them."""
    items, depth, end = [], 0, len(text)
    item = ""
    for match in _TOKEN.finditer(text, start):
        token = match[0]
        if token[0] == ";":
            item, start = item + text[start : match.start()], match.end()
        elif token in "([{<":
            depth += 1
        elif token in ")]}>":
            depth -= 1
            if depth < 0:
                end = match.start()
                break
        elif token == "," and depth == 0:
            items.append((item + text[start : match.start()]).strip())
            item, start = "", match.end()
    last = (item + text[start:end]).strip()
    return [*items, last] if last or items else [], end


@dataclass(frozen=True, eq=False)
class IrModule:
    text: str

    @cached_property
    def triple(self) -> str:
        match = re.search(r'^[ \t]*target triple\s*=\s*"([^"\n]*)"', self.text, re.MULTILINE)
        return match[1] if match else ""

    @cached_property
    def functions(self) -> dict[str, IrFunction]:
        """Definitions and declarations, by name without `@` or quotes."""
        matches = list(_FUNCTION.finditer(self.text))
        ends = [match.start() for match in matches[1:]] + [len(self.text)]
        return {
            unquote(match[3]): IrFunction(
                unquote(match[3]), self, match[1] == "define", match[2], (match.end(), end)
            )
            for match, end in zip(matches, ends, strict=False)
        }

    @cached_property
    def globals(self) -> dict[str, str]:
        """What follows `@name =`, by `@name`."""
        return self._definitions(f"(@{NAME})", "")

    @cached_property
    def types(self) -> dict[str, str]:
        return self._definitions(f"(%{NAME})", r"type\b")

    @cached_property
    def metadata(self) -> dict[str, str]:
        return self._definitions(r"(!\d+)", "")

    @cached_property
    def attribute_groups(self) -> dict[str, str]:
        return self._definitions(r"attributes[ \t]+(#\d+)", "")

    @cached_property
    def named_types(self) -> NamedTypes:
        return named_types(tuple((name, without_comments(t)) for name, t in self.types.items()))

    @cached_property
    def variables(self) -> Mapping[str, GlobalVariable]:
        """Variables and aliases, by `@name`."""
        found = {}
        for written, text in self.globals.items():
            name = spelled(written)
            with self.reading(f"the definition of {name}", written + " ="):
                found[name] = read_variable(name, without_comments(text), self.named_types)
        return found

    def attributes_of(self, instruction: IrInstruction) -> Attributes:
        """The function attributes of a call: its callee's, and over them its own."""
        callee = instruction.callee
        function = None
        if isinstance(callee, GlobalRef):
            function = self.functions.get(unquote(callee.name[1:]))
        found = dict(function.attributes) if function else {}
        for key, value in instruction.attributes.items():
            if key in self.attribute_groups:
                found.update(_attributes(key, self))
            else:
                found[key] = value
        return found

    def node(self, node: str) -> tuple[IrOperand, ...] | None:
        """The operands of `!5` or of `!{...}`. Strings and other nodes are `Verbatim`."""
        with self.reading(f"metadata {node}", node):
            return read_node(without_comments(self.metadata.get(node, node)), self.named_types)

    def integers(self, node: str) -> tuple[int, ...] | None:
        """Of a node that holds nothing else. Each is unsigned in its own type."""
        operands = self.node(node)
        found = [value for value in map(_integer, operands or ()) if value is not None]
        return tuple(found) if operands is not None and len(found) == len(operands) else None

    def real(self, node: str) -> float | None:
        """Of a node that holds one float or double."""
        match self.node(node):
            case (Number(FloatType("float" | "double", width), bits),):
                code = "<f" if width == 32 else "<d"
                return float(struct.unpack(code, bits.to_bytes(width // 8, "little"))[0])
        return None

    def flag(self, name: str) -> int | None:
        """A module flag whose value is an integer."""
        flags = self._definitions(r"(!llvm\.module\.flags)", "").get("!llvm.module.flags", "")
        for entry in self.node(flags) or ():
            match self.node(entry.text) if isinstance(entry, Verbatim) else None:
                case (_, Verbatim(_, key), value) if key == f'!"{name}"':
                    return _integer(value)
        return None

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    @contextmanager
    def reading(self, what: str, place: int | str) -> Iterator[None]:
        """Makes a reader's failure an error at an offset, or at the first mention of some text."""
        try:
            yield
        except (Unread, TooDeep) as error:
            offset = place if isinstance(place, int) else max(self.text.find(place), 0)
            cause = f": {error.cause}" if isinstance(error, TooDeep) else ""
            raise InputError(f"cannot read {what}{cause}", line=self.line_at(offset)) from None

    def _definitions(self, name: str, keyword: str) -> dict[str, str]:
        pattern = rf"^[ \t]*{name}[ \t]*=[ \t]*{keyword}[ \t]*(.*)"
        return dict(re.findall(pattern, self.text, re.MULTILINE))


@dataclass(frozen=True, eq=False, repr=False)
class IrFunction:
    name: str
    module: IrModule
    defined: bool
    prefix: str  # between `define` and the name
    span: tuple[int, int]  # in the module's text, from the first parameter to the next function

    def __repr__(self) -> str:
        return f"IrFunction({self.name!r})"

    @cached_property
    def calling_convention(self) -> str:
        match = _CONVENTION.search(self.prefix.partition("%")[0])
        if match is None:
            return "ccc"
        return _NUMBERED_CONVENTIONS.get(match[1].removeprefix("cc").strip(), match[1])

    @cached_property
    def linkage(self) -> str:
        match = _LINKAGE.search(self.prefix.partition("%")[0])
        return match[1] if match else "external"

    @property
    def parameters(self) -> list[str]:
        """Each as written: `ptr addrspace(1) noalias %out`."""
        return self._parts[0]

    @property
    def signature(self) -> Signature:
        return self._header.signature

    @property
    def keywords(self) -> frozenset[str]:
        """Linkage, visibility, `dso_local` and the like, as written."""
        return self._header.keywords

    @cached_property
    def body(self) -> str:
        """The text between the braces."""
        if not self.defined:
            return ""
        start, depth = self._parts[2] + 1, 1
        for match in _BRACE.finditer(self.module.text, start, self.span[1]):
            depth += (match[0] == "{") - (match[0] == "}")
            if not depth:
                return self.module.text[start : match.start()]
        return self.module.text[start : self.span[1]]

    @cached_property
    def code(self) -> IrBody:
        """A declaration has no blocks."""
        if not self.defined:
            return IrBody(())
        names = [parameter.name for parameter in self.signature.parameters]
        line = self.module.line_at(self._parts[2])
        return read_body(self.body, line, self.module.named_types, names)

    @cached_property
    def attributes(self) -> Mapping[str, str]:
        """Function attributes, with groups resolved. One without a value maps to ""."""
        return _attributes(self.module.text[self._parts[1] + 1 : self._parts[2]], self.module)

    @cached_property
    def _header(self) -> FunctionHeader:
        text = f"{self.prefix}@f({self.module.text[self.span[0] : self._parts[2]]}"
        with self.module.reading(f"the header of @{self.name}", self.span[0]):
            return read_header(without_comments(text), self.module.named_types)

    @cached_property
    def _parts(self) -> tuple[list[str], int, int]:
        """The parameters, and the offsets at which they end and at which the header does."""
        text, limit = self.module.text, self.span[1]
        parameters, end = split_list(text, self.span[0])
        if self.defined:
            braces = (m.start() for m in _BRACE.finditer(text, end, limit) if m[0] == "{")
            return parameters, end, next((at for at in braces if text[at - 1] != "!"), limit)
        newline = text.find("\n", end, limit)
        return parameters, end, limit if newline < 0 else newline


def _attributes(written: str, module: IrModule) -> dict[str, str]:
    attributes: dict[str, str] = {}
    pending = [_VALUED.sub("", written)]
    for text in pending:
        for key, value, word, argument, assigned in _ATTRIBUTE.findall(text):
            if not word.startswith("#"):
                attributes[key or word] = value or argument or assigned
            elif text is pending[0]:
                pending.append(module.attribute_groups.get(word, "").rpartition("}")[0])
    return attributes


def _integer(operand: IrOperand) -> int | None:
    return (
        operand.bits if isinstance(operand, Number) and isinstance(operand.type, IntType) else None
    )


def parse_module(text: str) -> IrModule:
    return IrModule(text)
