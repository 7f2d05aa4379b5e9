// scan_strips: scans columns that are too few for a thread each, yet enough for every unit.
//
// Work:     a group walks down STRIP whole columns. A tile is BANDS bands of ITEMS rows.
// Requires: one segment; BANDS divides GK_THREADS.

#include "portable/scan/scan.h"

#define STRIP (GK_THREADS / BANDS)
#define ROWS (BANDS * ITEMS)

GK_KERNEL(GK_THREADS)
scan_strips(GK_ARRAY(RESULT, out), GK_ARRAY(const SOURCE, source), GK_ARRAY(const Acc, carries),
            Lines lines) {
    GK_BIND(RESULT, out);
    GK_BIND(const SOURCE, source);
    GK_SHARED Acc totals[2][BANDS][STRIP];
    const u32 band = GK_THREAD / STRIP, column = GK_THREAD % STRIP;
    const Segment s = segment_at(lines, (i64)GK_GROUP * STRIP + column);
    const i64 step = lines.inner, leap = (BANDS - 1) * ITEMS * step;
    source += s.start + band * ITEMS * step;
    out += s.start + s.outer * lines.gap + band * ITEMS * step;
    i64 left = (s.outer < lines.outer ? lines.n : 0) - (i64)band * ITEMS;
    SOURCE next[ITEMS];
    GK_UNROLL
    for (i32 k = 0; k < ITEMS; k++, source += step) {
        if (k < left) next[k] = *source;
    }
    Acc carry = identity();
    for (i64 tile = 0; tile * ROWS < lines.n; tile++, left -= ROWS, out += leap) {
        const i32 count = left < 0 ? 0 : left < 2 * ROWS ? (i32)left : 2 * ROWS;
        Acc values[ITEMS], own = identity();
        source += leap;
        GK_UNROLL
        for (i32 k = 0; k < ITEMS; k++) {
            if (k < count) own = combine(own, term(next[k]));
            values[k] = own;
        }
        // The next tile is on its way while this one is written.
        GK_UNROLL
        for (i32 k = 0; k < ITEMS; k++, source += step) {
            if (k + ROWS < count) next[k] = *source;
        }
        totals[tile & 1][band][column] = own;
        GK_BARRIER();
        Acc within = identity(), before = carry;
        GK_UNROLL
        for (u32 b = 0; b < BANDS; b++) {
            if (b == band) before = combine(carry, within);
            within = combine(within, totals[tile & 1][b][column]);
        }
        carry = combine(carry, within);
        GK_UNROLL
        for (i32 k = 0; k < ITEMS; k++, out += step) {
            if (k < count) *out = result_of(combine(before, values[k]));
        }
    }
}
