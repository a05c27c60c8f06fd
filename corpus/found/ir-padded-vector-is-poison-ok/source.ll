target triple = "amdgcn-amd-amdhsa"

define void @f(ptr addrspace(1) %p, ptr addrspace(1) %out, i1 inreg %c) {
entry:
  %v = load <4 x i8>, ptr addrspace(1) %p
  store i16 0, ptr addrspace(1) %p
  br i1 %c, label %use, label %end
use:
  %first = extractelement <4 x i8> %v, i32 0
  store i8 %first, ptr addrspace(1) %out
  store <4 x i8> %v, ptr addrspace(1) %p
  br label %end
end:
  ret void
}
