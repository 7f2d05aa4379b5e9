// scan_chained: the running fold of long contiguous rows, in one pass.
//
// Work:     one block per tile, which stays in registers. A tile publishes its total; the last of
//           every 32 tiles also publishes theirs, one level up, and so on. So what precedes tile t
//           is one run of slots per base-32 digit of t, and warp k folds the run of digit k.
//           Within a tile the parts are a vector, 2, 4, 8, 16 and 32 vectors, and a warp's share.
// Requires: clear_slots has run. A row has `span` words of slots: one slot for each of its tiles,
//           which are the `segments`, then one for every 32, and so on. A tile's index has at most
//           LEVELS digits. Blocks start in the order of their index, as CUB assumes too.
// Keep:     the order of the fold is nested (see scan_fold.h) and depends on t alone, never on which
//           tiles happen to be finished, nor on alignment. Publishing a level waits only for lower
//           levels, so no chain of waits is longer than the number of levels.
// Cost:     one read and one write.

#include "portable/scan/scan_fold.h"
#include "portable/scan/scan_access.h"
#include "portable/scan/group_scan.h"

#define WARPS (GK_THREADS / 32)
#define STEP (32 * WIDTH)
#define TILE (GK_THREADS * VECTORS * WIDTH)
#define LINE (128 / (u32)sizeof(SOURCE))  // elements in a line of the cache
#define MOST_POLLS (1u << 27)             // about a minute: a fault must not hang the GPU

static_assert(WARPS > LEVELS, "each level needs a warp to collect it, and one more publishes");

template <typename T>
struct alignas(sizeof(T) * WIDTH < 16 ? sizeof(T) * WIDTH : 16) Vector {
    T at[WIDTH];
};

template <typename T>
GK_FN bool is_aligned(const T *pointer) {
    return (u64)pointer % alignof(Vector<T>) == 0;
}

GK_FN void prefetch(const void *address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

// Each 64-bit word of a slot carries 32 bits of the value and its own mark, so no fence is needed.
GK_FN void publish(volatile u64 *slot, Acc value) {
    Words words = {};
    words.value = value;
    GK_UNROLL
    for (u32 w = 0; w < ACC_WORDS; w++) slot[w] = 1ull << 32 | words.at[w];
}

// Waits for `count` slots, fewer than 32, and returns their fold, in turn, to the whole warp.
GK_FN Acc collect(const volatile u64 *slots, u32 count, u32 lane) {
    Words words = {};
    words.value = identity();
    if (lane < count) {
        bool complete = false;
        for (u32 polls = 0; !complete; polls++) {
            if (polls == MOST_POLLS) __trap();
            complete = true;
            GK_UNROLL
            for (u32 w = 0; w < ACC_WORDS; w++) {
                const u64 word = slots[lane * ACC_WORDS + w];
                words.at[w] = (u32)word;
                complete &= word >> 32 != 0;
            }
            if (!complete) __nanosleep(100);
        }
    }
    __syncwarp();
    Acc total = from_lane(words.value, 0);
    GK_UNROLL
    for (u32 slot = 1; slot < 31; slot++) total = combine(total, from_lane(words.value, slot));
    return total;
}

// Scans the 32 vectors that the lanes hold, in Sklansky's order: the upper half of every 2, 4, ...
// lanes takes the last running value of the lower half as its carry.
GK_FN void scan_vectors(Acc (&vector)[WIDTH], u32 lane) {
    GK_UNROLL
    for (u32 k = 1; k < WIDTH; k++) vector[k] = combine(vector[k - 1], vector[k]);
    GK_UNROLL
    for (u32 half = 1; half < 32; half *= 2) {
        const Acc carry = from_lane(vector[WIDTH - 1], (lane & ~half) | (half - 1));
        GK_UNROLL
        for (u32 k = 0; k < WIDTH; k++) {
            if (lane & half) vector[k] = combine(carry, vector[k]);
        }
    }
}

// One warp publishes the total of a tile and, for the last of 32, of those, and so on up.
GK_FN void publish_levels(u64 *slots, u32 index, u32 count, Acc total, u32 lane) {
    for (;; slots += (u64)count * ACC_WORDS, index /= 32, count /= 32) {
        if (lane == 0) publish(slots + (u64)index * ACC_WORDS, total);
        if (index % 32 != 31) break;
        total = combine(collect(slots + (u64)(index - 31) * ACC_WORDS, 31, lane), total);
    }
}

GK_KERNEL(GK_THREADS) clear_slots(GK_PARAMETERS) {
    GK_BEGIN();
    BEGIN_SCAN(u64, slots)
    const i64 at = (i64)blockIdx.x * GK_THREADS + threadIdx.x;
    if (at < lines.outer * lines.span) slots[at] = 0;
}

extern "C" __global__ void __launch_bounds__(GK_THREADS, BLOCKS) scan_chained(GK_PARAMETERS) {
    GK_BEGIN();
    BEGIN_SCAN(u64, slots)
    const i64 n = lines.n, gap = lines.gap;
    const u32 tiles = (u32)lines.segments;
    __shared__ Acc warp_totals[WARPS], level_totals[LEVELS];
    const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const u32 row = blockIdx.x / tiles, tile = blockIdx.x % tiles;
    const i64 start = (i64)tile * TILE;
    const u32 length = (u32)min(n - start, (i64)TILE);
    // A thread's vectors start at `first` in the tile, and lie STEP elements apart.
    const u32 first = warp * VECTORS * STEP + lane * WIDTH;
    const i64 from = row * n + start + first, to = from + row * gap;
    slots += row * lines.span;

    // Load.
    Acc values[VECTORS][WIDTH];
    if (length == TILE && CAN_LOAD_VECTOR(from)) {
        GK_UNROLL
        for (u32 v = 0; v < VECTORS; v++) {
            Vector<SOURCE> loaded;
            LOAD_VECTOR(from + v * STEP, loaded);
            GK_UNROLL
            for (u32 k = 0; k < WIDTH; k++) values[v][k] = term(loaded.at[k]);
        }
    } else {
        GK_UNROLL
        for (u32 i = 0; i < VECTORS * WIDTH; i++) {
            const u32 v = i / WIDTH, k = i % WIDTH, at = v * STEP + k;
            values[v][k] = first + at < length ? term(LOAD(from + at)) : identity();
        }
    }
    // Memory would idle while blocks wait for each other, so a later tile is sent for meanwhile.
    for (u32 at = threadIdx.x * LINE; at < TILE && tile + AHEAD + 1 < tiles; at += GK_THREADS * LINE) {
        PREFETCH(row * n + start + AHEAD * TILE + at);
    }

    // Scan within the warp.
    Acc running = identity();
    GK_UNROLL
    for (u32 v = 0; v < VECTORS; v++) {
        scan_vectors(values[v], lane);
        const Acc total = from_lane(values[v][WIDTH - 1], 31);
        GK_UNROLL
        for (u32 k = 0; k < WIDTH; k++) values[v][k] = combine(running, values[v][k]);
        running = combine(running, total);
    }
    if (lane == 0) warp_totals[warp] = running;
    __syncthreads();

    // Publish, and collect what precedes the tile.
    Acc earlier_warps = identity();
    GK_UNROLL
    for (u32 w = 0; w < WARPS - 1; w++) {
        if (w < warp) earlier_warps = combine(earlier_warps, warp_totals[w]);
    }
    if (warp == WARPS - 1) publish_levels(slots, tile, tiles, combine(earlier_warps, running), lane);
    GK_UNROLL
    for (u32 v = 0; v < VECTORS; v++) {
        GK_UNROLL
        for (u32 k = 0; k < WIDTH; k++) values[v][k] = combine(earlier_warps, values[v][k]);
    }
    if (warp < LEVELS) {
        GK_UNROLL
        for (u32 level = 0; level < LEVELS - 1; level++) {
            if (level < warp) slots += (u64)(tiles >> 5 * level) * ACC_WORDS;
        }
        const u32 index = tile >> 5 * warp;
        const Acc earlier = collect(slots + (u64)(index & ~31u) * ACC_WORDS, index % 32, lane);
        if (lane == 0) level_totals[warp] = earlier;
    }
    __syncthreads();
    Acc carries[LEVELS];
    GK_UNROLL
    for (u32 level = 0; level < LEVELS; level++) carries[level] = level_totals[level];

    // Store.
    const bool whole = length == TILE && CAN_STORE_VECTOR(to);
    GK_UNROLL
    for (u32 v = 0; v < VECTORS; v++) {
        Vector<RESULT> results;
        GK_UNROLL
        for (u32 k = 0; k < WIDTH; k++) {
            Acc value = values[v][k];
            GK_UNROLL
            for (u32 level = 0; level < LEVELS; level++) value = combine(carries[level], value);
            results.at[k] = result_of(value);
        }
        if (whole) {
            STORE_VECTOR(to + v * STEP, results);
        } else {
            GK_UNROLL
            for (u32 k = 0; k < WIDTH; k++) {
                if (first + v * STEP + k < length) STORE(to + v * STEP + k, results.at[k]);
            }
        }
    }
}
