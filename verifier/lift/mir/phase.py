"""Where in the pipeline a function stands, as far as that changes what its instructions mean."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum, auto

from verifier.isa import wholewave
from verifier.isa.calls import Linkage
from verifier.isa.inline_asm import Assembly
from verifier.isa.lifter import Context
from verifier.mir.model import Block, Instruction, Reg
from verifier.program.effect import Effect

CARRY_PSEUDOS = frozenset({"S_ADD_CO_PSEUDO", "S_SUB_CO_PSEUDO"})
UNLOWERED = wholewave.MARKERS | wholewave.KILLS | wholewave.QUERIES
DEALLOCATIONS = frozenset({"S_SENDMSG", "S_ALLOC_VGPR"})
_DEALLOCATE_VGPRS = 3


class SccCopy(Enum):
    """What a virtual register holds that is copied to or from SCC."""

    BIT = auto()  # 1 or 0, as in a physical register
    MASK = auto()  # a lane mask, as si-fix-sgpr-copies takes it
    BY_WIDTH = auto()  # no pass is named: a mask if it has a mask's width


@dataclass(frozen=True, slots=True)
class Phase:
    scc_copy: SccCopy = SccCopy.BIT
    carries_by_lane: bool = False
    linkage: Linkage | None = None
    assembly: Assembly | None = None
    derivatives: bool = False  # si-wqm has yet to give image samples their helper lanes
    dropped: frozenset[str] = frozenset()  # opcodes that do nothing here
    null_exports_dropped: bool = False
    epilog: Instruction | None = None  # what falling off the end of the function stands for
    requests_rounding: bool = False  # si-mode-register is about to set the modes that opcodes need
    vgpr_msb: bool = False  # MODE gives the high bits of VGPR numbers
    polls: bool = False  # how often it reads a register that the hardware advances is sure to count
    generic: Callable[[Instruction, Context], Sequence[Effect]] | None = None  # of a `G_` opcode


def null_export(block: Block) -> Instruction | None:
    """The export of nothing that a pixel shader owes before it ends with no lane left."""
    code = block.instructions
    if len(code) == 3 and code[1].opcode == "EXP_DONE" and code[2].opcode == "S_ENDPGM":
        enabled = [x for x in code[1].operands if not isinstance(x, Reg)][-1]
        return code[1] if getattr(enabled, "value", None) == 0 else None
    return None


def deallocation(block: Block) -> int | None:
    """Where a block gives up its VGPRs, right before it ends the program (gfx11 and later)."""
    code = block.instructions
    if len(code) < 2 or code[-1].opcode != "S_ENDPGM" or code[-2].opcode not in DEALLOCATIONS:
        return None
    expected = _DEALLOCATE_VGPRS if code[-2].opcode == "S_SENDMSG" else 0
    return len(code) - 2 if getattr(code[-2].operands[0], "value", None) == expected else None
