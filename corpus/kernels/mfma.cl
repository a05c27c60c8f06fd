// mcpu: gfx90a gfx942 gfx950
// features: +mai-insts
// A 16 by 16 tile of a matrix product, accumulated by matrix instructions.
#include "wave.h"

kernel GROUP(64, 1) void mfma_f32(global const float *a, global const float *b, global float *c,
                                  uint k, uint n) {
  uint x = local_x() % 16, y = local_x() / 16;
  float4 sum = 0;
  for (uint i = 0; i < k; i += 4)
    sum = __builtin_amdgcn_mfma_f32_16x16x4f32(a[x * k + i + y], b[(i + y) * n + x], sum, 0, 0, 0);
  for (uint i = 0; i < 4; i++)
    c[(4 * y + i) * n + x] = sum[i];
}

kernel GROUP(64, 1) void mfma_f16(global const half4 *a, global const half4 *b, global float16 *c,
                                  uint tiles, uint depth) {
  uint id = local_x();
  for (uint tile = 0; tile < tiles; tile++) {
    float16 sum = c[tile * 64 + id];
    for (uint i = 0; i < depth; i++)
      sum = __builtin_amdgcn_mfma_f32_32x32x8f16(a[(tile * depth + i) * 64 + id], b[i * 64 + id],
                                                 sum, 0, 0, 0);
    c[tile * 64 + id] = sum;
  }
}
