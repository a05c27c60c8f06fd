"""An effect, compiled once for all the waves that run it."""

from __future__ import annotations

from typing import NamedTuple

from verifier import terms as t
from verifier.program.effect import Access, Effect, Mode
from verifier.program.location import SCC
from verifier.terms import Term, ops
from verifier.terms.evaluate import Compiler, Node
from verifier.terms.node import PLACEHOLDER, Table


class Transfer(NamedTuple):
    """An access, the nodes to run before it, and the slots of its parts."""

    access: Access
    nodes: list[Node]
    base: int
    when: int
    value: int
    valid: int
    descriptor: tuple[int, ...]


class Code:
    """Every number here is a slot. The `base` of an opaque load is the slot of its result."""

    def __init__(self, effect: Effect, wave_size: int, picks: bool = False) -> None:
        self._compiler = compiler = Compiler(wave_size, picks)
        slot = compiler.slot
        event = effect.event
        # An operand counts in the lanes that are active in BEFORE, which may be others here.
        widen = {Mode.ACTIVE: Mode.WHOLE} if event else {}
        self.reads = [
            (slot(placeholder), widen.get(mode, mode)) for placeholder, mode, _ in effect.reads
        ]
        self.loads = [self._load(access) for access in effect.loads]
        self.operands = [slot(operand.value) for operand in event.operands] if event else []
        self.when = slot(event.when if event else t.TRUE)
        self.results = [slot(placeholder) for placeholder, _, _ in event.results] if event else []
        self.before_event = compiler.cut()
        order = event.order if event else None
        self.own = (
            [self._transfer(x, x.value) for x in order.loads or order.stores] if order else []
        )
        self.writes = [slot(write.value) for write in effect.writes]
        self.tests = [
            slot(x.value) for x in effect.writes if x.value.op is ops.BALLOT or x.location == SCC
        ]
        self.claims = [slot(c.violated) for c in effect.claims if c.violated is not None]
        self.traps = slot(effect.traps) if effect.traps is not t.FALSE else None
        self.jump = slot(effect.jump[0]) if effect.jump else None
        self.nodes = compiler.cut()
        self.stores = [self._transfer(access, access.value) for access in effect.stores]
        self.start = compiler.start
        self.inputs = [
            (s, term) for term, s in compiler.variables.items() if not term.flags & PLACEHOLDER
        ]

    def _load(self, access: Access) -> Transfer:
        if access.opaque is None:
            return self._transfer(access, access.value)
        value = t.apply(t.Operation(access.opaque), access.value.width, *access.arguments)
        computed = self._transfer(access, value)
        return computed._replace(base=computed.value, value=self._compiler.slot(access.value))

    def _transfer(self, access: Access, value: Term) -> Transfer:
        slot = self._compiler.slot
        slots = slot(access.base), slot(access.when), slot(value), slot(access.valid)
        descriptor = tuple(map(slot, access.descriptor))
        return Transfer(access, self._compiler.cut(), *slots, descriptor)


_CODES = (Table[Effect, Code](), Table[Effect, Code]())
_SHAPES = Table[object, Code]()


def code_of(effect: Effect, wave_size: int, picks: bool = False) -> Code:
    codes = _CODES[picks]()
    code = codes.get(effect)
    if code is None:
        # Effects that differ only in their locations share code. `codes` keeps each `id` alive.
        shape = (
            tuple([read[:2] for read in effect.reads]),
            tuple([write.value for write in effect.writes]),
            (id(effect.loads), id(effect.stores), id(effect.event)),
            (effect.jump and effect.jump[0], effect.claims, effect.traps, picks),
        )
        shapes = _SHAPES()
        if shape not in shapes:
            shapes[shape] = Code(effect, wave_size, picks)
        code = codes[effect] = shapes[shape]
    return code
