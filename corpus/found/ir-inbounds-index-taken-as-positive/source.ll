target triple = "amdgcn-amd-amdhsa"

define i32 @f(ptr addrspace(1) %p, i8 %i) {
  %next = add i8 %i, 100
  %wide = sext i8 %next to i64
  %at = getelementptr inbounds i32, ptr addrspace(1) %p, i64 %wide
  %r = load i32, ptr addrspace(1) %at
  ret i32 %r
}
