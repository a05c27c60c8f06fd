target triple = "amdgcn-amd-amdhsa"

define bfloat @f(bfloat %x, bfloat %y, bfloat %z) {
  %r = call bfloat @llvm.fma.bf16(bfloat %x, bfloat %y, bfloat %z)
  ret bfloat %r
}
