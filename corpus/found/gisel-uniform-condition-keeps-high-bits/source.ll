target triple = "amdgcn-amd-amdhsa"

define i32 @f(i32 inreg %n, i32 %a, i32 %b) {
  %byte = trunc i32 %n to i2
  %v = bitcast i2 %byte to <2 x i1>
  %c = extractelement <2 x i1> %v, i32 0
  %r = select i1 %c, i32 %a, i32 %b
  ret i32 %r
}
