.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
.text
.type helper,@function
helper:
  s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
  s_setpc_b64 s[30:31]

.globl main
.type main,@function
main:
  s_getpc_b64 s[4:5]
  s_add_u32 s4, s4, helper@rel32@lo+4
  s_addc_u32 s5, s5, helper@rel32@hi+12
  s_swappc_b64 s[30:31], s[4:5]
  s_getpc_b64 s[4:5]
  s_add_u32 s4, s4, outside@gotpcrel32@lo+4
  s_addc_u32 s5, s5, outside@gotpcrel32@hi+12
  s_getpc_b64 s[6:7]
  s_add_u32 s6, s6, table@rel32@lo+12
  s_addc_u32 s7, s7, table@rel32@hi+20
  s_endpgm

.rodata
.long 0
table:
.long 1, 2, 3
