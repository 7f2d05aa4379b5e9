// sort: a stable merge sort of each row of a contiguous matrix with `n` columns. With TAGGED it
// also gives the column that each element came from.
//
// Work:     sort_tiles sorts a tile of a long row, or several short rows, without leaving the
//           chip: each thread sorts ITEMS elements in registers, then runs merge in group memory.
//           While a row has several runs, find_splits and merge_runs merge them in pairs. In every
//           merge a thread bisects for where its share of the result starts, and goes on in order.
// Requires: ITEMS is odd, so that the threads' runs start in different memory banks; TILE < 2^16;
//           `width` is a multiple of TILE.
// Keep:     on a tie the earlier run wins.
// Cost:     one read and one write for the tiles, and again for each doubling beyond a tile.

#include "portable/sort/order.h"

#define TILE (ITEMS * GK_THREADS)
#define ROOM (TILE + ITEMS + 1)  // a merge reads ahead, past the end of its runs
#define LEAST(a, b) ((a) < (b) ? (a) : (b))

GK_FN bool precedes(KEY a, KEY b) { return DESCENDING ? is_less(b, a) : is_less(a, b); }

// Between passes a tag is a TAG. The last pass, which keeps no keys, makes it an i64.
GK_FN void store_tag(GK_GLOBAL TAG *tags, i64 at, i64 tag, bool wants_keys) {
    if (wants_keys) tags[at] = (TAG)tag;
    else ((GK_GLOBAL i64 *)tags)[at] = tag;
}

// Defines a function that says how many of the first `taken` merged elements come from `a`.
#define DEFINE_SPLIT(name, SPACE, Int)                                                     \
    GK_FN Int name(SPACE const KEY *a, Int a_count, SPACE const KEY *b, Int b_count,       \
                   Int taken) {                                                            \
        Int low = taken > b_count ? taken - b_count : 0, high = LEAST(taken, a_count);     \
        while (low < high) {                                                               \
            const Int middle = (low + high) >> 1;                                          \
            if (precedes(b[taken - 1 - middle], a[middle])) high = middle;                 \
            else low = middle + 1;                                                         \
        }                                                                                  \
        return low;                                                                        \
    }
DEFINE_SPLIT(split_on_chip, GK_LOCAL, u32)
DEFINE_SPLIT(split_in_memory, GK_GLOBAL, i64)

// Merges keys[start, middle) with keys[middle, end), and gives the ITEMS elements after the first
// `taken`, with the places they had.
GK_FN void merge(GK_LOCAL const KEY *keys, u32 start, u32 middle, u32 end, u32 taken, KEY *items,
                 u32 *places) {
    const u32 split =
        split_on_chip(keys + start, middle - start, keys + middle, end - middle, taken);
    u32 a = start + split, b = middle + taken - split;
    KEY a_key = keys[a], b_key = keys[b];
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        const bool second = (b < end) & ((a >= middle) | precedes(b_key, a_key));
        items[k] = second ? b_key : a_key;
        places[k] = second ? b : a;
        const KEY next = keys[places[k] + 1];
        a += !second;
        b += second;
        a_key = second ? a_key : next;
        b_key = second ? next : b_key;
    }
}

// `lanes` threads share a row, so a group has GK_THREADS / lanes rows, or one of a row's `tiles`.
GK_KERNEL(GK_THREADS)
sort_tiles(GK_ARRAY(KEY, out), GK_ARRAY(TAG, out_tags), GK_ARRAY(const KEY, source), i64 all_rows,
           i64 n, i64 tiles, i64 lanes, i64 wants_keys) {
    GK_BEGIN();
    GK_BIND(KEY, out);
    GK_BIND(TAG, out_tags);
    GK_BIND(const KEY, source);
    GK_SHARED KEY keys[ROOM];
    GK_SHARED u16 tags[TAGGED ? ROOM : 1];
    const u32 most = GK_THREADS / (u32)lanes, row = GK_THREAD / (u32)lanes;
    const u32 lane = GK_THREAD - row * (u32)lanes;
    const i64 first_row = (i64)(GK_GROUP / (u32)tiles) * most;
    const i64 column = (i64)(GK_GROUP % (u32)tiles) * TILE, origin = first_row * n + column;
    const u32 rows = (u32)LEAST(all_rows - first_row, most), length = (u32)LEAST(n - column, TILE);
    const u32 count = rows * length;
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        const u32 i = k * GK_THREADS + GK_THREAD;
        keys[i] = source[origin + (i < count ? i : 0)];
    }
    GK_BARRIER();

    // A thread without work gets an empty run at the end of the rows.
    const u32 base = LEAST(row, rows) * length, end = row < rows ? base + length : base;
    const u32 first = LEAST(base + lane * ITEMS, end), own = LEAST(end - first, ITEMS);
    KEY items[ITEMS];
    u32 places[ITEMS];
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        items[k] = keys[first + k];
        places[k] = lane * ITEMS + k;
    }
    // Exchanging only neighbours keeps ties in order.
    GK_UNROLL
    for (u32 pass = 0; pass < ITEMS; pass++) {
        GK_UNROLL
        for (u32 k = pass & 1; k + 1 < ITEMS; k += 2) {
            const KEY a = items[k], b = items[k + 1];
            const u32 a_place = places[k], b_place = places[k + 1];
            const bool swaps = (k + 1 < own) & precedes(b, a);
            items[k] = swaps ? b : a;
            items[k + 1] = swaps ? a : b;
            places[k] = swaps ? b_place : a_place;
            places[k + 1] = swaps ? a_place : b_place;
        }
    }

    for (u32 team = 1;; team *= 2) {
        GK_BARRIER();
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) {
            if (k < own) keys[first + k] = items[k];
            if (TAGGED && k < own) tags[first + k] = (u16)places[k];
        }
        GK_BARRIER();
        if (team * ITEMS >= length) break;
        const u32 start = LEAST(base + (lane & ~(2 * team - 1)) * ITEMS, end);
        merge(keys, start, LEAST(start + team * ITEMS, end), LEAST(start + 2 * team * ITEMS, end),
              first - start, items, places);
#if TAGGED
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) places[k] = tags[places[k]];
#endif
    }

    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        const u32 i = k * GK_THREADS + GK_THREAD;
        if (i < count && wants_keys) out[origin + i] = keys[i];
        if (TAGGED && i < count) store_tag(out_tags, origin + i, column + tags[i], wants_keys);
    }
}

// The two runs that tile `id` of the result is merged from.
typedef struct {
    i64 origin, a_count, b_count;  // the second run follows the first
    i64 taken;                     // elements of the pair that go to earlier tiles
} Pair;

GK_FN Pair pair_of(u32 id, i64 n, i64 tiles, i64 width) {
    const u32 tile = id % (u32)tiles, paired = tile % (u32)(2 * (width / TILE));
    const i64 column = (i64)(tile - paired) * TILE;
    Pair pair;
    pair.origin = id / (u32)tiles * n + column;
    pair.a_count = LEAST(n - column, width);
    pair.b_count = LEAST(n - column - pair.a_count, width);
    pair.taken = (i64)paired * TILE;
    return pair;
}

// Returns how many elements of its first run go to the tiles before tile `id`.
GK_FN i64 split_of(GK_GLOBAL const KEY *source, u32 id, i64 n, i64 tiles, i64 width) {
    const Pair pair = pair_of(id, n, tiles, width);
    source += pair.origin;
    return split_in_memory(source, pair.a_count, source + pair.a_count, pair.b_count, pair.taken);
}

GK_KERNEL(GK_THREADS)
find_splits(GK_ARRAY(i64, splits), GK_ARRAY(const KEY, source), i64 all_tiles, i64 n, i64 tiles,
            i64 width) {
    GK_BEGIN();
    GK_BIND(i64, splits);
    GK_BIND(const KEY, source);
    const u32 id = GK_GROUP * GK_THREADS + GK_THREAD;
    if (id < all_tiles) splits[id] = split_of(source, id, n, tiles, width);
}

// Unless it `has_splits`, each group finds its own, which is quicker than a launch if they are few.
GK_KERNEL(GK_THREADS)
merge_runs(GK_ARRAY(KEY, out), GK_ARRAY(TAG, out_tags), GK_ARRAY(const KEY, source),
           GK_ARRAY(const TAG, source_tags), GK_ARRAY(const i64, splits), i64 n, i64 tiles,
           i64 width, i64 wants_keys, i64 has_splits) {
    GK_BEGIN();
    GK_BIND(KEY, out);
    GK_BIND(TAG, out_tags);
    GK_BIND(const KEY, source);
    GK_BIND(const TAG, source_tags);
    GK_BIND(const i64, splits);
    GK_SHARED KEY keys[ROOM];
    GK_SHARED u16 tags[TAGGED ? ROOM : 1];
    GK_SHARED i64 bounds[2];
    const Pair pair = pair_of(GK_GROUP, n, tiles, width);
    const i64 left = pair.a_count + pair.b_count - pair.taken;
    if (GK_THREAD < 2) {
        const u32 id = GK_GROUP + GK_THREAD;
        if (GK_THREAD && left <= TILE) bounds[1] = pair.a_count;
        else bounds[GK_THREAD] = has_splits ? splits[id] : split_of(source, id, n, tiles, width);
    }
    GK_BARRIER();
    const i64 split = bounds[0];
    const u32 count = (u32)LEAST(left, TILE), middle = (u32)(bounds[1] - split);
    // Place i on chip is a + i in `source` below `middle`, and b + i from there on.
    const i64 a = pair.origin + split, b = pair.origin + pair.a_count + pair.taken - split - middle;
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        const u32 i = LEAST(k * GK_THREADS + GK_THREAD, count - 1);
        keys[k * GK_THREADS + GK_THREAD] = source[(i < middle ? a : b) + i];
    }
    GK_BARRIER();

    KEY items[ITEMS];
    u32 places[ITEMS];
    merge(keys, 0, middle, count, LEAST(GK_THREAD * ITEMS, count), items, places);
    GK_BARRIER();
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        keys[GK_THREAD * ITEMS + k] = items[k];
        if (TAGGED) tags[GK_THREAD * ITEMS + k] = (u16)places[k];
    }
    GK_BARRIER();

    const i64 origin = pair.origin + pair.taken;
#if TAGGED
    TAG moved[ITEMS];
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        const u32 place = tags[LEAST(k * GK_THREADS + GK_THREAD, count - 1)];
        moved[k] = source_tags[(place < middle ? a : b) + place];
    }
#endif
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        const u32 i = k * GK_THREADS + GK_THREAD;
        if (i < count && wants_keys) out[origin + i] = keys[i];
#if TAGGED
        if (i < count) store_tag(out_tags, origin + i, moved[k], wants_keys);
#endif
    }
}
