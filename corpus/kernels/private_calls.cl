// mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
// A private array that stays in scratch memory, handed to functions that are really called.
#include "wave.h"

__attribute__((noinline)) void insertion_sort(private int *items, uint count) {
  for (uint i = 1; i < count; i++) {
    int item = items[i];
    uint at = i;
    for (; at && items[at - 1] > item; at--)
      items[at] = items[at - 1];
    items[at] = item;
  }
}

// `used` keeps the standard calling convention for this one; the other gets `fastcc`.
__attribute__((noinline, used)) int median_of(global const int *window, uint count) {
  int items[32];
  for (uint i = 0; i < count; i++)
    items[i] = window[i];
  insertion_sort(items, count);
  return items[count / 2];
}

kernel void median_filter(global const int *in, global int *out, uint length, uint window) {
  uint i = global_x();
  if (i + window <= length)
    out[i] = median_of(in + i, MIN(window, 32u)) - in[i];
}
