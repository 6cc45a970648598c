#ifdef __OPENCL_VERSION__
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef long granule_int;
typedef unsigned long granule_unsigned;
#define GRANULE_KERNEL __kernel
#define GRANULE_GLOBAL __global
#define GRANULE_SHARED __local
#define GRANULE_CONSTANT __constant
#define GRANULE_GROUP(axis) ((granule_int)get_group_id(axis))
#define GRANULE_MEMBER(axis) ((granule_int)get_local_id(axis))
#define GRANULE_INDEX(axis) ((granule_int)get_global_id(axis))
#define GRANULE_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#else
typedef long long granule_int;
typedef unsigned long long granule_unsigned;
#define GRANULE_KERNEL extern "C" __global__
#define GRANULE_GLOBAL
#define GRANULE_SHARED __shared__
#define GRANULE_CONSTANT __constant__ const
#define GRANULE_ALONG(triple, axis) ((granule_int)((axis) == 0 ? triple.x : (axis) == 1 ? triple.y : triple.z))
#define GRANULE_GROUP(axis) GRANULE_ALONG(blockIdx, axis)
#define GRANULE_MEMBER(axis) GRANULE_ALONG(threadIdx, axis)
#define GRANULE_INDEX(axis) (GRANULE_GROUP(axis) * GRANULE_ALONG(blockDim, axis) + GRANULE_MEMBER(axis))
#define GRANULE_BARRIER() __syncthreads()

/* OpenCL C has these constants built in. */
#define INFINITY (1.0f / 0.0f)
#define NAN (0.0f / 0.0f)
#define FLT_MAX 3.40282346638528859812e+38f
#define FLT_MIN 1.17549435082228750797e-38f
#define FLT_EPSILON 1.1920928955078125e-7f
#define DBL_MAX 1.79769313486231570815e+308
#define DBL_MIN 2.22507385850720138309e-308
#define DBL_EPSILON 2.22044604925031308085e-16
#define M_PI 3.14159265358979323846
#define M_PI_F 3.14159265358979323846f
#define INT_MAX 2147483647
#define INT_MIN (-2147483647 - 1)
#define UINT_MAX 4294967295u
#endif

#define INT8_MAX 127
#define INT8_MIN (-128)
#define UINT8_MAX 255
#define INT16_MAX 32767
#define INT16_MIN (-32768)
#define UINT16_MAX 65535
#define INT32_MAX INT_MAX
#define INT32_MIN INT_MIN
#define UINT32_MAX UINT_MAX
#define INT64_MAX ((granule_int)0x7fffffffffffffff)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX ((granule_unsigned)0xffffffffffffffff)

#ifdef GRANULE_NARROW_STRIDES
/* Reading these strides through a pointer to `granule_int` must not compile. */
#pragma clang diagnostic error "-Wincompatible-pointer-types"
typedef int granule_stride;
#else
typedef granule_int granule_stride;
#endif

typedef struct {
    granule_int offset, rank, shape[8];
    granule_stride stride[8];
} granule_layout;

#define GRANULE_STEP(layout, axis, i) ((i) * (granule_int)(layout).stride[axis])
#define GRANULE_AT1(layout, i) ((layout).offset + GRANULE_STEP(layout, 0, i))
#define GRANULE_AT2(layout, i, j) (GRANULE_AT1(layout, i) + GRANULE_STEP(layout, 1, j))
#define GRANULE_AT3(layout, i, j, k) (GRANULE_AT2(layout, i, j) + GRANULE_STEP(layout, 2, k))
#define GRANULE_AT4(layout, i, j, k, l) (GRANULE_AT3(layout, i, j, k) + GRANULE_STEP(layout, 3, l))
