// prelude: the types and macros that let one source compile as CUDA C++ and as OpenCL C 1.2.
//
// The backend defines GK_THREADS, a power of two: the group size that portable kernels run with.
// A kernel is written
//
//     GK_KERNEL(GK_THREADS) scale(GK_ARRAY(f32, out), GK_ARRAY(const f32, x), i64 n) {
//         GK_BIND(f32, out);
//         GK_BIND(const f32, x);
//
// because OpenCL passes an array as a buffer and a byte offset, which GK_BIND adds.
// Its first statement is GK_BEGIN: from Hopper on, a kernel may start while the one before it is
// ending, and that waits for the other's writes.
// Keep: no header is included. NVRTC takes 30 times as long with the standard ones.

#ifdef __CUDACC__

#define GK_CUDA 1
#ifndef GK_ARCH
#define GK_ARCH __CUDA_ARCH__  // whose instructions a kernel may use, such as 860
#endif
#define GK_HAS_F64 1
typedef signed char i8;
typedef long long i64;
typedef unsigned long long u64;

#define GK_KERNEL(threads) extern "C" __global__ void __launch_bounds__(threads)
#define GK_FN static __device__ __forceinline__
#define GK_COLD static __device__ __noinline__  // a long, rarely taken path
#define GK_GLOBAL                               // qualifies a pointer to device memory
#define GK_LOCAL                                // qualifies a pointer to group memory
#define GK_SHARED __shared__                    // declares group memory, at kernel scope
#define GK_ALIGNED(n) __align__(n)
#define GK_ARRAY(T, x) T *x
#define GK_BIND(T, x)
#if GK_ARCH >= 900
#define GK_BEGIN() asm volatile("griddepcontrol.wait;" ::: "memory")
#else
#define GK_BEGIN()
#endif
#define GK_JOB const __grid_constant__  // qualifies a struct parameter, which is never copied
#define GK_THREAD threadIdx.x
#define GK_GROUP blockIdx.x
#define GK_GROUPS gridDim.x
#define GK_BARRIER() __syncthreads()
#define GK_MEMORY_BARRIER() __syncthreads()  // the group's writes to device memory are seen too
#define GK_MULHI(a, b) __umulhi(a, b)
#define GK_F32_BITS(x) __float_as_uint(x)
#define GK_F32_OF(x) __uint_as_float(x)
#define GK_F64_BITS(x) ((u64)__double_as_longlong(x))
#define GK_F64_OF(x) __longlong_as_double((i64)(x))

#else

#pragma OPENCL FP_CONTRACT OFF
#define GK_CUDA 0
#define GK_ARCH 0
#if defined(cl_khr_fp64) && !defined(GK_MASK_F64)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define GK_HAS_F64 1
#else
#define GK_HAS_F64 0
#endif
typedef char i8;
typedef long i64;
typedef ulong u64;

#define GK_KERNEL(threads) __kernel __attribute__((reqd_work_group_size(threads, 1, 1))) void
// PoCL shares group memory among groups if a static function that is not inlined is given it.
#define GK_FN static inline __attribute__((always_inline))
#define GK_COLD static
#define GK_GLOBAL __global
#define GK_LOCAL __local
#define GK_SHARED __local
#define GK_ALIGNED(n) __attribute__((aligned(n)))
#define GK_ARRAY(T, x) __global T *x, long x##_offset
#define GK_BIND(T, x) x = (__global T *)((__global char *)x + x##_offset)
#define GK_BEGIN()
#define GK_JOB const
#define GK_THREAD ((u32)get_local_id(0))
#define GK_GROUP ((u32)get_group_id(0))
#define GK_GROUPS ((u32)get_num_groups(0))
#define GK_BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define GK_MEMORY_BARRIER() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define GK_MULHI(a, b) mul_hi((u32)(a), (u32)(b))
#define GK_F32_BITS(x) as_uint(x)
#define GK_F32_OF(x) as_float((u32)(x))
#define GK_F64_BITS(x) as_ulong(x)
#define GK_F64_OF(x) as_double((u64)(x))

#endif

// GK_ROLLED asks for short code: on a CPU device, unrolling costs build time and gains nothing.
#ifdef GK_ROLLED
#define GK_UNROLL _Pragma("unroll 1")
#else
#define GK_UNROLL _Pragma("unroll")
#endif
#define GK_NO_UNROLL _Pragma("unroll 1")

typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned int u32;
typedef float f32;
typedef struct GK_ALIGNED(8) { f32 re, im; } c64;
#if GK_HAS_F64
typedef double f64;
typedef struct GK_ALIGNED(16) { f64 re, im; } c128;
#endif

// These are stored as their bits.
typedef u8 b8;
typedef u16 f16;
typedef u16 bf16;
typedef u8 e4m3;
typedef u8 e5m2;
