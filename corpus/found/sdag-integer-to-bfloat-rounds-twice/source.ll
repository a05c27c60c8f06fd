target triple = "amdgcn-amd-amdhsa"

define bfloat @f(i32 %x) {
  %r = sitofp i32 %x to bfloat
  ret bfloat %r
}
