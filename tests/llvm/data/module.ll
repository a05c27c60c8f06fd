; Work for the passes that change a module: LDS, a kernel's arguments, a callee, an atomic, a branch.
target triple = "amdgcn-amd-amdhsa"

@tile = internal addrspace(3) global [64 x i32] undef, align 4
@count = internal addrspace(3) global i32 undef, align 4
@table = internal addrspace(4) constant [4 x i32] [i32 1, i32 2, i32 4, i32 8]

declare i32 @llvm.amdgcn.workitem.id.x()
declare void @llvm.memcpy.p1.p1.i64(ptr addrspace(1), ptr addrspace(1), i64, i1)

define internal i32 @callee(i32 %n) noinline {
  %old = atomicrmw add ptr addrspace(3) @count, i32 1 monotonic
  %q = udiv i32 %old, %n
  ret i32 %q
}

define amdgpu_kernel void @kernel(ptr addrspace(1) %out, i32 %n, i64 %size) {
entry:
  %stack = alloca [4 x i32], addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %low = and i32 %id, 3
  %slot = getelementptr [4 x i32], ptr addrspace(5) %stack, i32 0, i32 %low
  store i32 %n, ptr addrspace(5) %slot
  %from = getelementptr [4 x i32], ptr addrspace(4) @table, i32 0, i32 %low
  %bit = load i32, ptr addrspace(4) %from, !range !0
  %odd = icmp ult i32 %bit, %n
  br i1 %odd, label %then, label %else
then:
  %at = getelementptr [64 x i32], ptr addrspace(3) @tile, i32 0, i32 %id
  store volatile i32 %bit, ptr addrspace(3) %at
  br label %join
else:
  %called = call i32 @callee(i32 %n)
  br label %join
join:
  %r = phi i32 [ 0, %then ], [ %called, %else ]
  %kept = load i32, ptr addrspace(5) %stack
  %sum = add i32 %r, %kept
  store i32 %sum, ptr addrspace(1) %out
  %far = getelementptr i8, ptr addrspace(1) %out, i64 4096
  call void @llvm.memcpy.p1.p1.i64(ptr addrspace(1) %far, ptr addrspace(1) %out, i64 %size, i1 false)
  ret void
}

!0 = !{i32 1, i32 9}
