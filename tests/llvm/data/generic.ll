target triple = "amdgcn-amd-amdhsa"
@g = addrspace(1) global i32 0
declare i32 @ext(i32)
define <2 x half> @f(<2 x half> %a, <2 x half> %b, i32 %c, ptr addrspace(1) %p, i128 %w, bfloat %bf) {
 %s = shufflevector <2 x half> %a, <2 x half> %b, <2 x i32> <i32 1, i32 poison>
 %k = icmp ult i32 %c, -7
 %f = fcmp olt <2 x half> %a, <half 1.0, half 0xH7E00>
 %r = call i32 @llvm.amdgcn.readfirstlane(i32 %c)
 %e = call i32 @ext(i32 %r)
 store i32 %e, ptr addrspace(1) @g
 %w2 = add i128 %w, 123456789012345678901234567890
 store i128 %w2, ptr addrspace(1) %p
 %v = load <2 x ptr addrspace(1)>, ptr addrspace(1) %p
 store volatile <2 x ptr addrspace(1)> %v, ptr addrspace(1) %p
 store volatile double 1.5e300, ptr addrspace(1) %p
 br i1 %k, label %x, label %y
x:
 %t = select <2 x i1> %f, <2 x half> %s, <2 x half> %b
 br label %y
y:
 %q = phi <2 x half> [%t, %x], [%s, %0]
 ret <2 x half> %q
}
