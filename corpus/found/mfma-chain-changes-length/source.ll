target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @chain(ptr addrspace(1) %p, <4 x half> %a, float %b) {
  %x = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %b, float %b, <4 x float> zeroinitializer, i32 0, i32 0, i32 0)
  %y = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x16f16(<4 x half> %a, <4 x half> %a, <4 x float> %x, i32 0, i32 0, i32 0)
  %z = call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float %b, float %b, <4 x float> %y, i32 0, i32 0, i32 0)
  store <4 x float> %z, ptr addrspace(1) %p
  ret void
}
