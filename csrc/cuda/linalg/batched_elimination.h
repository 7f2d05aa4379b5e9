// batched_elimination: the LU factorization in a block's room.
//
// Work:     see batched.h. Team 0 prepares a column, then all teams update the columns after it.
// Keep:     a multiplier of 0 is applied like any other, so that NaN reaches the result.

#include "cuda/linalg/batched.h"

// Makes the first n of `columns` columns upper triangular, with partial pivoting. Returns how many
// rows were exchanged.
GK_FN int eliminate(Matrix a, int n, int columns) {
    __shared__ int pivot_row;
    int exchanges = 0;
    for (int j = 0; j < n; j++) {
        __syncthreads();
        if (TEAM == 0) {
            Largest largest = {0, j};
            BY_LANES(i, j, n) largest.offer(pivot_weight(a(i, j)), i);
            largest.agree();
            const S pivot = a(largest.at, j), displaced = a(j, j);
            team_sync();
            if (largest.value > 0)
                BY_LANES(i, j, n) a(i, j) = i == j ? pivot : (i == largest.at ? displaced : a(i, j)) / pivot;
            if (LANE == 0) pivot_row = largest.at;
        }
        __syncthreads();
        const int p = pivot_row;
        exchanges += p != j;
        if (p != j) {
            BY_THREADS(c, columns - j - 1) {
                const S top = a(p, j + 1 + c);
                a(p, j + 1 + c) = a(j, j + 1 + c), a(j, j + 1 + c) = top;
            }
            __syncthreads();
        }
        BY_TEAMS(c, j + 1, columns) {
            const S top = a(j, c);
            update(&a(0, c), j + 1, n, [&](int i) { return a(i, c) - a(i, j) * top; });
        }
    }
    __syncthreads();
    return exchanges;
}
