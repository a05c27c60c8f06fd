// mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
// Packed and mixed-precision arithmetic, with negation, absolute values and clamps.
#include "wave.h"

kernel void dense_relu(global const half2 *restrict weights, global const half2 *restrict in,
                       global const half *restrict bias, global half *restrict out, uint pairs) {
  uint row = global_x();
  half2 sum = 0;
  for (uint i = 0; i < pairs; i++)
    sum += weights[row * pairs + i] * in[i];
  out[row] = CLAMP(sum.x + sum.y + bias[row], 0.0h, 1.0h);
}

kernel void normalise(global half *rows, uint width, float epsilon) {
  global half *row = rows + global_x() * width;
  float squares = epsilon;
  half peak = 0;
  for (uint i = 0; i < width; i++) {
    squares += (float)row[i] * (float)row[i];
    peak = MAX(peak, __builtin_fabsf16(row[i]));
  }
  float scale = __builtin_amdgcn_rsqf(squares);
  for (uint i = 0; i < width; i++)
    row[i] = row[i] < 0 ? -peak * row[i] : (half)(row[i] * scale);
}
