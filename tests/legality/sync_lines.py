"""Short names for the instructions of the tests of waits and of the memory model."""

import re

from verifier.mir.reader import parse_text
from verifier.target.select import target_for

X = "implicit $exec"
A = "$vgpr0_vgpr1"
RESOURCE = "$sgpr0_sgpr1_sgpr2_sgpr3"
IMAGE = f"{RESOURCE}_sgpr4_sgpr5_sgpr6_sgpr7, $sgpr8_sgpr9_sgpr10_sgpr11"
FLAT = f"0, 0, {X}, implicit $flat_scr"
LINES = {
    "load": f"$vgpr2 = GLOBAL_LOAD_DWORD {A}, 0, 0, {X} :: (load (s32), addrspace 1)",
    "load5": f"$vgpr5 = GLOBAL_LOAD_DWORD {A}, 4, 0, {X} :: (load (s32), addrspace 1)",
    "store": f"GLOBAL_STORE_DWORD {A}, $vgpr4, 0, 0, {X} :: (store (s32), addrspace 1)",
    "spill": f"SCRATCH_STORE_DWORD_ST $vgpr4, 0, 0, {X}, implicit $vgpr2_vgpr3_vgpr4",
    "flat": f"$vgpr2 = FLAT_LOAD_DWORD {A}, {FLAT} :: (load (s32))",
    "flat5": f"$vgpr5 = FLAT_LOAD_DWORD {A}, {FLAT} :: (load (s32))",
    "flat-global": f"$vgpr2 = FLAT_LOAD_DWORD {A}, {FLAT} :: (load (s32), addrspace 1)",
    "sample": f"$vgpr2 = IMAGE_SAMPLE_V1_V1_gfx11 $vgpr0, {IMAGE}, 1, {'0, ' * 8}{X}",
    "low": f"$vgpr2_lo16 = GLOBAL_LOAD_SHORT_D16_t16 {A}, 0, 0, {X}",
    "high": f"$vgpr2_hi16 = GLOBAL_LOAD_SHORT_D16_t16 {A}, 0, 0, {X}",
    "clobber": 'INLINEASM &"v_mov_b32 v2, 0", 1, 12, implicit-def dead early-clobber $vgpr2',
    "store-high": f"GLOBAL_STORE_SHORT_t16 {A}, $vgpr2_hi16, 0, 0, {X}",
    "set-high": f"$vgpr2_hi16 = V_MOV_B16_t16_e64 0, $vgpr5_lo16, 0, {X}",
    "read": f"$vgpr2 = DS_READ_B32_gfx9 $vgpr0, 0, 0, {X} :: (load (s32), addrspace 3)",
    "read5": f"$vgpr5 = DS_READ_B32_gfx9 $vgpr0, 4, 0, {X} :: (load (s32), addrspace 3)",
    "write": f"DS_WRITE_B32_gfx9 $vgpr0, $vgpr4, 0, 0, {X} :: (store (s32), addrspace 3)",
    "gds": f"DS_WRITE_B32 $vgpr0, $vgpr2, 0, 1, implicit $m0, {X}",
    "gws": f"DS_GWS_BARRIER $vgpr0, 0, implicit $m0, {X}",
    "dma": f"GLOBAL_LOAD_LDS_DWORD {A}, 0, 0, implicit $m0, {X}"
    " :: (load (s32), addrspace 1), (store (s32), addrspace 3)",
    "sload": "$sgpr4 = S_LOAD_DWORD_IMM $sgpr0_sgpr1, 0, 0 :: (load (s32), addrspace 1)",
    "constant": "$sgpr4 = S_LOAD_DWORD_IMM $sgpr0_sgpr1, 0, 0 :: (load (s32), addrspace 4)",
    "export": f"EXP 0, $vgpr2, $vgpr2, $vgpr2, $vgpr2, 0, 0, 15, {X}",
    "position": f"EXP 12, $vgpr4, $vgpr4, $vgpr4, $vgpr4, 0, 0, 15, {X}",
    "parameter": f"$vgpr2 = LDS_PARAM_LOAD 0, 0, 15, implicit $m0, {X}",
    "interp0": f"$vgpr3 = V_INTERP_P10_F32_inreg 0, $vgpr2, 0, $vgpr0, 0, $vgpr2, 0, 0, {X}",
    "interp7": f"$vgpr3 = V_INTERP_P10_F32_inreg 0, $vgpr2, 0, $vgpr0, 0, $vgpr2, 0, 7, {X}",
    "use": f"$vgpr3 = V_NOT_B32_e32 $vgpr2, {X}",
    "set": f"$vgpr2 = V_MOV_B32_e32 0, {X}",
    "suse": "$sgpr5 = S_MOV_B32 $sgpr4",
    "other": "$sgpr6 = S_MOV_B32 0",
    "mask": "$exec = S_MOV_B64 -1",
    "first": "S_BARRIER_SIGNAL_ISFIRST_IMM -1, implicit-def $scc, implicit $scc",
    "arrived": "S_BARRIER_WAIT -1",
    "half-vcc": "$vcc_lo = S_MOV_B32 0",
    "all-vcc": "$vcc = S_MOV_B64 $vcc",
    "on-vcc": "S_CBRANCH_VCCZ %bb.2, implicit $vcc",
    "sstore": "S_STORE_DWORD_IMM $sgpr4, $sgpr0_sgpr1, 0, 0",
    "flush": "S_DCACHE_WB",
    "keep": "S_NOP 0, implicit $vgpr2",
    "select": "$sgpr6 = S_CSELECT_B32 7, 9, implicit $scc",
    "barrier": "S_BARRIER",
    "message3": f"S_SENDMSG 3, {X}, implicit $m0",
    "call": "$sgpr30_sgpr31 = SI_CALL $sgpr4_sgpr5, 0, csr_amdgpu, implicit $vgpr2",
    "return": "SI_RETURN implicit $vgpr2",
    "asm": 'INLINEASM &"ds_read_b32 $0, v0", 1, 10, def $vgpr2',
    "wbl2": f"BUFFER_WBL2 16, {X}",
    "wbl2-system": f"BUFFER_WBL2 17, {X}",
    "wb": f"GLOBAL_WB 24, {X}",
    "l1": f"BUFFER_WBINVL1_VOL {X}",
    "l2": f"BUFFER_INVL2 {X}",
    "gl0": f"BUFFER_GL0_INV {X}",
    "gl1": f"BUFFER_GL1_INV {X}",
    "inv-agent": f"BUFFER_INV 16, {X}",
    "inv-group": f"BUFFER_INV 1, {X}",
    "ginv": f"GLOBAL_INV 16, {X}",
    "direct": "S_WAITCNT_lds_direct",
    "depctr": "S_WAITCNT_DEPCTR 4095",
    "nop": "S_NOP 1",
    "skip": "S_CBRANCH_SCC1 %bb.2, implicit undef $scc",
    "again": "S_CBRANCH_SCC1 %bb.1, implicit undef $scc",
    "1:": "bb.1:",
    "2:": "bb.2:",
}
_ACCESSES = {
    "buffer": f"$vgpr2 = BUFFER_LOAD_DWORD_OFFSET {RESOURCE}, 0, 0, {{}}, 0, {X}"
    " :: ({}load {} (s32), addrspace 8)",
    "load": f"$vgpr2 = GLOBAL_LOAD_DWORD {A}, 0, {{}}, {X} :: ({{}}load {{}} (s32), addrspace 1)",
    "store": f"GLOBAL_STORE_DWORD {A}, $vgpr4, 0, {{}}, {X} :: ({{}}store {{}} (s32), addrspace 1)",
    "or": f"GLOBAL_ATOMIC_OR {A}, $vgpr4, 0, {{}}, {X} :: ({{}}load store {{}} (s32), addrspace 1)",
    "read": f"$vgpr2 = DS_READ_B32_gfx9 $vgpr0, 0, {{}}, {X} :: ({{}}load {{}} (s32), addrspace 3)",
}
_ORDERINGS = {"acquire": 4, "release": 5}
_SCOPES = {"system": 1, "agent": 2, "workgroup": 3}  # as llc numbers them without IR


def line(word, generation):
    """`vm(1)` and `soft-lgkm(0)` are waits, and `load/acquire/agent/1` has a cache policy of 1."""
    if match := re.fullmatch(r"(soft-)?(\w+)\((\d+)\)", word):
        soft, counter, count = "_soft" * bool(match[1]), match[2], int(match[3])
        if counter == "vs":
            return f"S_WAITCNT_VSCNT{soft} undef $sgpr_null, {count}"
        if generation >= 12:
            return f"S_WAIT_{counter.upper()}CNT{soft} {count}"
        vm, exp, lgkm = (
            count if counter == c else n for c, n in (("vm", 63), ("exp", 7), ("lgkm", 63))
        )
        packed = vm & 15 | vm >> 4 << 14 | exp << 4 | lgkm << 8
        return f"S_WAITCNT{soft} {vm << 10 | lgkm << 4 | exp if generation == 11 else packed}"
    if "/" not in word:
        return LINES[word]
    kind, ordering, scope, policy = [*word.split("/"), "0"][:4]
    if kind == "fence":
        return f"ATOMIC_FENCE {_ORDERINGS[ordering]}, {_SCOPES[scope]}"
    if ordering == "volatile":
        return _ACCESSES[kind].format(policy, "volatile ", "")
    named = "" if scope == "system" else f'syncscope("{scope}") '
    return _ACCESSES[kind].format(policy, "", named + ordering.replace("+", " "))


def target_of(name):
    mcpu, _, mattr = name.partition(",")
    return target_for(None, mcpu, mattr or None, 22)


def function(words, target):
    lines = [line(word, target.generation) for word in words.split()]
    ending = [] if "return" in words else ["S_ENDPGM 0"]
    return parse_text("\n".join(["bb.0:", *lines, *ending]))[0]
