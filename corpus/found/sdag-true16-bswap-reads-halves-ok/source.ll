target triple = "amdgcn-amd-amdhsa"

define i32 @f(i32 %x) {
  %r = call i32 @llvm.bswap.i32(i32 %x)
  ret i32 %r
}
