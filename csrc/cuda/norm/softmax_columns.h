// softmax_columns: softmax of x along an axis other than the last, into the contiguous `out`.
//
// Work:     a team keeps a column in its registers, ITEMS elements to a thread. Neighbouring threads
//           hold neighbouring columns. Without WIDE, a team is one thread.
// Requires: the team has room for the column.
// Keep:     the strides of x change how it is loaded, never how it is folded.
// Cost:     x is read once; bound by memory bandwidth.

#define LANES (32 / COLUMNS)
#include "cuda/norm/norm.h"

TEAM_KERNEL softmax_columns(T *__restrict__ out, const T *__restrict__ x, const Slices slices) {
    GK_BEGIN();
    announce_block();
    const i64 n = slices.length, inner = slices.inner, stride = slices.stride;
    const i64 column = WIDE ? (i64)(blockIdx.x / CLUSTER) * COLUMNS + threadIdx.x % COLUMNS
                            : (i64)blockIdx.x * blockDim.x + threadIdx.x;
    const i32 first = WIDE ? cluster_thread() / COLUMNS * ITEMS : 0;
    const i32 room = column < slices.count ? (i32)n - first : 0;
    x += slices.start(column) + first * stride;
    out += slices.target(column) + first * inner;

    T loaded[ITEMS];
    GK_UNROLL for (int item = 0; item < ITEMS; item++, x += stride)
        loaded[item] = item < room ? *x : narrow(-INFINITE);
    Real values[ITEMS], largest[1] = {-INFINITE}, total[1] = {0};
    GK_UNROLL for (int item = 0; item < ITEMS; item++)
        largest[0] = fmax(largest[0], values[item] = widen(loaded[item]));
    fold_in_team<0, Largest>(largest);
    GK_UNROLL for (int item = 0; item < ITEMS; item++)
        total[0] += values[item] = exponential(values[item] - largest[0]);
    fold_in_team<1, Sum>(total);
    const Real inverse = 1 / total[0];
    GK_UNROLL for (int item = 0; item < ITEMS; item++, out += inner)
        if (item < room) *out = narrow(share(values[item], total[0], inverse));
}
