target triple = "amdgcn-amd-amdhsa"

define bfloat @f(bfloat %x, bfloat %y, bfloat %z) {
  %r = fmul bfloat %x, %y
  ret bfloat %r
}
