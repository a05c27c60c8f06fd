target triple = "amdgcn-amd-amdhsa"

define <2 x i24> @f(<3 x i16> %x) {
  %r = bitcast <3 x i16> %x to <2 x i24>
  ret <2 x i24> %r
}
