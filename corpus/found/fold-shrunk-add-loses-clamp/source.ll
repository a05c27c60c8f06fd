target triple = "amdgcn-amd-amdhsa"

define i32 @f(i32 %x) {
  %r = call i32 @llvm.uadd.sat.i32(i32 %x, i32 1000)
  ret i32 %r
}
