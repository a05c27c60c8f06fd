"""Inline assembly: an event if it has effects, else some function of its inputs.

LLVM may move assembly without effects like any other computation, so its place is not observed.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from verifier import terms as t
from verifier.errors import Undecided
from verifier.isa import observe
from verifier.isa.lifter import Lifter
from verifier.mir.model import Imm, Instruction, Operand, Reg, Symbol
from verifier.program.effect import Channel, Event, Observed, Space
from verifier.program.location import EXEC, MODE, Location
from verifier.target import registers
from verifier.terms import Term, ops

OPCODES = frozenset({"INLINEASM"})

# The bits of the second operand, and the kinds of an operand group's flag.
_SIDE_EFFECTS, _ALIGNS_STACK, _MAY_LOAD, _MAY_STORE, _CONVERGENT = 1, 2, 8, 16, 32
_DECLARED = {
    _SIDE_EFFECTS: "it has side effects",
    _ALIGNS_STACK: "it needs an aligned stack",
    _MAY_LOAD: "it may load",
    _MAY_STORE: "it may store",
    _CONVERGENT: "it is convergent",
}
_CLOBBER = 4
_TIED = 1 << 31
_STATE = ("$exec", "$mode")


class _Slot(NamedTuple):
    """An operand that the text can refer to."""

    operand: Operand
    flag: int
    group: int


class Constraints(NamedTuple):
    """What a text does to registers that it may name itself, whatever the operands say."""

    text: tuple[Operand, int]  # with the number of its operands
    fixed: frozenset[tuple[int, str]]  # operands that must be in one register
    clobbers: frozenset[str]


def constraints(instruction: Instruction) -> Constraints:
    """A flag with no register class fixes the register. A dump's flag may lose its class."""
    slots, clobbers, _ = _groups(instruction)
    fixed = (
        (n, reg.name)
        for n, (reg, flag, _) in enumerate(slots)
        if isinstance(reg, Reg) and not (reg.virtual or reg.renamable or flag >> 16)
    )
    text = (instruction.operands[0], len(slots))
    return Constraints(text, frozenset(fixed), frozenset(reg.name for reg in clobbers))


def _groups(instruction: Instruction) -> tuple[list[_Slot], list[Reg], list[Reg]]:
    """The operands, the clobbers and the rest. A group is a flag, then what it counts."""
    operands = instruction.operands
    slots: list[_Slot] = []
    clobbers: list[Reg] = []
    at, group = 2, 0
    while at < len(operands) and isinstance(flag := operands[at], Imm):
        count = flag.value >> 3 & 0x1FFF
        for operand in operands[at + 1 : at + 1 + count]:
            if isinstance(operand, Reg) and flag.value & 7 == _CLOBBER:
                clobbers.append(operand)
            else:
                slots.append(_Slot(operand, flag.value & 0xFFFFFFFF, group))
        at, group = at + 1 + count, group + 1
    return slots, clobbers, [x for x in operands[at:] if isinstance(x, Reg)]


class _Operands(NamedTuple):
    inputs: list[Operand]
    outputs: list[Reg]
    state: list[Location]  # those of EXEC and MODE that it may change


@dataclass(frozen=True, slots=True)
class Assembly:
    """The meaning of INLINEASM."""

    known: frozenset[Constraints] = frozenset()  # true of their texts, though not stated here
    mode_changes: bool = False  # so what a text computes may depend on where it stands
    varied: frozenset[Operand] = frozenset()  # texts that are declared in more than one way

    def __call__(self, lifter: Lifter) -> None:
        text = lifter.operand(0)
        if not isinstance(text, Symbol):
            raise Undecided("INLINEASM has no text")
        name, effects = f"asm {text.text.removeprefix('&')}", lifter.immediate(1)
        stated = constraints(lifter.instruction)
        true = next((x for x in self.known if x.text == stated.text), stated)
        operands = _operands(lifter, true)
        pure = not effects & (_SIDE_EFFECTS | _MAY_LOAD | _MAY_STORE)
        if pure and (operands.outputs or operands.state or not operands.inputs):
            self._compute(lifter, name, operands, bool(effects & _CONVERGENT))
            return
        seen = _observed(lifter, operands.inputs)
        declares = declarations(lifter.instruction).union(_banks(lifter))
        if pure:
            lifter.event = Event(name, seen, (), Channel.KEEP, needs_lanes=True, declares=declares)
            return
        private = (Space.SCRATCH,) if effects & (_MAY_LOAD | _MAY_STORE) else ()
        results = observe.results(lifter, operands.outputs)
        lifter.event = Event(
            name,
            (*seen, observe.perhaps_mode(lifter)),
            results + observe.changes(lifter, operands.state, len(results)),
            memory=(Space.GLOBAL, Space.LDS, *private),
            sees_exec=True,
            may_not_return=True,
            declares=declares,
        )

    def _compute(self, lifter: Lifter, name: str, operands: _Operands, convergent: bool) -> None:
        form = _banks(lifter)
        if lifter.operand(0) in self.varied:
            form += sorted(declarations(lifter.instruction))
        given = [_values(lifter, operand) for operand in operands.inputs]
        common = [lifter.held(x, whole=True) for x in operands.state]
        if self.mode_changes:
            common.append(observe.perhaps_mode(lifter).value)
        if _reads_exec(lifter.instruction):
            common.append(observe.perhaps_exec(lifter).value)
        by_lane = [t.LANE, *(word for words, _ in given for word in words), *common]
        across = [t.const(0), *common]
        for words, varies in given:
            active = (t.select(lifter.active(), x, t.const(0, x.width)) for x in words)
            across += map(t.whole_wave, active) if varies else words
        if convergent or any(varies for _, varies in given):
            across.append(t.whole_wave(lifter.active()))
        for position, reg in enumerate(operands.outputs):
            span = lifter.span(reg)
            if span.bits == 1:
                raise Undecided("inline assembly writes a vreg_1")
            arguments = across
            if span.vector:
                arguments = [t.LANE, *across] if convergent else by_lane
            count = len(span.locations)
            words = [_some(f"{name} {position}.{n}", form, arguments) for n in range(count)]
            observe.write_words(lifter, reg, words)
        for location in operands.state:
            lifter.write(Reg(location.register), _some(f"{name} {location}", form, across))


def _operands(lifter: Lifter, true: Constraints) -> _Operands:
    slots, clobbers, rest = _groups(lifter.instruction)
    placed = _placed(slots, dict(true.fixed))
    outputs = [x for x in placed if isinstance(x, Reg) and x.is_def]
    inputs = [x for x in placed if not (isinstance(x, Reg) and x.is_def)]
    written = {location for reg in outputs for location in lifter.span(reg).locations}
    clobbers += [Reg(name, is_def=True, implicit=True) for name in sorted(true.clobbers)]
    for reg in (observe.for_this_wave(lifter, x) for x in rest):
        if reg.name.startswith(_STATE):
            clobbers += [reg] * reg.is_def
        elif not reg.is_def:
            inputs.append(reg)
        elif written.isdisjoint(lifter.span(reg).locations):
            outputs.append(reg)
    spans = [lifter.span(observe.for_this_wave(lifter, reg)) for reg in clobbers]
    lost = {location: span.vector for span in spans for location in span.locations}
    state = [x for x in (*EXEC, MODE) if lost.pop(x, None) is not None]
    lifter.clobbers += lost.items()
    return _Operands(inputs, outputs, state)


def _placed(slots: list[_Slot], fixed: dict[int, str]) -> list[Operand]:
    """The operands where the text finds them. A tied input is in the register of its output."""
    placed: list[Operand] = []
    outputs: dict[int, Reg] = {}
    for n, (operand, flag, group) in enumerate(slots):
        if isinstance(operand, Reg):
            name, output = fixed.get(n), outputs.get(flag >> 16 & 0x7FFF) if flag & _TIED else None
            if output and not (output.virtual or operand.virtual) and flag >> 3 & 0x1FFF == 1:
                name = output.name
            if name is not None:
                operand = operand._replace(name=name, sub=None)
            outputs[group] = operand
        placed.append(operand)
    return placed


def declarations(instruction: Instruction) -> frozenset[str]:
    """What later passes are told of the text. A rewrite may add to it, and take nothing away."""
    return frozenset(_declared(instruction))


def _declared(instruction: Instruction) -> Iterator[str]:
    (slots, _, rest), stated = _groups(instruction), constraints(instruction)
    for effects in (x.value for x in instruction.operands[1:2] if isinstance(x, Imm)):
        yield from (text for bit, text in _DECLARED.items() if effects & bit)
    yield f"the number of its operands is {len(slots)}"
    yield from (f"it may overwrite {name}" for name in stated.clobbers)
    yield from (f"operand {n} is {name}" for n, name in stated.fixed)
    if _reads_exec(instruction):
        yield "it reads EXEC"
    named = {unit for x, _, _ in slots if isinstance(x, Reg) for unit in registers.units(x.name)}
    for n, reg in enumerate(x for x in rest if x.is_def and not x.virtual):
        if named.isdisjoint(registers.units(reg.name)):
            yield f"it defines {reg.name} as its implicit result {n}"
    for n, (operand, flag, _) in enumerate(slots):
        # The register allocator goes by the operand's own flags.
        if not isinstance(operand, Reg):
            yield f"operand {n} is a constant"
        elif operand.early_clobber:
            yield f"operand {n} is written before the inputs are read"
        elif operand.tied is not None:
            yield f"operand {n} shares the register of a result"
        if flag & _TIED:
            yield f"operand {n} is tied"


def _reads_exec(instruction: Instruction) -> bool:
    return any(x.name.startswith("$exec") and not x.is_def for x in _groups(instruction)[2])


def _banks(lifter: Lifter) -> list[str]:
    return [
        f"operand {n} is a {'vector' if lifter.span(operand).vector else 'scalar'} register"
        for n, (operand, _, _) in enumerate(_groups(lifter.instruction)[0])
        if isinstance(operand, Reg)
    ]


def _values(lifter: Lifter, operand: Operand) -> tuple[list[Term], bool]:
    """The text gets a constant as it is printed, with all of its 64 bits."""
    if isinstance(operand, Imm | Symbol):
        return list(t.halves(lifter.read(operand, 64))), False
    return observe.values(lifter, operand)


def _observed(lifter: Lifter, inputs: list[Operand]) -> tuple[Observed, ...]:
    high = [
        Observed(f"the high word of operand {n}", _values(lifter, operand)[0][1], False)
        for n, operand in enumerate(inputs, 1)
        if isinstance(operand, Imm | Symbol)
    ]
    return (*observe.by_position(lifter, inputs), *high)


def _some(name: str, form: list[str], arguments: list[Term]) -> Term:
    """LLVM may assume nothing of the text, so any one function will do for a counterexample.

    In another form the text may or may not compute the same: that bars a proof, and no more.
    """
    whole = any(argument.op is ops.WAVE for argument in arguments)
    evaluate = None if whole else partial(_mix, name)
    return t.apply(t.Operation(f"{name} ({', '.join(form)})", evaluate=evaluate), 32, *arguments)


def _mix(name: str, *arguments: Any) -> list[int]:
    lanes = zip(*(argument.tolist() for argument in arguments), strict=True)
    return [zlib.crc32(f"{name}{lane}".encode()) for lane in lanes]
