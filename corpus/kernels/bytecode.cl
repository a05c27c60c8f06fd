// mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
// A stack machine for each lane: a divergent switch in a loop, and an array indexed in registers.
#include "wave.h"

kernel void interpret(global const uchar *code, global const uint *entries, global int *out) {
  int8 stack = 0;
  uint top = 0;
  for (uint pc = entries[global_x()]; code[pc]; pc++) {
    uchar op = code[pc];
    switch (op & 7) {
    case 1:
      stack[++top & 7] = (char)op >> 3;
      break;
    case 2:
      top--;
      stack[top & 7] += stack[(top + 1) & 7];
      break;
    case 3:
      if (stack[top & 7] > 0)
        pc += op >> 3;
      break;
    default:
      top--;
    }
  }
  out[global_x()] = stack[top & 7];
}
