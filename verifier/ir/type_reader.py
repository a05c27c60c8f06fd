"""Reads types and attributes."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TypeVar

from verifier.ir.model import (
    ArrayType,
    FloatType,
    IntType,
    IrType,
    OtherType,
    PointerType,
    StructType,
    VectorType,
)
from verifier.ir.tokens import Cursor, TooDeep, Unread, spelled
from verifier.limits import MAX_NESTING

_T = TypeVar("_T")
_MAX_INTEGER_BITS = 1 << 23
_FLOAT_BITS = {
    **{"half": 16, "bfloat": 16, "float": 32, "double": 64},
    **{"x86_fp80": 80, "fp128": 128, "ppc_fp128": 128},
}
_WITHOUT_BITS = ("void", "label", "metadata", "token", "x86_mmx", "x86_amx")
_SYMBOLIC_SPACES = {'"A"': 5, '"G"': 1, '"P"': 0}
_CONVENTION = re.compile(r"amdgpu_\w+|spir_\w+|\w+cc|cc\d{0,9}")
_NUMBERED_CONVENTIONS = {
    0: "ccc",
    8: "fastcc",
    9: "coldcc",
    76: "spir_kernel",
    87: "amdgpu_vs",
    88: "amdgpu_gs",
    89: "amdgpu_ps",
    90: "amdgpu_cs",
    91: "amdgpu_kernel",
    93: "amdgpu_hs",
    95: "amdgpu_ls",
    96: "amdgpu_es",
    100: "amdgpu_gfx",
    104: "amdgpu_cs_chain",
    105: "amdgpu_cs_chain_preserve",
}
VALUE_ATTRIBUTES = frozenset(
    [
        "align",
        "alignstack",
        "allocalign",
        "allocptr",
        "byref",
        "byval",
        "captures",
        "dead_on_return",
        "dead_on_unwind",
        "dereferenceable",
        "dereferenceable_or_null",
        "elementtype",
        "immarg",
        "inalloca",
        "initializes",
        "inreg",
        "nest",
        "noalias",
        "nocapture",
        "noext",
        "nofpclass",
        "nofree",
        "nonnull",
        "noundef",
        "preallocated",
        "range",
        "readnone",
        "readonly",
        "returned",
        "signext",
        "sret",
        "swiftasync",
        "swifterror",
        "swiftself",
        "writable",
        "writeonly",
        "zeroext",
    ]
)


@lru_cache(maxsize=1024)
def _simple_type(word: str) -> IrType | None:
    if word in _FLOAT_BITS:
        return FloatType(word, _FLOAT_BITS[word])
    if re.fullmatch(r"i[0-9]{1,7}", word) and 0 < int(word[1:]) <= _MAX_INTEGER_BITS:
        return IntType(int(word[1:]))
    return OtherType(word) if word in _WITHOUT_BITS else None


def begins_type(token: str) -> bool:
    return (
        token in ("ptr", "<", "[", "{", "target") or token[:1] == "%" or bool(_simple_type(token))
    )


class NamedTypes:
    """The `%name = type ...` of a module. Modules that agree in them share one."""

    def __init__(self, definitions: Mapping[str, str]) -> None:
        self._definitions = {spelled(name): text for name, text in definitions.items()}
        self._read: dict[str, tuple[IrType, int]] = {}

    def resolve(self, name: str, depth: int) -> tuple[IrType, int]:
        """The type and how deeply it nests, so that no answer depends on what was asked before."""
        if name not in self._read:
            # The dump of one function comes without its module's types.
            reader = TypeReader(self._definitions.get(name, "opaque"), self, depth)
            found = OtherType(name) if reader.accept("opaque") else reader.type()
            if reader.token:
                raise Unread
            self._read[name] = found, reader.deepest - depth
        return self._read[name]


@lru_cache(maxsize=64)
def named_types(definitions: tuple[tuple[str, str], ...]) -> NamedTypes:
    return NamedTypes(dict(definitions))


class TypeReader(Cursor):
    def __init__(self, text: str, types: NamedTypes, depth: int = 0) -> None:
        super().__init__(text)
        self._types = types
        self._depth = self.deepest = depth
        self.used_named_type = False

    def nested(self, read: Callable[[], _T]) -> _T:
        self._reach(self._depth + 1)
        self._depth += 1
        try:
            return read()
        finally:
            self._depth -= 1

    def _reach(self, depth: int) -> None:
        if depth > MAX_NESTING:
            raise TooDeep(f"a type or constant is nested more than {MAX_NESTING} deep")
        self.deepest = max(self.deepest, depth)

    def type(self) -> IrType:
        """Of a function type, as a call may spell it out, this is the type of the result."""
        found = _simple_type(self.token)
        if found is not None:
            self.take()
        elif self.accept("ptr"):
            found = PointerType(self.address_space())
        else:
            found = self.nested(self._compound_type)
        while self.token == "(" or self._at_star(0):
            if self.accept("("):
                self.nested(lambda: self.listed(lambda: self.accept("...") or self.type(), ")"))
            else:
                found = PointerType(self.address_space())
                self.take()
        return found

    def _at_star(self, ahead: int) -> bool:
        token = self.tokens[self.position + ahead]
        return token == "*" or (token == "addrspace" and self.peek(ahead + 4) == "*")

    def _compound_type(self) -> IrType:
        if self.token[:1] == "%":
            return self._named_type()
        if self.accept("target"):
            return OtherType(f"target({self.bracketed()})")
        bracket = self.one_of(("<", "[", "{"))
        if bracket == "{":
            return StructType(tuple(self.listed(self.type, "}")))
        if bracket == "<" and self.accept("{"):
            found = StructType(tuple(self.listed(self.type, "}")), packed=True)
            self.expect(">")
            return found
        length = self.count()
        self.expect("x")
        element = self.type()
        if bracket == "[":
            self.expect("]")
            return ArrayType(length, element)
        if not length or not isinstance(element, IntType | FloatType | PointerType):
            raise Unread
        self.expect(">")
        return VectorType(length, element)

    def _named_type(self) -> IrType:
        if self._at_star(1):  # what a typed pointer points to may be the type being defined
            return OtherType(self.take())
        self.used_named_type = True
        found, height = self._types.resolve(spelled(self.token), self._depth)
        self._reach(self._depth + height)
        self.take()
        return found

    def address_space(self) -> int:
        if not self.accept("addrspace"):
            return 0
        self.expect("(")
        space = _SYMBOLIC_SPACES[self.take()] if self.token in _SYMBOLIC_SPACES else self.count()
        self.expect(")")
        return space

    def convention(self) -> str | None:
        if not _CONVENTION.fullmatch(self.token):
            return None
        word = self.take()
        if word == "cc" or word[2:].isdecimal():
            number = int(word[2:]) if word[2:] else self.count()
            return _NUMBERED_CONVENTIONS.get(number, f"cc{number}")
        return word

    def attribute(self) -> tuple[str, str]:
        if self.token[:1] == '"':
            return self.string(), self.string() if self.accept("=") else ""
        word = self.take()
        if self.token == "(":
            return word, self.bracketed()
        return word, str(self.count()) if self.accept("=") or word == "align" else ""

    def value_attributes(self) -> dict[str, str]:
        """Of a parameter, an argument or a result."""
        found = []
        while self.token in VALUE_ATTRIBUTES or self.token[:1] == '"':
            found.append(self.attribute())
        return dict(found)

    def metadata_node(self) -> str:
        """`!5`, or a node that is written in place."""
        start = self.position
        if self.token[:1] != "!":
            raise Unread
        token = self.take()
        if token == "!" or token[1].isalpha():
            self.bracketed()
            return self.source(start, self.position)
        return token

    def attachment(self) -> tuple[str, str]:
        if self.token[:1] != "!" or not self.token[1:2].isidentifier():
            raise Unread
        return self.take()[1:], self.metadata_node()
