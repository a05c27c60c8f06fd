target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @dot_then_mfma(ptr addrspace(1) %p, <2 x half> %a, <2 x half> %b, float %c) {
  %d = call float @llvm.amdgcn.fdot2(<2 x half> %a, <2 x half> %b, float %c, i1 true)
  %m = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %d, float %d, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
  store <4 x float> %m, ptr addrspace(1) %p
  ret void
}
