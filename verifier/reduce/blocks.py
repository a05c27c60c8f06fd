"""Edits of the CFG: making a branch always go one way, and joining what is then a straight line."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from verifier.flow.cfg import structure
from verifier.mir.model import Block, BlockRef, Function, Instruction, Operand, Reg
from verifier.reduce import edits, liveness
from verifier.reduce.align import reshare
from verifier.reduce.edits import Draft
from verifier.target.subtarget import Target


def simpler_graphs(draft: Draft, target: Target) -> Iterator[Draft | None]:
    """Only a branch that is the same in all versions is decided."""
    graphs = [{block.number: set(block.successors) for block in f.blocks} for f in draft]
    for block in draft[0].blocks:
        if len(block.successors) > 1 and all(
            graph.get(block.number) == set(block.successors) for graph in graphs
        ):
            for successor in sorted(block.successors, reverse=True):
                decided = (_decided(f, block.number, successor, target) for f in draft)
                yield edits.settled(reshare(tuple(_joined(f, target) for f in decided)))
    joined = tuple(_joined(function, target) for function in draft)
    if len(joined[0].blocks) < len(draft[0].blocks):
        yield edits.settled(reshare(joined))


def _is_branch(instruction: Instruction) -> bool:
    return instruction.opcode != "PHI" and any(type(x) is BlockRef for x in instruction.operands)


def _jump(number: int) -> Instruction:
    return Instruction("S_BRANCH", (BlockRef(number),))


def _decided(function: Function, number: int, successor: int, target: Target) -> Function:
    blocks, lost = [], set[str]()
    for block in function.blocks:
        if block.number == number:
            for branch in filter(_is_branch, block.instructions):
                masks = liveness.reads if branch.opcode == "SI_LOOP" else liveness.writes
                lost |= {name for name in masks(branch) if name[0] == "%"}
            body = [item for item in block.instructions if not _is_branch(item)]
            block = replace(block, instructions=[*body, _jump(successor)], successors=[successor])
        blocks.append(block)
    shape = structure(replace(function, blocks=blocks))
    kept = []
    for block in blocks:
        if block.number in shape.order:
            body = [
                _phi(item, set(shape.predecessors[block.number]) & set(shape.order))
                for item in block.instructions
                if item.opcode not in ("SI_END_CF", "SI_IF_BREAK")
                or lost.isdisjoint(register.name for register in item.registers())
            ]
            body.sort(key=lambda item: item.opcode != "PHI")
            kept.append(replace(block, instructions=body))
    return replace(function, blocks=kept)


def _phi(instruction: Instruction, predecessors: set[int]) -> Instruction:
    if instruction.opcode != "PHI":
        return instruction
    result, *rest = instruction.operands
    kept: list[Operand] = []
    for value, block in zip(rest[::2], rest[1::2], strict=True):
        if isinstance(value, Reg) and isinstance(block, BlockRef) and block.number in predecessors:
            kept += [value, block]
    if len(kept) == 2:
        return Instruction("COPY", (result, kept[0]))
    return replace(instruction, operands=(result, *kept))


def _joined(function: Function, target: Target) -> Function:
    """A block takes in the next one, if only it leads there and only there."""
    entered = [number for block in function.blocks for number in block.successors]
    blocks: list[Block] = []
    now: dict[int, int] = {}
    for block in function.blocks:
        last = blocks[-1] if blocks else None
        if last and last.successors == [block.number] and entered.count(block.number) == 1:
            body = [item for item in last.instructions if item.opcode != "S_BRANCH"]
            if not any("Terminator" in edits.flags(item, target) for item in body):
                body += [_phi(item, set(now) | {last.number}) for item in block.instructions]
                blocks[-1] = replace(last, instructions=body, successors=block.successors)
                now[block.number] = last.number
                continue
        blocks.append(block)

    def redirected(item: Instruction) -> Instruction:
        if item.opcode != "PHI":
            return item
        operands = (
            BlockRef(now.get(x.number, x.number)) if isinstance(x, BlockRef) else x
            for x in item.operands
        )
        return replace(item, operands=tuple(operands))

    return edits.rewrite((replace(function, blocks=blocks),), redirected)[0]
