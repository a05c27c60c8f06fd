"""Reads what stands outside the bodies of functions: their headers, variables and metadata."""

from __future__ import annotations

from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

from verifier.ir.body_reader import number_after
from verifier.ir.instruction_reader import InstructionReader
from verifier.ir.model import (
    VOID,
    Attributes,
    GlobalVariable,
    IrOperand,
    IrType,
    OtherType,
    Parameter,
    PointerType,
    Signature,
    Verbatim,
)
from verifier.ir.tokens import TooDeep, Unread
from verifier.ir.type_reader import NamedTypes, begins_type, named_types

LINKAGES = frozenset(
    [
        "private",
        "internal",
        "available_externally",
        "linkonce",
        "linkonce_odr",
        "weak",
        "weak_odr",
        "extern_weak",
        "common",
        "appending",
        "external",
    ]
)
_KEYWORDS = LINKAGES | frozenset(
    [
        "dso_local",
        "dso_preemptable",
        "default",
        "hidden",
        "protected",
        "dllimport",
        "dllexport",
        "thread_local",
        "unnamed_addr",
        "local_unnamed_addr",
        "externally_initialized",
    ]
)
_WITH_STRING = ("section", "partition", "gc", "code_model")
_WITH_OPERAND = ("prefix", "prologue", "personality")
_WITH_POINTEE = ("byval", "byref", "sret", "inalloca", "preallocated")
_KEPT = 1 << 13


class FunctionHeader(NamedTuple):
    signature: Signature
    keywords: frozenset[str]


class FunctionPrefix(NamedTuple):
    linkage: str
    convention: str


class _GlobalReader(InstructionReader):
    def keywords(self) -> set[str]:
        found = set()
        while self.token in _KEYWORDS:
            found.add(self.attribute()[0])
        return found

    def header(self) -> FunctionHeader:
        """From after `define` or `declare` to before the body."""
        metadata: dict[str, str] = {}
        while self.token[:1] == "!":
            metadata.update([self.attachment()])
        keywords = self.keywords()
        self.convention()
        attributes, result = self._any_attributes()[0], self.type()
        self.name("@")
        self.expect("(")
        self._number_of_next = 0
        listed = self.listed(self._parameter, ")")
        parameters = tuple(parameter for parameter in listed if parameter)
        while self.token:
            if self.token[0] == "!":
                metadata.update([self.attachment()])
            elif self.token in _KEYWORDS:
                keywords |= self.keywords()
            elif self.token in _WITH_OPERAND:
                keywords.add(self.take())
                self.operand()
            else:
                self.attribute()
        metadata.pop("dbg", None)
        signature = Signature(result, parameters, attributes, None in listed, metadata)
        return FunctionHeader(signature, frozenset(keywords))

    def _any_attributes(self) -> tuple[Attributes, IrType | None]:
        """A signature has no `unread`, so a word that we do not know is kept as an attribute."""
        attributes: dict[str, str] = {}
        pointee = None
        while self.token[:1] == '"' or (self.token.isidentifier() and not begins_type(self.token)):
            if self.token in _WITH_POINTEE and self.peek() == "(":
                start = self.position
                self.seek(start + 2)
                pointee = self.type()
                self.seek(start)
            attributes.update([self.attribute()])
        return attributes, pointee

    def _parameter(self) -> Parameter | None:
        if self.accept("..."):
            return None
        kind = self.type()
        attributes, pointee = self._any_attributes()
        name = self.name("%") if self.token[:1] == "%" else f"%{self._number_of_next}"
        self._number_of_next = number_after(name, self._number_of_next)
        return Parameter(kind, name, attributes, pointee)

    def variable(self, name: str) -> GlobalVariable:
        keywords, space = self.keywords(), self.address_space()
        keywords |= self.keywords()
        form, kind = self.one_of(("global", "constant", "alias", "ifunc")), self.type()
        fields: dict[str, Any] = {"metadata": {}}
        if form in ("alias", "ifunc"):
            self.expect(",")
            keywords.add(form)
            fields["aliasee"] = target = self._aliasee()
            space = target.type.space if isinstance(target.type, PointerType) else 0
        elif not keywords & {"external", "extern_weak"}:
            fields["initializer"] = self.value(kind)
        while self.accept(","):
            if self.token[:1] == "!":
                fields["metadata"].update([self.attachment()])
            elif self.accept("align"):
                fields["align"] = self.count()
            elif self.token.isidentifier():
                keywords.add(word := self.attribute()[0])
                if word in _WITH_STRING:
                    self.string()
            else:
                raise Unread
        while self.token[:1] in ("#", '"'):
            self.attribute()
        if self.token:
            raise Unread
        fields["metadata"].pop("dbg", None)
        constant = form == "constant"
        return GlobalVariable(name, kind, space, constant, keywords=frozenset(keywords), **fields)

    def _aliasee(self) -> IrOperand:
        return self.operand() if begins_type(self.token) else self.expression()

    def node_operand(self) -> IrOperand:
        if self.token == "null":
            return Verbatim(VOID, self.take())
        if self.token[:1] == "!":
            return Verbatim(OtherType("metadata"), self.metadata_node())
        return self.operand()


@lru_cache(maxsize=_KEPT)
def read_header(text: str, types: NamedTypes) -> FunctionHeader:
    return _GlobalReader(text, types).header()


@lru_cache(maxsize=_KEPT)
def read_variable(name: str, text: str, types: NamedTypes) -> GlobalVariable:
    return _GlobalReader(text, types).variable(name)


@lru_cache(maxsize=_KEPT)
def read_node(text: str, types: NamedTypes) -> tuple[IrOperand, ...] | None:
    """The operands of `!{...}`; None for any other text."""
    reader = _GlobalReader(text, types)
    try:
        reader.accept("distinct")
        reader.expect("!")
        reader.expect("{")
        operands = tuple(reader.listed(reader.node_operand, "}"))
    except Unread:
        return None
    return None if reader.token else operands


@lru_cache(maxsize=_KEPT)
def read_operand(text: str, types: NamedTypes) -> IrOperand | None:
    """A type and a value, as MIR quotes a constant; None for any other text."""
    reader = _GlobalReader(text, types)
    try:
        operand = reader.operand()
    except (Unread, TooDeep):
        return None
    return None if reader.token else operand


@lru_cache(maxsize=_KEPT)
def read_prefix(text: str) -> FunctionPrefix:
    """Of what stands before a function's name. It needs no types, and passes over other words."""
    reader = _GlobalReader(text, named_types(()))
    linkage, convention = "external", None
    with suppress(Unread):
        while not (convention := reader.convention()):
            word = reader.take()
            linkage = word if word in LINKAGES else linkage
    return FunctionPrefix(linkage, convention or "ccc")


@lru_cache(maxsize=_KEPT)
def read_attributes(text: str) -> tuple[tuple[str, str], ...]:
    """The attributes among what follows a function's parameters, or stands in a group."""
    reader = _GlobalReader(text, named_types(()))
    found = []
    with suppress(Unread, TooDeep):
        while reader.token:
            if reader.token[0] == "!":
                reader.attachment()
            elif reader.token in _WITH_STRING or reader.token == "align":
                reader.take()
                reader.accept("=")
                reader.take()
            elif reader.token in _WITH_OPERAND:
                reader.take()
                reader.operand()
            elif reader.token in ("{", "}"):
                reader.take()
            else:
                found.append(reader.attribute())
    return tuple(found)
