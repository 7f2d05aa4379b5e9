// reduce_rows: folds along the last axis, and along any other axes with it.
//
// Work:     neighbouring threads are neighbouring lanes, and the lanes of one segment share a group.
//           They go over it once, or several times if a fold or an output needs an earlier fold's
//           result: see row_pass.h.
// Requires: GK_LENGTH >= 1; no output overlaps an input. With several passes, GK_SEGMENTS is 1.
// Keep:     see reduce.h.
// Cost:     each input is read once; bound by memory bandwidth.
#include "portable/fold/reduce.h"
#if GK_MERGES
#include "portable/fold/reduce_merge.h"
#endif

#define GK_INNER (GK_NDIM - 1)
#define GK_FIND_BASE(x, T, access, bits, kind, array, start, strides) \
    gk_offset x##_base = GK_NUMBER(start);                            \
    GK_ADVANCE(x##_base, strides, at, 0, GK_KEPT, -1, access)
#define GK_FIND(x, access, start, strides) \
    gk_offset offset = x##_base;           \
    GK_ADVANCE(offset, strides, at, GK_KEPT, GK_NDIM, GK_INNER, access)
#define GK_PUSH(k, f, T, element, divisor, before) s##k = gk_push_##f(s##k, v##element, j);
#define GK_CLOSE(k, f, T, element, divisor, before) s##k = gk_close_##f(s##k);

// Every lane gets the result of the first: a merge need not be symmetric.
#define GK_PUBLISH(k, f, T, element, divisor, before) \
    if (lane == 0) shared##k[GK_THREAD >> lane_shift] = gk_round_##f(gk_finish_##f(s##k, divisor));
#define GK_RECEIVE(k, f, T, element, divisor, before) \
    const T v##k = shared##k[GK_THREAD >> lane_shift];

// Where a thread keeps a value of its element number `nth` for a later pass.
#define GK_CELL(cells) cells[nth * GK_THREADS + GK_THREAD]

#define GK_NTH(n) (next + gk_distance(n, lane_shift, chunk_shift))
#define GK_FOLD_BATCH(count)                                                    \
    {                                                                           \
        GK_OUTPUTS(GK_DECLARE_BATCH)                                            \
        GK_INPUTS(GK_DECLARE_BATCH)                                             \
        GK_UNROLL for (int b = 0; b < (count); ++b) {                           \
            GK_UNRAVEL(at, GK_KEPT, GK_NDIM, min(GK_NTH(done + b), end - 1));   \
            GK_INPUTS(GK_LOAD_BATCH)                                            \
        }                                                                       \
        GK_UNROLL for (int b = 0; b < (count); ++b) {                           \
            const gk_index j = GK_NTH(done + b);                                \
            const u32 nth = taken + done + b;                                   \
            if (j < end) {                                                      \
                GK_EVAL(GK_IN_BATCH)                                            \
                GK_FOLDS(GK_PUSH)                                               \
                GK_UNRAVEL(at, GK_KEPT, GK_NDIM, j);                            \
                GK_OUTPUTS(GK_STORE_BATCH)                                      \
            }                                                                   \
        }                                                                       \
    }
// A few elements at the end do not repay the instructions of a long batch.
#define GK_TAIL (GK_BATCH > 8 ? 4 : 0)

GK_KERNEL(GK_THREADS) gk_reduce_rows(GK_PARAMETERS) {
    GK_BEGIN();
    GK_DECLARE_ROOM(GK_LANE_STATES);
    <memory>
    GK_BIND_ALL
    const u32 lane_shift = GK_LANE_SHIFT, chunk_shift = GK_CHUNK_SHIFT;
    const u32 lanes = 1u << lane_shift, lane = GK_THREAD & (lanes - 1);
    u32 band = GK_GROUP, part = 0;
    if (GK_MERGES && GK_SEGMENTS > 1) {
        band = GK_GROUP / GK_SEGMENTS;
        part = GK_GROUP % GK_SEGMENTS;
    }
    const gk_index result = (gk_index)band * (GK_THREADS >> lane_shift) + (GK_THREAD >> lane_shift);
    const bool live = result < GK_RESULTS, stores_results = live && lane == 0;
    const gk_index begin = part * GK_SPAN, end = live ? min(begin + GK_SPAN, GK_LENGTH) : 0;
    gk_index at[GK_NDIM];
    GK_UNRAVEL(at, 0, GK_KEPT, live ? result : 0);

    <passes>

#if GK_MERGES
    if (stores_results && GK_PARTS) {
        GK_FOLDS(GK_STORE_STATE)
    } else if (stores_results) {
        GK_FOLDS(GK_FINISH)
        <results>
    }
#endif
}
