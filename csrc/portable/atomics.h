// atomics: OpenCL's names for the atomic operations on 32 bits, and an addition on 64.

#if GK_CUDA
#define atomic_add atomicAdd
#define atomic_max atomicMax
#define atomic_or atomicOr
#define atomic_xchg atomicExch
#endif

// Adds the u64 `term` to a number that is kept as two u32. Exactly one thread sees each carry,
// so the number is right once all are done.
#define ADD_IN_HALVES(low, high, term)                                     \
    do {                                                                   \
        const u32 lower = (u32)(term);                                     \
        const u32 carry = atomic_add(low, lower) + lower < lower;          \
        const u32 upper = (u32)((term) >> 32) + carry;                     \
        if (upper) atomic_add(high, upper);                                \
    } while (0)

GK_FN void atomic_add_u64(GK_GLOBAL u64 *sum, u64 term) {
#if GK_CUDA
    atomicAdd(sum, term);
#else
    ADD_IN_HALVES((GK_GLOBAL u32 *)sum, (GK_GLOBAL u32 *)sum + 1, term);
#endif
}
