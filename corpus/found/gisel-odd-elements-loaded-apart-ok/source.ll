target triple = "amdgcn-amd-amdhsa"

define <3 x i32> @f(ptr addrspace(1) %p) {
  %v = load <3 x i16>, ptr addrspace(1) %p, align 16
  %r = zext <3 x i16> %v to <3 x i32>
  ret <3 x i32> %r
}
