target triple = "amdgcn-amd-amdhsa"

define i32 @f(i32 %a, ptr addrspace(1) %p) {
entry:
  %skip = icmp eq i32 %a, 0
  br i1 %skip, label %join, label %arm
arm:
  store i32 %a, ptr addrspace(1) %p
  br label %join
join:
  %r = phi i32 [ %a, %arm ], [ 2, %entry ]
  ret i32 %r
}
