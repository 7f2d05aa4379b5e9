// scan_columns: scans lines that lie side by side (inner > 1).
//
// Work:     a thread walks down one segment, and its neighbours beside it.

#include "portable/scan/scan.h"

GK_KERNEL(GK_THREADS) total_columns(GK_PARAMETERS) {
    GK_BEGIN();
    BEGIN_SCAN(Acc, totals)
    const i64 id = (i64)GK_GROUP * GK_THREADS + GK_THREAD;
    const Segment s = segment_at(lines, id);
    if (s.outer >= lines.outer) return;
    Acc total = identity();
    i64 from = s.start, left = s.length;
    for (; left >= DEPTH; left -= DEPTH) {
        SOURCE values[DEPTH];
        GK_UNROLL
        for (u32 k = 0; k < DEPTH; k++, from += lines.inner) values[k] = LOAD(from);
        GK_UNROLL
        for (u32 k = 0; k < DEPTH; k++) total = combine(total, term(values[k]));
    }
    for (; left; left--, from += lines.inner) total = combine(total, term(LOAD(from)));
    totals[id] = total;
}

GK_KERNEL(GK_THREADS) scan_columns(GK_PARAMETERS) {
    GK_BEGIN();
    BEGIN_SCAN(Acc, totals)
    // Backwards, because the end of `source` is what total_columns left in the cache.
    const i64 id = (i64)(GK_GROUPS - 1 - GK_GROUP) * GK_THREADS + GK_THREAD;
    const Segment s = segment_at(lines, id);
    if (s.outer >= lines.outer) return;
    const Carries carries = carries_of(totals, lines, id, s.segment);
    Acc own = identity();
    i64 from = s.start, to = s.start + s.outer * lines.gap, left = s.length;
    for (; left >= DEPTH; left -= DEPTH) {
        SOURCE values[DEPTH];
        GK_UNROLL
        for (u32 k = 0; k < DEPTH; k++, from += lines.inner) values[k] = LOAD(from);
        GK_UNROLL
        for (u32 k = 0; k < DEPTH; k++, to += lines.inner) {
            own = combine(own, term(values[k]));
            STORE(to, result_of(s.segment ? carried(&carries, own) : own));
        }
    }
    for (; left; left--, from += lines.inner, to += lines.inner) {
        own = combine(own, term(LOAD(from)));
        STORE(to, result_of(carried(&carries, own)));
    }
}
