target triple = "amdgcn-amd-amdhsa"

define void @f(ptr addrspace(1) %p) {
  store <4 x i48> splat (i48 1), ptr addrspace(1) %p
  ret void
}
