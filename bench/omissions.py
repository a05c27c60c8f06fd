"""The mutants of bench/waits.py, and the classes of those that are harmless."""

from __future__ import annotations

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import takewhile

from verifier.legality.memory_model import table
from verifier.legality.waits.gaps import is_cache_control
from verifier.legality.waits.operations import CountedOperation, Hardware, MemoryKind
from verifier.legality.waits.outstanding import Location, Outstanding, Walk
from verifier.legality.waits.steps import WaitRole, WaitStep, step_of
from verifier.mir.model import Function, Imm, Instruction, Symbol
from verifier.target import counters
from verifier.target.subtarget import Target

_SILENT = (WaitRole.OTHER, WaitRole.WAIT, WaitRole.PADDING)


@dataclass(frozen=True)
class Edit:
    location: Location
    old: Instruction
    new: tuple[Instruction, ...]
    counter: str = ""  # the one that is weakened
    count: int = 0  # what llc asked of it


@dataclass(frozen=True)
class Mutant:
    function: Function
    edit: Edit
    legalized: bool  # the memory legalizer made it, and waits for registers are yet to come

    def __str__(self) -> str:
        block, index = self.edit.location
        following = next(b for b in self.function.blocks if b.number == block).instructions[index:]
        shown = " | ".join(x.text or str(x.operands) for x in following[:3])
        return f"{self.edit.counter}({self.edit.count}) of {self.edit.old.text} | {shown}"


def mutants(
    before: Function, after: Function, target: Target, name: str, chance: random.Random, most: int
) -> Iterator[Mutant]:
    if name not in ("si-memory-legalizer", "si-insert-waitcnts"):
        return
    legalized = name == "si-memory-legalizer"
    edits = list(_edits(before, after, target, legalized))
    for edit in chance.sample(edits, min(most, len(edits))):
        number, index = edit.location
        blocks = [
            replace(
                b, instructions=[*b.instructions[:index], *edit.new, *b.instructions[index + 1 :]]
            )
            if b.number == number
            else b
            for b in after.blocks
        ]
        yield Mutant(replace(after, blocks=blocks), edit, legalized)


def _edits(before: Function, after: Function, target: Target, legalized: bool) -> Iterator[Edit]:
    given = {x.text for x in before.instructions()}
    hardware = Hardware.of(after, target)
    for block in after.blocks:
        for index, instruction in enumerate(block.instructions):
            step, location = step_of(instruction, hardware), (block.number, index)
            if step.role is WaitRole.WAIT and (not legalized or instruction.text not in given):
                yield from _weakened(location, step, hardware, legalized)
            elif legalized and instruction.text not in given and is_cache_control(step):
                yield Edit(location, instruction, ())
            elif legalized and instruction.text not in given and step.operations:
                opcode = target.opcode(instruction.opcode)
                if opcode and table.cache_policy(instruction, target):
                    operands = list(instruction.operands)
                    operands[opcode.index["cpol"]] = Imm(int("_RTN" in opcode.name))
                    yield Edit(
                        location, instruction, (replace(instruction, operands=(*operands,)),)
                    )


def _weakened(location: Location, step: WaitStep, hardware: Hardware, soft: bool) -> Iterator[Edit]:
    """The new wait names its counters, as LLVM 23 does, so that no encoder is needed."""
    for counter, count in step.waits:
        if counter not in hardware.counters:
            continue
        most = counters.largest(counter, hardware.target.generation)
        for weaker in [None] if soft or count + 1 == most else [None, count + 1]:
            asked = {**dict(step.waits), counter: weaker}
            text = "_".join(f"{k.title()}_{n}" for k, n in asked.items() if n is not None)
            opcode = "S_WAIT_LOADCNT" + "_soft" * counters.is_soft(step.instruction.opcode)
            new = (Instruction(opcode, (Symbol(f".{text}"),)),) if text else ()
            yield Edit(location, step.instruction, new, counter, count)


class _Probe(Walk):
    """Finds what a wait would have retired, where the mutant stands."""

    def __init__(self, mutant: Mutant, hardware: Hardware) -> None:
        super().__init__(mutant.function, hardware)
        self.edit = mutant.edit
        self.state: Outstanding = {}

    def stops(self, block: int) -> Iterable[int]:
        number, index = self.edit.location
        return [index + len(self.edit.new)] if block == number else []

    def arrive(self, location: Location, state: Outstanding) -> None:
        self.state = {
            entry: age
            for entry, age in state.items()
            if entry.operation.queue.counter == self.edit.counter
            and (age.least >= self.edit.count or not entry.operation.queue.ordered)
        }


def harmless(mutant: Mutant, target: Target) -> str | None:
    """Why llc did not need what the mutant lacks, if one of the known reasons applies."""
    hardware, edit = Hardware.of(mutant.function, target), mutant.edit
    block = next(b for b in mutant.function.blocks if b.number == edit.location[0])
    steps = [step_of(x, hardware) for x in block.instructions[edit.location[1] :]]
    probe = _Probe(mutant, hardware)
    probe.faults()
    left = [entry.operation for entry in probe.state]
    if edit.counter and not left:
        return "nothing that the wait retires is outstanding"
    if edit.counter and all(operation.space is MemoryKind.INVALIDATE for operation in left):
        return "only an invalidate is outstanding"
    if mutant.legalized:
        return _needless_for_the_model(edit, steps, left)
    rest = [step for step in steps if step.role not in (WaitRole.WAIT, WaitRole.PADDING)]
    name = rest[0].instruction.opcode if rest else "S_BRANCH"
    if name == "S_ENDPGM":
        return "the program ends"
    if name == "S_BARRIER" and not target.has("back-off-barrier"):
        return "llc waits for everything at a barrier"
    if rest and rest[0].role is WaitRole.CALL:
        return "the callee waits"
    return "the block ends, and the wait is early for a loop" if "BRANCH" in name else None


def _needless_for_the_model(
    edit: Edit, steps: list[WaitStep], left: list[CountedOperation]
) -> str | None:
    nearest = next((s for s in steps if s.operations or s.role not in _SILENT), None)
    if nearest is None and any(step.instruction.opcode == "S_ENDPGM" for step in steps):
        return "the program ends"
    if not edit.counter:
        return None
    if any((edit.counter, 0) in s.waits for s in takewhile(lambda s: s is not nearest, steps)):
        return "another wait follows before the next access"
    if all(operation.space in (MemoryKind.UNSHARED, MemoryKind.INVALIDATE) for operation in left):
        return "only scratch or constants are outstanding"
    publishes = nearest and (
        nearest.role is WaitRole.BARRIER or any(x.atomic and x.store for x in nearest.operations)
    )
    plain = not publishes and not any(operation.atomic for operation in left)
    return "only plain accesses are outstanding, and no release is next" if plain else None
