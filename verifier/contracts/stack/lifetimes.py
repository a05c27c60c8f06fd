"""Objects that `stack-coloring` puts in one place.

BEFORE may be laid out in any way that keeps live objects apart, so if two objects are never live
together it may be read with AFTER's choice. An object is live from a use until the end of its
lifetime, which is how LLVM takes it too; until its first use it holds nothing.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from verifier.errors import Undecided
from verifier.flow import dataflow
from verifier.lift.mir.stack.survey import CALLS, survey
from verifier.mir.model import FrameIndex, Function, Instruction
from verifier.target.subtarget import Target

_MARKERS = {"LIFETIME_START": True, "LIFETIME_END": False}
_REACHING = (0, 5)  # the flat and the private address space
# By whether it names the object, and by the states that the object may be in: True is alive.
_Accesses = Counter[tuple[bool, frozenset[bool]]]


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


def shortened(before: Function, after: Function, target: Target) -> Iterator[str]:
    """Outside its lifetime an object's bytes may be another's, so no access may come to be there.

    Passes copy and delete blocks, so one has moved only if there are more outside and fewer inside.
    """
    if not (marked := _marked(after)):
        return
    escaping = survey(before, target).escaping | survey(after, target).escaping
    for name in sorted(marked):
        old, new = (_accesses(x, name, name in escaping) for x in (before, after))
        for outside in ({frozenset({False})}, {frozenset({False}), frozenset({False, True})}):
            moved = all(
                any((states in outside) == side for _, states in change)
                for side, change in ((True, new - old), (False, old - new))
            )
            had, has = (any(x[True, states] for states in outside) for x in (old, new))
            if moved or (has and not had):
                yield f"AFTER may access {name} outside its lifetime"


def _objects(instruction: Instruction) -> set[str]:
    return {x.name for x in instruction.operands if isinstance(x, FrameIndex)}


def _marked(function: Function) -> set[str]:
    return {name for x in function.instructions() if x.opcode in _MARKERS for name in _objects(x)}


def _accesses(function: Function, name: str, escapes: bool) -> _Accesses:
    blocks = {block.number: block for block in function.blocks}
    found: dict[int, _Accesses] = {}

    def transfer(number: int, states: frozenset[bool]) -> frozenset[bool]:
        found[number] = Counter()
        for instruction in blocks[number].instructions:
            opcode, named = instruction.opcode, name in _objects(instruction)
            if opcode in _MARKERS:
                states = frozenset({_MARKERS[opcode]}) if named else states
            elif any(x.base == name for x in instruction.memory):
                found[number][True, states] += 1
            elif (named or escapes) and may_reach_stack(instruction):
                found[number][named, states] += 1
        return states

    successors = {number: block.successors for number, block in blocks.items()}
    start = {function.blocks[0].number: frozenset({name not in _marked(function)})}
    dataflow.forward(successors, start, transfer, frozenset.union)
    return sum(found.values(), Counter())


def may_reach_stack(instruction: Instruction) -> bool:
    if instruction.memory:
        return any(x.address_space in _REACHING for x in instruction.memory)
    opcode = instruction.opcode
    return opcode in CALLS or opcode.startswith(("BUFFER_", "SCRATCH_", "FLAT_", "INLINEASM"))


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
