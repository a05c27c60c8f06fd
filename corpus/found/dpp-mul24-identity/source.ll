define i32 @multiply(i32 %a, i32 %x) {
  %moved = call i32 @llvm.amdgcn.update.dpp.i32(i32 1, i32 %x, i32 273, i32 15, i32 15, i1 false)
  %product = call i32 @llvm.amdgcn.mul.u24(i32 %moved, i32 %a)
  ret i32 %product
}
