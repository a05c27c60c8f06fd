"""From a run of instructions to basic blocks, by following the branches from its start.

What no path reaches, such as padding or data after the last instruction, is left out. Control flow
that cannot be followed makes the function undecided.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from verifier.asm import addresses
from verifier.asm.addresses import Computed, Located
from verifier.errors import Undecided
from verifier.mir.model import Block, BlockRef, Imm, Instruction, Reg, RegMask
from verifier.target.subtarget import Target

RETURN = "S_SETPC_B64_return"
TAIL_CALL = "SI_TCRETURN"
CALL = "SI_CALL"
LEAVES = (RETURN, TAIL_CALL)
END = "SI_RETURN"  # stands for the end of code that runs off it, which becomes an empty block

_BRANCH = re.compile(r"S_BRANCH|S_CBRANCH_(SCC[01]|VCCN?Z|EXECN?Z|CDBG\w+)")
_ENDS = re.compile(r"S_ENDPGM\w*|S_CODE_END")
# Jumps to no label, and instructions that change what those after them mean.
_NOT_FOLLOWED = re.compile(
    r"S_CBRANCH_\w+|S_SUBVECTOR_LOOP_\w+|S_RFE_\w+|S_CALL_B64|S_ADD_PC_I64|S_SETVSKIP|S_SET_VGPR_MSB"
)
_RETURN_ADDRESS = "$sgpr30_sgpr31"


def call_mask(target: Target) -> RegMask:
    return RegMask("csr_amdgpu_gfx90ainsts" if target.has("gfx90a-insts") else "csr_amdgpu")


def falls_off(block: Block) -> bool:
    return not block.instructions and not block.successors


def returns(block: Block) -> bool:
    """Does it hand registers back to other code, by a return or by running off the end?"""
    return falls_off(block) or block.instructions[-1].opcode == RETURN


def end_with(uses: tuple[Reg, ...]) -> Instruction:
    return Instruction(END, uses, text="(the end of the code)")


class BlockFinder:
    """`body` is all that decodes from `start` up to `end`, in order."""

    def __init__(
        self,
        body: Sequence[Located],
        computed: Sequence[Computed],
        span: tuple[int, int, int],
        is_kernel: bool,
    ) -> None:
        self._body = body
        self._section, self._start, self._end = span
        self._is_kernel = is_kernel
        self._index = {item.address: n for n, item in enumerate(body)}
        self._computed = computed
        self._long_branches = dict(filter(None, map(self._long_branch, computed)))
        self._numbers: dict[int, int] = {}  # of the blocks, by the index of their first instruction

    def blocks(self, labels: Mapping[int, str], mask: RegMask) -> list[Block]:
        following = self._reach()
        leaders = {0, *(n for n in following if self._body[n].instruction.opcode == END)}
        for index, successors in following.items():
            if successors != [index + 1] or self._target(index) is not None:
                leaders.update(successors)
        for jump, computed in self._long_branches.items():
            if jump in following and not leaders.isdisjoint(range(computed.parts[0] + 1, jump + 1)):
                raise self._undecided(jump, "does not always jump to one place")
        numbers = self._numbers = {index: n for n, index in enumerate(sorted(leaders))}
        blocks: list[Block] = []
        for index in sorted(following):
            item = self._body[index]
            if index in leaders:
                blocks.append(Block(numbers[index], line=item.line))
            if item.instruction.opcode == END:
                continue
            blocks[-1].instructions.append(self._in_mir(index, labels, mask))
            blocks[-1].lines.append(item.line)
            ahead = (numbers[to] for to in following[index] if to in numbers)
            blocks[-1].successors = list(dict.fromkeys(ahead))
        return blocks

    def block_at(self, address: int) -> int | None:
        """Which of the blocks that were found starts there, if any."""
        return self._numbers.get(self._index.get(address, -1))

    def _reach(self) -> dict[int, list[int]]:
        """Each instruction that can run, with those that can follow it."""
        if not self._body or self._body[0].address != self._start:
            raise Undecided("it does not start with an instruction of this processor")
        following: dict[int, list[int]] = {}
        pending = [0]
        while pending:
            if (index := pending.pop()) not in following:
                following[index] = self._successors(index)
                pending += following[index]
        return following

    def _successors(self, index: int) -> list[int]:
        item = self._body[index]
        opcode, address = item.instruction.opcode, self._target(index)
        ahead = []
        if address is not None:
            if address not in self._index:
                raise self._undecided(index, "jumps to no instruction of this function")
            ahead.append(self._index[address])
        elif not opcode:
            raise self._undecided(index, "is decoded with operands that the tables do not list")
        elif _NOT_FOLLOWED.fullmatch(opcode):
            raise self._undecided(index, "is not followed")
        elif opcode in ("S_SETPC_B64", "S_SWAPPC_B64"):
            self._require_leaves(index)
        if opcode in ("S_BRANCH", "S_SETPC_B64", END) or _ENDS.fullmatch(opcode):
            return ahead
        if item.end not in self._index:
            raise self._undecided(index, "is followed by no instruction of this processor")
        return [*ahead, self._index[item.end]]

    def _target(self, index: int) -> int | None:
        """The address that a branch goes to."""
        item = self._body[index]
        if index in self._long_branches and (place := self._long_branches[index].place):
            return place[1]
        distance = item.instruction.operands[:1]
        if distance and type(distance[0]) is Imm and _BRANCH.fullmatch(item.instruction.opcode):
            return item.end + 4 * ((distance[0].value & 0xFFFF ^ 0x8000) - 0x8000)
        return None

    def _is_inside(self, computed: Computed) -> bool:
        place = computed.place
        return (
            place is not None and place[0] == self._section and self._start < place[1] < self._end
        )

    def _long_branch(self, computed: Computed) -> tuple[int, Computed] | None:
        """The `s_setpc_b64` that straight code leads to from the address of a label."""
        for index in range(
            computed.parts[2] + 1, len(self._body) if self._is_inside(computed) else 0
        ):
            instruction = self._body[index].instruction
            if instruction.opcode == "S_SETPC_B64":
                return (index, computed) if instruction.operands[0] == Reg(computed.pair) else None
            if addresses.writes(instruction, computed.pair):
                break
        return None

    def _require_leaves(self, index: int) -> None:
        """A jump through a register is a call or a return only if it must leave the function."""
        known = {x.parts[0] for x in self._computed if not self._is_inside(x)}
        known.update(x.parts[0] for x in self._long_branches.values())
        counters = {n for n, x in enumerate(self._body) if x.instruction.opcode == "S_GETPC_B64"}
        is_jump = self._body[index].instruction.opcode == "S_SETPC_B64"
        if counters - known or (is_jump and self._is_kernel):
            raise self._undecided(index, "jumps to an address that is not known")

    def _in_mir(self, index: int, labels: Mapping[int, str], mask: RegMask) -> Instruction:
        instruction = self._body[index].instruction
        first, rest = instruction.operands[:1], instruction.operands[1:]
        address = self._target(index)
        if address is not None and index not in self._long_branches:
            block = self._numbers[self._index[address]]
            text = f"{instruction.text.split()[0]} {labels.get(address, f'bb.{block}')}"
            return replace(instruction, operands=(BlockRef(block), *rest), text=text)
        if instruction.opcode == "S_SWAPPC_B64":
            return replace(instruction, opcode=CALL, operands=(*first, *rest, Imm(0), mask))
        if instruction.opcode != "S_SETPC_B64" or address is not None:
            return instruction
        if first == (Reg(_RETURN_ADDRESS),):
            return replace(instruction, opcode=RETURN)
        return replace(instruction, opcode=TAIL_CALL, operands=(*first, Imm(0), Imm(0), mask))

    def _undecided(self, index: int, cause: str) -> Undecided:
        item = self._body[index]
        return Undecided(f"`{item.instruction.text}` at {item.line} {cause}")
