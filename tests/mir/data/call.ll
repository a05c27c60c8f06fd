target triple = "amdgcn-amd-amdhsa"

declare void @callee(ptr addrspace(5))

define i32 @caller(<31 x i32> %unused, i32 %index, i32 %value, ptr addrspace(1) noalias %out) {
entry:
  %table = alloca [8 x i32], addrspace(5)
  %slot = getelementptr i32, ptr addrspace(5) %table, i32 %index
  store i32 %value, ptr addrspace(5) %slot, !tbaa !0
  %copy = call i32 asm sideeffect "v_mov_b32 $0, $1 ; a, b", "=&v,0,n,~{v3},~{memory}"(i32 %index, i32 7)
  %zero = icmp eq i32 %copy, 0
  br i1 %zero, label %then, label %done

then:
  store i32 %copy, ptr addrspace(1) %out, !tbaa !0
  call void @callee(ptr addrspace(5) %table)
  br label %done

done:
  ret i32 %value
}

!0 = !{!1, !1, i64 0}
!1 = !{!"int", !2, i64 0}
!2 = !{!"root"}
