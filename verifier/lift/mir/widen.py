"""Code that si-wqm has yet to lower, with hidden steps that set EXEC as that pass will."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import partial

from verifier import terms as t
from verifier.isa import wholewave
from verifier.isa.control import ELSE_LANES
from verifier.isa.effects import Effects
from verifier.isa.lifter import Lifter, Meaning
from verifier.isa.scalar import whole_quads
from verifier.isa.wholewave import LIVE, hidden_mask, set_hidden_mask
from verifier.lift.mir.marking import PARAMETER_LOADS, SET_INACTIVE, Marking, Need
from verifier.lift.mir.phase import UNLOWERED
from verifier.lift.mir.steps import Blocks, MirStep
from verifier.lift.mir.survey import Survey
from verifier.mir.model import Instruction, Reg
from verifier.program.effect import Effect, Mode
from verifier.program.location import EXEC, MODE

_OUTSIDE_STRICT = "outside-strict"
_WITH_HELPERS = "with-helpers"
_LOWERED = frozenset({"ENTER_STRICT_WWM", "ENTER_STRICT_WQM"})
_ACTING_WITH_NO_LANE = re.compile(
    r"V_(READ|READFIRST|WRITE)LANE_B32|S_SENDMSG(HALT)?|S_TRAP|S_BARRIER\w*|INLINEASM|SI_CALL\w*"
    r"|DS_(ORDERED_COUNT|GWS_\w+)"
)
_NO_OPERANDS = Instruction("a change of mode")


def widen(blocks: Blocks, facts: Survey, effects: Effects, derivatives: bool) -> Blocks:
    if derivatives or facts.has(UNLOWERED) or _awaits_masks(facts):
        blocks = _Widener(blocks, facts, effects, derivatives).run()
    ir = facts.function.ir
    if ir is not None and ir.calling_convention == "amdgpu_gs":
        blocks = {number: list(map(_going_on, steps)) for number, steps in blocks.items()}
    return blocks


def _going_on(step: MirStep) -> MirStep:
    """A geometry shader still owes its messages when no lane is left, so it never ends early."""
    if step.instruction.opcode in (*wholewave.KILLS, "SI_EARLY_TERMINATE_SCC0"):
        return step.with_effect(replace(step.effect, event=None))
    return step


def _awaits_masks(facts: Survey) -> bool:
    """Has it, without any marker, an instruction that si-wqm has yet to complete?"""
    allocated = not facts.function.classes or "NoVRegs" in facts.function.properties
    if allocated or facts.has(_LOWERED):
        return False
    return facts.has(PARAMETER_LOADS) or any(
        _lacks_mask(x, facts) for x in facts.each(SET_INACTIVE)
    )


def _lacks_mask(set_inactive: Instruction, facts: Survey) -> bool:
    explicit = [x for x in set_inactive.operands if not (isinstance(x, Reg) and x.implicit)]
    if len(explicit) < 6 or not isinstance(mask := explicit[5], Reg):
        return False
    return all(x.opcode == "IMPLICIT_DEF" for x in facts.writers.get(mask.name, ()))


class _Widener:
    def __init__(self, blocks: Blocks, facts: Survey, effects: Effects, derivatives: bool) -> None:
        self.blocks = blocks
        self.facts = facts
        self.effects = effects
        self.marking = Marking(blocks, facts.function, effects.context, derivatives)
        self.entry = next(iter(blocks))

    def run(self) -> Blocks:
        return {number: self._block(number) for number in self.blocks}

    def _hidden(self, meaning: Meaning, beside: MirStep) -> MirStep:
        return beside.with_effect(self.effects.under(meaning, _NO_OPERANDS, {}))

    def _as(self, meaning: Meaning, step: MirStep) -> MirStep:
        classes = self.facts.function.classes
        return step.with_effect(self.effects.under(meaning, step.instruction, classes))

    def _block(self, number: int) -> list[MirStep]:
        steps = self.blocks[number]
        start = self._start(steps) if number == self.entry else 0
        made = steps[:start]
        if number == self.entry:
            made.append(self._hidden(_note_live_lanes, steps[start]))
        quads = number != self.entry and Need.QUADS in self.marking.arriving[number]
        strict = Need.NONE
        wanted, exposed = self._quads(number, start, quads)
        for index, step in enumerate(steps[start:], start):
            if any(index == each.stop for each in exposed):
                made.append(self._hidden(_live_lanes_only, step))
            need = self._strict(number, index, step) if _depends_on_exec(step.effect) else strict
            if strict and (need != strict or wanted[index] != quads):
                made.append(self._hidden(_leave_strict, step))
                strict = Need.NONE
            if wanted[index] != quads:
                quads = wanted[index]
                back = _from_exec if number == self.entry else _helpers_back
                made.append(self._hidden(back if quads else _exact, step))
            if any(index == each.start for each in exposed):
                made.append(self._hidden(_helpers_if_empty, step))
            if need != strict:
                strict = need
                made.append(self._hidden(_ENTER[need], step))
            made.append(self._completed(step, quads, strict))
        return made

    @staticmethod
    def _start(steps: list[MirStep]) -> int:
        """The live lanes are those after the instruction that sets EXEC for a shader."""
        opcodes = [step.instruction.opcode for step in steps]
        return max((n + 1 for n, name in enumerate(opcodes) if name in wholewave.STARTS), default=0)

    def _strict(self, number: int, index: int, step: MirStep) -> Need:
        if _steers(step.effect):
            return Need.NONE
        if step.instruction.opcode in SET_INACTIVE:
            inside = self.effects.context.target.llvm >= 20
            marked = self.marking.asked[number, index] & Need.STRICT
            return Need.STRICT_WAVE if inside and marked else Need.NONE
        need = self.marking.needs[number, index]
        return Need.STRICT_WAVE if Need.STRICT_WAVE in need else need & Need.STRICT_QUADS

    def _quads(
        self, number: int, start: int, arriving: bool
    ) -> tuple[dict[int, bool], list[range]]:
        """Which steps run with helper lanes: as few as may, but EXEC changes only when it must.

        Without helpers no lane may be left. From LLVM 20 on, steps that act even then keep their
        helpers. For older passes, which may go wrong there, the ranges of such steps are given.
        """
        steps, marking = self.blocks[number], self.marking
        if Need.QUADS not in marking.anywhere or marking.anywhere == Need.QUADS:
            return dict.fromkeys(range(start, len(steps)), Need.QUADS in marking.anywhere), []
        wanted: dict[int, bool] = {}
        exposed = []
        state, free = arriving, start
        for index in range(start, len(steps)):
            demand = self._demand(number, index)
            if demand is not None and demand != state:
                between = range(free, index)
                within = demand or self._quads_follow(number, index)
                careful = self.effects.context.target.llvm >= 20
                acts = within and careful and any(_acts_with_no_lane(steps[n]) for n in between)
                wanted.update(dict.fromkeys(between, acts))
                if within and not careful and self._loads_by_first_lane(number, between):
                    exposed.append(between)
            state = state if demand is None else demand
            wanted[index] = state
            if demand is not None or _steers(steps[index].effect):
                free = index + 1
        return wanted, exposed

    def _quads_follow(self, number: int, index: int) -> bool:
        later = (self.marking.needs[number, n] for n in range(index, len(self.blocks[number])))
        return any(Need.QUADS in need for need in (self.marking.leaving[number], *later))

    def _loads_by_first_lane(self, number: int, indices: range) -> bool:
        if number == self.entry or any(self.marking.needs[number, n] for n in indices):
            return False
        steps = [self.blocks[number][n] for n in indices]
        reads = any(step.instruction.opcode == "V_READFIRSTLANE_B32" for step in steps)
        return reads and any(not x.masked for step in steps for x in step.effect.loads)

    def _demand(self, number: int, index: int) -> bool | None:
        step, marking = self.blocks[number][index], self.marking
        if not _depends_on_exec(step.effect):
            return None
        if marking.leaving[number] == Need.EXACT and self._terminates(step):
            return False
        if marking.needs[number, index] & Need.STRICT:
            return None
        if Need.QUADS in marking.needs[number, index]:
            return True
        return False if Need.QUADS in marking.refused[number, index] else None

    def _terminates(self, step: MirStep) -> bool:
        """The part of SI_ELSE that stands at the top of its block is no terminator."""
        joins = any(write.location.register == ELSE_LANES for write in step.effect.writes)
        ending = "Terminator" in self.marking.flags(step) and not joins
        return ending or step.effect.jump is not None

    def _completed(self, step: MirStep, quads: bool, strict: Need) -> MirStep:
        name = step.instruction.opcode
        if name in wholewave.KILLS and quads:
            return self._as(wholewave.kill_in_quads, step)
        if name in SET_INACTIVE and _lacks_mask(step.instruction, self.facts):
            return self._as(_set_inactive if strict else _set_active_only, step)
        if name in wholewave.QUERIES and not self.facts.has(wholewave.KILLS | wholewave.MARKERS):
            return step if Need.QUADS in self.marking.anywhere else self._as(_copy_exec, step)
        return step


def _acts_with_no_lane(step: MirStep) -> bool:
    """SIInstrInfo::hasUnwantedEffectsWhenEXECEmpty"""
    writes_mode = any(write.location == MODE for write in step.effect.writes)
    return writes_mode or bool(_ACTING_WITH_NO_LANE.fullmatch(step.instruction.opcode))


def _steers(effect: Effect) -> bool:
    ends = effect.event is not None and effect.event.ends
    return ends or effect.jump is not None or any(x.location in EXEC for x in effect.writes)


def _depends_on_exec(effect: Effect) -> bool:
    return (
        effect.event is not None
        or _steers(effect)
        or any(x.masked for x in effect.writes)
        or any(x.masked for x in (*effect.loads, *effect.stores))
        or any(x.mode not in _WHATEVER_EXEC or x.locations[0] in EXEC for x in effect.reads)
    )


_WHATEVER_EXEC = (Mode.WHOLE, Mode.UNDEFINED, Mode.UNDEFINED_LANES, Mode.FRAME)


def _note_live_lanes(lifter: Lifter) -> None:
    set_hidden_mask(lifter, LIVE, lifter.active())


def _enter_strict(quads: bool, lifter: Lifter) -> None:
    set_hidden_mask(lifter, _OUTSIDE_STRICT, lifter.active())
    lifter.set_exec(whole_quads(lifter.active()) if quads else t.TRUE)


_ENTER: dict[Need, Meaning] = {
    Need.STRICT_WAVE: partial(_enter_strict, False),
    Need.STRICT_QUADS: partial(_enter_strict, True),
}


def _leave_strict(lifter: Lifter) -> None:
    lifter.set_exec(hidden_mask(lifter, _OUTSIDE_STRICT))


def _exact(lifter: Lifter) -> None:
    set_hidden_mask(lifter, _WITH_HELPERS, lifter.active())
    lifter.set_exec(t.both(lifter.active(), hidden_mask(lifter, LIVE)))


def _helpers_if_empty(lifter: Lifter) -> None:
    helpers = t.without(hidden_mask(lifter, _WITH_HELPERS), lifter.some_active())
    lifter.set_exec(t.either(lifter.active(), helpers))


def _live_lanes_only(lifter: Lifter) -> None:
    lifter.set_exec(t.both(lifter.active(), hidden_mask(lifter, LIVE)))


def _from_exec(lifter: Lifter) -> None:
    lifter.set_exec(whole_quads(lifter.active()))


def _helpers_back(lifter: Lifter) -> None:
    lifter.set_exec(hidden_mask(lifter, _WITH_HELPERS))


def _set_inactive(lifter: Lifter) -> None:
    wholewave.select_by(lifter, hidden_mask(lifter, _OUTSIDE_STRICT))


def _set_active_only(lifter: Lifter) -> None:
    """With no whole-wave user it becomes a plain copy."""
    wholewave.select_by(lifter, t.TRUE)


def _copy_exec(lifter: Lifter) -> None:
    lifter.write_mask(0, lifter.active())
