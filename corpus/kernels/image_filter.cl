// mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
// 8-bit image filters, whose byte and word selects become SDWA operands where there are any.
#include "wave.h"

kernel void convolve(global const uchar4 *restrict in, global uchar4 *restrict out,
                     constant short *weights, int width, int height, int radius) {
  int x = global_x(), y = global_y();
  if (x >= width || y >= height)
    return;
  int4 sum = 0;
  for (int dy = -radius; dy <= radius; dy++)
    for (int dx = -radius; dx <= radius; dx++) {
      uchar4 pixel = in[CLAMP(y + dy, 0, height - 1) * width + CLAMP(x + dx, 0, width - 1)];
      int weight = weights[(dy + radius) * (2 * radius + 1) + dx + radius];
      sum += __builtin_convertvector(pixel, int4) * weight;
    }
  out[y * width + x] = __builtin_convertvector(CLAMP(sum >> 8, (int4)0, (int4)255), uchar4);
}

kernel void blend(global const uchar4 *top, global uchar4 *bottom, global uchar *grey) {
  uint i = global_x();
  ushort4 over = __builtin_convertvector(top[i], ushort4);
  ushort4 under = __builtin_convertvector(bottom[i], ushort4);
  ushort4 mixed = (over * over.w + under * (ushort)(255 - over.w)) >> (ushort)8;
  bottom[i] = __builtin_convertvector(mixed, uchar4);
  grey[i] = (77 * mixed.x + 150 * mixed.y + 29 * mixed.z) >> 8;
}
