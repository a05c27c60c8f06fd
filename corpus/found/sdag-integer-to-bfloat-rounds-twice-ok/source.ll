target triple = "amdgcn-amd-amdhsa"

define bfloat @f(i16 %x) {
  %r = sitofp i16 %x to bfloat
  ret bfloat %r
}
