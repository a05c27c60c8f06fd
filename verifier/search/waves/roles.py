"""What each input is used for, so that it can be given a value that makes sense there.

One pass in layout order, with no joins. A wrong role costs a wasted wave and nothing more.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from verifier.interp.memory import alignment
from verifier.program.effect import EXEC_CELLS, Access, Effect, Mode, Space
from verifier.program.program import Program
from verifier.terms import Term
from verifier.terms.node import HOLE, cache, reachable


class Role(IntEnum):
    """A set of roles is a plain `int`, which is much the faster to test."""

    BASE = 1  # reaches the low bits of an address that must be aligned
    UPPER = 2  # the high word of a pointer
    PRIVATE = 4  # a pointer into the caller's stack
    READ_ONLY = 8  # a pointer to what nothing stores to
    INDEX = 16  # reaches an address in some other way
    CONTROL = 32  # decides a branch or EXEC
    WIDE = 64  # the high word of a 64-bit number
    FLOAT = 128
    HALF = 256
    PACKED = 512  # two numbers of 16 bits
    FLAT = 1024  # a word of a pointer that may reach any memory


class _Parts(NamedTuple):
    """The variables and holes under a term."""

    every: tuple[Term, ...]
    low: tuple[Term, ...]  # those whose lowest bit reaches the term's
    marks: tuple[tuple[Term, Role], ...]
    constants: tuple[int, ...]


# Sets of inputs, as bits: all that a value depends on, and those that reach its lowest bit.
_Flow = tuple[int, int]

_parts: dict[Term, _Parts] = cache()


class Roles:
    def __init__(self, programs: Iterable[Program]) -> None:
        self._numbers: dict[object, int] = {}
        self._holders = dict.fromkeys(Role, 0)
        harvests = []
        for program in programs:
            cells: dict[str, _Flow] = {}
            self._constants: dict[int, None] = {}
            harvests.append(self._constants)
            for steps in program.blocks.values():
                for step in steps:
                    self._step(step.effect, program, cells)
        self.constants = list({constant: None for found in harvests for constant in found})
        # Those that the rewrite brought in or took out.
        self.novel = [c for c in self.constants if not all(c in found for found in harvests)]

    def of(self, reader: object) -> int:
        bit = self._numbers.get(reader, 0)
        return sum(role for role, holders in self._holders.items() if holders & bit)

    def _source(self, reader: object) -> _Flow:
        bit = self._numbers.setdefault(reader, 1 << len(self._numbers))
        return bit, bit

    def _step(self, effect: Effect, program: Program, cells: dict[str, _Flow]) -> None:
        holes: dict[Term, _Flow] = {}
        for hole, mode, names in effect.reads:
            if mode is Mode.FRAME:
                holes[hole] = self._flow(program.stack.address(names[0]), {})
            elif mode in (Mode.ACTIVE, Mode.WHOLE, Mode.MASK):
                if names[0] not in cells:
                    cells[names[0]] = self._flow(program.initial(names[0]), {})
                holes[hole.args[0] if hole.args else hole] = cells[names[0]]
        for access in effect.loads:
            self._address(access, holes)
            holes[access.value] = self._source((effect, id(access)))
        for index, (hole, _) in enumerate(effect.event.results if effect.event else ()):
            holes[hole] = self._source((effect, index))
        for access in effect.stores:
            self._address(access, holes)
        for cell, value, _ in effect.writes:
            cells[cell] = self._flow(value, holes)
            if cell in EXEC_CELLS:
                self._holders[Role.CONTROL] |= cells[cell][0]
        if effect.jump:
            self._holders[Role.CONTROL] |= self._flow(effect.jump[0], holes)[0]

    def _address(self, access: Access, holes: dict[Term, _Flow]) -> None:
        base = access.base
        every, low = self._flow(base, holes)
        self._holders[Role.INDEX] |= every
        if alignment(access) > 1:
            self._holders[Role.BASE] |= low
        if access.space is Space.SCRATCH:
            self._holders[Role.PRIVATE] |= low
        upper = 0
        if base.op == "concat" and base.args[-1].width == 32 < base.width:
            upper = self._flow(base.args[-1], holes)[1]
        self._holders[Role.UPPER] |= upper
        if access.space is Space.FLAT:
            self._holders[Role.FLAT] |= low | upper
        if any("invariant" in claim.flags for claim in access.claims):
            self._holders[Role.READ_ONLY] |= low

    def _flow(self, term: Term, holes: dict[Term, _Flow]) -> _Flow:
        parts = _parts.get(term) or _parts.setdefault(term, _take_apart(term))
        flows = {
            leaf: holes.get(leaf, (0, 0)) if leaf.flags & HOLE else self._source(str(leaf.attr[0]))
            for leaf in parts.every
        }
        every = low = 0
        for flow in flows.values():
            every |= flow[0]
        for leaf in parts.low:
            low |= flows[leaf][1]
        for leaf, role in parts.marks:
            self._holders[role] |= flows[leaf][1]
        for constant in parts.constants:
            self._constants[constant] = None
        return every, low


def _take_apart(term: Term) -> _Parts:
    every, marks, constants = [], [], []
    for part in reachable([term]):
        if part.op == "var":
            every.append(part)
        elif part.op == "const" and part.width >= 16:
            constants.append(part.attr)
        elif part.op == "sum":
            constants += [part.attr[1], -part.attr[1] % (1 << part.width)]
            if any(arg.op == "select" for arg in part.args):
                marks += [(arg, Role.WIDE) for arg in part.args if arg.op == "var"]
        elif part.op == "concat" and part.width == 64 and part.args[-1].op == "var":
            marks.append((part.args[-1], Role.WIDE))
        elif part.op == "extract" and part.attr == 16 == part.width and part.args[0].op == "var":
            marks.append((part.args[0], Role.PACKED))
        elif part.op == "apply" and (part.attr.makes_nan or part.attr.ignores_payload):
            for arg in part.args:
                role = Role.HALF if arg.width == 16 else Role.FLOAT
                marks += [(leaf, role) for leaf in _floats(arg)]
    return _Parts(tuple(every), tuple(_low(term, 12)), tuple(marks), tuple(constants))


def _floats(term: Term) -> list[Term]:
    """The variables that a float is made of, through modifiers and selects of halves."""
    if term.op in ("concat", "extract", "not"):
        return [leaf for arg in term.args for leaf in _floats(arg)]
    return [term] if term.op == "var" else []


def _low(term: Term, depth: int) -> list[Term]:
    op, args = term.op, term.args
    if op == "var":
        return [term]
    if op == "sum":
        args = tuple(arg for arg, factor in zip(args, term.attr[0], strict=True) if factor & 1)
    elif op in ("concat", "at", "not") or (op == "extract" and not term.attr):
        args = args[:1]
    elif op in ("ite", "select"):
        args = args[1:]
    elif op not in ("or", "xor", "and", "setlane") and not (op == "apply" and term.width == 64):
        return []
    return [leaf for arg in args for leaf in _low(arg, depth - 1)] if depth else []
