target triple = "amdgcn-amd-amdhsa"

define i32 @f(ptr addrspace(1) %p) {
  %v = load <4 x i8>, ptr addrspace(1) %p, align 1
  %b0 = extractelement <4 x i8> %v, i32 0
  %b1 = extractelement <4 x i8> %v, i32 1
  %b2 = extractelement <4 x i8> %v, i32 2
  %b3 = extractelement <4 x i8> %v, i32 3
  %w0 = zext i8 %b0 to i32
  %w1 = zext i8 %b1 to i32
  %w2 = zext i8 %b2 to i32
  %low = sext i8 %b3 to i32
  %s0 = shl i32 %w0, 24
  %s1 = shl i32 %w1, 16
  %s2 = shl i32 %w2, 8
  %two = or i32 %s0, %s1
  %three = or i32 %two, %s2
  %r = or i32 %three, %low
  ret i32 %r
}
