target triple = "amdgcn-amd-amdhsa"

define <2 x bfloat> @f(bfloat %x, bfloat %y) {
  %one = insertelement <2 x bfloat> poison, bfloat %x, i32 0
  %r = insertelement <2 x bfloat> %one, bfloat %y, i32 1
  ret <2 x bfloat> %r
}
