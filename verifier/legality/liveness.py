"""Facts for rules/lint/liveness.lp, given only for the registers that could break a rule.

One pass over the function, with sets and bit masks, finds every register that some read may find
without a value. The rules then decide about those alone. The screen may name too many, and in a
correct function it names none, so the engine is not started.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from verifier.flow import cfg
from verifier.legality import reserved
from verifier.legality.engine import quote
from verifier.mir.model import Block, BlockRef, Function, Instruction, Reg, RegMask
from verifier.target import registers
from verifier.target.subtarget import Target

_REMEMBERED = 50_000
_NEVER_TRACKED = frozenset(["$exec", "$mode", "$flat_scr", "$m0"])  # the commonest reserved ones


class RegisterAccess(NamedTuple):
    """What an instruction or a bundle does to liveness. Physical units are bits of a mask."""

    reads: tuple[str, ...]
    kills: tuple[str, ...]
    dead: tuple[str, ...]
    writes: tuple[str, ...]
    partial: tuple[str, ...]
    unit_reads: tuple[int, ...]  # a mask for each operand
    unit_kills: int
    unit_dead: int
    unit_clobbers: int
    unit_writes: int
    renamable: int


@dataclass(slots=True)
class _Summary:
    """A block as seen from outside."""

    exposed: set[str] = field(default_factory=set)  # read before any def or kill in the block
    live: set[str] = field(default_factory=set)
    gone: set[str] = field(default_factory=set)
    units_out: int = 0


class _Accesses:
    """The access of each instruction, and the numbering of units, on one target."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self.bit: dict[str, int] = {}
        self._masks: dict[str, int] = {}
        self._sets: dict[frozenset[str], int] = {}
        self.known: dict[Instruction, RegisterAccess] = {}

    def mask(self, name: str) -> int:
        if name not in self._masks:
            bits = {self.bit.setdefault(u, 1 << len(self.bit)) for u in registers.units(name)}
            self._masks[name] = sum(bits)
        return self._masks[name]

    def set_mask(self, units: frozenset[str]) -> int:
        if units not in self._sets:
            self._sets[units] = self.union(sorted(units))
        return self._sets[units]

    def union(self, names: Iterable[str]) -> int:
        total = 0
        for name in names:
            total |= self.mask(name)
        return total

    def units(self, mask: int) -> list[str]:
        return sorted(unit for unit, bit in self.bit.items() if bit & mask)

    def of_block(self, block: Block) -> list[RegisterAccess | None]:
        """One entry an instruction. A bundle acts at once, at its first instruction."""
        known = self.known
        found = list(map(known.get, block.instructions))
        head = 0
        for n, instruction in enumerate(block.instructions):
            access = found[n]
            if access is None:
                access = known.get(instruction) or self._of(instruction)
                found[n] = known[instruction] = access
            if not instruction.bundled:
                head = n
            elif n and (so_far := found[head]):
                found[head], found[n] = _merge(so_far, access), None
        return found

    def _of(self, instruction: Instruction) -> RegisterAccess:
        reads: tuple[str, ...] = ()
        kills = dead = writes = partial = reads
        unit_reads: tuple[int, ...] = ()
        unit_kills = unit_dead = clobbers = unit_writes = renamable = 0
        covers = False
        is_phi = instruction.opcode == "PHI"  # whose reads belong to the predecessors
        for operand in () if instruction.opcode.startswith("DBG_") else instruction.operands:
            if type(operand) is not Reg:
                if type(operand) is RegMask and (kept := self._target.preserved(operand)):
                    clobbers |= ~self.set_mask(kept)
                continue
            name, sub, is_def, implicit, undef, killed, is_dead, _, free, internal, _, _ = operand
            if name[0] == "%":
                if not is_def:
                    if not (undef or internal or is_phi):
                        reads += (name,)
                        kills += (name,) if killed else ()
                elif is_dead and not sub:  # on a subregister it says nothing of the other parts
                    dead += (name,)
                else:
                    writes += (name,)
                    partial += (name,) if sub else ()
            elif name not in _NEVER_TRACKED:
                mask = self._masks.get(name) or self.mask(name)
                renamable |= mask if free else 0
                if not is_def:  # nor does a flag on a half say anything of the other half
                    covers |= implicit and mask & mask - 1 != 0
                    if not (undef or internal):
                        unit_reads += (mask,)
                        unit_kills |= mask if killed and registers.half(name) is None else 0
                elif is_dead and registers.half(name) is None:
                    unit_dead |= mask
                else:
                    unit_writes |= mask
        if covers:
            unit_reads = self._uncovered(instruction, unit_reads)
        return RegisterAccess(
            reads, kills, dead, writes, partial,
            unit_reads, unit_kills, unit_dead, clobbers, unit_writes, renamable,
        )  # fmt: skip

    def _uncovered(self, instruction: Instruction, reads: tuple[int, ...]) -> tuple[int, ...]:
        """An implicit use of a whole tuple answers for the reads of its parts, as in LLVM."""
        for register in instruction.registers():
            if register.implicit and not (register.is_def or register.virtual):
                whole = self.mask(register.name)
                reads = tuple([mask for mask in reads if mask == whole or mask & ~whole])
        return reads


_accesses = cache(_Accesses)


def _merge(a: RegisterAccess, b: RegisterAccess) -> RegisterAccess:
    fields: Iterable[tuple[Any, Any]] = zip(a, b, strict=True)
    return RegisterAccess._make(x | y if type(x) is int else x + y for x, y in fields)


class Screen:
    """The registers of one function that need the rules."""

    def __init__(self, function: Function, target: Target) -> None:
        self._function = function
        self._table = table = _accesses(target)
        if len(table.known) > _REMEMBERED + 2 * sum(len(b.instructions) for b in function.blocks):
            table.known.clear()
        self._flow = cfg.structure(function)
        self._blocks = {b.number: b for b in function.blocks if b.number in self._flow.idom}
        self._accesses = {n: table.of_block(block) for n, block in self._blocks.items()}
        self._pristine = table.set_mask(reserved.pristine(function, target))
        self._tracked = table.set_mask(reserved.unreserved(function, target))
        self._defined: set[str] = set()
        self._missed: set[int] = set()
        self.redefined: set[str] = set()  # virtual registers that are not in SSA form
        self.virtuals: set[str] = set()
        self._summaries = {number: self._walk(block) for number, block in self._blocks.items()}
        self._across_blocks(self._summaries)
        self._unscreened = False
        self.units = 0
        for mask in self._missed:
            self.units |= 0 if mask & ~self._tracked else mask

    def suspect_everything(self) -> None:
        """Switch the screen off, so that a test can show that it hides nothing."""
        self.virtuals.update(self._function.classes)
        self.units = self._tracked
        self._unscreened = True

    def _live_in(self, block: Block) -> int:
        return self._table.union(block.liveins) | self._pristine

    def _walk(self, block: Block) -> _Summary:
        summary = _Summary()
        live, gone, defined = summary.live, summary.gone, self._defined
        units = self._live_in(block)
        renamable = 0
        for access in self._accesses[block.number]:
            if access is None:
                continue
            reads, kills, dead, writes, partial, masks, killed, died, lost, written, free = access
            for name in reads:
                if name not in live:
                    (self.virtuals if name in gone else summary.exposed).add(name)
            if kills or dead:
                live.difference_update(kills, dead)
                gone.update(kills, dead)
                self.redefined.update(defined.intersection(dead))
                defined.update(dead)
            for name in writes:
                if partial or name in defined:
                    self.redefined.add(name)
                defined.add(name)
                live.add(name)
            for mask in masks:
                if not mask & units:
                    self._missed.add(mask)
            if killed or died or lost:
                units &= ~(killed | died | lost)
            units |= written
            renamable |= free
        self._tracked |= renamable
        summary.units_out = units
        return summary

    def _across_blocks(self, summaries: dict[int, _Summary]) -> None:
        flow = self._flow
        scc = self._table.mask("$scc")
        for number, block in self._blocks.items():
            if "$scc" in block.liveins and not all(
                summaries[source].units_out & scc for source in flow.predecessors[number]
            ):
                self._missed.add(scc)
            for _, _, name, source in _phi_reads(block):
                if source in summaries and name not in (summary := summaries[source]).live:
                    (self.virtuals if name in summary.gone else summary.exposed).add(name)
        names = list(set().union(*(summary.exposed for summary in summaries.values())))
        if not names:
            return
        bit = {name: 1 << n for n, name in enumerate(names)}

        def bits(group: set[str]) -> int:
            return sum([bit[name] for name in group if name in bit])

        effects = {n: (bits(s.gone), bits(s.live), bits(s.exposed)) for n, s in summaries.items()}
        if missing := _may_lack(flow, effects):
            self.virtuals.update(name for name in names if bit[name] & missing)

    def facts(self) -> Iterator[str]:
        """Instructions are numbered through the function in layout order, from 0."""
        if not (self.virtuals or self.units):
            return
        virtuals, units = sorted(self.virtuals), self._table.units(self.units)
        yield f"entry({self._flow.order[0]})."
        yield from (f"virtual_register({quote(name)})." for name in virtuals)
        yield from (f"has_def({quote(name)})." for name in virtuals if name in self._defined)
        yield from (f"unit({quote(name)})." for name in units)
        start, ranges = 0, self._live_ranges()
        for block in self._function.blocks:
            if block.number in self._blocks:
                passing = virtuals if self._unscreened else sorted(ranges[block.number])
                yield from self._block_facts(block, start, passing + ["$scc"] * ("$scc" in units))
            start += len(block.instructions)

    def _live_ranges(self) -> dict[int, set[str]]:
        """The suspects that each block hands to a read. Only there need they be followed."""
        ranges: dict[int, set[str]] = {number: set() for number in self._blocks}
        pending = []
        for number, summary in self._summaries.items():
            pending += [(name, number) for name in summary.exposed & self.virtuals]
            for _, _, name, source in _phi_reads(self._blocks[number]):
                if name in self.virtuals and source in ranges:
                    ranges[source].add(name)
        seen = set(pending)
        while pending:
            name, number = pending.pop()
            ranges[number].add(name)
            for source in self._flow.predecessors[number]:
                ranges[source].add(name)
                if name not in self._summaries[source].live and (name, source) not in seen:
                    seen.add((name, source))
                    pending.append((name, source))
        return ranges

    def _block_facts(self, block: Block, start: int, suspects: list[str]) -> Iterator[str]:
        b = block.number
        yield from (f"edge({b},{to})." for to in block.successors)
        for unit in self._table.units(self._live_in(block) & self.units):
            yield f"live_in({b},{quote(unit)})."
        for index, n, name, source in _phi_reads(block):
            if name in self.virtuals and source in self._blocks:
                yield f"reads({start + index},{n},{quote(name)},end({source}))."
        begin = f"begin({b})"
        last = dict.fromkeys(suspects, begin)
        for i, access in enumerate(self._accesses[b], start):
            for template, name in self._events(access) if access else ():
                yield template.format(i=i, r=quote(name))
                if last.setdefault(name, begin) != str(i):
                    yield f"step({quote(name)},{last[name]},{i})."
                    last[name] = str(i)
        yield from (f"step({quote(name)},{point},end({b}))." for name, point in last.items())

    def _events(self, access: RegisterAccess) -> Iterator[tuple[str, str]]:
        for name in access.reads:
            if name in self.virtuals:
                yield "reads({i},{r},{r},{i}).", name
        for n, mask in enumerate(access.unit_reads):
            if not mask & ~self.units:
                yield from ((f"reads({{i}},{n},{{r}},{{i}}).", u) for u in self._table.units(mask))
        for predicate, names, mask in (
            ("kills", access.kills, access.unit_kills),
            ("writes_dead", access.dead, access.unit_dead),
            ("clobbers", (), access.unit_clobbers),
            ("writes", access.writes, access.unit_writes),
        ):
            touched = [name for name in names if name in self.virtuals]
            touched += self._table.units(mask & self.units) if mask & self.units else []
            yield from ((predicate + "({i},{r}).", name) for name in touched)


def _phi_reads(block: Block) -> Iterator[tuple[int, int, str, int]]:
    """The index of a PHI, the number of an operand, its register and its block."""
    for index, instruction in enumerate(block.instructions):
        if instruction.opcode != "PHI":
            return
        operands = instruction.operands
        for n in range(1, len(operands) - 1, 2):
            value, source = operands[n], operands[n + 1]
            if type(value) is Reg and type(source) is BlockRef and not value.undef:
                yield index, n, value.name, source.number


def _may_lack(flow: cfg.Structure, effects: dict[int, tuple[int, int, int]]) -> int:
    """The registers that some path brings to an exposed read without a value."""
    available = dict.fromkeys(flow.order, -1)  # at the end of each block
    changed = True
    missing = 0
    while changed:
        changed = False
        for block in flow.order:
            entering = 0 if block == flow.order[0] else -1
            for source in flow.predecessors[block]:
                entering &= available[source]
            gone, live, exposed = effects[block]
            missing |= exposed & ~entering
            leaving = entering & ~gone | live
            if leaving != available[block]:
                available[block] = leaving
                changed = bool(flow.loops) or not flow.reducible
    return missing
