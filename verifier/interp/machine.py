"""Run one version on a concrete wave, through its instructions' effects.

BEFORE is run strictly: what it leaves undefined may not steer it, and it may not race. AFTER takes
whatever bits stand in for undefined ones, so its run is one that the hardware could make.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from verifier.budget import Budget
from verifier.interp.code import Code, Transfer, code_of
from verifier.interp.frame import ConcreteFrame
from verifier.interp.inputs import Inputs, Request
from verifier.interp.memory import MEMORY_OF, Memory, Site
from verifier.interp.poison import Poison
from verifier.interp.registers import Registers
from verifier.interp.wave import GLOBAL, LDS, SCRATCH, Answer
from verifier.program.effect import Channel, Effect, Event, Mode, Space
from verifier.program.location import EXEC, SCC, Location
from verifier.program.program import Program, Step
from verifier.terms.concrete import (
    WORD,
    Bits,
    Vague,
    Value,
    bits_of,
    in_lane,
    lowest,
    tidy,
    vague,
)
from verifier.terms.evaluate import run as run_nodes
from verifier.terms.words import ones


class End(Enum):
    FINISHED = auto()
    REPEATS = auto()  # it came back to a state that it had been in, so it never ends
    STOPPED = auto()  # at the step limit, or at the end of a block that leads nowhere
    DISCARDED = auto()  # BEFORE did something that the model excludes


class Occurrence(NamedTuple):
    event: Event
    step: Step
    time: int
    exec: int
    operands: list[Value]
    stored: list[Site]  # the words stored since the last event that saw their memory
    own: Set[Site] = frozenset()  # the words that it accesses itself


class Record(NamedTuple):
    """A step of a traced run. Values are those of whole locations, after the write."""

    step: Step
    block: int
    exec: int
    reads: list[tuple[tuple[Location, ...], Mode, Value]]
    writes: list[tuple[Location, int, Value]]  # with the lanes written
    poisoned: int  # the lanes in which one of those locations holds poison


@dataclass(slots=True)
class Run:
    program: Program
    registers: Registers
    memory: Memory
    entry_exec: int = 0
    end: End = End.STOPPED
    why: str = ""  # it was discarded
    culprits: int = 0  # and the lanes that are to blame, if they are known
    steps: int = 0
    last: Step | None = None
    quiet: bool = False  # it repeats, and with no event in the cycle
    events: dict[Channel, list[Occurrence]] = field(default_factory=dict)
    edges: set[tuple[int, int, bool]] = field(default_factory=set)  # and whether a lane was on
    # How each comparison and mask operation came out, with its block. A dict, to keep the order.
    outcomes: dict[tuple[int, Effect, bool], None] = field(default_factory=dict)
    rounds: list[int] = field(default_factory=list)  # the times at which a block was re-entered
    accesses: dict[int, Step] = field(default_factory=dict)  # by time
    # From this time on the run followed a stand-in value, and may be one that cannot happen.
    steered: tuple[int, str] | None = None
    blind: bool = False  # it loaded from an address that is a stand-in
    astray: bool = False  # an access was not valid, or missed the wave's own scratch descriptor
    missed: tuple[int, int] | None = None  # the time and lane of AFTER's first invalid access
    trace: list[Record] | None = None


class Limits(NamedTuple):
    steps: int
    budget: Budget | None = None
    events: float = math.inf  # on any one channel


class _Discard(Exception):
    def __init__(self, why: str, lanes: int = 0) -> None:
        self.why, self.lanes = why, int(lanes)


class Machine:
    """`loose` names the effects whose results are not to be trusted, each with the cause."""

    def __init__(
        self,
        program: Program,
        inputs: Inputs,
        frame: ConcreteFrame,
        strict: bool,
        loose: Mapping[Effect, str],
    ) -> None:
        self.program, self.inputs, self.strict, self.loose = program, inputs, strict, loose
        self.lanes = inputs.lanes
        self.registers = Registers(self.lanes, self._initial)
        self.memory = Memory(inputs, frame)
        self.run = Run(program, self.registers, self.memory)
        self.exec = 0
        self.picks = program.strict_poison and not strict
        self.exacting = False  # such an access is not made
        self.fences = True  # without, a fence or a cache control is no event
        # The events whose address BEFORE leaves open, so that neither version's bytes count.
        self.unplaced: set[int] = set()
        # BEFORE's events. What AFTER orders more is no new chance for memory to change.
        self.partners: Sequence[Occurrence] = ()
        self._initials: dict[Location, Value] = {}
        self._poison = Poison(self.lanes, program.vector)
        self._answers = 0
        self._mark: tuple[int, tuple[int, int], int, dict[Location, Value]] | None = None
        self._moving: Location | None = (
            None  # the location that last showed that the state had changed
        )

    def execute(self, limits: Limits, trace: bool = False) -> Run:
        run = self.run
        run.trace = [] if trace else None
        try:
            self._load_exec()
            run.entry_exec = self.exec
            run.end = self._blocks(limits)
        except _Discard as discard:
            run.end, run.why, run.culprits = End.DISCARDED, discard.why, discard.lanes
        return run

    def _blocks(self, limits: Limits) -> End:
        run, blocks, size = self.run, self.program.blocks, self.lanes.size
        block, visited = next(iter(blocks)), set[int]()
        while run.steps < limits.steps:
            if block in visited:
                run.rounds.append(run.steps)
                visited.clear()
                if self._repeats(block):
                    return End.REPEATS
                if any(len(events) > limits.events for events in run.events.values()):
                    return End.STOPPED
            visited.add(block)
            for step in blocks.get(block, ()):
                run.last = step
                target = self._step(step, code_of(step.effect, size, self.picks), block)
                run.steps += 1
                if not run.steps & 255 and limits.budget:
                    limits.budget.check()
                if target is not None:
                    break
            else:
                return End.STOPPED
            if target < 0:
                return End.FINISHED
            run.edges.add((block, target, self.exec != 0))
            block = target
        return End.STOPPED

    def _repeats(self, block: int) -> bool:
        """Brent's cycle test. Stores and answers from outside are state too, so none may occur."""
        registers, count = self.registers, len(self.run.rounds)
        outside = (self.memory.stores, self._answers)
        if self._mark is not None and self._mark[:2] == (block, outside):
            old = self._mark[3]
            if not (self._moving and registers.differs(self._moving, old.get(self._moving))):
                changed = (
                    location
                    for location in registers.locations
                    if registers.differs(location, old.get(location))
                )
                self._moving = next(changed, None)
                if not self._moving:
                    latest = (x[-1].time for x in self.run.events.values() if x)
                    self.run.quiet = max(latest, default=-1) < self.run.rounds[self._mark[2] - 1]
                    return True
        if count >= 32 and count.bit_count() == 1:
            self._mark = (block, outside, count, registers.snapshot())
        return False

    def _step(self, step: Step, code: Code, block: int) -> int | None:
        """Gives the block to go to, -1 at the end of the run, or None for the next step."""
        effect, slots, active = step.effect, code.start.copy(), self.exec
        for (slot, mode), read in zip(code.reads, effect.reads, strict=True):
            slots[slot] = self._read(mode, read.locations)
        for slot, term in code.inputs:
            slots[slot] = self.inputs.term(term)
        for transfer in code.loads:
            slots[transfer.value] = self._load(step, transfer, slots)
        ended = False
        if effect.event is not None:
            run_nodes(code.before_event, slots)
            ended = self._event(step, effect.event, code, slots)
        run_nodes(code.nodes, slots)
        if code.traps is not None and self.strict:
            self._require_defined(slots[code.traps])
        for transfer in code.stores:
            self._store(step, transfer, slots)
        self._write(effect, code, slots)
        if code.tests:
            outcome = any(self.lanes.where(bits_of(slots[slot])) for slot in code.tests)
            self.run.outcomes[block, effect, outcome] = None
        if self.run.trace is not None:
            self.run.trace.append(self._record(step, code, slots, block, active))
        if ended:
            return -1
        if code.jump is None or effect.jump is None:
            return None
        taken = self._steering(slots[code.jump], self.lanes.full, "a branch")
        if taken and taken != self.lanes.full:
            self._steer("a branch on a value that differs between lanes")
        return effect.jump[1] if taken >> lowest(active) & 1 else None

    def _require_defined(self, traps: Value) -> None:
        if lanes := self._steering(traps, self.exec, "the behaviour"):
            raise _Discard("the behaviour is undefined", lanes)

    def _initial(self, location: Location) -> Value:
        value = self._initials.get(location)
        if value is None:
            value = self._initials[location] = self.inputs.term(self.program.initial(location))
        return value

    def _read(self, mode: Mode, locations: tuple[Location, ...]) -> Value:
        if mode is Mode.ACTIVE:
            return self.registers.active(locations[0], self.exec)
        if mode is Mode.WHOLE:
            return self.registers.whole(locations[0])
        if mode is Mode.EXEC:
            return self.exec
        if mode is Mode.MASK:
            return self._mask(locations)
        if mode is Mode.SOME:
            return self.lanes.full if self.exec else 0
        if mode is Mode.FRAME:
            return self.inputs.term(self.program.stack.address(locations[0].register))
        return self.inputs.junk(locations[0].name, mode is Mode.UNDEFINED_LANES)

    def _mask(self, locations: tuple[Location, ...]) -> Value:
        parts, cause = [0, 0, 0], None
        for half, location in enumerate(locations):
            word = vague(self.registers.whole(location))
            cause = cause or word.cause
            for index, bits in enumerate((word.bits, word.undefined, word.opaque)):
                if type(bits) is not int:
                    bits = self.lanes.where(bits >> (self.lanes.numbers & 31) & 1) >> 32 * half
                parts[index] |= (bits & WORD) << 32 * half
        return tidy(parts[0], parts[1], parts[2], cause)

    def _load_exec(self) -> None:
        mask = self._mask(EXEC[: self.lanes.size // 32])
        self.exec = self._steering(mask, self.lanes.full, "EXEC")

    def _steering(self, condition: Value, lanes: int, what: str) -> int:
        """The bits of a condition that decides what happens in these lanes."""
        if type(condition) is Vague:
            if self.strict and condition.undefined & lanes:
                raise _Discard(f"{what} is undefined", condition.undefined & lanes)
            if condition.opaque & lanes:
                self._steer(condition.cause)
        return int(bits_of(condition) & lanes)

    def _steer(self, cause: str | None) -> None:
        if self.run.steered is None:
            self.run.steered = (self.run.steps, cause or "an uninterpreted operation")

    def _address(self, step: Step, transfer: Transfer, slots: list[Value]) -> tuple[Vague, int]:
        """An access's address, and the lanes that take part."""
        self.run.accesses[self.run.steps] = step
        lanes = self.exec if transfer.access.masked else self.lanes.full
        lanes = self._steering(slots[transfer.when], lanes, "the guard of an access")
        address = vague(slots[transfer.base])
        if self.strict and (lost := self.lanes.where(address.undefined) & lanes):
            raise _Discard("an address is undefined", lost)
        if lanes and transfer.descriptor and self._misses_stack(transfer, slots):
            self.run.astray = True
            lanes = 0 if self.exacting else lanes
        return address, lanes & ~self._invalid(transfer, slots, lanes)

    def _invalid(self, transfer: Transfer, slots: list[Value], lanes: int) -> int:
        """The lanes in which the access misses its place, if BEFORE's all reach theirs."""
        valid = slots[transfer.valid]
        if type(valid) is int and not lanes & ~valid:
            return 0
        known = vague(valid)
        invalid = int(lanes & ~known.bits & ~(known.opaque | known.undefined))
        self.run.astray |= bool(invalid)
        if not (invalid and self.exacting):
            return 0
        self.run.missed = self.run.missed or (self.run.steps, lowest(invalid))
        return invalid

    def _misses_stack(self, transfer: Transfer, slots: list[Value]) -> bool:
        expected = self.program.stack.descriptors.get(len(transfer.descriptor), ())
        for slot, term in zip(transfer.descriptor, expected, strict=False):
            a, b = vague(slots[slot]), vague(self.inputs.term(term))
            unsure = a.opaque | b.opaque | b.undefined
            if self.lanes.where((a.bits ^ b.bits | unsure) ^ unsure) & self.exec:
                return True
        return False

    def _load(self, step: Step, transfer: Transfer, slots: list[Value]) -> Value:
        run_nodes(transfer.nodes, slots)
        access = transfer.access
        if access.opaque is not None:
            return slots[transfer.base]
        address, lanes = self._address(step, transfer, slots)
        top = ones(access.value.width)
        if self.lanes.where(address.opaque) & lanes:
            self.run.blind = True
            return Vague(address.bits & top, 0, top, address.cause)
        if lanes and not access.masked:
            lanes = self.exec or lanes
        self.inputs.reader = step.effect
        value = self.memory.load(access, address.bits, lanes, self.run.steps) if lanes else 0
        self._require_no_race()
        guard = bits_of(slots[transfer.when]) if lanes else 0
        if guard != self.lanes.full:
            value = self.lanes.merge(
                guard, value, self.inputs.junk("a load", False, top.bit_length())
            )
        return value

    def _store(self, step: Step, transfer: Transfer, slots: list[Value]) -> None:
        run_nodes(transfer.nodes, slots)
        address, lanes = self._address(step, transfer, slots)
        if self.lanes.where(address.opaque) & lanes:
            self._steer(address.cause)
        if lanes:
            value = slots[transfer.value]
            self.memory.store(transfer.access, address.bits, value, lanes, self.run.steps)
            self._require_no_race()

    def _require_no_race(self) -> None:
        if self.strict and (cause := self.memory.race or self.memory.fault):
            raise _Discard(cause)

    def _event(self, step: Step, event: Event, code: Code, slots: list[Value]) -> bool:
        if self.strict and event.unreachable:
            raise _Discard("it reaches code that is marked unreachable")
        if event.order and event.order.fence and not self.fences:
            self.memory.clear_scalar_cache()
            return False
        lanes = self.exec if event.needs_lanes else self.lanes.full
        for transfer in code.own:
            self.run.accesses[self.run.steps] = step
            run_nodes(transfer.nodes, slots)
            self._invalid(transfer, slots, lanes)
        if not self._steering(slots[code.when], lanes, "whether an event happens"):
            for slot, (placeholder, varying, _) in zip(code.results, event.results, strict=True):
                junk = self.inputs.junk("no event", varying, placeholder.width or self.lanes.size)
                slots[slot] = junk if placeholder.width else Vague(0, junk.undefined)
            return False
        if event.opaque:
            self._steer(step.instruction.opcode)
        earlier = self.run.events.setdefault(event.channel, [])
        own = self._own_words(step, code, slots) if code.own else frozenset[Site]()
        stored = self._publish(event, own) if event.channel is Channel.SYNC else []
        self._answers += bool(event.results or event.memory)
        for slot, (placeholder, varying, index) in zip(code.results, event.results, strict=True):
            key = Answer(event.channel.value, len(earlier), index)
            request = Request(key, placeholder.width, varying, (step.effect, index))
            if varying and placeholder.width and self._loads_one_place(event, code, slots):
                self._require_one_answer(request)
            slots[slot] = self.inputs.value(request)
        operands = [slots[slot] for slot in code.operands]
        earlier.append(Occurrence(event, step, self.run.steps, self.exec, operands, stored, own))
        return event.ends

    def _loads_one_place(self, event: Event, code: Code, slots: list[Value]) -> bool:
        """LLVM takes such a load in IR for uniform, be it volatile or atomic."""
        order = event.order
        if not (self.strict and self.program.strict_poison and order and code.own) or order.stores:
            return False
        bases = (bits_of(slots[x.base]) for x in code.own)
        return all(x.access.space in (Space.GLOBAL, Space.LDS) for x in code.own) and not any(
            self.lanes.where(x != in_lane(x, lowest(self.exec))) & self.exec for x in bases
        )

    def _require_one_answer(self, request: Request) -> None:
        self.inputs.entry(request._replace(varying=False))
        value = self.inputs.value(request)
        if others := self.lanes.where(value != in_lane(value, lowest(self.exec))) & self.exec:
            raise _Discard("one load of one place gives its lanes different values", others)

    def _own_words(self, step: Step, code: Code, slots: list[Value]) -> Set[Site]:
        """A volatile or atomic store is carried out here. A load gets what the event gives back."""
        order, words = step.effect.event and step.effect.event.order, set[Site]()
        for transfer in code.own:
            address, when = vague(slots[transfer.base]), vague(slots[transfer.when])
            lanes = self.exec if transfer.access.masked else self.lanes.full
            unsure = (
                self.lanes.where(address.undefined | address.opaque) | when.undefined | when.opaque
            )
            if self.strict and unsure & lanes:
                self.unplaced.add(self.memory.events)
            if self.memory.events not in self.unplaced and lanes & when.bits:
                value = None if order and order.loads else slots[transfer.value]
                made = transfer.access, address.bits, value, int(lanes & when.bits), self.run.steps
                words |= self.memory.access_at_event(*made, self.program.strict_poison)
                self._require_no_race()
        return words

    def _publish(self, event: Event, own: Set[Site]) -> list[Site]:
        order = event.order
        seen = [GLOBAL, LDS, SCRATCH] if event.ends else [MEMORY_OF[x] for x in event.memory]
        # A callee or assembly may invalidate the scalar cache.
        if order.clears_scalar_cache if order else SCRATCH in seen:
            self.memory.clear_scalar_cache()
        if order and order.loads and order.stores:
            self.memory.update(own, self.run.steps)
        if order and self.memory.events < len(self.partners):
            order = self.partners[self.memory.events].event.order or order
        return self.memory.publish(seen, [MEMORY_OF[x] for x in order.acquires] if order else seen)

    def _write(self, effect: Effect, code: Code, slots: list[Value]) -> None:
        registers, vector, full = self.registers, self.program.vector, self.lanes.full
        for location, masked in effect.clobbers:
            junk = self.inputs.junk(
                f"clobbered {location}", vector(location), 1 if location == SCC else 32
            )
            registers.write(location, junk, self.exec if masked else full)
        poisoned: list[int] = []
        if self.strict and (self._poison.held or effect.claims):  # no difference rests on AFTER's
            results, claims = ([slots[x] for x in places] for places in (code.writes, code.claims))
            poisoned = self._poison.of_results(effect, results, claims, self.exec)
        for index, (location, _, masked) in enumerate(effect.writes):
            value = slots[code.writes[index]]
            if effect.claims and not self.picks:  # selection copies flags onto wider opcodes
                value = self._claimed(effect, index, value, [slots[slot] for slot in code.claims])
            if poisoned:
                lanes = self.exec if masked else full
                value = self._poison.written(location, value, poisoned[index], lanes)
            if type(value) is not int and not masked and not vector(location):
                value = self._uniform(value)
            registers.write(location, value, self.exec if masked else full)
        if effect.clobbers or any(write.location in EXEC for write in effect.writes):
            self._load_exec()

    def _claimed(self, effect: Effect, index: int, value: Value, claims: list[Value]) -> Value:
        """A result, poison where a value flag is violated."""
        write, lanes = effect.writes[index], self.lanes
        top = WORD if effect.half is None else 0xFFFF << effect.half
        top = 1 if write.location == SCC else top

        def reach(violated: int) -> Bits:
            return lanes.pick(violated, top, 0)

        for claim in map(vague, claims if effect.flagged(write) else ()):
            if claim.bits or claim.undefined or claim.opaque:
                bits, undefined, opaque, cause = vague(value)
                sure = reach(claim.bits & ~claim.opaque)
                bits = bits ^ (self.inputs.junk("a violated flag", False).bits ^ bits) & sure
                undefined = undefined | reach(claim.bits | claim.undefined | claim.opaque)
                value = tidy(bits, undefined, opaque | reach(claim.opaque), cause or claim.cause)
        if effect in self.loose:
            bits, undefined, opaque, cause = vague(value)
            value = Vague(bits, undefined, opaque | top, cause or self.loose[effect])
        return value

    def _uniform(self, value: Value) -> Value:
        """A scalar's word. Early in the pipeline lanes may disagree, and then it is unsure."""
        known = vague(value)
        by_lane = self.program.strict_poison and self.program.divergent_scalars
        if by_lane or not any(type(part) is np.ndarray for part in known[:3]):
            return value
        lanes = self.exec or self.lanes.full
        flags = self.lanes.flags(lanes)
        bits = in_lane(known.bits, lowest(lanes))
        undefined, opaque = (
            int(np.bitwise_or.reduce(self.lanes.spread(mask)[flags])) for mask in known[1:3]
        )
        if self.lanes.where((known.bits ^ bits) & (undefined ^ WORD)) & lanes:
            return Vague(bits, undefined, WORD, "a scalar register that differs between lanes")
        return tidy(bits, undefined, opaque, known.cause)

    def _record(
        self, step: Step, code: Code, slots: list[Value], block: int, active: int
    ) -> Record:
        effect = step.effect
        pairs = zip(code.reads, effect.reads, strict=True)
        reads = [(read.locations, mode, slots[slot]) for (slot, mode), read in pairs]
        written = [*effect.clobbers, *((write.location, write.masked) for write in effect.writes)]
        writes = [
            (location, active if masked else self.lanes.full, self.registers.whole(location))
            for location, masked in written
        ]
        touched = [*(x for read in effect.reads for x in read.locations), *(x for x, _ in written)]
        return Record(step, block, active, reads, writes, self._poison.lanes_of(touched))
