target triple = "amdgcn-amd-amdhsa"

define <3 x i16> @f(ptr addrspace(3) %p, <3 x i16> %x) {
  %v = load <3 x i16>, ptr addrspace(3) %p, align 2
  %r = add <3 x i16> %v, %x
  ret <3 x i16> %r
}
