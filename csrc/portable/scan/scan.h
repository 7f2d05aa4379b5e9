// scan: the running fold along the middle axis of `source`, whose shape is (outer, n, inner). This
// is what scan_rows.h, scan_columns.h and scan_strips.h share.
//
// Work:     each line is cut into `segments` of `span` elements. If there are several, a total_*
//           kernel folds each, the host has those totals scanned, and a scan_* kernel starts each
//           segment from the one before. No group ever waits for another.
// Requires: `source` is contiguous; so is `out`, but for `gap` elements after each outer index.
// Keep:     the order of the fold depends on the arguments and GK_THREADS alone.
// Cost:     one read and one write; two reads if there are several segments.

#include "portable/scan/scan_fold.h"

typedef struct {
    i64 outer, n, inner, gap, span, segments, lanes;
} Lines;

typedef struct {
    i64 outer, segment;
    i64 start, length;  // in `source`
} Segment;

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
