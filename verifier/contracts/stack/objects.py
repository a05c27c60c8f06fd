"""Which stack objects of two versions are the same, and which are spill slots."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from verifier.contracts.stack import lifetimes
from verifier.errors import Undecided
from verifier.lift.mir.stack.survey import FrameUses, survey
from verifier.mir.model import Function, StackObject
from verifier.results import Options
from verifier.target import abi, registers
from verifier.target.subtarget import Target

# A temporary that instruction selection indexes at run time holds a vector wider than this.
_SURELY_NOT_INDEXED = 8


def occupies_memory(item: StackObject) -> bool:
    return not item.dead and item.stack_id == "default" and item.size is not None


def grows(function: Function, found: FrameUses) -> bool:
    """Is the stack above the frame in use?"""
    return found.calls or any(item.size is None for item in function.frame.objects.values())


def _number(name: str) -> int:
    return int(name.rpartition(".")[2])


def _locals(function: Function) -> list[str]:
    return sorted((x for x, item in function.frame.objects.items() if not item.fixed), key=_number)


def require_sound_spills(function: Function, found: FrameUses) -> None:
    """A slot's units stand for its bytes only if nothing else can reach those."""
    for name, uses in found.spilled.items():
        item = function.frame.objects.get(name)
        if name in found.escaping or name.startswith("%fixed"):
            raise Undecided(f"{name} is used both for spills and as memory")
        if (
            len(
                {spill.scalar for spill, _ in uses}
                | ({False} if name in found.addressed else set())
            )
            > 1
        ):
            raise Undecided(f"{name} holds both scalar and vector spills")
        if item and any(offset + spill.size > (item.size or 0) for spill, offset in uses):
            raise Undecided(f"a spill does not fit in {name}")


def require_lasting(function: Function, units: Sequence[str]) -> None:
    """Nothing may write the scratch descriptor once the function could have used it."""
    used = False
    for block in function.blocks:
        for instruction in block.instructions:
            named = [x for x in instruction.registers() if registers.units(x.name)[0] in units]
            if used and any(reg.is_def for reg in named):
                raise Undecided("the scratch descriptor is written after the prologue")
            used |= bool(named) and instruction.opcode.startswith(("BUFFER", "SCRATCH", "SI_CALL"))
        used = True


def partners(before: Function, after: Function, target: Target) -> dict[str, str]:
    """AFTER's name for each object of BEFORE, where it has another."""
    names, theirs = _locals(before), after.frame.objects
    # llc prints no dead objects, and closes the gaps in the numbers when it reads a file.
    gaps = {f"%stack.{n}" for n in range(_number(names[-1]) if names else 0)} - set(names)
    if before.form == "yaml" and any(x in theirs and not theirs[x].dead for x in gaps):
        return {name: f"%stack.{index}" for index, name in enumerate(names)}
    return lifetimes.merged(before, after, target)


def addressed(
    before: Function, after: Function, target: Target, renamed: Mapping[str, str]
) -> dict[str, StackObject]:
    """The local objects that either version addresses, by AFTER's names, with room for both."""
    items: dict[str, StackObject] = {}
    for function, names in ((after, {}), (before, renamed)):
        for name in sorted(survey(function, target).addressed):
            # A bare body declares no objects.
            item = function.frame.objects.get(name, StackObject(1 << 10, 4))
            if not item.fixed:
                other = items.setdefault(names.get(name, name), item)
                size, align = max(other.size or 0, item.size or 0), max(other.align, item.align)
                items[names.get(name, name)] = StackObject(size, align)
    return {name: items[name] for name in sorted(items, key=_number)}


def local_block(before: Function, after: Function, options: Options) -> dict[str, int]:
    """The offsets that localstackalloc gives, if it made AFTER. A dump does not print them."""
    sizes = [str(function.frame.info.get("localFrameSize", 0)) for function in (before, after)]
    if options.pass_name != "localstackalloc" and sizes[0] == sizes[1]:
        return {}
    offsets, end = {}, 0
    for name in _locals(after):
        item = after.frame.objects[name]
        if not item.dead and item.stack_id == "default":
            offsets[name] = -(-end // item.align) * item.align
            end = offsets[name] + (item.size or 0)
    return offsets


def laying_slots(
    before: Function, after: Function, target: Target, renamed: Mapping[str, str], fresh: bool
) -> set[str]:
    """The spill slots of prologepilog's output: BEFORE's, and every object that the pass adds."""
    found, laid = survey(before, target), survey(after, target)
    # An object that no operand names may be reached from its neighbour, after localstackalloc.
    # Or it was set aside earlier for the prologue, which is then the first to store to it.
    reached = {renamed.get(x, x) for x in found.addressed | found.stored | found.loaded}
    aside = {x for x, item in after.frame.objects.items() if item.spill or x in laid.stored}
    kept = {renamed.get(x, x) for x in _locals(before) if x not in found.spilled}
    slots = set(_locals(after)) - (kept - (aside - reached))
    if fresh:  # up to LLVM 17 an entry point's emergency slot is a fixed object
        slots |= {x for x, item in after.frame.objects.items() if item.fixed} - found.addressed
    return slots


def laid_slots(before: Function, function: Function, target: Target) -> tuple[set[str], bool]:
    """The spill slots of a function with a prologue, and whether any of them was guessed.

    To miss one costs little: its bytes are then compared as memory, in both versions.
    """
    found = survey(before, target)
    entry = abi.is_entry(function)
    slots, guessed = set(), False
    for name, item in function.frame.objects.items():
        if not occupies_memory(item) or (item.fixed and not entry):
            continue
        direct = not found.untraced or (item.size or 0) <= _SURELY_NOT_INDEXED
        if item.spill or name == function.info.get("scavengeFI"):
            slots.add(name)
        elif item.spill is None and name in found.stored and name in found.loaded and direct:
            slots.add(name)
            guessed = True
    return slots, guessed
