// indices: kernels that check and combine the index arrays of a gather or a scatter.
//
// Work:     a group takes ITEMS * GK_THREADS consecutive elements.
// Requires: contiguous operands. `*flag` starts as 0.
// Keep:     a thread writes the flag at most once: on CUDA it lives in host memory.

#include "portable/gather/position.h"

// Raises the flag if an index is out of range.
GK_KERNEL(GK_THREADS)
check_indices(GK_ARRAY(u32, flag), GK_ARRAY(const INDEX, index), i64 n, i64 extent) {
    GK_BEGIN();
    GK_BIND(u32, flag);
    GK_BIND(const INDEX, index);
    // Backwards, so that the gather finds its first indices in the cache.
    const i64 first = (i64)(GK_GROUPS - 1 - GK_GROUP) * ITEMS * GK_THREADS + GK_THREAD;
    bool bad = false;
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        const i64 i = first + k * GK_THREADS;
        bad |= position_of(index[i < n ? i : n - 1], extent) >= (u64)extent;
    }
    if (bad) *flag = 1;
}

// Sets each offset to position * step plus `origin` or, if `adds`, itself.
GK_KERNEL(GK_THREADS)
add_offsets(GK_ARRAY(u32, flag), GK_ARRAY(i64, offsets), GK_ARRAY(const INDEX, index), i64 n,
            i64 extent, i64 step, i64 origin, i64 adds, i64 checks) {
    GK_BEGIN();
    GK_BIND(u32, flag);
    GK_BIND(i64, offsets);
    GK_BIND(const INDEX, index);
    const i64 first = (i64)GK_GROUP * ITEMS * GK_THREADS + GK_THREAD;
    bool bad = false;
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        const i64 i = first + k * GK_THREADS;
        if (i < n) {
            const u64 at = position_of(index[i], extent);
            bad |= at >= (u64)extent;
            offsets[i] = (adds ? offsets[i] : origin) + (at < (u64)extent ? (i64)at * step : 0);
        }
    }
    if (bad && checks) *flag = 1;
}

// Copies `offsets`, with `nowhere` in place of each that recurs later. `order` sorts them stably.
GK_KERNEL(GK_THREADS)
keep_last(GK_ARRAY(i64, out), GK_ARRAY(const i64, offsets), GK_ARRAY(const i64, order), i64 n,
          i64 nowhere) {
    GK_BEGIN();
    GK_BIND(i64, out);
    GK_BIND(const i64, offsets);
    GK_BIND(const i64, order);
    const i64 first = (i64)GK_GROUP * ITEMS * GK_THREADS + GK_THREAD;
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        const i64 i = first + k * GK_THREADS;
        if (i < n) {
            const i64 offset = offsets[order[i]];
            out[order[i]] = i + 1 < n && offsets[order[i + 1]] == offset ? nowhere : offset;
        }
    }
}
