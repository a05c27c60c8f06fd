target triple = "amdgcn-amd-amdhsa"

define i16 @f(i16 %a, i16 %n) {
  %r = call i16 @llvm.fshl.i16(i16 %a, i16 %a, i16 %n)
  ret i16 %r
}
