// fp8_quantize: for each block of x, scale = (largest finite magnitude) / LARGEST, and
// values = x / scale rounded to TARGET.
//
// Work:     a team of DOWN x ACROSS threads, powers of two, per block. Each thread keeps
//           HELD_DOWN x HELD_ACROSS runs of RUN neighbours in registers while the team finds the
//           maximum.
// Defines:  those above; SOURCE and THREADS; the casts `widen` and `narrow`.
// Requires: `values` and `scales` are contiguous. If RUN is 8 and not 1, the rows of x are
//           contiguous and aligned to 16 bytes, and RUN divides the widths of x and of a block.
// Keep:     the bits are those of `_quantize_by_ops` in extensions/_quantize.py.
// Cost:     x is read once; bound by memory bandwidth.

#include "cuda/fp8/fp8_round.h"

constexpr u32 TEAM = DOWN * ACROSS, HELD = HELD_DOWN * HELD_ACROSS;

struct Blocks {
    u32 count, down, across;  // in all, and in one matrix
    u32 height, width;        // of one block
};

struct GK_ALIGNED(RUN > 1 ? 16 : sizeof(SOURCE)) Source {
    SOURCE at[RUN];
};

union GK_ALIGNED(RUN) Rounded {
    u8 at[RUN];
#if RUN > 1
    u16 pairs[RUN / 2];
#endif
};

// Returns the team's maximum to each of its threads.
GK_FN f32 team_max(f32 value) {
    if (TEAM > 32) {
        GK_SHARED f32 warps[THREADS / 32];
        GK_UNROLL
        for (u32 distance = 1; distance < 32; distance *= 2)
            value = fmaxf(value, __shfl_xor_sync(~0u, value, distance));
        if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = value;
        GK_BARRIER();
        value = warps[threadIdx.x / TEAM * (TEAM / 32) + threadIdx.x % ((TEAM + 31) / 32)];
    }
    GK_UNROLL
    for (u32 distance = 1; distance < (TEAM > 32 ? TEAM / 32 : TEAM); distance *= 2)
        value = fmaxf(value, __shfl_xor_sync(~0u, value, distance));
    return value;
}

// At least two blocks share a multiprocessor, so that one loads while another rounds.
extern "C" __global__ void __launch_bounds__(THREADS, HELD * RUN <= 32 ? 1024 / THREADS : 1)
    quantize(u8 *values, f32 *scales, const SOURCE *x, i64 batch_stride, i64 row_stride,
             i64 column_stride, i64 rows, i64 columns, Blocks blocks) {
    GK_BEGIN();
    const u32 block = blockIdx.x * (THREADS / TEAM) + threadIdx.x / TEAM;
    const u32 member = threadIdx.x % TEAM;
    const u32 band = block / blocks.across, batch = band / blocks.down;
    const u32 row = member / ACROSS, column = member % ACROSS * RUN;
    const i64 top = (i64)(band - batch * blocks.down) * blocks.height;
    const i64 left = (i64)(block - band * blocks.across) * blocks.width;
    const u32 height = block < blocks.count ? min((i64)blocks.height, rows - top) : 0;
    const u32 width = min((i64)blocks.width, columns - left);
    if (RUN > 1) column_stride = 1;
    x += batch * batch_stride + (top + row) * row_stride + (left + column) * column_stride;
    values += (batch * rows + top + row) * columns + left + column;

    // Whether the thread has a run `i`, and how far below and beside its first one that lies.
    const auto below = [](u32 i) { return i / HELD_ACROSS * DOWN; };
    const auto beside = [](u32 i) { return i % HELD_ACROSS * ACROSS * RUN; };
    const auto has = [=](u32 i) { return row + below(i) < height && column + beside(i) < width; };
    // The rare cases are kept short: they go through the elements in a loop, and read them again.
    const auto read_again = [=](u32 i, u32 j) {
        return widen(x[below(i) * row_stride + (beside(i) + j) * column_stride]);
    };

    Source held[HELD] = {};
    GK_UNROLL
    for (u32 i = 0; i < HELD; ++i)
        if (has(i))
            held[i] = *(const Source *)(x + below(i) * row_stride + beside(i) * column_stride);
    u32 bits = 0;  // as integers, infinity and NaN are larger than any finite magnitude
    GK_UNROLL
    for (u32 i = 0; i < HELD * RUN; ++i)
        bits = max(bits, GK_F32_BITS(widen(held[i / RUN].at[i % RUN])) & 0x7fffffff);
    const bool all_finite = bits < 0x7f800000;
    if (!all_finite) {
        bits = 0;
        GK_NO_UNROLL
        for (u32 at = 0; at < HELD * RUN; ++at) {
            const u32 size = has(at / RUN) ? GK_F32_BITS(fabsf(read_again(at / RUN, at % RUN))) : 0;
            if (size < 0x7f800000) bits = max(bits, size);
        }
    }
    const f32 scale = scale_for(team_max(GK_F32_OF(bits)), LARGEST);
    const f32 reciprocal = 1.0f / scale;
    if (member == 0 && height) scales[block] = scale;

    if (!all_finite || scale < SMALL_DIVISOR) {
        GK_NO_UNROLL
        for (u32 at = 0; at < HELD * RUN; ++at) {
            const u32 i = at / RUN, j = at % RUN;
            if (has(i))
                values[below(i) * columns + beside(i) + j] = narrow(read_again(i, j) / scale);
        }
        return;
    }
    GK_UNROLL
    for (u32 i = 0; i < HELD; ++i) {
        const auto ratio = [&](u32 j) { return quotient(widen(held[i].at[j]), scale, reciprocal); };
        Rounded rounded;
#if RUN > 1 && GK_ARCH >= 890
        GK_UNROLL
        for (u32 j = 0; j < RUN; j += 2)
            ROUND_PAIR(TARGET, rounded.pairs[j / 2], ratio(j), ratio(j + 1));
#else
        GK_UNROLL
        for (u32 j = 0; j < RUN; ++j) rounded.at[j] = narrow(ratio(j));
#endif
        if (has(i)) *(Rounded *)(values + below(i) * columns + beside(i)) = rounded;
    }
}
