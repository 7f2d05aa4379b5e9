// batched_eigh: the eigenvalues and eigenvectors of Hermitian matrices, by two-sided rotations.

#include "cuda/linalg/batched_jacobi.h"

// w (n), and v (n, n) unless it is null.
// Room: a matrix (2 n, n), or (n, n) without v; vectors of n, n and 2 n + 2.
BATCHED_KERNEL(batched_eigh, R *w, T *v, u32 *failed) {
    GK_BEGIN();
    const int rows = v ? 2 * n : n;
    Room room = BLOCK_ROOM;
    const Matrix a = room.matrix(rows, n);
    Real *diagonal = room.vector<Real>(n);
    int *order = room.vector<int>(n);
    Rotation *rotations = room.vector<Rotation>(2 * n + 2);
    FOR_EACH_ITEM(item) {
        BY_ELEMENTS(i, j, rows, n) a(i, j) = i < n ? hermitian(x, strides, item, i, j) : number(i - n == j);
        const int exponent = normalize(a, n, n, NORM_EXPONENT);
        BY_THREADS(j, n) diagonal[j] = real(a(j, j));
        bool moved = true;
        for (int sweep = 0; sweep < MAX_SWEEPS && moved; sweep++) {
            moved = false;
            for (int round = 0; round < ((n - 1) | 1); round++) {
                __syncthreads();
                BY_TEAMS(seat, 0, (n + 1) / 2) {
                    const Pair pair(n, round, seat);
                    Rotation rotation = {number(0), 0, 0};
                    if (pair.q < n) {
                        const Real alpha = diagonal[pair.p], beta = diagonal[pair.q];
                        const S gamma = a(pair.p, pair.q);
                        const Real bound = TOLERANCE * TOLERANCE * fabs(alpha * beta);
                        team_sync();
                        if (squared(gamma) > fmax(bound, NEGLIGIBLE * NEGLIGIBLE)) {
                            rotation = diagonalizing(alpha, beta, gamma);
                            rotation.columns(a, rows, pair);
                            moved = true;
                        }
                    }
                    if (LANE == 0) rotations[seat] = rotation;
                }
                __syncthreads();
                BY_TEAMS(seat, 0, (n + 1) / 2) {
                    const Pair pair(n, round, seat);
                    const Rotation rotation = rotations[seat];
                    if (rotation.shift == 0) continue;
                    BY_LANES(j, 0, n) {
                        if (j != pair.p && j != pair.q) {
                            rotation.apply(a(pair.p, j), a(pair.q, j), conjugate(rotation.sine));
                        } else {
                            a(pair.p + pair.q - j, j) = number(0);
                            diagonal[j] += j == pair.p ? -rotation.shift : rotation.shift;
                        }
                    }
                }
            }
            moved = __syncthreads_or(moved);
        }
        if (THREAD == 0 && moved) *failed = 1;
        sort_indices(order, diagonal, 1, n, n);
        BY_THREADS(j, n) w[item * n + j] = ldexp(diagonal[order[j]], exponent);
        if (v) BY_ELEMENTS(i, j, n, n) v[(item * n + i) * n + j] = narrow(a(n + i, order[j]));
    }
}
