// mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
// Bitonic sort of 64-bit keys in LDS: uniform nested loops around a divergent swap.
#include "wave.h"

kernel void bitonic(global ulong *keys, uint size) {
  local ulong own[256];
  uint id = local_x();
  own[id] = keys[global_x()];
  sync();
  for (uint run = 2; run <= size; run *= 2)
    for (uint gap = run / 2; gap; gap /= 2) {
      uint partner = id ^ gap;
      if (partner > id) {
        ulong a = own[id], b = own[partner];
        if ((a > b) == ((id & run) == 0)) {
          own[id] = b;
          own[partner] = a;
        }
      }
      sync();
    }
  keys[global_x()] = own[id];
}
