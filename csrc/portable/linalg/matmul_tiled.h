// matmul_tiled: the product of matmul.h, for matrices that repay staging in group memory.
//
// Work:     a group takes one tile of one matrix and one span of l. Its threads form a box: a thread
//           holds EACH x EACH sums, and the layers of the box share out the span.
// Requires: CAPACITY >= GK_THREADS, and EACH is 4 or 8. A nonzero SIDE_BITS fixes the box as a
//           square of one layer, and the depth as 2^DEPTH_BITS; the threads then divide a stage.
// Keep:     the order of a sum follows from the extents and the device alone. No atomics.
// Cost:     a tile reads its operands once.

#include "portable/linalg/matmul.h"

#if SIDE_BITS
#define FIXED_LOOP GK_UNROLL
#else
#define FIXED_LOOP
#endif

// Copies 2^width_bits lines of 2^depth_bits elements, with zeros beyond `lines` and `length`.
// Neighbouring threads follow the smaller stride.
GK_FN void stage(GK_LOCAL ACC *tile, GK_GLOBAL const T *source, i64 lines, i64 length,
                 i64 line_stride, i64 stride, u32 width_bits, u32 depth_bits) {
    const u32 width = 1u << width_bits, depth = 1u << depth_bits;
    const bool along = lines == 1 || max(stride, -stride) <= max(line_stride, -line_stride);
    const u32 last_line = min(lines, (i64)width), last = min(length, (i64)depth);
    FIXED_LOOP for (u32 first = 0; first < width * depth; first += GK_THREADS) {
        const u32 at = first + GK_THREAD;
        const u32 line = along ? at >> depth_bits : at & (width - 1);
        const u32 l = along ? at & (depth - 1) : at >> width_bits;
        ACC value = zero();
        if (line < last_line && l < last) value = widen(source[line * line_stride + l * stride]);
        if (SIDE_BITS || at < width * depth) tile[l * (width + PADDING) + line] = value;
    }
}

// Where a thread's e-th row or column lies. Each run of 4 is one load from group memory.
GK_FN u32 place(u32 e, u32 thread, u32 threads) { return (e / 4 * threads + thread) * 4 + e % 4; }

// Two groups share a multiprocessor, so one multiplies while the other stages.
#if GK_CUDA
#define TILED_KERNEL extern "C" __global__ void __launch_bounds__(GK_THREADS, 2)
#else
#define TILED_KERNEL GK_KERNEL(GK_THREADS)
#endif

// The box is 2^x_bits threads wide and 2^y_bits high. With more than one span, the sums go to
// `partial`, of shape (spans, batch, m, n).
TILED_KERNEL
matmul_tiled(GK_ARRAY(T, out), GK_ARRAY(const T, a), GK_ARRAY(const T, b), GK_ARRAY(ACC, partial),
             const geometry g, i64 span, i64 x_bits, i64 y_bits, i64 depth_bits) {
    GK_BEGIN();
    GK_BIND(T, out);
    GK_BIND(const T, a);
    GK_BIND(const T, b);
    GK_BIND(ACC, partial);
    GK_SHARED ACC staged[CAPACITY] GK_ALIGNED(16);
    if (SIDE_BITS) x_bits = y_bits = SIDE_BITS, depth_bits = DEPTH_BITS;
    const i64 batch = g.batch, m = g.m, n = g.n, k = g.k;
    const u32 xs = 1u << x_bits, ys = 1u << y_bits, layers = GK_THREADS / (xs * ys);
    const u32 x = GK_THREAD % xs, y = GK_THREAD / xs % ys, layer = SIDE_BITS ? 0 : GK_THREAD / (xs * ys);
    const u32 height = EACH * ys, width = EACH * xs, depth = 1u << depth_bits;
    const u32 across = (n + width - 1) / width, down = (m + height - 1) / height;
    const i64 left = (i64)(GK_GROUP % across) * width;
    const i64 top = (i64)(GK_GROUP / across % down) * height;
    const u32 matrix = GK_GROUP / across / down;
    const i64 z = matrix % (u32)batch, first = matrix / (u32)batch * span;
    const i64 last = min(first + span, k);
    a += z * g.a.batch + top * g.a.row;
    b += z * g.b.batch + left * g.b.column;
    GK_LOCAL ACC *a_tile = staged, *b_tile = staged + depth * (height + PADDING);

    ACC sums[EACH * EACH];
    GK_UNROLL for (u32 e = 0; e < EACH * EACH; e++) sums[e] = zero();
    for (i64 start = first; start < last; start += depth) {
        stage(a_tile, a + start * g.a.column, m - top, last - start, g.a.row, g.a.column,
              y_bits + 1 + EACH / 4, depth_bits);
        stage(b_tile, b + start * g.b.row, n - left, last - start, g.b.column, g.b.row,
              x_bits + 1 + EACH / 4, depth_bits);
        GK_BARRIER();
        const u32 filled = SIDE_BITS ? depth : min(last - start, (i64)depth);
        FIXED_LOOP for (u32 l = layer; l < filled; l += layers) {
            GK_LOCAL const ACC *rows = a_tile + l * (height + PADDING);
            GK_LOCAL const ACC *columns = b_tile + l * (width + PADDING);
            GK_UNROLL for (u32 e = 0; e < EACH * EACH; e++)
                sums[e] = multiply_add(rows[place(e / EACH, y, ys)], columns[place(e % EACH, x, xs)],
                                       sums[e]);
        }
        GK_BARRIER();
    }

    GK_UNROLL for (u32 e = 0; e < EACH * EACH; e++) {
#if !SIDE_BITS
        GK_BARRIER();
        staged[GK_THREAD] = sums[e];
        GK_BARRIER();
#endif
        const i64 i = top + place(e / EACH, y, ys), j = left + place(e % EACH, x, xs);
        if (layer == 0 && i < m && j < n) {
            ACC sum = sums[e];
            for (u32 other = 1; other < layers; other++)
                sum = plus(sum, staged[other * xs * ys + GK_THREAD]);
            if (span < k)
                partial[(matrix * m + i) * n + j] = sum;
            else
                out[offset_of(g.out, z, i, j)] = narrow(sum);
        }
    }
}
