target triple = "amdgcn-amd-amdhsa"

define <2 x half> @f(<2 x half> %x, <2 x double> %y) {
  %sign = fptrunc <2 x double> %y to <2 x half>
  %r = call <2 x half> @llvm.copysign.v2f16(<2 x half> %x, <2 x half> %sign)
  ret <2 x half> %r
}
