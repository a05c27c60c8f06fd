target triple = "amdgcn-amd-amdhsa"

define i32 @f(i8 %a, i8 %b, i8 %c, i8 %d, i32 %z) {
  %wa = zext i8 %a to i32
  %wb = zext i8 %b to i32
  %wc = zext i8 %c to i32
  %wd = zext i8 %d to i32
  %ab = mul i32 %wa, %wb
  %cd = mul i32 %wc, %wd
  %less = sub i32 %cd, %z
  %r = add i32 %ab, %less
  ret i32 %r
}
