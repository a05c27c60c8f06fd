target triple = "amdgcn-amd-amdhsa"

define void @f(ptr addrspace(1) %p) {
  store <4 x i64> splat (i64 1), ptr addrspace(1) %p
  ret void
}
