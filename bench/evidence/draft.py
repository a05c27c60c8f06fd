"""A copy of a function that is being edited, and the questions that mutations ask about it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple, TypeVar

from verifier.mir.model import Block, Frame, Function, Imm, Instruction, Operand, Reg
from verifier.mir.printer import format_instruction
from verifier.mir.syntax import parse_instruction
from verifier.target import registers
from verifier.target.subtarget import Target

T = TypeVar("T")


class NoSite(Exception):
    """The function has no place for this mutation."""


class Site(NamedTuple):
    block: Block
    index: int

    @property
    def instruction(self) -> Instruction:
        return self.block.instructions[self.index]


def copy_of(function: Function) -> Function:
    blocks = [
        replace(b, instructions=[*b.instructions], lines=[*b.lines], liveins=[*b.liveins])
        for b in function.blocks
    ]
    frame = Frame(dict(function.frame.objects), dict(function.frame.info))
    return replace(function, blocks=blocks, classes=dict(function.classes), frame=frame)


def edited(instruction: Instruction, **changes: object) -> Instruction:
    new = replace(instruction, **changes)
    return replace(new, text=format_instruction(new))


def units(reg: Reg) -> set[str]:
    return {reg.name} if reg.virtual else set(registers.units(reg.name))


class Draft:
    def __init__(self, before: Function, after: Function, target: Target, random: Random) -> None:
        self.function = copy_of(after)
        self.target = target
        self.random = random
        self.blocks = {block.number: block for block in self.function.blocks}
        self._old = {instruction.text for instruction in before.instructions()}

    def pick(self, choices: Sequence[T]) -> T:
        if not choices:
            raise NoSite
        return self.random.choice(choices)

    def sites(self, fits: Callable[[Instruction], object]) -> list[Site]:
        return [
            Site(block, index)
            for block in self.function.blocks
            for index, instruction in enumerate(block.instructions)
            if not instruction.bundled and instruction.opcode != "BUNDLE" and fits(instruction)
        ]

    def site(self, fits: Callable[[Instruction], object]) -> Site:
        """Half the time, one that the pass itself changed: there the prover has most to do."""
        sites = self.sites(fits)
        changed = [site for site in sites if site.instruction.text not in self._old]
        return self.pick(changed if changed and self.random.random() < 0.5 else sites)

    def has_flag(self, instruction: Instruction, *flags: str) -> bool:
        opcode = self.target.opcode(instruction.opcode)
        return opcode is not None and not opcode.flags.isdisjoint(flags)

    def named(self, instruction: Instruction, *names: str) -> list[int]:
        """The indexes of the operands that have one of these names."""
        opcode = self.target.opcode(instruction.opcode)
        return [opcode.index[name] for name in names if opcode and name in opcode.index]

    def immediates(self, instruction: Instruction, *names: str) -> list[int]:
        found = self.named(instruction, *names)
        return [index for index in found if isinstance(instruction.operands[index], Imm)]

    def kind(self, reg: Reg) -> tuple[object, ...]:
        """Registers of one kind can mostly stand for each other."""
        if not reg.virtual:
            return registers.bank(reg.name), 16 if registers.half(reg.name) else 32 * len(
                units(reg)
            )
        found = self.target.register_class(self.function.classes.get(reg.name, ""))
        if found is None:
            return (reg.name,)
        bits = (self.target.subregister(reg.sub) or (0, 0))[1] if reg.sub else found.bits
        return min(found.banks, default=""), bits

    def movable(self, instruction: Instruction) -> bool:
        return instruction.opcode != "PHI" and not self.has_flag(instruction, "Terminator")

    def top(self, block: Block) -> Site:
        return Site(block, sum(x.opcode == "PHI" for x in block.instructions))

    def bottom(self, block: Block) -> Site:
        ends = (i for i, x in enumerate(block.instructions) if self.has_flag(x, "Terminator"))
        return Site(block, next(ends, len(block.instructions)))

    def set_operand(self, site: Site, index: int, operand: Operand) -> None:
        operands = [*site.instruction.operands]
        operands[index] = operand
        self.change(site, operands=tuple(operands))

    def change(self, site: Site, **changes: object) -> None:
        site.block.instructions[site.index] = edited(site.instruction, **changes)

    def insert(self, site: Site, *new: Instruction | str) -> None:
        parsed = [parse_instruction(x) if isinstance(x, str) else x for x in new]
        site.block.instructions[site.index : site.index] = parsed
        site.block.lines[site.index : site.index] = [site.block.line] * len(new)

    def remove(self, site: Site) -> Instruction:
        del site.block.lines[site.index]
        return site.block.instructions.pop(site.index)

    def move(self, site: Site, to: Site) -> None:
        instruction = self.remove(site)
        shift = to.block is site.block and to.index > site.index
        self.insert(Site(to.block, to.index - shift), instruction)
        self.keep_alive(*instruction.registers())
        if to.block is not site.block:
            for reg in instruction.registers():
                if not reg.virtual and registers.family(reg.name):
                    self.live_into(reg.name, site.block if reg.is_def else to.block)

    def keep_alive(self, *regs: Reg) -> None:
        """Drop the kill flags of these registers, which would make the mutant merely illegal."""
        wanted = {unit for reg in regs for unit in units(reg)}

        def stale(x: Operand) -> bool:
            return isinstance(x, Reg) and (x.killed or x.dead) and bool(units(x) & wanted)

        for site in self.sites(lambda x: any(map(stale, x.operands))):
            old = site.instruction.operands
            fresh = (x._replace(killed=False, dead=False) if stale(x) else x for x in old)
            self.change(site, operands=tuple(fresh))

    def live_into(self, name: str, *blocks: Block) -> None:
        for block in blocks:
            if name not in block.liveins and block is not self.function.blocks[0]:
                block.liveins.append(name)

    def fresh(self, register_class: str) -> str:
        numbers = (int(name[1:]) for name in self.function.classes if name[1:].isdigit())
        name = f"%{max(numbers, default=0) + 1}"
        self.function.classes[name] = register_class
        return name

    def spare_vgprs(self, count: int) -> list[str]:
        """Registers that the function does not use, and that it need not save."""
        if "NoVRegs" not in self.function.properties:
            return [self.fresh("vgpr_32") for _ in range(count)]
        used = {u for x in self.function.instructions() for r in x.registers() for u in units(r)}
        free = [name for n in range(48, 256) if not n & 8 and (name := f"$vgpr{n}") not in used]
        if len(free) < count:
            raise NoSite
        return free[:count]
