// mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
// A seven-point heat stencil in double precision that marches along z.
#include "wave.h"

kernel void stencil(global const double *restrict in, global double *restrict out, int nx, int ny,
                    int nz, double centre, double side) {
  int x = global_x(), y = global_y();
  if (x < 1 || y < 1 || x >= nx - 1 || y >= ny - 1)
    return;
  long plane = (long)nx * ny, at = plane + y * nx + x;
  double below = in[at - plane], here = in[at];
  for (int z = 1; z < nz - 1; z++, at += plane) {
    double above = in[at + plane];
    out[at] = centre * here +
              side * (in[at - 1] + in[at + 1] + in[at - nx] + in[at + nx] + below + above);
    below = here;
    here = above;
  }
}
