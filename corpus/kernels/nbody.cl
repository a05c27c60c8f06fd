// mcpu: gfx900 gfx90a gfx942 gfx950 gfx1030 gfx1100 gfx1200
// One step of all-pairs gravity, with bodies staged through LDS.
#include "wave.h"

kernel GROUP(64, 1) void nbody(global const float4 *restrict position, global float4 *restrict moved,
                               global float4 *restrict velocity, uint tiles, float dt, float soft) {
  local float4 staged[64];
  uint id = global_x();
  float4 own = position[id];
  float3 pull = 0;
  for (uint tile = 0; tile < tiles; tile++) {
    staged[local_x()] = position[tile * 64 + local_x()];
    sync();
#pragma unroll 2
    for (uint i = 0; i < 64; i++) {
      float3 d = staged[i].xyz - own.xyz;
      float inverse = __builtin_amdgcn_rsqf(d.x * d.x + d.y * d.y + d.z * d.z + soft);
      pull += d * (staged[i].w * inverse * inverse * inverse);
    }
    sync();
  }
  float4 speed = velocity[id] + (float4)(pull * dt, 0);
  velocity[id] = speed;
  moved[id] = own + speed * dt;
}
