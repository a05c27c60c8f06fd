"""Edits that apply to one version or to two at once.

A draft is the versions being reduced. No instruction object stands twice in a version, and one that
both versions share is the same object in both, so an edit is a map from objects to objects.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace

from verifier.flow.liveness import live_out
from verifier.mir.model import Block, Function, Instruction, Operand, Reg
from verifier.reduce import liveness
from verifier.target import registers
from verifier.target.subtarget import Target

Draft = tuple[Function, ...]

# Each is half of a construct that passes take for granted, so it goes only with its other half.
BRACKETS = ("SI_END_CF", "SI_IF_BREAK", "ADJCALLSTACK", "ENTER_STRICT", "EXIT_STRICT", "SI_WHOLE")
_EFFECTS = frozenset({"MayStore", "Call", "Terminator", "UnmodeledSideEffects"})


def instructions(draft: Draft) -> list[Instruction]:
    return list(dict.fromkeys(item for function in draft for item in function.instructions()))


def flags(instruction: Instruction, target: Target) -> frozenset[str]:
    opcode = target.opcode(instruction.opcode)
    return opcode.flags if opcode else frozenset()


def removable(instruction: Instruction, target: Target) -> bool:
    found = flags(instruction, target)
    steers = "Terminator" in found and not instruction.opcode.endswith(("_term", "_TERMINATOR"))
    return not steers and not instruction.opcode.startswith(BRACKETS)


def rewrite(draft: Draft, change: Callable[[Instruction], Instruction | None]) -> Draft:
    """`change` gives each instruction's successor, or None to delete it."""
    new = {instruction: change(instruction) for instruction in instructions(draft)}
    return tuple(
        replace(function, blocks=[_rewritten(block, new) for block in function.blocks])
        for function in draft
    )


def _rewritten(block: Block, new: dict[Instruction, Instruction | None]) -> Block:
    kept: list[Instruction] = []
    headless = False
    for old in block.instructions:
        headless = headless if old.bundled else new[old] is None
        if item := new[old]:
            kept.append(replace(item, bundled=False) if headless else item)
    return replace(block, instructions=kept)


def with_registers(instruction: Instruction, change: Callable[[Reg], Reg]) -> Instruction:
    operands = tuple(change(x) if isinstance(x, Reg) else x for x in instruction.operands)
    return (
        instruction if operands == instruction.operands else replace(instruction, operands=operands)
    )


def with_operand(instruction: Instruction, index: int, *new: Operand) -> Instruction:
    operands = instruction.operands
    return replace(instruction, operands=(*operands[:index], *new, *operands[index + 1 :]))


def sweep(draft: Draft, target: Target) -> Draft:
    """Without the instructions whose results no version reads."""
    while True:
        needed = {item for function in draft for item in _needed(function, target)}
        if len(needed) == len(instructions(draft)):
            return draft
        draft = rewrite(draft, dict(zip(needed, needed, strict=True)).get)


def _needed(function: Function, target: Target) -> Iterator[Instruction]:
    live_ins = liveness.live_ins(function)
    for block in function.blocks:
        live = live_out(block.successors, live_ins)
        for item in reversed(block.instructions):
            written = liveness.writes(item)
            acts = _EFFECTS & flags(item, target) or not removable(item, target) or item.bundled
            hidden = any(r.is_def and not liveness.cells(r) for r in item.registers())
            if acts or hidden or not written or written & live or item.opcode == "BUNDLE":
                live = (live - written) | liveness.reads(item)
                yield item


def delete(draft: Draft, doomed: Collection[Instruction], target: Target) -> Draft | None:
    """Whatever read a deleted result reads one of that result's own sources, or a new input."""
    suspect = _suspect(draft)
    gone = dict.fromkeys(doomed)
    moved = _forward_physical(draft[0], gone, suspect)
    rest = rewrite(draft, lambda item: None if item in gone else moved.get(item, item))
    sources = {
        r.name: [x for x in item.registers() if x.virtual and not x.is_def and not x.undef]
        for item in gone
        for r in item.registers()
        if r.is_def and r.virtual
    }
    classes = {name: kind for function in draft for name, kind in function.classes.items()}
    defined = {cell for item in instructions(rest) for cell in liveness.writes(item)}
    read = {cell for item in instructions(rest) for cell in liveness.reads(item)}
    renamed, inputs = {}, []
    for name in (name for name in sources if name in read - defined):
        alike = [
            other
            for other in _ancestors(name, sources)
            if other in defined and classes.get(other) == classes.get(name)
        ]
        if alike:
            renamed[name] = next((other for other in alike if other in suspect), alike[0])
        else:
            inputs.append(name)
    stale = {*renamed.values(), *inputs}

    def rename(register: Reg) -> Reg:
        name = renamed.get(register.name, register.name)
        return register._replace(name=name, killed=False, dead=False) if name in stale else register

    fed = with_inputs(rewrite(rest, lambda item: with_registers(item, rename)), inputs, target)
    return fed and settled(fed)


def _suspect(draft: Draft) -> set[str]:
    """Registers that depend on a difference between the versions: the fault's way out."""
    shared = set(draft[0].instructions()) & set(draft[-1].instructions())
    found = {c for item in instructions(draft) if item not in shared for c in liveness.writes(item)}
    for item in draft[0].instructions():
        if liveness.reads(item) & found:
            found |= liveness.writes(item)
    return found


def _ancestors(name: str, sources: dict[str, list[Reg]]) -> Iterator[str]:
    seen, queue = {name}, deque([name])
    while queue:
        for register in sources.get(queue.popleft(), ()):
            if register.name not in seen:
                seen.add(register.name)
                queue.append(register.name)
                yield register.name


def _forward_physical(
    function: Function, gone: Collection[Instruction], suspect: set[str]
) -> dict[Instruction, Instruction]:
    """Within a block, readers of a deleted write take a source of it that the fault may reach."""
    moved = {}
    for block in function.blocks:
        stands_for: dict[str, str] = {}
        for item in block.instructions:
            new = with_registers(item, _reader(stands_for))
            for cell in liveness.writes(item):
                stands_for.pop(cell, None)
            if item not in gone:
                moved[item] = new
            elif (result := next(item.registers(), None)) and result.is_def and not result.virtual:
                kind = registers.family(result.name)
                for source in new.registers():
                    alike = kind and (registers.family(source.name) or ("",))[0] == kind[0]
                    if alike and not source.is_def and source.name in suspect:
                        stands_for.setdefault(result.name, source.name)
    return moved


def _reader(names: dict[str, str]) -> Callable[[Reg], Reg]:
    return lambda r: r if r.is_def or r.name not in names else r._replace(name=names[r.name])


def with_inputs(draft: Draft, names: Iterable[str], target: Target) -> Draft | None:
    """Defines each virtual register at the entry, from physical ones that nothing else names."""
    classes = {name: kind for function in draft for name, kind in function.classes.items()}
    taken = {c for item in instructions(draft) for r in item.registers() for c in liveness.cells(r)}
    copies = []
    for name in names:
        source = _free_register(classes.get(name, ""), taken, target)
        if source is None:
            return None
        taken.update(registers.units(source))
        copies.append(Instruction("COPY", (Reg(name, is_def=True), Reg(source))))
    entries = [replace(f.blocks[0], instructions=copies + f.blocks[0].instructions) for f in draft]
    return tuple(replace(f, blocks=[e, *f.blocks[1:]]) for f, e in zip(draft, entries, strict=True))


def _free_register(class_name: str, taken: set[str], target: Target) -> str | None:
    kind = target.register_class(class_name)
    if kind is None or kind.bits % 32:
        return None
    bank = next((bank for bank in ("vgpr", "sgpr", "agpr") if bank in kind.banks), "")
    for first in range(4, 30) if bank == "sgpr" else range(128):  # s0-3 and s30-34 are the ABI's
        units = [f"{bank}{number}" for number in range(first, first + kind.bits // 32)]
        name = "$" + "_".join(units)
        if kind.contains(name) and taken.isdisjoint(f"${unit}" for unit in units):
            return name
    return None


def settled(draft: Draft) -> Draft | None:
    """With live-in lists that fit the edited code. None if it would have to start with SCC live.

    Only BEFORE's needs are added, so that a register which AFTER wrongly lacks stays missing.
    """
    live = [liveness.live_ins(function) for function in draft]
    if "$scc" in live[0][draft[0].blocks[0].number] - set(draft[0].blocks[0].liveins):
        return None
    added = {b.number: live[0][b.number] - _listed(b.liveins) for b in draft[0].blocks}
    result = []
    for function in draft:
        blocks = []
        for block in function.blocks:
            needed = set().union(*(version.get(block.number, ()) for version in live))
            kept = [name for name in block.liveins if needed & _listed([name])]
            kept += liveness.physical(added.get(block.number, set()) - _listed(kept))
            blocks.append(replace(block, liveins=kept))
        named = {r.name for item in function.instructions() for r in item.registers()}
        arguments = {
            name: virtual if virtual in named else None
            for name, virtual in function.liveins.items()
            if name in blocks[0].liveins
        }
        classes = {name: kind for name, kind in function.classes.items() if name in named}
        result.append(replace(function, blocks=blocks, classes=classes, liveins=arguments))
    return tuple(result)


def _listed(names: Iterable[str]) -> set[str]:
    return {unit for name in names for unit in registers.units(name)}
