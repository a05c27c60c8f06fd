target triple = "amdgcn-amd-amdhsa"

define i32 @over_the_wave() {
  %r = call i32 @llvm.amdgcn.wave.reduce.umax.i32(i32 30, i32 0)
  ret i32 %r
}
