// fp8_gemm: out[z] = (a[z] * its scales) (b[z] * its scales) for FP8 operands, on sm_90a.
// An FP8 result is divided by one scale. With EPILOGUE the result is activate(that product + bias),
// and if it is FP8, the kernel finds and stores a scale for each 128 columns of a row.
//
// Work:     persistent. Clusters of CLUSTER_M x CLUSTER_N blocks take tiles in turn, and a block
//           computes TILE_M x TILE_N of one in steps of 128 of K. A ring of STAGES buffers links
//           three roles. One thread fills it by TMA, sharing its loads with the cluster. Each
//           multiplying warpgroup owns 64 rows: in a step it takes a part of MMA_N columns at a
//           time through the tensor cores, and adds it, scaled, to its float32 totals. A last thread
//           stores the result by TMA while the next tile starts. Its last OUTLET_SLABS wait in an
//           outlet of their own, and the others in the next stages of the ring.
// Defines:  those above and fp8_mma.h's; OUT, the result's type; SCALE_COLUMNS, if b has a scale
//           per column and not per 128 x 128; GROUP, the greatest common divisor of TILE_N and 128;
//           THREADS, SHARED_BYTES; EPILOGUE, and with it BIAS, the cast `widen` and the op `activate`.
// Requires: m, n, k >= 1. K is the contiguous axis of both operands. The boxes of the maps are
//           128 x (TILE_M / CLUSTER_N) for a (fewer rows if they cover m and CLUSTER_N is 1),
//           128 x (TILE_N / CLUSTER_M) for b, and SLAB_ROW bytes x TILE_M for out, each with the
//           swizzle of its width. GROUP divides `last_column`. activate(0) is 0.
// Keep:     the tensor cores add with about 14 bits, so they never sum more than one step. Steps
//           are added in order by one thread, so the tiling has no effect on the result's bits.
// Cost:     bound by the tensor cores, and so by power; with few rows, by reading b once.

#include "cuda/hopper.h"
#include "cuda/fp8/fp8_mma.h"
#include "cuda/fp8/fp8_round.h"
#include "cuda/fp8/fp8_requantize.h"

constexpr u32 STEP = 128;
constexpr u32 CLUSTER = CLUSTER_M * CLUSTER_N;
constexpr u32 PARTS = TILE_N / MMA_N;
constexpr u32 GROUPS = TILE_N / GROUP;  // of columns that lie in one block of b
constexpr u32 MATH_WARPS = TILE_M / 16;
constexpr u32 A_BYTES = TILE_M * STEP, B_BYTES = TILE_N * STEP, STAGE_BYTES = A_BYTES + B_BYTES;

// A slab is what one store takes, and a pass is the slabs that go out through one stage.
constexpr u32 ROW_BYTES = TILE_N * sizeof(OUT);
constexpr u32 SLAB_ROW = ROW_BYTES % 128 ? ROW_BYTES & -ROW_BYTES : 128;
constexpr u32 SLAB_BYTES = TILE_M * SLAB_ROW;
constexpr u32 SLAB_COLUMNS = SLAB_ROW / sizeof(OUT), SLABS = TILE_N / SLAB_COLUMNS;
constexpr u32 RING_SLABS = SLABS - OUTLET_SLABS, STAGE_SLABS = STAGE_BYTES / SLAB_BYTES;
constexpr u32 PASSES = (RING_SLABS + STAGE_SLABS - 1) / STAGE_SLABS;
constexpr u32 RING_COLUMNS = RING_SLABS * SLAB_COLUMNS, PASS_COLUMNS = STAGE_SLABS * SLAB_COLUMNS;

constexpr u32 RUN = 4;  // steps whose scales are loaded together, one by each lane of a quad
// A lone warpgroup has no other to keep the tensor cores busy while it waits and adds.
constexpr bool OVERLAPS_STEPS = TILE_M == 64 && PARTS == 1;

// Shared memory: the stages and the outlet, then barriers. A stage's three tell that it is full of
// operands, that it is empty, and that it holds a pass. The outlet's two: that it is full or empty.
constexpr u32 OUTLET_AT = STAGES * STAGE_BYTES, FULL_AT = OUTLET_AT + OUTLET_SLABS * SLAB_BYTES;
constexpr u32 EMPTY_AT = FULL_AT + STAGES * 8, PASS_AT = EMPTY_AT + STAGES * 8;
constexpr u32 OUTLET_FULL_AT = PASS_AT + STAGES * 8, OUTLET_EMPTY_AT = OUTLET_FULL_AT + 8;

static_assert(SHARED_BYTES == OUTLET_EMPTY_AT + 8, "the launcher counts shared memory wrongly");
static_assert(TILE_M == 64 || TILE_M == 128, "one or two warpgroups multiply");
static_assert(TILE_N % MMA_N == 0 && MMA_N % 8 == 0, "a tile is made of whole parts");
static_assert(GROUPS <= 8, "each group has a quad of lanes that loads its scales");

struct Problem {
    // Strides in elements, of the batch, of a row of a or a block or column of b, and of a step.
    i64 a_scale_batch, a_scale_row, a_scale_step;
    i64 b_scale_batch, b_scale_column, b_scale_step;
    i64 bias_stride;
    u32 m, n, steps;
    u32 last_row, last_column;    // the furthest that a tile starts
    u32 tiles_m, tiles_n, tiles;  // a cluster's tiles: down, across, and in the whole batch
    u32 band;                     // rows of tiles that are walked together, to share them in L2
    u32 a_batched, b_batched;     // 0 if one matrix serves the whole batch, else 1
    u32 stage_bytes;              // what the boxes of one step deliver to a block
    u32 streams_b;                // 1 if b is loaded just once, and outgrows the L2 cache
};

__device__ const f32 absent_scale = 1.0f;

GK_FN u32 rank_m() { return blockIdx.x % CLUSTER_M; }
GK_FN u32 rank_n() { return blockIdx.x % CLUSTER / CLUSTER_M; }

// This block's corner of a cluster's tile. TMA is slow to fill in rows beyond an edge, so the last
// tiles move back, and store some results a second time with the same bits.
struct Corner {
    u32 batch, row, column;

    __device__ Corner(const Problem &p, u32 tile) {
        batch = tile / (p.tiles_m * p.tiles_n);
        tile -= batch * p.tiles_m * p.tiles_n;
        const u32 top = tile / (p.band * p.tiles_n) * p.band, height = min(p.band, p.tiles_m - top);
        tile -= top * p.tiles_n;
        row = min(((top + tile % height) * CLUSTER_M + rank_m()) * TILE_M, p.last_row);
        column = min((tile / height * CLUSTER_N + rank_n()) * TILE_N, p.last_column);
    }
};

// One thread. It starts b on its way while the kernel before this one ends.
GK_FN void prefetch_first_stages(const Problem &p, const TensorMap &b) {
    const Corner corner(p, blockIdx.x / CLUSTER);
    GK_NO_UNROLL
    for (u32 step = 0; step < min(p.steps, STAGES); step += 2)  // the cache fetches 256 bytes of a row
        prefetch_box(b, step * STEP, corner.column, corner.batch * p.b_batched);
}

#define FOR_EACH_TILE(tile, p) \
    for (u32 tile = blockIdx.x / CLUSTER; tile < p.tiles; tile += gridDim.x / CLUSTER)

// A position in the rings. Every role passes through the same positions: one for each step of a
// tile, then one for each pass.
struct Cursor {
    u32 shared, stage = 0, parity = 0, outlet_parity = 0;

    __device__ void advance() {
        if (++stage == STAGES) stage = 0, parity ^= 1;
    }
    __device__ u32 data() const { return shared + stage * STAGE_BYTES; }
    __device__ u32 full() const { return shared + FULL_AT + stage * 8; }
    __device__ u32 empty() const { return shared + EMPTY_AT + stage * 8; }
    __device__ u32 pass() const { return shared + PASS_AT + stage * 8; }
};

// One thread. The blocks that need the same operand each load a slice of it for all of them.
GK_FN void feed_operands(Cursor at, const Problem &p, const TensorMap &a, const TensorMap &b) {
    u16 same_rows = 0;
    for (u32 j = 0; j < CLUSTER_N; ++j) same_rows |= 1 << (j * CLUSTER_M + rank_m());
    const u16 same_columns = ((1 << CLUSTER_M) - 1) << (rank_n() * CLUSTER_M);
    const u32 a_slice = rank_n() * (TILE_M / CLUSTER_N), b_slice = rank_m() * (TILE_N / CLUSTER_M);
    const u64 b_eviction = p.streams_b ? EVICT_FIRST : EVICT_NORMAL;
    FOR_EACH_TILE(tile, p) {
        const Corner corner(p, tile);
        GK_NO_UNROLL
        for (u32 step = 0; step < p.steps; ++step, at.advance()) {
            barrier_wait(at.empty(), at.parity ^ 1);
            barrier_expect(at.full(), p.stage_bytes);
            load_box<(CLUSTER_M > 1)>(at.data() + A_BYTES + b_slice * STEP, b, at.full(),
                                      step * STEP, corner.column + b_slice,
                                      corner.batch * p.b_batched, same_columns, b_eviction);
            load_box<(CLUSTER_N > 1)>(at.data() + a_slice * STEP, a, at.full(), step * STEP,
                                      corner.row + a_slice, corner.batch * p.a_batched, same_rows,
                                      EVICT_NORMAL);
        }
        GK_NO_UNROLL
        for (u32 pass = 0; pass < PASSES; ++pass, at.advance()) {  // these stages go on unfilled
            barrier_wait(at.empty(), at.parity ^ 1);
            barrier_arrive(at.full());
        }
    }
    // A tile's last step waits for the position after it.
    barrier_wait(at.empty(), at.parity ^ 1);
    barrier_arrive(at.full());
    // The block must outlive the arrivals that the others send it, or they fault.
    for (u32 stage = 0; CLUSTER > 1 && stage < STAGES; ++stage, at.advance())
        barrier_wait(at.empty(), at.parity ^ 1);
}

// Sends the columns of a tile from `first` to `end`, which lie at `source`, to the result.
GK_FN void store_columns(const TensorMap &out, Corner corner, u32 source, u32 first, u32 end) {
    for (u32 j = first; j < end; j += SLAB_COLUMNS, source += SLAB_BYTES)
        store_box(out, source, corner.column + j, corner.row, corner.batch);
    wait_for_stores();
}

// One thread. It stores each pass, and empties its stage in the name of every warp; then the outlet.
GK_FN void drain_results(Cursor at, const Problem &p, const TensorMap &out) {
    u32 parities = 0;  // a bit per stage
    FOR_EACH_TILE(tile, p) {
        const Corner corner(p, tile);
        at.stage = (at.stage + p.steps) % STAGES;
        GK_NO_UNROLL
        for (u32 first = 0; first < RING_COLUMNS; first += PASS_COLUMNS, at.advance()) {
            barrier_wait<true>(at.pass(), parities >> at.stage & 1);
            parities ^= 1 << at.stage;
            store_columns(out, corner, at.data(), first, min(first + PASS_COLUMNS, RING_COLUMNS));
            if (CLUSTER == 1) barrier_arrive(at.empty(), MATH_WARPS);
            for (u32 rank = 0; CLUSTER > 1 && rank < CLUSTER; ++rank)
                barrier_arrive_at(at.empty(), rank, MATH_WARPS);
        }
        if (OUTLET_SLABS) {
            barrier_wait<true>(at.shared + OUTLET_FULL_AT, at.outlet_parity);
            at.outlet_parity ^= 1;
            store_columns(out, corner, at.shared + OUTLET_AT, RING_COLUMNS, TILE_N);
            barrier_arrive(at.shared + OUTLET_EMPTY_AT);
        }
    }
}

// A thread's scales for one step of a run: those of its two rows, and that of one group of b.
struct Scales {
    f32 upper, lower, group;
};

// Reads a tile's scales a run ahead of their use. Beyond the edges it repeats the last ones.
struct ScaleReader {
    const f32 *upper, *lower, *group;
    Scales next;

    __device__ void start(const Problem &p, Corner corner, u32 warp, const f32 *a, const f32 *b) {
        const u32 quad = threadIdx.x % 32 / 4, step = threadIdx.x % 4;
        const u32 row = corner.row + warp * 16 + quad;
        const u32 column = min(corner.column + quad % GROUPS * GROUP, p.n - 1);
        a += corner.batch * p.a_scale_batch + step * p.a_scale_step;
        upper = a + min(row, p.m - 1) * p.a_scale_row;
        lower = a + min(row + 8, p.m - 1) * p.a_scale_row;
        group = b + corner.batch * p.b_scale_batch + column / 128 * p.b_scale_column +
                step * p.b_scale_step;
        read(p, p.steps);
    }
    __device__ void read(const Problem &p, i32 steps_left) {
        if ((i32)threadIdx.x % 4 < steps_left) {
            next.upper = load_constant(upper), next.lower = load_constant(lower);
            if (!SCALE_COLUMNS) next.group = load_constant(group);
        }
        upper += RUN * p.a_scale_step, lower += RUN * p.a_scale_step;
        group += RUN * p.b_scale_step;
    }
};

// Starts the tensor cores on one part of the step at `at`, whose stage is full.
GK_FN void start_part(Sums &sums, const Cursor &at, u32 warp, u32 part) {
    const u32 stage = mma_position(at.shared) + at.stage * (STAGE_BYTES / 16);
    mma_begin(sums);
    GK_UNROLL
    for (u32 k = 0; k < STEP; k += 32)
        mma(sums, stage + (warp / 4 * 64 * STEP + k) / 16,
            stage + (A_BYTES + part * MMA_N * STEP + k) / 16, k > 0);
    mma_commit();
}

// What a thread multiplies the sums of one part by.
struct Factors {
    f32 at[GROUPS][2];

    __device__ Factors(Scales run, u32 step, u32 part) {
        const f32 upper = __shfl_sync(~0u, run.upper, step, RUN);
        const f32 lower = __shfl_sync(~0u, run.lower, step, RUN);
        GK_UNROLL
        for (u32 group = part * MMA_N / GROUP; group * GROUP < (part + 1) * MMA_N; ++group) {
            const f32 scale = SCALE_COLUMNS ? 1.0f : __shfl_sync(~0u, run.group, group * RUN + step);
            at[group][0] = upper * scale, at[group][1] = lower * scale;
        }
    }
    __device__ void add(Sums &totals, const Sums &sums, u32 part) const {
        GK_UNROLL
        for (u32 i = 0; i < MMA_N / 2; ++i)
            totals[i] = fmaf(sums[i], at[(part * MMA_N + i / 4 * 8) / GROUP][i / 2 % 2], totals[i]);
    }
};

// Hands a stage back to every block that writes to it.
GK_FN void release(u32 empty) {
    const u32 lane = threadIdx.x % 32;
    __syncwarp();
    if (CLUSTER > 1 && lane < CLUSTER) barrier_arrive_at(empty, lane);
    if (CLUSTER == 1 && lane == 0) barrier_arrive(empty);
}

// Adds a step to a warp's totals, and waits for the next stage while the tensor cores are busy.
GK_FN void multiply_step(Sums (&totals)[PARTS], Sums &sums, Cursor &at, u32 warp, Scales run,
                         u32 step) {
    const u32 empty = at.empty();
    GK_UNROLL
    for (u32 part = 0; part < PARTS; ++part) {
        start_part(sums, at, warp, part);
        const Factors factors(run, step, part);
        if (part == PARTS - 1) {
            at.advance();
            barrier_wait(at.full(), at.parity);
        }
        mma_wait<0>(sums);
        if (part == PARTS - 1) release(empty);
        factors.add(totals[part], sums, part);
    }
}

// Adds a whole run of steps. Each starts before the one before it has ended.
GK_FN void multiply_run(Sums &totals, Cursor &at, u32 warp, Scales run) {
    Sums sums[2];
    start_part(sums[0], at, warp, 0);
    GK_UNROLL
    for (u32 step = 0; step < RUN; ++step) {
        const u32 empty = at.empty();
        at.advance();
        barrier_wait(at.full(), at.parity);
        if (step + 1 < RUN) start_part(sums[(step + 1) % 2], at, warp, 0);
        const Factors factors(run, step, 0);
        if (step + 1 < RUN)
            mma_wait<1>(sums[step % 2]);
        else
            mma_wait<0>(sums[step % 2]);
        release(empty);
        factors.add(totals, sums[step % 2], 0);
    }
}

// Sets each total to `combine(total, load(its column))`. One lane loads for each column.
template <class Load, class Combine>
GK_FN void combine_by_column(Sums (&totals)[PARTS], Corner corner, Load load, Combine combine) {
    const u32 lane = threadIdx.x % 32;
    f32 held[(TILE_N + 31) / 32];
    GK_UNROLL
    for (u32 j = 0; j < TILE_N; j += 32) held[j / 32] = load(corner.column + j + lane);
    GK_UNROLL
    for (u32 i = 0; i < TILE_N / 4; ++i) {
        const u32 j = i / 2 * 8 + i % 2;
        const f32 value = __shfl_sync(~0u, held[j / 32], j % 32 + lane % 4 * 2);
        f32 *four = &totals[j / MMA_N][j % MMA_N / 8 * 4];
        four[i % 2] = combine(four[i % 2], value);
        four[2 + i % 2] = combine(four[2 + i % 2], value);
    }
}

GK_FN void scale_columns(Sums (&totals)[PARTS], const Problem &p, Corner corner,
                         const f32 *scales) {
    scales += corner.batch * p.b_scale_batch;
    combine_by_column(
        totals, corner,
        [&](u32 column) { return load_constant(scales + min(column, p.n - 1) * p.b_scale_column); },
        [](f32 total, f32 scale) { return total * scale; });
}

#if EPILOGUE
// Adds the bias and applies the activation. Columns beyond the edge stay zero, and so leave the
// scales of an FP8 result alone.
GK_FN void finish_layer(Sums (&totals)[PARTS], const Problem &p, Corner corner, u32 warp,
                        const BIAS *bias, f32 *out_scales) {
    combine_by_column(
        totals, corner,
        [&](u32 column) { return column < p.n ? widen(bias[column * p.bias_stride]) : 0.0f; },
        [](f32 total, f32 shift) { return activate(total + shift); });
    if constexpr (sizeof(OUT) == 1) {
        static_assert(sizeof(OUT) > 1 || MMA_N == 128, "a part is what one scale covers");
        const RowScales<PARTS> scales = requantize(totals);
        const u32 lane = threadIdx.x % 32, blocks = (p.n + 127) / 128;
        GK_UNROLL
        for (u32 i = 0; i < 2 * PARTS; ++i) {
            const u32 row = corner.row + warp * 16 + lane / 4 + i % 2 * 8;
            const u32 block = corner.column / 128 + i / 2;
            const u64 at = ((u64)corner.batch * p.m + row) * blocks + block;
            if (lane % 4 == 0 && row < p.m && block < blocks)
                out_scales[at] = scales.at[i / 2][i % 2];
        }
    }
}
#endif

// Rounds two neighbours of a row to OUT, of 1 or 4 bytes, and writes them to shared memory.
GK_FN void stage_pair(u32 address, f32 x, f32 y, const Divisor &divisor) {
    if constexpr (sizeof(OUT) == 4)
        asm volatile("st.shared.v2.f32 [%0], {%1, %2};" ::"r"(address), "f"(x), "f"(y) : "memory");
    else {
        if (!EPILOGUE) x = divisor.divide(x), y = divisor.divide(y);
        u16 pair;
        ROUND_PAIR(e4m3, pair, x, y);
        asm volatile("st.shared.b16 [%0], %1;" ::"r"(address), "h"(pair) : "memory");
    }
}

// Writes a warp's 16 rows of the columns from `first` to `end` to `target`, and arrives at `done`.
GK_FN void stage_columns(Sums (&totals)[PARTS], u32 target, u32 first, u32 end, u32 done, u32 warp,
                         const Divisor &divisor) {
    // For `stmatrix` a lane names the start of a row, and otherwise the place of its own pair.
    const u32 lane = threadIdx.x % 32;
    const u32 row = (warp * 16 + (sizeof(OUT) == 2 ? lane % 16 : lane / 4)) * SLAB_ROW;
    const u32 in_row = sizeof(OUT) == 2 ? 0 : lane % 4 * 2 * sizeof(OUT);
    const u32 mine = row + (in_row ^ row / 128 * 16 % SLAB_ROW);
    GK_UNROLL
    for (u32 j = first; j < end; j += 8) {
        const f32 *four = &totals[j / MMA_N][j % MMA_N / 2];
        const u32 address = target + (j - first) / SLAB_COLUMNS * SLAB_BYTES +
                            (mine ^ j % SLAB_COLUMNS * (u32)sizeof(OUT));
        if constexpr (sizeof(OUT) == 2) {
            asm volatile("{ .reg .b32 upper, lower;\n"
                         "cvt.rn." MMA_TEXT(OUT) "x2.f32 upper, %2, %1;\n"
                         "cvt.rn." MMA_TEXT(OUT) "x2.f32 lower, %4, %3;\n"
                         "stmatrix.sync.aligned.x2.m8n8.shared.b16 [%0], {upper, lower}; }"
                         ::"r"(address), "f"(four[0]), "f"(four[1]), "f"(four[2]), "f"(four[3])
                         : "memory");
        } else {
            stage_pair(address, four[0], four[1], divisor);
            stage_pair(address + 8 * SLAB_ROW, four[2], four[3], divisor);
        }
    }
    fence_for_copies();
    __syncwarp();
    if (lane == 0) barrier_arrive(done);
}

// Writes a warp's 16 rows of each pass, and of the outlet.
GK_FN void stage_rows(Sums (&totals)[PARTS], Cursor &at, u32 warp, const Divisor &divisor) {
    GK_UNROLL
    for (u32 first = 0; first < RING_COLUMNS; first += PASS_COLUMNS, at.advance()) {
        barrier_wait(at.full(), at.parity);
        const u32 end = min(first + PASS_COLUMNS, RING_COLUMNS);
        stage_columns(totals, at.data(), first, end, at.pass(), warp, divisor);
    }
    if (OUTLET_SLABS) {
        at.outlet_parity ^= 1;
        barrier_wait(at.shared + OUTLET_EMPTY_AT, at.outlet_parity);
        const u32 full = at.shared + OUTLET_FULL_AT;
        stage_columns(totals, at.shared + OUTLET_AT, RING_COLUMNS, TILE_N, full, warp, divisor);
    }
}

GK_FN void multiply_tiles(Cursor at, const Problem &p, u32 warp, const f32 *a_scales,
                          const f32 *b_scales, f32 *out_scales, const void *bias) {
    ScaleReader reader = {};
    reader.start(p, Corner(p, blockIdx.x / CLUSTER), warp, a_scales, b_scales);
    FOR_EACH_TILE(tile, p) {
        Sums totals[PARTS] = {}, sums;
        barrier_wait(at.full(), at.parity);
        i32 left = p.steps;
        __builtin_assume(left > 0);
        GK_NO_UNROLL
        for (; OVERLAPS_STEPS && left >= RUN; left -= RUN) {
            const Scales run = reader.next;
            reader.read(p, left - RUN);
            multiply_run(totals[0], at, warp, run);
        }
        GK_NO_UNROLL
        while (left) {
            const Scales run = reader.next;
            reader.read(p, left - RUN);
            GK_UNROLL
            for (u32 step = 0; step < RUN; ++step) {
                multiply_step(totals, sums, at, warp, run, step);
                if (!--left) break;
            }
        }
        if (SCALE_COLUMNS) scale_columns(totals, p, Corner(p, tile), b_scales);
        if (const u32 next = tile + gridDim.x / CLUSTER; next < p.tiles)
            reader.start(p, Corner(p, next), warp, a_scales, b_scales);
#if EPILOGUE
        finish_layer(totals, p, Corner(p, tile), warp, (const BIAS *)bias, out_scales);
#endif
        const bool has_divisor = sizeof(OUT) == 1 && !EPILOGUE && out_scales;
        stage_rows(totals, at, warp, Divisor(has_divisor ? *out_scales : 1.0f));
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, TILE_M == 64 ? 2 : 1)
#if CLUSTER_M * CLUSTER_N > 1
    __cluster_dims__(CLUSTER, 1, 1)
#endif
    fp8_gemm(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b,
             const __grid_constant__ TensorMap out, const __grid_constant__ Problem p,
             const f32 *a_scales, const f32 *b_scales, f32 *out_scales, const void *bias,
             const void *, const void *, const void *) {  // a, b and out, for `explain` to count
    extern __shared__ GK_ALIGNED(1024) u8 memory[];
    // A shuffle tells the compiler that a warp agrees on a value, and keeps it from computing the
    // value anew in every step.
    Cursor at{__shfl_sync(~0u, (u32)__cvta_generic_to_shared(memory), 0)};
    const u32 warp = __shfl_sync(~0u, threadIdx.x / 32, 0);

    if (threadIdx.x < STAGES) {
        const Cursor mine{at.shared, threadIdx.x};
        barrier_init(mine.full(), 1);
        barrier_init(mine.empty(), CLUSTER * MATH_WARPS);
        barrier_init(mine.pass(), MATH_WARPS);
        if (threadIdx.x == 0) {
            barrier_init(at.shared + OUTLET_FULL_AT, MATH_WARPS);
            barrier_init(at.shared + OUTLET_EMPTY_AT, 1);
        }
        asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
        fence_for_copies();
    }
    if (threadIdx.x == 32) prefetch_map(a), prefetch_map(b), prefetch_map(out);
    __syncthreads();
    if (CLUSTER > 1) cluster_sync();
    if (TILE_M == 128 && threadIdx.x == 32 && p.streams_b) prefetch_first_stages(p, b);
    GK_BEGIN();  // nothing above has read or written device memory
    asm volatile("griddepcontrol.launch_dependents;");  // the next kernel may set itself up too

    constexpr bool SHIFTS_REGISTERS = TILE_M == 128 && TILE_N > 128;
    if (warp >= MATH_WARPS) {
        if (SHIFTS_REGISTERS) asm volatile("setmaxnreg.dec.sync.aligned.u32 24;");
        if (warp == MATH_WARPS && is_elected()) feed_operands(at, p, a, b);
        if (warp == MATH_WARPS + 1 && is_elected()) drain_results(at, p, out);
    } else {
        if (SHIFTS_REGISTERS) asm volatile("setmaxnreg.inc.sync.aligned.u32 240;");
        multiply_tiles(at, p, warp, a_scales ? a_scales : &absent_scale,
                       b_scales ? b_scales : &absent_scale, out_scales, bias);
    }
}
