// mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
// Tiled matrix multiply through LDS, with guarded edges.
#include "wave.h"
#define TILE 8

kernel GROUP(TILE, TILE) void matmul(global const float *restrict a, global const float *restrict b,
                                     global float *restrict c, uint m, uint n, uint k) {
  local float tile_a[TILE][TILE], tile_b[TILE][TILE];
  uint x = local_x(), y = local_y();
  uint row = group_y() * TILE + y, column = group_x() * TILE + x;
  float sum = 0;
  for (uint base = 0; base < k; base += TILE) {
    tile_a[y][x] = row < m && base + x < k ? a[row * k + base + x] : 0;
    tile_b[y][x] = column < n && base + y < k ? b[(base + y) * n + column] : 0;
    sync();
    for (uint i = 0; i < TILE; i++)
      sum += tile_a[y][i] * tile_b[i][x];
    sync();
  }
  if (row < m && column < n)
    c[row * n + column] = sum;
}
