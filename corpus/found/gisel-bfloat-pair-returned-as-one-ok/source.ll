target triple = "amdgcn-amd-amdhsa"

define <2 x half> @f(half %x, half %y) {
  %one = insertelement <2 x half> poison, half %x, i32 0
  %r = insertelement <2 x half> %one, half %y, i32 1
  ret <2 x half> %r
}
