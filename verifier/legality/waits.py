"""Did a rewrite add waits, or take one away?

Counters are outside the model, so values say nothing about waits. Adding one is harmless. Losing
one may not be, and makes the pair undecided. A wait is kept if AFTER waits at least as hard on the
same counter between the same two memory instructions, and no later among the readers of loaded
registers. Where the blocks or their memory instructions differ, the waits are only counted.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from verifier.mir import mnemonics
from verifier.mir.model import Block, Function, Imm, Instruction, Reg, Symbol
from verifier.target import registers
from verifier.target.subtarget import Target

_PADDING = re.compile(
    r"S_WAIT|S_NOP|V_NOP|S_DELAY_ALU|S_CLAUSE|S_INST_PREFETCH|S_SET_INST_PREFETCH|S_[DI]CACHE_"
    r"|S_GL1_INV|BUFFER_(WB|INV|GL[01]_INV)|GLOBAL_(INV|WB)"
)
# A counter, the position of its field and the field's width.
_DEPCTR = (
    ("sa_sdst", 0, 1), ("va_vcc", 1, 1), ("vm_vsrc", 2, 3), ("hold_cnt", 7, 1),
    ("va_ssrc", 8, 1), ("va_sdst", 9, 3), ("va_vdst", 12, 4),
)  # fmt: skip


@dataclass(frozen=True, slots=True)
class WaitChange:
    weakened: str | None  # a sentence about the first wait that AFTER lacks
    added: bool


class _Wait(NamedTuple):
    counter: str
    outstanding: int  # at most this many operations may still be in flight
    accesses: int  # memory instructions before it in its block
    readers: int  # instructions since the last of those that touch a loaded register
    instruction: Instruction


def compare(before: Function, after: Function, target: Target) -> WaitChange:
    old, new = _padding(before), _padding(after)
    added = bool(new) and bool(_census(new) - _census(old))
    if not any(_is_hard(instruction.opcode) for instruction in old):
        return WaitChange(None, added)
    lost = next(_lost(before, after, target), None)
    if lost is None:
        return WaitChange(None, added)
    text = lost.instruction.text or lost.instruction.opcode
    return WaitChange(
        f"the wait for {lost.counter} in `{text}` is removed, moved or weakened", added
    )


@cache
def _is_padding(opcode: str) -> bool:
    return _PADDING.match(opcode) is not None


@cache
def _is_hard(opcode: str) -> bool:
    # `S_WAITCNT_lds_direct` is a request to the pass that inserts waits, as the soft ones are.
    return opcode.startswith("S_WAIT") and not opcode.endswith(("_soft", "_lds_direct"))


def _padding(function: Function) -> list[Instruction]:
    opcodes = {i.opcode for block in function.blocks for i in block.instructions}
    if not (present := set(filter(_is_padding, opcodes))):
        return []
    return [i for block in function.blocks for i in block.instructions if i.opcode in present]


def _census(instructions: list[Instruction]) -> Counter[tuple[object, ...]]:
    return Counter(
        (i.opcode, *(operand for operand in i.operands if type(operand) in (Imm, Symbol)))
        for i in instructions
    )


def _lost(before: Function, after: Function, target: Target) -> Iterator[_Wait]:
    def edges(function: Function) -> dict[int, set[int]]:
        return {block.number: set(block.successors) for block in function.blocks}

    allocated = "NoVRegs" in before.properties and "NoVRegs" in after.properties
    same_graph = edges(before) == edges(after)
    bodies = {block.number: block.instructions for block in after.blocks} if same_graph else {}
    unchanged = {b.number for b in before.blocks if bodies.get(b.number) == b.instructions}
    loaded = _Loaded(target, (before, after) if allocated else ())
    old, new = (
        {b.number: _block_waits(b, target, loaded) for b in f.blocks if b.number not in unchanged}
        for f in (before, after)
    )
    for number in list(old) if same_graph else ():
        if old[number][0] == new[number][0]:
            (_, needed), (_, given) = old.pop(number), new.pop(number)
            at: dict[tuple[str, int], list[_Wait]] = {}
            for wait in given:
                at.setdefault((wait.counter, wait.accesses), []).append(wait)
            for wait in needed:
                if not any(
                    other.outstanding <= wait.outstanding and other.readers <= wait.readers
                    for other in at.get((wait.counter, wait.accesses), ())
                ):
                    yield wait
    remaining = _hardest_first(new)
    for counter, waits in _hardest_first(old).items():
        others = remaining.get(counter, [])
        for n, wait in enumerate(waits):
            if n >= len(others) or others[n].outstanding > wait.outstanding:
                yield wait


def _hardest_first(blocks: dict[int, tuple[int, list[_Wait]]]) -> dict[str, list[_Wait]]:
    """For each counter, the hardest wait of each gap between memory instructions."""
    gaps: dict[str, dict[tuple[int, int], _Wait]] = {}
    placed = [(wait, number) for number, (_, waits) in blocks.items() for wait in waits]
    for wait, number in sorted(placed, key=lambda pair: pair[0].outstanding):
        gaps.setdefault(wait.counter, {}).setdefault((number, wait.accesses), wait)
    return {counter: list(waits.values()) for counter, waits in gaps.items()}


class _Loaded:
    """The physical registers that memory instructions write. Worked out when first asked."""

    def __init__(self, target: Target, functions: tuple[Function, ...]) -> None:
        self._target = target
        self._functions = functions

    @cached_property
    def units(self) -> set[str]:
        return {
            unit
            for function in self._functions
            for instruction in function.instructions()
            if _accesses_memory(self._target, instruction.opcode)
            for register in instruction.registers()
            if register.is_def
            for unit in registers.units(register.name)
        }

    def touched_by(self, instruction: Instruction) -> bool:
        return instruction.opcode != "BUNDLE" and any(
            not self.units.isdisjoint(registers.units(register.name))
            for register in instruction.registers()
        )


def _block_waits(block: Block, target: Target, loaded: _Loaded) -> tuple[int, list[_Wait]]:
    """A block's number of memory instructions, and its waits."""
    waits: list[_Wait] = []
    accesses = readers = counted = 0
    for index, instruction in enumerate(block.instructions):
        if _is_hard(instruction.opcode):
            readers += sum(map(loaded.touched_by, block.instructions[counted:index]))
            counted = index
            for counter, outstanding in _counters(instruction, target.generation):
                waits.append(_Wait(counter, outstanding, accesses, readers, instruction))
        elif _accesses_memory(target, instruction.opcode):
            accesses, readers, counted = accesses + 1, 0, index + 1
    return accesses, waits


@cache
def _accesses_memory(target: Target, name: str) -> bool:
    opcode = target.opcode(name)
    if opcode is None or _is_padding(name):
        return False
    return not opcode.flags.isdisjoint(("MayLoad", "MayStore")) and not opcode.flags.isdisjoint(
        ("MUBUF", "MTBUF", "SMRD", "MIMG", "VIMAGE", "VSAMPLE", "EXP", "FLAT", "DS", "LDSDIR")
    )


def _counters(instruction: Instruction, generation: int) -> Iterator[tuple[str, int]]:
    """What a wait asks of each counter. A field of all ones asks nothing."""
    name = instruction.opcode
    value = next((o.value for o in instruction.operands if type(o) is Imm), 0)
    fields: tuple[tuple[str, int, int], ...]
    if spelled := next((o.text for o in instruction.operands if type(o) is Symbol), None):
        counters = mnemonics.counters(spelled)  # LLVM main names them
        yield from (
            (k.lower(), n) for k, n in ({spelled: 0} if counters is None else counters).items()
        )
        return
    if name == "S_WAITCNT":
        # AMDGPU::decodeWaitcnt. gfx9 and gfx10 keep vmcnt's two high bits at the top.
        if generation >= 11:
            fields = (("vmcnt", 10, 6), ("expcnt", 0, 3), ("lgkmcnt", 4, 6))
        else:
            value = value & 0xFFFF | (value & 15) << 16 | (value >> 14 & 3) << 20
            vmcnt = ("vmcnt", 16, 6 if generation >= 9 else 4)
            fields = (vmcnt, ("expcnt", 4, 3), ("lgkmcnt", 8, 6 if generation == 10 else 4))
    elif name == "S_WAITCNT_DEPCTR":
        fields = _DEPCTR
    elif name in ("S_WAIT_LOADCNT_DSCNT", "S_WAIT_STORECNT_DSCNT"):
        fields = ((name.split("_")[2].lower(), 8, 6), ("dscnt", 0, 6))
    else:
        counter = name.rpartition("_")[2].lower()
        added = [o.name for o in instruction.operands[:1] if type(o) is Reg and not o.implicit]
        if added and not added[0].startswith("$sgpr_null"):
            counter += " plus a register"
        # What is not a count, such as an event mask, is kept only by its equal.
        yield (counter, value) if "cnt" in counter else (f"{counter} {value}", 0)
        return
    for counter, shift, width in fields:
        if (field := value >> shift & (1 << width) - 1) != (1 << width) - 1:
            yield counter, field
