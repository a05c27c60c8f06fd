"""Events that stay within the function: barriers, messages, clocks and exports."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial

from verifier.isa import observe
from verifier.isa.lifter import Lifter, Meaning
from verifier.mir.model import Reg
from verifier.program.effect import Channel, Event, Observed, Space
from verifier.program.location import M0
from verifier.target.subtarget import Target
from verifier.terms import Term

SHARED = (Space.GLOBAL, Space.LDS)
_STOPPING = ("S_TRAP", "S_SETHALT", "S_SETKILL", "S_SENDMSGHALT")
_POSITION_TARGETS = range(12, 17)

# What each family sees of memory, and whether LLVM may run or skip it freely when EXEC is 0.
_SIGNALS: dict[str, tuple[tuple[Space, ...], bool]] = {
    r"S_BARRIER\w*|S_WAKEUP\w*|S_GET_BARRIER_STATE\w+": (SHARED, False),
    r"S_SENDMSG\w*|S_TRAP|S_SETHALT|S_SETKILL": (SHARED, False),
    r"WAVE_BARRIER": (SHARED, True),
    r"S_(MONITOR_)?SLEEP(_VAR)?|S_SETPRIO\w*|S_(INC|DEC)PERFLEVEL|S_TTRACEDATA\w*": ((), True),
    r"S_MEM(REAL)?TIME|S_GET_SHADER_CYCLES_U64|S_GET_WAVEID_IN_WORKGROUP": ((), True),
    r"S_WAIT_EVENT|S_ALLOC_VGPR": ((), True),
}


def meaning(name: str, target: Target) -> Meaning | None:
    if re.fullmatch(r"EXP(_ROW)?(_DONE)?", name):
        return _export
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
        explicit = [
            operand
            for operand in lifter.instruction.operands
            if not (isinstance(operand, Reg) and (operand.is_def or operand.implicit))
        ]
        implicit = [x for x in observe.implicit_uses(lifter) if not x.name.startswith("$exec")]
        operands = observe.by_position(lifter, explicit + implicit)
    else:
        operands = [Observed(f"operand {n}", x, False) for n, x in enumerate(values, 1)]
    results = observe.results(lifter, observe.defined(lifter))
    lifter.event = Event(
        kind,
        tuple(operands),
        results,
        memory=memory,
        needs_lanes=skippable,
        may_not_return=kind in _STOPPING,
    )


def _export(lifter: Lifter) -> None:
    """A compressed export takes two enable bits for each of its two sources."""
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
    lifter.event = Event(
        f"{name} to {target} (en {enabled & 15}, vm {int(bool(valid))}, compr {int(compressed)})",
        tuple(operands),
        channel=Channel.POSITION if target in _POSITION_TARGETS else Channel.SYNC,
        sees_exec=True,
    )
