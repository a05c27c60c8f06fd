"""Cuts a module of many functions into parts that llc compiles as it does the whole.

llc numbers the whole module for each dump that it prints, so its time is quadratic in the number of
functions. A part holds whole groups of functions that refer to one another or share LDS, and only
the declarations, variables and metadata that they reach.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from verifier.ir.module import NAME

_FEWEST = 64  # functions in a module that is worth cutting
_PART = 32  # functions in a part, at most
# The module is printed for each function: once before selection, or else by each IR pass.
_MOST_PRINTED = {False: 600_000, True: 12_000}  # a part's functions times their bytes

_ENTITY = re.compile(
    rf"^define [^@\n]*(@{NAME})\(.*\{{[ \t]*\n(?:(?!define ).*\n)*?\}}[ \t]*$"
    rf"|^declare [^@\n]*(@{NAME})\(.*\).*"
    rf"|^(@{NAME}|!\d+) = .*",
    re.MULTILINE,
)
_REFERENCE = re.compile(rf'(@{NAME}|!\d+)|"[^"\n]*"|;.*')
_DEFINE = re.compile(r"^\s*define\b", re.MULTILINE)
# Passes look at the whole module for a call through a pointer, and number its calls of printf.
_WHOLE_MODULE = re.compile(rf"\b(?:call|invoke) [^@\n]*%{NAME}\(|@printf\b")


@dataclass(frozen=True, slots=True)
class _Entity:
    position: int
    text: str
    references: frozenset[str]

    @property
    def is_function(self) -> bool:
        return self.text.startswith("define ")

    @property
    def is_lds(self) -> bool:
        return self.text[0] == "@" and "addrspace(3) global" in self.text

    @property
    def is_shared(self) -> bool:
        """Can each part have a copy? Not of code or LDS, nor of what leads to another global."""
        if self.text[0] == "@":
            return not self.is_lds and not any(name[0] == "@" for name in self.references)
        return not self.is_function


def printed_bytes(module: str) -> int:
    """About what one function pass prints with `-print-module-scope`."""
    return len(_DEFINE.findall(module)) * len(module)


def parts(module: str, with_ir: bool = False) -> Iterator[str]:
    """Nothing if the module is small, or if cutting it might change any function's code."""
    count = len(_DEFINE.findall(module))
    is_small = count < 2 or printed_bytes(module) < 2 * _MOST_PRINTED[with_ir]
    if (is_small and count < _FEWEST) or _WHOLE_MODULE.search(module):
        return
    entities = {}
    for found in _ENTITY.finditer(module):
        name = found[1] or found[2] or found[3]
        if name in entities:
            return
        entities[name] = _Entity(found.start(), found[0], _references(found[0]) - {name})
    common = "".join(
        f"{x}\n" for x in _ENTITY.sub("", module).split("\n") if x.strip()[:1] not in ";"
    )
    if count != sum(x.is_function for x in entities.values()) or _is_entangled(entities, common):
        return
    groups = list(_merged(_groups(entities), entities, with_ir))
    for group in groups if len(groups) > 1 else ():
        reached = _reach([*group, *_references(common)], entities)
        yield common + "".join(f"{x.text}\n" for x in sorted(reached, key=lambda x: x.position))


def _references(text: str) -> frozenset[str]:
    return frozenset(_REFERENCE.findall(text)) - {""}


def _is_entangled(entities: dict[str, _Entity], common: str) -> bool:
    """LDS outside kernels is laid out for the whole module. Text that we do not follow, such as
    metadata that names a function or a declaration of several lines, ends the attempt too."""
    if any(name[0] == "@" for name in _references(common)) or re.search(r"^[ \t]", common, re.M):
        return True
    for entity in entities.values():
        named = [entities[name] for name in entity.references if name in entities]
        is_kernel = entity.is_function and "amdgpu_kernel" in entity.text.partition("@")[0]
        if not is_kernel and any(other.is_lds for other in named):
            return True
        if entity.is_shared and not all(other.is_shared for other in named):
            return True
    return False


def _groups(entities: dict[str, _Entity]) -> list[set[str]]:
    """In order of first appearance."""
    import networkx

    graph: networkx.Graph[str] = networkx.Graph()
    graph.add_nodes_from(name for name, entity in entities.items() if not entity.is_shared)
    graph.add_edges_from(
        [(name, other) for name in graph for other in entities[name].references if other in graph]
    )
    return list(networkx.connected_components(graph))


def _merged(
    groups: list[set[str]], entities: dict[str, _Entity], with_ir: bool
) -> Iterator[list[str]]:
    part: list[str] = []
    functions = size = 0
    for group in groups:
        part += group
        functions += sum(entities[name].is_function for name in group)
        size += sum(len(entities[name].text) for name in group)
        printed = functions and (functions + 1) * size
        if functions >= _PART or printed > _MOST_PRINTED[with_ir] / 2:
            yield part
            part, functions, size = [], 0, 0
    if functions:
        yield part


def _reach(names: Iterable[str], entities: dict[str, _Entity]) -> Iterable[_Entity]:
    reached: dict[str, _Entity] = {}
    pending = list(names)
    while pending:
        name = pending.pop()
        if name in entities and name not in reached:
            reached[name] = entities[name]
            pending += entities[name].references
    return reached.values()
