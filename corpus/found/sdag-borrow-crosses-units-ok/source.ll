target triple = "amdgcn-amd-amdhsa"

define i128 @f(i64 %x, i128 %y) {
  %wide = zext i64 %x to i128
  %high = shl i128 %wide, 64
  %r = sub i128 %high, %y
  ret i128 %r
}
