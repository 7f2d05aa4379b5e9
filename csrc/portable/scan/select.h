// select: stream compaction. With POSITIONS, the result is where the mask is true, else the words
// of `spread` that are there. place_elements moves the words the other way.
//
// Work:     a group owns `span` elements. count_selected counts them, the host adds the counts up
//           to size the result, and select_elements goes through the span a tile at a time: it
//           lists the true positions in group memory, then reads and writes in that order.
// Requires: `mask` is aligned to 16 bytes and `span` is a multiple of TILE. Any byte but 0 is true.
// Keep:     `packed` is left alone from `total` on, even if another thread changes the mask
//           between the kernels.
// Cost:     the mask is read twice; `spread` only where it is selected.

#include "portable/gather/word.h"

#define ITEMS 16
#define TILE (ITEMS * GK_THREADS)

typedef i64 Acc;
GK_FN Acc identity(void) { return 0; }
GK_FN Acc combine(Acc a, Acc b) { return a + b; }
#include "portable/scan/group_scan.h"

#if GK_CUDA
#define COUNT_BITS __popc
#else
#define COUNT_BITS popcount
#endif

typedef struct GK_ALIGNED(16) { u32 quads[4]; } Bytes;

// Returns mask[start + k] as bit k, for k < ITEMS. What lies at `end` or beyond is false.
GK_FN u32 load_bits(GK_GLOBAL const u8 *mask, i64 start, i64 end) {
    u32 bits = 0;
    if (start + ITEMS <= end) {
        const Bytes bytes = *(GK_GLOBAL const Bytes *)(mask + start);
        GK_UNROLL
        for (u32 k = 0; k < 4; k++) {
            const u32 quad = bytes.quads[k];
            const u32 tops = (((quad & 0x7f7f7f7fu) + 0x7f7f7f7fu) | quad) & 0x80808080u;
            bits |= tops * 0x00204081u >> 28 << 4 * k;  // the product lines the four bits up
        }
    } else {
        for (u32 k = 0; start + k < end; k++) bits |= (u32)(mask[start + k] != 0) << k;
    }
    return bits;
}

GK_KERNEL(GK_THREADS)
count_selected(GK_ARRAY(i64, counts), GK_ARRAY(const u8, mask), i64 n, i64 span) {
    GK_BEGIN();
    GK_BIND(i64, counts);
    GK_BIND(const u8, mask);
    GK_SHARED Acc scratch[2 * GK_THREADS];
    const i64 start = GK_GROUP * span, end = start + span < n ? start + span : n;
    Acc count = 0, total;
    for (i64 at = start + GK_THREAD * ITEMS; at < end; at += 2 * TILE) {
        count += COUNT_BITS(load_bits(mask, at, end) | load_bits(mask, at + TILE, end) << ITEMS);
    }
    group_scan(count, GK_THREAD, GK_THREADS, scratch, &total);
    if (GK_THREAD == 0) counts[GK_GROUP] = total;
}

GK_FN void move_selected(bool places, GK_GLOBAL Word *packed, GK_GLOBAL Word *spread,
                         GK_GLOBAL const u8 *mask, GK_GLOBAL const i64 *counts, i64 n, i64 span,
                         i64 stride, i64 total, GK_LOCAL Acc *scratch, GK_LOCAL u16 *chosen) {
    const i64 start = GK_GROUP * span;
    // A span that selects nothing is not read again.
    const i64 end = counts[GK_GROUP] == 0 ? start : start + span < n ? start + span : n;
    u32 next = load_bits(mask, start + GK_THREAD * ITEMS, end);
    Acc earlier = 0, written;
    for (u32 group = GK_THREAD; group < GK_GROUP; group += GK_THREADS) earlier += counts[group];
    group_scan(earlier, GK_THREAD, GK_THREADS, scratch, &written);
    GK_BARRIER();

    for (i64 tile = start; tile < end; tile += TILE) {
        const u32 bits = next;
        next = load_bits(mask, tile + TILE + GK_THREAD * ITEMS, end);
        Acc found;
        u32 slot = (u32)group_scan(COUNT_BITS(bits), GK_THREAD, GK_THREADS, scratch, &found);
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) {
            if (bits >> k & 1) chosen[slot++] = (u16)(GK_THREAD * ITEMS + k);
        }
        GK_BARRIER();

        const u32 count = (u32)(found < total - written ? found : total - written);
        for (u32 first = GK_THREAD; first < count; first += BATCH * GK_THREADS) {
            Word words[BATCH];
            GK_UNROLL
            for (u32 k = 0; k < BATCH; k++) {
                const u32 i = first + k * GK_THREADS;
                const i64 position = tile + chosen[i < count ? i : first];
#if POSITIONS
                words[k] = (Word)position;
#else
                if (i < count) words[k] = places ? packed[written + i] : spread[position * stride];
#endif
            }
            GK_UNROLL
            for (u32 k = 0; k < BATCH; k++) {
                const u32 i = first + k * GK_THREADS;
                if (i < count && places) spread[(tile + chosen[i]) * stride] = words[k];
                if (i < count && !places) packed[written + i] = words[k];
            }
        }
        written += count;
    }
}

#define MOVING_KERNEL(name, places)                                                             \
    GK_KERNEL(GK_THREADS)                                                                       \
    name(GK_ARRAY(Word, packed), GK_ARRAY(Word, spread), GK_ARRAY(const u8, mask),              \
         GK_ARRAY(const i64, counts), i64 n, i64 span, i64 stride, i64 total) {                 \
        GK_BEGIN();                                                                             \
        GK_BIND(Word, packed);                                                                  \
        GK_BIND(Word, spread);                                                                  \
        GK_BIND(const u8, mask);                                                                \
        GK_BIND(const i64, counts);                                                             \
        GK_SHARED Acc scratch[2 * GK_THREADS];                                                  \
        GK_SHARED u16 chosen[TILE];                                                             \
        move_selected(places, packed, spread, mask, counts, n, span, stride, total, scratch, chosen); \
    }

MOVING_KERNEL(select_elements, false)
#if !POSITIONS
MOVING_KERNEL(place_elements, true)
#endif
