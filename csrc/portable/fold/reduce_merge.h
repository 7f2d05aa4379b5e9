// reduce_merge: merges the GK_LENGTH states of each result that another reduction kernel stored.
//
// Work:     lane i merges states i, i + lanes, ... in blocks of GK_BLOCK, so that rounding errors grow
//           slowly; then the lanes merge.
// Requires: GK_LENGTH >= lanes. It is built with the kernel that it follows, so that a longer array
//           needs no new build.
// Keep:     see reduce.h.
// Cost:     a few microseconds: the states are few and still in the cache.

#define GK_BLOCK 8

#define GK_MERGE_PARTS(k, f, T, element, divisor, before)                                       \
    for (u32 next = lane; next < length; next += GK_BLOCK * lanes) {                            \
        GK_GLOBAL const gk_state_##f *states =                                                  \
            (GK_GLOBAL const gk_state_##f *)(GK_STATES_IN + before * GK_ROOM_IN);               \
        gk_state_##f block[GK_BLOCK];                                                           \
        GK_UNROLL for (int b = 0; b < GK_BLOCK; ++b) {                                          \
            block[b] = states[result * length + min(next + b * lanes, length - 1)];             \
        }                                                                                       \
        GK_UNROLL for (int b = 1; b < GK_BLOCK; ++b) {                                          \
            if (next + b * lanes < length) block[0] = gk_merge_##f(block[0], block[b]);         \
        }                                                                                       \
        s##k = next == lane ? block[0] : gk_merge_##f(s##k, block[0]);                          \
    }

GK_KERNEL(GK_THREADS) gk_reduce_merge(GK_PARAMETERS) {
    GK_BEGIN();
    GK_DECLARE_ROOM(GK_LANE_STATES);
    GK_BIND_ALL
    const u32 lanes = 1u << GK_LANE_SHIFT, lane = GK_THREAD & (lanes - 1), part = 0;
    const gk_index result =
        (gk_index)GK_GROUP * (GK_THREADS >> GK_LANE_SHIFT) + (GK_THREAD >> GK_LANE_SHIFT);
    const u32 length = result < GK_RESULTS ? (u32)GK_LENGTH : 0;

    GK_FOLDS(GK_START)
    GK_FOLDS(GK_MERGE_PARTS)
    GK_FOLDS(GK_MERGE_LANES)
    const bool stores_results = length && lane == 0;
    if (stores_results && GK_PARTS) {
        GK_FOLDS(GK_STORE_STATE)
    } else if (stores_results) {
        gk_index at[GK_NDIM];
        GK_UNRAVEL(at, 0, GK_KEPT, result);
        GK_FOLDS(GK_FINISH)
        <results>
    }
}
