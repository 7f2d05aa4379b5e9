// map: each output[i] = GK_EVAL of the inputs at i, for every index i of the layout.
//
// Work:     a group takes GK_THREADS * GK_V * GK_U consecutive indices. If `vector` is set and the
//           group is full, a thread moves GK_U vectors of each operand; otherwise it moves single
//           elements, GK_BATCH at a time. So a length or an alignment never needs another kernel.
// Requires: size >= 1. An output overlaps an input only if they are the same view. `vector` means
//           that the last axis holds whole vectors, all aligned.
// Keep:     a thread loads all of a batch before it stores any of it: that keeps loads in flight.
// Cost:     each operand moves once; bound by memory bandwidth.
#include "portable/map/index.h"

typedef struct {
    gk_layout layout;
    i64 size, vector;
} gk_map;

#define GK_SPAN (GK_THREADS * GK_V * GK_U)

#define GK_FIND(k, access, index)                                             \
    gk_offset offset = (access) == GK_FLAT ? (gk_offset)(index) : 0;          \
    if ((access) != GK_FLAT) GK_ADVANCE(offset, job.layout, k, at, 0, GK_NDIM, GK_NDIM - 1, access)

#define GK_DECLARE_VECTORS(k, T, access, bits) GK_VECTOR(T, bits) x##k[GK_U];
#define GK_LOAD_VECTORS(k, T, access, bits) \
    { GK_FIND(k, access, i) GK_LOAD_VECTOR(x##k[u], k, T, access, bits, offset) }
#define GK_STORE_VECTORS(k, T, access, bits) \
    { GK_FIND(k, access, i) *(GK_GLOBAL bits *)(p##k + offset) = x##k[u].raw; }
#define GK_IN_VECTOR(k) x##k[u].at[v]

#define GK_DECLARE_BATCH(k, T, access, bits) T x##k[GK_BATCH];
#define GK_LOAD_BATCH(k, T, access, bits) { GK_FIND(k, access, i) x##k[b] = p##k[offset]; }
#define GK_STORE_BATCH(k, T, access, bits) { GK_FIND(k, access, i) p##k[offset] = x##k[b]; }
#define GK_IN_BATCH(k) x##k[b]

GK_KERNEL(GK_THREADS) gk_map_kernel(
    GK_OUTPUTS(GK_TAKE_OUTPUT) GK_INPUTS(GK_TAKE_INPUT) GK_SCALARS(GK_TAKE_SCALAR) gk_map job
) {
    GK_OUTPUTS(GK_BIND_OUTPUT)
    GK_INPUTS(GK_BIND_INPUT)
    const gk_index size = (gk_index)job.size, first = (gk_index)GK_GROUP * GK_SPAN;
    gk_index at[GK_NDIM];

#if GK_V > 1
    if (job.vector && first + GK_SPAN <= size) {
        GK_OUTPUTS(GK_DECLARE_VECTORS)
        GK_INPUTS(GK_DECLARE_VECTORS)
        GK_UNROLL for (int u = 0; u < GK_U; ++u) {
            const gk_index i = first + (u * GK_THREADS + GK_THREAD) * GK_V;
            GK_UNRAVEL(job.layout, at, 0, GK_NDIM, i);
            GK_INPUTS(GK_LOAD_VECTORS)
        }
        GK_UNROLL for (int u = 0; u < GK_U; ++u) {
            const gk_index i = first + (u * GK_THREADS + GK_THREAD) * GK_V;
            GK_UNROLL for (int v = 0; v < GK_V; ++v) GK_EVAL(GK_IN_VECTOR, GK_IN_VECTOR);
            GK_UNRAVEL(job.layout, at, 0, GK_NDIM, i);
            GK_OUTPUTS(GK_STORE_VECTORS)
        }
        return;
    }
#endif

    GK_NO_UNROLL for (int done = 0; done < GK_V * GK_U; done += GK_BATCH) {
        const gk_index start = first + done * GK_THREADS + GK_THREAD;
        if (start >= size) break;
        GK_OUTPUTS(GK_DECLARE_BATCH)
        GK_INPUTS(GK_DECLARE_BATCH)
        GK_UNROLL for (int b = 0; b < GK_BATCH; ++b) {
            // Past the end, load the last element again: a branch would split the loads.
            const gk_index i = min(start + b * GK_THREADS, size - 1);
            GK_UNRAVEL(job.layout, at, 0, GK_NDIM, i);
            GK_INPUTS(GK_LOAD_BATCH)
        }
        GK_UNROLL for (int b = 0; b < GK_BATCH; ++b) {
            const gk_index i = min(start + b * GK_THREADS, size - 1);
            GK_EVAL(GK_IN_BATCH, GK_IN_BATCH);
            GK_UNRAVEL(job.layout, at, 0, GK_NDIM, i);
            if (start + b * GK_THREADS < size) {
                GK_OUTPUTS(GK_STORE_BATCH)
            }
        }
    }
}
