// radix_select: out[r, k] = the element that a sort of row r would put at ranks[r, k].
//
// Work:     the code of each wanted element is found a byte at a time, from the top. A pass counts
//           the next byte of the elements that begin as it does, and the counts show which it has.
//           A row that has one group takes all its passes in one launch. If `parts` groups share
//           it, launch `pass` settles the byte that the one before counted, and counts the next.
// Requires: count <= MOST_RANKS; n < 2^32; `totals` starts as zeros; each group has some elements.
// Keep:     whatever the ranks and the counts are, no access is out of bounds.
// Cost:     the rows are read once for each byte of an element.

#include "portable/atomics.h"
#include "portable/sort/codes.h"
#include "portable/sort/load_tile.h"

#define PASSES ((u32)sizeof(BITS))
#define BINS 256
#define CHUNK 16  // bins that one thread adds up, so that none walks through all

// One wanted element: the bytes of its code so far, and its rank among the elements that have them.
typedef struct {
    u64 prefix, rank;
} Search;

GK_FN u32 shift_of(u32 pass) { return 8 * (PASSES - 1 - pass); }

// Searches that have come the same way share the counts of the first of them.
GK_FN u32 leader_of(GK_LOCAL const Search *searches, u32 k) {
    u32 leader = 0;
    while (searches[leader].prefix != searches[k].prefix) leader++;
    return leader;
}

// Returns the one of CHUNK counts that `*rank` falls in, and makes the rank relative to it.
GK_FN u32 locate(GK_LOCAL const u32 *counts, u64 *rank) {
    u32 at = 0;
    for (; at < CHUNK - 1 && *rank >= counts[at]; at++) *rank -= counts[at];
    return at;
}

// Every thread of the group calls these two. Each ends with a barrier.
GK_FN void count_byte(GK_LOCAL u32 *counts, GK_LOCAL const Search *searches, u32 count, u32 pass,
                      GK_GLOBAL const BITS *row, i64 start, i64 end) {
    for (u32 bin = GK_THREAD; bin < count * BINS; bin += GK_THREADS) counts[bin] = 0;
    u32 leaders = 0;
    for (u32 k = 0; k < count; k++) leaders |= (u32)(leader_of(searches, k) == k) << k;
    GK_BARRIER();
    const u32 shift = shift_of(pass);
    for (i64 first = start + GK_THREAD; first < end; first += TILE) {
        BITS heads[ITEMS];
        load_tile(heads, row, first, end);
        GK_UNROLL
        for (u32 i = 0; i < ITEMS; i++) heads[i] = code_of(heads[i]) >> shift;
        const u32 left = (u32)(end - first);
        GK_NO_UNROLL
        for (u32 k = 0; k < count; k++) {
            if (!(leaders >> k & 1)) continue;
            const BITS least = (BITS)(searches[k].prefix >> shift);
            GK_UNROLL
            for (u32 i = 0; i < ITEMS; i++) {
                const BITS bin = heads[i] ^ least;
                if (bin < BINS && i * GK_THREADS < left) atomic_add(counts + k * BINS + bin, 1u);
            }
        }
    }
    GK_BARRIER();
}

GK_FN void settle_byte(GK_LOCAL const u32 *counts, GK_LOCAL u32 *chunks, GK_LOCAL Search *searches,
                       u32 count, u32 pass) {
    for (u32 chunk = GK_THREAD; chunk < count * CHUNK; chunk += GK_THREADS) {
        u32 sum = 0;  // each thread starts elsewhere, to spread them over the memory banks
        for (u32 i = 0; i < CHUNK; i++) sum += counts[chunk * CHUNK + (i + chunk / 2) % CHUNK];
        chunks[chunk] = sum;
    }
    const u32 leader = GK_THREAD < count ? leader_of(searches, GK_THREAD) : 0;
    GK_BARRIER();
    if (GK_THREAD < count) {
        Search search = searches[GK_THREAD];
        const u32 chunk = locate(chunks + leader * CHUNK, &search.rank);
        const u32 first = chunk * CHUNK;
        const u32 bin = first + locate(counts + leader * BINS + first, &search.rank);
        search.prefix |= (u64)bin << shift_of(pass);
        searches[GK_THREAD] = search;
    }
    GK_BARRIER();
}

// A group for each row.
GK_KERNEL(GK_THREADS)
select_in_rows(GK_ARRAY(BITS, out), GK_ARRAY(const BITS, source), GK_ARRAY(const i64, ranks),
               i64 rank_stride, i64 count, i64 n) {
    GK_BEGIN();
    GK_BIND(BITS, out);
    GK_BIND(const BITS, source);
    GK_BIND(const i64, ranks);
    GK_SHARED u32 counts[MOST_RANKS * BINS], chunks[MOST_RANKS * CHUNK];
    GK_SHARED Search searches[MOST_RANKS];
    const i64 row = GK_GROUP;
    if (GK_THREAD < count) {
        const Search fresh = {0, (u64)ranks[row * rank_stride + GK_THREAD]};
        searches[GK_THREAD] = fresh;
    }
    GK_BARRIER();
    GK_NO_UNROLL
    for (u32 pass = 0; pass < PASSES; pass++) {
        count_byte(counts, searches, (u32)count, pass, source + row * n, 0, n);
        settle_byte(counts, chunks, searches, (u32)count, pass);
    }
    if (GK_THREAD < count) out[row * count + GK_THREAD] = bits_of((BITS)searches[GK_THREAD].prefix);
}

// `totals` and `saved` hold the counts and the searches of each row and pass. Launch PASSES, which
// only settles the last byte, has one part.
GK_KERNEL(GK_THREADS)
select_pass(GK_ARRAY(BITS, out), GK_ARRAY(u32, totals), GK_ARRAY(Search, saved),
            GK_ARRAY(const BITS, source), GK_ARRAY(const i64, ranks), i64 rank_stride, i64 count,
            i64 n, i64 share, i64 parts, i64 pass) {
    GK_BEGIN();
    GK_BIND(BITS, out);
    GK_BIND(u32, totals);
    GK_BIND(Search, saved);
    GK_BIND(const BITS, source);
    GK_BIND(const i64, ranks);
    GK_SHARED u32 counts[MOST_RANKS * BINS], chunks[MOST_RANKS * CHUNK];
    GK_SHARED Search searches[MOST_RANKS];
    const i64 row = GK_GROUP / (u32)parts, start = GK_GROUP % (u32)parts * share;
    const i64 now = (row * PASSES + pass) * count, before = now - count;
    const u32 settled = pass ? (u32)count : 0, counted = pass < PASSES ? (u32)count : 0;
    if (GK_THREAD < count) {
        Search search = {0, (u64)ranks[row * rank_stride + GK_THREAD]};
        if (pass) search = saved[before + GK_THREAD];
        searches[GK_THREAD] = search;
    }
    for (u32 bin = GK_THREAD; bin < settled * BINS; bin += GK_THREADS) {
        counts[bin] = totals[before * BINS + bin];
    }
    GK_BARRIER();
    settle_byte(counts, chunks, searches, settled, (u32)pass - 1);

    if (GK_THREAD < count && start == 0) {
        if (counted) saved[now + GK_THREAD] = searches[GK_THREAD];
        else out[row * count + GK_THREAD] = bits_of((BITS)searches[GK_THREAD].prefix);
    }
    const i64 end = !counted ? start : start + share < n ? start + share : n;
    count_byte(counts, searches, counted, (u32)pass, source + row * n, start, end);
    for (u32 bin = GK_THREAD; bin < counted * BINS; bin += GK_THREADS) {
        if (counts[bin]) atomic_add(totals + now * BINS + bin, counts[bin]);
    }
}
