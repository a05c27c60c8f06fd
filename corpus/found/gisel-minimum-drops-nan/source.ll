target triple = "amdgcn-amd-amdhsa"

define float @f(float %x, float %y) {
  %low = call float @llvm.maxnum.f32(float %x, float 1.0)
  %r = call float @llvm.minimum.f32(float %low, float %y)
  ret float %r
}
