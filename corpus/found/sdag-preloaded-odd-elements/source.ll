target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @f(<2 x i24> inreg %v, ptr addrspace(1) %p) {
  %r = zext <2 x i24> %v to <2 x i32>
  store <2 x i32> %r, ptr addrspace(1) %p
  ret void
}
