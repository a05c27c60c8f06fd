target triple = "amdgcn-amd-amdhsa"

define float @f(float %a, float %b, float %c) {
  %low = call float @llvm.minnum.f32(float %a, float %b)
  %high = call float @llvm.maxnum.f32(float %a, float %b)
  %cut = call float @llvm.minnum.f32(float %high, float %c)
  %r = call float @llvm.maxnum.f32(float %low, float %cut)
  ret float %r
}
