// mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
// Sparse matrix times vector in CSR form: each lane has trip counts of its own, two loops deep.
#include "wave.h"

kernel void spmv(global const uint *restrict starts, global const uint *restrict columns,
                 global const float *restrict values, global const float *restrict x,
                 global float *restrict y, uint rows, uint stride) {
  for (uint row = global_x(); row < rows; row += stride) {
    float sum = 0;
    for (uint i = starts[row]; i < starts[row + 1]; i++)
      sum += values[i] * x[columns[i]];
    y[row] = sum;
  }
}
