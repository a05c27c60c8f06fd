target triple = "amdgcn-amd-amdhsa"

define i32 @f(i32 %x, i32 %y) {
  %a = ashr i32 %x, 16
  %b = ashr i32 %y, 16
  %r = udiv i32 %a, %b
  ret i32 %r
}
