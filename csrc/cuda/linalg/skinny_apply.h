// skinny_apply: out = x @ w, for a tall x (m, k) and a small w (k, n).
//
// Work:     w waits in shared memory, in the order that the tensor cores take it. The warps of the
//           grid take turns at 16 TILES rows of x, and go along them 4 PACK STEPS columns at a time.
// Requires: n <= 8 STRIPS. A load of PACK columns of x is aligned, and divides k. With PAIRED, a
//           store of two columns of `out` is aligned, and n is even. Dynamic shared memory holds w
//           as float64, padded to those multiples.
// Keep:     no atomics.
// Cost:     x is read once; bound by memory bandwidth.

#include "cuda/linalg/skinny.h"

constexpr int DEPTH = 4 * PACK * STEPS;

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT)
skinny_apply(T *__restrict__ out, const T *__restrict__ x, const T *__restrict__ w, i64 m, i64 k,
             i64 n, i64 out_row, i64 out_column, i64 x_row, i64 x_column, i64 w_row, i64 w_column) {
    GK_BEGIN();
    extern __shared__ f64 weights[];
    const u32 lane = threadIdx.x % 32, g = lane / 4, t = lane % 4, warp = threadIdx.x / 32;
    const u32 depth = ((u32)k + DEPTH - 1) / DEPTH * DEPTH;
    if (PACK > 1) x_column = 1;

    // Which 4 columns of x meet in one multiplication is free, so they follow the loads.
    for (u32 at = warp; at < depth / 4 * STRIPS; at += THREADS / 32) {
        const u32 turn = at / STRIPS, l = (turn / PACK * 4 + t) * PACK + turn % PACK;
        const u32 j = at % STRIPS * 8 + g;
        weights[at * 32 + lane] = l < k && j < n ? w[l * w_row + j * w_column] : 0;
    }
    __syncthreads();

    const i64 step = (i64)gridDim.x * (THREADS / 32) * 16 * TILES;
    for (i64 top = ((i64)blockIdx.x * (THREADS / 32) + warp) * 16 * TILES; top < m; top += step) {
        const T *rows[2 * TILES];
        GK_UNROLL for (int r = 0; r < 2 * TILES; r++) rows[r] = x + min(top + 8 * r + g, m - 1) * x_row;
        f64 sums[TILES][STRIPS][4] = {};
        GK_NO_UNROLL for (u32 left = 0; left < depth; left += DEPTH) {
            Pack<PACK> packs[STEPS][2 * TILES];
            GK_UNROLL for (int r = 0; r < 2 * TILES; r++)
                GK_UNROLL for (int s = 0; s < STEPS; s++) {
                    const u32 l = left + (4 * s + t) * PACK;
                    packs[s][r] = load_if<PACK>(l < (u32)k, rows[r] + l * x_column);
                }
            const f64 *next = weights + left / 4 * STRIPS * 32 + lane;
            GK_UNROLL for (int turn = 0; turn < STEPS * PACK; turn++)
                GK_UNROLL for (int j = 0; j < STRIPS; j++)
                    GK_UNROLL for (int i = 0; i < TILES; i++)
                        multiply_add(sums[i][j], packs[turn / PACK][2 * i].at[turn % PACK],
                                     packs[turn / PACK][2 * i + 1].at[turn % PACK],
                                     next[(turn * STRIPS + j) * 32]);
        }
        GK_UNROLL for (int r = 0; r < 2 * TILES; r++)
            GK_UNROLL for (int j = 0; j < STRIPS; j++) {
                const i64 row = top + 8 * r + g;
                const u32 column = 8 * j + 2 * t;
                if (row >= m || column >= (u32)n) continue;
                const Pack<2> pair = {(T)sums[r / 2][j][r % 2 * 2], (T)sums[r / 2][j][r % 2 * 2 + 1]};
                T *target = out + row * out_row + column * out_column;
                if (PAIRED) {
                    *(Pack<2> *)target = pair;
                } else {
                    target[0] = pair.at[0];
                    if (column + 1 < (u32)n) target[out_column] = pair.at[1];
                }
            }
    }
}
