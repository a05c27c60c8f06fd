target triple = "amdgcn-amd-amdhsa"

define i16 @f(i16 %x) {
  %zero = icmp eq i16 %x, 0
  %count = call i16 @llvm.ctlz.i16(i16 %x, i1 true)
  %r = select i1 %zero, i16 -1, i16 %count
  ret i16 %r
}
