// team: folds among the threads that hold one slice of a normalization, and their number formats.
//
// A warp holds LANES threads of each of its teams, and COLUMNS teams alternate lane by lane. With
// WIDE, the teams go on through every warp of the block, and through CLUSTER blocks.
// Keep: every member gets the same bits, from a fixed tree.

#if CLUSTER > 1
#define TEAM_KERNEL extern "C" __global__ void __maxnreg__(REGISTERS) __cluster_dims__(CLUSTER, 1, 1)
#else
#define TEAM_KERNEL extern "C" __global__ void __maxnreg__(REGISTERS)
#endif

#if ITEMSIZE == 8
typedef f64 Real;
#else
typedef f32 Real;
#endif
#define INFINITE ((Real)GK_F32_OF(0x7f800000))

#if ITEMSIZE == 2
// Two 16-bit floats share a word.
GK_FN f32 from_half(u32 word, bool upper) {
    if (BFLOAT) return GK_F32_OF(upper ? word & 0xffff0000 : word << 16);
    f32 value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((u16)(upper ? word >> 16 : word)));
    return value;
}
GK_FN u32 to_halves(f32 lower, f32 upper) {
    u32 word;
    if (BFLOAT)
        asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(upper), "f"(lower));
    else
        asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(upper), "f"(lower));
    return word;
}
GK_FN Real widen(T x) { return from_half(x, false); }
GK_FN T narrow(Real x) { return to_halves(x, 0); }
// The errors of these are a few units in the 22nd bit, and a result keeps 11 bits at most.
GK_FN Real exponential(Real x) { return __expf(x); }
typedef f32 Precise;
GK_FN Real inverse_root(Precise x) { return rsqrtf(x); }
GK_FN Real share(Real part, Real total, Real inverse) { return part * inverse; }
#else
GK_FN Real widen(T x) { return x; }
GK_FN T narrow(Real x) { return x; }
GK_FN Real exponential(Real x) { return exp(x); }
// What is computed once for a slice reaches all of its results, so it is rounded only at the end.
typedef f64 Precise;
GK_FN Real inverse_root(Precise x) { return rsqrt(x); }
// part / total, for 0 <= part <= 1 <= total: one step of Newton's method mends the product.
GK_FN Real share(Real part, Real total, Real inverse) {
    const Real rough = part * inverse;
    return fma(fma(-rough, total, part), inverse, rough);
}
#endif

struct Sum {
    GK_FN Real identity() { return 0; }
    GK_FN Real of(Real a, Real b) { return a + b; }
};
// It skips NaN, which reaches a softmax through the sum.
struct Largest {
    GK_FN Real identity() { return -INFINITE; }
    GK_FN Real of(Real a, Real b) { return fmax(a, b); }
};

// The thread's position among those of its cluster.
GK_FN u32 cluster_thread() { return blockIdx.x % CLUSTER * blockDim.x + threadIdx.x; }

// A kernel calls this first: a block may write to another only once that one runs.
GK_FN void announce_block() {
#if CLUSTER > 1
    asm volatile("barrier.cluster.arrive.relaxed;");
#endif
}

// Lets the folds start again from round 0, once every member has read their results.
GK_FN void restart_folds() {
#if CLUSTER > 1
    asm volatile("barrier.cluster.arrive;" ::: "memory");
#endif
    if (WIDE) __syncthreads();
}

template <class Fold, int N>
GK_FN void fold_in_warp(Real (&values)[N]) {
    GK_UNROLL for (int distance = COLUMNS; distance < COLUMNS * LANES; distance *= 2)
        GK_UNROLL for (int i = 0; i < N; i++)
            values[i] = Fold::of(values[i], __shfl_xor_sync(~0u, values[i], distance));
}

// Folds each of `values` over the team. ROUND counts a kernel's folds from 0, which gives each its
// own shared memory. A block has at least CLUSTER * COLUMNS threads.
template <int ROUND, class Fold, int N>
GK_FN void fold_in_team(Real (&values)[N]) {
    fold_in_warp<Fold>(values);
#if WIDE
    __shared__ Real of_warps[N][32 * COLUMNS];
    const u32 lane = threadIdx.x % 32, column = lane % COLUMNS;
    if (lane < COLUMNS)
        GK_UNROLL for (int i = 0; i < N; i++) of_warps[i][threadIdx.x / 32 * COLUMNS + lane] = values[i];
    __syncthreads();
    GK_UNROLL for (int i = 0; i < N; i++) values[i] = Fold::identity();
    GK_NO_UNROLL for (u32 at = lane; at < blockDim.x / 32 * COLUMNS; at += 32)
        GK_UNROLL for (int i = 0; i < N; i++) values[i] = Fold::of(values[i], of_warps[i][at]);
    fold_in_warp<Fold>(values);
#endif
#if CLUSTER > 1
    __shared__ Real of_blocks[CLUSTER][COLUMNS][N];
    if (ROUND == 0) asm volatile("barrier.cluster.wait;" ::: "memory");
    if (threadIdx.x < CLUSTER * COLUMNS) {
        Real *remote;
        asm("mapa.u64 %0, %1, %2;"
            : "=l"(remote)
            : "l"(&of_blocks[blockIdx.x % CLUSTER][column][0]), "r"(threadIdx.x / COLUMNS));
        GK_UNROLL for (int i = 0; i < N; i++) remote[i] = values[i];
    }
    asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
    GK_UNROLL for (int i = 0; i < N; i++) {
        values[i] = of_blocks[0][column][i];
        GK_UNROLL for (int block = 1; block < CLUSTER; block++)
            values[i] = Fold::of(values[i], of_blocks[block][column][i]);
    }
#endif
}
