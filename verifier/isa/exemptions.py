"""What an event or an uninterpreted opcode is known to leave alone, and how that is known.

By default an event observes its operands, the names of its physical registers, EXEC and MODE. An
uninterpreted opcode reads MODE, EXEC, all lanes of its sources, and its old destination. Memory
accesses have their own rules, in `memory`.
"""

from __future__ import annotations

import re
from typing import NamedTuple


class Exemption(NamedTuple):
    opcodes: str  # a regular expression
    source: str


def exempt(exemptions: tuple[Exemption, ...], opcode: str) -> bool:
    return any(re.fullmatch(each.opcodes, opcode) for each in exemptions)


_ENDS = Exemption(r"S_ENDPGM\w*|ENDPGM_TRAP", "the wave's state ends with it")
_NO_CODE = Exemption(r"WAVE_BARRIER|ATOMIC_FENCE", "SIInstructions.td: it only orders other code")
_CACHES = Exemption(
    r"BUFFER_(WB|INV|GL)\w+|GLOBAL_(INV|WB|WBINV)|S_(DCACHE_(INV|WB)(_VOL)?|GL1_INV|ICACHE_INV)",
    "RDNA4 3.2.2.1: a cache control has no data, and runs whatever EXEC is",
)
_SCALAR_CONTROL = (
    r"S_(BARRIER|WAKEUP|GET_BARRIER_STATE|SETPRIO|TTRACEDATA|[GS]ETREG|SENDMSG_RTN)\w*"
    r"|S_((MONITOR_)?SLEEP(_VAR)?|(INC|DEC)PERFLEVEL|MEM(REAL)?TIME|SETHALT|SETKILL|WAIT_EVENT)"
    r"|S_(GET_SHADER_CYCLES_U64|GET_WAVEID_IN_WORKGROUP|ALLOC_VGPR)"
)

IGNORES_EXEC = (
    _ENDS,
    _NO_CODE,
    _CACHES,
    Exemption(_SCALAR_CONTROL, "RDNA4 3.2.2: EXEC has no effect on scalar instructions"),
    Exemption(r"V_(MFMA|SMFMAC)_\w+", "CDNA3 7.1.2: a matrix instruction runs in all lanes"),
    Exemption(r"V_(WMMA|SWMMAC)_\w+", "RDNA3 16.10: the pseudocode turns all lanes on"),
)

# Their data is in M0 (the manuals' tables of messages), by generation: an interrupt, a request
# for export space, the tessellation factors and the release of VGPRs.
MESSAGES_WITHOUT_EXEC = {1: range(8, 16), 9: range(9, 16), 2: range(11, 16), 3: range(11, 16)}

IGNORES_MODE = (
    _ENDS,
    _NO_CODE,
    _CACHES,
    Exemption(rf"{_SCALAR_CONTROL}|S_SENDMSG\w*", "the manuals' pseudocode has no float operation"),
    Exemption(
        r"(?!\w*(F16|F32|F64|[BF][FP][468]))(V|DS|WAVE_REDUCE)_\w*_[BIU]\d+(_\w+)?",
        "the manuals' pseudocode: all its types are integers",
    ),
    Exemption(r"EXP(_ROW)?(_DONE)?", "the manuals' chapter on exports: data leaves as it is"),
    Exemption(r"V_(WMMA|SWMMAC)_\w+", "VOP3PInstructions.td: these do not read MODE"),
    Exemption(
        r"V_(MFMA|SMFMAC)_\w+?X\d+_?(B?F16|XF32|F64|[BF][FP]8|F8F6F4)\w*",
        "CDNA3 7.3: of the matrix instructions, only those with f32 sources heed MODE",
    ),
    Exemption(r"V_DOT2_(F16_F16|BF16_BF16)\w*", "RDNA3 7.2.4: their rounding is fixed"),
)

READS_SINGLE_MODE = (
    Exemption(
        r"(?!\w*(F16|F64|[BF][FP][468]))V_\w+F32\w*",
        "RDNA3 7.2.4: doubles and halves have fields of their own",
    ),
)

# No lane of a result depends on another lane, unless LLVM calls the opcode convergent.
READS_OWN_LANE = (
    Exemption(
        r"(?!V_CVT_SCALE_PK|\w+_dpp)V_(CVT|DOT\d|PK|M?QSAD|SAT_PK|PERM_PK|ADD|MAX|MIN|FMA"
        r"|RCP|RSQ|SQRT|EXP|LOG|SIN|COS|TANH)\w+",
        "the manuals' pseudocode names no other lane",
    ),
    Exemption(
        r"V_INTERP_(MOV|P1|P1LL|P1LV|P2)_F\d\d(_16bank|_opsel|_gfx9)?",
        "the manuals' pseudocode: the parameters come from LDS",
    ),
)

# The result fills its registers. What it keeps of them, if anything, is a tied operand.
REPLACES_DESTINATION = (
    Exemption(
        r"(V_(?!CVT|INTERP|DOT|FMA_MIX)|WAVE_REDUCE_)\w*_[BFIU](32|64)(_[a-z]\w*)?"
        r"|V_(CVT(_SCALEF32)?|DOT\d+C?|FMA_MIX|INTERP_(MOV|P1|P10|P2))_[FIU](32|64)(_\w+)?"
        r"|V_INTERP_P(1LL|1LV|10|10_RTZ)_F16\w*",
        "the manuals' pseudocode: a result of 32 or 64 bits",
    ),
    Exemption(
        r"V_PK_\w+|V_CVT(_SCALEF32)?(_SR)?_PK(_B?F16|8_FP4)_\w+",
        "the manuals' pseudocode: the packed results make up a word",
    ),
    Exemption(r"DS_SWIZZLE_B32", "the manuals' pseudocode: it moves whole words"),
    Exemption(r"V_(MFMA|SMFMAC|WMMA|SWMMAC)_\w+", "the accumulator is an operand"),
)

# The name of a physical register does not count, since the register allocator chooses it.
#   - An explicit operand. Its field of the instruction names the register.
#   - An operand of inline assembly whose constraint is a register class (LangRef).
#   - What a test keeps alive on S_NOP or S_ENDPGM, or passes in a virtual register.
# Two more assumptions come from the calling convention (AMDGPUUsage): a callee leaves EXEC as it
# found it, and MODE too unless the call defines that register.
