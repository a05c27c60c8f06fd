// mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
// features: +dpp +gfx8-insts +wavefrontsize64
// Cross-lane work: DPP, permutes, swizzles, lane reads and a loop over distinct keys.
#include "wave.h"
#define ROW_SHIFT_RIGHT(x, n) __builtin_amdgcn_update_dpp(0, x, 0x110 + n, 15, 15, true)

kernel void row_scan(global int *data, global int *totals) {
  int x = data[global_x()];
  x += ROW_SHIFT_RIGHT(x, 1);
  x += ROW_SHIFT_RIGHT(x, 2);
  x += ROW_SHIFT_RIGHT(x, 4);
  x += ROW_SHIFT_RIGHT(x, 8);
  data[global_x()] = x;
  totals[group_x()] = __builtin_amdgcn_readlane(x, 15) + __builtin_amdgcn_readlane(x, 31);
}

kernel void butterfly_max(global int *data, uint width) {
  int x = data[global_x()];
  for (uint gap = width / 2; gap > 1; gap /= 2)
    x = MAX(x, __builtin_amdgcn_ds_bpermute((lane_id() ^ gap) * 4, x));
  data[global_x()] = MAX(x, __builtin_amdgcn_ds_swizzle(x, 0x041f));
}

kernel void count_keys(global const uint *keys, global uint *counts) {
  uint key = keys[global_x()];
  for (bool waiting = true; waiting;) {
    uint first = __builtin_amdgcn_readfirstlane(key);
    ulong same = __builtin_amdgcn_ballot_w64(key == first);
    if (key == first) {
      if (lane_id() == __builtin_ctzl(same))
        ADD_ATOMIC(&counts[first], (uint)__builtin_popcountl(same));
      waiting = false;
    }
  }
}
