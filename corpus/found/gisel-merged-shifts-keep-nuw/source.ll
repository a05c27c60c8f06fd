target triple = "amdgcn-amd-amdhsa"

define i32 @f(i32 %x) {
  %first = shl i32 %x, 17
  %r = shl nuw i32 %first, 8
  ret i32 %r
}
