"""Which operations may be outstanding at each instruction, over all paths and loops.

The state maps each operation that may be outstanding to its *age*: the fewest operations of its
queue that any path has issued since. An ordered queue completes oldest first, so while an operation
of age N is outstanding its counter is above N. A wait for N or less therefore retires it, whatever
other queues share the counter, and so does reaching an age that the counter cannot hold. In an
unordered queue only a wait for zero retires anything. At a join the states are united and the
smaller age is kept, so whatever is absent from the state has completed on every path.

Conditions are not evaluated: a path that no wave can take counts too, as it does for llc.

A *debt* is a copy of an operation that must complete before certain later instructions, because a
fence or a wait has been passed. It ages and retires like the operation itself.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

from verifier.flow import dataflow
from verifier.legality.places import place_of
from verifier.legality.waits.operations import (
    NOTHING,
    CountedOperation,
    Hardware,
    MemoryKind,
    Queue,
)
from verifier.legality.waits.steps import WaitRole, WaitStep, step_of
from verifier.mir.model import Function, Imm
from verifier.results import Violation
from verifier.target import abi
from verifier.target.counters import largest

Location = tuple[int, int]  # a block's number, and an index in it
ENTRY: Location = (-1, -1)  # where what the caller left behind comes from


class Entry(NamedTuple):
    operation: CountedOperation
    debt: str = ""  # the rule that it is owed to


class Age(NamedTuple):
    ages: int  # bit N is set for age N
    origin: Location
    exports: int = 0  # on EXPcnt: the fewest operations of any of its queues since

    @property
    def least(self) -> int:
        return (self.ages & -self.ages).bit_length() - 1


Outstanding = dict[Entry, Age]


class Fault(NamedTuple):
    rule: str
    location: Location
    entry: Entry | None  # what is still outstanding there
    age: Age | None
    cure: str = ""  # if not a wait


class Walk:
    """The fixpoint. A subclass says what it checks, and may add entries of its own."""

    every_age = False  # keep an operation's older instances too, at more rounds for each loop
    lowered = False  # the waits are final, so `S_WAITCNT_lds_direct` is left over and does nothing

    def __init__(self, function: Function, hardware: Hardware) -> None:
        self.function = function
        self.hardware = hardware
        self.blocks = {block.number: block for block in function.blocks}
        self._faults: dict[int, list[Fault]] = {}
        self._exits: dict[int, Outstanding] = {}
        self._edges = {
            number: [to for to in block.successors if to in self.blocks]
            for number, block in self.blocks.items()
        }
        self._limits = {c: largest(c, hardware.target.generation) for c in hardware.counters}

    def at_entry(self) -> Outstanding:
        return stores_of_another_function(self.hardware, ENTRY) if is_callee(self.function) else {}

    def check(self, location: Location, step: WaitStep, state: Outstanding) -> Iterable[Fault]:
        """Sees each instruction after its own waits, and before it issues."""
        return ()

    def issued(self, location: Location, step: WaitStep, state: Outstanding) -> None:
        """Sees each instruction that starts an operation or has a role, once it has issued."""

    def arrive(self, location: Location, state: Outstanding) -> None:
        """Sees the points that `stops` names, before the instruction there."""

    def stops(self, block: int) -> Iterable[int]:
        """Indexes in the block. Its length stands for its end."""
        return ()

    def faults(self) -> list[Fault]:
        """In layout order."""
        start = {self.function.blocks[0].number: self.at_entry()}
        dataflow.forward(self._edges, start, self._transfer, self._join)
        return [fault for number in self.blocks for fault in self._faults.get(number, ())]

    def _transfer(self, number: int, entering: Outstanding) -> Outstanding:
        state, hardware, stops = dict(entering), self.hardware, set(self.stops(number))
        faults = self._faults[number] = []
        instructions = self.blocks[number].instructions
        for index, instruction in enumerate(instructions):
            if index in stops:
                self.arrive((number, index), state)
            step = step_of(instruction, hardware)
            for counter, count in step.waits:
                _retire(state, counter, count)
            if step.role is WaitRole.WAIT:
                if instruction.opcode == "S_WAITCNT_lds_direct" and not self.lowered:
                    _retire_loads_into_lds(state)
            elif step.role is not WaitRole.PADDING:
                faults += self.check((number, index), step, state)
                if step.operations or step.role is not WaitRole.OTHER:
                    self._issue((number, index), step, state)
                    self.issued((number, index), step, state)
        if len(instructions) in stops:
            self.arrive((number, len(instructions)), state)
        self._exits[number] = state
        return state

    def _issue(self, location: Location, step: WaitStep, state: Outstanding) -> None:
        counters = self.hardware.counters
        if step.role is WaitRole.CALL:  # AMDGPUUsage, "Calling Conventions"
            left = stores_of_another_function(self.hardware, location)
            for counter in set(counters) - {entry.operation.queue.counter for entry in left}:
                _retire(state, counter, 0)
            state.update(left)
        elif step.instruction.opcode == "S_BARRIER_WAIT":  # the signal's answer has arrived
            ids = [f"barrier {o.value}" for o in step.instruction.operands if type(o) is Imm]
            for entry in [e for e in state if e.operation.queue.name in ids]:
                del state[entry]
        for operation in step.operations:
            self._age(state, operation.queue)
            if operation.queue.counter == counters.export:
                self._age_exports(state)
            entry = Entry(operation)
            older = state[entry].ages if self.every_age and entry in state else 0
            state[entry] = Age(older | 1, location)

    def _age(self, state: Outstanding, queue: Queue) -> None:
        if not queue.ordered:
            return
        possible = (1 << self._limits[queue.counter]) - 1
        for entry, age in [item for item in state.items() if item[0].operation.queue == queue]:
            if ages := age.ages << 1 & possible:
                state[entry] = age._replace(ages=ages)
            else:
                del state[entry]

    def _age_exports(self, state: Outstanding) -> None:
        """llc takes a full EXPcnt to retire the oldest export, of whatever kind."""
        counter = self.hardware.counters.export
        for entry, age in [i for i in state.items() if i[0].operation.queue.counter == counter]:
            if age.exports + 1 < self._limits[counter]:
                state[entry] = age._replace(exports=age.exports + 1)
            else:
                del state[entry]

    def _join(self, first: Outstanding, second: Outstanding) -> Outstanding:
        joined = second | first
        for entry, other in second.items():
            known = joined[entry]
            if known.ages != other.ages or known.exports != other.exports:
                younger = other if other.least < known.least else known
                ages = known.ages | other.ages if self.every_age else younger.ages
                joined[entry] = Age(ages, younger.origin, min(known.exports, other.exports))
        return joined

    def violations(self, reasons: dict[str, str]) -> list[Violation]:
        """Each operation is reported once for a rule, where it is first missed."""
        grouped: dict[tuple[str, Location], list[Fault]] = {}
        for fault in self.faults():
            origin = fault.age.origin if fault.age else fault.location
            group = grouped.setdefault((fault.rule, origin), [])
            if not group or group[0].location == fault.location:
                group.append(fault)
        predecessors = dataflow.reverse(self._edges) if grouped else {}
        return [self._violation(group, reasons, predecessors) for group in grouped.values()]

    def _violation(
        self, group: list[Fault], reasons: dict[str, str], predecessors: dict[int, list[int]]
    ) -> Violation:
        fault = group[0]
        place = place_of(self.function, self.blocks[fault.location[0]], fault.location[1])
        cures = [*dict.fromkeys(f.cure for f in group if f.cure), *_waits_for(group)]
        cure = ", and ".join(cures)
        if fault.age is None:
            return Violation(fault.rule, reasons[fault.rule], place, cure=cure)
        path = self._path(fault, fault.age.origin, predecessors)
        if fault.age.origin == ENTRY:
            cure += ", for what came before the function's entry"
            return Violation(fault.rule, reasons[fault.rule], place, None, path, cure)
        earlier = place_of(self.function, self.blocks[fault.age.origin[0]], fault.age.origin[1])
        return Violation(fault.rule, reasons[fault.rule], place, earlier, path, cure)

    def _path(
        self, fault: Fault, origin: Location, predecessors: dict[int, list[int]]
    ) -> tuple[int, ...]:
        """The fewest blocks from the origin, at whose ends the operation is still outstanding."""
        last = fault.location[0]
        first = self.function.blocks[0].number if origin == ENTRY else origin[0]
        if first == last and origin[1] < fault.location[1]:
            return (last,)
        assert fault.entry is not None
        wanted = (fault.entry, Entry(fault.entry.operation))
        following: dict[int, int] = {}
        queue = deque([last])
        while queue and first not in following:
            block = queue.popleft()
            for before in predecessors[block]:
                leaving = self._exits.get(before, {})
                if before not in following and any(entry in leaving for entry in wanted):
                    following[before] = block
                    queue.append(before)
        path = [first]
        while len(path) == 1 or path[-1] != last:
            path.append(following.get(path[-1], last))
        return tuple(path)


def _retire(state: Outstanding, counter: str, count: int) -> None:
    for entry, age in [i for i in state.items() if i[0].operation.queue.counter == counter]:
        if count and not entry.operation.queue.ordered:
            continue
        if ages := age.ages & (1 << count) - 1:
            state[entry] = age._replace(ages=ages)
        else:
            del state[entry]


def _retire_loads_into_lds(state: Outstanding) -> None:
    for entry in [entry for entry in state if entry.operation.space is MemoryKind.INTO_LDS]:
        del state[entry]


def _waits_for(group: list[Fault]) -> Iterator[str]:
    counts: dict[str, int] = {}
    for fault in group:
        if fault.entry and fault.age and not fault.cure:
            queue = fault.entry.operation.queue
            count = fault.age.least if queue.ordered else 0
            counts[queue.counter] = min(count, counts.get(queue.counter, count))
    if counts:
        yield "a wait for " + " and ".join(f"{name}({n})" for name, n in sorted(counts.items()))


def owe(state: Outstanding, rule: str, entries: Iterable[tuple[Entry, Age]]) -> None:
    """Makes debts of operations that are outstanding."""
    for entry, age in list(entries):
        debt = Entry(entry.operation, rule)
        state[debt] = Age(age.ages | (state[debt].ages if debt in state else 0), age.origin)


def is_callee(function: Function) -> bool:
    naked = function.ir is not None and "naked" in function.ir.attributes
    return abi.is_entry(function) is False and not naked


def stores_of_another_function(hardware: Hardware, origin: Location) -> Outstanding:
    """Where stores have a counter of their own, neither a call nor a return waits for it."""
    counters = hardware.counters
    if counters.store == counters.load:
        return {}
    queue = Queue(counters.store, "vector")
    store = CountedOperation(queue, MemoryKind.GLOBAL, store=True, scratch=True, atomic=True)
    return {Entry(store): Age(1, origin)}


@cache
def left_by_the_caller(hardware: Hardware) -> tuple[Entry, ...]:
    """A callee starts with anything outstanding, on any register but its return address."""
    counters, images = hardware.counters, hardware.target.has("image-insts")
    vector = frozenset(f"${bank}{n}" for bank in ("vgpr", "agpr") for n in range(256))
    scalar = frozenset(f"$sgpr{n}" for n in range(106) if n not in (30, 31))
    loading = {counters.load, counters.lds, *([counters.sample, counters.bvh] if images else [])}
    left = [
        CountedOperation(Queue(counter, "caller", False), writes=vector)
        for counter in sorted(loading)
    ]
    left.append(CountedOperation(Queue(counters.scalar, "scalar", False), writes=scalar))
    exporting = images or hardware.target.generation < 12
    left.append(
        CountedOperation(
            Queue(counters.export, "caller", False), holds=vector if exporting else NOTHING
        )
    )
    return tuple(Entry(operation) for operation in left if operation.writes or operation.holds)
