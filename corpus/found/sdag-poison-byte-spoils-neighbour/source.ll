target triple = "amdgcn-amd-amdhsa"

define <4 x i8> @f(<4 x i8> %a) {
  %some = icmp ne <4 x i8> %a, zeroinitializer
  %count = call <4 x i8> @llvm.cttz.v4i8(<4 x i8> %a, i1 true)
  %r = select <4 x i1> %some, <4 x i8> splat (i8 8), <4 x i8> %count
  ret <4 x i8> %r
}
