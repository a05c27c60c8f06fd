// mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
// A strided sum, then a tree in LDS, then one atomic for the group.
#include "wave.h"

kernel void reduce(global const int *in, global int *total, uint count, uint stride) {
  local int partial[256];
  uint id = local_x();
  int sum = 0;
  for (uint i = global_x(); i < count; i += stride)
    sum += in[i];
  partial[id] = sum;
  sync();
  for (uint half_size = __builtin_amdgcn_workgroup_size_x() / 2; half_size; half_size /= 2) {
    if (id < half_size)
      partial[id] += partial[id + half_size];
    sync();
  }
  if (id == 0)
    ADD_ATOMIC(total, partial[0]);
}
