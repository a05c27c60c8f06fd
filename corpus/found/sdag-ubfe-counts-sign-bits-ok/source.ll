target triple = "amdgcn-amd-amdhsa"

define i32 @f(i32 %x) {
  %r = call i32 @llvm.amdgcn.ubfe.i32(i32 %x, i32 0, i32 30)
  ret i32 %r
}
