// skinny_general: skinny_gram and skinny_apply for any shape, until those are built for the shape.
//
// Work:     a warp holds 16 x 8 sums, and loads each number that it multiplies on its own.
// Keep:     each sum takes the same groups of 4 terms, in the same order, as in those kernels, so
//           that the bits do not change when they take over.
// Cost:     an operand is read once for each 8 or 16 columns of the result.

#include "cuda/linalg/skinny.h"

// A matrix, with zeros beyond its edges.
struct Padded {
    const T *data;
    i64 rows, columns, row_stride, column_stride;

    __device__ f64 operator()(i64 i, i64 j) const {
        return i < rows && j < columns ? data[i * row_stride + j * column_stride] : 0;
    }
};

// Along x the blocks are those of skinny_gram, with a warp for each slice. Along y and z they divide
// the result.
GK_KERNEL(1024)
general_gram(f64 *partial, const T *u_data, const T *v_data, i64 k, i64 p, i64 q, i64 u_row,
             i64 u_column, i64 v_row, i64 v_column, i64 steps) {
    GK_BEGIN();
    __shared__ f64 shares[32][4][32];
    const Padded u = {u_data, k, p, u_row, u_column}, v = {v_data, k, q, v_row, v_column};
    const u32 lane = threadIdx.x % 32, g = lane / 4, t = lane % 4;
    const u32 slice = threadIdx.x / 32, slices = blockDim.x / 32;
    const i64 i = blockIdx.y * 16 + g, left = blockIdx.z * 8, rows = 4 * steps * slices;

    f64 sums[4] = {};
    GK_NO_UNROLL for (i64 top = blockIdx.x * rows; top < k; top += gridDim.x * rows)
        GK_NO_UNROLL for (i64 step = 0; step < steps; step++) {
            const i64 l = top + (slice * steps + step) * 4 + t;
            multiply_add(sums, u(l, i), u(l, i + 8), v(l, left + g));
        }

    GK_UNROLL for (int e = 0; e < 4; e++) shares[slice][e][lane] = sums[e];
    __syncthreads();
    GK_NO_UNROLL for (u32 e = slice; e < 4; e += slices) {
        const i64 row = i + e / 2 * 8, column = left + 2 * t + e % 2;
        f64 sum = 0;
        GK_NO_UNROLL for (u32 s = 0; s < slices; s++) sum += shares[s][e][lane];
        if (row < p && column < q) partial[(blockIdx.x * p + row) * q + column] = sum;
    }
}

// A warp takes 16 rows of x, and strip blockIdx.y of w. `pack` and `depth` are as in skinny_apply.
GK_KERNEL(GK_THREADS)
general_apply(T *out, const T *x_data, const T *w_data, i64 m, i64 k, i64 n, i64 out_row,
              i64 out_column, i64 x_row, i64 x_column, i64 w_row, i64 w_column, i64 pack, i64 depth) {
    GK_BEGIN();
    const Padded x = {x_data, m, k, x_row, x_column}, w = {w_data, k, n, w_row, w_column};
    const u32 g = threadIdx.x % 32 / 4, t = threadIdx.x % 4;
    const i64 i = ((i64)blockIdx.x * GK_THREADS + threadIdx.x) / 32 * 16 + g, left = blockIdx.y * 8;

    f64 sums[4] = {};
    GK_NO_UNROLL for (i64 first = 0; first < depth; first += 4 * pack)
        GK_NO_UNROLL for (i64 turn = 0; turn < pack; turn++) {
            const i64 l = first + t * pack + turn;
            multiply_add(sums, x(i, l), x(i + 8, l), w(l, left + g));
        }

    GK_UNROLL for (int e = 0; e < 4; e++) {
        const i64 row = i + e / 2 * 8, column = left + 2 * t + e % 2;
        if (row < m && column < n) out[row * out_row + column * out_column] = (T)sums[e];
    }
}
