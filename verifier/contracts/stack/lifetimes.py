"""Objects that `stack-coloring` puts in one place.

BEFORE may be laid out in any way that keeps live objects apart, so if two objects are never live
together it may be read with AFTER's choice. An object is live from a use until the end of its
lifetime, which is how LLVM takes it too; until its first use it holds nothing.
"""

from __future__ import annotations

from collections.abc import Iterator

from verifier.errors import Undecided
from verifier.flow import dataflow
from verifier.lift.mir.stack.survey import survey
from verifier.mir.model import FrameIndex, Function
from verifier.target.subtarget import Target


def merged(before: Function, after: Function, target: Target) -> dict[str, str]:
    """For each object of BEFORE that AFTER has folded into another, that other."""
    gone = survey(before, target).addressed - survey(after, target).addressed
    if not gone or not any(x.opcode == "LIFETIME_END" for x in before.instructions()):
        return {}
    old, new = list(_uses(before)), list(_uses(after))
    if len(old) != len(new):
        return {}
    moves = {one: other for one, other in zip(old, new, strict=True) if one in gone}
    for one, other in _clashes(before):
        if moves.get(one, one) == moves.get(other, other):
            raise Undecided(f"{one} and {other} share a place, though both may be live")
    return moves


def _uses(function: Function) -> Iterator[str]:
    for instruction in function.instructions():
        if not instruction.opcode.startswith(("DBG_", "LIFETIME_")):
            yield from (x.name for x in instruction.operands if isinstance(x, FrameIndex))


def _clashes(function: Function) -> list[tuple[str, str]]:
    """The pairs of objects that may be live at once."""
    blocks = {block.number: block for block in function.blocks}
    ends = [x.operands[0] for x in function.instructions() if x.opcode == "LIFETIME_END"]
    marked = {x.name for x in ends if isinstance(x, FrameIndex)}
    starts = _started_by_marker(function)
    clashes: set[tuple[str, str]] = set()

    def transfer(number: int, entering: frozenset[str]) -> frozenset[str]:
        block, live = blocks[number], set(entering)
        for instruction in block.instructions:
            for name in (x.name for x in instruction.operands if isinstance(x, FrameIndex)):
                if instruction.opcode == "LIFETIME_END":
                    live.discard(name)
                elif instruction.opcode.startswith("DBG_"):
                    continue
                elif instruction.opcode != "LIFETIME_START" or name in starts:
                    clashes.update((name, other) for other in live - {name})
                    live.add(name)
        return frozenset(live)

    successors = {number: block.successors for number, block in blocks.items()}
    unmarked = frozenset(_uses(function)) - marked
    dataflow.forward(successors, {function.blocks[0].number: unmarked}, transfer, frozenset.union)
    return sorted(clashes)


def _started_by_marker(function: Function) -> set[str]:
    """Objects whose address may outlive one lifetime and be used, unseen, in the next."""
    started: set[str] = set()
    again: set[str] = set()
    for instruction in function.instructions():
        for name in (x.name for x in instruction.operands if isinstance(x, FrameIndex)):
            if instruction.opcode == "LIFETIME_START":
                (again if name in started else started).add(name)
            elif name not in started and not instruction.opcode.startswith("DBG_"):
                again.add(name)
    return again
