target triple = "amdgcn-amd-amdhsa"

define i32 @f() {
  %r = call i32 @llvm.amdgcn.wave.reduce.umax.i32(i32 5, i32 0)
  ret i32 %r
}
