// gather_scatter: near[p] = far[p, index[p]], or with SCATTERS the reverse, for every point p of a
// shape with RANK axes. Each operand has its own stride on each axis, which may be zero.
//
// Work:     a group takes ITEMS * GK_THREADS consecutive points. A thread loads all its indices,
//           then all its words, and only then stores, so that the loads overlap.
// Requires: unless GK_WIDE, the number of points and every offset fit in 31 bits. No word is
//           written twice with different values.
// Keep:     an index that is out of range moves nothing, and with `checks` sets `*flag`. A gather
//           runs before its check is read, and a scatter marks the writes that lose in this way.

#include "portable/divide.h"
#include "portable/gather/position.h"
#include "portable/gather/word.h"

typedef struct {
    gk_axis length;
    i64 near, far, index;
} Axis;

typedef struct {
    i64 size, extent, step;  // the last two describe the axis of `far` that is indexed
    Axis axes[RANK];
} Shape;

GK_KERNEL(GK_THREADS)
gather_scatter(GK_ARRAY(Word, near), GK_ARRAY(Word, far), GK_ARRAY(const INDEX, index),
               Shape shape, GK_ARRAY(u32, flag), i64 checks) {
    GK_BEGIN();
    GK_BIND(Word, near);
    GK_BIND(Word, far);
    GK_BIND(const INDEX, index);
    GK_BIND(u32, flag);
    const gk_index first = (gk_index)GK_GROUP * (ITEMS * GK_THREADS) + GK_THREAD;
    const gk_index last = (gk_index)shape.size - 1;
    gk_offset near_at[ITEMS], far_at[ITEMS];
    bool moves[ITEMS], bad = false;
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        const gk_index point = first + k * GK_THREADS;
        gk_index rest = point < last ? point : last;
        gk_offset n = 0, f = 0, i = 0;
        GK_UNROLL
        for (i32 d = RANK - 1; d >= 0; d--) {
            const Axis axis = shape.axes[d];
            const gk_index above = d ? gk_quotient(rest, axis.length) : 0;
            const gk_offset at = (gk_offset)(rest - above * (gk_index)axis.length.extent);
            n += at * (gk_offset)axis.near;
            f += at * (gk_offset)axis.far;
            i += at * (gk_offset)axis.index;
            rest = above;
        }
        const u64 position = position_of(index[i], shape.extent);
        const bool exists = position < (u64)shape.extent;
        moves[k] = exists && point <= last;
        bad |= !exists;
        near_at[k] = n;
        far_at[k] = f + (exists ? (gk_offset)position : 0) * (gk_offset)shape.step;
    }
    if (bad && checks) *flag = 1;
    Word words[ITEMS];
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) words[k] = SCATTERS ? near[near_at[k]] : far[far_at[k]];
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        if (moves[k]) *(SCATTERS ? far + far_at[k] : near + near_at[k]) = words[k];
    }
}
