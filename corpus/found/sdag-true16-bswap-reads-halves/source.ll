target triple = "amdgcn-amd-amdhsa"

define i64 @f(i64 %x) {
  %r = call i64 @llvm.bswap.i64(i64 %x)
  ret i64 %r
}
