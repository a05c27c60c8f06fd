target triple = "amdgcn-amd-amdhsa"

define i64 @f(ptr addrspace(3) %p) {
  %flat = addrspacecast ptr addrspace(3) %p to ptr
  %r = load i64, ptr %flat, align 8
  ret i64 %r
}
