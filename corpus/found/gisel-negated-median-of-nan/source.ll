target triple = "amdgcn-amd-amdhsa"

define float @f(float %x) {
  %m = call float @llvm.amdgcn.fmed3.f32(float %x, float 2.0, float 4.0)
  %r = fneg float %m
  ret float %r
}
