target triple = "amdgcn-amd-amdhsa"

define i32 @f(ptr addrspace(1) %p, i16 %i) {
  %wide = sext i16 %i to i64
  %at = getelementptr i32, ptr addrspace(1) %p, i64 %wide
  %first = load i32, ptr addrspace(1) %at
  %next = add i16 %i, 1
  %wide.next = sext i16 %next to i64
  %at.next = getelementptr i32, ptr addrspace(1) %p, i64 %wide.next
  %second = load i32, ptr addrspace(1) %at.next
  %r = xor i32 %first, %second
  ret i32 %r
}
