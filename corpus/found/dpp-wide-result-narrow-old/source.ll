define double @convert(i32 %x) {
  %moved = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %x, i32 257, i32 15, i32 15, i1 true)
  %wide = uitofp i32 %moved to double
  ret double %wide
}
