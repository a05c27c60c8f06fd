target triple = "amdgcn-amd-amdhsa"

define i64 @f(float %a, float %b) {
  %differ = fcmp une float %a, %b
  %r = call i64 @llvm.amdgcn.ballot.i64(i1 %differ)
  ret i64 %r
}
