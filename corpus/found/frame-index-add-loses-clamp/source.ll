define i32 @saturate(i32 %x) {
  %first = alloca [64 x i32], addrspace(5)
  %second = alloca [80 x i32], addrspace(5)
  store volatile i32 0, ptr addrspace(5) %first
  store volatile i32 0, ptr addrspace(5) %second
  %address = ptrtoint ptr addrspace(5) %second to i32
  %sum = call i32 @llvm.uadd.sat.i32(i32 %x, i32 %address)
  ret i32 %sum
}
