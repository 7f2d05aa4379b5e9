// value_range: what a vector holds, which decides how it is sorted or counted.
//
// Work:     the groups take turns at tiles. Each leaves one column of `found`: the complement of
//           its least code, its greatest code, and whether it saw a -0. The host takes the maxima.
// Requires: no group starts at `n` or beyond.

#include "portable/sort/codes.h"
#include "portable/sort/load_tile.h"

typedef struct { BITS complement, greatest, negative_zero; } Acc;

GK_FN Acc identity(void) {
    const Acc none = {0, 0, 0};
    return none;
}

GK_FN Acc combine(Acc a, Acc b) {
    a.complement = a.complement > b.complement ? a.complement : b.complement;
    a.greatest = a.greatest > b.greatest ? a.greatest : b.greatest;
    a.negative_zero |= b.negative_zero;
    return a;
}

#include "portable/scan/group_scan.h"

GK_KERNEL(GK_THREADS) find_range(GK_ARRAY(BITS, found), GK_ARRAY(const BITS, source), i64 n) {
    GK_BEGIN();
    GK_BIND(BITS, found);
    GK_BIND(const BITS, source);
    GK_SHARED Acc scratch[2 * GK_THREADS];
    Acc own = identity(), all;
    for (i64 first = (i64)GK_GROUP * TILE + GK_THREAD; first < n; first += (i64)GK_GROUPS * TILE) {
        BITS values[ITEMS];
        load_tile(values, source, first, n);
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) {
            const BITS code = code_of(values[k]);
            const Acc one = {(BITS)~code, code, FLOAT_INFINITY && values[k] == SIGN};
            own = combine(own, one);
        }
    }
    group_scan(own, GK_THREAD, GK_THREADS, scratch, &all);
    if (GK_THREAD == 0) {
        found[GK_GROUP] = all.complement;
        found[GK_GROUP + GK_GROUPS] = all.greatest;
        found[GK_GROUP + 2 * GK_GROUPS] = all.negative_zero;
    }
}
