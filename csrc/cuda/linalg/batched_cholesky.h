// batched_cholesky: the lower triangular factor of each matrix.
//
// Work:     see batched.h. Team 0 prepares a column, then all teams update the columns after it.
// Keep:     a multiplier of 0 is applied like any other, so that NaN reaches the result.

#include "cuda/linalg/batched.h"

// Room: a matrix (n, n).
BATCHED_KERNEL(batched_cholesky, T *out, u32 *failed) {
    GK_BEGIN();
    const Matrix a = BLOCK_ROOM.matrix(n, n);
    FOR_EACH_ITEM(item) {
        BY_ELEMENTS(i, j, n, n) a(i, j) = j <= i ? widen(x[strides(item, i, j)]) : number(0);
        bool definite = true;
        for (int j = 0; j < n; j++) {
            __syncthreads();
            if (TEAM == 0) {
                const Real pivot = real(a(j, j)), root = sqrt(pivot);
                definite &= pivot > 0;
                team_sync();
                BY_LANES(i, j, n) a(i, j) = i == j ? number(root) : a(i, j) / root;
            }
            __syncthreads();
            BY_TEAMS(c, j + 1, n) {
                const S factor = conjugate(a(c, j));
                update(&a(0, c), c, n, [&](int i) { return a(i, c) - a(i, j) * factor; });
            }
        }
        BY_ELEMENTS(i, j, n, n) out[(item * n + i) * n + j] = narrow(a(i, j));
        if (THREAD == 0 && !definite) *failed = 1;
    }
}
