"""Straight-line symbolic execution: the effect of one step after another on the state."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from verifier.program.effect import Access, Effect, Event, Mode, Observed, Space
from verifier.program.program import Program, Step
from verifier.prove import memory
from verifier.prove.memory import Place
from verifier.prove.plan import PLANS, Plan, key_of, plan_for
from verifier.prove.state import COUNTERS, State, lanes_on
from verifier.prove.trace import Happening, Promise, Touch, Trace
from verifier.prove.undefined import flagged
from verifier.terms import FALSE, TRUE, Term, add, both, either, extract, ite, var, without, zext
from verifier.terms.assuming import simplify, under
from verifier.terms.logic import holds
from verifier.terms.node import HOLE, UNDEFINED, VARYING, make
from verifier.terms.rebuild import substitute

# Gives the other version's term that equals a fetched value where a condition holds, or the value.
Align = Callable[[Term, Place | Term, Term], Term]

_ACTIVE, _WHOLE = Mode.ACTIVE, Mode.WHOLE
_CONSTANT_SPACES = (4, 6)


def never_changes(access: Access | Touch) -> bool:
    return bool(access.claims) and all(
        "invariant" in claim.flags or claim.address_space in _CONSTANT_SPACES
        for claim in access.claims
    )


class Mark(NamedTuple):
    """How long each of a run's records was."""

    slots: int
    labels: int
    happenings: int
    promises: int
    reads: int
    writes: int
    computed: int


class Stepper:
    """`owner` goes into the names of undefined values: two runs with one owner share them."""

    def __init__(self, program: Program, owner: str, align: Align | None) -> None:
        self.program = program
        self.owner = owner
        self.align = align
        self.state = State(program)
        self.trace = Trace(program)
        self.slots_written: list[tuple[str, Term]] = []  # each with what it held
        self.labels: list[str] = []  # of the undefined values made
        self.marked: frozenset[Effect] = frozenset()  # whose results are told from plain ones

    def block(self, steps: list[Step], path: Term, edges: dict[int, Term]) -> None:
        """Run a block in the waves where `path` holds, and add its jumps to `edges`."""
        state = self.state
        state.enter(path)
        cells, get, write, unflagged = state.cells, state.get, state.write, self.trace.unflagged
        computed = self.trace.computed
        for step in steps:
            effect = step.effect
            plan = PLANS.get(effect) or plan_for(effect)
            guard, path = state.guard, state.path
            values = []
            for mode, cell, names in plan.reads:
                if mode is _ACTIVE or mode is _WHOLE:
                    value = cells.get(cell) or get(cell)
                    if value.op == "ite":
                        care = guard if mode is _ACTIVE else path
                        if value.args[0] is care:
                            value = value.args[1]
                        if value.op == "ite":
                            value = under(value, care)
                else:
                    value = self._special(mode, cell, names)
                values.append(value)
            if plan.plain:
                key = tuple(values)
                outputs = plan.results.get(key) or plan.fill(key)
            else:
                outputs = self._reach_outside(step, plan, values)
            if plan.reads_a_lane and outputs[0].op == "at":
                outputs = [self._fetched(outputs[0], outputs[0].args[1], path)]
            if effect.claims:
                self._promise(step, plan, values, outputs)
                if effect in self.marked:
                    outputs = [flagged(output) for output in outputs]
            elif plan.computes:
                unflagged.add((outputs[0], plan.outputs[0]))
            if effect.assumptions:
                self.trace.assumptions.update(dict.fromkeys(effect.assumptions))
            for cell, masked in effect.clobbers:
                write(cell, self._undefined(cell, masked), guard if masked else path)
            for (cell, masked), value in zip(plan.writes, outputs, strict=False):
                write(cell, value, guard if masked else path)
            if computed is not None:
                computed.append((step, outputs, guard))
            if effect.jump is not None:
                self._jump(outputs[-1], effect.jump[1], edges)
            elif plan.moves_exec:
                state.enter(state.path)
            if state.path is FALSE:
                return

    def _logs(self) -> list[list[Any]]:
        trace = self.trace
        logs: list[list[Any]] = [self.slots_written, self.labels, trace.happenings, trace.promises]
        return [*logs, trace.reads, trace.writes, trace.computed or []]

    def mark(self) -> Mark:
        return Mark(*(len(log) for log in self._logs()))

    def rewind(self, mark: Mark) -> None:
        """Take back what was recorded since the mark, and the spill slots written since."""
        self.state.cells.update(reversed(self.slots_written[mark.slots :]))
        for label in self.labels[mark.labels :]:
            self.trace.undefined[label] -= 1
        for log, length in zip(self._logs(), mark, strict=True):
            del log[length:]

    def _jump(self, condition: Term, target: int, edges: dict[int, Term]) -> None:
        state = self.state
        condition = simplify(self._for_the_wave(condition), state.path)
        edges[target] = either(edges.get(target, FALSE), both(state.path, condition))
        rest = without(state.path, condition)
        if rest is FALSE:
            state.path = rest
        else:
            state.enter(rest)

    def _for_the_wave(self, condition: Term) -> Term:
        """Early code may branch on a value that differs by lane. Which way it goes is left open."""
        if condition.flags & VARYING:
            condition = simplify(condition, self.state.guard)
        if not condition.flags & VARYING:
            return condition
        active = self.state.active
        return holds(make("decide", 0, (both(active, condition), active), None, 0, VARYING))

    def _special(self, mode: Mode, cell: str, cells: tuple[str, ...]) -> Term:
        state = self.state
        if mode is Mode.EXEC:
            return state.active
        if mode is Mode.MASK:
            return state.mask(cells, state.guard)
        if mode is Mode.SOME:
            return state.some_active()
        if mode is Mode.FRAME:
            return self.program.stack.address(cell)
        return self._undefined(cell, mode is Mode.UNDEFINED_LANES)

    def _undefined(self, label: str, varies: bool) -> Term:
        self.labels.append(label)
        number = self.trace.undefined[label] = self.trace.undefined.get(label, 0) + 1
        return var((label, number, self.owner), 32, UNDEFINED | (VARYING if varies else 0))

    def _promise(self, step: Step, plan: Plan, values: list[Term], outputs: list[Term]) -> None:
        if not plan.plain or not outputs:
            return
        known = dict(zip(plan.holes, values, strict=True))
        care = self.state.guard if plan.writes[0][1] else self.state.path
        for flag, violated in step.effect.claims:
            self.trace.promises.append(
                Promise(flag, outputs[0], plan.outputs[0], violated, known, care, step)
            )

    def _reach_outside(self, step: Step, plan: Plan, values: list[Term]) -> list[Term]:
        effect = step.effect
        known = dict(zip(plan.holes, values, strict=True))
        for access in effect.loads:
            known[access.value] = self._load(access, known, step)
        if effect.event is not None:
            self._event(effect.event, known, step)
        for access in effect.stores:
            self._store(access, known, step)
        return [substitute(output, known, HOLE) for output in plan.outputs]

    def _locate(self, access: Access, known: dict[Term, Term], step: Step) -> tuple[Place, Term]:
        care = self.state.guard if access.masked else self.state.path
        care = lanes_on(substitute(access.when, known, HOLE), care)
        if access.descriptor:
            words = tuple([under(substitute(x, known, HOLE), care) for x in access.descriptor])
            earlier = self.trace.descriptors.get(words, (FALSE, step))
            self.trace.descriptors[words] = (either(earlier[0], care), earlier[1])
        base = substitute(access.base, known, HOLE)
        return memory.locate(access.space, base, access.offset, access.value.width // 8), care

    def _touch(self, place: Place, care: Term, access: Access, step: Step) -> Touch:
        order = len(self.trace.reads) + len(self.trace.writes)
        return Touch(place, care, access.claims, access.position, step, order)

    def _slot(self, place: Place) -> str | None:
        if place.space is not Space.SCRATCH:
            return None
        return self.program.stack.slot(place.base, place.offset, place.size)

    def _load(self, access: Access, known: dict[Term, Term], step: Step) -> Term:
        state = self.state
        if access.opaque is not None:
            seen = self._memory(memory.GLOBAL, access, state.guard)
            arguments = [substitute(x, known, HOLE) for x in access.arguments]
            return make("fetch", access.value.width, (seen, *arguments), access.opaque)
        place, care = self._locate(access, known, step)
        slot = self._slot(place)
        if slot is not None:
            return extract(under(state.get(slot), care), 0, access.value.width)
        self.trace.reads.append(self._touch(place, care, access, step))
        value = memory.load(
            [self._memory(c, access, care) for c in memory.CELLS[place.space]], place
        )
        value = self._fetched(value, place, care)
        happens = substitute(access.when, known, HOLE)
        if happens is TRUE:
            return value
        return ite(happens, value, extract(self._undefined("load", True), 0, value.width))

    def _fetched(self, value: Term, source: Place | Term, care: Term) -> Term:
        if self.align is not None:
            value = self.align(value, source, care)
        self.trace.fetched.setdefault(source, {})[value] = None
        return value

    def _memory(self, cell: str, access: Access, care: Term) -> Term:
        if never_changes(access) and cell != memory.SCRATCH:
            return memory.at_entry(cell)
        return under(self.state.cells[cell], care)

    def _store(self, access: Access, known: dict[Term, Term], step: Step) -> None:
        state = self.state
        place, care = self._locate(access, known, step)
        value = substitute(access.value, known, HOLE)
        slot = self._slot(place)
        if slot is not None:
            self.slots_written.append((slot, state.get(slot)))
            state.write(slot, zext(value, 32), care)
            return
        self.trace.writes.append(self._touch(place, care, access, step))
        for cell in memory.CELLS[place.space]:
            state.write(cell, memory.store(under(state.cells[cell], care), place, value), care)

    def _event(self, event: Event, known: dict[Term, Term], step: Step) -> None:
        state = self.state
        when = both(state.path, simplify(substitute(event.when, known, HOLE), state.path))
        if event.needs_lanes:
            when = both(when, state.some_active())
        counter = COUNTERS[event.channel]
        count = under(state.cells[counter], when)
        operands = tuple(
            Observed(label, substitute(value, known, HOLE), masked)
            for label, value, masked in event.operands
        )
        seen = [cell for space in event.memory for cell in memory.CELLS[space]]
        memories = {cell: under(state.cells[cell], when) for cell in seen}
        cells = dict(state.cells) if event.returns else None
        if when is not FALSE:
            happening = Happening(event, step, when, state.active, count, operands, memories, cells)
            self.trace.happenings.append(happening)
        for index, (hole, varies) in enumerate(event.results):
            result = make(
                "result", hole.width, (count,), (event.channel, index, varies), VARYING * varies
            )
            known[key_of(hole)] = result if hole.width else holds(result)
        if event.ends:
            state.enter(without(state.path, when))
            return
        state.write(counter, add(count, 1), when)
        for cell in seen:
            state.write(cell, memory.after_event(cell, count), when)
