target triple = "amdgcn-amd-amdhsa"

define float @f(float %a, float %b) {
  %m = call float @llvm.amdgcn.fmul.legacy(float %a, float %b)
  %r = fneg float %m
  ret float %r
}
