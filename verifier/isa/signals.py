"""Events that stay within the function: barriers, messages, clocks and exports."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial

from verifier import terms as t
from verifier.isa import observe
from verifier.isa.exemptions import MESSAGES_WITHOUT_EXEC
from verifier.isa.lifter import Lifter, Meaning
from verifier.mir.model import Reg
from verifier.program.effect import Channel, Event, Observed, Space, Write
from verifier.program.location import M0, wave
from verifier.target.subtarget import Target
from verifier.terms import Term

SHARED = (Space.GLOBAL, Space.LDS)
_STOPPING = ("S_TRAP", "S_CODE_END", "S_SETHALT", "S_SETKILL", "S_SENDMSGHALT")
_POSITION_TARGETS = range(12, 17)
_GEOMETRY_MESSAGES, _ALLOCATION_MESSAGE = (2, 3), 9
_ALLOCATED = wave("export space")  # 1 once the wave has asked for it
BARRIERS = wave("barriers")  # how many the wave has reached

# What each family sees of memory, and whether LLVM may run or skip it freely when EXEC is 0.
_SIGNALS: dict[str, tuple[tuple[Space, ...], bool]] = {
    r"S_BARRIER\w*|S_WAKEUP\w*|S_GET_BARRIER_STATE\w+": (SHARED, False),
    r"S_SENDMSG_RTN\w*|S_TRAP|S_CODE_END|S_SETHALT|S_SETKILL": (SHARED, False),
    r"WAVE_BARRIER": (SHARED, True),
    r"S_(MONITOR_)?SLEEP(_VAR)?|S_SETPRIO\w*|S_(INC|DEC)PERFLEVEL|S_TTRACEDATA\w*": ((), True),
    r"S_MEM(REAL)?TIME|S_GET_SHADER_CYCLES_U64|S_GET_WAVEID_IN_WORKGROUP": ((), True),
    r"S_WAIT_EVENT|S_ALLOC_VGPR": ((), True),
}


def meaning(name: str, target: Target) -> Meaning | None:
    if re.fullmatch(r"EXP(_ROW)?(_DONE)?", name):
        return _export
    if name in ("S_SENDMSG", "S_SENDMSGHALT"):
        return _message
    for pattern, (memory, skippable) in _SIGNALS.items():
        if re.fullmatch(pattern, name):
            return partial(signal, kind=name, memory=memory, skippable=skippable)
    return None


def signal(
    lifter: Lifter,
    kind: str,
    memory: tuple[Space, ...] = (),
    skippable: bool = False,
    values: Sequence[Term] | None = None,
) -> None:
    """An event that sees `values`, or else all operands, and writes the instruction's defs."""
    if values is None:
        operands = _operands(lifter)
    else:
        operands = [Observed(f"operand {n}", x, False) for n, x in enumerate(values, 1)]
    if kind.startswith("S_BARRIER"):
        lifter.writes.append(Write(BARRIERS, t.add(lifter.held(BARRIERS, whole=True), 1), False))
    lifter.event = Event(
        kind,
        (*operands, *observe.state(lifter)),
        observe.results(lifter, observe.defined(lifter)),
        memory=memory,
        needs_lanes=skippable,
        may_not_return=kind in _STOPPING,
    )


def _operands(lifter: Lifter) -> list[Observed]:
    """An implicit operand is a register that the hardware reads, whatever the text calls it."""
    explicit = [
        operand
        for operand in lifter.instruction.operands
        if not (isinstance(operand, Reg) and (operand.is_def or operand.implicit))
    ]
    implicit = [x for x in observe.implicit_uses(lifter) if not x.name.startswith("$exec")]
    fixed = lifter.opcode.implicit_uses if lifter.opcode else ()
    if M0.register in fixed and all(reg.name != M0.register for reg in implicit):
        implicit.insert(0, Reg(M0.register))
    named = observe.by_unit(lifter, (reg for reg in implicit if not (reg.virtual or reg.renamable)))
    return observe.by_position(lifter, explicit + implicit) + named


def _message(lifter: Lifter) -> None:
    """A geometry shader's emit or cut sends EXEC, for the lanes that it speaks of (Vega, M0)."""
    name, code, generation = (
        lifter.instruction.opcode,
        lifter.immediate(0),
        lifter.target.generation,
    )
    message = code & (0xF if generation < 11 else 0xFF)
    sends_exec = generation < 11 and message in _GEOMETRY_MESSAGES and bool(code >> 4 & 3)
    operands = _operands(lifter)
    if not sends_exec and generation not in MESSAGES_WITHOUT_EXEC.get(message, ()):
        operands.append(observe.perhaps_exec(lifter))
    if message == _ALLOCATION_MESSAGE:
        lifter.writes.append(Write(_ALLOCATED, t.const(1), False))
    lifter.event = Event(
        name,
        tuple(operands),
        observe.results(lifter, observe.defined(lifter)),
        memory=SHARED,
        sees_exec=sends_exec,
        may_not_return=name in _STOPPING,
    )


def _export(lifter: Lifter) -> None:
    """A compressed export takes two enable bits for each of its two sources.

    With no lane on, only one that is done, has the valid mask or goes to position 0 is sent (RDNA4
    3.2.2.1). A position waits for its space, so it may not pass the request (RDNA3 3.4.1).
    """
    name = lifter.instruction.opcode
    target, valid, enabled = (lifter.immediate(field) for field in ("tgt", "vm", "en"))
    compressed = bool(lifter.immediate("compr"))
    used = [enabled & 3, enabled & 12] if compressed else [enabled >> n & 1 for n in range(4)]
    operands = [
        Observed(f"source {n}", lifter.read(f"src{n}"), True)
        for n, on in enumerate(used)
        if on and not lifter.register(f"src{n}").undef
    ]
    if "ROW" in name:
        operands.append(Observed("the row", lifter.held(M0, whole=True), False))
    if target in _POSITION_TARGETS:
        asked = lifter.held(_ALLOCATED, whole=True)
        operands.append(Observed("the request for export space", asked, False))
        order = t.Operation("whether another wave asks for the space only past a barrier")
        reached = t.apply(order, 32, lifter.held(BARRIERS, whole=True))
        operands.append(Observed("the number of barriers before it", reached, False))
    lifter.event = Event(
        f"{name} to {target} (en {enabled & 15}, vm {int(bool(valid))}, compr {int(compressed)})",
        tuple(operands),
        channel=Channel.POSITION if target in _POSITION_TARGETS else Channel.SYNC,
        sees_exec=True,
        needs_lanes=not ("DONE" in name or valid or target == _POSITION_TARGETS[0]),
    )
