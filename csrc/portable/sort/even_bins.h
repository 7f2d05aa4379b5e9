// even_bins: table[b] = how many elements lie from edges[b] to edges[b + 1], which only the last
// bin includes.
//
// Work:     a group takes `share` consecutive elements, and counts them in group memory.
// Defines:  BITS, which here is f32 or f64; ITEMS; SLOTS.
// Requires: `table` starts as zeros; 1 <= bins <= SLOTS; share < 2^32; the edges rise.
// Keep:     arithmetic only guesses the bin, and the edges decide it.
// Cost:     the elements are read once; bound by the atomics.

#include "portable/atomics.h"
#include "portable/sort/load_tile.h"

GK_KERNEL(GK_THREADS)
count_in_bins(GK_ARRAY(u64, table), GK_ARRAY(const BITS, source), GK_ARRAY(const BITS, edges),
              i64 n, i64 share, i64 bins) {
    GK_BEGIN();
    GK_BIND(u64, table);
    GK_BIND(const BITS, source);
    GK_BIND(const BITS, edges);
    GK_SHARED u32 counts[SLOTS];
    const u32 last = (u32)bins - 1;
    for (u32 bin = GK_THREAD; bin <= last; bin += GK_THREADS) counts[bin] = 0;
    GK_BARRIER();

    const BITS low = edges[0], high = edges[bins], scale = (BITS)bins / (high - low);
    const i64 start = GK_GROUP * share, end = start + share < n ? start + share : n;
    for (i64 first = start + GK_THREAD; first < end; first += TILE) {
        BITS values[ITEMS];
        load_tile(values, source, first, end);
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) {
            const BITS x = values[k], guess = (x - low) * scale;
            if (first + k * GK_THREADS >= end || !(x >= low && x <= high)) continue;
            u32 bin = guess < (BITS)last ? (u32)guess : last;
            while (x < edges[bin]) bin--;
            while (bin < last && x >= edges[bin + 1]) bin++;
            atomic_add(counts + bin, 1u);
        }
    }
    GK_BARRIER();

    for (u32 bin = GK_THREAD; bin <= last; bin += GK_THREADS) {
        if (counts[bin]) atomic_add_u64(table + bin, counts[bin]);
    }
}
