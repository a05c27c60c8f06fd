"""What `!tbaa`, `!alias.scope`, `!noalias` and `!noalias.addrspace` say about two accesses.

Each question has three answers: True (they are apart), False (the metadata does not say so) and
None (a node is missing or in a form that we do not evaluate).
"""

from __future__ import annotations

import re
from functools import lru_cache

from verifier.errors import InputError
from verifier.ir.model import IntType, IrOperand, Number, Verbatim
from verifier.ir.module import IrModule
from verifier.limits import MAX_NESTING


class _Unreadable(Exception):
    pass


@lru_cache(maxsize=16)
def metadata_of(module: IrModule) -> Metadata:
    return Metadata(module)


@lru_cache(maxsize=4096)
def spelled_out(module: IrModule, text: str) -> str:
    """Text with all the nodes that it names, numbered as they are met: the same in each dump."""
    numbers: dict[str, int] = {}
    pending = [text]

    def renumbered(found: re.Match[str]) -> str:
        if found[0] not in module.metadata:
            return found[0]
        if found[0] not in numbers:
            numbers[found[0]] = len(numbers)
            pending.append(module.metadata[found[0]])
        return f"!{numbers[found[0]]}"

    return " ".join(re.sub(r'"[^"]*"|!\d+', renumbered, each) for each in pending)


class Metadata:
    def __init__(self, module: IrModule) -> None:
        self._module = module
        self._names: dict[str, str] = {}
        self._operands: dict[str, tuple[str, ...]] = {}
        self._by_content: dict[tuple[str, ...], str] = {}

    def _node(self, name: str, depth: int = 0) -> str:
        """One name for all spellings of a node: LLVM merges equal nodes unless `distinct`."""
        if name in self._names:
            return self._names[name]
        if depth > MAX_NESTING:
            raise _Unreadable
        items = self._items(name)
        operands = tuple(
            self._node(item, depth + 1) if item != name and _is_node(item) else item
            for item in items
        )
        distinct = self._module.metadata.get(name, "").startswith("distinct") or name in items
        unique = name if distinct else self._by_content.setdefault(operands, name)
        self._operands[unique] = operands
        self._names[name] = unique  # last, since another thread may then use the node
        return unique

    def _items(self, name: str) -> list[str]:
        """Each by a text that tells it from any other. An integer is `i64 4`, and unsigned."""
        try:
            operands = self._module.node(name)
        except InputError:
            operands = None
        if operands is None:
            raise _Unreadable
        return [_text(operand) for operand in operands]

    def _at(self, node: str, index: int) -> str:
        operands = self._operands.get(node, ())
        if index >= len(operands):
            raise _Unreadable
        return operands[index]

    def scopes_apart(self, scopes: str, excluded: str) -> bool | None:
        """In some domain, is every scope of one access excluded by the other?"""
        try:
            own = self._operands[self._node(scopes)]
            others = self._operands[self._node(excluded)]
            domains = {self._at(scope, 1) for scope in own}
        except _Unreadable:
            return None
        return any(
            domain in self._operands
            and all(scope in others for scope in own if self._at(scope, 1) == domain)
            for domain in domains
        )

    def scopes(self, listed: str) -> frozenset[tuple[str, str]] | None:
        """The text of each one's domain, and its own."""
        try:
            nodes = self._operands[self._node(listed)]
            return frozenset((self._spelled(self._at(x, 1)), self._spelled(x)) for x in nodes)
        except _Unreadable:
            return None

    def accessed_types(self, tag: str) -> list[str]:
        """The text of a TBAA tag's type, and of each that is more general."""
        try:
            return [self._spelled(node) for node, _ in self._path(self._tag(tag)[1], 0)]
        except _Unreadable:
            return []

    def plain_type(self, tag: str) -> str | None:
        """The text of the type of a tag that says nothing else."""
        try:
            outer, accessed, _ = self._tag(tag)
        except _Unreadable:
            return None
        plain = outer == accessed and len(self._operands[self._node(tag)]) == 3
        return self._spelled(accessed) if plain else None

    def _spelled(self, node: str) -> str:
        return spelled_out(self._module, node)

    def excludes_space(self, ranges: str, space: int) -> bool | None:
        try:
            bounds = [_integer(item) for item in self._operands[self._node(ranges)]]
        except _Unreadable:
            return None
        return any(
            low <= space < high for low, high in zip(bounds[::2], bounds[1::2], strict=False)
        )

    def types_apart(self, first: str, second: str) -> bool | None:
        """Struct-path TBAA: neither access can be to a part of what the other is to."""
        try:
            a, b = self._tag(first), self._tag(second)
            ancestors = [node for node, _ in self._path(b[1], 0)]
            common = next((node for node, _ in self._path(a[1], 0) if node in ancestors), None)
            if common is None:
                return False  # type systems with different roots say nothing of each other
            answers = [self._contains(a, b, common), self._contains(b, a, common)]
        except _Unreadable:
            return None
        return True not in answers

    def _tag(self, name: str) -> tuple[str, str, int]:
        """The outer type, the accessed type, and the offset of one in the other."""
        node = self._node(name)
        outer, accessed = self._at(node, 0), self._at(node, 1)
        if not all(self._at(item, 0).startswith('!"') for item in (outer, accessed)):
            raise _Unreadable  # the sized format, or no tag at all
        return outer, accessed, _integer(self._at(node, 2))

    def _path(self, node: str, offset: int) -> list[tuple[str, int]]:
        """From a type through the field at an offset, and so on to the root."""
        path = [(node, offset)]
        while len(operands := self._operands.get(node, ())) > 1:
            starts = [_integer(item) for item in operands[2::2]] or [0]
            fields = [f for f in zip(starts, operands[1::2], strict=False) if f[0] <= offset]
            if not fields or fields[-1][1] not in self._operands or len(path) > MAX_NESTING:
                raise _Unreadable
            start, node = fields[-1]
            offset -= start
            path.append((node, offset))
        return path

    def _contains(
        self, whole: tuple[str, str, int], part: tuple[str, str, int], common: str
    ) -> bool:
        """May `part` access the member that `whole` does?"""
        if whole[0] == whole[1] == common:
            return True
        for node, offset in self._path(whole[0], whole[2]):
            if node == part[0]:
                return offset == part[2] or node == whole[1] or part[0] == part[1]
        return False


def _text(operand: IrOperand) -> str:
    match operand:
        case Verbatim(_, text):
            return text
        case Number(IntType(width), bits) if width <= 64:
            return f"i{width} {bits}"
    return repr(operand)


def _is_node(text: str) -> bool:
    return text[:1] == "!" and (text[1:2] == "{" or text[1:].isdecimal())


def _integer(text: str) -> int:
    if text[:1] != "i":
        raise _Unreadable
    return int(text.partition(" ")[2])
