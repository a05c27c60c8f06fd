"""Stack objects that nothing but the function's own loads and stores can reach.

If an object's address never becomes a value, no callee, asm or flat access has a pointer to it, so
its words may be kept in locations as a spill slot's are.
"""

from __future__ import annotations

import re

from verifier.lift.mir.stack.survey import FrameUses, survey
from verifier.memo import tabulated
from verifier.mir.model import FrameIndex, Function, Instruction
from verifier.target.subtarget import Target

_DWORDS = re.compile(r"(BUFFER|SCRATCH)_(LOAD|STORE)_DWORD(X\d)?_(?!.*(LDS|TFE))")
_LARGEST = 1 << 10


def kept_in_locations(before: Function, after: Function, target: Target) -> list[str]:
    """Only those whose accesses the rewrite changed or moved: memory is quicker for the rest."""
    old, new = survey(before, target), survey(after, target)
    kept = []
    for name in sorted(old.addressed - old.escaping - new.escaping):
        item = before.frame.objects.get(name)
        if item is None or item.fixed or not 0 < (item.size or 0) <= _LARGEST:
            continue
        ours, theirs = _accesses(old, name), _accesses(new, name)
        claims = {x.memory for x in ours}
        if all(_is_plain(x) and x.memory in claims for x in (*ours, *theirs)) and (
            _order(before, ours) != _order(after, theirs)
        ):
            kept.append(name)
    return kept


def _accesses(found: FrameUses, name: str) -> list[Instruction]:
    return [x for x in found.notable if name in _objects(x)]


@tabulated
def _objects(instruction: Instruction) -> tuple[str, ...]:
    return tuple([x.name for x in instruction.operands if type(x) is FrameIndex])


def _is_plain(access: Instruction) -> bool:
    offsets = (claim.offset | (claim.align or 1) for claim in access.memory)
    ordered = any(x.ordering or x.flags - {"dereferenceable"} for x in access.memory)
    whole = bool(_DWORDS.match(access.opcode)) and all(x % 4 == 0 for x in offsets)
    return whole and bool(access.memory) and not ordered


def _order(function: Function, accesses: list[Instruction]) -> list[tuple[int, bool]]:
    """For each access, how many instructions that may see scratch precede it, and if it stores."""
    own, seen, order = set(accesses), 0, []
    for instruction in function.instructions():
        if instruction in own:
            order.append((seen, instruction.memory[0].store))
        elif _may_see_scratch(instruction):
            seen += 1
    return order if seen else []


@tabulated
def _may_see_scratch(instruction: Instruction) -> bool:
    ordered = any(x.ordering or "volatile" in x.flags for x in instruction.memory)
    kinds = ("SI_CALL", "S_SWAPPC", "SI_TCRETURN", "INLINEASM", "FLAT_", "ATOMIC_FENCE")
    return ordered or instruction.opcode.startswith(kinds)
