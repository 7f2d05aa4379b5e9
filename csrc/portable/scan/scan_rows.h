// scan_rows: scans contiguous lines (inner == 1).
//
// Work:     a group takes a tile at a time through group memory: several whole rows if they are
//           short, with `lanes` threads each, or else part of one segment. The parts are a thread's
//           ITEMS elements, a bundle of BUNDLE threads, and the tile.

#include "portable/scan/scan.h"

#define TILE (ITEMS * GK_THREADS)
#define BUNDLE (GK_THREADS < 16 ? GK_THREADS : 16)
#define PADDED(i) ((i) + ((i) >> 5))  // spreads the threads' runs over the memory banks

// The folds of the earlier threads in a thread's bundle, and of the earlier bundles in its row.
typedef struct {
    Acc threads, bundles;
} Before;

// Every thread calls it, with its elements of the tile. If the tile is all of one row, `total`
// receives its fold.
GK_FN Before fold_tile(GK_LOCAL const Acc *tile, u32 first, u32 end, u32 lane,
                       GK_LOCAL Acc *scratch, Acc *total) {
    Acc own = identity();
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        if (first + k < end) own = combine(own, tile[PADDED(first + k)]);
    }
    scratch[GK_THREAD] = own;
    GK_BARRIER();

    Before before;
    before.threads = before.bundles = *total = identity();
    const u32 bundle_start = GK_THREAD - lane % BUNDLE;
    for (u32 t = bundle_start; t < GK_THREAD; t++) {
        before.threads = combine(before.threads, scratch[t]);
    }
    GK_LOCAL Acc *in_bundle = scratch + GK_THREADS;
    in_bundle[GK_THREAD] = combine(before.threads, own);
    GK_BARRIER();

    for (u32 last = GK_THREAD - lane + BUNDLE - 1; last < bundle_start; last += BUNDLE) {
        before.bundles = combine(before.bundles, in_bundle[last]);
    }
    GK_UNROLL
    for (u32 last = BUNDLE - 1; last < GK_THREADS; last += BUNDLE) {
        *total = combine(*total, in_bundle[last]);
    }
    return before;
}

GK_KERNEL(GK_THREADS) total_rows(GK_PARAMETERS) {
    GK_BEGIN();
    BEGIN_SCAN(Acc, totals)
    GK_SHARED Acc tile[PADDED(TILE)];
    GK_SHARED Acc scratch[2 * GK_THREADS];
    const Segment s = segment_at(lines, GK_GROUP);
    Acc total = identity();
    for (i64 done = 0; done < s.length; done += TILE) {
        const u32 count = s.length - done < TILE ? (u32)(s.length - done) : TILE;
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) {
            const u32 i = k * GK_THREADS + GK_THREAD;
            tile[PADDED(i)] = term(LOAD(s.start + done + (i < count ? i : 0)));
        }
        GK_BARRIER();
        Acc of_tile;
        fold_tile(tile, GK_THREAD * ITEMS, count, GK_THREAD, scratch, &of_tile);
        total = combine(total, of_tile);
    }
    if (GK_THREAD == 0) totals[GK_GROUP] = total;
}

GK_KERNEL(GK_THREADS) scan_rows(GK_PARAMETERS) {
    GK_BEGIN();
    BEGIN_SCAN(Acc, totals)
    GK_SHARED Acc tile[PADDED(TILE)];
    GK_SHARED Acc scratch[2 * GK_THREADS];
    const u32 lanes = (u32)lines.lanes, most = GK_THREADS / lanes, row = GK_THREAD / lanes;
    const u32 lane = GK_THREAD - row * lanes;
    const Segment s = segment_at(lines, (i64)GK_GROUP * most);
    const u32 rows = lines.outer - s.outer < most ? (u32)(lines.outer - s.outer) : most;
    const i64 out_start = s.start + s.outer * lines.gap;
    Acc earlier_tiles = identity();

    for (i64 done = 0; done < s.length; done += TILE) {
        const u32 length = s.length - done < TILE ? (u32)(s.length - done) : TILE;
        const u32 count = length * rows;
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) {
            const u32 i = k * GK_THREADS + GK_THREAD;
            tile[PADDED(i)] = term(LOAD(s.start + done + (i < count ? i : 0)));
        }
        GK_BARRIER();

        const u32 first = row * length + lane * ITEMS, end = row < rows ? (row + 1) * length : 0;
        Acc own = identity(), of_tile;
        const Before before = fold_tile(tile, first, end, lane, scratch, &of_tile);
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) {
            if (first + k < end) {
                own = combine(own, tile[PADDED(first + k)]);
                const Acc in_tile = combine(before.bundles, combine(before.threads, own));
                tile[PADDED(first + k)] = combine(earlier_tiles, in_tile);
            }
        }
        earlier_tiles = combine(earlier_tiles, of_tile);
        GK_BARRIER();

        // A thread stores the slots that it loads next, so no barrier is needed after this.
        if (s.segment) {
            const Carries carries = carries_of(totals, lines, GK_GROUP, s.segment);
            GK_UNROLL
            for (u32 k = 0; k < ITEMS; k++) {
                const u32 i = k * GK_THREADS + GK_THREAD;
                tile[PADDED(i)] = carried(&carries, tile[PADDED(i)]);
            }
        }
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) {
            const u32 i = k * GK_THREADS + GK_THREAD;
            const u32 skip = lines.gap ? i / length * (u32)lines.gap : 0;
            if (i < count) STORE(out_start + done + (i + skip), result_of(tile[PADDED(i)]));
        }
    }
}
