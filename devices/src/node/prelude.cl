#ifdef __OPENCL_VERSION__
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef long granule_int;
#define GRANULE_KERNEL __kernel
#define GRANULE_GLOBAL __global
#define GRANULE_SHARED __local
#define GRANULE_GROUP(axis) ((granule_int)get_group_id(axis))
#define GRANULE_MEMBER(axis) ((granule_int)get_local_id(axis))
#define GRANULE_INDEX(axis) ((granule_int)get_global_id(axis))
#define GRANULE_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#else
typedef long long granule_int;
#define GRANULE_KERNEL extern "C" __global__
#define GRANULE_GLOBAL
#define GRANULE_SHARED __shared__
#define GRANULE_ALONG(triple, axis) ((granule_int)((axis) == 0 ? triple.x : (axis) == 1 ? triple.y : triple.z))
#define GRANULE_GROUP(axis) GRANULE_ALONG(blockIdx, axis)
#define GRANULE_MEMBER(axis) GRANULE_ALONG(threadIdx, axis)
#define GRANULE_INDEX(axis) (GRANULE_GROUP(axis) * GRANULE_ALONG(blockDim, axis) + GRANULE_MEMBER(axis))
#define GRANULE_BARRIER() __syncthreads()
#endif

typedef struct {
    granule_int offset, rank, shape[8], stride[8];
} granule_layout;

#define GRANULE_AT1(layout, i) ((layout).offset + (i) * (layout).stride[0])
#define GRANULE_AT2(layout, i, j) (GRANULE_AT1(layout, i) + (j) * (layout).stride[1])
#define GRANULE_AT3(layout, i, j, k) (GRANULE_AT2(layout, i, j) + (k) * (layout).stride[2])
#define GRANULE_AT4(layout, i, j, k, l) (GRANULE_AT3(layout, i, j, k) + (l) * (layout).stride[3])
#line 1
