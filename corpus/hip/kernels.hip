// HIP kernels with the tile sizes of a language model's layers. They use compiler builtins in
// place of HIP's headers, so that they also compile with `clang -nogpuinc -nogpulib`.

#define KERNEL(threads)                                                                            \
  extern "C" __attribute__((global, amdgpu_flat_work_group_size(threads, threads))) void
#define INLINE static inline __attribute__((device, always_inline))
#define SHARED __attribute__((shared))
#define UNROLL _Pragma("unroll")

using f16 = _Float16;
using f16x8 = f16 __attribute__((ext_vector_type(8)));
using f32x4 = float __attribute__((ext_vector_type(4)));

constexpr int THREADS = 256, WARP = 32; // half of a wave64, so that one IR serves every target

INLINE int thread() { return __builtin_amdgcn_workitem_id_x(); }
INLINE int block_x() { return __builtin_amdgcn_workgroup_id_x(); }
INLINE int block_y() { return __builtin_amdgcn_workgroup_id_y(); }
INLINE int lane() { return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0u)); }
INLINE float exponential(float x) { return __builtin_exp2f(x * 1.44269504f); }

INLINE void sync_block() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

template <class T> INLINE T from_lane(T x, int source) {
  return __builtin_bit_cast(T, __builtin_amdgcn_ds_bpermute(4 * source, __builtin_bit_cast(int, x)));
}

template <class Join> INLINE float over_block(float x, float *slots, Join join) {
  UNROLL for (int step = WARP / 2; step; step /= 2) x = join(x, from_lane(x, lane() ^ step));
  sync_block();
  if (thread() % WARP == 0)
    slots[thread() / WARP] = x;
  sync_block();
  x = slots[0];
  UNROLL for (int i = 1; i < THREADS / WARP; i++) x = join(x, slots[i]);
  return x;
}

INLINE float block_sum(float x, float *slots) {
  return over_block(x, slots, [](float a, float b) { return a + b; });
}

// A 128 by 128 tile, 8 by 8 for each thread, fetched one step ahead of its use.
KERNEL(THREADS) matmul(const float *__restrict a, const float *__restrict b, float *__restrict c,
                       int m, int n, int k, float alpha, float beta) {
  constexpr int TILE = 128, DEPTH = 8;
  SHARED float left[DEPTH][TILE + 4], right[DEPTH][TILE];
  int top = block_y() * TILE, edge = block_x() * TILE, t = thread();
  int y = t / 16 * 8, x = t % 16 * 8;
  auto fetch = [&](int at, f32x4 &p, f32x4 &q) {
    p = top + t / 2 < m && at < k ? *(const f32x4 *)&a[(top + t / 2) * k + at + t % 2 * 4] : 0;
    int column = edge + t % 32 * 4;
    q = column < n && at < k ? *(const f32x4 *)&b[(at + t / 32) * n + column] : 0;
  };
  float total[8][8] = {};
  f32x4 p, q;
  fetch(0, p, q);
  for (int at = 0; at < k; at += DEPTH) {
    UNROLL for (int i = 0; i < 4; i++) {
      left[t % 2 * 4 + i][t / 2] = p[i];
      right[t / 32][t % 32 * 4 + i] = q[i];
    }
    sync_block();
    fetch(at + DEPTH, p, q);
    UNROLL for (int d = 0; d < DEPTH; d++)
      UNROLL for (int i = 0; i < 8; i++)
        UNROLL for (int j = 0; j < 8; j++) total[i][j] += left[d][y + i] * right[d][x + j];
    sync_block();
  }
  UNROLL for (int i = 0; i < 8; i++)
    if (top + y + i < m && edge + x < n)
      UNROLL for (int j = 0; j < 8; j++) {
        float &to = c[(top + y + i) * n + edge + x + j];
        to = alpha * total[i][j] + beta * to;
      }
}

// Causal attention with one query for each thread, and a running maximum and sum.
KERNEL(THREADS) attention(const f16x8 *q, const f16x8 *k, const f16x8 *v, f16x8 *out, int length,
                          float scale) {
  constexpr int PARTS = 8, STEP = THREADS / PARTS; // a head has 64 elements
  SHARED f16x8 keys[STEP][PARTS], values[STEP][PARTS];
  int t = thread(), row = block_x() * THREADS + t, head = block_y() * length;
  f16x8 query[PARTS];
  UNROLL for (int i = 0; i < PARTS; i++) query[i] = row < length ? q[(head + row) * PARTS + i] : 0;
  float peak = -__builtin_inff(), weight = 0, total[PARTS][8] = {};
  for (int start = 0; start < length && start < (block_x() + 1) * THREADS; start += STEP) {
    sync_block();
    if (start + t / PARTS < length) {
      keys[t / PARTS][t % PARTS] = k[(head + start) * PARTS + t];
      values[t / PARTS][t % PARTS] = v[(head + start) * PARTS + t];
    }
    sync_block();
    _Pragma("nounroll") for (int j = 0; j < STEP && start + j <= row; j++) {
      float score = 0;
      UNROLL for (int i = 0; i < PARTS; i++)
        UNROLL for (int e = 0; e < 8; e++) score += (float)query[i][e] * (float)keys[j][i][e];
      float higher = __builtin_fmaxf(peak, score * scale);
      float share = exponential(score * scale - higher), decay = exponential(peak - higher);
      weight = weight * decay + share;
      peak = higher;
      UNROLL for (int i = 0; i < PARTS; i++)
        UNROLL for (int e = 0; e < 8; e++)
          total[i][e] = total[i][e] * decay + share * (float)values[j][i][e];
    }
  }
  if (row >= length)
    return;
  float inverse = 1 / weight;
  UNROLL for (int i = 0; i < PARTS; i++) {
    f16x8 part;
    UNROLL for (int e = 0; e < 8; e++) part[e] = total[i][e] * inverse;
    out[(head + row) * PARTS + i] = part;
  }
}

// One row of up to 4,096 elements, held in registers.
KERNEL(THREADS) softmax(const f32x4 *source, f32x4 *out, int quads) {
  SHARED float slots[THREADS / WARP];
  f32x4 x[4];
  float peak = -__builtin_inff(), sum = 0;
  long row = (long)block_x() * quads;
  UNROLL for (int i = 0; i < 4; i++) {
    int at = i * THREADS + thread();
    x[i] = at < quads ? source[row + at] : -__builtin_inff();
    UNROLL for (int e = 0; e < 4; e++) peak = __builtin_fmaxf(peak, x[i][e]);
  }
  peak = over_block(peak, slots, [](float a, float b) { return __builtin_fmaxf(a, b); });
  UNROLL for (int i = 0; i < 4; i++)
    UNROLL for (int e = 0; e < 4; e++) sum += x[i][e] = exponential(x[i][e] - peak);
  float inverse = 1 / block_sum(sum, slots);
  UNROLL for (int i = 0; i < 4; i++)
    if (int at = i * THREADS + thread(); at < quads)
      out[row + at] = x[i] * inverse;
}

// The row waits in dynamic LDS, which lies after the static LDS.
KERNEL(THREADS) layer_norm(const f16x8 *source, const f16x8 *gain, const f16x8 *bias, f16x8 *out,
                           int parts, float epsilon) {
  SHARED float slots[THREADS / WARP];
  extern SHARED f16x8 kept[];
  long row = (long)block_x() * parts;
  float sum = 0, squares = 0;
  for (int at = thread(); at < parts; at += THREADS) {
    f16x8 x = kept[at] = source[row + at];
    UNROLL for (int e = 0; e < 8; e++) sum += x[e];
  }
  float mean = block_sum(sum, slots) / (8 * parts);
  for (int at = thread(); at < parts; at += THREADS)
    UNROLL for (int e = 0; e < 8; e++) squares += (kept[at][e] - mean) * (kept[at][e] - mean);
  float scale = __builtin_amdgcn_rsqf(block_sum(squares, slots) / (8 * parts) + epsilon);
  for (int at = thread(); at < parts; at += THREADS) {
    f16x8 y;
    UNROLL for (int e = 0; e < 8; e++) y[e] = (kept[at][e] - mean) * scale;
    out[row + at] = y * gain[at] + bias[at];
  }
}

// A prefix sum in one launch. Each block takes a ticket, and waits for the sum of those before it.
KERNEL(THREADS) scan(const unsigned *source, unsigned *out, unsigned long *published, int *tickets,
                     int length) {
  constexpr int ITEMS = 8;
  SHARED unsigned sums[THREADS / WARP], earlier;
  SHARED int ticket;
  int t = thread();
  if (t == 0)
    ticket = __atomic_fetch_add(tickets, 1, __ATOMIC_RELAXED);
  sync_block();
  int tile = ticket, first = (tile * THREADS + t) * ITEMS;
  unsigned x[ITEMS], own = 0;
  UNROLL for (int i = 0; i < ITEMS; i++) x[i] = own += first + i < length ? source[first + i] : 0;
  unsigned upto = own;
  UNROLL for (int step = 1; step < WARP; step *= 2) {
    unsigned lower = from_lane(upto, lane() - step);
    upto += t % WARP >= step ? lower : 0;
  }
  if (t % WARP == WARP - 1)
    sums[t / WARP] = upto;
  sync_block();
  UNROLL for (int i = 0; i < THREADS / WARP; i++) upto += i < t / WARP ? sums[i] : 0;
  if (t == THREADS - 1) {
    unsigned long seen = 0;
    while (tile && !((seen = __atomic_load_n(&published[tile - 1], __ATOMIC_ACQUIRE)) >> 32))
      __builtin_amdgcn_s_sleep(1);
    earlier = seen;
    __atomic_store_n(&published[tile], 1ul << 32 | (unsigned)(seen + upto), __ATOMIC_RELEASE);
  }
  sync_block();
  UNROLL for (int i = 0; i < ITEMS; i++)
    if (first + i < length)
      out[first + i] = earlier + upto - own + x[i];
}
