// reduce_merge: merges the `length` states of each result that another reduction kernel stored.
//
// Work:     lane i merges states i, i + lanes, ... in blocks of GK_BLOCK, so that rounding errors grow
//           slowly; then the lanes merge.
// Requires: length >= lanes, and `segments` is 1. It is built with the kernel that it follows, after
//           reduce.h, so that a longer array needs no new build.
// Keep:     see reduce.h.
// Cost:     a few microseconds: the states are few and still in the cache.

#define GK_BLOCK 8

GK_KERNEL(GK_THREADS) gk_reduce_merge(
    GK_ARRAY(u8, out), GK_ARRAY(const gk_state, parts), gk_order order
) {
    GK_SHARED gk_state states[GK_LANE_STATES];
    GK_BIND(u8, out);
    GK_BIND(const gk_state, parts);
    const u32 lanes = 1u << order.lane_shift, lane = GK_THREAD & (lanes - 1);
    const gk_index result =
        (gk_index)GK_GROUP * (GK_THREADS >> order.lane_shift) + (GK_THREAD >> order.lane_shift);
    const bool live = result < (gk_index)order.outputs;
    const u32 length = live ? (u32)order.length : 0;

    gk_state s = gk_start();
    for (u32 next = lane; next < length; next += GK_BLOCK * lanes) {
        gk_state block[GK_BLOCK];
        GK_UNROLL for (int b = 0; b < GK_BLOCK; ++b) {
            block[b] = parts[result * length + min(next + b * lanes, length - 1)];
        }
        GK_UNROLL for (int b = 1; b < GK_BLOCK; ++b) {
            if (next + b * lanes < length) block[0] = gk_merge(block[0], block[b]);
        }
        s = next == lane ? block[0] : gk_merge(s, block[0]);
    }
    s = gk_merge_lanes(s, lanes, states);
    if (live && lane == 0) gk_store(out, order, result, 0, s);
}
