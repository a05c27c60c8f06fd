target triple = "amdgcn-amd-amdhsa"

define void @vskip(ptr addrspace(1) %p, i32 %a) {
  call void @llvm.amdgcn.s.setreg(i32 1793, i32 1)
  store i32 %a, ptr addrspace(1) %p
  ret void
}
