// fp8_warp_gemm: what fp8_gemm.h computes, on the tensor cores of every other GPU. Where those do
// not take FP8, the operands come as float16, which holds them exactly.
//
// Work:     a block computes TILE_M x TILE_N of the result, in slices of 128 bytes of K, which pass
//           through a ring of STAGES buffers. A warp owns STRIPS strips of 16 rows. It keeps its
//           slice of `a` in registers, takes 8 columns at a time through the tensor cores, and adds
//           them, scaled, to its float32 totals.
// Defines:  those above and fp8_warp_mma.h's; OUT and the cast `narrow`; SCALE_COLUMNS, if b has a
//           scale per column and not per 128 x 128; EPILOGUE, and with it BIAS, `widen`, `activate`.
// Requires: m, n, k >= 1. K is the contiguous axis of both operands. Their rows, and those of the
//           result, start at multiples of 16 bytes; the latter have room for an even length.
//           TILE_N divides 128, and is 128 if the kernel finds the result's scales.
// Keep:     the tensor cores never sum more than one slice, and one thread adds the slices in order,
//           so the tiling has no effect on the result's bits.
// Cost:     bound by the tensor cores; with few rows, by reading b once.

constexpr u32 MMA_N = TILE_N;
typedef f32 Sums[MMA_N / 2];  // a thread's share of a strip: four for every 8 columns

#include "cuda/fp8/fp8_warp_mma.h"
#include "cuda/fp8/fp8_round.h"
#include "cuda/fp8/fp8_requantize.h"

constexpr u32 SLICE = 128, CHUNK = 16;  // bytes
constexpr u32 SLICES_PER_STEP = sizeof(A_TYPE);  // a step is the 128 of K that a scale covers
constexpr u32 THREADS = TILE_M / (16 * STRIPS) * 32;
constexpr u32 A_BYTES = TILE_M * SLICE, STAGE_BYTES = A_BYTES + MMA_N * SLICE;

static_assert(STAGES >= 2, "one stage fills while another is read");
static_assert(TILE_N == 128 || !EPILOGUE || sizeof(OUT) > 1, "a tile is what one scale covers");

struct Problem {
    // Strides of the scales, in elements: of the batch, of a row of a or a block or column of b,
    // and of a step.
    i64 a_scale_batch, a_scale_row, a_scale_step;
    i64 b_scale_batch, b_scale_column, b_scale_step;
    i64 bias_stride;
    i64 a_batch, a_row, b_batch, b_column, out_batch, out_row;  // strides, in bytes
    u32 m, n, k_bytes;
    u32 tiles_m, tiles_n;
    u32 band;  // rows of tiles that are walked together, to share them in L2
};

struct Corner {
    u32 batch, row, column;

    __device__ Corner(const Problem &p, u32 tile) {
        batch = tile / (p.tiles_m * p.tiles_n);
        tile -= batch * p.tiles_m * p.tiles_n;
        const u32 top = tile / (p.band * p.tiles_n) * p.band, height = min(p.band, p.tiles_m - top);
        tile -= top * p.tiles_n;
        row = (top + tile % height) * TILE_M, column = tile / height * MMA_N;
    }
};

// Where a chunk of a row lies in a stage. The same chunks of 8 rows fall in different banks.
GK_FN u32 place_of(u32 row, u32 chunk) { return row * SLICE + (chunk ^ row % 8) * CHUNK; }

// Starts to copy a slice of ROWS rows. What lies beyond the operand's edges becomes zero.
template <u32 ROWS>
GK_FN void copy_slice(u32 address, const u8 *source, i64 pitch, u32 rows_left, i32 bytes_left) {
    constexpr u32 CHUNKS = SLICE / CHUNK, ROWS_AT_ONCE = THREADS / CHUNKS;
    const u32 row = threadIdx.x / CHUNKS, chunk = threadIdx.x % CHUNKS;
    const u32 length = min(max(bytes_left - (i32)(chunk * CHUNK), 0), (i32)CHUNK);
    address += place_of(row, chunk), source += row * pitch + chunk * CHUNK;
    // Or the compiler keeps the address of every row in registers, from slice to slice.
    asm volatile("" : "+l"(source), "+l"(pitch));
    GK_UNROLL
    for (u32 below = 0; below < ROWS; below += ROWS_AT_ONCE, source += ROWS_AT_ONCE * pitch)
        copy_chunk(address + below * SLICE, source, row + below < rows_left ? length : 0);
}

// The first of a warp's rows in the tile.
GK_FN u32 warp_row() { return threadIdx.x / 32 * 16 * STRIPS; }

// The row in the tile of a thread's upper (0) or lower (1) sums in a strip.
GK_FN u32 row_of(u32 strip, u32 half) {
    return warp_row() + strip * 16 + half * 8 + threadIdx.x % 32 / 4;
}

// The column in the tile of sum `i` of a thread.
GK_FN u32 column_of(u32 i) { return i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2; }

GK_FN void multiply_slice(Sums (&totals)[STRIPS], u32 stage, const RowScales<STRIPS> &scales) {
    const u32 lane = threadIdx.x % 32;
    u32 a[STRIPS][4][4];
    GK_UNROLL
    for (u32 i = 0; i < 4 * STRIPS; ++i) {
        const u32 strip = i / 4, piece = i % 4, row = warp_row() + lane % 16;
        const u32 place = strip * 16 * SLICE + place_of(row, 2 * piece + lane / 16);
        load_squares(a[strip][piece], stage + place);
    }
    GK_UNROLL
    for (u32 column = 0; column < MMA_N; column += 8) {
        u32 b[2][4];
        GK_UNROLL
        for (u32 half = 0; half < 2; ++half) {
            const u32 place = column * SLICE + place_of(lane % 8, 4 * half + lane / 8);
            load_squares(b[half], stage + A_BYTES + place);
        }
        GK_UNROLL
        for (u32 strip = 0; strip < STRIPS; ++strip) {
            f32 sums[4] = {}, *total = &totals[strip][column / 2];
            GK_UNROLL
            for (u32 piece = 0; piece < 4; ++piece)
                mma(sums, a[strip][piece], &b[piece / 2][piece % 2 * 2]);
            GK_UNROLL
            for (u32 i = 0; i < 4; ++i) total[i] = fmaf(sums[i], scales.at[strip][i / 2], total[i]);
        }
    }
}

// A thread's scales for one step, not yet multiplied, so that nothing waits for their loads.
struct StepScales {
    RowScales<STRIPS> rows;
    f32 block;

    __device__ void read(const Problem &p, Corner corner, const f32 *a, const f32 *b, u32 step) {
        GK_UNROLL
        for (u32 i = 0; i < 2 * STRIPS; ++i) {
            const u32 row = min(corner.row + row_of(i / 2, i % 2), p.m - 1);
            rows.at[i / 2][i % 2] = a ? __ldg(a + row * p.a_scale_row + step * p.a_scale_step) : 1.0f;
        }
        const i64 at = corner.column / 128 * p.b_scale_column + step * p.b_scale_step;
        block = b && !SCALE_COLUMNS ? __ldg(b + at) : 1.0f;
    }
    __device__ RowScales<STRIPS> products() const {
        RowScales<STRIPS> scales;
        GK_UNROLL
        for (u32 i = 0; i < 2 * STRIPS; ++i) scales.at[i / 2][i % 2] = rows.at[i / 2][i % 2] * block;
        return scales;
    }
};

// Sets each total to `combine(total, load(its column))`, and those beyond the edge to zero.
template <class Load, class Combine>
GK_FN void combine_by_column(Sums (&totals)[STRIPS], const Problem &p, Corner corner, Load load,
                             Combine combine) {
    GK_UNROLL
    for (u32 i = 0; i < MMA_N / 2; ++i) {
        const u32 column = corner.column + column_of(i);
        const f32 value = load(min(column, p.n - 1));
        GK_UNROLL
        for (u32 strip = 0; strip < STRIPS; ++strip)
            totals[strip][i] = column < p.n ? combine(totals[strip][i], value) : 0.0f;
    }
}

// Divides the totals for an FP8 result: by scales that a layer finds and stores, or by the given one.
GK_FN void scale_result(Sums (&totals)[STRIPS], const Problem &p, Corner corner, f32 *scales) {
    if (EPILOGUE) {
        const RowScales<STRIPS> found = requantize(totals);
        GK_UNROLL
        for (u32 i = 0; i < 2 * STRIPS; ++i) {
            const u32 row = corner.row + row_of(i / 2, i % 2);
            const u64 at = ((u64)corner.batch * p.m + row) * p.tiles_n + corner.column / MMA_N;
            if (threadIdx.x % 4 == 0 && row < p.m) scales[at] = found.at[i / 2][i % 2];
        }
    } else if (scales) {
        const Divisor divisor(*scales);
        GK_UNROLL
        for (u32 i = 0; i < STRIPS * MMA_N / 2; ++i) {
            f32 &total = totals[i / (MMA_N / 2)][i % (MMA_N / 2)];
            total = divisor.divide(total);
        }
    }
}

GK_FN void store_tile(const Sums (&totals)[STRIPS], const Problem &p, Corner corner, u8 *out) {
    struct GK_ALIGNED(2 * sizeof(OUT)) Pair { OUT left, right; };
    GK_UNROLL
    for (u32 line = 0; line < 2 * STRIPS; ++line) {
        const u32 strip = line / 2, half = line % 2, row = corner.row + row_of(strip, half);
        if (row >= p.m) continue;
        OUT *target = (OUT *)(out + corner.batch * p.out_batch + row * p.out_row) + corner.column;
        GK_UNROLL
        for (u32 i = 2 * half; i < MMA_N / 2; i += 4) {
            const Pair pair = {narrow(totals[strip][i]), narrow(totals[strip][i + 1])};
            if (corner.column + column_of(i) < p.n) *(Pair *)(target + column_of(i)) = pair;
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    fp8_warp_gemm(const __grid_constant__ Problem p, const u8 *a, const u8 *b, u8 *out,
                  const f32 *a_scales, const f32 *b_scales, f32 *out_scales, const void *bias) {
    GK_BEGIN();
    extern __shared__ GK_ALIGNED(128) u8 memory[];
    const u32 ring = (u32)__cvta_generic_to_shared(memory);
    const Corner corner(p, blockIdx.x);
    const u32 slices = (p.k_bytes + SLICE - 1) / SLICE;
    a += corner.batch * p.a_batch + corner.row * p.a_row;
    b += corner.batch * p.b_batch + corner.column * p.b_column;
    if (a_scales) a_scales += corner.batch * p.a_scale_batch;
    if (b_scales) b_scales += corner.batch * p.b_scale_batch;

    const auto fill_stage = [&](u32 slice) {
        const u32 stage = ring + slice % STAGES * STAGE_BYTES, start = slice * SLICE;
        if (slice < slices) {
            const i32 left = p.k_bytes - start;
            copy_slice<TILE_M>(stage, a + start, p.a_row, p.m - corner.row, left);
            copy_slice<MMA_N>(stage + A_BYTES, b + start, p.b_column, p.n - corner.column, left);
        }
        commit_copies();
    };

    // Multiply. The barrier tells that this slice has come, and that the one before is done with.
    Sums totals[STRIPS] = {};
    StepScales next;
    next.read(p, corner, a_scales, b_scales, 0);
    GK_NO_UNROLL
    for (u32 slice = 0; slice < STAGES - 1; ++slice) fill_stage(slice);
    GK_NO_UNROLL
    for (u32 slice = 0; slice < slices; ++slice) {
        wait_for_copies<STAGES - 2>();
        __syncthreads();
        fill_stage(slice + STAGES - 1);
        const RowScales<STRIPS> scales = next.products();
        next.read(p, corner, a_scales, b_scales, min(slice + 1, slices - 1) / SLICES_PER_STEP);
        multiply_slice(totals, ring + slice % STAGES * STAGE_BYTES, scales);
    }

    // Finish.
    if (SCALE_COLUMNS)
        combine_by_column(
            totals, p, corner,
            [&](u32 column) { return __ldg(b_scales + column * p.b_scale_column); },
            [](f32 total, f32 scale) { return total * scale; });
#if EPILOGUE
    combine_by_column(
        totals, p, corner,
        [&](u32 column) { return widen(((const BIAS *)bias)[column * p.bias_stride]); },
        [](f32 total, f32 shift) { return activate(total + shift); });
#endif
    if (sizeof(OUT) == 1) scale_result(totals, p, corner, out_scales);
    store_tile(totals, p, corner, out);
}
