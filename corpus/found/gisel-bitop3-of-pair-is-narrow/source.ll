target triple = "amdgcn-amd-amdhsa"

define <2 x i16> @f(<2 x i16> %a, <2 x i16> %b) {
  %w = xor <2 x i16> %a, %b
  %x = and <2 x i16> %w, %a
  %y = xor <2 x i16> %x, %b
  %r = or <2 x i16> %y, %a
  ret <2 x i16> %r
}
