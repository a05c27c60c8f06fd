"""The high bits of VGPR numbers, on a target with more than 256 VGPRs.

An instruction encodes eight bits of each number. MODE supplies two more for each of three sources
and the result (CDNA5 3.3.2.3), so a register is the one that MIR names only if those agree.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache

from verifier.flow import dataflow
from verifier.mir.model import Function, Imm, Instruction, Reg
from verifier.target import registers
from verifier.target.subtarget import Target

_SET = "S_SET_VGPR_MSB"
_RESULT = 3
# The operands that each pair of bits extends, in the order of S_SET_VGPR_MSB's constant.
_ALU = (("src0", "src0X", "src0Y"), ("src1", "vsrc1X", "vsrc1Y"), ("src2",))
_EXTENDED = {
    "DS": (("addr",), ("data0",), ("data1",), ("vdst",)),
    "FLAT": (("vaddr",), ("vdata",), (), ("vdst",)),
    "MUBUF": (("vaddr",), (), (), ("vdata",)),
    "MTBUF": (("vaddr",), (), (), ("vdata",)),
    "VALU": (*_ALU, ("vdst", "vdstX", "vdstY")),
}
_MODE, _FIRST_BIT = 1, 12  # the hardware register, in which the result's bits come first

# For each pair of bits, the values that it may have. A value that is not known is not among them.
_State = tuple[frozenset[int], ...]
_CLEAR: _State = (frozenset([0]),) * 4


def facts(function: Function, target: Target, lowered: bool) -> Iterator[str]:
    """Until the code is `lowered` it may name any VGPR, and nothing has set the bits for it."""
    if not target.has("1024-addressable-vgprs"):
        return
    lowered = lowered or any(x.opcode == _SET for x in function.instructions())
    blocks = {block.number: block for block in function.blocks}

    def through(number: int, state: _State) -> _State:
        for instruction in blocks[number].instructions:
            state = _after(instruction, state)
        return state

    successors = {n: [x for x in block.successors if x in blocks] for n, block in blocks.items()}
    states = dataflow.forward(successors, {function.blocks[0].number: _CLEAR}, through, _join)
    start = 0
    for block in function.blocks:
        state = states.get(block.number, (frozenset[int](),) * 4)
        for position, instruction in enumerate(block.instructions, start):
            for pair, high in _needs(instruction, target):
                if (lowered or not high) and state[pair] - {high}:
                    yield f"other_high_bits({position})."
            state = _after(instruction, state)
        start += len(block.instructions)


def _join(one: _State, other: _State) -> _State:
    return tuple(map(frozenset.union, one, other))


def _after(instruction: Instruction, state: _State) -> _State:
    if not instruction.opcode.startswith((_SET, "S_SETREG_")):
        return state
    first, *rest = (x.value if isinstance(x, Imm) else None for x in instruction.operands)
    if instruction.opcode == _SET:
        return tuple(frozenset([(first or 0) >> 2 * pair & 3]) for pair in range(4))
    field = rest[0] or 0
    if field & 63 != _MODE:
        return state
    low, size = field >> 6 & 31, (field >> 11 & 31) + 1
    changed = list(state)
    for index, pair in enumerate((_RESULT, 0, 1, 2)):
        at = _FIRST_BIT + 2 * index
        if mask := ((1 << size) - 1) << low >> at & 3:
            known = () if first is None else state[pair] if mask != 3 else (0,)
            changed[pair] = frozenset(x & ~mask | (first or 0) << low >> at & mask for x in known)
    return tuple(changed)


def _needs(instruction: Instruction, target: Target) -> Iterator[tuple[int, int]]:
    for index, pair in _extended(instruction.opcode, target):
        operand = instruction.operands[index] if index < len(instruction.operands) else None
        place = registers.family(operand.name) if isinstance(operand, Reg) else None
        if place is not None and place[0].startswith("vgpr"):
            yield pair, place[1] >> 8


@cache
def _extended(name: str, target: Target) -> tuple[tuple[int, int], ...]:
    """Each operand with its pair of bits. The second VGPR of FMAMK counts as the third source."""
    opcode = target.opcode(name)
    kind = next((x for x in _EXTENDED if opcode and x in opcode.flags), None)
    if opcode is None or kind is None or "LD_SCALE" in name:
        return ()
    found = []
    for pair, names in enumerate(_EXTENDED[kind]):
        for operand in filter(opcode.index.__contains__, names):
            half = name.split("_X_")[operand[-1] == "Y"]
            found.append((opcode.index[operand], 2 if pair == 1 and "FMAMK" in half else pair))
    return tuple(found)
