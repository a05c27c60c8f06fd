target triple = "amdgcn-amd-amdhsa"

define float @f(float %x, float %y) {
  %r = call float @llvm.pow.f32(float %x, float %y)
  ret float %r
}
