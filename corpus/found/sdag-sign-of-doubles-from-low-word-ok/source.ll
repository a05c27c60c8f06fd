target triple = "amdgcn-amd-amdhsa"

define <2 x half> @f(<2 x half> %x, <2 x half> %y) {
  %sign = fneg <2 x half> %y
  %r = call <2 x half> @llvm.copysign.v2f16(<2 x half> %x, <2 x half> %sign)
  ret <2 x half> %r
}
