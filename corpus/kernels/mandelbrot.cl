// mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
// Escape-time fractal: a divergent loop with two exits, inside a loop over samples.
#include "wave.h"

kernel void mandelbrot(global ushort *out, uint width, float left, float top, float step,
                       uint limit, uint samples) {
  uint total = 0;
  for (uint sample = 0; sample < samples; sample++) {
    float cx = left + step * (global_x() + (float)sample / samples), cy = top + step * global_y();
    float x = 0, y = 0;
    uint round = 0;
    for (; round < limit; round++) {
      float xx = x * x, yy = y * y;
      if (xx + yy > 4)
        break;
      y = 2 * x * y + cy;
      x = xx - yy + cx;
    }
    total += round;
  }
  out[global_y() * width + global_x()] = total / samples;
}
