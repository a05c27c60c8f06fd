// mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
// Row-wise softmax: three passes over a row, with exponentials and an IEEE division.
#include "wave.h"

kernel void softmax(global const float *restrict in, global float *restrict out, uint width) {
  ulong base = (ulong)global_x() * width;
  float peak = -__builtin_inff(), sum = 0;
  for (uint i = 0; i < width; i++)
    peak = __builtin_fmaxf(peak, in[base + i]);
  for (uint i = 0; i < width; i++)
    sum += __builtin_expf(in[base + i] - peak);
  for (uint i = 0; i < width; i++)
    out[base + i] = __builtin_expf(in[base + i] - peak) / sum;
}
