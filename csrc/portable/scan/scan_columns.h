// scan_columns: scans lines that lie side by side (inner > 1).
//
// Work:     a thread walks down one segment, and its neighbours beside it.

#include "portable/scan/scan.h"

GK_KERNEL(GK_THREADS)
total_columns(GK_ARRAY(Acc, totals), GK_ARRAY(const SOURCE, source), Lines lines) {
    GK_BIND(Acc, totals);
    GK_BIND(const SOURCE, source);
    const i64 id = (i64)GK_GROUP * GK_THREADS + GK_THREAD;
    const Segment s = segment_at(lines, id);
    if (s.outer >= lines.outer) return;
    source += s.start;
    Acc total = identity();
    i64 left = s.length;
    for (; left >= DEPTH; left -= DEPTH, source += DEPTH * lines.inner) {
        SOURCE values[DEPTH];
        GK_UNROLL
        for (u32 k = 0; k < DEPTH; k++) values[k] = source[k * lines.inner];
        GK_UNROLL
        for (u32 k = 0; k < DEPTH; k++) total = combine(total, term(values[k]));
    }
    for (; left; left--, source += lines.inner) total = combine(total, term(*source));
    totals[id] = total;
}

GK_KERNEL(GK_THREADS)
scan_columns(GK_ARRAY(RESULT, out), GK_ARRAY(const SOURCE, source), GK_ARRAY(const Acc, carries),
             Lines lines) {
    GK_BIND(RESULT, out);
    GK_BIND(const SOURCE, source);
    GK_BIND(const Acc, carries);
    // Backwards, because the end of `source` is what total_columns left in the cache.
    const i64 id = (i64)(GK_GROUPS - 1 - GK_GROUP) * GK_THREADS + GK_THREAD;
    const Segment s = segment_at(lines, id);
    if (s.outer >= lines.outer) return;
    source += s.start;
    out += s.start + s.outer * lines.gap;
    Acc carry = identity(), own = identity();
    if (s.segment) carry = carries[id - lines.inner];
    i64 left = s.length;
    for (; left >= DEPTH; left -= DEPTH) {
        SOURCE values[DEPTH];
        GK_UNROLL
        for (u32 k = 0; k < DEPTH; k++, source += lines.inner) values[k] = *source;
        GK_UNROLL
        for (u32 k = 0; k < DEPTH; k++, out += lines.inner) {
            own = combine(own, term(values[k]));
            *out = result_of(combine(carry, own));
        }
    }
    for (; left; left--, source += lines.inner, out += lines.inner) {
        own = combine(own, term(*source));
        *out = result_of(combine(carry, own));
    }
}
