"""The high bits of VGPR numbers, on a target with more than 256 VGPRs.

An instruction encodes eight bits of each number. MODE supplies two more for each of three sources
and the result (CDNA5 3.3.2.3), so a register is the one that MIR names only if those agree.
"""

from __future__ import annotations

from collections.abc import Iterator

from verifier.flow import dataflow
from verifier.lift.mir.vgpr_msb import SETTER, UNKNOWN, bits_after, pairs_of
from verifier.mir.model import Block, Function, Instruction, Reg
from verifier.target import registers
from verifier.target.subtarget import Target

_State = frozenset[int]  # the values that the bits may have


def facts(function: Function, target: Target, lowered: bool) -> Iterator[str]:
    """Until the code is `lowered` it may name any VGPR, and nothing has set the bits for it."""
    if not target.has("1024-addressable-vgprs"):
        return
    lowered = lowered or any(x.opcode == SETTER for x in function.instructions())
    blocks = {block.number: block for block in function.blocks}

    def after(block: Block, index: int, state: _State) -> _State:
        return frozenset(bits_after(function, block, index, bits, target) for bits in state)

    def through(number: int, state: _State) -> _State:
        for index in range(len(blocks[number].instructions)):
            state = after(blocks[number], index, state)
        return state

    successors = {n: [x for x in block.successors if x in blocks] for n, block in blocks.items()}
    entering = {function.blocks[0].number: frozenset([0])}
    states = dataflow.forward(successors, entering, through, _State.union)
    start = 0
    for block in function.blocks:
        state = states.get(block.number, _State())
        for index, instruction in enumerate(block.instructions):
            for pair, high in _needs(instruction, target):
                given = {bits >> 2 * pair & 3 for bits in state - {UNKNOWN}}
                if (lowered or not high) and given - {high}:
                    yield f"other_high_bits({start + index})."
            state = after(block, index, state)
        start += len(block.instructions)


def _needs(instruction: Instruction, target: Target) -> Iterator[tuple[int, int]]:
    for index, pair in pairs_of(instruction.opcode, target).items():
        operand = instruction.operands[index] if index < len(instruction.operands) else None
        place = registers.family(operand.name) if isinstance(operand, Reg) else None
        if place is not None and place[0].startswith("vgpr"):
            yield pair, place[1] >> 8
