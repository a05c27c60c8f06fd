define i32 @select(i32 inreg %x, i32 inreg %y) {
  %first = alloca [8 x i32], addrspace(5)
  %second = alloca [40 x i32], addrspace(5)
  store volatile i32 0, ptr addrspace(5) %first
  store volatile i32 0, ptr addrspace(5) %second
  %address = ptrtoint ptr addrspace(5) %second to i32
  %test = icmp eq i32 %x, 3
  %one = select i1 %test, i32 %address, i32 %y
  %product = mul i32 %one, %x
  %other = select i1 %test, i32 %y, i32 %x
  %result = xor i32 %product, %other
  ret i32 %result
}
