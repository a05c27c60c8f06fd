target triple = "amdgcn-amd-amdhsa"

define float @f(<2 x half> %a, float %c) {
  %r = call float @llvm.amdgcn.fdot2(<2 x half> %a, <2 x half> <half 3.0, half 0.0>, float %c, i1 false)
  ret float %r
}
