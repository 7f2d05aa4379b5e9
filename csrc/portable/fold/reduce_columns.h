// reduce_columns: folds where neighbouring threads read neighbouring results' elements.
//
// Work:     the first GK_KEPT axes pick the result and the rest are folded. A group takes one segment
//           of some adjacent results, GK_V of them to a thread. Where it has no room for all the
//           lanes, 2^share_shift groups share them, and reduce_merge finishes their tree.
// Requires: length >= 1; `out` overlaps no input. `vector` means that each GK_V adjacent results read
//           one aligned vector.
// Keep:     see reduce.h. `vector` and `lanes_first` change which thread has which lane of which
//           result, and nothing else.
// Cost:     each input is read once; bound by memory bandwidth.
#include "portable/fold/reduce.h"
#include "portable/fold/reduce_merge.h"

typedef struct {
    gk_layout layout;
    gk_order order;
    i64 bands;  // the groups that one part of all the results takes
    i64 share_shift, vector;
    i64 lanes_first;  // neighbouring threads are neighbouring lanes, as a transposed operand wants
} gk_columns;

#define GK_DECLARE_BASES(k, T, access, bits) gk_offset base##k[GK_V];
#define GK_FIND_BASE(k, T, access, bits) \
    base##k[v] = 0;                    \
    GK_ADVANCE(base##k[v], job.layout, k, at, 0, GK_KEPT, GK_KEPT - 1, access)
#define GK_FIND(k, access)  \
    gk_offset offset = 0; \
    GK_ADVANCE(offset, job.layout, k, at, GK_KEPT, GK_NDIM, -1, access)

#define GK_DECLARE_VECTORS(k, T, access, bits) GK_VECTOR(T, bits) x##k[GK_U];
#define GK_LOAD_VECTORS(k, T, access, bits) \
    { GK_FIND(k, access) GK_LOAD_VECTOR(x##k[u], k, T, access, bits, base##k[0] + offset) }
#define GK_LOAD_APART(k, T, access, bits)                                                     \
    {                                                                                       \
        GK_FIND(k, access)                                                                    \
        GK_UNROLL for (int v = 0; v < GK_V; ++v) x##k[u].at[v] = p##k[base##k[v] + offset]; \
    }
#define GK_LOAD_ALL(LOAD)                                                            \
    GK_UNROLL for (int u = 0; u < GK_U; ++u) {                                       \
        GK_UNRAVEL(job.layout, at, GK_KEPT, GK_NDIM, min(GK_NTH(done + u), end - 1)); \
        GK_INPUTS(LOAD)                                                              \
    }
// GK_CHUNKED is 0 if a chunk is one element.
#define GK_NTH(n) (begin + (GK_CHUNKED ? gk_distance(job.order, n) : (n) * step))
#define GK_IN_VECTOR(k) x##k[u].at[v]
#define GK_ELEMENT(k) element
#define GK_PLACE(v) (job.vector ? slot * GK_V + (v) : slot + (v) * slots)

GK_KERNEL(GK_THREADS) gk_reduce_columns(
    GK_ARRAY(u8, out), GK_INPUTS(GK_TAKE_INPUT) GK_SCALARS(GK_TAKE_SCALAR) gk_columns job
) {
    GK_SHARED gk_state states[GK_THREADS * GK_V];
    GK_BIND(u8, out);
    GK_INPUTS(GK_BIND_INPUT)
    const u32 share_shift = (u32)job.share_shift, lane_shift = (u32)job.order.lane_shift - share_shift;
    const u32 lanes = 1u << lane_shift, slots = GK_THREADS >> lane_shift, width = slots * GK_V;
    const u32 lane = job.lanes_first ? GK_THREAD & (lanes - 1) : GK_THREAD / slots;
    const u32 slot = job.lanes_first ? GK_THREAD >> lane_shift : GK_THREAD & (slots - 1);
    const u32 part = GK_GROUP / (u32)job.bands, share = part & ((1u << share_shift) - 1);
    const gk_index outputs = (gk_index)job.order.outputs;
    const gk_index first = (gk_index)(GK_GROUP % (u32)job.bands) * width;
    const gk_index start = (part >> share_shift) * (gk_index)job.order.span;
    const gk_index end = min(start + (gk_index)job.order.span, (gk_index)job.order.length);
    const gk_index begin = start + ((share * lanes + lane) << (u32)job.order.chunk_shift);
    const gk_index step = lanes << share_shift;

    gk_index at[GK_NDIM];
    gk_state s[GK_V];
    GK_T element;
    GK_INPUTS(GK_DECLARE_BASES)
    GK_UNROLL for (int v = 0; v < GK_V; ++v) {
        // Past the last result, fold the group's first one again.
        const gk_index result = first + GK_PLACE(v);
        GK_UNRAVEL(job.layout, at, 0, GK_KEPT, result < outputs ? result : first);
        GK_INPUTS(GK_FIND_BASE)
        s[v] = gk_start();
    }

    for (u32 done = 0; GK_NTH(done) < end; done += GK_U) {
        GK_INPUTS(GK_DECLARE_VECTORS)
        if (job.vector) {
            GK_LOAD_ALL(GK_LOAD_VECTORS)
        } else {
            GK_LOAD_ALL(GK_LOAD_APART)
        }
        GK_UNROLL for (int u = 0; u < GK_U; ++u) {
            const gk_index j = GK_NTH(done + u);
            GK_UNROLL for (int v = 0; v < GK_V; ++v) {
                GK_EVAL(GK_IN_VECTOR, GK_ELEMENT);
                if (j < end) s[v] = gk_push(s[v], element, j);
            }
        }
    }

    GK_UNROLL for (int v = 0; v < GK_V; ++v) states[lane * width + GK_PLACE(v)] = gk_close(s[v]);
    GK_BARRIER();
    const u32 runs = (lanes + GK_RUN - 1) / GK_RUN;
    for (u32 i = GK_THREAD; i < runs * width; i += GK_THREADS) {
        const u32 place = (i & ~(width - 1)) * GK_RUN + (i & (width - 1));
        states[place] = gk_merge_run(states + place, min(lanes, (u32)GK_RUN), width);
    }
    GK_BARRIER();
    for (u32 i = GK_THREAD; i < width && first + i < outputs; i += GK_THREADS) {
        gk_store(out, job.order, first + i, part, gk_merge_run(states + i, runs, GK_RUN * width));
    }
}
