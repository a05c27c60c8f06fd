define i32 @back(i32 %x) {
  %first = alloca [8 x i32], addrspace(5)
  %second = alloca [40 x i32], addrspace(5)
  store volatile i32 0, ptr addrspace(5) %first
  store volatile i32 0, ptr addrspace(5) %second
  %address = ptrtoint ptr addrspace(5) %second to i32
  %sum = call i32 @llvm.uadd.sat.i32(i32 %address, i32 -32)
  ret i32 %sum
}
