// search: finds each of `values` among the `n` elements of `ordered`.
//
// Work:     one thread per value, which bisects without a branch.
// Requires: n >= 1. If `ordered` is not ascending, each result is still between 0 and n.

#include "portable/sort/order.h"

// Counts the elements that come before `value` and, with `right`, those that tie with it.
GK_FN i64 bisect(GK_GLOBAL const KEY *ordered, i64 n, KEY value, bool right) {
    i64 found = 0;
    for (i64 candidates = n + 1; candidates > 1; candidates -= candidates >> 1) {
        const i64 probe = found + (candidates >> 1);
        const KEY other = ordered[probe - 1];
        if (right ? !is_less(value, other) : is_less(other, value)) found = probe;
    }
    return found;
}

GK_KERNEL(GK_THREADS)
search(GK_ARRAY(i64, out), GK_ARRAY(const KEY, ordered), GK_ARRAY(const KEY, values), i64 n,
       i64 count, i64 right) {
    GK_BEGIN();
    GK_BIND(i64, out);
    GK_BIND(const KEY, ordered);
    GK_BIND(const KEY, values);
    const i64 i = (i64)GK_GROUP * GK_THREADS + GK_THREAD;
    if (i < count) out[i] = bisect(ordered, n, values[i], right);
}

GK_KERNEL(GK_THREADS)
contains(GK_ARRAY(b8, out), GK_ARRAY(const KEY, ordered), GK_ARRAY(const KEY, values), i64 n,
         i64 count) {
    GK_BEGIN();
    GK_BIND(b8, out);
    GK_BIND(const KEY, ordered);
    GK_BIND(const KEY, values);
    const i64 i = (i64)GK_GROUP * GK_THREADS + GK_THREAD;
    if (i < count) out[i] = ordered[bisect(ordered, n - 1, values[i], false)] == values[i];
}
