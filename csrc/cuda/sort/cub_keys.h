// cub_keys: turns elements into the unsigned keys that CUB's sort takes, and back.
//
// A key is the distance of an element's code from the first code in the result, so that a sort can
// skip the digits that all elements share, and needs no descending form.
//
// Work:     a block takes ITEMS * GK_THREADS consecutive elements.

#include "portable/sort/codes.h"

#define TILE (ITEMS * GK_THREADS)

// Also numbers the elements, if there are `tags`.
GK_KERNEL(GK_THREADS)
encode(KEY *__restrict__ keys, u32 *__restrict__ tags, const BITS *__restrict__ source, i64 n,
       u64 origin, i64 descending) {
    GK_BEGIN();
    const i64 first = (i64)GK_GROUP * TILE + GK_THREAD;
    BITS values[ITEMS];
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) values[k] = source[min(first + k * GK_THREADS, n - 1)];
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        const i64 i = first + k * GK_THREADS;
        const KEY distance = (KEY)(code_of(values[k]) - origin);
        if (i < n) keys[i] = descending ? -distance : distance;
        if (i < n && tags) tags[i] = (u32)i;
    }
}

GK_KERNEL(GK_THREADS)
decode(BITS *__restrict__ out, const KEY *__restrict__ keys, i64 n, u64 origin, i64 descending) {
    GK_BEGIN();
    const i64 first = (i64)GK_GROUP * TILE + GK_THREAD;
    KEY values[ITEMS];
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) values[k] = keys[min(first + k * GK_THREADS, n - 1)];
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        const i64 i = first + k * GK_THREADS;
        if (i < n) out[i] = bits_of((BITS)(descending ? origin - values[k] : origin + values[k]));
    }
}

// The radix sort of floats puts each NaN with a sign bit first. These two kernels move them last,
// and end at once if there is none, so the host need not wait to know. `spare` holds n + 1 words.
GK_KERNEL(GK_THREADS) rotate_nan(BITS *spare, const BITS *ordered, i64 n) {
    GK_BEGIN();
    i64 count = 0;
    for (i64 high = ordered[0] > SIGN && is_nan(ordered[0]) ? n : 0; count < high;) {
        const i64 middle = (count + high) / 2;
        if (ordered[middle] > SIGN && is_nan(ordered[middle])) count = middle + 1;
        else high = middle;
    }
    const i64 first = (i64)GK_GROUP * GK_THREADS + GK_THREAD;
    if (first == 0) spare[n] = count > 0;
    for (i64 i = first; count && i < n; i += GK_GROUPS * GK_THREADS) {
        spare[i] = ordered[i < n - count ? i + count : i + count - n];
    }
}

GK_KERNEL(GK_THREADS) keep_rotated(BITS *ordered, const BITS *spare, i64 n) {
    GK_BEGIN();
    if (!spare[n]) return;
    for (i64 i = (i64)GK_GROUP * GK_THREADS + GK_THREAD; i < n; i += GK_GROUPS * GK_THREADS) {
        ordered[i] = spare[i];
    }
}
