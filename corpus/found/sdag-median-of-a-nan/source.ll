target triple = "amdgcn-amd-amdhsa"

define float @f(float %a, i8 %n, float %c) {
  %b = uitofp i8 %n to float
  %low = call float @llvm.minnum.f32(float %a, float %b)
  %high = call float @llvm.maxnum.f32(float %a, float %b)
  %cut = call float @llvm.minnum.f32(float %high, float %c)
  %r = call float @llvm.maxnum.f32(float %low, float %cut)
  ret float %r
}
