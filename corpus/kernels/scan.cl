// mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
// Work-efficient exclusive prefix sum: an up-sweep and a down-sweep in LDS.
#include "wave.h"

kernel void scan(global const uint *in, global uint *out, global uint *sums, uint size) {
  local uint tree[512];
  uint id = local_x(), base = group_x() * size, step = 1;
  tree[2 * id] = in[base + 2 * id];
  tree[2 * id + 1] = in[base + 2 * id + 1];
  for (uint width = size / 2; width; width /= 2, step *= 2) {
    sync();
    if (id < width)
      tree[step * (2 * id + 2) - 1] += tree[step * (2 * id + 1) - 1];
  }
  if (id == 0) {
    sums[group_x()] = tree[size - 1];
    tree[size - 1] = 0;
  }
  for (uint width = 1; width < size; width *= 2) {
    step /= 2;
    sync();
    if (id < width) {
      uint left = step * (2 * id + 1) - 1, right = left + step, kept = tree[left];
      tree[left] = tree[right];
      tree[right] += kept;
    }
  }
  sync();
  out[base + 2 * id] = tree[2 * id];
  out[base + 2 * id + 1] = tree[2 * id + 1];
}
