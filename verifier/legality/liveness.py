"""Facts for rules/lint/liveness.lp, given only for the registers that could break a rule.

One pass over the function, with sets and bit masks, finds every register that some read may find
without a value. The rules then decide about those alone. The screen may name too many, and in a
correct function it names none, so the engine is not started.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from operator import and_, attrgetter
from typing import Any, NamedTuple

from verifier.flow import cfg, dataflow, liveness
from verifier.legality import reserved
from verifier.legality.engine import quote
from verifier.memo import tabulated
from verifier.mir.model import Block, BlockRef, Function, Instruction, Reg, RegMask
from verifier.target import registers
from verifier.target.subtarget import Target

# A unit is a bit of a mask. Any other register is always reserved, and has none.
_SPECIAL = ("$scc", "$vcc_lo", "$vcc_hi")
_BANKS = ("sgpr*1", "vgpr*1", "agpr*1")
_MOST_IN_A_BANK = 1024
_BUNDLED = attrgetter("bundled")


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


@lru_cache(maxsize=1 << 14)
def _mask(name: str) -> int:
    mask = 0
    for unit in registers.units(name):
        kind, number = registers.family(unit) or ("", 0)
        if unit in _SPECIAL:
            mask |= 1 << _SPECIAL.index(unit)
        elif kind in _BANKS and number < _MOST_IN_A_BANK:
            mask |= 1 << len(_SPECIAL) + number * len(_BANKS) + _BANKS.index(kind)
    return mask


def _union(names: Iterable[str]) -> int:
    total = 0
    for name in names:
        total |= _mask(name)
    return total


@lru_cache(maxsize=256)
def _set_mask(units: frozenset[str]) -> int:
    return _union(units)


def _units(mask: int) -> list[str]:
    found = []
    for bit in dataflow.members(mask):
        number, bank = divmod(bit - len(_SPECIAL), len(_BANKS))
        found.append(_SPECIAL[bit] if number < 0 else f"${_BANKS[bank][:4]}{number}")
    return sorted(found)


def _accesses(block: Block, target: Target) -> list[RegisterAccess | None]:
    """One entry an instruction. A bundle acts at once, at its first instruction."""
    accesses = map(_access_on(target), block.instructions)
    if not any(map(_BUNDLED, block.instructions)):
        return list(accesses)
    found: list[RegisterAccess | None] = []
    head = 0
    for n, (instruction, access) in enumerate(zip(block.instructions, accesses, strict=True)):
        if instruction.bundled and n and (so_far := found[head]):
            found[head] = _merge(so_far, access)
            found.append(None)
        else:
            head = n
            found.append(access)
    return found


@lru_cache(maxsize=4)
def _access_on(target: Target) -> Callable[[Instruction], RegisterAccess]:
    return tabulated(lambda instruction: _access(instruction, target))


def _access(instruction: Instruction, target: Target) -> RegisterAccess:
    reads: tuple[str, ...] = ()
    kills = dead = writes = partial = reads
    unit_reads: tuple[int, ...] = ()
    unit_kills = unit_dead = clobbers = unit_writes = renamable = 0
    covers = False
    is_phi = instruction.opcode == "PHI"  # whose reads belong to the predecessors
    for operand in () if instruction.opcode.startswith("DBG_") else instruction.operands:
        if type(operand) is not Reg:
            if type(operand) is RegMask and (kept := target.preserved(operand)):
                clobbers |= ~_set_mask(kept)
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
        elif mask := _mask(name):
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
        unit_reads = _uncovered(instruction, unit_reads)
    return RegisterAccess(
        reads, kills, dead, writes, partial,
        unit_reads, unit_kills, unit_dead, clobbers, unit_writes, renamable,
    )  # fmt: skip


def _uncovered(instruction: Instruction, reads: tuple[int, ...]) -> tuple[int, ...]:
    """An implicit use of a whole tuple answers for the reads of its parts, as in LLVM."""
    for register in instruction.registers():
        if register.implicit and not (register.is_def or register.virtual):
            whole = _mask(register.name)
            reads = tuple([mask for mask in reads if mask == whole or mask & ~whole])
    return reads


def _merge(a: RegisterAccess, b: RegisterAccess) -> RegisterAccess:
    fields: Iterable[tuple[Any, Any]] = zip(a, b, strict=True)
    return RegisterAccess._make(x | y if type(x) is int else x + y for x, y in fields)


class Screen:
    """The registers of one function that need the rules."""

    def __init__(self, function: Function, target: Target) -> None:
        self._function = function
        self._flow = cfg.structure(function)
        self._blocks = {b.number: b for b in function.blocks if b.number in self._flow.idom}
        self._accesses = {n: _accesses(block, target) for n, block in self._blocks.items()}
        self._pristine = _set_mask(reserved.pristine(function, target))
        self._tracked = _set_mask(reserved.unreserved(function, target))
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
        return _union(block.liveins) | self._pristine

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
        scc = _mask("$scc")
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
        virtuals, units = sorted(self.virtuals), _units(self.units)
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
        successors, summaries = self._flow.successors, self._summaries
        live = liveness.live_in(
            successors,
            {number: summary.exposed & self.virtuals for number, summary in summaries.items()},
            {number: summary.live for number, summary in summaries.items()},
        )
        ranges = {b: liveness.live_out(to, live) | live[b] for b, to in successors.items()}
        for block in self._blocks.values():
            for _, _, name, source in _phi_reads(block):
                if name in self.virtuals and source in ranges:
                    ranges[source].add(name)
        return ranges

    def _block_facts(self, block: Block, start: int, suspects: list[str]) -> Iterator[str]:
        b = block.number
        yield from (f"edge({b},{to})." for to in block.successors)
        for unit in _units(self._live_in(block) & self.units):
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
                yield from ((f"reads({{i}},{n},{{r}},{{i}}).", u) for u in _units(mask))
        for predicate, names, mask in (
            ("kills", access.kills, access.unit_kills),
            ("writes_dead", access.dead, access.unit_dead),
            ("clobbers", (), access.unit_clobbers),
            ("writes", access.writes, access.unit_writes),
        ):
            touched = [name for name in names if name in self.virtuals]
            touched += _units(mask & self.units) if mask & self.units else []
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

    def transfer(block: int, available: int) -> int:
        gone, live, _ = effects[block]
        return available & ~gone | live

    missing = 0
    entering = dataflow.forward(flow.successors, {flow.order[0]: 0}, transfer, and_)
    for block, available in entering.items():
        missing |= effects[block][2] & ~available
    return missing
