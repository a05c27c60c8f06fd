"""What each input is used for, so that it can be given a value that makes sense there.

One pass in layout order, with no joins. A wrong role costs a wasted wave and nothing more.
"""

from __future__ import annotations

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from verifier.interp.memory import alignment
from verifier.program.effect import Access, Effect, Mode, Space
from verifier.program.location import EXEC, Location
from verifier.program.program import Program
from verifier.terms import Operation, Term, ops
from verifier.terms.node import PLACEHOLDER, memoized, reachable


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
    DOUBLE = 2048  # the high word of one
    FRACTION = 4096  # and its low word


_KEEP_LOW_BITS = (ops.CONCAT, ops.AT, ops.NOT, ops.FROZEN, ops.POISON)


class _Parts(NamedTuple):
    """The variables and placeholders under a term."""

    every: tuple[Term, ...]
    low: tuple[Term, ...]  # those whose lowest bit reaches the term's
    marks: tuple[tuple[Term, Role], ...]
    constants: tuple[int, ...]


# Sets of inputs, as bits: all that a value depends on, and those that reach its lowest bit.
_Flow = tuple[int, int]


class Roles:
    def __init__(self, programs: Iterable[Program]) -> None:
        self._numbers: dict[object, int] = {}
        self._holders = dict.fromkeys(Role, 0)
        harvests = []
        for program in programs:
            locations: dict[Location, _Flow] = {}
            self._constants: dict[int, None] = {}
            harvests.append(self._constants)
            for steps in program.blocks.values():
                for step in steps:
                    self._step(step.effect, program, locations)
        self.constants = list({constant: None for found in harvests for constant in found})
        # Those that the rewrite brought in or took out.
        self.novel = [c for c in self.constants if not all(c in found for found in harvests)]

    def of(self, reader: object) -> int:
        bit = self._numbers.get(reader, 0)
        return sum(role for role, holders in self._holders.items() if holders & bit)

    def _source(self, reader: object) -> _Flow:
        bit = self._numbers.setdefault(reader, 1 << len(self._numbers))
        return bit, bit

    def _step(self, effect: Effect, program: Program, locations: dict[Location, _Flow]) -> None:
        placeholders: dict[Term, _Flow] = {}
        for placeholder, mode, names in effect.reads:
            if mode is Mode.FRAME:
                placeholders[placeholder] = self._flow(program.stack.address(names[0].register), {})
            elif mode in (Mode.ACTIVE, Mode.WHOLE, Mode.MASK):
                if names[0] not in locations:
                    locations[names[0]] = self._flow(program.initial(names[0]), {})
                placeholders[placeholder.args[0] if placeholder.args else placeholder] = locations[
                    names[0]
                ]
        for access in effect.loads:
            self._address(access, placeholders)
            placeholders[access.value] = self._source((effect, id(access)))
        for placeholder, _, index in effect.event.results if effect.event else ():
            placeholders[placeholder] = self._source((effect, index))
        order = effect.event.order if effect.event else None
        for access in (*effect.stores, *(order.loads or order.stores if order else ())):
            self._address(access, placeholders)
        for location, value, _ in effect.writes:
            locations[location] = self._flow(value, placeholders)
            if location in EXEC:
                self._holders[Role.CONTROL] |= locations[location][0]
        if effect.jump:
            self._holders[Role.CONTROL] |= self._flow(effect.jump[0], placeholders)[0]

    def _address(self, access: Access, placeholders: dict[Term, _Flow]) -> None:
        base = access.base
        every, low = self._flow(base, placeholders)
        self._holders[Role.INDEX] |= every
        if alignment(access) > 1:
            self._holders[Role.BASE] |= low
        if access.space is Space.SCRATCH:
            self._holders[Role.PRIVATE] |= low
        upper = 0
        if base.op is ops.CONCAT and base.args[-1].width == 32 < base.width:
            upper = self._flow(base.args[-1], placeholders)[1]
        self._holders[Role.UPPER] |= upper
        if access.space is Space.FLAT:
            self._holders[Role.FLAT] |= low | upper
        if any(claim.invariant for claim in access.claims):
            self._holders[Role.READ_ONLY] |= low

    def _flow(self, term: Term, placeholders: dict[Term, _Flow]) -> _Flow:
        parts = _take_apart(term)
        flows = {
            leaf: placeholders.get(leaf, (0, 0))
            if leaf.flags & PLACEHOLDER
            else self._source(str(leaf.label))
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


@memoized
def _take_apart(term: Term) -> _Parts:
    every, marks, constants = [], [], []
    for part in reachable([term]):
        if part.op is ops.VAR:
            every.append(part)
        elif part.op is ops.CONST and part.width >= 16:
            constants.append(part.value)
        elif part.op is ops.SUM:
            constants += [part.value, -part.value % (1 << part.width)]
            if any(arg.op is ops.SELECT for arg in part.args):
                marks += [(arg, Role.WIDE) for arg in part.args if arg.op is ops.VAR]
        elif part.op is ops.CONCAT and part.width == 64 and part.args[-1].op is ops.VAR:
            marks.append((part.args[-1], Role.WIDE))
        elif (
            part.op is ops.EXTRACT and part.value == 16 == part.width and part.args[0].op is ops.VAR
        ):
            marks.append((part.args[0], Role.PACKED))
        elif part.op is ops.APPLY and (_is_float(part.operation)):
            for arg in part.args:
                role = Role.HALF if arg.width == 16 else Role.FLOAT
                marks += [(leaf, role) for leaf in _floats(arg)]
                if arg.width == 64 and arg.op is ops.CONCAT:
                    marks += [(leaf, Role.FRACTION) for leaf in _floats(arg.args[0])]
                    marks += [(leaf, Role.DOUBLE) for leaf in _floats(arg.args[-1])]
    return _Parts(tuple(every), tuple(_low(term, 12)), tuple(marks), tuple(constants))


def _is_float(operation: Operation) -> bool:
    open_ = operation.allows is not None and operation.evaluate is None
    return open_ or operation.makes_nan or bool(operation.ignores_payload)


def _floats(term: Term) -> list[Term]:
    """The variables that a float is made of, through modifiers and selects of halves."""
    if term.op in (ops.CONCAT, ops.EXTRACT, ops.NOT, ops.FROZEN):
        return [leaf for arg in term.args for leaf in _floats(arg)]
    return [term] if term.op is ops.VAR else []


def _low(term: Term, depth: int) -> list[Term]:
    op, args = term.op, term.args
    if op is ops.VAR:
        return [term]
    if op is ops.SUM:
        args = tuple(arg for arg, factor in zip(args, term.factors, strict=True) if factor & 1)
    elif op in _KEEP_LOW_BITS or (op is ops.EXTRACT and not term.value):
        args = args[:1]
    elif op in (ops.ITE, ops.SELECT):
        args = args[1:]
    elif op not in (ops.OR, ops.XOR, ops.AND, ops.SET_LANE) and not (
        op is ops.APPLY and term.width == 64
    ):
        return []
    return [leaf for arg in args for leaf in _low(arg, depth - 1)] if depth else []
