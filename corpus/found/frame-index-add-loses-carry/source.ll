define i32 @carry(i32 %x) {
  %first = alloca [8 x i32], addrspace(5)
  %second = alloca [40 x i32], addrspace(5)
  store volatile i32 0, ptr addrspace(5) %first
  store volatile i32 0, ptr addrspace(5) %second
  %address = ptrtoint ptr addrspace(5) %second to i32
  %both = call {i32, i1} @llvm.uadd.with.overflow.i32(i32 %x, i32 %address)
  %sum = extractvalue {i32, i1} %both, 0
  %carry = extractvalue {i32, i1} %both, 1
  %result = select i1 %carry, i32 7, i32 %sum
  ret i32 %result
}
