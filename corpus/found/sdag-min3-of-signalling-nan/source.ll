target triple = "amdgcn-amd-amdhsa"

define float @f(float %a, float %b, float %c) {
  %m = call float @llvm.minimumnum.f32(float %a, float %b)
  %r = call float @llvm.minimumnum.f32(float %m, float %c)
  ret float %r
}
