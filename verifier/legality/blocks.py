"""Facts for rules/lint/blocks.lp, given only for blocks and registers that could break a rule."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise

from verifier.legality.engine import quote
from verifier.memo import tabulated
from verifier.mir.model import Block, BlockRef, Function, Instruction
from verifier.target.subtarget import Target

_PHI, _ORDINARY, _TERMINATOR = "phi", "ordinary", "terminator"
_RANK = {_PHI: 0, _ORDINARY: 1, _TERMINATOR: 2}


@lru_cache(maxsize=4)
def _kind_on(target: Target) -> Callable[[str], str | None]:
    return tabulated(lambda name: _kind(name, target))


def _kind(name: str, target: Target) -> str | None:
    """None where the opcode could be a terminator or not."""
    opcode = target.opcode(name)
    if name == "PHI":
        return _PHI
    if opcode is None or name == "BUNDLE" or name.startswith("DBG_"):
        return None
    return _TERMINATOR if "Terminator" in opcode.flags else _ORDINARY


def facts(function: Function, target: Target, everything: bool = False) -> Iterator[str]:
    """Instructions are numbered through the function in layout order, from 0."""
    predecessors: dict[int, set[int]] = {block.number: set() for block in function.blocks}
    for block in function.blocks:
        for successor in block.successors:
            predecessors.setdefault(successor, set()).add(block.number)
    start = 0
    for block in function.blocks:
        if everything or not _well_formed(block, target, predecessors[block.number]):
            yield from _block_facts(block, start, target)
            yield from (f"edge({a},{block.number})." for a in sorted(predecessors[block.number]))
        start += len(block.instructions)


def _targets(instruction: Instruction) -> set[int]:
    return {operand.number for operand in instruction.operands if type(operand) is BlockRef}


def _well_formed(block: Block, target: Target, predecessors: set[int]) -> bool:
    rank = 0
    kinds = map(_kind_on(target), [x.opcode for x in block.instructions])
    for instruction, kind in zip(block.instructions, kinds, strict=True):
        if (kind is _ORDINARY and rank == 1) or kind is None:
            continue
        if _RANK[kind] < rank:
            return False
        rank = _RANK[kind]
        if kind is _PHI and _targets(instruction) != predecessors:
            return False
        if kind is _TERMINATOR and not _targets(instruction).issubset(block.successors):
            return False
    return True


def _block_facts(block: Block, start: int, target: Target) -> Iterator[str]:
    yield from (f"edge({block.number},{to})." for to in block.successors)
    sequence = []
    for i, instruction in enumerate(block.instructions, start):
        yield f"in_block({i},{block.number})."
        kind = _kind(instruction.opcode, target)
        if kind is None or instruction.bundled:
            continue
        sequence.append(i)
        yield f"{kind}({i})."
        if kind is not _ORDINARY:
            predicate = "incoming" if kind is _PHI else "branches_to"
            yield from (f"{predicate}({i},{to})." for to in sorted(_targets(instruction)))
    yield from (f"next({i},{j})." for i, j in pairwise(sequence))


def ssa_facts(function: Function, suspects: set[str]) -> Iterator[str]:
    """The defs of the virtual registers that have several, or a partial one."""
    if not suspects:
        return
    for i, instruction in enumerate(function.instructions()):
        for register in instruction.registers():
            if register.is_def and register.name in suspects and instruction.opcode != "BUNDLE":
                yield f"ssa_def({i},{quote(register.name)})."
                if register.sub:
                    yield f"ssa_partial_def({i})."
