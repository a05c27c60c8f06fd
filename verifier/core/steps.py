"""Straight-line symbolic execution: the effect of one step after another on the state."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

from verifier.core import memory
from verifier.core.invariant import Rewrite
from verifier.core.memory import REACHED, Bytes
from verifier.core.restating import Restater
from verifier.core.state import COUNTERS, State, lanes_on
from verifier.core.template import TEMPLATES, Template, key_of
from verifier.core.trace import Descriptor, MemoryAccess, Stall, TraceEvent, Trap
from verifier.program.effect import Access, Event, Mode, Observed, Space
from verifier.program.location import EXEC, GLOBAL, SCRATCH, Location
from verifier.program.program import Step
from verifier.terms import (
    FALSE,
    TRUE,
    Term,
    add,
    ballot,
    both,
    concat,
    either,
    every,
    extract,
    ite,
    ops,
    some,
    without,
    zext,
)
from verifier.terms.assuming import possible, simplify, under
from verifier.terms.logic import holds, subset
from verifier.terms.node import PLACEHOLDER, POISONED, UNDEFINED, VARYING, make, var
from verifier.terms.poison import unwrapped
from verifier.terms.rebuild import substitute, unflagged
from verifier.terms.strict import is_poison, normal, split
from verifier.terms.words import lane_bit, mask_half

# A term that equals a fetched value where a condition holds: the other version's, or the value.
Align = Callable[[Term, Bytes | Term, Term], Term]
Known = dict[Term, Term]  # what fills each placeholder

_ACTIVE, _WHOLE = Mode.ACTIVE, Mode.WHOLE


class StepOutputs(NamedTuple):
    step: Step
    outputs: list[Term]
    guard: Term


class Stepper:
    """Two runs with one `family` name their undefined values alike, which is one way to choose.

    `align` is for AFTER, and `relax` for BEFORE, whose poison may be taken for the value.
    """

    def __init__(
        self, state: State, family: int, reach: int, align: Align | None, relax: Rewrite | None
    ) -> None:
        self.state = state
        self.stack = state.program.stack
        self.family = family
        self.reach = reach
        self.align = align
        self.relax = relax
        self.restate: Restater | None = None
        self.strict = state.program.strict_poison
        self.traps: list[Trap] = []
        self.left_open: set[Term] = set()  # operations whose implementation it may pick itself
        self.frozen: dict[Term, Term] = {}  # each result of a freeze, with the poison that it ends
        self.results: set[Term] = set()
        self.loop: int | None = None
        self.begun = 0  # the flags of the loops entered so far
        self.renewed: dict[Term, int] = {}  # the same, at the making of each undefined value
        self.events: list[TraceEvent] = []
        self.accesses: list[MemoryAccess] = []
        self.stalls: list[Stall] = []
        self.slots_written: list[tuple[Location, Term]] = []  # each with what it held
        self.labels: list[str] = []  # of the undefined values made
        self.computed: list[StepOutputs] | None = None  # kept only on request
        self.undefined: dict[str, int] = {}  # how many were made, by label
        self.fetched: dict[Bytes | Term, dict[Term, None]] = {}  # by place, lane or guard
        self.descriptors: dict[Descriptor, tuple[Term, Step]] = {}
        self.assumptions: dict[str, None] = {}

    def block(self, steps: Sequence[Step], path: Term, edges: dict[int, Term]) -> None:
        """Run a block in the waves where `path` holds, and add its jumps to `edges`."""
        state, templates, relax = self.state, TEMPLATES(), self.relax
        state.enter(path)
        note, guarded = self.results.update, ops.ITE
        in_lanes, in_wave = state.masked, state.unmasked
        observed = self.strict or self.computed is not None
        unread = iter(_overwritten(steps)) if self.restate is not None else repeat(())
        for step in steps:
            effect = step.effect
            pattern = effect.pattern or effect
            template = templates.get(pattern) or templates.setdefault(pattern, Template(pattern))
            values = []
            for _, mode, words in effect.reads:
                if mode is _ACTIVE:
                    value = in_lanes.get(words[0]) or state.active_value(words[0])
                    if value.op is guarded:
                        value = self._merged(value, state.guard, template)
                elif mode is _WHOLE:
                    value = state.whole_value(words[0])
                    if value.op is guarded:
                        value = self._merged(value, state.path, template)
                else:
                    value = self._special(mode, words)
                values.append(value)
            key = tuple(values)
            outputs = template.results.get(key) or template.fill(key)
            if observed or not template.simple or (relax and effect.claims):
                outputs = self._act(step, template, key, outputs, next(unread))
            note(outputs)
            for (location, _, masked), value in zip(effect.writes, outputs, strict=False):
                if not masked:
                    in_lanes.pop(location, None)
                    in_wave[location] = value
                    continue
                if location in in_wave:
                    state.get(location)
                in_lanes[location] = value
            if not template.simple:
                if effect.jump is not None:
                    self._jump(outputs[-1], effect.jump[1], edges)
                elif template.moves_exec:
                    state.enter(state.path)
                if state.path is FALSE:
                    break
        state.flush()

    def _merged(self, value: Term, guard: Term, template: Template) -> Term:
        """An operand. One that several writes give has many forms, and takes BEFORE's."""
        value = under(value, guard)
        if value.op is not ops.ITE or template.copies or self.strict:
            return value
        # What a vector register holds in its inactive lanes is mostly left over from other values.
        leftovers = value.flags & VARYING and guard is not self.state.guard
        return value if leftovers else self._fetched(value, guard, guard)

    def _act(
        self,
        step: Step,
        template: Template,
        values: tuple[Term, ...],
        outputs: list[Term],
        unread: Container[Location],
    ) -> list[Term]:
        """All that a step does between its reads and its writes. Gives the values to write."""
        state, effect = self.state, step.effect
        if not template.plain:
            known = dict(zip(template.placeholders, values, strict=True))
            known.update(zip(template.operands, outputs, strict=True))
            outputs = self._reach_outside(step, template, known)
        if template.lane and outputs[0].op in (ops.AT, ops.ITE):
            known = dict(zip(template.placeholders, values, strict=True))
            lane = substitute(template.lane, known, PLACEHOLDER)
            outputs = [self._fetched(outputs[0], lane, state.path), *outputs[1:]]
        if effect.claims and self.relax is not None:
            outputs = [_relaxed(x, self.relax(x)) for x in outputs]
        if template.freezes:
            self.frozen.update(dict.fromkeys(outputs[: len(values)], some(map(is_poison, values))))
        if self.strict:
            outputs = self._strictly(step, template, outputs, unread)
        if effect.assumptions:
            self.assumptions.update(dict.fromkeys(effect.assumptions))
        for location, masked in effect.clobbers:
            undefined = self._undefined(location.name, masked)
            state.write(location, undefined, state.guard if masked else state.path)
        if self.computed is not None:
            self.computed.append(StepOutputs(step, outputs, state.guard))
        return outputs

    def checkpoint(self) -> Callable[[], None]:
        """A way to take back what is recorded from now on, and the spill slots written."""
        slots, labels = len(self.slots_written), len(self.labels)
        begun = self.begun
        logs = (self.events, self.accesses, self.stalls, self.slots_written, self.labels)
        lengths = [(x, len(x)) for x in (*logs, self.traps, self.computed) if x is not None]

        def rewind() -> None:
            self.begun = begun
            self.state.values.update(reversed(self.slots_written[slots:]))
            for label in self.labels[labels:]:
                self.undefined[label] -= 1
            for log, length in lengths:
                del log[length:]

        return rewind

    @cached_property
    def _read(self) -> set[Location]:
        steps = (step for block in self.state.program.blocks.values() for step in block)
        return {*EXEC, *(x for step in steps for read in step.effect.reads for x in read.locations)}

    def _strictly(
        self, step: Step, template: Template, outputs: list[Term], unread: Container[Location]
    ) -> list[Term]:
        """The outputs with their poison in normal form, and without it where it traps."""
        state, effect, count = self.state, step.effect, len(step.effect.writes)
        if effect.own_poison:
            self._trap(outputs[count], state.guard, step)
            self.left_open.update(outputs[count + 1 :])
        results = []
        for (location, _, masked), value, made in zip(
            effect.writes, outputs, template.outputs, strict=False
        ):
            when = state.guard if masked else state.path
            if made.args and not effect.own_poison:
                value = normal(value)
            if self.restate is not None and location in self._read and location not in unread:
                value = self.restate.result(value, when, state.active)
            if value.flags & POISONED and (effect.steers or location in EXEC):
                value = self._steering(value, when, step)
            results.append(value)
        if effect.jump is not None:
            results.append(self._steering(outputs[-1], state.path, step))
        return results

    def _steering(self, value: Term, when: Term, step: Step) -> Term:
        half = mask_half(value, value) if value.width == 32 else None
        if half is not None:
            return ballot(self._steering(lane_bit(value, half), when, step), half)
        value, violated = split(value)
        self._trap(violated, when, step)
        return value

    def _trap(self, violated: Term, lanes: Term, step: Step) -> None:
        if violated is not FALSE and possible(when := both(lanes, violated)):
            self.traps.append(Trap(when, lanes, violated, len(self.stalls), step))

    def _jump(self, condition: Term, target: int, edges: dict[int, Term]) -> None:
        state = self.state
        condition = simplify(self._for_the_wave(condition), state.path)
        edges[target] = either(edges.get(target, FALSE), both(state.path, condition))
        rest = without(state.path, condition)
        if rest is FALSE:
            state.flush()
            state.path = rest
        else:
            state.enter(rest)

    def _for_the_wave(self, condition: Term) -> Term:
        """Early code may branch on a value that differs by lane. Which way it goes is left open."""
        if not condition.flags & VARYING:
            return condition
        condition, active = simplify(condition, self.state.guard), self.state.active
        if not condition.flags & VARYING:
            return condition
        return holds(make(ops.DECIDE, 0, (both(active, condition), active), drop=VARYING))

    def _special(self, mode: Mode, words: tuple[Location, ...]) -> Term:
        state = self.state
        if mode is Mode.EXEC:
            return state.active
        if mode is Mode.MASK:
            return state.active_mask(words)
        if mode is Mode.SOME:
            return state.some_active()
        if mode is Mode.FRAME:
            return self.stack.address(words[0].register)
        return self._undefined(words[0].name, mode is Mode.UNDEFINED_LANES)

    def _undefined(self, label: str, varies: bool) -> Term:
        self.labels.append(label)
        number = self.undefined[label] = self.undefined.get(label, 0) + 1
        made = var((label, number, self.family), 32, UNDEFINED | (VARYING if varies else 0))
        self.renewed[made] = self.begun
        return made

    def _reach_outside(self, step: Step, template: Template, known: Known) -> list[Term]:
        effect = step.effect
        for access in effect.loads:
            known[access.value] = concat(*[self._load(x, known, step) for x in self._cut(access)])
        if effect.event is not None:
            self._event(effect.event, known, step)
        for access in effect.stores:
            for piece in self._cut(access):
                self._store(piece, known, step)
        return [substitute(output, known, PLACEHOLDER) for output in template.outputs]

    def _cut(self, access: Access) -> Sequence[Access]:
        size, whole = self.state.program.pieces.get(access.space, 4), access.value.width // 8
        if whole <= size or access.opaque:
            return (access,)
        return [
            replace(
                access,
                offset=access.offset + start,
                position=access.position + start,
                value=extract(access.value, 8 * start, 8 * size),
            )
            for start in range(0, whole, size)
        ]

    def _locate(self, access: Access, known: Known, step: Step) -> tuple[Bytes, Term, Term]:
        """The bytes, the lanes that access them, and the address as it was computed."""
        when = self.state.guard if access.masked else self.state.path
        if access.when is not TRUE:
            when = lanes_on(substitute(access.when, known, PLACEHOLDER), when)
        if access.descriptor:
            words = tuple(
                [under(substitute(x, known, PLACEHOLDER), when) for x in access.descriptor]
            )
            used = Descriptor.after(self.stalls, words)
            earlier = self.descriptors.get(used, (FALSE, step))
            self.descriptors[used] = (either(earlier[0], when), earlier[1])
        address = substitute(access.base, known, PLACEHOLDER)
        offset = access.offset
        if self.strict:
            if self.restate is not None:
                address, offset = self.restate.address(address, access, when, self.state.active)
            address = self._steering(address, when, step)
        base = unflagged(address) if address.flags & POISONED else address
        place = memory.locate(access.space, base, offset, access.value.width // 8)
        return place, when, address

    def _slot(self, place: Bytes, access: Access) -> Location | None:
        if place.space is not Space.SCRATCH or access.valid is FALSE:
            return None
        return self.stack.slot(place.base, place.offset, place.size)

    def _load(self, access: Access, known: Known, step: Step) -> Term:
        state, stalls = self.state, len(self.stalls)
        if access.opaque is not None:
            arguments = [substitute(x, known, PLACEHOLDER) for x in access.arguments]
            seen = self._memory(GLOBAL, access, state.guard)
            value = make(ops.FETCH, access.value.width, (seen, *arguments), 0, access.opaque)
            place = Bytes(Space.BUFFER, unflagged(value), 0, 1)
            read = MemoryAccess(place, state.guard, access, False, TRUE, value, stalls, step)
            self.accesses.append(read)
            return value
        place, when, address = self._locate(access, known, step)
        if (slot := self._slot(place, access)) is not None:
            return extract(under(state.get(slot), when), 0, access.value.width)
        memories = [self._memory(x, access, when) for x in REACHED[place.space]]
        value = self._fetched(
            memory.load(memories, place, access.coherent, self.reach), place, when
        )
        valid = _valid(access, known)
        read = MemoryAccess(place, when, access, False, address, value, stalls, step, valid)
        self.accesses.append(read)
        if access.when is TRUE or (happens := substitute(access.when, known, PLACEHOLDER)) is TRUE:
            return value
        return ite(happens, value, extract(self._undefined("load", True), 0, value.width))

    def _fetched(self, value: Term, source: Bytes | Term, when: Term) -> Term:
        if self.align is not None:
            value = self.align(value, source, when)
        self.fetched.setdefault(source, {})[value] = None
        return value

    def _memory(self, location: Location, access: Access, when: Term) -> Term:
        unwritten = self.strict and access.claims and all(x.unclobbered for x in access.claims)
        if (access.invariant or unwritten) and location != SCRATCH:
            return memory.at_entry(location)
        return under(self.state.values[location], when)

    def _store(self, access: Access, known: Known, step: Step) -> None:
        state = self.state
        place, when, address = self._locate(access, known, step)
        value = substitute(access.value, known, PLACEHOLDER)
        if (slot := self._slot(place, access)) is not None:
            self.slots_written.append((slot, state.get(slot)))
            state.write(slot, zext(value, 32), when)
            return
        stalls, valid = len(self.stalls), _valid(access, known)
        made = MemoryAccess(place, when, access, True, address, value, stalls, step, valid)
        self.accesses.append(made)
        for location in REACHED[place.space]:
            old = under(state.values[location], when)
            state.write(location, memory.store(old, place, value, self.reach), when)

    def _event(self, event: Event, known: Known, step: Step) -> None:
        state = self.state
        when = both(state.path, simplify(substitute(event.when, known, PLACEHOLDER), state.path))
        if event.needs_lanes:
            when = both(when, state.some_active())
        counter = COUNTERS[event.channel]
        count = under(state.values[counter], when)
        operands = tuple(
            [Observed(x, substitute(y, known, PLACEHOLDER), z) for x, y, z in event.operands]
        )
        seen = [location for space in event.memory for location in REACHED[space]]
        memories = {location: under(state.values[location], when) for location in seen}
        values = state.registers() if event.returns else None
        if when is not FALSE:
            place = (when, state.active, count, self.loop, len(self.stalls))
            own = event.order.loads or event.order.stores if event.order else ()
            valid = every(_valid(x, known) for x in own)
            made = TraceEvent(event, step, *place, operands, memories, values, valid)
            if event.may_not_return:
                counts = [under(state.values[x], when) for x in COUNTERS.values()]
                made = made._replace(counts=tuple(counts))
                self.stalls.append(Stall(when, None))
            self.events.append(made)
        for placeholder, varies, number in event.results:
            label, flags = (event.channel, varies), VARYING * varies
            result = make(ops.RESULT, placeholder.width, (count,), number, label, flags)
            known[key_of(placeholder)] = result if placeholder.width else holds(result)
        if event.ends:
            state.enter(without(state.path, when))
            return
        state.write(counter, add(count, 1), when)
        for location in seen:
            state.write(location, memory.after_event(location, count), when)


def _overwritten(steps: Sequence[Step]) -> list[Container[Location]]:
    """Of each step: the results that its block writes again before it reads them, as most SCCs."""
    found: list[Container[Location]] = []
    dead = set[Location]()
    for step in reversed(steps):
        effect = step.effect
        if effect.jump is not None:
            dead.clear()
        found.append([x.location for x in effect.writes if x.location in dead])
        dead.update(x.location for x in effect.writes if not x.masked and x.location not in EXEC)
        dead.difference_update(x for read in effect.reads for x in read.locations)
    return found[::-1]


def _relaxed(result: Term, proposed: Term) -> Term:
    """The proposal, if it is the same value with no more poison."""
    (value, violated), (other, also_violated) = unwrapped(result), unwrapped(proposed)
    return proposed if value is other and subset(also_violated, violated) else result


def _valid(access: Access, known: Known) -> Term:
    return TRUE if access.valid is TRUE else unflagged(substitute(access.valid, known, PLACEHOLDER))
