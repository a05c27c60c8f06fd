target triple = "amdgcn-amd-amdhsa"

define <2 x i32> @f(<2 x i16> inreg %a, <2 x i16> %b) {
  %less = icmp slt <2 x i16> %a, %b
  %r = zext <2 x i1> %less to <2 x i32>
  ret <2 x i32> %r
}
