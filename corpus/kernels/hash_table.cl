// mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
// Open addressing with compare-and-swap, 64-bit hashing, and a binary search.
#include "wave.h"

INLINE uint slot_of(ulong key, uint slots) {
  key = (key ^ key >> 31) * 0x9e3779b97f4a7c15ul;
  return (uint)(key >> 32) % slots;
}

kernel void insert(global const uint *keys, global uint *table, global uint *failed, uint slots) {
  uint key = keys[global_x()], slot = slot_of(key, slots);
  for (uint probe = 0; probe < slots; probe++) {
    uint seen = __sync_val_compare_and_swap(&table[slot], 0u, key);
    if (seen == 0 || seen == key)
      return;
    slot = slot + 1 == slots ? 0 : slot + 1;
  }
  ADD_ATOMIC(failed, 1u);
}

kernel void search(global const long *sorted, global const long *wanted, global int *found,
                   int count) {
  long key = wanted[global_x()];
  int low = 0, high = count - 1, at = -1;
  while (low <= high) {
    int middle = (low + high) >> 1;
    if (sorted[middle] == key) {
      at = middle;
      break;
    }
    if (sorted[middle] < key)
      low = middle + 1;
    else
      high = middle - 1;
  }
  found[global_x()] = at;
}
