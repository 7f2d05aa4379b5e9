// radix_sort: a stable sort of each row, by one byte of the key at a time, the lowest first.
//
// An element's key is `code * step + origin`, so a sort can skip the bytes that all elements share
// and needs no descending form. Elements move as they are, and with TAGGED their positions do too.
//
// Work:     `count_digits` reads the rows once, for all passes. A pass is one `sweep`, with a block
//           for each tile of a row. It counts the tile's digits, publishes the counts, sorts the
//           tile in shared memory, and learns from the tiles before it where each digit's run goes.
//           This is the Onesweep of Adinets and Merrill (2022).
// Defines:  those of codes.h; THREADS, ITEMS (for each thread), BLOCKS (for each unit), TAGGED.
// Requires: rows are contiguous and shorter than 2^30; `counts` and `slots` are zero. Blocks start
//           in the order of their index, as in scan_chained.h.
// Keep:     a warp holds consecutive elements and ranks them 32 at a time, in order: so it is stable.
// Cost:     a read, then a read and a write for each pass. Ranking binds it about as much.

#include "portable/sort/codes.h"

constexpr u32 DIGITS = 256, WARPS = THREADS / 32, TILE = THREADS * ITEMS;
constexpr u32 MOST_POLLS = 1u << 27;  // about a minute: a fault must not hang the GPU
// A slot tells how many elements have one digit: in its tile, or up to the end of its tile, where
// the row's smaller digits count too. It is zero until then.
constexpr u32 IN_TILE = 1u << 30, UP_TO_TILE = 1u << 31, COUNT_MASK = IN_TILE - 1;

static_assert(THREADS >= DIGITS, "each digit has a thread");

struct Keys {
    BITS step, origin;

    __device__ u32 digit(BITS element, u32 pass) const {
        const u64 key = (u64)code_of(element) * step + origin;
        if (sizeof(BITS) == 8) return __byte_perm((u32)key, (u32)(key >> 32), pass) % DIGITS;
        return __byte_perm((u32)key, 0, 0x4440 + pass);  // that byte, and three of the zero
    }
};

// counts[row][pass][digit]. A row has `segments` blocks, which take its tiles in turn.
GK_KERNEL(THREADS)
count_digits(u32 *counts, const BITS *source, u32 n, u32 segments, u32 passes, u64 step,
             u64 origin) {
    GK_BEGIN();
    __shared__ u32 seen[sizeof(BITS) * DIGITS];
    const Keys keys = {(BITS)step, (BITS)origin};
    const u64 row = blockIdx.x / segments;
    source += row * n, counts += row * passes * DIGITS;
    for (u32 at = threadIdx.x; at < passes * DIGITS; at += THREADS) seen[at] = 0;
    __syncthreads();

    for (u32 start = blockIdx.x % segments * TILE; start < n; start += segments * TILE) {
        const u32 first = start + threadIdx.x;
        BITS elements[ITEMS];
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) elements[k] = source[min(first + k * THREADS, n - 1)];
        GK_UNROLL
        for (u32 k = 0; k < ITEMS; k++) {
            if (first + k * THREADS >= n) break;
            GK_UNROLL
            for (u32 pass = 0; pass < sizeof(BITS); pass++) {
                if (pass < passes) atomicAdd(&seen[pass * DIGITS + keys.digit(elements[k], pass)], 1);
            }
        }
    }
    __syncthreads();
    for (u32 at = threadIdx.x; at < passes * DIGITS; at += THREADS) {
        if (seen[at]) atomicAdd(&counts[at], seen[at]);
    }
}

// Returns the sum of `count` over the smaller digits, to the threads of the digits. All threads call.
GK_FN u32 sum_before(u32 count, u32 *warp_sums) {
    const u32 lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    u32 sum = count;
    GK_UNROLL
    for (u32 distance = 1; distance < 32; distance *= 2) {
        const u32 earlier = __shfl_up_sync(~0u, sum, distance);
        if (lane >= distance) sum += earlier;
    }
    if (lane == 31) warp_sums[warp] = sum;
    __syncthreads();
    GK_UNROLL
    for (u32 w = 0; w < DIGITS / 32 - 1; w++) sum += w < warp ? warp_sums[w] : 0;
    return sum - count;
}

// Returns the lanes that hold the same digit. `__match_any_sync` takes a round for each distinct one.
GK_FN u32 lanes_with(u32 digit) {
    u32 lanes = ~0u;
    GK_UNROLL
    for (u32 bit = 1; bit < DIGITS; bit *= 2) {
        u32 agreeing;
        asm volatile("{ .reg .pred is_set; and.b32 %0, %1, %2; setp.ne.u32 is_set, %0, 0;\n"
                     "vote.sync.ballot.b32 %0, is_set, -1; @!is_set not.b32 %0, %0; }"
                     : "=r"(agreeing)
                     : "r"(digit), "r"(bit));
        lanes &= agreeing;
    }
    return lanes;
}

// Returns the place of this lane's element, and moves the warp's `next` place of its digit on.
GK_FN u32 take_place(u32 *next, u32 digit) {
    const u32 lane = threadIdx.x % 32, lanes = lanes_with(digit);
    const u32 last = 31 - __clz(lanes), up_to_mine = __popc(lanes & ((2u << lane) - 1));
    u32 first = 0;
    if (lane == last) first = atomicAdd(&next[digit], up_to_mine);
    return __shfl_sync(~0u, first, last) + up_to_mine - 1;
}

// Returns where the run of this thread's digit starts in the row. `slot` is of a tile after the first.
GK_FN u32 look_back(const volatile u32 *slot) {
    u32 sum = 0, word;
    do {
        slot -= DIGITS;
        for (u32 polls = 0; !(word = *slot); polls++) {
            if (polls == MOST_POLLS) __trap();
        }
        sum += word & COUNT_MASK;
    } while (word < UP_TO_TILE);
    return sum;
}

// Hides the sum from the compiler, which would otherwise form it anew, in 64 bits, for each store.
template <typename T>
GK_FN T *start_of_row(T *array, u64 start) {
    u64 address = (u64)array + start * sizeof(T);
    asm("" : "+l"(address));
    return (T *)__cvta_global_to_generic(address);
}

struct Pass {
    BITS *out;       // null in the last pass of an argsort
    void *tags_out;  // u32, or i64 in that pass
    const BITS *source;
    const u32 *tags;    // null in the first pass
    u32 *slots;         // [row][tile][digit]
    const u32 *counts;  // [digit], of the first row and this pass
    u32 n, tiles, number, passes;
    Keys keys;
};

struct Shared {
    u32 places[WARPS][DIGITS];  // a warp's count of each digit, and then its next place in the tile
    u32 shifts[DIGITS];         // from a place in the tile to the one in the row
    u32 warp_sums[2][WARPS];
    union {
        BITS elements[TILE];
        u32 tags[TAGGED ? TILE : 1];
    };
};

template <bool IS_WHOLE, typename Tag>
GK_FN void store_tags(Tag *row, const Shared &shared, const u32 (&targets)[ITEMS], u32 length) {
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        const u32 place = threadIdx.x + k * THREADS;
        if (IS_WHOLE || place < length) row[targets[k]] = shared.tags[place];
    }
}

// In the last tile of a row, the places beyond its end count as the greatest digit.
template <bool IS_WHOLE>
GK_FN void sweep_tile(Shared &shared, const Pass &p, u32 row, u32 tile) {
    const u32 me = threadIdx.x, warp = me / 32;
    const u32 length = p.n - tile * TILE, first = warp * 32 * ITEMS + me % 32;
    const u64 row_start = (u64)row * p.n, mine = row_start + tile * TILE + first;
    volatile u32 *slot = p.slots + (u64)blockIdx.x * DIGITS + me;
    auto is_inside = [&](u32 place) { return IS_WHOLE || place < length; };

    // Load, and count each warp's digits.
    BITS elements[ITEMS];
    u32 digits[ITEMS], places[ITEMS];
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++)
        elements[k] = is_inside(first + k * 32) ? p.source[mine + k * 32] : 0;
    GK_UNROLL
    for (u32 digit = 0; digit < DIGITS; digit += 32) shared.places[warp][digit + me % 32] = 0;
    __syncwarp();
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        digits[k] = is_inside(first + k * 32) ? p.keys.digit(elements[k], p.number) : DIGITS - 1;
        atomicAdd(&shared.places[warp][digits[k]], 1);
    }
    __syncthreads();

    // Publish the tile's counts, and give each warp its first place for each digit.
    u32 count = 0, in_row = 0;
    if (me < DIGITS) {
        GK_UNROLL
        for (u32 w = 0; w < WARPS; w++) count += shared.places[w][me];
        if (tile) *slot = IN_TILE | count;
    }
    if (tile == 0) {
        const u32 total = me < DIGITS ? p.counts[(u64)row * p.passes * DIGITS + me] : 0;
        in_row = sum_before(total, shared.warp_sums[1]);
    }
    const u32 in_tile = sum_before(count, shared.warp_sums[0]);
    if (me < DIGITS) {
        GK_UNROLL
        for (u32 w = 0, place = in_tile; w < WARPS; w++) {
            const u32 warp_count = shared.places[w][me];
            shared.places[w][me] = place;
            place += warp_count;
        }
    }
    __syncthreads();

    // Sort the tile. Meanwhile the tiles before it publish theirs.
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        places[k] = take_place(shared.places[warp], digits[k]);
        shared.elements[places[k]] = elements[k];
    }
    u32 tags[ITEMS];
    GK_UNROLL
    for (u32 k = 0; TAGGED && k < ITEMS; k++) {
        const bool is_stored = p.tags && is_inside(first + k * 32);
        tags[k] = is_stored ? p.tags[mine + k * 32] : tile * TILE + first + k * 32;
    }
    if (me < DIGITS) {
        if (tile) in_row = look_back(slot);
        *slot = UP_TO_TILE | (in_row + count);
        shared.shifts[me] = in_row - in_tile;
    }
    __syncthreads();

    // Store the runs, and then their tags in the same way.
    u32 targets[ITEMS];
    BITS *const out = start_of_row(p.out, row_start);
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        const u32 place = me + k * THREADS;
        const BITS element = shared.elements[place];
        targets[k] = place + shared.shifts[p.keys.digit(element, p.number)];
        if (is_inside(place) && (!TAGGED || p.out)) out[targets[k]] = element;
    }
    if (!TAGGED) return;
    __syncthreads();
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) shared.tags[places[k]] = tags[k];
    __syncthreads();
    if (p.out)
        store_tags<IS_WHOLE>(start_of_row((u32 *)p.tags_out, row_start), shared, targets, length);
    else
        store_tags<IS_WHOLE>(start_of_row((i64 *)p.tags_out, row_start), shared, targets, length);
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
    sweep(BITS *out, void *tags_out, const BITS *source, const u32 *tags, u32 *slots,
          const u32 *counts, u32 n, u32 tiles, u32 number, u32 passes, u64 step, u64 origin) {
    GK_BEGIN();
    __shared__ Shared shared;
    const Pass p = {out, tags_out, source, tags,   slots, counts + number * DIGITS,
                    n,   tiles,    number, passes, {(BITS)step, (BITS)origin}};
    const u32 row = blockIdx.x / tiles, tile = blockIdx.x % tiles;
    if (n - tile * TILE >= TILE) sweep_tile<true>(shared, p, row, tile);
    else sweep_tile<false>(shared, p, row, tile);
}
