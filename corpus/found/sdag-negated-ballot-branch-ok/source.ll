target triple = "amdgcn-amd-amdhsa"

define i32 @f(i32 %a) {
  %c = icmp ult i32 %a, 12
  %votes = call i64 @llvm.amdgcn.icmp.i64.i1(i1 %c, i1 false, i32 33)
  %some = icmp ne i64 %votes, 0
  br i1 %some, label %yes, label %no
yes:
  ret i32 42
no:
  ret i32 33
}
