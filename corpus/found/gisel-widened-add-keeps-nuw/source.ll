target triple = "amdgcn-amd-amdhsa"

define i8 @f(i8 %a, i8 %b) {
  %r = add nuw i8 %a, %b
  ret i8 %r
}
