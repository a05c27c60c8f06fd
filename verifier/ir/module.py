"""The outline of an LLVM IR module: its functions, globals, types and metadata.

Nothing is parsed until it is asked for. What gives text never fails. What gives the model
(`signature`, `code`, `variables`, `node`) raises `InputError` where the text is no IR.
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
from verifier.ir.global_reader import (
    FunctionHeader,
    read_attributes,
    read_header,
    read_node,
    read_prefix,
    read_variable,
)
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

_FUNCTION = re.compile(
    rf"^[ \t]*(define|declare)(?=\s)((?:[^@;\n]|;.*|\n(?![ \t]*de(?:fine|clare)))*+)@({NAME})\s*\(",
    re.MULTILINE,
)
_TOKEN = re.compile(r'"[^"]*"|;[^\n]*|[(){}\[\]<>,]')
_BRACE = re.compile(r'"[^"]*"|;.*|/\*(?s:.*?)\*/|[{}]')
_ENTITY = (
    rf"[ \t]*(?:[@%!$^]{NAME}[ \t]*=|(?:define|declare|attributes|uselistorder(?:_bb)?)\s"
    r"|target\s+(?:triple|datalayout)\b|source_filename\b|module\s+asm\b)"
)
_BLANK_LINES = r"(?:\n[ \t\r]*(?:;.*)?(?=\n))*+"
_CONTINUING = (
    r'[ \t]+[^\s;]|[]\[,{}<>()!@%"#]\S|[]\[,{}<>()]|(?:i\d+|ptr|half|bfloat|float|double)\b'
)
# The rest of a line, and the lines that continue it in typed IR.
_REST = rf"(.*(?:{_BLANK_LINES}\n(?!{_ENTITY})(?:{_CONTINUING}).*)*+)"
_REST_OF_ENTITY = re.compile(_REST)
_OUTSIDE_FUNCTIONS = re.compile(
    rf"(?:\s*+(?:;.*|/\*(?s:.*?)\*/|(?!de(?:fine|clare)){_ENTITY}{_REST}))*+\s*"
)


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
        """Variables and aliases, by `@name`. Each is read when it is looked up."""
        return _Variables(self)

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
        """Makes a reader's failure an error at an offset, or at the definition of a name."""
        try:
            yield
        except (Unread, TooDeep) as error:
            if isinstance(place, str):
                found = re.search(rf"^[ \t]*{re.escape(place)}[ \t]*=", self.text, re.MULTILINE)
                place = found.start() if found else 0
            cause = f": {error.cause}" if isinstance(error, TooDeep) else ""
            raise InputError(f"cannot read {what}{cause}", line=self.line_at(place)) from None

    def _definitions(self, name: str, keyword: str) -> dict[str, str]:
        pattern = rf"^[ \t]*{name}[ \t]*=[ \t]*{keyword}[ \t]*{_REST}"
        return dict(re.findall(pattern, self.text, re.MULTILINE))


class _Variables(Mapping[str, GlobalVariable]):
    def __init__(self, module: IrModule) -> None:
        self._module = module
        self._written = {spelled(name): name for name in module.globals}

    def __getitem__(self, name: str) -> GlobalVariable:
        module, written = self._module, self._written[name]
        with module.reading(f"the definition of {name}", written):
            text = without_comments(module.globals[written])
            return read_variable(name, text, module.named_types)

    def __contains__(self, name: object) -> bool:
        return name in self._written

    def __iter__(self) -> Iterator[str]:
        return iter(self._written)

    def __len__(self) -> int:
        return len(self._written)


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
        return read_prefix(without_comments(self.prefix)).convention

    @cached_property
    def linkage(self) -> str:
        return read_prefix(without_comments(self.prefix)).linkage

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
        return (
            self.module.text[self._parts[2] + 1 : self._closing or self.span[1]]
            if self.defined
            else ""
        )

    @cached_property
    def _closing(self) -> int | None:
        depth = 0
        for match in _BRACE.finditer(self.module.text, self._parts[2], self.span[1]):
            depth += (match[0] == "{") - (match[0] == "}")
            if not depth:
                return match.start()
        return None

    @property
    def end(self) -> int:
        """The offset just after it in the module's text."""
        if not self.defined:
            return self._parts[2]
        if self._closing is None:
            cause = f"the body of @{self.name} is not closed; is the file cut short?"
            raise InputError(cause, line=self.module.line_at(self.span[0]))
        return self._closing + 1

    @cached_property
    def code(self) -> IrBody:
        """A declaration has no blocks."""
        if not self.defined:
            return IrBody(())
        names = [parameter.name for parameter in self.signature.parameters]
        line = self.module.line_at(self._parts[2])
        body = self.module.text[self._parts[2] + 1 : self.end - 1]
        return read_body(body, line, self.module.named_types, names)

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
        rest = _REST_OF_ENTITY.match(text, end, limit)
        return parameters, end, rest.end() if rest else limit


def _attributes(written: str, module: IrModule) -> dict[str, str]:
    attributes: dict[str, str] = {}
    listed = read_attributes(without_comments(written))
    attributes.update(pair for pair in listed if not pair[0].startswith("#"))
    for key, _ in listed:
        attributes.update(read_attributes(without_comments(module.attribute_groups.get(key, ""))))
    return attributes


def _integer(operand: IrOperand) -> int | None:
    return (
        operand.bits if isinstance(operand, Number) and isinstance(operand.type, IntType) else None
    )


def parse_module(text: str) -> IrModule:
    return IrModule(text)


def read_module(text: str) -> IrModule:
    """Like `parse_module`, for a file that must be IR: other text between its parts is an error."""
    module, position = IrModule(text), 0
    for match in [*_FUNCTION.finditer(text), None]:
        limit = match.start() if match else len(text)
        known = _OUTSIDE_FUNCTIONS.match(text, position, limit)
        if known and known.end() < limit:
            line = text[known.end() : known.end() + 60].partition("\n")[0].strip()
            raise InputError(f"expected LLVM IR, not {line!r}", line=module.line_at(known.end()))
        if match:
            function = module.functions[unquote(match[3])]
            if function.span[0] != match.end():
                raise InputError(f"@{match[3]} is defined twice", line=module.line_at(limit))
            position = function.end
    return module
