target triple = "amdgcn-amd-amdhsa"

define i16 @f(i16 %a, i16 %b) {
  %w = xor i16 %a, %b
  %x = and i16 %w, %a
  %y = xor i16 %x, %b
  %r = or i16 %y, %a
  ret i16 %r
}
