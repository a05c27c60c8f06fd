target triple = "amdgcn-amd-amdhsa"

define i32 @low_byte(i32 %x) {
  %top = ashr i32 %x, 28
  %r = call i32 @llvm.amdgcn.ubfe.i32(i32 %top, i32 0, i32 8)
  ret i32 %r
}
