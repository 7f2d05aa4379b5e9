// batched_determinant: determinants, or their signs and logarithms, from the pivots of elimination.

#include "cuda/linalg/batched_elimination.h"
#include "cuda/linalg/pivot_product.h"

// Room: a matrix (n, n).
BATCHED_KERNEL(batched_determinant, T *out, R *logarithm) {
    GK_BEGIN();
    const Matrix a = BLOCK_ROOM.matrix(n, n);
    FOR_EACH_ITEM(item) {
        BY_ELEMENTS(i, j, n, n) a(i, j) = widen(x[strides(item, i, j)]);
        Determinant product = {number(eliminate(a, n, n) % 2 ? -1 : 1), 0};
        if (THREAD != 0) continue;
        for (int j = 0; j < n; j++) product.multiply(a(j, j));
        product.store(out, logarithm, item);
    }
}

// The same from LAPACK's factors `x` and its `pivots`, which count from 1. It needs no room.
// Each load waits for memory, so the lanes of a warp share them.
BATCHED_KERNEL(factored_determinant, T *out, R *logarithm, const i64 *pivots) {
    GK_BEGIN();
    __shared__ Determinant shares[32];
    FOR_EACH_ITEM(item) {
        if (THREAD >= 32) continue;
        Determinant product = {number(1), 0};
        for (int j = THREAD; j < n; j += 32) {
            const S pivot = widen(x[strides(item, j, j)]);
            product.multiply(pivots[item * n + j] == j + 1 ? pivot : -pivot);
        }
        shares[THREAD] = product;
        __syncwarp();
        if (THREAD != 0) continue;
        for (int lane = 1; lane < 32; lane++) {
            product.multiply(shares[lane].fraction);
            product.exponent += shares[lane].exponent;
        }
        product.store(out, logarithm, item);
    }
}
