target triple = "amdgcn-amd-amdhsa"

define i64 @of_words(i32 %x, i32 %y) {
  %a = sext i32 %x to i64
  %b = sext i32 %y to i64
  %r = srem i64 %a, %b
  ret i64 %r
}
