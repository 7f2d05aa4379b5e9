// batched_solve: the solutions of linear systems, by elimination and back substitution.

#include "cuda/linalg/batched_elimination.h"

// An item is one matrix with `width` of its k right sides, which without `b` are those of the
// identity. Room: a matrix (n, n + width).
BATCHED_KERNEL(batched_solve, T *out, u32 *failed, const T *b, Strides b_strides, i64 k,
               i64 width) {
    GK_BEGIN();
    const Matrix a = BLOCK_ROOM.matrix(n, n + width);
    const i64 parts = (k + width - 1) / width;
    FOR_EACH_ITEM(item) {
        const i64 matrix = item / parts, left = item % parts * width;
        const int sides = min(width, k - left);
        BY_ELEMENTS(i, j, n, n) a(i, j) = widen(x[strides(matrix, i, j)]);
        BY_ELEMENTS(i, j, n, sides) a(i, n + j) = b ? widen(b[b_strides(matrix, i, left + j)]) : number(i == left + j);
        eliminate(a, n, n + sides);
        for (int j = n - 1; j >= 0; j--, __syncthreads()) {
            BY_THREADS(c, sides) a(j, n + c) = a(j, n + c) / a(j, j);
            __syncthreads();
            BY_TEAMS(c, n, n + sides) {
                const S unknown = a(j, c);
                update(&a(0, c), 0, j, [&](int i) { return a(i, c) - a(i, j) * unknown; });
            }
        }
        bool singular = false;
        BY_THREADS(j, n) singular |= rough(a(j, j)) == 0;
        singular = __syncthreads_or(singular);
        BY_ELEMENTS(i, j, n, sides) out[(matrix * n + i) * k + left + j] = narrow(a(i, n + j));
        if (THREAD == 0 && left == 0 && singular) *failed = 1;
    }
}
