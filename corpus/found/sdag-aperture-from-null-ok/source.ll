target triple = "amdgcn-amd-amdhsa"

define ptr @f(ptr addrspace(3) %p) {
  %r = addrspacecast ptr addrspace(3) %p to ptr
  ret ptr %r
}
