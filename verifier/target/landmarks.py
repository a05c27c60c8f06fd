"""Well-known opcodes that give away the values of the AMDGPU back end's private enums.

An install of LLVM has no header for operand names, operand types or TSFlags, and their values move
between releases. A landmark that a release lacks is skipped, so these lists span all of them.
"""

from __future__ import annotations

# An opcode and the names of its operands, `_` for one that is left to other lines. A line counts
# only where the opcode has exactly that many operands.
OPERAND_NAMES = """
V_FMA_F32_e64 vdst src0_modifiers src0 src1_modifiers src1 src2_modifiers src2 clamp omod
V_ADD_CO_U32_e64 vdst sdst src0 src1 clamp
S_AND_B32 sdst src0 src1
S_BITSET0_B32 sdst src0 sdst_in
S_MOVK_I32 sdst simm16
V_MADAK_F32 vdst src0 src1 imm
V_PK_ADD_F16 vdst _ src0 _ src1 clamp op_sel op_sel_hi neg_lo neg_hi
V_OR_B32_sdwa vdst _ src0 _ src1 clamp dst_sel dst_unused src0_sel src1_sel
V_MOV_B32_dpp vdst old src0 dpp_ctrl row_mask bank_mask bound_ctrl
V_MOV_B32_dpp8_gfx10 vdst old src0 dpp8 fi
V_WRITELANE_B32 vdst src0 src1 vdst_in
V_SWAP_B32 vdst vdst1 src0 src1
V_PERMLANE16_SWAP_B32_e32 vdst src0_out vdst_in src0
V_BITOP3_B32_e64 vdst src0 src1 src2 bitop3
V_CVT_SR_FP8_F32_gfx12_e64 vdst _ src0 _ src1 vdst_in byte_sel
V_CVT_F16_BF8_e64 vdst _ src0 byte_sel op_sel
V_CVT_SCALE_PK8_F16_BF8_e64 vdst src0 src1 scale_sel
V_MFMA_F32_4X4X1F32_e64 vdst src0 src1 src2 cbsz abid blgp
V_MFMA_SCALE_F32_32X32X64_F8F6F4_f4_f4_e64 vdst src0 src1 src2 cbsz blgp scale_src0 scale_src1 _ _
V_SWMMAC_F16_16X16X32_F16_w32_twoaddr vdst _ src0 _ src1 srcTiedDef src2 index_key_16bit _ _
V_SWMMAC_F16_16X16X32_F16_w64_twoaddr vdst _ src0 _ src1 srcTiedDef src2 index_key_8bit _ _
V_INTERP_P1LL_F16 vdst _ src0 attr attrchan high clamp omod
V_INTERP_P2_F32_inreg vdst _ src0 _ src1 _ src2 clamp waitexp
LDS_PARAM_LOAD vdst attr attrchan waitvdst
DS_PARAM_LOAD vdst attr attrchan waitvdst waitvsrc
S_LOAD_DWORD_IMM sdst sbase offset cpol
S_LOAD_DWORD_SGPR sdst sbase soffset cpol
S_STORE_DWORD_IMM sdata sbase offset cpol
GLOBAL_LOAD_DWORD_SADDR vdst saddr vaddr offset cpol
GLOBAL_STORE_DWORD vaddr vdata offset cpol
BUFFER_LOAD_DWORD_OFFEN vdata vaddr srsrc soffset offset cpol swz
BUFFER_LOAD_DWORD_OFFEN vdata vaddr srsrc soffset offset cpol tfe swz
BUFFER_ATOMIC_ADD_OFFEN_RTN vdata vdata_in vaddr srsrc soffset offset cpol
TBUFFER_LOAD_FORMAT_X_OFFEN vdata vaddr srsrc soffset offset format cpol swz
TBUFFER_LOAD_FORMAT_X_OFFEN vdata vaddr srsrc soffset offset format cpol tfe swz
DS_WRITE2_B32 addr data0 data1 offset0 offset1 gds
DS_READ_B32 vdst addr offset gds
EXP tgt src0 src1 src2 src3 vm compr en
SI_SPILL_S32_SAVE data addr
SI_INDIRECT_DST_V2 vdst src idx offset val
SI_BLOCK_SPILL_V1024_SAVE vdata vaddr soffset offset mask
IMAGE_SAMPLE_V1_V1 vdata vaddr srsrc ssamp dmask unorm cpol r128 tfe lwe da d16
IMAGE_LOAD_V1_V1_gfx10 vdata vaddr0 srsrc dmask dim unorm cpol r128 a16 tfe lwe d16
IMAGE_SAMPLE_V1_V1_gfx12 vdata vaddr0 rsrc samp dmask dim unorm cpol r128 a16 tfe lwe d16
V_DUAL_FMAC_F32_e32_X_FMAC_F32_e32_gfx11 vdstX vdstY src0X vsrc1X src2X src0Y vsrc1Y src2Y
V_DUAL_FMAC_F32_e32_X_FMAC_F32_e32 vdstX vdstY src0X vsrc1X src2X src0Y vsrc1Y src2Y
V_DUAL_FMAAK_F32_X_FMAMK_F32_gfx11 vdstX vdstY src0X vsrc1X immX src0Y imm vsrc1Y
V_DUAL_FMAAK_F32_X_FMAMK_F32 vdstX vdstY src0X vsrc1X immX src0Y imm vsrc1Y
SI_CALL dst src0 callee
SI_TCRETURN src0 callee fpdiff
"""
OPERAND_NAMES += (
    "IMAGE_SAMPLE_C_D_CL_O_V1_V12_nsa_gfx10 vdata "
    + " ".join(f"vaddr{number}" for number in range(12))
    + " srsrc ssamp dmask dim unorm cpol r128 a16 tfe lwe d16\n"
)

# A type and operands that have it, which must agree. Where a release does not tell two of these
# types apart, the earlier line names the value.
OPERAND_TYPES = """
REG_IMM_INT32 S_OR_B32:1 V_AND_B32_e32:1
REG_IMM_INT64 S_OR_B64:1 S_MOV_B64:1
REG_IMM_FP32 V_ADD_F32_e32:1 V_RCP_F32_e32:1
REG_IMM_FP64 V_CEIL_F64_e32:1 V_RCP_F64_e32:1
REG_IMM_FP16 V_ADD_F16_e32:1 V_RCP_F16_e32:1
REG_IMM_INT16 V_ADD_U16_e32:1 V_MAX_I16_e32:1
REG_IMM_BF16 V_COS_BF16_e32:1 V_DOT2_BF16_BF16_e64:6
REG_IMM_V2FP16 V_PK_ADD_F16:2 V_PK_MUL_F16:2
REG_IMM_V2INT16 V_PK_ADD_I16:2 V_PK_MAX_U16:2
REG_IMM_V2BF16 V_DOT2_BF16_BF16_e64:2
REG_IMM_V2FP32 V_PK_ADD_F32:2 V_PK_MUL_F32:2
REG_IMM_V2INT32 V_PK_MOV_B32:2
REG_IMM_V2FP16_SPLAT V_PK_FMAC_F16_e32:1
REG_IMM_NOINLINE_V2FP16 V_CVT_PK_BF8_F16_gfx1250_e64:2
REG_IMM_FP32_DEFERRED V_MADMK_F32:1
REG_IMM_FP16_DEFERRED V_MADAK_F16:1
REG_INLINE_C_INT32 V_OR_B32_sdwa:2 BUFFER_LOAD_DWORD_OFFSET:2
REG_INLINE_C_INT64 S_CBRANCH_G_FORK:0
REG_INLINE_C_INT16 V_ADD_U16_sdwa:2
REG_INLINE_C_FP32 V_ADD_F32_sdwa:2
REG_INLINE_C_FP16 V_ADD_F16_sdwa:2
REG_INLINE_C_FP64 V_MFMA_F64_4X4X4F64_vgprcd_e64:3
REG_INLINE_C_BF16 V_FMA_MIXHI_BF16:2 V_DOT2_BF16_BF16_e64_dpp:7
REG_INLINE_C_V2FP16 V_DOT2_F32_F16_dpp:5
REG_INLINE_C_V2BF16 V_DOT2_F32_BF16_dpp:5
REG_INLINE_AC_INT32 V_MFMA_I32_4X4X4I8_e64:3
REG_INLINE_AC_FP32 V_MFMA_F32_4X4X1F32_e64:3
REG_INLINE_AC_FP64 V_MFMA_F64_4X4X4F64_e64:3
INLINE_C_AV64_PSEUDO AV_MOV_B64_IMM_PSEUDO:1
INLINE_SPLIT_BARRIER_INT32 S_BARRIER_SIGNAL_IMM:0
KIMM32 V_MADAK_F32:3 V_FMAMK_F32:2
KIMM16 V_MADAK_F16:3 V_FMAMK_F16:2
KIMM64 V_FMAAK_F64:3
INPUT_MODS V_ADD_F32_e64:1 V_PK_ADD_F16:1
SDWA_VOPC_DST V_CMP_EQ_U32_sdwa:0
"""

# A flag, opcodes that have it and, after `!`, opcodes that do not. It is named if exactly one bit
# fits.
FLAGS = """
SALU S_MOV_B32 S_ADD_U32 S_NOP ! V_MOV_B32_e32
VALU V_MOV_B32_e32 V_ADD_F32_e64 ! S_MOV_B32
SOP1 S_MOV_B32 ! S_ADD_U32
SOP2 S_ADD_U32 ! S_MOV_B32
SOPC S_CMP_EQ_U32 ! S_MOV_B32
SOPK S_MOVK_I32 ! S_MOV_B32 S_NOP
SOPP S_NOP S_BRANCH ! S_MOV_B32 S_MOVK_I32 WAVE_BARRIER
VOP1 V_MOV_B32_e32 ! V_AND_B32_e32
VOP2 V_AND_B32_e32 ! V_MOV_B32_e32
VOPC V_CMP_EQ_U32_e32 ! V_MOV_B32_e32
VOP3 V_AND_B32_e64 ! V_MOV_B32_e32
VOP3P V_PK_ADD_F16 V_PK_ADD_U16 V_FMA_MIX_F32 ! V_ADD_F32_e64 V_ADD_I16_e64
VINTRP V_INTERP_P1_F32 ! V_MOV_B32_e32
SDWA V_MOV_B32_sdwa ! V_MOV_B32_e32 V_ADD_U32_e64
DPP V_MOV_B32_dpp ! V_MOV_B32_e32
TRANS V_RCP_F32_e32 ! V_MOV_B32_e32
MUBUF BUFFER_LOAD_DWORD_OFFEN ! TBUFFER_LOAD_FORMAT_X_OFFEN GLOBAL_LOAD_DWORD
MTBUF TBUFFER_LOAD_FORMAT_X_OFFEN ! BUFFER_LOAD_DWORD_OFFEN
SMRD S_LOAD_DWORD_IMM ! DS_READ_B32 S_MOV_B32
MIMG IMAGE_LOAD_V1_V1 ! BUFFER_LOAD_DWORD_OFFEN
VIMAGE IMAGE_LOAD_V1_V1_gfx12 ! IMAGE_LOAD_V1_V1
VSAMPLE IMAGE_SAMPLE_LZ_V1_V1_gfx12 ! IMAGE_SAMPLE_LZ_V1_V1
EXP EXP ! BUFFER_STORE_DWORD_OFFEN IMAGE_STORE_V1_V1 TBUFFER_STORE_FORMAT_X_OFFEN_exact
FLAT FLAT_LOAD_DWORD GLOBAL_LOAD_DWORD ! BUFFER_LOAD_DWORD_OFFEN DS_READ_B32
DS DS_READ_B32 ! S_LOAD_DWORD_IMM S_NOP FLAT_LOAD_DWORD
Spill SI_SPILL_V32_SAVE SI_SPILL_S32_SAVE ! V_MOV_B32_e32 S_MOV_B32
VGPRSpill SI_SPILL_V32_SAVE ! SI_SPILL_S32_SAVE V_MOV_B32_e32 BUFFER_STORE_DWORD_OFFEN
SGPRSpill SI_SPILL_S32_SAVE ! SI_SPILL_V32_SAVE S_MOV_B32
LDSDIR LDS_PARAM_LOAD ! V_MOV_B32_e32 EXP DS_READ_B32
VINTERP V_INTERP_P2_F32_inreg ! V_ADD_F32_e64 V_ADD_I16_e64
VM_CNT GLOBAL_LOAD_DWORD BUFFER_LOAD_DWORD_OFFEN IMAGE_LOAD_V1_V1 ! DS_READ_B32
EXP_CNT EXP BUFFER_LOAD_DWORD_OFFEN ! DS_READ_B32
LGKM_CNT DS_READ_B32 S_LOAD_DWORD_IMM FLAT_LOAD_DWORD ! GLOBAL_LOAD_DWORD
WQM IMAGE_SAMPLE_V1_V1 ! IMAGE_SAMPLE_LZ_V1_V1
DisableWQM EXP BUFFER_STORE_DWORD_OFFEN_exact IMAGE_STORE_V1_V1 ! BUFFER_LOAD_DWORD_OFFEN
Gather4 IMAGE_GATHER4_LZ_V4_V1 ! IMAGE_SAMPLE_LZ_V1_V1
SCALAR_STORE S_STORE_DWORD_IMM ! S_LOAD_DWORD_IMM BUFFER_STORE_DWORD_OFFEN
VOP3_OPSEL V_ADD_I16_e64 ! V_ADD_U32_e64 V_ADD_F32_e64
FPClamp V_ADD_F32_e64 V_PK_ADD_F16 ! V_ADD_U32_e64 V_PK_ADD_U16
IntClamp V_ADD_U32_e64 V_PK_ADD_U16 ! V_ADD_F32_e64 V_PK_ADD_F16
ClampLo V_ADD_F32_e64 V_ADD_U32_e64 ! V_AND_B32_e64
ClampHi V_PK_ADD_F16 V_FMA_MIXHI_F16 ! V_FMA_MIXLO_F16
IsPacked V_PK_ADD_F16 V_PK_MOV_B32 ! V_FMA_MIXHI_F16 V_ADD_F32_e64
D16Buf BUFFER_LOAD_FORMAT_D16_X_OFFEN ! BUFFER_LOAD_FORMAT_X_OFFEN DS_READ_U8_D16
FlatGlobal GLOBAL_LOAD_DWORD ! FLAT_LOAD_DWORD SCRATCH_LOAD_DWORD
FlatScratch SCRATCH_LOAD_DWORD ! FLAT_LOAD_DWORD GLOBAL_LOAD_DWORD
FPDPRounding V_ADD_F16_e32 V_ADD_F64_e64 ! V_ADD_F32_e32 V_ADD_F32_e64
FPAtomic GLOBAL_ATOMIC_ADD_F32 ! GLOBAL_ATOMIC_ADD
IsMAI V_MFMA_F32_4X4X1F32_e64 V_ACCVGPR_READ_B32_e64 ! V_PK_ADD_F16
IsDOT V_DOT4_I32_I8 V_DOT2C_F32_F16_e32 ! V_PK_ADD_F16 V_PK_ADD_U16
IsWMMA V_WMMA_F32_16X16X16_F16_twoaddr_w32 ! V_PK_ADD_F16 V_MFMA_F32_4X4X1F32_e64
IsSWMMAC V_SWMMAC_F16_16X16X32_F16_w32_twoaddr ! V_PK_ADD_F16 V_WMMA_F32_16X16X16_F16_twoaddr_w32
IsAtomicNoRet GLOBAL_ATOMIC_ADD DS_ADD_U32 ! GLOBAL_ATOMIC_ADD_RTN
IsAtomicRet GLOBAL_ATOMIC_ADD_RTN DS_ADD_RTN_U32 ! GLOBAL_ATOMIC_ADD
TiedSourceNotRead DS_READ_U8_D16 ! DS_READ_U8
IsNeverUniform V_MBCNT_HI_U32_B32_e64 ! V_AND_B32_e64
GWS DS_GWS_INIT ! DS_WRITE_B32
"""
