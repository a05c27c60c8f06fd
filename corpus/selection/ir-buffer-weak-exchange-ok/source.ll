target triple = "amdgcn-amd-amdhsa"

define i1 @try_to_claim(ptr addrspace(7) inreg %slot, i32 %owner) {
  %pair = cmpxchg ptr addrspace(7) %slot, i32 0, i32 %owner acquire monotonic
  %taken = extractvalue { i32, i1 } %pair, 1
  ret i1 %taken
}
