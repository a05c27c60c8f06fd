"""The global data share and its wave synchronisation, some of which runs with no lane active.

RDNA3 ISA 13.4.2 names the opcodes that then act as if lane 0 were on, and says that the others send
nothing. LLVM's `hasUnwantedEffectsWhenEXECEmpty` has them for every generation, but for SEMA_BR.
"""

from __future__ import annotations

from dataclasses import replace

from verifier import terms as t
from verifier.isa.lifter import Lifter
from verifier.isa.memory import events
from verifier.program.effect import Observed, Space
from verifier.program.location import M0

_NEVER_SKIPPED = ("DS_ORDERED_COUNT", "DS_GWS_INIT", "DS_GWS_SEMA_BR", "DS_GWS_BARRIER")
_RUNS_IDLE = t.Operation("whether a GWS opcode runs with no lane active")


def operation(kind: str, lifter: Lifter) -> None:
    operands = [
        Observed("offset", lifter.read("offset"), False),
        Observed("M0", lifter.held(M0, whole=True), False),
    ]
    for name in filter(lifter.has, ("addr", "data0")):
        operands.append(Observed("the value of the first lane", _first(lifter, name), False))
    event = events.make(lifter, kind, Space.LDS, operands, events.results(lifter))
    if kind not in _NEVER_SKIPPED and lifter.target.generation >= 11:
        lifter.event = event
        return
    known = kind in _NEVER_SKIPPED and (lifter.target.generation >= 11 or "SEMA" not in kind)
    runs = t.TRUE if known else t.either(lifter.some_active(), t.apply(_RUNS_IDLE, 0, t.const(0)))
    # Waves meet here, as at a barrier.
    lifter.event = replace(
        event,
        memory=(Space.GLOBAL, Space.LDS),
        sees_exec=bool(event.results),
        needs_lanes=False,
        when=runs,
    )


def _first(lifter: Lifter, name: str) -> t.Term:
    first = t.at(lifter.read(name), t.first_lane(lifter.active()))
    return t.ite(lifter.some_active(), first, t.at(lifter.read(name, whole=True), t.const(0)))
