// batched_svd: singular values and vectors, by one-sided rotations.

#include "cuda/linalg/batched_jacobi.h"
#include "cuda/linalg/batched_householder.h"

struct Reordered {
    Matrix a;
    const int *order;

    __device__ S &operator()(int i, int j) const { return a(i, order[j]); }
};

// Whether the matrix is finite, with a largest element far from both ends of the range of any dtype.
GK_FN bool is_usual(Matrix a, int m, int n) {
    bool is_large = false, is_notable = false;
    __syncthreads();
    BY_ELEMENTS(i, j, m, n) {
        is_large |= !(rough(a(i, j)) <= 0x1p40f);
        is_notable |= rough(a(i, j)) >= 0x1p-40f;
    }
    return !__syncthreads_or(is_large) && __syncthreads_or(is_notable);
}

// For m >= n: s (n), and unless k is 0, u (m, k) and vh (n, n). The rotations make the columns
// orthogonal. Their QR factorization then gives a u that is orthonormal whatever the rank.
// A matrix that `is_unchecked` may hold anything, and fails unless it is usual.
// Room: a matrix (m + n, k), or (m, n) if k is 0; three vectors of max(n, k).
BATCHED_KERNEL(batched_svd, R *s, T *u, T *vh, u32 *failed, int k, int is_unchecked) {
    GK_BEGIN();
    const int rows = k ? m + n : m, width = max(n, k);
    Room room = BLOCK_ROOM;
    const Matrix a = room.matrix(rows, width);
    S *taus = room.vector<S>(width);
    Real *norms = room.vector<Real>(width);
    int *order = room.vector<int>(width);
    const Real tolerance = TOLERANCE * TOLERANCE * (m + 4);
    FOR_EACH_ITEM(item) {
        BY_ELEMENTS(i, j, rows, n) a(i, j) = i < m ? widen(x[strides(item, i, j)]) : number(i - m == j);
        if (is_unchecked && !is_usual(a, m, n)) {
            if (THREAD == 0) *failed = 1;
            continue;
        }
        const int exponent = normalize(a, m, n, NORM_EXPONENT);
        bool moved = true;
        for (int sweep = 0; sweep < MAX_SWEEPS && moved; sweep++) {
            moved = false;
            for (int round = 0; round < ((n - 1) | 1); round++, __syncthreads())
                BY_TEAMS(seat, 0, (n + 1) / 2) {
                    const Pair pair(n, round, seat);
                    if (pair.q == n) continue;
                    Real alpha = 0, beta = 0;
                    S gamma = number(0);
                    BY_LANES(i, 0, m) {
                        const S left = a(i, pair.p), right = a(i, pair.q);
                        alpha += squared(left), beta += squared(right);
                        gamma = gamma + conjugate(left) * right;
                    }
                    team_sums(alpha, beta, gamma);
                    if (fmin(alpha, beta) < NEGLIGIBLE * NEGLIGIBLE) continue;
                    if (squared(gamma) <= tolerance * alpha * beta) continue;
                    diagonalizing(alpha, beta, gamma).columns(a, rows, pair);
                    moved = true;
                }
            moved = __syncthreads_or(moved);
        }
        if (THREAD == 0 && moved) *failed = 1;
        BY_TEAMS(j, 0, n) {
            const Real sum = column_sum(0, m, [&](int i) { return squared(a(i, j)); });
            if (LANE == 0) norms[j] = sqrt(sum);
        }
        sort_indices(order, norms, -1, n, width);
        BY_THREADS(j, n) s[item * n + j] = ldexp(norms[order[j]], exponent);
        if (!k) continue;

        const Reordered sorted = {a, order};
        BY_ELEMENTS(j, i, n, n) vh[(item * n + j) * n + i] = narrow(conjugate(sorted(m + i, j)));
        triangularize(sorted, m, n, taus);
        Real *signs = norms;
        BY_THREADS(j, k) signs[j] = j < n && real(sorted(j, j)) < 0 ? -1 : 1;
        expand(sorted, m, n, k, taus);
        BY_ELEMENTS(i, j, m, k) u[(item * m + i) * k + j] = narrow(sorted(i, j) * signs[j]);
    }
}
