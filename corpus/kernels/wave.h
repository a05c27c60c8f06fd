// What the kernels need of OpenCL's library, written with compiler builtins so that they compile
// without device libraries and leave no call to an undefined function.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define INLINE static inline __attribute__((always_inline))
#define GROUP(x, y) __attribute__((reqd_work_group_size(x, y, 1)))

#define local_x() __builtin_amdgcn_workitem_id_x()
#define local_y() __builtin_amdgcn_workitem_id_y()
#define group_x() __builtin_amdgcn_workgroup_id_x()
#define group_y() __builtin_amdgcn_workgroup_id_y()
#define global_x() (group_x() * __builtin_amdgcn_workgroup_size_x() + local_x())
#define global_y() (group_y() * __builtin_amdgcn_workgroup_size_y() + local_y())

#define MIN(a, b) __builtin_elementwise_min(a, b)
#define MAX(a, b) __builtin_elementwise_max(a, b)
#define CLAMP(x, low, high) MIN(MAX(x, low), high)
#define ADD_ATOMIC(p, x) __atomic_fetch_add(p, x, __ATOMIC_RELAXED)

INLINE void sync(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

INLINE uint lane_id(void) {
  return __builtin_amdgcn_mbcnt_hi(~0u, __builtin_amdgcn_mbcnt_lo(~0u, 0u));
}
