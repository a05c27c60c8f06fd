"""Each hazard with a case that breaks it and a twin that does not. Numbers are the manuals'."""

import re
from dataclasses import replace

import pytest

from verifier.errors import InputError
from verifier.legality import hazards
from verifier.legality.hazards import table
from verifier.mir.printer import format_body
from verifier.mir.reader import parse_text
from verifier.target.select import target_for

SHORT = re.compile(r"([vsa])(\d+)(?::(\d+))?")
NAMES = {
    "mov": "V_MOV_B32_e32",
    "add": "V_ADD_F32_e64",
    "rcp": "V_RCP_F32_e32",
    "smov": "S_MOV_B32",
    "cmp": "V_CMP_EQ_U32_e64",
    "select": "V_CNDMASK_B32_e64",
    "readlane": "V_READLANE_B32",
    "dpp": "V_MOV_B32_dpp",
    "load": "BUFFER_LOAD_DWORD_OFFEN",
    "store4": "BUFFER_STORE_DWORDX4_OFFEN",
    "sload": "S_LOAD_DWORD_IMM",
    "lds": "DS_READ_B32_gfx9",
    "aread": "V_ACCVGPR_READ_B32_e64",
    "awrite": "V_ACCVGPR_WRITE_B32_e64",
    "xdl2": "V_MFMA_F32_4X4X4F16_e64",
    "xdl16": "V_MFMA_F32_32X32X4F16_e64",
    "f16": "V_MFMA_F32_16X16X16F16_e64",
    "sgemm8": "V_MFMA_F32_16X16X4F32_e64",
    "dgemm4": "V_MFMA_F64_4X4X4F64_e64",
    "dgemm16": "V_MFMA_F64_16X16X4F64_e64",
    "dot": "V_DOT2_F32_F16",
    "wmma": "V_WMMA_F32_16X16X16_F16_twoaddr_w32",
    "depctr": "S_WAITCNT_DEPCTR",
}
SA_SDST, VA_VCC, VA_SDST, VM_VSRC, VA_VDST = (
    f"depctr simm16={value}" for value in (0xFFFE, 0xFFFD, 0xF1FF, 0xFFE3, 0x0FFF)
)
CMPX, CMPX10 = "V_CMPX_EQ_U32_e32", "V_CMPX_EQ_U32_nosdst_e32"
WAVE64 = "+wavefrontsize64"


def spelled(word):
    if not (match := SHORT.fullmatch(word)):
        return word
    numbers = range(int(match[2]), int(match[3] or match[2]) + 1)
    return "$" + "_".join(f"{match[1]}gpr{number}" for number in numbers)


def line_of(text, target):
    """`mov vdst=v0 src0=s1`. Operands that are not given are 0 or registers that no case uses."""
    name, *words = text.split()
    if not all("=" in word[1:] for word in words) or name.endswith((":", "}")):
        return text
    opcode = target.opcode(NAMES.get(name, name))
    given = dict(word.split("=") for word in words)
    operands = []
    for index, slot in enumerate(opcode.operands):
        kind, default = target.register_class(slot.register_class or ""), "0"
        if kind and slot.name != "soffset":
            bank = next(bank for bank in ("vgpr", "agpr", "sgpr") if bank in kind.banks)[0]
            first = (96 if bank == "s" else 200) - 32 * (index < opcode.defs)
            default = f"{bank}{first}:{first + max(kind.bits // 32, 1) - 1}"
        operands.append(spelled(given.pop(slot.name, default)))
    assert not given, text
    operands += [f"implicit-def {register}" for register in opcode.implicit_defs]
    operands += [f"implicit {register}" for register in opcode.implicit_uses]
    results, sources = ", ".join(operands[: opcode.defs]), ", ".join(operands[opcode.defs :])
    return f"{results}{' = ' * bool(results)}{opcode.name} {sources}"


def program(processor, text, llvm=22, head=None):
    mcpu, _, mattr = processor.partition(" ")
    target = target_for(None, mcpu, mattr or None, llvm)
    lines = [line_of(line.strip(), target) for line in text.split(";") if line.strip()]
    body = "".join(f"{'  ' if line.endswith(':') else '    '}{line}\n" for line in lines)
    module = f"--- |\n  define {head} {{ unreachable }}\n...\n" if head else ""
    (function,) = parse_text(f"{module}---\nname: f\nbody: |\n  bb.0:\n{body}...\n")
    return function, target


def rules(*arguments, search=hazards.violations, **options):
    return [violation.rule for violation in search(*program(*arguments, **options))]


def nops(count):
    return "".join(f"S_NOP {min(left, 8) - 1};" for left in range(count, 0, -8))


# The processor, the wait states, and the instructions on either side of them.
WAIT_STATES = {
    "setreg-then-getreg": [
        ("gfx803", 2, "S_SETREG_B32 simm16=1", "S_GETREG_B32 simm16=2049"),
        ("gfx900", 2, "S_SETVSKIP", "S_GETREG_B32 simm16=1"),
    ],
    "setreg-then-setreg": [("gfx900", 2, "S_SETREG_B32 simm16=1", "S_SETREG_IMM32_B32 simm16=1")],
    "vskip-then-vector": [("gfx900", 2, f"S_SETREG_B32 simm16={28 << 6 | 1}", "mov")],
    "trap-status-then-return": [("gfx900", 1, "S_SETREG_B32 simm16=3", "S_RFE_B64")],
    "valu-mask-then-zero-flag": [
        ("gfx900", 5, "cmp sdst=$vcc", "mov src0=$src_vccz"),
        ("gfx900", 5, CMPX, "mov src0=$src_execz"),
    ],
    "valu-sgpr-then-lane-select": [("gfx900", 4, "cmp sdst=s0:1", "readlane src1=s1")],
    "valu-vcc-then-div-fmas": [
        ("gfx803", 4, "V_DIV_SCALE_F32_e64 sdst=$vcc", "V_DIV_FMAS_F32_e64")
    ],
    "wide-store-data-overwritten": [
        ("gfx900", 1, "store4 vdata=v0:3", "mov vdst=v3"),
        ("gfx900", 1, "GLOBAL_ATOMIC_CMPSWAP_X2 vdata=v0:3", "mov vdst=v0"),
        ("gfx942", 2, "store4 vdata=a0:3", "awrite vdst=a0"),
        ("gfx950", 1, "store4 vdata=v0:3 soffset=s0", "mov vdst=v3"),
    ],
    "valu-sgpr-then-vmem": [
        ("gfx900", 5, "readlane vdst=s2", "load srsrc=s0:3"),
        ("gfx942", 5, "readlane vdst=$m0", "GLOBAL_LOAD_LDS_DWORD"),
    ],
    "salu-m0-then-message": [
        ("gfx803", 1, "smov sdst=$m0", "S_SENDMSG"),
        ("gfx900", 1, "smov sdst=$m0", "DS_WRITE_B32 gds=1"),
    ],
    "salu-m0-then-lds-address": [
        ("gfx900", 1, "smov sdst=$m0", "DS_READ_ADDTID_B32"),
        ("gfx942", 1, "smov sdst=$m0", "GLOBAL_LOAD_LDS_DWORD"),
    ],
    "salu-m0-then-movrel": [("gfx900", 1, "smov sdst=$m0", "S_MOVRELS_B32")],
    "valu-vgpr-then-dpp": [("gfx90a", 2, "mov vdst=v1", "dpp src0=v1")],
    "valu-exec-then-dpp": [("gfx900", 5, CMPX, "dpp")],
    "valu-sgpr-then-valu": [
        ("gfx942", 2, "readlane vdst=s0", "mov src0=s0"),
        ("gfx950", 2, "cmp sdst=$vcc", "V_CNDMASK_B32_e32"),
        ("gfx942", 2, CMPX, "mov src0=$exec_lo"),
    ],
    "valu-exec-then-lane-access": [("gfx942", 4, CMPX, "V_READFIRSTLANE_B32")],
    "valu-vgpr-then-readlane": [("gfx942", 1, "mov vdst=v0", "readlane src0=v0")],
    "shifted-result-then-valu": [
        ("gfx942", 1, "V_ADD_F16_sdwa vdst=v0 dst_sel=5", "mov src0=v0"),
        ("gfx942", 1, "V_MAD_F16_gfx9_e64 vdst=v0 src0_modifiers=8", "V_MAD_F16_gfx9_e64 vdst=v0"),
        ("gfx942", 1, "V_CVT_SR_FP8_F32_e64 vdst=v0 src2_modifiers=4", "mov src0=v0"),
        ("gfx950", 1, "V_CVT_SCALEF32_PK_FP4_F32_e64 vdst=v0 src2_modifiers=4", "mov src0=v0"),
        ("gfx950", 1, "V_CVT_SCALEF32_SR_PK_FP4_F32_e64 vdst=v0", "mov src0=v0"),
    ],
    "transcendental-then-valu": [("gfx942", 1, "rcp vdst=v0", "mov src0=v0")],
    "valu-then-permlane-swap": [
        ("gfx950", 4, CMPX, "V_PERMLANE16_SWAP_B32_e32"),
        ("gfx950", 2, "mov vdst=v0", "V_PERMLANE32_SWAP_B32_e32 vdst_in=v0"),
    ],
    "valu-vgpr-then-mfma": [
        ("gfx908", 2, "mov vdst=v0", "awrite src0=v0"),
        ("gfx90a", 2, "awrite vdst=a1", "xdl2 src2=a0:3"),
    ],
    "valu-exec-then-mfma": [("gfx908", 4, CMPX, "awrite"), ("gfx942", 4, CMPX, "xdl2")],
    "dot-result-used": [
        ("gfx90a", 3, "dot vdst=v0", "dot src0=v0"),
        ("gfx90a", 3, "dot vdst=v0", "V_DOT4_U32_U8 src2=v0"),
        ("gfx942", 3, "dot vdst=v0", "mov vdst=v0"),
        ("gfx942", 3, "dot vdst=v0", "sgemm8 src0=v0"),
    ],
    "mfma-result-then-factor": [
        ("gfx908", 4, "xdl16 vdst=a0:31", "sgemm8 src0=a0"),
        ("gfx90a", 11, "f16 vdst=a0:3", "sgemm8 src1=a0"),
        ("gfx942", 7, "f16 vdst=v0:3", "V_SMFMAC_F32_16X16X32_F16_e64 idx=v0"),
        ("gfx942", 10, "sgemm8 vdst=a0:3", "sgemm8 src0=a0"),
        ("gfx950", 19, "dgemm16 vdst=a0:7", "sgemm8 src0=a0"),
    ],
    "mfma-result-then-accumulator": [
        ("gfx908", 2, "xdl16 vdst=a0:31", "xdl2 src2=a0:3"),
        ("gfx90a", 16, "xdl16 vdst=a0:31", "xdl2 src2=a0:3"),
        ("gfx90a", 17, "xdl16 vdst=a0:31", "dgemm4 src2=a0:1"),
        ("gfx90a", 9, "dgemm16 vdst=a0:7", "dgemm4 src2=a0:1"),
        ("gfx942", 5, "f16 vdst=a0:3", "f16 src2=a2:5"),
        ("gfx942", 5, "f16 vdst=a0:3", "sgemm8 src2=a0:3"),
        ("gfx942", 8, "sgemm8 vdst=a0:3", "sgemm8 src2=a2:5"),
        ("gfx950", 4, "xdl2 vdst=a0:3", "xdl2 src2=a2:5"),
        ("gfx950", 3, "xdl2 vdst=a0:3", "sgemm8 src2=a2:5"),
        ("gfx950", 17, "dgemm16 vdst=a0:7", "sgemm8 src2=a0:3"),
    ],
    "short-mfma-chained": [
        ("gfx90a", 4, "dgemm4 vdst=a0:1", "dgemm4 src2=a0:1"),
        ("gfx942", 2, "xdl2 vdst=a0:3", "xdl2 src2=a0:3"),
    ],
    "mfma-chain-changes-opcode": [
        ("gfx950", 5, "V_MFMA_F32_16X16X32_F16_e64 vdst=a0:3", "f16 src2=a0:3")
    ],
    "mfma-result-read": [
        ("gfx908", 18, "xdl16 vdst=a0:31", "aread src0=a31"),
        ("gfx90a", 5, "xdl2 vdst=v0:3", "mov src0=v0"),
        ("gfx90a", 18, "dgemm16 vdst=v0:7", "store4 vdata=v0:3"),
        ("gfx90a", 6, "dgemm4 vdst=v0:1", "mov src0=v0"),
        ("gfx942", 9, "dgemm4 vdst=v0:1", "lds addr=v0"),
        ("gfx942", 19, "xdl16 vdst=a0:31", "aread src0=a0"),
        ("gfx950", 20, "xdl16 vdst=a0:31", "aread src0=a0"),
        ("gfx950", 12, "V_MFMA_F32_16X16X128_F8F6F4_f8_f8_e64 vdst=a0:3", "aread src0=a0"),
        (
            "gfx950",
            8,
            "V_MFMA_F32_16X16X128_F8F6F4_f4_f4_e64 vdst=a0:3 cbsz=4 blgp=4",
            "aread src0=a0",
        ),
    ],
    "mfma-result-overwritten": [
        ("gfx908", 7, "f16 vdst=a0:3", "awrite vdst=a0"),
        ("gfx90a", 11, "dgemm16 vdst=v0:7", "mov vdst=v0"),
        ("gfx950", 8, "f16 vdst=v0:3", "lds vdst=v0"),
    ],
    "mfma-accumulator-overwritten": [
        ("gfx908", 13, "xdl16 src2=a0:31", "awrite vdst=a0"),
        ("gfx90a", 7, "f16 src2=v0:3", "mov vdst=v0"),
        ("gfx942", 3, "f16 src2=v0:3", "mov vdst=v0"),
    ],
    "dgemm-then-fma64": [("gfx90a", 2, "dgemm4", "V_FMA_F64_e64")],
    "valu-matrix-then-memory": [
        ("gfx908", 1, "mov vdst=v0; aread", "lds addr=v0"),
        ("gfx90a", 1, "mov vdst=v0; dgemm4", "load vaddr=v0"),
    ],
    "accvgpr-write-then-read": [
        ("gfx908", 1, "awrite vdst=a0", "xdl2 src2=a0:3"),
        ("gfx908", 3, "awrite vdst=a0", "aread src0=a0"),
    ],
    "accvgpr-read-then-memory": [("gfx908", 2, "aread vdst=v0", "lds addr=v0")],
    "nsa-then-buffer": [("gfx1010", 1, "IMAGE_SAMPLE_D_V4_V6_nsa_gfx10", "load offset=4")],
    "float-atomic-then-denorm-mode": [("gfx1030", 3, "GLOBAL_ATOMIC_FMAX", "S_DENORM_MODE")],
    "state-change-then-getreg": [
        ("gfx1200", 1, "S_SETPRIO", "S_GETREG_B32 simm16=4"),
        ("gfx1200", 1, "S_SETHALT", "S_GETREG_B32 simm16=2"),
    ],
    "vgprs-freed-without-nop": [("gfx1100", 1, "mov", "S_SENDMSG simm16=3")],
}

# What stands in brackets is the cure.
CURES = {
    "shift-by-last-vgpr": [
        ("gfx90a", "[mov vdst=v8 src0=0]; V_LSHLREV_B64_e64 vdst=v0:1 src0=v7 src1=v2:3")
    ],
    "scalar-clause-overwrites-source": [
        ("gfx900", "sload sbase=s0:1; [S_NOP 0]; sload sdst=s0"),
        ("gfx1010", "sload sdst=s0 sbase=s0:1; [smov]; sload"),
    ],
    "vector-clause-overwrites-source": [
        ("gfx90a", "load vaddr=v0;" + "load;" * 30 + "[S_NOP 0]; load vdata=v0"),
        ("gfx90a", "load; [S_NOP 0]; load vdata=v0 vaddr=v0"),
    ],
    "cmpx-then-permlane": [
        ("gfx1100", f"{CMPX10}; V_NOP_e32; S_NOP 7; [mov]; V_PERMLANE16_B32_e64"),
        ("gfx1030", f"{CMPX10}; [V_NOP_e32]; V_PERMLANEX16_B32_e64"),
    ],
    "vmem-then-scalar-write": [
        ("gfx1010", f"load soffset=s0; S_NOP 7; [{VM_VSRC}]; smov sdst=s0"),
        ("gfx1010", "store4 srsrc=s0:3; S_WAITCNT 16240; [mov]; sload sdst=s0"),
        ("gfx1010", "lds; [S_WAITCNT 49279]; smov sdst=$exec_lo"),
    ],
    "smem-then-valu-write": [("gfx1010", "sload sbase=s0:1; S_NOP 0; [smov]; cmp sdst=s0")],
    "exec-read-then-cmpx": [("gfx1010", f"smov src0=$exec_lo; mov; [{SA_SDST}]; {CMPX10}")],
    "lds-branch-vmem": [
        ("gfx1010", "lds; S_BRANCH %bb.1; bb.1:; [S_WAITCNT_VSCNT sdst=$sgpr_null]; load"),
        ("gfx1010", "load; [S_WAITCNT_VSCNT sdst=$sgpr_null]; S_BRANCH %bb.1; bb.1:; lds"),
    ],
    "nsa-in-clause": [("gfx1010", "S_CLAUSE 1; load; [load]; IMAGE_SAMPLE_V1_V2_nsa_gfx10")],
    "valu-then-parameter-load": [
        ("gfx1100", "mov src0=v0; mov; [mov]; LDS_PARAM_LOAD vdst=v0 waitvdst=2"),
        ("gfx1100", "mov src0=v0; mov; [depctr simm16=8191]; LDS_PARAM_LOAD vdst=v0 waitvdst=15"),
        ("gfx1100", f"mov vdst=v0; rcp; mov; [{VA_VDST}]; LDS_PARAM_LOAD vdst=v0 waitvdst=1"),
        ("gfx1200", "rcp src0=v0; mov; [lds]; DS_PARAM_LOAD vdst=v0 waitvdst=1"),
    ],
    "memory-then-parameter-load": [
        ("gfx1100", f"load vaddr=v0; [{VM_VSRC}]; LDS_PARAM_LOAD vdst=v0"),
        ("gfx1200", "lds addr=v0; [S_WAIT_DSCNT 0]; DS_PARAM_LOAD vdst=v0 waitvsrc=1"),
    ],
    "transcendental-result-read": [
        ("gfx1100", "rcp vdst=v0; mov; mov; mov; mov; mov; S_NOP 7; [mov]; mov src0=v0"),
        ("gfx1100", "rcp vdst=v0; rcp; [rcp]; mov src0=v0"),
        ("gfx1101", f"rcp vdst=v0; [{VA_VDST}]; rcp src0=v0"),
    ],
    "partial-forwarding": [
        (f"gfx1100 {WAVE64}", f"mov vdst=v0; {between}; mov vdst=v1; {after}; add src0=v0 src1=v1")
        for between, after in (
            ("mov; S_MOV_B64 sdst=$exec; mov; [mov]", ""),
            ("S_MOV_B64 sdst=$exec", "mov; mov; mov; mov; [mov]"),
            ("S_MOV_B64 sdst=$exec; bb.1:", f"bb.2:; [{VA_VDST}]"),
        )
    ],
    "wmma-result-then-factor": [
        ("gfx1100", "wmma vdst=v0:7; S_NOP 7; [V_NOP_e32]; wmma src1=v4:11")
    ],
    "export-keeps-priority": [
        ("gfx1150", "EXP; EXP; [S_SETPRIO 0]; S_NOP 0; S_NOP 0; S_ENDPGM 0"),
        ("gfx1150", "EXP; S_SETPRIO 0; S_NOP 0; [S_NOP 0]; S_ENDPGM 0"),
        ("gfx1150", "EXP; S_SETPRIO 0; [S_WAITCNT_EXPCNT sdst=$sgpr_null]; S_NOP 0; S_NOP 0; mov"),
    ],
    "export-without-priority": [("gfx1150", "S_SETPRIO 1; [S_SETPRIO 2]; EXP")],
    "lane-mask-rewritten": [
        (f"gfx1100 {WAVE64}", f"select src2=s0:1; smov sdst=s1; [{SA_SDST}]; smov src0=s1"),
        (f"gfx1100 {WAVE64}", f"select src2=s0:1; cmp sdst=s0:1; [{VA_SDST}]; select src2=s0:1"),
        (f"gfx1150 {WAVE64}", f"V_ADDC_U32_e32; cmp sdst=$vcc; [{VA_VCC}]; V_CNDMASK_B32_e32"),
    ],
    "sgpr-reread": [
        ("gfx1200", f"mov src0=s1; smov sdst=s0; [{SA_SDST}]; smov src0=s0"),
        ("gfx1200", f"mov src0=s1; readlane vdst=s0; {SA_SDST}; [{VA_SDST}]; mov src0=s0"),
        ("gfx1200", f"V_ADDC_U32_e32; [{VA_VCC}]; V_ADDC_U32_e32"),
        ("gfx1200", "mov src0=s0; DS_NOP; DS_NOP; DS_NOP; [DS_NOP]; smov sdst=s0; mov src0=s0"),
        ("gfx1200", f"smov sdst=s0; [{SA_SDST}]; S_SETPC_B64_return"),
        ("gfx1200", f"readlane vdst=s0; [{VA_SDST}]; S_SETPC_B64; bb.1:; S_SETPC_B64_return"),
        ("gfx1200", f"SI_CALL dst=s30:31; smov sdst=s0; [{SA_SDST}]; mov src0=s0; S_ENDPGM 0"),
    ],
}

DOUBTS = {
    "fp8-conversions-share-register": (
        "gfx942",
        "V_CVT_PK_FP8_F32_e64 vdst=v0; [S_NOP 0]; V_CVT_PK_FP8_F32_e64 vdst=v0 src0_modifiers=8",
    ),
    "clause-stores-after-load": ("gfx900", "load; [S_NOP 0]; store4"),
    "scalar-store-then-load": (
        "gfx1010 -xnack",
        "S_STORE_DWORD_IMM sbase=s0:1; [S_WAITCNT 49279]; sload sbase=s0:1",
    ),
    "valu-vgpr-then-dpp": ("gfx900", "mov vdst=v0; [S_NOP 1]; dpp vdst=v0 old=v0"),
    "mfma-accumulator-overwritten": ("gfx90a", "f16 src2=v0:3; S_NOP 6; [S_NOP 3]; mov vdst=v0"),
    "vmem-then-scalar-write": ("gfx1010", "lds; [mov]; S_AND_SAVEEXEC_B32"),
}

HARMLESS = [
    ("gfx900", "store4 vdata=v0:3 soffset=s0; mov vdst=v0"),
    ("gfx900", "BUFFER_STORE_DWORDX2_OFFEN vdata=v0:1; mov vdst=v0"),
    ("gfx900", "S_SETREG_B32 simm16=1; S_GETREG_B32 simm16=2; mov"),
    ("gfx803 +xnack", "sload sbase=s0:1; sload sdst=s0"),
    (
        "gfx1200",
        "successors: %bb.1; readlane vdst=s0 src1=s1; S_SETPC_B64; bb.1:; mov; bb.2:; S_ENDPGM 0",
    ),
    ("gfx900 -xnack", "sload sbase=s0:1; sload sdst=s0"),
    ("gfx90a", "readlane vdst=s0; mov src0=s0"),
    ("gfx90a", "dot vdst=v0; dot vdst=v0 src2=v0"),
    ("gfx90a", "dgemm16 vdst=a0:7; f16 src2=a0:3"),
    ("gfx942", "V_ADD_CO_U32_e32; V_ADDC_U32_e32"),
    ("gfx942", "V_PK_ADD_F16 vdst=v0 src0_modifiers=8; mov src0=v0"),
    ("gfx942", "rcp vdst=v0; rcp src0=v0"),
    ("gfx950", "f16 vdst=a0:3; f16 vdst=a0:3 src2=a0:3"),
    ("gfx900", "$vgpr0 = V_MOV_B32_e32 0, implicit $exec, implicit-def $vgpr0_vgpr1; dpp src0=v1"),
    ("gfx1030", "readlane vdst=s0; load soffset=s0; smov sdst=s0"),
    ("gfx1010", "lds; bb.1:; load"),
    ("gfx1100", "select src2=s0; smov sdst=s0; smov src0=s0"),
    ("gfx1100", "V_RCP_F16_t16_e32 vdst=$vgpr0_lo16; V_MOV_B16_t16_e32 src0=$vgpr0_hi16"),
    ("gfx1150", "rcp vdst=v0; mov src0=v0"),
    ("gfx1200", "mov src0=s2; smov sdst=s0; mov src0=s0; S_ENDPGM 0"),
    ("gfx1200", "mov src0=s0; readlane vdst=s0; smov src0=s0"),
]


def each(cases):
    listed = [(rule, *case) for rule, group in cases.items() for case in group]
    return [pytest.param(*case, id=f"{case[0]}-{case[1]}") for case in listed]


def cured(text):
    return re.sub(r"[][]", "", text)


def uncured(text):
    return re.sub(r"\[.*\]", "", text)


def test_every_hazard_has_a_case_and_every_expression_can_be_read():
    shipped = table.load()
    assert {row.name for row in shipped.hazards} == {*WAIT_STATES, *CURES, *DOUBTS}
    assert all(row.read_all() for row in (*shipped.hazards, *shipped.unchecked))


@pytest.mark.parametrize(("rule", "processor", "states", "first", "second"), each(WAIT_STATES))
def test_wait_states(rule, processor, states, first, second):
    (found,) = hazards.violations(*program(processor, f"{first};{nops(states - 1)}{second}"))
    assert (found.rule, found.cure) == (rule, "1 more wait state (S_NOP 0)")
    assert rules(processor, f"{first};{nops(states)}{second}") == []


@pytest.mark.parametrize(("rule", "processor", "text"), each(CURES))
def test_cures(rule, processor, text):
    assert rules(processor, uncured(text)) == [rule]
    assert rules(processor, cured(text)) == []


@pytest.mark.parametrize("rule", DOUBTS)
def test_a_doubt_is_no_violation(rule):
    processor, text = DOUBTS[rule]
    assert rules(processor, uncured(text)) == []
    assert rules(processor, uncured(text), search=hazards.doubts) == [rule]
    assert rules(processor, cured(text), search=hazards.doubts) == []


@pytest.mark.parametrize(("processor", "text"), HARMLESS)
def test_near_misses(processor, text):
    assert rules(processor, text) == []


def test_the_report_names_both_instructions_the_shortest_path_and_the_cure():
    text = """readlane vdst=s0; S_CBRANCH_SCC1 %bb.2, implicit $scc;
        bb.1:; mov; mov; S_BRANCH %bb.3; bb.2:; bb.3:; load soffset=s0"""
    (found,) = hazards.violations(*program("gfx900", text))
    assert "V_READLANE_B32" in found.earlier.text and "BUFFER_LOAD" in found.place.text
    assert (found.path, found.cure) == ((0, 2, 3), "4 more wait states (S_NOP 3)")


def test_the_end_of_a_loop_meets_its_start():
    text = "bb.1:; dpp src0=v0; mov vdst=v0; S_CBRANCH_SCC1 %bb.1, implicit $scc; bb.2:; S_ENDPGM 0"
    (found,) = hazards.violations(*program("gfx900", text))
    assert (found.path, found.cure) == ((1, 1), "1 more wait state (S_NOP 0)")


def test_a_read_late_in_a_loop_primes_the_next_round():
    loop = "bb.1:; smov sdst=s0; smov src0=s0; mov src0=s1; S_CBRANCH_SCC1 %bb.{}, implicit $scc;"
    assert rules("gfx1200", loop.format(1) + "bb.2:; S_ENDPGM 0") == ["sgpr-reread"]
    assert rules("gfx1200", loop.format(2) + "bb.2:; S_ENDPGM 0") == []


def test_a_taken_branch_skips_the_branch_behind_it():
    text = """mov vdst=v0; S_CBRANCH_SCC1 %bb.1, implicit $scc; S_BRANCH %bb.2;
        bb.1:; {}; S_ENDPGM 0; bb.2:; {}; S_ENDPGM 0"""
    assert rules("gfx900", text.format("dpp src0=v0", "")) == ["valu-vgpr-then-dpp"]
    assert rules("gfx900", text.format("", "dpp src0=v0")) == []


@pytest.mark.parametrize("filler", ["KILL $vgpr9", "SCHED_BARRIER 0", 'INLINEASM &"", 1'])
def test_what_is_not_issued_is_no_wait_state(filler):
    assert rules("gfx900", f"smov sdst=$m0; {filler}; S_SENDMSG") == ["salu-m0-then-message"]


def test_a_bundle_is_looked_into():
    assert rules("gfx900", "BUNDLE {; smov sdst=$m0; }; S_SENDMSG") == ["salu-m0-then-message"]
    assert rules("gfx900", "smov sdst=$m0; BUNDLE {; S_SENDMSG; }") == ["salu-m0-then-message"]


def test_the_convention_says_what_holds_at_entry():
    reread, export = "smov sdst=s0; mov src0=s0", "EXP; S_SETPRIO 0; S_NOP 0; S_NOP 0; S_ENDPGM 0"
    assert rules("gfx1200", reread, head="void @f()") == ["sgpr-reread"]
    assert rules("gfx1200", reread, head="amdgpu_kernel void @f()") == []
    culled = 'void @f() "amdgpu-sgpr-hazard-boundary-cull"'
    assert rules("gfx1200", reread, head=culled) == []
    assert rules("gfx1200", "SI_CALL; smov sdst=s8; mov src0=s8", head=culled) == []
    assert rules("gfx1150", export, head="amdgpu_ps void @f()") == ["export-without-priority"]
    assert rules("gfx1150", export, head="amdgpu_gfx void @f()") == []


def test_assembly_is_held_to_xnack_only_if_it_asks_for_it():
    def found(processor):
        function, target = program(processor, "sload sbase=s0:1; sload sdst=s0")
        function = replace(function, form="asm")
        return len(hazards.violations(function, target)), len(hazards.doubts(function, target))

    assert [found(f"gfx90a {mattr}") for mattr in ("+xnack", "", "-xnack")] == [
        (1, 0),
        (0, 1),
        (0, 0),
    ]


def test_what_is_left_out_is_named():
    assert hazards.unchecked(*program("gfx1200", "mov")) == []
    assert "of this processor" in hazards.unchecked(*program("gfx1250", "mov"))[0]
    assert "callee" in hazards.unchecked(*program("gfx900", "SI_CALL"))[0]
    unknown = program("gfx1010", "lds; S_NEW_WAIT 0; smov sdst=$exec_lo")
    assert hazards.violations(*unknown) == []
    assert hazards.unchecked(*unknown) == ["hazards across S_NEW_WAIT"]


def test_the_pass_that_owes_sgpr_waits_depends_on_the_release():
    owners = [hazards.deferred_to("sgpr-reread", program("gfx1200", "", v)[1]) for v in (20, 21)]
    assert owners == [None, "amdgpu-wait-sgpr-hazards"]


OWN = """[hazard.own]
reason = "why"
source = "where"
first = "valu and writes(vgpr)"
second = "DS and operand('addr')"
states = 2
"""


@pytest.fixture
def verify(waveproof, tmp_path):
    def result(mcpu, before, after, *options):
        for name, text in (("before.mir", before), ("after.mir", after)):
            function, _ = program(mcpu, f"{text}; S_ENDPGM 0, implicit $vgpr0")
            (tmp_path / name).write_text(format_body(function))
        files = (tmp_path / "before.mir", tmp_path / "after.mir")
        ran = waveproof("verify", *files, "--mcpu", mcpu, "-j0", "--json", *options)
        return ran.data["results"][0]

    return result


def test_removing_a_no_op_is_illegal_undecided_or_proved(verify):
    def verdict(mcpu, text):
        found = verify(mcpu, cured(text), uncured(text))
        return found["verdict"], found["reason"]

    text = "mov vdst=v1; [S_NOP 1]; dpp vdst=v0 old=v0 src0={} row_mask=15 bank_mask=15"
    assert verdict("gfx900", text.format("v1"))[0] == "illegal"
    assert verdict("gfx900", text.format("v2"))[0] == "proved"
    doubted = verdict("gfx900", text.replace("v1", "v0").format("v2"))
    assert doubted[0] == "unknown" and "valu-vgpr-then-dpp" in doubted[1]
    newer = verdict("gfx1250", text.format("v2"))
    assert newer[0] == "unknown" and "of this processor" in newer[1]


def test_a_doubt_in_the_output_of_the_pass_is_only_named(verify):
    text = "mov vdst=v0; dpp vdst=v0 old=v0 src0=v1"
    found = verify("gfx900", text, text, "--pass", "post-RA-hazard-rec")
    assert found["verdict"] == "proved"
    assert any("valu-vgpr-then-dpp" in note for note in found["unchecked"])


def test_a_user_adds_a_hazard(verify, tmp_path):
    (own := tmp_path / "own.toml").write_text(OWN)
    text, options = "mov vdst=v0; S_NOP {}; lds addr=v0", ("--rules", own)
    assert verify("gfx900", text.format(2), text.format(1), *options)["verdict"] == "proved"
    (found,) = verify("gfx900", text.format(2), text.format(0), *options)["violations"]
    assert (found["rule"], found["cure"]) == ("own", "1 more wait state (S_NOP 0)")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("valu", "vlu", "`vlu` is neither a fact nor defined"),
        ("valu", "__import__('os').getcwd()", "is not allowed"),
        ("valu", "assembly", "a fact of the function, not of the instruction"),
        ("valu", "imm('gds')", "is a number, where a condition"),
        ("valu and", "valu and and", "cannot read"),
        ("operand('addr')", "operand", "takes a quoted argument"),
        ("states", "stats", "`cure` is missing"),
        ("source", "cured_by = []\nsource", "`cured_by` must be text"),
        ("source", "colour = 'red'\nsource", "there is no key `colour`"),
        ("[hazard.own]", "[define]\nvalu = 'true'\n[hazard.own]", "already defined"),
        ("[hazard.own]", "[define]\nx = 'not x'\n[hazard.own]\non = 'x'", "defined by itself"),
        ("[hazard.own]", "[hazard.own", "cannot read the hazards"),
    ],
)
def test_a_bad_table_gets_a_clear_error(old, new, cause, tmp_path):
    (path := tmp_path / "own.toml").write_text(OWN.replace(old, new))
    with pytest.raises(InputError, match=re.escape(cause)) as error:
        table.load([str(path)])
    assert error.value.file == str(path)


def test_a_conversion_into_the_lowest_byte_is_not_shifted():
    assert rules("gfx950", "V_CVT_SCALEF32_PK_FP4_F32_e64 vdst=v0; mov src0=v0") == []


def test_a_change_of_format_or_scale_is_only_a_doubt():
    product = "V_MFMA{}_F32_16X16X128_F8F6F4_f8_f8_vgprcd_e64 vdst=v0:3 src2=v0:3"
    chain = f"{product.format('')}; {product.format('_SCALE')}"
    assert rules("gfx950", chain) == []
    assert rules("gfx950", chain, search=hazards.doubts) == ["mfma-chain-changes-opcode"]
