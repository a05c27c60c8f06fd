// mcpu: gfx1100
// features: +gfx11-insts +wavefrontsize32
// The same accumulation with RDNA 3's wave matrix instructions.
#include "wave.h"

kernel GROUP(32, 1) void wmma(global const half16 *a, global const half16 *b, global float8 *c,
                              uint depth) {
  uint id = local_x();
  float8 sum = 0;
  for (uint i = 0; i < depth; i++)
    sum = __builtin_amdgcn_wmma_f32_16x16x16_f16_w32(a[i * 16 + id % 16], b[i * 16 + id % 16], sum);
  c[group_x() * 32 + id] = sum;
}
