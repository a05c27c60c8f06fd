target triple = "amdgcn-amd-amdhsa"

define i48 @f(<3 x i16> %x) {
  %r = bitcast <3 x i16> %x to i48
  ret i48 %r
}
