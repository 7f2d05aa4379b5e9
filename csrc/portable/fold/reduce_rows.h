// reduce_rows: folds along the last axis, and along any other axes with it.
//
// Work:     the first GK_KEPT axes pick the result and the rest are folded. Neighbouring threads
//           are neighbouring lanes. Short rows share a group; a row with several segments has a
//           group for each.
// Requires: length >= 1; `out` overlaps no input. `vector` means that chunks are aligned vectors.
// Keep:     see reduce.h. The loops below visit a lane's elements in the same order.
// Cost:     each input is read once; bound by memory bandwidth.
#include "portable/fold/reduce.h"
#include "portable/fold/reduce_merge.h"

typedef struct {
    gk_layout layout;
    gk_order order;
    i64 vector;
} gk_rows;

#define GK_FIND_BASE(k, T, access, bits) \
    gk_offset base##k = 0;             \
    GK_ADVANCE(base##k, job.layout, k, at, 0, GK_KEPT, -1, access)
#define GK_FIND(k, access)        \
    gk_offset offset = base##k; \
    GK_ADVANCE(offset, job.layout, k, at, GK_KEPT, GK_NDIM, GK_NDIM - 1, access)

#define GK_DECLARE_VECTORS(k, T, access, bits) GK_VECTOR(T, bits) x##k[GK_U];
#define GK_LOAD_VECTORS(k, T, access, bits) \
    { GK_FIND(k, access) GK_LOAD_VECTOR(x##k[u], k, T, access, bits, offset) }
#define GK_IN_VECTOR(k) x##k[u].at[v]

#define GK_DECLARE_BATCH(k, T, access, bits) T x##k[GK_BATCH];
#define GK_LOAD_BATCH(k, T, access, bits) { GK_FIND(k, access) x##k[b] = p##k[offset]; }
#define GK_IN_BATCH(k) x##k[b]
#define GK_ELEMENT(k) element

GK_KERNEL(GK_THREADS) gk_reduce_rows(
    GK_ARRAY(u8, out), GK_INPUTS(GK_TAKE_INPUT) GK_SCALARS(GK_TAKE_SCALAR) gk_rows job
) {
    GK_SHARED gk_state states[GK_LANE_STATES];
    GK_BIND(u8, out);
    GK_INPUTS(GK_BIND_INPUT)
    const u32 lane_shift = (u32)job.order.lane_shift, chunk_shift = (u32)job.order.chunk_shift;
    const u32 lanes = 1u << lane_shift, lane = GK_THREAD & (lanes - 1);
    gk_index result = (gk_index)GK_GROUP * (GK_THREADS >> lane_shift) + (GK_THREAD >> lane_shift);
    gk_index segment = 0;
    if (job.order.segments > 1) {
        result = GK_GROUP / (u32)job.order.segments;
        segment = GK_GROUP % (u32)job.order.segments;
    }
    const bool live = result < (gk_index)job.order.outputs;
    const gk_index begin = segment * (gk_index)job.order.span;
    const gk_index end = live ? min(begin + (gk_index)job.order.span, (gk_index)job.order.length) : 0;

    gk_index at[GK_NDIM];
    GK_UNRAVEL(job.layout, at, 0, GK_KEPT, live ? result : 0);
    GK_INPUTS(GK_FIND_BASE)
    gk_state s = gk_start();
    GK_T element;
    gk_index next = begin + (lane << chunk_shift);  // the start of this lane's next chunk

#if GK_V > 1
    if (job.vector) {
        const u32 step = lanes * GK_V;
        while (next + GK_V <= end) {
            GK_INPUTS(GK_DECLARE_VECTORS)
            GK_UNROLL for (int u = 0; u < GK_U; ++u) {
                if (next + u * step + GK_V <= end) {
                    GK_UNRAVEL(job.layout, at, GK_KEPT, GK_NDIM, next + u * step);
                    GK_INPUTS(GK_LOAD_VECTORS)
                }
            }
            GK_UNROLL for (int u = 0; u < GK_U; ++u) {
                if (next + GK_V > end) break;
                GK_UNROLL for (int v = 0; v < GK_V; ++v) {
                    GK_EVAL(GK_IN_VECTOR, GK_ELEMENT);
                    s = gk_push(s, element, next + v);
                }
                next += step;
            }
        }
    }
#endif

#define GK_NTH(n) (next + gk_distance(job.order, n))
#define GK_FOLD_BATCH(count)                                                              \
    {                                                                                     \
        GK_INPUTS(GK_DECLARE_BATCH)                                                       \
        GK_UNROLL for (int b = 0; b < (count); ++b) {                                     \
            GK_UNRAVEL(job.layout, at, GK_KEPT, GK_NDIM, min(GK_NTH(done + b), end - 1)); \
            GK_INPUTS(GK_LOAD_BATCH)                                                      \
        }                                                                                 \
        GK_UNROLL for (int b = 0; b < (count); ++b) {                                     \
            GK_EVAL(GK_IN_BATCH, GK_ELEMENT);                                             \
            if (GK_NTH(done + b) < end) s = gk_push(s, element, GK_NTH(done + b));        \
        }                                                                                 \
    }
    // A few elements at the end do not repay the instructions of a long batch.
#define GK_TAIL (GK_BATCH > 8 ? 4 : 0)
    u32 done = 0;
    for (; GK_NTH(done + GK_TAIL) < end; done += GK_BATCH) GK_FOLD_BATCH(GK_BATCH)
#if GK_TAIL
    if (GK_NTH(done) < end) GK_FOLD_BATCH(GK_TAIL)
#endif

    s = gk_merge_lanes(gk_close(s), lanes, states);
    if (live && lane == 0) gk_store(out, job.order, result, segment, s);
}
