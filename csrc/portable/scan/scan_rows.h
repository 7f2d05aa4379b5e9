// scan_rows: scans contiguous lines (inner == 1).
//
// Work:     a group takes a tile at a time through group memory: several whole rows if they are
//           short, with `lanes` threads each, or else part of one segment.

#include "portable/scan/scan.h"
#include "portable/scan/group_scan.h"

#define TILE (ITEMS * GK_THREADS)
#define PADDED(i) ((i) + ((i) >> 5))  // spreads the threads' runs over the memory banks

GK_KERNEL(GK_THREADS)
total_rows(GK_ARRAY(Acc, totals), GK_ARRAY(const SOURCE, source), Lines lines) {
    GK_BIND(Acc, totals);
    GK_BIND(const SOURCE, source);
    GK_SHARED Acc scratch[2 * GK_THREADS];
    const Segment s = segment_at(lines, GK_GROUP);
    source += s.start;
    Acc own = identity(), total;
    for (i64 first = GK_THREAD; first < s.length; first += TILE) {
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) {
            const i64 i = first + k * GK_THREADS;
            const Acc value = term(source[i < s.length ? i : first]);
            if (i < s.length) own = combine(own, value);
        }
    }
    group_scan(own, GK_THREAD, GK_THREADS, scratch, &total);
    if (GK_THREAD == 0) totals[GK_GROUP] = total;
}

GK_KERNEL(GK_THREADS)
scan_rows(GK_ARRAY(RESULT, out), GK_ARRAY(const SOURCE, source), GK_ARRAY(const Acc, carries),
          Lines lines) {
    GK_BIND(RESULT, out);
    GK_BIND(const SOURCE, source);
    GK_BIND(const Acc, carries);
    GK_SHARED Acc tile[PADDED(TILE)];
    GK_SHARED Acc scratch[2 * GK_THREADS];
    const u32 lanes = (u32)lines.lanes, most = GK_THREADS / lanes, row = GK_THREAD / lanes;
    const u32 lane = GK_THREAD - row * lanes;
    const Segment s = segment_at(lines, (i64)GK_GROUP * most);
    const u32 rows = lines.outer - s.outer < most ? (u32)(lines.outer - s.outer) : most;
    source += s.start;
    out += s.start + s.outer * lines.gap;
    Acc carry = identity();
    if (s.segment) carry = carries[GK_GROUP - 1];

    for (i64 done = 0; done < s.length; done += TILE) {
        const u32 length = s.length - done < TILE ? (u32)(s.length - done) : TILE;
        const u32 count = length * rows;
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) {
            const u32 i = k * GK_THREADS + GK_THREAD;
            tile[PADDED(i)] = term(source[done + (i < count ? i : 0)]);
        }
        GK_BARRIER();

        const u32 first = row * length + lane * ITEMS, end = row < rows ? (row + 1) * length : 0;
        Acc own = identity(), total;
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) {
            if (first + k < end) own = combine(own, tile[PADDED(first + k)]);
        }
        own = group_scan(own, lane, lanes, scratch, &total);
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) {
            if (first + k < end) {
                own = combine(own, tile[PADDED(first + k)]);
                tile[PADDED(first + k)] = combine(carry, own);
            }
        }
        carry = combine(carry, total);
        GK_BARRIER();

        // A thread stores the slots that it loads next, so no barrier is needed after this.
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) {
            const u32 i = k * GK_THREADS + GK_THREAD;
            const i64 skip = lines.gap ? i / length * lines.gap : 0;
            if (i < count) out[done + i + skip] = result_of(tile[PADDED(i)]);
        }
    }
}
