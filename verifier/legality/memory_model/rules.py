"""The rules that `si-memory-legalizer` must establish, judged by what has completed.

A release makes debts of the operations that are outstanding and of the caches that may be dirty.
They are due at the next instruction that could tell another wave. An acquire makes debts of the
atomics that are outstanding and of the caches that may be stale, due at the next access to shared
memory. So the waits may stand anywhere in between, and are not needed where nothing is outstanding.

Atomic and volatile accesses keep their memory operands, so any later stage can be checked for them.
Fences vanish, and are taken from BEFORE.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from verifier.legality.memory_model import orderings, table
from verifier.legality.memory_model.orderings import Ordering, Scope
from verifier.legality.waits.gaps import counterparts, gaps_of, is_cache_control, paired_blocks
from verifier.legality.waits.operations import (
    CONSTANT,
    FLAT,
    GLOBAL,
    PRIVATE,
    CountedOperation,
    Hardware,
    MemoryKind,
    Queue,
)
from verifier.legality.waits.outstanding import (
    ENTRY,
    Age,
    Entry,
    Fault,
    Location,
    Outstanding,
    Walk,
    owe,
)
from verifier.legality.waits.steps import WaitRole, WaitStep
from verifier.mir.model import Function, Instruction
from verifier.results import Violation
from verifier.target.subtarget import Target

REASONS = {
    "release-before-wait": "a release can be seen while an earlier access is outstanding",
    "release-without-write-back": "a release can be seen while earlier stores are still in a cache",
    "acquire-before-wait": "an access after an acquire can pass the atomic that acquires",
    "acquire-without-invalidate": "an access after an acquire can find stale data in a cache",
    "seq-cst-before-wait": "a seq_cst load can pass an earlier atomic",
    "volatile-before-wait": "a volatile access can pass an earlier one",
    "system-store-before-wait": "a store at system scope can pass an earlier access",
    "cache-policy": "an atomic or volatile access can be served by a cache that others do not see",
}
_TELLING = (
    WaitRole.BARRIER,
    WaitRole.MESSAGE,
    WaitRole.GS_DONE,
    WaitRole.RETURN,
    WaitRole.CALL,
    WaitRole.TAIL_CALL,
)
_DIRTY, _STALE = "dirty", "stale"


def violations(function: Function, target: Target) -> list[Violation]:
    """Those of atomic and volatile accesses."""
    if not table.covers(target) or not any(map(_is_marked, function.instructions())):
        return []
    return _Accesses(function, Hardware.of(function, target)).violations(REASONS)


def unchecked(function: Function, target: Target) -> Iterator[str]:
    if function.form == "asm":
        yield "the memory model (assembly shows no orderings)"
    elif not table.covers(target) and any(map(_is_marked, function.instructions())):
        yield f"the memory model on {target.mcpu}"


def of_fences(before: Function, after: Function, target: Target) -> list[Violation]:
    """What AFTER lacks for the fences that it has lowered."""
    hardware = Hardware.of(after, target)
    placed, _ = _place_fences(before, after, hardware)
    return _Fences(after, hardware, placed).violations(REASONS) if placed else []


def unchecked_fences(before: Function, after: Function, target: Target) -> tuple[str, ...]:
    return _place_fences(before, after, Hardware.of(after, target))[1]


def _is_marked(instruction: Instruction) -> bool:
    return any(access.ordering or "volatile" in access.flags for access in instruction.memory)


def _place_fences(
    before: Function, after: Function, hardware: Hardware
) -> tuple[dict[Location, list[Ordering]], tuple[str, ...]]:
    """An acquire starts with its gap and a release ends with it, so the order within is free."""
    placed: dict[Location, list[Ordering]] = {}
    lowered = [any(x.opcode == "ATOMIC_FENCE" for x in f.instructions()) for f in (before, after)]
    if lowered != [True, False]:
        return placed, ()
    if not table.covers(hardware.target):
        return placed, (f"the memory model on {hardware.target.mcpu}",)
    old, new = (gaps_of(function, hardware, False) for function in (before, after))
    fences, notes = orderings.Fences(before), []
    partners = paired_blocks(old, new)
    for original, gaps in old.items():
        number = partners.get(original, -1)
        found = counterparts(gaps, new[number]) if gaps.fences and number in new else None
        for gap, step in gaps.fences:
            ordering, certain = fences.ordering(step.instruction)
            if found is None:
                notes.append("fences in blocks whose accesses changed")
            elif not certain:
                notes.append("fences whose scope or address spaces the IR does not tell")
            if found and ordering and ordering.acquires:
                start = (number, new[number].start(min(found[gap])))
                placed.setdefault(start, []).append(ordering._replace(releases=False))
            if found and ordering and ordering.releases:
                end = (number, new[number].ends[found[gap][1]])
                placed.setdefault(end, []).append(ordering._replace(acquires=False))
    return placed, tuple(dict.fromkeys(notes))


def _cache(condition: str, scope: Scope) -> CountedOperation:
    """A cache's condition, as an operation that no wait retires."""
    return CountedOperation(Queue("", f"{condition} {scope.name}", False))


def _caches(state: Outstanding, condition: str) -> list[tuple[Entry, Scope]]:
    named = ((entry, *entry.operation.queue.name.partition(" ")) for entry in state)
    return [(entry, Scope[scope]) for entry, word, _, scope in named if word == condition]


class _Model(Walk):
    """Debts and caches. The subclasses say where debts arise."""

    def at_entry(self) -> Outstanding:
        return super().at_entry() | self._dirtied(ENTRY)

    def _dirtied(self, origin: Location) -> Outstanding:
        """What this wave has only seen counts too, since a release publishes it as well."""
        return {Entry(_cache(_DIRTY, s)): Age(1, origin) for s in (Scope.AGENT, Scope.SYSTEM)}

    def _narrowed(self, ordering: Ordering) -> Ordering:
        """From LLVM 23 on, a workgroup of one wave synchronizes as a wave does."""
        ir, target = self.function.ir, self.hardware.target
        size = (ir.attributes.get("amdgpu-flat-work-group-size", "") if ir else "").partition(",")[
            2
        ]
        alone = target.llvm > 22 and size.isdecimal() and int(size) <= target.wave_size
        narrower = alone and ordering.scope is Scope.WORKGROUP
        return ordering._replace(scope=Scope.WAVE) if narrower else ordering

    def release(self, ordering: Ordering, state: Outstanding) -> None:
        needs = table.release(self._narrowed(ordering), self.hardware)
        earlier = [i for i in state.items() if i[0].operation.space in needs.complete]
        owe(state, "release-before-wait", (item for item in earlier if not item[0].debt))
        dirty = (Entry(_cache(_DIRTY, scope)) for scope in needs.caches)
        owe(state, "release-without-write-back", ((e, state[e]) for e in dirty if e in state))

    def acquire(
        self, ordering: Ordering, origin: Location, atomics: Iterable[Entry], state: Outstanding
    ) -> None:
        needs = table.acquire(self._narrowed(ordering), self.hardware)
        paired = (entry for entry in atomics if entry.operation.space in needs.complete)
        owe(state, "acquire-before-wait", ((entry, state[entry]) for entry in paired))
        for scope in needs.caches:
            state[Entry(_cache(_STALE, scope), "acquire-without-invalidate")] = Age(1, origin)

    def issued(self, location: Location, step: WaitStep, state: Outstanding) -> None:
        if is_cache_control(step):
            self._control(location, step, state)
        elif step.role in (WaitRole.BARRIER, WaitRole.CALL) or any(
            x.atomic or (x.store and x.space is MemoryKind.GLOBAL) for x in step.operations
        ):
            state.update(self._dirtied(location))

    def _control(self, location: Location, step: WaitStep, state: Outstanding) -> None:
        reached = table.reached(step.instruction, self.hardware.target)
        if step.operations and step.operations[0].space is MemoryKind.WRITE_BACK:
            for entry, scope in _caches(state, _DIRTY):
                if scope in reached and state.pop(entry) and entry.debt:
                    state[Entry(step.operations[0], "release-before-wait")] = Age(1, location)
        # A cache that is invalidated too early, or before an outer one, can fill with old data.
        if step.role is WaitRole.INVALIDATE and all(e.debt != "acquire-before-wait" for e in state):
            stale = _caches(state, _STALE)
            outer = max((scope for _, scope in stale if scope not in reached), default=Scope.WAVE)
            for entry, scope in stale:
                if scope in reached and scope > outer:
                    del state[entry]

    def check(self, location: Location, step: WaitStep, state: Outstanding) -> list[Fault]:
        if (not step.operations and step.role is WaitRole.OTHER) or is_cache_control(step):
            return []
        return [
            Fault(entry.debt, location, entry, age, self._cure(entry, state))
            for entry, age in state.items()
            if entry.debt and self._is_due(entry, step)
        ]

    def _is_due(self, entry: Entry, step: WaitStep) -> bool:
        shared = [x for x in step.operations if x.space is not MemoryKind.UNSHARED]
        counter, counters = entry.operation.queue.counter, self.hardware.counters
        if step.role in (WaitRole.RETURN, WaitRole.CALL, WaitRole.TAIL_CALL):
            # The calling convention waits for every counter but that of stores.
            return not counter or counter == counters.store != counters.load
        if entry.debt == "volatile-before-wait":
            return any(x.volatile and x.queue.counter != counters.scalar for x in step.operations)
        if entry.debt.startswith("release"):
            return step.role in _TELLING or any(x.store or x.atomic for x in shared)
        return step.role in _TELLING or bool(shared)

    def _cure(self, entry: Entry, state: Outstanding) -> str:
        condition = entry.operation.queue.name.partition(" ")[0]
        if entry.operation.queue.counter:
            return ""
        scopes = sorted((s for e, s in _caches(state, condition) if e.debt), reverse=True)
        names = (table.control_for(s, self.hardware.target, condition == _DIRTY) for s in scopes)
        when = "and a wait for it" if condition == _DIRTY else "once the atomic has completed"
        return f"{' then '.join(names)}, {when}"


class _Fences(_Model):
    def __init__(
        self, function: Function, hardware: Hardware, fences: dict[Location, list[Ordering]]
    ) -> None:
        super().__init__(function, hardware)
        self._fences = fences
        self._stops: dict[int, list[int]] = {}
        for block, index in fences:
            self._stops.setdefault(block, []).append(index)

    def stops(self, block: int) -> Iterable[int]:
        return self._stops.get(block, ())

    def arrive(self, location: Location, state: Outstanding) -> None:
        for ordering in self._fences[location]:
            if ordering.releases:
                self.release(ordering, state)
            else:
                atomics = [entry for entry in state if entry.operation.atomic and not entry.debt]
                self.acquire(ordering, self._before(location), atomics, state)

    def _before(self, location: Location) -> Location:
        """The instruction that a fence used to follow, or else the one that took its place."""
        block, index = location
        return (block, max(index - 1, 0)) if self.blocks[block].instructions else ENTRY


class _Accesses(_Model):
    def check(self, location: Location, step: WaitStep, state: Outstanding) -> list[Fault]:
        if not step.operations or not _is_marked(step.instruction):
            return super().check(location, step, state)
        ordering = orderings.of_access(step.instruction)
        if ordering and ordering.releases:
            self.release(ordering, state)
        faults = super().check(location, step, state)
        if ordering and ordering.sequential and not ordering.releases:
            complete = table.release(self._narrowed(ordering), self.hardware).complete
            faults += [
                Fault("seq-cst-before-wait", location, entry, age)
                for entry, age in state.items()
                if entry.operation.atomic and entry.operation.space in complete and not entry.debt
            ]
        if lacking := self._policy(step, ordering):
            faults.append(Fault("cache-policy", location, None, None, f"{lacking} on the access"))
        elif ordering is None and self._is_system_store(step):
            lds = self.hardware.counters.lds, self.hardware.counters.export, ""
            faults += [
                Fault("system-store-before-wait", location, entry, age)
                for entry, age in state.items()
                if entry.operation.queue.counter not in lds
                and entry.operation.space is not MemoryKind.INVALIDATE
                and not entry.debt
            ]
        # One report is enough for what this access itself was owed.
        for entry in [e for e in state if e.debt.startswith("release")]:
            del state[entry]
        return faults

    def issued(self, location: Location, step: WaitStep, state: Outstanding) -> None:
        super().issued(location, step, state)
        if not step.operations or not _is_marked(step.instruction):
            return
        own = [Entry(operation) for operation in step.operations]
        ordering = orderings.of_access(step.instruction)
        in_lds = orderings.accessed_spaces(step.instruction) == {MemoryKind.LDS}
        if ordering and ordering.acquires and not (in_lds and self.hardware.split):
            self.acquire(ordering, location, own, state)
        elif self._is_volatile(step) and (
            own[0].operation.scratch or own[0].operation.space is MemoryKind.GLOBAL
        ):
            owe(state, "volatile-before-wait", [(own[0], state[own[0]])])

    def _is_volatile(self, step: WaitStep) -> bool:
        """A plain load or store through the vector caches. LLVM 22 added buffers and images."""
        memory, operation = step.instruction.memory, step.operations[0]
        plain = not any(x.ordering or (x.load and x.store) for x in memory)
        buffers = orderings.BUFFERS if self.hardware.target.llvm >= 22 else ()
        spaces = (FLAT, GLOBAL, PRIVATE, *CONSTANT, *buffers)
        cached = all(x.address_space in spaces for x in memory)
        vector = operation.queue.name in ("vector", "flat")
        both = (operation.store and bool(operation.writes)) or "_ATOMIC" in step.instruction.opcode
        return operation.volatile and plain and cached and vector and not both

    def _is_system_store(self, step: WaitStep) -> bool:
        volatile_store = self._is_volatile(step) and step.operations[0].store
        return volatile_store and self.hardware.target.generation == 12

    def _policy(self, step: WaitStep, ordering: Ordering | None) -> str:
        instruction, target = step.instruction, self.hardware.target
        policy = table.cache_policy(instruction, target)
        if policy is None or step.operations[0].queue.name not in ("vector", "flat"):
            return ""
        load = any(access.load for access in instruction.memory)
        if self._is_volatile(step):
            return table.volatile_policy(policy, load, target)
        if ordering is None or MemoryKind.GLOBAL not in orderings.accessed_spaces(instruction):
            return ""
        scope, store = self._narrowed(ordering).scope, step.operations[0].store
        return table.atomic_policy(policy, scope, load, store, self.hardware)
