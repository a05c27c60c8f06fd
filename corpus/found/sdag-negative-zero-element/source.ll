target triple = "amdgcn-amd-amdhsa"

define <2 x half> @f(<2 x half> %x) {
  %r = insertelement <2 x half> %x, half -0.0, i32 1
  ret <2 x half> %r
}
