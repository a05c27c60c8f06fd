target triple = "amdgcn-amd-amdhsa"

define i16 @f(i64 %x) {
  %up = call i64 @llvm.smax.i64(i64 %x, i64 9)
  %down = call i64 @llvm.smin.i64(i64 %up, i64 3)
  %r = trunc i64 %down to i16
  ret i16 %r
}
