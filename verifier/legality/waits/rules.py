"""The rules that `si-insert-waitcnts` must establish. docs/waits.md lists them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from verifier.ir.pointers import pointers_of
from verifier.legality.waits.operations import (
    ALWAYS_GDS,
    FLAT,
    LDS,
    PRIVATE,
    CountedOperation,
    Hardware,
    MemoryKind,
    Queue,
    is_marked,
)
from verifier.legality.waits.outstanding import (
    ENTRY,
    Age,
    Entry,
    Fault,
    Location,
    Outstanding,
    Walk,
    is_callee,
    left_by_the_caller,
    owe,
)
from verifier.legality.waits.steps import WaitRole, WaitStep, step_of
from verifier.mir import alias
from verifier.mir.model import Function, MemOperand
from verifier.results import Violation
from verifier.target import counters, registers
from verifier.target.subtarget import Target

REASONS = {
    "read-before-wait": "a register is read while its load may be outstanding",
    "write-before-wait": "a register is written while a load into it may be outstanding",
    "source-overwritten": "a register is written while an export or GDS may have yet to read it",
    "exec-overwritten": "EXEC is written while an export or GDS may have yet to read it",
    "lds-access-before-wait": "LDS is accessed while a load into it may be outstanding",
    "store-overtakes-scalar-load": "memory is written while a scalar load may have yet to read it",
    "return-before-wait": "the function returns with an operation outstanding",
    "scratch-freed-before-wait": "VGPRs and scratch are freed while a store may be outstanding",
    "gs-done-before-wait": "GS_DONE is sent while a store may be outstanding",
    "gds-not-awaited": "a GWS or ordered GDS instruction is not followed at once by its wait",
    "stale-vccz": "a branch reads VCCZ, which a write of half of VCC does not update",
    "scalar-store-not-flushed": "the program ends with a scalar store in the scalar cache",
}
_DOUBTS = {
    "lds-access-before-wait": "whether LDS is accessed where a load into it is outstanding",
    "store-overtakes-scalar-load": "whether a store changes what an outstanding scalar load reads",
}
_EXEC = frozenset(["$exec_lo", "$exec_hi"])
# Conditions that no wait ends, each with its cure.
_STALE_VCCZ = Entry(CountedOperation(Queue("", "a write of all of VCC", False)))
_UNFLUSHED = Entry(CountedOperation(Queue("", "S_DCACHE_WB", False)))
_SCALAR_STORES = ("S_STORE_", "S_BUFFER_STORE_", "S_SCRATCH_STORE_")
_VCC = frozenset(["$vcc_lo", "$vcc_hi"])
_NOWHERE = re.compile(r"\b(undef|poison)`")  # a pointer that says nothing
_ALL_LDS = (MemOperand(load=True, store=True, address_space=LDS),)
_ANYWHERE = (MemOperand(load=True, store=True),)


def covers(target: Target) -> bool:
    return target.generation <= 12


def violations(function: Function, target: Target) -> list[Violation]:
    if not covers(target):
        return []
    return _Waits(function, Hardware.of(function, target)).violations(REASONS)


def unchecked(function: Function, target: Target) -> Iterator[str]:
    if not covers(target):
        yield f"waits on {target.mcpu}"
        return
    if target.has("gfx1250-insts"):
        yield f"XCNT, ASYNCcnt and TENSORcnt on {target.mcpu}"
    hardware = Hardware.of(function, target)
    notes = (_left_out(step_of(x, hardware), hardware) for x in function.instructions())
    yield from filter(None, notes)
    steps = (step_of(x, hardware) for x in function.instructions())
    if any(
        x.space in (MemoryKind.INTO_LDS, MemoryKind.SCALAR)
        for step in steps
        for x in step.operations
    ):
        doubts = {fault.rule for fault in _Waits(function, hardware, True).faults()}
        yield from (
            f"{note} (alias facts are missing)" for rule, note in _DOUBTS.items() if rule in doubts
        )


def _left_out(step: WaitStep, hardware: Hardware) -> str | None:
    if step.role is WaitRole.ASSEMBLY:
        return "accesses and waits inside inline assembly"
    if (opcode := hardware.target.opcode(step.instruction.opcode)) and is_marked(
        step.instruction, opcode
    ):
        return "waits for asynchronous loads into LDS"
    if step.role is WaitRole.WAIT and counters.adds_register(step.instruction):
        return "the register that a wait adds to its count"
    ambiguous = hardware.assembly and hardware.target.generation < 9
    if ambiguous and step.instruction.opcode.startswith("FLAT_"):
        return "whether a flat access reaches LDS (alias facts are missing)"
    unsized = hardware.assembly and hardware.target.generation < 10
    if unsized and step.instruction.opcode.startswith("IMAGE_"):
        return "the later registers of an image address, which the encoding does not count"
    return None


def _condition_rule(step: WaitStep, condition: Entry) -> str | None:
    name = step.instruction.opcode
    if condition == _STALE_VCCZ:
        return "stale-vccz" if name.startswith("S_CBRANCH_VCC") else None
    return "scalar-store-not-flushed" if name in ("S_ENDPGM", "SI_RETURN_TO_EPILOG") else None


def _same_tile(function: Function, written: MemOperand, access: MemOperand) -> bool:
    """Only an index could take the access out of what the load fills, and no fact says it does."""
    ir = function.ir
    if not access.metadata and _NOWHERE.search(f"{written.base} {access.base}"):
        return True
    if ir is None or not (written.base and access.base and written.size):
        return False
    pointers = pointers_of(ir)
    first, second = pointers.value_of(written.base), pointers.value_of(access.base)
    if first is None or second is None or alias.no_alias(ir, written, access):
        return False
    tile, place = pointers.address(first), pointers.address(second)
    distance = place.offset + access.offset - tile.offset - written.offset
    return tile.base == place.base and 0 <= distance < written.size


class _Waits(Walk):
    """With `doubting`, it finds the accesses that are neither known to be apart nor to alias."""

    lowered = True

    def __init__(self, function: Function, hardware: Hardware, doubting: bool = False) -> None:
        super().__init__(function, hardware)
        self._doubting = doubting

    def at_entry(self) -> Outstanding:
        left = left_by_the_caller(self.hardware) if is_callee(self.function) else ()
        return super().at_entry() | dict.fromkeys(left, Age(1, ENTRY))

    def issued(self, location: Location, step: WaitStep, state: Outstanding) -> None:
        if ALWAYS_GDS.match(step.instruction.opcode) and step.operations:
            entry = Entry(step.operations[0])
            owe(state, "gds-not-awaited", [(entry, state[entry])])
        elif step.instruction.opcode.startswith(_SCALAR_STORES):
            state[_UNFLUSHED] = Age(1, location)
        elif step.instruction.opcode.startswith("S_DCACHE_WB"):
            state.pop(_UNFLUSHED, None)

    def check(self, location: Location, step: WaitStep, state: Outstanding) -> list[Fault]:
        faults = []
        touches = step.touches
        plain = (
            step.role is WaitRole.OTHER and not step.operations and _EXEC.isdisjoint(step.writes)
        )
        for entry, age in state.items():
            operation = entry.operation
            if entry.debt:
                faults.append(Fault(entry.debt, location, entry, age))
            elif not operation.queue.counter:
                if rule := _condition_rule(step, entry):
                    faults.append(Fault(rule, location, entry, age, operation.queue.name))
            elif plain and touches.isdisjoint(operation.writes) and not operation.holds:
                continue
            elif rule := self._register_rule(step, operation) or self._other_rule(step, operation):
                faults.append(Fault(rule, location, entry, age))
        if self.hardware.target.generation < 10 and not _VCC.isdisjoint(step.writes):
            state.pop(_STALE_VCCZ, None)
            if not step.writes >= _VCC:
                state[_STALE_VCCZ] = Age(1, location)
        return faults

    def _register_rule(self, step: WaitStep, earlier: CountedOperation) -> str | None:
        if not step.touches.isdisjoint(earlier.writes) and not self._other_half(step, earlier):
            if not step.reads.isdisjoint(earlier.writes):
                return "read-before-wait"
            # The lanes of a later flat load may come from LDS, and overtake.
            order = "" if step.instruction.opcode.startswith("FLAT_") else earlier.write_order
            if not (order and step.operations and step.operations[0].write_order == order):
                return "write-before-wait"
        if not step.writes.isdisjoint(earlier.holds):
            return "source-overwritten"
        exporting = earlier.queue.counter == self.hardware.counters.export and not earlier.writes
        return "exec-overwritten" if exporting and not _EXEC.isdisjoint(step.writes) else None

    def _other_half(self, step: WaitStep, earlier: CountedOperation) -> bool:
        """A 16-bit load can disturb the other half for the VALU, and for other loads."""
        writes = not step.writes.isdisjoint(earlier.writes)
        if earlier.half is None or not step.operations or writes:
            return False
        return all(
            registers.half(register.name) == 1 - earlier.half
            for register in step.instruction.registers()
            if not register.implicit
            and not earlier.writes.isdisjoint(registers.units(register.name))
        )

    def _other_rule(self, step: WaitStep, earlier: CountedOperation) -> str | None:
        role, kinds = step.role, self.hardware.counters
        if role is WaitRole.RETURN:
            excused = earlier.queue.counter == kinds.store != kinds.load
            # llc ends a shader with the write-back of its scalar stores, after the last wait.
            flushed = earlier.space is MemoryKind.SCALAR and earlier.store
            excused = excused or (flushed and step.instruction.opcode == "SI_RETURN_TO_EPILOG")
            return (
                None if excused or earlier.space is MemoryKind.INVALIDATE else "return-before-wait"
            )
        if role is WaitRole.FREE_VGPRS and earlier.store and earlier.scratch:
            counted = earlier.queue.counter == kinds.store
            return "scratch-freed-before-wait" if counted else None
        if role is WaitRole.GS_DONE and earlier.store and earlier.queue.counter == kinds.load:
            return "gs-done-before-wait"
        if not step.operations:
            return None
        if earlier.space is MemoryKind.INTO_LDS and self._may_reach_lds(step, earlier):
            return "lds-access-before-wait"
        if (
            earlier.space is MemoryKind.SCALAR
            and not earlier.store
            and self._may_clobber(step, earlier)
        ):
            return "store-overtakes-scalar-load"
        return None

    def _may_reach_lds(self, step: WaitStep, earlier: CountedOperation) -> bool:
        if all(operation.space is not MemoryKind.LDS for operation in step.operations):
            return False
        own = [access for access in step.instruction.memory if access.address_space in (FLAT, LDS)]
        if any(_same_tile(self.function, a, b) for a in earlier.memory for b in own):
            return not self._doubting
        return self._overlap(earlier.memory or _ALL_LDS, own or _ALL_LDS, self.hardware.assembly)

    def _may_clobber(self, step: WaitStep, earlier: CountedOperation) -> bool:
        if not any(x.store and x.space is MemoryKind.GLOBAL for x in step.operations):
            return False
        stores = [x for x in step.instruction.memory if x.store and x.address_space != PRIVATE]
        unsaid = not (earlier.memory and stores)
        return self._overlap(earlier.memory or _ANYWHERE, stores or _ANYWHERE, unsaid)

    def _overlap(
        self, first: Sequence[MemOperand], second: Sequence[MemOperand], unsaid: bool
    ) -> bool:
        ir = self.function.ir
        pairs = [(a, b) for a in first for b in second]
        if not unsaid and not all(alias.could_be_apart(ir, a, b, ordered=True) for a, b in pairs):
            return not self._doubting
        return self._doubting and not all(
            alias.no_alias(ir, a, b, ordered=True, same_round=False) for a, b in pairs
        )
