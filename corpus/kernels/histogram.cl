// mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
// A byte histogram with LDS atomics, merged into global memory.
#include "wave.h"

kernel GROUP(64, 1) void histogram(global const uint *words, global uint *bins, uint count,
                                   uint stride) {
  local uint own[256];
  for (uint i = local_x(); i < 256; i += 64)
    own[i] = 0;
  sync();
  for (uint i = global_x(); i < count; i += stride) {
    uint word = words[i];
    for (uint byte = 0; byte < 4; byte++)
      ADD_ATOMIC(&own[(word >> 8 * byte) & 255], 1u);
  }
  sync();
#pragma nounroll
  for (uint i = local_x(); i < 256; i += 64)
    if (own[i])
      ADD_ATOMIC(&bins[i], own[i]);
}
