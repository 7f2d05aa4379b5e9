// batched_tiny: solutions, determinants and Cholesky factors of matrices of a small, fixed ORDER.
//
// Work:     a thread holds a whole matrix in its registers. In tiny_solve it takes one right side, so
//           neighbouring threads factor the same matrix, and store along a row.
// Keep:     the steps and the pivots of batched_elimination.h and of the kernels that give a block to
//           each matrix. Every loop unrolls, and no index depends on the data.

#include "cuda/linalg/batched.h"
#include "cuda/linalg/pivot_product.h"

#define EACH(i, first, end) GK_UNROLL for (int i = (first); i < (end); i++)
#define GRID_THREAD ((i64)blockIdx.x * GK_THREADS + threadIdx.x)

// Makes the first ORDER columns upper triangular. Returns how many rows were exchanged.
template <int COLUMNS>
GK_FN int eliminate(S (&a)[ORDER][COLUMNS]) {
    int exchanges = 0;
    EACH(j, 0, ORDER - 1) {
        Largest largest = {0, j};
        EACH(i, j, ORDER) largest.offer(pivot_weight(a[i][j]), i);
        exchanges += largest.at != j;
        EACH(i, j + 1, ORDER) EACH(c, j, COLUMNS) {
            const S upper = a[j][c], lower = a[i][c];
            a[j][c] = i == largest.at ? lower : upper;
            a[i][c] = i == largest.at ? upper : lower;
        }
        EACH(i, j + 1, ORDER) {
            const S multiplier = largest.value > 0 ? a[i][j] / a[j][j] : a[i][j];
            EACH(c, j + 1, COLUMNS) a[i][c] = a[i][c] - multiplier * a[j][c];
        }
    }
    return exchanges;
}

// Without `b`, the k right sides are those of the identity.
GK_KERNEL(GK_THREADS)
tiny_solve(i64 count, const T *x, Strides strides, T *out, u32 *failed, const T *b, Strides b_strides, i64 k) {
    GK_BEGIN();
    const i64 item = GRID_THREAD / k, side = GRID_THREAD % k;
    if (item >= count) return;
    S a[ORDER][ORDER + 1];
    EACH(i, 0, ORDER) {
        EACH(j, 0, ORDER) a[i][j] = widen(x[strides(item, i, j)]);
        a[i][ORDER] = b ? widen(b[b_strides(item, i, side)]) : number(i == side);
    }
    eliminate(a);
    bool singular = false;
    GK_UNROLL for (int j = ORDER - 1; j >= 0; j--) {
        const S unknown = a[j][ORDER] / a[j][j];
        EACH(i, 0, j) a[i][ORDER] = a[i][ORDER] - a[i][j] * unknown;
        out[(item * ORDER + j) * k + side] = narrow(unknown);
        singular |= rough(a[j][j]) == 0;
    }
    if (singular && side == 0) *failed = 1;
}

GK_KERNEL(GK_THREADS) tiny_determinant(i64 count, const T *x, Strides strides, T *out, R *logarithm) {
    GK_BEGIN();
    const i64 item = GRID_THREAD;
    if (item >= count) return;
    S a[ORDER][ORDER];
    EACH(i, 0, ORDER) EACH(j, 0, ORDER) a[i][j] = widen(x[strides(item, i, j)]);
    Determinant product = {number(eliminate(a) % 2 ? -1 : 1), 0};
    EACH(j, 0, ORDER) product.multiply(a[j][j]);
    product.store(out, logarithm, item);
}

GK_KERNEL(GK_THREADS) tiny_cholesky(i64 count, const T *x, Strides strides, T *out, u32 *failed) {
    GK_BEGIN();
    const i64 item = GRID_THREAD;
    if (item >= count) return;
    S a[ORDER][ORDER];
    EACH(i, 0, ORDER) EACH(j, 0, ORDER) a[i][j] = j <= i ? widen(x[strides(item, i, j)]) : number(0);
    bool definite = true;
    EACH(j, 0, ORDER) {
        const Real pivot = real(a[j][j]), root = sqrt(pivot);
        definite &= pivot > 0;
        a[j][j] = number(root);
        EACH(i, j + 1, ORDER) a[i][j] = a[i][j] / root;
        EACH(c, j + 1, ORDER) EACH(i, c, ORDER) a[i][c] = a[i][c] - a[i][j] * conjugate(a[c][j]);
    }
    EACH(i, 0, ORDER) EACH(j, 0, ORDER) out[(item * ORDER + i) * ORDER + j] = narrow(a[i][j]);
    if (!definite) *failed = 1;
}
