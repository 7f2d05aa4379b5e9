// batched_jacobi: singular values and Hermitian eigenvalues by Jacobi's rotations.
//
// Work:     see batched.h. A sweep is a round-robin tournament of the columns; in each round every
//           team takes its own pairs.
// Requires: finite matrices whose squares neither overflow nor underflow.

#include "cuda/linalg/batched_householder.h"

constexpr int MAX_SWEEPS = 60;
// What is this small beside the matrix, whose norm is about 1, is not rotated.
constexpr f64 NEGLIGIBLE = 0x1p-75;
constexpr f64 TOLERANCE = sizeof(R) == 4 ? 0x1p-32 : 2 * EPS;

// Pair `seat` of a round. With an odd n one pair has q == n, and rests.
struct Pair {
    int p, q;

    __device__ Pair(int n, int round, int seat) {
        const int last = (n - 1) | 1, up = round + seat, down = round - seat;
        const int one = up < last ? up : up - last;
        const int other = seat == 0 ? last : down < 0 ? down + last : down;
        p = min(one, other), q = max(one, other);
    }
};

// It holds 1 - cosine: a cosine that rounds to 1 would lengthen the vectors at every turn.
struct Rotation {
    S sine;
    f64 versine, shift;

    __device__ void apply(S &x, S &y, S s) const {
        const S first = x, second = y;
        x = first - (first * versine + conjugate(s) * second);
        y = second - (second * versine - s * first);
    }
    __device__ void columns(Matrix a, int rows, Pair pair) const {
        struct Both { S x, y; };
        S *left = &a(0, pair.p), *right = &a(0, pair.q);
        const auto rotated = [&](int i) {
            Both both = {left[i], right[i]};
            apply(both.x, both.y, sine);
            return both;
        };
        by_fours(0, rows, rotated, [&](int i, Both both) { left[i] = both.x, right[i] = both.y; });
    }
};

// The rotation that turns [[alpha, gamma], [gamma^H, beta]] into diag(alpha - shift, beta + shift).
GK_FN Rotation diagonalizing(f64 alpha, f64 beta, S gamma) {
    const f64 half = (beta - alpha) / 2, size = squared(gamma);
    const f64 ratio = 1 / (half + copysign(sqrt(half * half + size), half));
    const f64 cosine = rsqrt(1 + size * ratio * ratio);
    const S sine = gamma * (ratio * cosine);
    return {sine, squared(sine) / (1 + cosine), size * ratio};
}

// Sets order[k] to the index of the k-th least of sign * keys, for k < n, and to k up to `end`.
GK_FN void sort_indices(int *order, const f64 *keys, f64 sign, int n, int end) {
    BY_THREADS(j, end) order[j] = j;
    __syncthreads();
    BY_THREADS(j, n) {
        int rank = 0;
        for (int i = 0; i < n; i++) rank += sign * keys[i] < sign * keys[j] || (keys[i] == keys[j] && i < j);
        order[rank] = j;
    }
    __syncthreads();
}

struct Reordered {
    Matrix a;
    const int *order;

    __device__ S &operator()(int i, int j) const { return a(i, order[j]); }
};

// For m >= n: s (n), and unless k is 0, u (m, k) and vh (n, n). The rotations make the columns
// orthogonal. Their QR factorization then gives a u that is orthonormal whatever the rank.
// Room: a matrix (m + n, k), or (m, n) if k is 0; three vectors of max(n, k).
BATCHED_KERNEL(batched_svd, R *s, T *u, T *vh, u8 *failed, int k) {
    const int rows = k ? m + n : m, width = max(n, k);
    Room room = BLOCK_ROOM;
    const Matrix a = room.matrix(rows, width);
    S *taus = room.vector<S>(width);
    f64 *norms = room.vector<f64>(width);
    int *order = room.vector<int>(width);
    const f64 tolerance = TOLERANCE * TOLERANCE * (m + 4);
    FOR_EACH_ITEM(item) {
        BY_ELEMENTS(i, j, rows, n) a(i, j) = i < m ? widen(x[strides(item, i, j)]) : number(i - m == j);
        const int exponent = normalize(a, m, n);
        bool moved = true;
        for (int sweep = 0; sweep < MAX_SWEEPS && moved; sweep++) {
            moved = false;
            for (int round = 0; round < ((n - 1) | 1); round++, __syncthreads())
                BY_TEAMS(seat, 0, (n + 1) / 2) {
                    const Pair pair(n, round, seat);
                    if (pair.q == n) continue;
                    f64 alpha = 0, beta = 0;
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
        if (THREAD == 0) failed[item] = moved;
        BY_TEAMS(j, 0, n) {
            const f64 sum = column_sum(0, m, [&](int i) { return squared(a(i, j)); });
            if (LANE == 0) norms[j] = sqrt(sum);
        }
        sort_indices(order, norms, -1, n, width);
        BY_THREADS(j, n) s[item * n + j] = ldexp(norms[order[j]], exponent);
        if (!k) continue;

        const Reordered sorted = {a, order};
        BY_ELEMENTS(j, i, n, n) vh[(item * n + j) * n + i] = narrow(conjugate(sorted(m + i, j)));
        triangularize(sorted, m, n, taus);
        f64 *signs = norms;
        BY_THREADS(j, k) signs[j] = j < n && real(sorted(j, j)) < 0 ? -1 : 1;
        expand(sorted, m, n, k, taus);
        BY_ELEMENTS(i, j, m, k) u[(item * m + i) * k + j] = narrow(sorted(i, j) * signs[j]);
    }
}

// w (n), and v (n, n) unless it is null.
// Room: a matrix (2 n, n), or (n, n) without v; vectors of n, n and 2 n + 2.
BATCHED_KERNEL(batched_eigh, R *w, T *v, u8 *failed) {
    const int rows = v ? 2 * n : n;
    Room room = BLOCK_ROOM;
    const Matrix a = room.matrix(rows, n);
    f64 *diagonal = room.vector<f64>(n);
    int *order = room.vector<int>(n);
    Rotation *rotations = room.vector<Rotation>(2 * n + 2);
    FOR_EACH_ITEM(item) {
        BY_ELEMENTS(i, j, rows, n) a(i, j) = i < n ? hermitian(x, strides, item, i, j) : number(i - n == j);
        const int exponent = normalize(a, n, n);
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
                        const f64 alpha = diagonal[pair.p], beta = diagonal[pair.q];
                        const S gamma = a(pair.p, pair.q);
                        const f64 bound = TOLERANCE * TOLERANCE * fabs(alpha * beta);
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
        if (THREAD == 0) failed[item] = moved;
        sort_indices(order, diagonal, 1, n, n);
        BY_THREADS(j, n) w[item * n + j] = ldexp(diagonal[order[j]], exponent);
        if (v) BY_ELEMENTS(i, j, n, n) v[(item * n + i) * n + j] = narrow(a(n + i, order[j]));
    }
}
