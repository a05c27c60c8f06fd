target triple = "amdgcn-amd-amdhsa"

define i32 @f(i32 %x) {
  %zero = icmp eq i32 %x, 0
  %count = call i32 @llvm.ctlz.i32(i32 %x, i1 true)
  %r = select i1 %zero, i32 -1, i32 %count
  ret i32 %r
}
