// scan_strips: scans columns that are too few for a thread each, yet enough for every unit.
//
// Work:     a group walks down STRIP whole columns. The parts are a band of ITEMS rows, and a
//           tile of BANDS bands.
// Requires: one segment; BANDS divides GK_THREADS.

#include "portable/scan/scan.h"

#define STRIP (GK_THREADS / BANDS)
#define ROWS (BANDS * ITEMS)

// Runs `statement` for each row k of a band that has `rows` left. Most are whole, and skip the tests.
#define FOR_ROWS(k, rows, statement)                                                     \
    if ((rows) >= ITEMS) {                                                               \
        GK_UNROLL for (i32 k = 0; k < ITEMS; k++) statement;                             \
    } else if ((rows) > 0) {                                                             \
        GK_UNROLL for (i32 k = 0; k < ITEMS; k++) if (k < (i32)(rows)) statement;        \
    }

GK_KERNEL(GK_THREADS) scan_strips(GK_PARAMETERS) {
    GK_BEGIN();
    BEGIN_SCAN(Acc, unused)
    GK_SHARED Acc totals[2][BANDS][STRIP];
    const u32 band = GK_THREAD / STRIP, column = GK_THREAD % STRIP;
    const Segment s = segment_at(lines, (i64)GK_GROUP * STRIP + column);
    const i64 step = lines.inner, leap = ROWS * step;
    i64 from = s.start + band * ITEMS * step, to = from + s.outer * lines.gap;
    i64 left = (s.outer < lines.outer ? lines.n : 0) - (i64)band * ITEMS;
    SOURCE next[ITEMS] = {0};
    FOR_ROWS(k, left, next[k] = LOAD(from + k * step))
    Acc earlier_tiles = identity();
    for (i64 tile = 0; tile * ROWS < lines.n; tile++, left -= ROWS, to += leap) {
        // What is folded beyond the end of a column reaches no result.
        Acc values[ITEMS], own = identity();
        GK_UNROLL
        for (i32 k = 0; k < ITEMS; k++) values[k] = own = combine(own, term(next[k]));
        // The next tile is on its way while this one is written.
        from += leap;
        FOR_ROWS(k, left - ROWS, next[k] = LOAD(from + k * step))
        totals[tile & 1][band][column] = own;
        GK_BARRIER();
        Acc total = identity(), earlier_bands = total;
        GK_UNROLL
        for (u32 b = 0; b < BANDS; b++) {
            if (b == band) earlier_bands = total;
            total = combine(total, totals[tile & 1][b][column]);
        }
        GK_UNROLL
        for (i32 k = 0; k < ITEMS; k++) {
            values[k] = combine(earlier_tiles, combine(earlier_bands, values[k]));
        }
        FOR_ROWS(k, left, STORE(to + k * step, result_of(values[k])))
        earlier_tiles = combine(earlier_tiles, total);
    }
}
