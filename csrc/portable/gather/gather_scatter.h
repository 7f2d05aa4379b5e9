// gather_scatter: near[p] = far[p, index[p]], or with SCATTERS the reverse, for every point p of a
// shape with RANK axes. Each operand has its own stride on each axis, which may be zero.
//
// Work:     a group takes ITEMS * GK_THREADS consecutive points. A thread loads all its indices,
//           then all its words, and only then stores, so that the loads overlap.
// Requires: unless WIDE, the number of points and every offset fit in 31 bits. No word is written
//           twice with different values.
// Keep:     an index that is out of range moves nothing, and with `checks` sets `*flag`. A gather
//           runs before its check is read, and a scatter marks the writes that lose in this way.

#include "portable/gather/position.h"
#include "portable/gather/word.h"

#if WIDE
typedef u64 Count;
typedef i64 Offset;
#else
typedef u32 Count;
typedef i32 Offset;
#endif

typedef struct {
    i64 extent, near, far, index;
    u32 multiplier, shift;  // they divide a 31-bit number by `extent`
} Axis;

typedef struct {
    i64 size, extent, step;  // the last two describe the axis of `far` that is indexed
    Axis axes[RANK];
} Shape;

GK_KERNEL(GK_THREADS)
gather_scatter(GK_ARRAY(Word, near), GK_ARRAY(Word, far), GK_ARRAY(const INDEX, index),
               Shape shape, GK_ARRAY(u32, flag), i64 checks) {
    GK_BIND(Word, near);
    GK_BIND(Word, far);
    GK_BIND(const INDEX, index);
    GK_BIND(u32, flag);
    const Count first = (Count)GK_GROUP * (ITEMS * GK_THREADS) + GK_THREAD;
    const Count last = (Count)shape.size - 1;
    Offset near_at[ITEMS], far_at[ITEMS];
    bool moves[ITEMS], bad = false;
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        const Count point = first + k * GK_THREADS;
        Count rest = point < last ? point : last;
        Offset n = 0, f = 0, i = 0;
        GK_UNROLL
        for (i32 d = RANK - 1; d >= 0; d--) {
            const Axis axis = shape.axes[d];
#if WIDE
            const Count above = d ? rest / (Count)axis.extent : 0;
#else
            const Count above = d ? (GK_MULHI(rest, axis.multiplier) + rest) >> axis.shift : 0;
#endif
            const Offset at = (Offset)(rest - above * (Count)axis.extent);
            n += at * (Offset)axis.near;
            f += at * (Offset)axis.far;
            i += at * (Offset)axis.index;
            rest = above;
        }
        const u64 position = position_of(index[i], shape.extent);
        const bool exists = position < (u64)shape.extent;
        moves[k] = exists && point <= last;
        bad |= !exists;
        near_at[k] = n;
        far_at[k] = f + (exists ? (Offset)position : 0) * (Offset)shape.step;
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
