// batched_tridiagonalize: the first launch of batched_tridiagonal.h.

#include "cuda/linalg/batched_tridiagonal.h"

// The matrix stays in registers: a thread has rows LANE + 32 r of columns TEAM + WARPS c.
// A reflector is I - v v^T. It needs WARPS teams.
GK_KERNEL(32 * WARPS) tridiagonalize(f64 *reduced, const T *x, Strides strides, int n) {
    GK_BEGIN();
    __shared__ f64 reflectors[2][SIDE], parts[WARPS][SIDE], product[SIDE];
    reduced += (i64)blockIdx.x * (n + 3) * SIDE;
    f64 *diagonal = reduced + n * SIDE, *beside = diagonal + SIDE;
    f64 a[ACROSS][DOWN], sum = 0;
    EACH(c, ACROSS) EACH(r, DOWN) {
        const int i = LANE + 32 * r, j = TEAM + WARPS * c;
        a[c][r] = i < n && j < n ? hermitian(x, strides, blockIdx.x, i, j) : 0;
    }
    EACH(c, ACROSS) EACH(r, DOWN) sum += a[c][r] * a[c][r];
    sum = block_sum(sum);
    const f64 scale = ldexp(1.0, exponent_of(sqrt(sum))), shrink = 1 / scale;
    EACH(c, ACROSS) EACH(r, DOWN) a[c][r] *= shrink;
    if (THREAD == 0) beside[SIDE] = sum > 0 ? scale : 0;

    // Unrolling lets each stage name the registers that are still of use: from `first` and `top` on.
    EACH(first, ACROSS) {
        const int top = first * WARPS / 32;
        GK_NO_UNROLL for (int j = first * WARPS; j < min(n, (first + 1) * WARPS); j++) {
            f64 *v = reflectors[j % 2];
            if (TEAM == j % WARPS) {
                f64 head = 0, tail = 0;
                EACH(r, DOWN) {
                    const int i = LANE + 32 * r;
                    if (i == j) diagonal[j] = a[first][r];
                    if (i == j + 1) head = a[first][r];
                    if (i > j + 1) tail += a[first][r] * a[first][r];
                }
                head = __shfl_sync(~0u, head, (j + 1) % 32), tail = warp_sum(tail);
                const bool is_done = tail < 0x1p-400;
                const f64 beta = is_done ? head : -copysign(sqrt(head * head + tail), head);
                const f64 factor = is_done ? 0 : rsqrt(beta * (beta - head));
                EACH(r, DOWN) {
                    const int i = LANE + 32 * r;
                    v[i] = reduced[j * SIDE + i] = (i <= j ? 0 : i == j + 1 ? head - beta : a[first][r]) * factor;
                }
                if (LANE == 0) beside[j] = beta;
            }
            __syncthreads();
            f64 v_rows[DOWN], w_rows[DOWN], dot = 0;
            EACH(r, DOWN) if (r >= top) {
                f64 part = 0;
                EACH(c, ACROSS) if (c >= first) part += a[c][r] * v[TEAM + WARPS * c];
                parts[TEAM][LANE + 32 * r] = part;
                v_rows[r] = v[LANE + 32 * r];
            }
            __syncthreads();
            if (TEAM >= top && TEAM < DOWN) {
                f64 sums[4] = {};
                EACH(team, WARPS) sums[team % 4] += parts[team][THREAD];
                product[THREAD] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
            }
            __syncthreads();
            EACH(r, DOWN) if (r >= top) dot += (w_rows[r] = product[LANE + 32 * r]) * v_rows[r];
            dot = warp_sum(dot) / 2;
            EACH(r, DOWN) if (r >= top) w_rows[r] -= dot * v_rows[r];
            EACH(c, ACROSS) if (c >= first) {
                const f64 v_column = v[TEAM + WARPS * c], w_column = product[TEAM + WARPS * c] - dot * v_column;
                EACH(r, DOWN) if (r >= top) a[c][r] = a[c][r] - v_rows[r] * w_column - w_rows[r] * v_column;
            }
        }
    }
}
