"""The opcodes that generated code draws from.

LLVM's encoding map knows families only, so `name:feature` says what else a processor needs, and
`name:!feature` what it must lack.
"""

from __future__ import annotations

from functools import cache

from verifier.target.subtarget import Target

INTEGER = """V_AND_B32 V_OR_B32 V_XOR_B32 V_XNOR_B32:dl-insts V_ADD_U32 V_SUB_U32 V_SUBREV_U32
V_ADD_CO_U32 V_SUB_CO_U32 V_SUBREV_CO_U32 V_ADDC_U32 V_SUBB_U32 V_SUBBREV_U32 V_LSHLREV_B32
V_LSHRREV_B32 V_ASHRREV_I32 V_MIN_U32 V_MAX_U32 V_MIN_I32 V_MAX_I32 V_MUL_U32_U24 V_MUL_I32_I24
V_MUL_HI_U32_U24 V_MUL_HI_I32_I24 V_CNDMASK_B32 V_CNDMASK_B32 V_NOT_B32 V_BFREV_B32 V_FFBH_U32
V_FFBL_B32 V_MOV_B32"""
FLOAT = """V_ADD_F32 V_SUB_F32 V_SUBREV_F32 V_MUL_F32 V_MIN_F32 V_MAX_F32 V_FMAC_F32:dl-insts
V_MAC_F32:mad-mac-f32-insts V_FLOOR_F32 V_TRUNC_F32 V_CVT_F32_U32 V_CVT_F32_I32 V_CVT_U32_F32
V_CVT_I32_F32 V_CVT_F32_UBYTE0 V_CVT_F32_UBYTE1 V_CVT_F32_F16 V_CVT_F16_F32 V_LDEXP_F32"""
SHORT = """V_ADD_U16 V_SUB_U16 V_SUBREV_U16 V_MUL_LO_U16 V_LSHLREV_B16 V_LSHRREV_B16 V_ASHRREV_I16
V_MIN_U16 V_MAX_I16 V_MIN_I16 V_ADD_F16 V_SUB_F16 V_MUL_F16 V_MAX_F16 V_MAC_F16 V_FMAC_F16
V_CVT_F16_U16 V_CVT_I16_F16 V_LDEXP_F16 V_FMA_F16_gfx9 V_MAD_U16_gfx9 V_MAD_I16_gfx9
V_PACK_B32_F16 V_CNDMASK_B16 V_AND_B16"""
THREE = """V_FMA_F32 V_MAD_F32:mad-mac-f32-insts V_MAD_U32_U24 V_MAD_I32_I24 V_BFE_U32 V_BFE_I32
V_BFI_B32 V_ALIGNBIT_B32 V_PERM_B32 V_ADD3_U32 V_LSHL_ADD_U32 V_LSHL_OR_B32 V_AND_OR_B32 V_OR3_B32
V_MED3_I32 V_MAX3_U32 V_MUL_LO_U32 V_MUL_HI_U32 V_BCNT_U32_B32 V_BFM_B32 V_ADD_I32 V_SUB_I32"""
PACKED = """V_PK_ADD_U16 V_PK_SUB_U16 V_PK_ADD_I16 V_PK_SUB_I16 V_PK_MUL_LO_U16 V_PK_MAX_I16
V_PK_MIN_U16 V_PK_LSHLREV_B16 V_PK_ASHRREV_I16 V_PK_MAD_U16 V_PK_ADD_F16 V_PK_MUL_F16 V_PK_FMA_F16
V_FMA_MIX_F32:fma-mix-insts V_MAD_MIX_F32:mad-mix-insts"""
PACKED_WORDS = """V_PK_ADD_F32:packed-fp32-ops V_PK_MUL_F32:packed-fp32-ops
V_PK_FMA_F32:packed-fp32-ops"""
WIDE = f"""V_ADD_F64:!gfx12 V_MUL_F64:!gfx12 V_ADD_F64_pseudo:gfx12 V_FMA_F64
V_FMAC_F64:fmacf64-inst
V_LSHLREV_B64:!gfx12 V_LSHRREV_B64 V_ASHRREV_I64 V_MAD_U64_U32:!gfx11-insts
V_MAD_I64_I32:!gfx11-insts V_LSHL_ADD_U64:gfx940-insts V_CVT_F32_F64 V_CVT_F64_I32 V_FLOOR_F64
V_CMP_LT_U64 V_CMP_GT_I64 V_CMP_EQ_U64 V_CMP_LT_F64 V_PK_MOV_B32:gfx90a-insts {PACKED_WORDS}"""
COMPARE = """V_CMP_EQ_U32 V_CMP_NE_U32 V_CMP_LT_U32 V_CMP_GE_U32 V_CMP_GT_I32 V_CMP_LE_I32
V_CMP_LT_F32 V_CMP_NGE_F32 V_CMP_CLASS_F32 V_CMP_LT_U16 V_CMP_GT_I16 V_CMP_LT_F16"""
MULTIPLY_ADD = """V_FMA_F32 V_FMAC_F32:dl-insts V_MAD_F32:mad-mac-f32-insts
V_MAC_F32:mad-mac-f32-insts V_FMAC_F16 V_MAC_F16 V_FMA_F16_gfx9
V_FMAC_F64:fmacf64-inst V_FMA_F64"""
TWO = f"{INTEGER} {INTEGER} {FLOAT} {SHORT} {COMPARE}"
# Those whose result is not also a source.
SEPARATE = " ".join(name for name in TWO.split() if "MAC" not in name)
VECTOR = f"{TWO} {THREE} {PACKED} {WIDE}"

LOGIC = """S_AND_B32 S_OR_B32 S_XOR_B32 S_ANDN2_B32 S_ORN2_B32 S_NAND_B32 S_NOR_B32 S_XNOR_B32
S_NOT_B32 S_LSHL_B32 S_LSHR_B32 S_ASHR_I32"""
LOGIC_WIDE = """S_AND_B64 S_OR_B64 S_XOR_B64 S_ANDN2_B64 S_ORN2_B64 S_NAND_B64 S_NOR_B64 S_XNOR_B64
S_NOT_B64 S_LSHL_B64 S_LSHR_B64 S_ASHR_I64 S_BCNT1_I32_B64 S_FLBIT_I32_B64 S_FF1_I32_B64
S_MUL_U64:gfx12"""
ARITHMETIC = """S_ADD_I32 S_SUB_I32 S_MUL_I32 S_MUL_HI_U32:gfx9-insts S_MUL_HI_I32:gfx9-insts
S_MIN_I32 S_MIN_U32 S_MAX_I32 S_MAX_U32 S_ABS_I32 S_ABSDIFF_I32 S_BCNT1_I32_B32 S_BREV_B32
S_FLBIT_I32_B32 S_FLBIT_I32 S_FF1_I32_B32 S_SEXT_I32_I8 S_SEXT_I32_I16 S_PACK_LL_B32_B16:gfx9-insts
S_PACK_LH_B32_B16:gfx9-insts S_PACK_HH_B32_B16:gfx9-insts S_PACK_HL_B32_B16:gfx11-insts"""
SCALAR_FLOAT = """S_ADD_F32 S_SUB_F32 S_MUL_F32 S_FMAC_F32 S_CVT_F32_I32 S_CVT_U32_F32 S_FLOOR_F32
S_ADD_F16 S_MUL_F16 S_CVT_F32_F16 S_CVT_HI_F32_F16 S_CVT_F16_F32"""
# Instruction selection makes these only where the operands are known to stay scalar.
SCALAR_ONLY = """S_ADD_U32 S_SUB_U32 S_ADDC_U32 S_SUBB_U32 S_BFE_U32 S_BFE_I32 S_BFE_U64 S_BFM_B32
S_BCNT0_I32_B32 S_QUADMASK_B32 S_WQM_B32 S_LSHL2_ADD_U32:gfx9-insts S_BREV_B64 S_BITSET1_B32"""
SELECTED = f"{LOGIC} {LOGIC_WIDE} {ARITHMETIC} {SCALAR_FLOAT}"
SCALAR = f"{LOGIC} {SELECTED} {SCALAR_ONLY}"
SCALAR_COMPARE = """S_CMP_EQ_U32 S_CMP_LG_U32 S_CMP_EQ_I32 S_CMP_LG_I32 S_CMP_LT_U32 S_CMP_GE_U32
S_CMP_GT_U32 S_CMP_LE_U32 S_CMP_LT_I32 S_CMP_GE_I32 S_CMP_GT_I32 S_CMP_LE_I32 S_CMP_EQ_U64
S_CMP_LG_U64"""


@cache
def available(names: str, target: Target, encoding: str = "_e64") -> tuple[str, ...]:
    """Those of `names` that the target has in this encoding, as its compiler spells them."""
    found = []
    for entry in names.split():
        stem, _, feature = entry.partition(":")
        if feature and target.has(feature.lstrip("!")) == feature.startswith("!"):
            continue
        halves = "_t16" if target.has("real-true16") else "_fake16"
        spellings = [stem + halves + encoding] * target.has("true16") + [stem + encoding]
        spellings += [stem] * (encoding == "_e64")
        name = next((name for name in spellings if target.opcode(name)), None)
        if name and target.encodable(name) is not False and _supported(name, target):
            found.append(name)
    return tuple(found)


def _supported(name: str, target: Target) -> bool:
    return name not in SCALAR_FLOAT.split() or target.has("salu-float")
