// group_scan: a scan of one `Acc` per thread under `combine`, whose neutral value is `identity()`.
//
// Work:     the group is cut into teams of `lanes` consecutive threads, which scan apart.
// Requires: every thread of the group calls it, with the same `lanes`. `scratch` holds
//           2 * GK_THREADS values, and is free again after the caller's next barrier.
// Keep:     the order in which values combine depends on `lanes` alone. It is not nested (see
//           scan_fold.h), so it suits running values only where `combine` is exact.
//
// group_scan returns the fold of the lanes before this one. If the group is one team, `total`
// receives the fold of all.

#if GK_CUDA

#define ACC_WORDS (((u32)sizeof(Acc) + 3) / 4)

union Words {
    u32 at[ACC_WORDS];
    Acc value;
};

GK_FN Acc from_lane(Acc value, u32 lane) {
    Words words = {};
    words.value = value;
    GK_UNROLL
    for (u32 w = 0; w < ACC_WORDS; w++) words.at[w] = __shfl_sync(~0u, words.at[w], lane);
    return words.value;
}

// Returns the fold of this thread's value and the `reach` before it in its warp.
GK_FN Acc warp_scan(Acc own, u32 reach) {
    GK_UNROLL
    for (u32 distance = 1; distance < 32; distance *= 2) {
        const Acc other = from_lane(own, GK_THREAD - distance);
        if (reach >= distance) own = combine(other, own);
    }
    return own;
}

GK_FN Acc group_scan(Acc own, u32 lane, u32 lanes, Acc *scratch, Acc *total) {
    const u32 warp = GK_THREAD / 32, reach = min(lane, GK_THREAD % 32);
    own = warp_scan(own, reach);
    if (GK_THREAD % 32 == 31) scratch[warp] = own;
    __syncthreads();
    Acc all = identity(), before = all;
    GK_UNROLL
    for (u32 w = 0; w < GK_THREADS / 32; w++) {
        if (w == warp) before = all;
        if (w >= (GK_THREAD - lane) / 32) all = combine(all, scratch[w]);
    }
    *total = all;
    const Acc neighbour = from_lane(own, GK_THREAD - 1);
    return reach ? combine(before, neighbour) : before;
}

#else

GK_FN Acc group_scan(Acc own, u32 lane, u32 lanes, GK_LOCAL Acc *scratch, Acc *total) {
    u32 side = 0;
    scratch[GK_THREAD] = own;
    GK_BARRIER();
    for (u32 distance = 1; distance < lanes; distance *= 2) {
        if (lane >= distance) own = combine(scratch[side + GK_THREAD - distance], own);
        side ^= GK_THREADS;
        scratch[side + GK_THREAD] = own;
        GK_BARRIER();
    }
    *total = scratch[side + GK_THREADS - 1];
    Acc before = identity();
    if (lane) before = scratch[side + GK_THREAD - 1];
    return before;
}

#endif
