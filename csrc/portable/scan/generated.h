// generated: the macros of scan_access.h, for a scan that computes its elements or uses its results.
//
// GK_BOUND_PARAMETERS declares what GK_ARGUMENTS passes on: the kernel's arrays and its job.
// Requires: no output overlaps an input.

#if GK_CUDA
#undef GK_ARRAY
#define GK_ARRAY(T, x) T *__restrict__ x  // so that a load need not wait for the stores before it
#endif

#define GK_U 1
#define GK_BATCH 1
#define GK_INNER (GK_NDIM - 1)
#define GK_FIND GK_FIND_POINT

<load>
<store>

#define LOAD(position) load_element((gk_index)(position), GK_ARGUMENTS)
#define STORE(position, result) store_result((gk_index)(position), result, GK_ARGUMENTS)
#define CAN_LOAD_VECTOR(position) can_load_vector((gk_index)(position), GK_ARGUMENTS)
#define LOAD_VECTOR(position, elements) load_vector((gk_index)(position), elements.at, GK_ARGUMENTS)
#define CAN_STORE_VECTOR(position) can_store_vector((gk_index)(position), GK_ARGUMENTS)
#define STORE_VECTOR(position, results) store_vector((gk_index)(position), results.at, GK_ARGUMENTS)
#define PREFETCH(position) prefetch_element((gk_index)(position), GK_ARGUMENTS)

<kernels>
