"""Accesses whose memory operands a step makes more ordered, or drops.

To LLVM an access without a memory operand is the most ordered of all (`hasOrderedMemoryRef`, and
SIMemoryLegalizer). It is lifted as a plain one, unless it takes the place of an ordered access.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from enum import Enum, auto
from itertools import repeat

from verifier.isa import memory
from verifier.isa.memory.fences import CACHE_CONTROL
from verifier.isa.memory.ordering import orders
from verifier.lift.mir.survey import survey
from verifier.mir.model import Block, Function, Instruction, MemOperand, Reg
from verifier.program.pair import Guess
from verifier.target.subtarget import Target
from verifier.terms.node import memoized, memoized_briefly

_OUTSIDE = frozenset({"MayLoad", "MayStore", "Call", "Return", "Branch", "Terminator"})
_WEAKER = "less-than-seq_cst"
_UNPAIRED = "volatile-or-atomic"
_UNDESCRIBED = "an access of BEFORE that has no memory operand is neither volatile nor atomic"
_UNMATCHED = "the only difference found depends on which accesses have changed their ordering"


class _Description(Enum):
    PLAIN = auto()
    ORDERED = auto()
    NONE = auto()


def align(before: Function, after: Function, target: Target) -> tuple[Function, Guess | None]:
    """AFTER, with BEFORE's ordering on each access that has a stronger one."""
    guess = None
    if _has_changed(_census(before, target), _census(after, target)):
        after, guess = _paired(before, after, target)
    was, now = (_census(x, target).count(_Description.ORDERED) for x in (before, after))
    if now <= was or not (new := _newly_ordered(before, after, target)):
        return after, guess
    if len(new) > now - was:
        return after, guess or Guess(_UNMATCHED, False)
    blocks = (
        with_lines(block, [(_as_plain(x) if id(x) in new else x, n) for x, n in lines(block)])
        for block in after.blocks
    )
    return with_blocks(after, list(blocks)), guess


def _newly_ordered(before: Function, after: Function, target: Target) -> set[int]:
    """The identities of AFTER's ordered loads and stores, but for sure copies of BEFORE's.

    One step may add or merge a plain access and the next order it, so such a one refutes nothing.
    """
    known = {x.memory for x in before.instructions()}
    return {
        id(x)
        for x in after.instructions()
        if _description(x) is _Description.ORDERED
        and _is_access(x.opcode, target)
        and not _always_an_event(x)
        and (x.memory not in known or tuple(map(_unordered, x.memory)) in known)
    }


def _as_plain(access: Instruction) -> Instruction:
    """The flag is a claim that BEFORE lacks, so the values are compared but not proved."""
    plain = map(_unordered, access.memory)
    return replace(access, memory=tuple(replace(x, flags=x.flags | {_UNPAIRED}) for x in plain))


def _paired(before: Function, after: Function, target: Target) -> tuple[Function, Guess | None]:
    old = {block.number: block for block in before.blocks}
    edits = [_block(old.get(x.number, Block(x.number)), x, target) for x in after.blocks]
    edited = with_blocks(after, [block for block, _ in edits])
    counts, left = (Counter(_census(x, target)) for x in (before, edited))
    gained, lost = left - counts, counts - left
    unmatched = (_Description.NONE in left and _Description.ORDERED in lost) or (
        _Description.ORDERED in gained and bool(lost)
    )
    certain = all(certain for _, certain in edits) and not unmatched
    return edited, None if certain else Guess(_UNMATCHED, False)


def assumed(before: Function, target: Target) -> tuple[str, ...]:
    return (_UNDESCRIBED,) if _Description.NONE in _census(before, target) else ()


def synchronizes(function: Function, target: Target) -> bool:
    """Has it a fence, or an access that may be atomic or volatile?"""
    plain = all(x is _Description.PLAIN for x in _census(function, target))
    return not plain or "ATOMIC_FENCE" in survey(function).opcodes


def _has_changed(old: Sequence[_Description], new: Sequence[_Description]) -> bool:
    if _Description.ORDERED in old and _Description.NONE in new:
        return old != new
    was, now = Counter(old), Counter(new)
    return bool(was - now) and bool(now - was)


def _description(access: Instruction) -> _Description:
    if not access.memory:
        return _Description.NONE
    return _Description.ORDERED if any(map(orders, access.memory)) else _Description.PLAIN


def _is_access(name: str, target: Target) -> bool:
    opcode = target.opcode(name)
    if opcode is None or not opcode.flags & {"MayLoad", "MayStore"} or "SPILL" in name:
        return False
    return memory.meaning(name, target) is not None and not CACHE_CONTROL.fullmatch(name)


@memoized
def _accessing(names: frozenset[str], target: Target) -> frozenset[str]:
    return frozenset(name for name in names if _is_access(name, target))


@memoized_briefly
def _census(function: Function, target: Target) -> tuple[_Description, ...]:
    facts = survey(function)
    return tuple(map(_description, facts.each(_accessing(frozenset(facts.opcodes), target))))


def _block(before: Block, after: Block, target: Target) -> tuple[Block, bool]:
    """The edited block, and whether no other pairing of its accesses suggests itself."""
    old = [x for x in before.instructions if _is_access(x.opcode, target)]
    places = [n for n, x in enumerate(after.instructions) if _is_access(x.opcode, target)]
    names = [x.opcode for x in old], [after.instructions[n].opcode for n in places]
    edited, certain = lines(after), True
    shapes = [*map(_shape, old)]
    for a, b, size in SequenceMatcher(None, *names, autojunk=False).get_matching_blocks():
        for index, place in zip(range(a, a + size), places[b : b + size], strict=True):
            new, line = edited[place]
            described = _memory(old[index], new)
            if described is not new.memory:
                edited[place] = (replace(new, memory=described), line)
                moved = _shape(new) != shapes[index] and _shape(new) in shapes
                certain &= names[0] == names[1] and not moved
    return with_lines(after, edited), certain


def _shape(access: Instruction) -> Hashable:
    operands = ((x.name, x.sub) if type(x) is Reg else x for x in access.operands)
    return access.opcode, *operands


def _memory(old: Instruction, new: Instruction) -> tuple[MemOperand, ...]:
    """The memory operands that AFTER's access is lifted with."""
    match _description(old), _description(new):
        case _Description.ORDERED, _Description.NONE:
            return old.memory
        case _Description.PLAIN, _Description.ORDERED:
            return tuple(map(_unordered, new.memory))
        case _Description.NONE, _Description.PLAIN | _Description.ORDERED:
            if all(x.ordering == "seq_cst" and not x.scope for x in new.memory):
                return ()
            # The flag is a claim that BEFORE lacks, so the values are compared but not proved.
            ordering = "seq_cst" if _always_an_event(new) else None
            plain = map(_unordered, new.memory)
            return tuple(replace(x, flags=x.flags | {_WEAKER}, ordering=ordering) for x in plain)
    return new.memory


def _always_an_event(access: Instruction) -> bool:
    formatted = "IMAGE" in access.opcode or "FORMAT" in access.opcode
    return any(x.store and (x.load or formatted) for x in access.memory)


def _unordered(operand: MemOperand) -> MemOperand:
    flags = operand.flags - {"volatile"}
    return replace(operand, flags=flags, ordering=None, failure_ordering=None, scope=None)


def reaches_outside(instruction: Instruction, target: Target) -> bool:
    """Does it access memory, leave the block, or meet other waves?"""
    opcode = target.opcode(instruction.opcode)
    meets = instruction.opcode.startswith(("S_BARRIER", "S_SENDMSG", "WAVE_BARRIER", "INLINEASM"))
    return meets or opcode is None or bool(opcode.flags & _OUTSIDE)


def lines(block: Block) -> list[tuple[Instruction, int]]:
    return list(zip(block.instructions, block.lines or repeat(block.line), strict=False))


def with_lines(block: Block, code: Sequence[tuple[Instruction, int]]) -> Block:
    instructions = [instruction for instruction, _ in code]
    if instructions == block.instructions:
        return block
    return replace(block, instructions=instructions, lines=[line for _, line in code])


def with_blocks(function: Function, blocks: list[Block]) -> Function:
    same = all(new is old for new, old in zip(blocks, function.blocks, strict=True))
    return function if same else replace(function, blocks=blocks)
