target triple = "amdgcn-amd-amdhsa"

define i64 @f(i64 %a) {
  %low = trunc i64 %a to i24
  %r = sext i24 %low to i64
  ret i64 %r
}
