target triple = "amdgcn-amd-amdhsa"

define i32 @f(i32 %x, i32 %at) {
  %field = call i32 @llvm.amdgcn.sbfe.i32(i32 %x, i32 %at, i32 12)
  %r = shl i32 %field, 8
  ret i32 %r
}
