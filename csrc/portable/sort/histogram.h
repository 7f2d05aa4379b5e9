// histogram: table[v] = how many elements have the code `least + v`. With `leads`, table[span + v]
// is how many elements there are from the first of those to the end.
//
// Work:     a group takes `share` consecutive elements. Atomics on one address take turns, so it
//           keeps SLOTS values in group memory: all if they fit, else those that a sample shows.
// Requires: `table` starts as zeros; n < 2^32; no group starts at `n` or beyond.
// Keep:     a code outside the span is skipped: another thread may have changed `source`.

#include "portable/atomics.h"
#include "portable/sort/codes.h"
#include "portable/sort/load_tile.h"

GK_KERNEL(GK_THREADS)
histogram(GK_ARRAY(u32, table), GK_ARRAY(const BITS, source), i64 n, i64 share, u64 least,
          i64 span, i64 leads) {
    GK_BEGIN();
    GK_BIND(u32, table);
    GK_BIND(const BITS, source);
    GK_SHARED u32 owner[SLOTS], count[SLOTS], lead[SLOTS];
    const i64 start = GK_GROUP * share, end = start + share < n ? start + share : n;
    for (u32 slot = GK_THREAD; slot < SLOTS; slot += GK_THREADS) {
        owner[slot] = slot;
        count[slot] = lead[slot] = 0;
    }
    GK_BARRIER();
    // The sample steps by the golden ratio, so that no period in the data hides a value from it.
    for (u32 k = GK_THREAD; k < (span > SLOTS ? SLOTS : 0); k += GK_THREADS) {
        const i64 i = start + GK_MULHI(k * 0x9e3779b9u, end - start);
        const u32 v = (u32)(code_of(source[i]) - least);
        atomic_xchg(owner + v % SLOTS, v);
    }
    GK_BARRIER();

    for (i64 first = start + GK_THREAD; first < end; first += TILE) {
        BITS values[ITEMS];
        load_tile(values, source, first, end);
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) {
            const i64 i = first + k * GK_THREADS;
            const u64 v = code_of(values[k]) - least;
            const u32 slot = v % SLOTS;
            if (i >= end || v >= (u64)span) continue;
            if (owner[slot] == (u32)v) {
                atomic_add(count + slot, 1u);
                if (leads) atomic_max(lead + slot, (u32)(n - i));
            } else {
                atomic_add(table + v, 1u);
                if (leads) atomic_max(table + span + v, (u32)(n - i));
            }
        }
    }
    GK_BARRIER();

    for (u32 slot = GK_THREAD; slot < SLOTS; slot += GK_THREADS) {
        if (count[slot]) atomic_add(table + owner[slot], count[slot]);
        if (lead[slot]) atomic_max(table + span + owner[slot], lead[slot]);
    }
}

// Sets table[v] for each code `least + v` that occurs. Reading first spares most of the writes.
GK_KERNEL(GK_THREADS)
mark(GK_ARRAY(b8, table), GK_ARRAY(const BITS, source), i64 n, i64 share, u64 least, i64 span) {
    GK_BEGIN();
    GK_BIND(b8, table);
    GK_BIND(const BITS, source);
    const i64 start = GK_GROUP * share, end = start + share < n ? start + share : n;
    for (i64 first = start + GK_THREAD; first < end; first += TILE) {
        BITS values[ITEMS];
        u64 at[ITEMS];
        b8 marked[ITEMS];
        load_tile(values, source, first, end);
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) at[k] = code_of(values[k]) - least;
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) marked[k] = at[k] < (u64)span ? table[at[k]] : 1;
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) {
            if (!marked[k]) table[at[k]] = 1;
        }
    }
}
