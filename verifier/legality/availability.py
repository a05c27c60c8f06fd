"""The opcodes and registers that a processor lacks, though LLVM has a name for them.

LLVM's map of encodings is shared by a whole family of processors. What tells them apart is a
predicate of each opcode, which the tables do not hold, so the features are listed here.
bench/encodability.py reports an opcode that is listed here and assembles.
"""

from __future__ import annotations

import re

from verifier.target import registers
from verifier.target.subtarget import Target

# An opcode needs one of these features. A pattern leaves out the suffixes of the encoding.
_NEEDS = {
    r"(GLOBAL|SCRATCH)_\w+|\w+_(S?BYTE|UBYTE|SHORT|[BIU]8|[BU]16)_D16\w*": "gfx9-insts",
    r"V_PK_\w+|V_PACK_B32_F16|V_SWAP_B32|V_MAD_[IU]32_[IU]16|V_M(IN|AX|ED)3_\w16": "gfx9-insts",
    r"V_(ADD|SUB|SUBREV|ADD3|LSHL_ADD|ADD_LSHL|XAD)_U32|V_(LSHL_OR|AND_OR|OR3)_B32": "gfx9-insts",
    r"S_PACK_\w+|S_LSHL\d_ADD_U32|S_MUL_HI_[IU]32": "gfx9-insts",
    r"S_(ANDN1|ORN1)_SAVEEXEC_B64|S_\w+_WREXEC_B64|S_BITREPLICATE\w+|S_\w+_SGPR_IMM": "gfx9-insts",
    r"V_(ADD|SUB)_I(16|32)|V_SAT_PK_U8_I16|DS_\w+_ADDTID_B32": "gfx9-insts",
    r"V_CVT_F32_BF16|V_PK_M(IN|AX)IMUM3_F16|V_PERMLANE\d\d_SWAP_B32": "gfx950-insts gfx1250-insts",
    r"(BUFFER_LOAD_DWORDX[34]_LDS|GLOBAL_LOAD_LDS_DWORDX[34])\w*": "gfx950-insts",
    r"GLOBAL_\w+_ADDTID\w*": "gfx10-3-insts",
    r"FLAT_\w+_SADDR\w*": "gfx1250-insts",
    r"BUFFER_STORE_\w+_TFE_\w+": "",
    r"V_(LSHL|LSHR|ASHR)_[BI](32|64)": "",  # from gfx8 on there are only the reversed shifts
    r"V_FMAC_F32|V_XNOR_B32": "dl-insts",
    r"V_FMA_MIX(_F32|LO_F16|HI_F16)": "fma-mix-insts",
    r"V_MAD_MIX(_F32|LO_F16|HI_F16)": "mad-mix-insts",
    r"V_(MAC|MAD|MADAK|MADMK|MA[CD]_LEGACY)_F32": "mad-mac-f32-insts",
    r"V_FMA[AM]K_F32": "gfx940-insts gfx10-insts",
    r"V_FMAC?_LEGACY_F32": "gfx10-3-insts",
    r"V_INTERP_\w+_inreg": "gfx11-insts",
    r"V_XOR3_B32": "gfx10-insts",
    r"V_PK_FMAC_F16": "pk-fmac-f16-inst",
    r"V_PK_(ADD|MUL|FMA)_F32": "packed-fp32-ops",
    r"V_PK_MOV_B32|V_ACCVGPR_MOV_B32|V_FMAC_F64": "gfx90a-insts gfx1250-insts",
    r"V_MOV_B64|V_LSHL_ADD_U64": "gfx940-insts gfx1250-insts",
    r"V_BITOP3_B\d\d|V_CVT_PK_B?F16_F32|V_ASHR_PK_[IU]8_I32": "gfx950-insts gfx1250-insts",
    r"V_M(IN|AX)IMUM3?_F\d\d": "gfx950-insts gfx12-insts",
    r"V_ACCVGPR_\w+|V_MFMA_\w+": "mai-insts",
    r"V_DOT4_I32_I8|V_DOT8_I32_I4": "dot1-insts",
    r"V_DOT2_[IU]32_[IU]16": "dot2-insts",
    r"V_DOT8C_I32_I4": "dot3-insts",
    r"V_DOT2C_I32_I16": "dot4-insts",
    r"V_DOT2C_F32_F16": "dot5-insts",
    r"V_DOT4C_I32_I8": "dot6-insts",
    r"V_DOT2_F32_F16|V_DOT4_U32_U8|V_DOT8_U32_U4": "dot7-insts dot10-insts",
    r"V_MOVREL(S|D|SD)_B32": "movrel",
    r"S_SET_GPR_IDX_\w+": "vgpr-index-mode",
    r"S_(?!ATOMIC|BUFFER)\w+_F(16|32)|S_CVT_F32_[IU]32": "salu-float",
    r"S_(ADD|SUB|MUL)_U64|S_(BUFFER_)?LOAD_(DWORDX3|[IU]8|[IU]16)_\w+": "gfx12-insts",
    r"S_(BUFFER_)?STORE_\w+": "scalar-stores",
    r"SCRATCH_\w+_ST": "gfx940-insts gfx10-3-insts",
    r"SCRATCH_\w+_SVS": "gfx940-insts gfx11-insts",
}
# Opcodes that a processor encodes and gets wrong, by LLVM's name for the erratum.
_ERRATA = {
    "S_INST_PREFETCH": "inst-fwd-prefetch-bug",
    "V_CVT_F32_FP8_e32": "cvt-fp8-vop1-bug",
    "V_CVT_F32_BF8_e32": "cvt-fp8-vop1-bug",
}
_REVIEWED = 22  # later releases give these opcodes to more processors, and rename features
_IMAGE_GENERATION = re.compile(r"_gfx(1\d)")

# The generations that have each register, by how its name starts (AMDGPUOperandSyntax).
_GENERATIONS = {
    "$sgpr_null": range(10, 16),
    "$flat_scr": range(10),
    "$xnack_mask": range(10),
    "$tba": range(9),
    "$tma": range(9),
    "$src_shared_": range(9, 16),
    "$src_private_": range(9, 16),
    "$src_pops_": range(9, 11),
    "$src_vccz": range(11),
    "$src_execz": range(11),
    "$lds_direct": range(11),
}


def lacks_opcode(target: Target, name: str, family: str) -> bool:
    """Each image opcode is an encoding of one generation, which from gfx10 on it names."""
    if name.startswith("IMAGE_"):
        named = _IMAGE_GENERATION.search(name)
        return int(named[1]) != target.generation if named else target.generation >= 10
    if family == "V_MUL_LEGACY_F32" and target.generation == 9 and target.has("gfx90a-insts"):
        return not name.endswith("_e64")  # V_FMAC_F64 has taken its short opcode
    if name in _ERRATA:
        return target.has(_ERRATA[name])
    return target.llvm <= _REVIEWED and any(
        re.fullmatch(pattern, family) and not any(map(target.has, features.split()))
        for pattern, features in _NEEDS.items()
    )


def lacks_register(target: Target, name: str) -> bool:
    if name.startswith("$src_flat_scratch_base"):
        return not target.has("gfx1250-insts")
    if name.startswith("$src_private_") and target.has("globally-addressable-scratch"):
        return True
    numbered = registers.family(name)
    if numbered is None:
        return any(
            name.startswith(start) and target.generation not in generations
            for start, generations in _GENERATIONS.items()
        )
    kind, first = numbered[0][:4], numbered[1]
    if kind == "agpr":
        return not target.has("mai-insts")
    if kind == "vgpr":
        return first + len(registers.units(name)) > 256 and not target.has("gfx1250-insts")
    return kind == "sgpr" and first >= 102 and target.generation < 10
