target triple = "amdgcn-amd-amdhsa"

define float @f(float %x, float %y) {
  %r = call float @llvm.exp2.f32(float %y)
  ret float %r
}
