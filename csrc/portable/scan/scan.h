// scan: the running fold along the middle axis of `source`, whose shape is (outer, n, inner). This
// is what scan_rows.h, scan_columns.h and scan_strips.h share.
//
// Work:     each line is cut into `segments` of `span` elements. If there are several, a total_*
//           kernel folds each, scan_totals runs once for each digit of a segment's index, and a
//           scan_* kernel puts one carry for each digit before the results of a segment. No group
//           ever waits for another.
// Requires: `source` is contiguous; so is `out`, but for `gap` elements after each outer index.
//           A segment's index has at most DIGITS digits, of `digit_bits` bits each.
// Keep:     the order of the fold is nested (see scan_fold.h), and depends on the arguments and
//           GK_THREADS alone. So a total_* kernel folds in the order of its scan_* kernel.
// Cost:     one read and one write; two reads if there are several segments.

#include "portable/scan/scan_fold.h"
#include "portable/scan/scan_access.h"

typedef struct {
    i64 outer, segment;
    i64 start, length;  // in `source`
} Segment;

// `id` is a position in the totals, whose shape is (outer, segments, inner).
GK_FN Segment segment_at(Lines lines, i64 id) {
    const i64 line = id / lines.inner;
    Segment s;
    s.outer = line / lines.segments;
    s.segment = line - s.outer * lines.segments;
    const i64 skipped = s.segment * lines.span;
    s.start = (s.outer * lines.n + skipped - line) * lines.inner + id;
    s.length = lines.n - skipped < lines.span ? lines.n - skipped : lines.span;
    return s;
}

// A part is the segments whose indices differ only below DIGIT, and its total is in the place of
// its last segment. A thread replaces the totals of the parts that differ only in DIGIT by their
// running fold, the last of which is the total of a part of the next digit.
GK_KERNEL(GK_THREADS) scan_totals(GK_PARAMETERS) {
    GK_BEGIN();
    BEGIN_SCAN(Acc, totals)
    const i64 radix = (i64)1 << lines.digit_bits, part = (i64)1 << DIGIT * lines.digit_bits;
    const i64 parts = lines.segments / part, runs = (parts + radix - 1) / radix;
    const i64 id = (i64)GK_GROUP * GK_THREADS + GK_THREAD, line = id / lines.inner;
    const i64 outer = line / runs, first = line % runs * radix;
    if (outer >= lines.outer) return;
    const i64 count = parts - first < radix ? parts - first : radix, step = part * lines.inner;
    totals += (outer * lines.segments + (first + 1) * part - 1) * lines.inner + id % lines.inner;
    Acc running = identity();
    for (i64 left = count; left > 0; left -= DEPTH, totals += DEPTH * step) {
        Acc values[DEPTH];
        GK_UNROLL
        for (i32 k = 0; k < DEPTH; k++) values[k] = totals[k < left ? k * step : 0];
        GK_UNROLL
        for (i32 k = 0; k < DEPTH; k++) {
            running = combine(running, values[k]);
            if (k < left) totals[k * step] = running;
        }
    }
}

typedef struct {
    Acc at[DIGITS];
} Carries;

// Returns what precedes the segment at `id` of the totals, once scan_totals is done with them.
GK_FN Carries carries_of(GK_GLOBAL const Acc *totals, Lines lines, i64 id, i64 segment) {
    Carries carries;
    GK_UNROLL
    for (u32 digit = 0; digit < DIGITS; digit++) {
        const i64 part = (i64)1 << digit * lines.digit_bits;
        const i64 within = segment & (part - 1);
        const bool is_first = (segment & ((part << lines.digit_bits) - 1)) < part;
        carries.at[digit] = identity();
        if (!is_first) carries.at[digit] = totals[id - (within + 1) * lines.inner];
    }
    return carries;
}

GK_FN Acc carried(const Carries *carries, Acc value) {
    GK_UNROLL
    for (u32 digit = 0; digit < DIGITS; digit++) value = combine(carries->at[digit], value);
    return value;
}
