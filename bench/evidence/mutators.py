"""Ways to put one fault into a function. Each edits a `Draft`, or raises `NoSite`."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable
from functools import cache

from bench.evidence.claim_mutators import CLAIM_MUTATORS
from bench.evidence.draft import Draft, NoSite, Site, units
from verifier.flow.cfg import structure
from verifier.mir.model import BlockRef, FrameIndex, Imm, Instruction, Reg
from verifier.target.tables import Tables

_VALUES = ("src", "src0", "src1", "src2", "imm", "simm16")
_OFFSETS = ("offset", "offset0", "offset1")
_SELECTS = {"src0_sel": 7, "src1_sel": 7, "dst_sel": 7, "dst_unused": 2, "bound_ctrl": 2}
_SELECTS |= {"row_mask": 16, "bank_mask": 16, "dpp_ctrl": 256, "clamp": 2, "omod": 4}
_SELECTS |= {f"src{number}_modifiers": 16 for number in range(3)}
_MASKS = ("dmask", "en", "cpol", "done", "vm", "mask", "op_sel", "op_sel_hi", "swz")
_REAL_ENCODING = re.compile(r"_(gfx1\d\d*|gfx6_gfx7|vi|si|ci)$")
_FIXED = ("$exec", "$mode", "$noreg")


def _uses(instruction: Instruction) -> list[int]:
    """The indexes of the explicit registers that it reads."""
    return [
        index
        for index, x in enumerate(instruction.operands)
        if isinstance(x, Reg) and not (x.is_def or x.undef or x.name.startswith(_FIXED))
        if not x.implicit
    ]


def operand(draft: Draft) -> None:
    """Read another register of the same kind, from nearby."""
    site = draft.site(_uses)
    index = draft.pick(_uses(site.instruction))
    old = site.instruction.operands[index]
    nearby = site.block.instructions[max(0, site.index - 12) : site.index + 1]
    others = [
        reg
        for instruction in nearby
        for reg in instruction.registers()
        if reg[:2] != old[:2] and draft.kind(reg) == draft.kind(old) and reg.name != "$noreg"
        if not reg.implicit and not (reg.is_def and instruction is site.instruction)
    ]
    new = draft.pick(others)
    draft.set_operand(site, index, old._replace(name=new.name, sub=new.sub, renamable=False))
    draft.keep_alive(new)


def immediate(draft: Draft) -> None:
    site = draft.site(lambda x: draft.immediates(x, *_VALUES) and x.opcode[:6] != "S_WAIT")
    index = draft.pick(draft.immediates(site.instruction, *_VALUES))
    old = site.instruction.operands[index].value
    new = draft.pick([old + 1, old - 1, old ^ 1 << draft.random.randrange(31), -old, 0, 2 * old])
    draft.set_operand(site, index, Imm(new))


def offset(draft: Draft) -> None:
    """Another offset of an access, or another stack object."""

    def places(x: Instruction) -> list[int]:
        slots = [index for index, y in enumerate(x.operands) if isinstance(y, FrameIndex)]
        return draft.immediates(x, *_OFFSETS) + slots

    site = draft.site(places)
    index = draft.pick(places(site.instruction))
    old = site.instruction.operands[index]
    if isinstance(old, FrameIndex):
        draft.set_operand(site, index, FrameIndex(draft.pick(list(draft.function.frame.objects))))
    else:
        draft.set_operand(site, index, Imm(abs(old.value + draft.pick([1, 2, 4, -4, 8, 16, 64]))))


@cache
def _lookalikes(tables: Tables) -> dict[str, list[str]]:
    """Opcodes by their name with one word left out."""
    groups: dict[str, list[str]] = {}
    for name in tables.names("opcode"):
        if not _REAL_ENCODING.search(name):
            for gapped in _gapped(name):
                groups.setdefault(gapped, []).append(name)
    return groups


def _gapped(name: str) -> list[str]:
    words = name.split("_")
    return ["_".join([*words[:i], "", *words[i + 1 :]]) for i in range(1, len(words))]


def opcode(draft: Draft) -> None:
    """An opcode with the same operands, whose name differs in one word."""
    target, groups = draft.target, _lookalikes(draft.target.tables)

    def shape(name: str) -> tuple[object, ...]:
        found = target.opcode(name)
        return found.operands, found.implicit_defs, found.implicit_uses, "MayStore" in found.flags

    site = draft.site(lambda x: draft.has_flag(x, "VALU", "SALU", "DS", "FLAT"))
    old = site.instruction.opcode
    names = [name for gapped in _gapped(old) for name in groups.get(gapped, ()) if name != old]
    names = [name for name in names if shape(name) == shape(old) and target.encodable(name)]
    draft.change(site, opcode=draft.pick(names))


def select(draft: Draft) -> None:
    """Another field, lane, modifier or subregister."""
    site = draft.site(lambda x: draft.immediates(x, *_SELECTS) or _subregisters(x))
    instruction = site.instruction
    fields = [(n, i) for n in _SELECTS for i in draft.immediates(instruction, n)]
    fields = [field for field in fields if "sel" in field[0] or "dpp" in field[0]] * 3 + fields
    name, index = draft.pick(fields + [("", index) for index in _subregisters(instruction)])
    old = instruction.operands[index]
    if name:
        draft.set_operand(site, index, Imm(draft.random.randrange(_SELECTS[name])))
    else:
        others = {"sub0": "sub1", "lo16": "hi16", "hi16": "lo16", "sub0_sub1": "sub2_sub3"}
        other = others.get(old.sub, "sub0_sub1" if "_" in old.sub else "sub0")
        draft.set_operand(site, index, old._replace(sub=other))


def _subregisters(instruction: Instruction) -> list[int]:
    return [index for index in _uses(instruction) if instruction.operands[index].sub]


def swap(draft: Draft) -> None:
    """Exchange two sources: the arms of a select, or the sides of a compare."""
    site = draft.site(lambda x: len(draft.named(x, "src0", "src1")) == 2)
    if draft.random.random() < 0.4:
        site = draft.site(lambda x: x.opcode.startswith(("V_CNDMASK", "S_CSELECT")))
    indexes = draft.named(site.instruction, "src0", "src1", "src2")
    if len(indexes) < 2:
        raise NoSite
    one, other = indexes[:2] if "CNDMASK" in site.instruction.opcode else indexes[-2:]
    operands = site.instruction.operands
    draft.set_operand(site, one, operands[other])
    draft.set_operand(site, other, operands[one])


def drop(draft: Draft) -> None:
    """Where the result needs a definition, a copy of a source takes its place."""
    site = draft.site(lambda x: x.opcode != "PHI" and not x.opcode.startswith("S_WAIT"))
    instruction = draft.remove(site)
    first = next(instruction.registers(), None)
    if first is not None and first.is_def and first.virtual and not first.sub:
        sources = [instruction.operands[index] for index in _uses(instruction)]
        like = [reg for reg in sources if draft.kind(reg) == draft.kind(first)]
        if like and instruction.opcode != "COPY":
            source = draft.pick(like)
            draft.insert(site, f"{first.name} = COPY {source.name}" + _sub(source))
    draft.keep_alive(*instruction.registers())


def _sub(reg: Reg) -> str:
    return f".{reg.sub}" if reg.sub else ""


def _writes_exec(instruction: Instruction) -> bool:
    return any(x.is_def and x.name.startswith("$exec") for x in instruction.registers())


def across_exec(draft: Draft) -> None:
    """Move a vector instruction to the other side of a write of EXEC."""
    block, index = draft.site(_writes_exec)
    ahead = range(max(0, index - 5), min(index, draft.bottom(block).index))
    near = [Site(block, i) for i in (*ahead, *range(index + 1, index + 6))]
    near = [site for site in near if site.index < len(block.instructions)]
    ends = index >= draft.bottom(block).index - 2
    if ends:
        tops = [draft.top(draft.blocks[number]) for number in block.successors]
        near += [top for top in tops if top.index < len(top.block.instructions)]
    site = draft.pick([x for x in near if _plain(draft, x) and not _scalar(draft, x.instruction)])
    if site.block is not block or site.index > index:
        draft.move(site, Site(block, min(index, draft.bottom(block).index)))
    elif index < draft.bottom(block).index:
        draft.move(site, Site(block, index + 1))
    else:
        draft.move(site, draft.top(draft.blocks[draft.pick(block.successors)]))


def _plain(draft: Draft, site: Site) -> bool:
    x = site.instruction
    return draft.movable(x) and not (x.bundled or x.opcode == "BUNDLE" or _writes_exec(x))


def _scalar(draft: Draft, instruction: Instruction) -> bool:
    return draft.has_flag(instruction, "SALU", "SMRD")


def out_of_loop(draft: Draft) -> None:
    """Hoist an instruction above its loop, or sink it below."""
    shape = structure(draft.function)
    loop = draft.pick(list(shape.loops.values()))
    site = draft.pick([x for x in draft.sites(draft.movable) if x.block.number in loop.blocks])
    if draft.random.random() < 0.4:
        draft.move(site, draft.bottom(draft.blocks[shape.idom[loop.header]]))
        readers = loop.blocks
    else:
        exits = {to for block in loop.blocks for to in shape.successors[block]} - loop.blocks
        block, index = draft.top(draft.blocks[draft.pick(sorted(exits))])
        index = min(index + draft.random.randrange(3), draft.bottom(block).index)
        draft.move(site, Site(block, index))
        readers = frozenset()
    for name in site.block.liveins:
        draft.live_into(name, *(draft.blocks[n] for n in readers if n == loop.header))


def reorder(draft: Draft) -> None:
    """Move an instruction within its block; often an access past another."""
    accesses = draft.random.random() < 0.6
    site = draft.site(lambda x: draft.movable(x) and (x.memory or not accesses))
    block, index = site
    span = range(draft.top(block).index, draft.bottom(block).index)
    others = [i for i in span if i != index and _plain(draft, Site(block, i))]
    others = [i for i in others if block.instructions[i].memory or not accesses]
    other = draft.pick(sorted(others, key=lambda i: abs(i - index))[:4])
    draft.move(site, Site(block, other + (other > index)))


def last_lane(draft: Draft) -> None:
    """Set or clear the last lane's bit of a compare's result, or of EXEC."""
    size = draft.target.wave_size
    site = draft.site(
        lambda x: (
            draft.movable(x)
            and (x.opcode.startswith("V_CMP_") or (_writes_exec(x) and x.opcode[:2] == "S_"))
        )
    )
    index, result = next(
        (i, x) for i, x in enumerate(site.instruction.operands) if isinstance(x, Reg) and x.is_def
    )
    new = old = ("$vcc_lo" if size == 32 and result.name == "$vcc" else result.name) + _sub(result)
    if result.virtual and "IsSSA" in draft.function.properties:
        old = draft.fresh(draft.function.classes[result.name])
        draft.set_operand(site, index, result._replace(name=old))
    bit = f"S_BITSET{draft.random.randrange(2)}_B{size} {size - 1}"
    draft.insert(Site(site.block, site.index + 1), f"{new} = {bit}, {old}")


def late_round(draft: Draft) -> None:
    """Count a loop's rounds, and spoil an operand from the 4th, 8th, 16th or 32nd on."""
    shape = structure(draft.function)
    loop = draft.pick(list(shape.loops.values()))
    uses = [
        (site, index)
        for site in draft.sites(lambda x: draft.has_flag(x, "VALU", "MayStore"))
        for index in _uses(site.instruction)
        if site.block.number in loop.blocks
        and draft.kind(site.instruction.operands[index]) == ("vgpr", 32)
    ]
    site, index = draft.pick(uses)
    old = site.instruction.operands[index]
    zero, count, counted, late, spoilt = draft.spare_vgprs(5)
    if "IsSSA" not in draft.function.properties:
        zero = count = counted
    draft.set_operand(site, index, Reg(spoilt))
    draft.insert(
        site,
        f"{late} = V_LSHRREV_B32_e32 {draft.random.randrange(2, 6)}, {counted}, implicit $exec",
        f"{spoilt} = V_XOR_B32_e32 {old.name}{_sub(old)}, {late}, implicit $exec",
    )
    header = draft.blocks[loop.header]
    draft.insert(draft.top(header), f"{counted} = V_ADD_U32_e32 1, {count}, implicit $exec")
    if zero != count:
        incoming = (
            f"{counted if block in loop.blocks else zero}, %bb.{block}"
            for block in shape.predecessors[loop.header]
        )
        draft.insert(Site(header, 0), f"{count} = PHI {', '.join(incoming)}")
    draft.insert(Site(draft.function.blocks[0], 0), f"{zero} = V_MOV_B32_e32 0, implicit $exec")
    if zero[0] == "$":
        draft.live_into(zero, *draft.function.blocks)


def branch(draft: Draft) -> None:
    """Exchange the values of a PHI, or take a conditional branch the other way."""
    site = draft.site(lambda x: x.opcode.startswith(("PHI", "S_CBRANCH")))
    instruction = site.instruction
    if instruction.opcode != "PHI":
        name = instruction.opcode
        endings = [("NZ", "Z"), ("Z", "NZ"), ("0", "1"), ("1", "0")]
        old, new = draft.pick([pair for pair in endings if name.endswith(pair[0])][:1])
        draft.change(site, opcode=name.removesuffix(old) + new)
        return
    values = [i - 1 for i, x in enumerate(instruction.operands) if isinstance(x, BlockRef)]
    source = instruction.operands[draft.pick(values)]
    draft.set_operand(site, draft.pick(values), source)
    draft.keep_alive(source)


def destination(draft: Draft) -> None:
    """Write a register that is in use nearby, as an allocator's slip would."""
    site = draft.site(lambda x: draft.movable(x) and x.operands and _is_physical_def(x.operands[0]))
    old = site.instruction.operands[0]
    following = site.block.instructions[site.index + 1 : site.index + 12]
    others = [r for x in following for r in x.registers() if not r.virtual and not r.implicit]
    new = draft.pick([r for r in others if draft.kind(r) == draft.kind(old) and r.name != old.name])
    clone = site.instruction
    draft.insert(site, clone)
    draft.set_operand(site, 0, old._replace(name=new.name))
    draft.keep_alive(*(reg for reg in clone.registers() if not units(reg) & {"$scc"}))


def _is_physical_def(x: object) -> bool:
    return isinstance(x, Reg) and x.is_def and not x.virtual and not x.implicit


def mask(draft: Draft) -> None:
    """Another mask: of lanes, of an image's or export's channels, or of cache policy."""

    def places(x: Instruction) -> list[int]:
        lanes = [i for i, y in enumerate(x.operands) if _reads_exec(y)]
        return lanes + draft.immediates(x, *_MASKS)

    site = draft.site(places)
    index = draft.pick(places(site.instruction))
    old = site.instruction.operands[index]
    if isinstance(old, Imm):
        draft.set_operand(site, index, Imm(old.value ^ 1 << draft.random.randrange(5)))
    else:
        draft.set_operand(site, index, Imm(draft.pick([-1, -1, 0, 1, -2])))


def _reads_exec(x: object) -> bool:
    return isinstance(x, Reg) and x.name.startswith("$exec") and not (x.is_def or x.implicit)


def reuse(draft: Draft) -> None:
    """Take an earlier result of the same opcode for this one, as a careless CSE would."""

    def key(x: Instruction) -> object:
        first = next(iter(x.operands), None)
        return isinstance(first, Reg) and first.is_def and not first.sub and x.opcode

    counts = Counter(map(key, draft.function.instructions()))
    site = draft.site(lambda x: draft.movable(x) and key(x) and counts[key(x)] > 1)
    old = site.instruction
    earlier = [x for x in site.block.instructions[: site.index] if key(x) == key(old)]
    same = [x for x in earlier if x.operands[1:] == old.operands[1:]]
    source = draft.pick(same or earlier).operands[0]
    draft.remove(site)
    draft.insert(site, f"{old.operands[0].name} = COPY {source.name}")
    draft.keep_alive(source, *old.registers())


MUTATORS: dict[str, Callable[[Draft], None]] = {
    mutator.__name__.replace("_", "-"): mutator
    for mutator in (
        operand, immediate, opcode, select, swap, offset, drop, across_exec, out_of_loop, reorder,
        last_lane, late_round, branch, destination, mask, reuse, *CLAIM_MUTATORS,
    )
}  # fmt: skip
