target triple = "amdgcn-amd-amdhsa"

define i64 @f(i64 inreg %a) {
  %low = trunc i64 %a to i48
  %r = sext i48 %low to i64
  ret i64 %r
}
