// reduce_columns: folds where neighbouring threads read neighbouring results' elements.
//
// Work:     a group takes one segment of some adjacent results, GK_V of them to a thread. Where it has
//           no room for all the lanes, 2^GK_SHARE_SHIFT groups share them, and reduce_merge finishes
//           their tree.
// Defines:  GK_FIXED(X), like GK_INPUTS, for those that are the same all along a result's elements.
// Requires: GK_LENGTH >= 1; no output overlaps an input. GK_IS_VECTOR means that each GK_V adjacent
//           results read one aligned vector.
// Keep:     see reduce.h. GK_IS_VECTOR and GK_LANES_FIRST change which thread has which lane of which
//           result, and nothing else.
// Cost:     each input is read once; bound by memory bandwidth.
#include "portable/fold/reduce.h"
#include "portable/fold/reduce_merge.h"

#define GK_BANDS ((u32)GK_NUMBER(GK_COLUMN_NUMBERS))  // the groups that one part of all results takes
#define GK_SHARE_SHIFT ((u32)GK_NUMBER(GK_COLUMN_NUMBERS + 1))
// Neighbouring threads are neighbouring lanes, as a transposed operand wants.
#define GK_LANES_FIRST GK_NUMBER(GK_COLUMN_NUMBERS + 2)

#define GK_INNER (GK_KEPT - 1)
#define GK_DECLARE_BASES(x, T, access, bits, kind, array, start, strides) gk_offset x##_base[GK_V];
#define GK_FIND_BASE(x, T, access, bits, kind, array, start, strides) \
    x##_base[v] = GK_NUMBER(start);                                   \
    GK_ADVANCE(x##_base[v], strides, at, 0, GK_KEPT, GK_INNER, access)
#define GK_DECLARE_FIXED(x, T, access, bits, kind, array, start, strides) T x[GK_V];
#define GK_LOAD_FIXED(x, T, access, bits, kind, array, start, strides) \
    {                                                                  \
        gk_offset offset = GK_NUMBER(start);                           \
        GK_ADVANCE(offset, strides, at, 0, GK_KEPT, GK_INNER, access)  \
        x[v] = GK_FETCH_##kind(array, offset);                         \
    }
#define GK_FIND(x, access, start, strides) \
    gk_offset offset = x##_base[0];        \
    GK_ADVANCE(offset, strides, at, GK_KEPT, GK_NDIM, -1, access)
#define GK_APART(x, access, strides, statement)                         \
    {                                                                   \
        gk_offset along = 0;                                            \
        GK_ADVANCE(along, strides, at, GK_KEPT, GK_NDIM, -1, access)    \
        GK_UNROLL for (int v = 0; v < GK_V; ++v) statement;             \
    }
#define GK_LOAD_APART(x, T, access, bits, kind, array, start, strides) \
    GK_APART(x, access, strides, x[u].at[v] = GK_FETCH_##kind(array, x##_base[v] + along))
#define GK_STORE_APART(x, T, access, bits, kind, array, start, strides) \
    GK_APART(x, access, strides, if (first + GK_PLACE(v) < outputs) array[x##_base[v] + along] = x[u].at[v])
#define GK_LOAD_ALL(LOAD)                                                 \
    GK_UNROLL for (int u = 0; u < GK_U; ++u) {                            \
        GK_UNRAVEL(at, GK_KEPT, GK_NDIM, min(GK_NTH(done + u), end - 1)); \
        GK_INPUTS(LOAD)                                                   \
    }
// GK_CHUNKED is 0 if a chunk is one element.
#define GK_NTH(n) (begin + (GK_CHUNKED ? gk_distance(n, GK_LANE_SHIFT, GK_CHUNK_SHIFT) : (n) * step))
#define GK_PLACE(v) (GK_IS_VECTOR ? slot * GK_V + (v) : slot + (v) * slots)

#define GK_START_ALL(k, f, T, element, divisor, before) \
    gk_state_##f states##k[GK_V];                       \
    GK_UNROLL for (int v = 0; v < GK_V; ++v) states##k[v] = gk_start_##f();
#define GK_PUSH(k, f, T, element, divisor, before) \
    states##k[v] = gk_push_##f(states##k[v], v##element, j);
// Afterwards a thread has the states of results GK_THREAD, GK_THREAD + GK_THREADS, ... of the group.
#define GK_MERGE_COLUMNS(k, f, T, element, divisor, before)                                     \
    if (before) GK_BARRIER();                                                                   \
    GK_UNROLL for (int v = 0; v < GK_V; ++v) {                                                  \
        GK_ROOM(f)[lane * width + GK_PLACE(v)] = gk_close_##f(states##k[v]);                    \
    }                                                                                           \
    GK_BARRIER();                                                                               \
    for (u32 i = GK_THREAD; i < runs * width; i += GK_THREADS) {                                \
        const u32 place = (i & ~(width - 1)) * GK_RUN + (i & (width - 1));                      \
        GK_ROOM(f)[place] = gk_merge_run_##f(GK_ROOM(f) + place, min(lanes, (u32)GK_RUN), width); \
    }                                                                                           \
    GK_BARRIER();                                                                               \
    GK_UNROLL for (int v = 0; v < GK_V; ++v) {                                                  \
        const u32 i = GK_THREAD + v * GK_THREADS;                                               \
        if (i < width) states##k[v] = gk_merge_run_##f(GK_ROOM(f) + i, runs, GK_RUN * width);   \
    }
#define GK_PICK(k, f, T, element, divisor, before) const gk_state_##f s##k = states##k[v];

GK_KERNEL(GK_THREADS) gk_reduce_columns(GK_PARAMETERS) {
    GK_BEGIN();
    GK_DECLARE_ROOM(GK_THREADS * GK_V);
    GK_BIND_ALL
    const u32 share_shift = GK_SHARE_SHIFT, lane_shift = GK_LANE_SHIFT - share_shift;
    const u32 lanes = 1u << lane_shift, slots = GK_THREADS >> lane_shift, width = slots * GK_V;
    const u32 lane = GK_LANES_FIRST ? GK_THREAD & (lanes - 1) : GK_THREAD / slots;
    const u32 slot = GK_LANES_FIRST ? GK_THREAD >> lane_shift : GK_THREAD & (slots - 1);
    const u32 part = GK_GROUP / GK_BANDS, share = part & ((1u << share_shift) - 1);
    const gk_index outputs = GK_RESULTS, first = (gk_index)(GK_GROUP % GK_BANDS) * width;
    const gk_index start = (part >> share_shift) * GK_SPAN, end = min(start + GK_SPAN, GK_LENGTH);
    const gk_index begin = start + ((share * lanes + lane) << GK_CHUNK_SHIFT);
    const gk_index step = lanes << share_shift;

    gk_index at[GK_NDIM];
    GK_OUTPUTS(GK_DECLARE_BASES)
    GK_INPUTS(GK_DECLARE_BASES)
    GK_FIXED(GK_DECLARE_FIXED)
    GK_FOLDS(GK_START_ALL)
    GK_UNROLL for (int v = 0; v < GK_V; ++v) {
        // Past the last result, fold the group's first one again.
        const gk_index result = first + GK_PLACE(v);
        GK_UNRAVEL(at, 0, GK_KEPT, result < outputs ? result : first);
        GK_OUTPUTS(GK_FIND_BASE)
        GK_INPUTS(GK_FIND_BASE)
        GK_FIXED(GK_LOAD_FIXED)
    }

    for (u32 done = 0; GK_NTH(done) < end; done += GK_U) {
        GK_OUTPUTS(GK_DECLARE_VECTORS)
        GK_INPUTS(GK_DECLARE_VECTORS)
        if (GK_IS_VECTOR) {
            GK_LOAD_ALL(GK_LOAD_VECTORS)
        } else {
            GK_LOAD_ALL(GK_LOAD_APART)
        }
        GK_UNROLL for (int u = 0; u < GK_U; ++u) {
            const gk_index j = GK_NTH(done + u);
            if (j >= end) break;
            GK_UNROLL for (int v = 0; v < GK_V; ++v) {
                GK_EVAL(GK_IN_VECTOR)
                GK_FOLDS(GK_PUSH)
            }
            GK_UNRAVEL(at, GK_KEPT, GK_NDIM, j);
            if (!GK_IS_VECTOR) {
                GK_OUTPUTS(GK_STORE_APART)
            } else if (first + GK_PLACE(0) < outputs) {
                GK_OUTPUTS(GK_STORE_VECTORS)
            }
        }
    }

    const u32 runs = (lanes + GK_RUN - 1) / GK_RUN;
    GK_FOLDS(GK_MERGE_COLUMNS)
    GK_UNROLL for (int v = 0; v < GK_V; ++v) {
        const gk_index result = first + GK_THREAD + v * GK_THREADS;
        const bool stores_results = GK_THREAD + v * GK_THREADS < width && result < outputs;
        GK_FOLDS(GK_PICK)
        if (stores_results && GK_PARTS) {
            GK_FOLDS(GK_STORE_STATE)
        } else if (stores_results) {
            GK_UNRAVEL(at, 0, GK_KEPT, result);
            GK_FOLDS(GK_FINISH)
            <results>
        }
    }
}
