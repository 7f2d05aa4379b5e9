// partition: arranges each row as the elements before its pivot, those that tie with it, and those
// after it, and keeps the `kept` places from `skip` on: their elements, or their columns.
//
// Work:     `parts` groups share a row. count_sides counts the sides in each part. In move_to_sides
//           a group adds up the counts before its own, and arranges a tile at a time on the chip,
//           so that its stores are consecutive.
// Requires: n < 2^32; TILE < 2^16; no group starts at `n` or beyond.
// Keep:     the arrangement depends on the shape and the device alone.
// Cost:     two reads and one write.

#include "portable/sort/codes.h"
#include "portable/sort/load_tile.h"

// How many elements come before the pivot, in the low half, and how many tie, in the high one.
typedef u64 Acc;
#define BEFORE(sides) ((u32)(sides))
#define TIED(sides) ((u32)((sides) >> 32))

GK_FN Acc identity(void) { return 0; }
GK_FN Acc combine(Acc a, Acc b) { return a + b; }
GK_FN Acc side_of(BITS code, BITS pivot) { return (u64)(code == pivot) << 32 | (code < pivot); }

#include "portable/scan/group_scan.h"

// Loads a thread's share of the tile at `start`, and notes the side of each element.
GK_FN Acc load_sides(Acc *sides, GK_GLOBAL const BITS *row, i64 start, i64 end, BITS pivot) {
    const i64 first = start + GK_THREAD;
    BITS values[ITEMS];
    load_tile(values, row, first < end ? first : start, first < end ? end : start);
    Acc own = 0;
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        sides[k] = first + k * GK_THREADS < end ? side_of(code_of(values[k]), pivot) : 0;
        own += sides[k];
    }
    return own;
}

GK_KERNEL(GK_THREADS)
count_sides(GK_ARRAY(Acc, counts), GK_ARRAY(const BITS, source), GK_ARRAY(const BITS, pivots),
            i64 n, i64 share, i64 parts) {
    GK_BEGIN();
    GK_BIND(Acc, counts);
    GK_BIND(const BITS, source);
    GK_BIND(const BITS, pivots);
    GK_SHARED Acc scratch[2 * GK_THREADS];
    const i64 row = GK_GROUP / (u32)parts, start = GK_GROUP % (u32)parts * share;
    const i64 end = start + share < n ? start + share : n;
    const BITS pivot = code_of(pivots[row]);
    Acc own = 0, all, sides[ITEMS];
    for (i64 tile = start; tile < end; tile += TILE) {
        own += load_sides(sides, source + row * n, tile, end, pivot);
    }
    group_scan(own, GK_THREAD, GK_THREADS, scratch, &all);
    if (GK_THREAD == 0) counts[GK_GROUP] = all;
}

// `out` holds i64 if it gets `columns`.
GK_KERNEL(GK_THREADS)
move_to_sides(GK_ARRAY(BITS, out), GK_ARRAY(const Acc, counts), GK_ARRAY(const BITS, source),
              GK_ARRAY(const BITS, pivots), i64 n, i64 share, i64 parts, i64 skip, i64 kept,
              i64 columns) {
    GK_BEGIN();
    GK_BIND(BITS, out);
    GK_BIND(const Acc, counts);
    GK_BIND(const BITS, source);
    GK_BIND(const BITS, pivots);
    GK_SHARED Acc scratch[2 * GK_THREADS];
    GK_SHARED u16 order[TILE];
    const u32 part = GK_GROUP % (u32)parts;
    const i64 row = GK_GROUP / (u32)parts, start = part * share;
    const i64 end = start + share < n ? start + share : n;
    const BITS pivot = code_of(pivots[row]);
    source += row * n;

    Acc own_earlier = 0, own_all = 0, earlier, all;
    for (u32 other = GK_THREAD; other < parts; other += GK_THREADS) {
        const Acc count = counts[row * parts + other];
        own_all += count;
        if (other < part) own_earlier += count;
    }
    group_scan(own_all, GK_THREAD, GK_THREADS, scratch, &all);
    GK_BARRIER();
    group_scan(own_earlier, GK_THREAD, GK_THREADS, scratch, &earlier);

    for (i64 tile = start; tile < end; tile += TILE) {
        const u32 length = end - tile < TILE ? (u32)(end - tile) : TILE;
        Acc sides[ITEMS], here;
        const Acc own = load_sides(sides, source, tile, end, pivot);
        GK_BARRIER();
        const Acc lower = group_scan(own, GK_THREAD, GK_THREADS, scratch, &here);
        const u32 ties_from = BEFORE(here), after_from = ties_from + TIED(here);
        const u32 ragged = length % GK_THREADS;
        const u32 lower_count =
            GK_THREAD * (length / GK_THREADS) + (GK_THREAD < ragged ? GK_THREAD : ragged);
        u32 before = BEFORE(lower), tied = ties_from + TIED(lower);
        u32 after = after_from + lower_count - BEFORE(lower) - TIED(lower);
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) {
            const u32 i = k * GK_THREADS + GK_THREAD;
            const u32 place = BEFORE(sides[k]) ? before++ : TIED(sides[k]) ? tied++ : after++;
            if (i < length) order[place] = (u16)i;
        }
        GK_BARRIER();

        // What turns a place of the tile into a place of the row, for each side.
        const u32 to_before = BEFORE(earlier), to_tied = BEFORE(all) + TIED(earlier) - ties_from;
        const u32 earlier_after = (u32)tile - BEFORE(earlier) - TIED(earlier);
        const u32 to_after = BEFORE(all) + TIED(all) + earlier_after - after_from;
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) {
            const u32 i = k * GK_THREADS + GK_THREAD;
            const u32 to = i < ties_from ? to_before : i < after_from ? to_tied : to_after;
            const u32 place = i + to - (u32)skip;
            if (i >= length || place >= kept) continue;
            if (columns) ((GK_GLOBAL i64 *)out)[row * kept + place] = tile + order[i];
            else out[row * kept + place] = source[tile + order[i]];
        }
        earlier += here;
    }
}
