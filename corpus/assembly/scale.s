; out[i] = 2 * in[i] + 1, for each work item i below n.
.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"

.macro element_address result, base
  v_mov_b32 v[\result + 1], s[\base + 1]
  v_add_co_u32 v[\result], vcc, s[\base], v1
  v_addc_co_u32 v[\result + 1], vcc, 0, v[\result + 1], vcc
.endm

.text
.globl scale
.p2align 8
.type scale,@function
scale:
  s_load_dwordx4 s[4:7], s[0:1], 0
  s_load_dword s2, s[0:1], 16
  v_lshlrev_b32 v1, 2, v0
  s_waitcnt lgkmcnt(0)
  v_cmp_gt_u32 vcc, s2, v0
  s_and_saveexec_b64 s[8:9], vcc
  s_cbranch_execz done
  element_address 2, 4
  global_load_dword v4, v[2:3], off
  s_waitcnt vmcnt(0)
  v_lshlrev_b32 v4, 1, v4
  v_add_u32 v4, 1, v4
  global_store_dword v1, v4, s[6:7]
done:
  s_endpgm

.rodata
.p2align 6
.amdhsa_kernel scale
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 20
  .amdhsa_next_free_vgpr 8
  .amdhsa_next_free_sgpr 10
  .amdhsa_accum_offset 8
.end_amdhsa_kernel
