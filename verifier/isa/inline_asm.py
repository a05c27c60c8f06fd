"""Inline assembly: an event if it has effects, else some function of its inputs.

LLVM may move assembly without effects like any other computation, so its place is not observed.
"""

from __future__ import annotations

import zlib
from functools import partial
from typing import Any

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa import observe
from verifier.isa.lifter import Lifter
from verifier.mir.model import Imm, Operand, Reg, Symbol
from verifier.program.effect import Channel, Event, Space
from verifier.program.location import EXEC, MODE, SCC
from verifier.terms import Term, ops

# The bits of the second operand, and the kinds of an operand group's flag.
_SIDE_EFFECTS, _MAY_LOAD, _MAY_STORE, _CONVERGENT = 1, 8, 16, 32
_OUTPUTS, _CLOBBER = (2, 3), 4


def inline_asm(lifter: Lifter) -> None:
    text = lifter.operand(0)
    if not isinstance(text, Symbol):
        raise Undecided("INLINEASM has no text")
    effects = lifter.immediate(1)
    inputs, outputs, clobbered = _groups(lifter)
    # `~{exec}` cannot be meant as a loss of EXEC: the code that follows runs under it.
    for reg in clobbered:
        span = lifter.span(observe.for_this_wave(lifter, reg))
        lifter.clobbers += [(c, span.vector) for c in span.locations if c not in (*EXEC, MODE)]
    name = f"asm {text.text.removeprefix('&')}"
    pure = not effects & (_SIDE_EFFECTS | _MAY_LOAD | _MAY_STORE)
    if pure and (outputs or not inputs):
        _compute(lifter, name, inputs, outputs, bool(effects & _CONVERGENT))
        return
    operands = tuple(observe.by_position(lifter, inputs))
    if pure:
        lifter.event = Event(name, operands, channel=Channel.KEEP, needs_lanes=True)
        return
    private = (Space.SCRATCH,) if effects & (_MAY_LOAD | _MAY_STORE) else ()
    results = observe.results(lifter, outputs)
    memory = (Space.GLOBAL, Space.LDS, *private)
    lifter.event = Event(
        name, operands, results, memory=memory, sees_exec=True, may_not_return=True
    )


def _groups(lifter: Lifter) -> tuple[list[Operand], list[Reg], list[Reg]]:
    """The inputs, outputs and clobbers. Each group is a flag, then the operands that it counts."""
    operands = lifter.instruction.operands
    inputs: list[Operand] = []
    outputs: list[Reg] = []
    clobbered: list[Reg] = []
    at = 2
    while at < len(operands) and isinstance(flag := operands[at], Imm):
        kind, count = flag.value & 7, flag.value >> 3 & 0x1FFF
        for operand in operands[at + 1 : at + 1 + count]:
            if isinstance(operand, Reg) and operand.is_def:
                (clobbered if kind == _CLOBBER else outputs).append(operand)
            else:
                inputs.append(operand)
        at += 1 + count
    written = {location for reg in outputs for location in lifter.span(reg).locations}
    for operand in operands[at:]:
        if not isinstance(operand, Reg) or operand.name.startswith(("$exec", "$mode")):
            continue
        if not operand.is_def:
            inputs.append(observe.for_this_wave(lifter, operand))
        elif written.isdisjoint(lifter.span(operand).locations):
            outputs.append(observe.for_this_wave(lifter, operand))
    return inputs, outputs, clobbered


def _compute(
    lifter: Lifter, name: str, inputs: list[Operand], outputs: list[Reg], convergent: bool
) -> None:
    given = [observe.values(lifter, operand) for operand in inputs]
    by_lane = [t.LANE, *(word for words, _ in given for word in words)]
    across = [t.const(0)]
    for words, varies in given:
        active = (t.whole_wave(t.select(lifter.active(), x, t.const(0, x.width))) for x in words)
        across += active if varies else words
    if convergent or any(varies for _, varies in given):
        across.append(t.whole_wave(lifter.active()))
    for position, reg in enumerate(outputs):
        span = lifter.span(reg)
        arguments = across
        if span.vector:
            arguments = [t.LANE, *across] if convergent else by_lane
        words = [_some(f"{name} {position}.{n}", arguments) for n in range(len(span.locations))]
        if reg.name == SCC.register:
            lifter.set_scc(t.eq(t.extract(words[0], 0, 1), 1))
        elif span.bits == 1:
            raise Undecided("inline assembly writes a vreg_1")
        else:
            lifter.write(reg, t.extract(words[0], 0, 16) if span.bits == 16 else words)


def _some(name: str, arguments: list[Term]) -> Term:
    """LLVM may assume nothing of the text, so any one function will do for a counterexample."""
    if any(argument.op is ops.WAVE for argument in arguments):
        return t.apply(t.Operation(name), 32, *arguments)
    return t.apply(t.Operation(name, evaluate=partial(_mix, name)), 32, *arguments)


def _mix(name: str, *arguments: Any) -> list[int]:
    lanes = zip(*(argument.tolist() for argument in arguments), strict=True)
    return [zlib.crc32(f"{name}{lane}".encode()) for lane in lanes]
