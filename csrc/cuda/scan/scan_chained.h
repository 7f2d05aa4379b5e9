// scan_chained: the running fold of long contiguous rows, in one pass.
//
// Work:     one block per tile, which stays in registers. A tile publishes its total; the last of
//           every 32 tiles also publishes theirs, one level up, and so on. So what precedes tile t
//           is one run of slots per base-32 digit of t, and warp k folds the run of digit k.
// Requires: `slots` starts as zeros, and holds for each row `tiles` slots, then tiles / 32, and so
//           on. Blocks start in the order of their index, as CUB assumes too.
// Keep:     which totals a tile combines, and in what order, depends on t alone, never on which
//           tiles happen to be finished, nor on alignment. Publishing a level waits only for lower
//           levels, so no chain of waits is longer than the number of levels.
// Cost:     one read and one write.

#include "portable/scan/scan_fold.h"
#include "portable/scan/group_scan.h"

#define WARPS (THREADS / 32)
#define WIDTH (16 / (u32)sizeof(Acc) < 4 ? 16 / (u32)sizeof(Acc) : 4)  // elements in a vector
#define TILE (THREADS * VECTORS * WIDTH)
#define LINE (128 / (u32)sizeof(SOURCE))  // elements in a line of the cache
#define LEVELS 7                          // digits in a block index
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

// Each 64-bit word of a slot carries 32 bits of the value and its own mark, so no fence is needed.
GK_FN void publish(volatile u64 *slot, Acc value) {
    Words words = {};
    words.value = value;
    GK_UNROLL
    for (u32 w = 0; w < ACC_WORDS; w++) slot[w] = 1ull << 32 | words.at[w];
}

// Waits for `count` slots, fewer than 32, and returns their fold to the whole warp.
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
    return from_lane(warp_scan(words.value, lane), 31);
}

// Vector v of a warp is 32 * WIDTH consecutive elements.
#define FIRST ((threadIdx.x / 32 * VECTORS * 32 + threadIdx.x % 32) * WIDTH)

GK_FN u32 length_of(u32 tile, i64 n) { return (u32)min(n - (i64)tile * TILE, (i64)TILE); }

GK_FN void load(Acc (&values)[VECTORS][WIDTH], const SOURCE *source, u32 length) {
    source += FIRST;
    if (length == TILE && is_aligned(source)) {
        GK_UNROLL
        for (u32 v = 0; v < VECTORS; v++) {
            const Vector<SOURCE> loaded = ((const Vector<SOURCE> *)source)[v * 32];
            GK_UNROLL
            for (u32 k = 0; k < WIDTH; k++) values[v][k] = term(loaded.at[k]);
        }
    } else {
        GK_UNROLL
        for (u32 i = 0; i < VECTORS * WIDTH; i++) {
            const u32 at = i / WIDTH * 32 * WIDTH + i % WIDTH;
            values[i / WIDTH][i % WIDTH] = FIRST + at < length ? term(source[at]) : identity();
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

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
scan_chained(RESULT *out, const SOURCE *source, u64 *slots, i64 n, i64 gap, u32 tiles,
             i64 row_words) {
    __shared__ Acc warp_totals[WARPS], level_totals[LEVELS];
    const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    const u32 row = blockIdx.x / tiles, tile = blockIdx.x % tiles;
    const u32 length = length_of(tile, n);
    source += row * n + (i64)tile * TILE;
    out += row * (n + gap) + (i64)tile * TILE + FIRST;
    slots += row * row_words;

    Acc values[VECTORS][WIDTH];
    load(values, source, length);
    // Memory would idle while blocks wait for each other, so a later tile is sent for meanwhile.
    for (u32 at = threadIdx.x * LINE; at < TILE && tile + AHEAD + 1 < tiles; at += THREADS * LINE) {
        asm volatile("prefetch.global.L2 [%0];" ::"l"(source + AHEAD * TILE + at));
    }

    // Scan within the warp.
    Acc running = identity();
    GK_UNROLL
    for (u32 v = 0; v < VECTORS; v++) {
        GK_UNROLL
        for (u32 k = 1; k < WIDTH; k++) values[v][k] = combine(values[v][k - 1], values[v][k]);
        const Acc through = warp_scan(values[v][WIDTH - 1], lane);
        const Acc neighbour = from_lane(through, lane - 1);
        const Acc before = lane ? combine(running, neighbour) : running;
        GK_UNROLL
        for (u32 k = 0; k < WIDTH; k++) values[v][k] = combine(before, values[v][k]);
        running = combine(running, from_lane(through, 31));
    }
    if (lane == 0) warp_totals[warp] = running;
    __syncthreads();

    // Publish, and collect what precedes the tile.
    if (warp == WARPS - 1) {
        const Acc total = from_lane(warp_scan(warp_totals[lane % WARPS], lane), WARPS - 1);
        publish_levels(slots, tile, tiles, total, lane);
    }
    if (warp < LEVELS) {
        for (u32 level = 0; level < warp; level++) slots += (u64)(tiles >> 5 * level) * ACC_WORDS;
        const u32 index = tile >> 5 * warp;
        const Acc earlier = collect(slots + (u64)(index & ~31u) * ACC_WORDS, index % 32, lane);
        if (lane == 0) level_totals[warp] = earlier;
    }
    __syncthreads();
    Acc within = identity();
    GK_UNROLL
    for (u32 w = 0; w < WARPS; w++) {
        if (w < warp) within = combine(within, warp_totals[w]);
    }
    GK_UNROLL
    for (u32 level = 0; level < LEVELS; level++) within = combine(level_totals[level], within);

    // Store.
    const bool whole = length == TILE && is_aligned(out);
    GK_UNROLL
    for (u32 v = 0; v < VECTORS; v++) {
        Vector<RESULT> result;
        GK_UNROLL
        for (u32 k = 0; k < WIDTH; k++) result.at[k] = result_of(combine(within, values[v][k]));
        if (whole) {
            ((Vector<RESULT> *)out)[v * 32] = result;
        } else {
            GK_UNROLL
            for (u32 k = 0; k < WIDTH; k++) {
                if (FIRST + v * 32 * WIDTH + k < length) out[v * 32 * WIDTH + k] = result.at[k];
            }
        }
    }
}
