// batched_jacobi: Jacobi's rotations, which batched_svd.h and batched_eigh.h share.
//
// Work:     see batched.h. A sweep is a round-robin tournament of the columns; in each round every
//           team takes its own pairs.
// Requires: finite matrices whose squares neither overflow nor underflow.

#include "cuda/linalg/batched.h"

constexpr int MAX_SWEEPS = 60;
// The matrix gets a norm of this exponent, and what is then negligible is not rotated. The fourth
// powers of all between are in range.
constexpr int NORM_EXPONENT = SINGLE ? 28 : 0;
constexpr Real NEGLIGIBLE = SINGLE ? 0x1p-18 : 0x1p-75;
constexpr Real TOLERANCE = sizeof(R) < sizeof(Real) ? 0x1p-32 : 2 * EPS;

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
    Real versine, shift;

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
GK_FN Rotation diagonalizing(Real alpha, Real beta, S gamma) {
    const Real half = (beta - alpha) / 2, size = squared(gamma);
    const Real ratio = 1 / (half + copysign(sqrt(half * half + size), half));
    const Real cosine = rsqrt(1 + size * ratio * ratio);
    const S sine = gamma * (ratio * cosine);
    return {sine, squared(sine) / (1 + cosine), size * ratio};
}

// Sets order[k] to the index of the k-th least of sign * keys, for k < n, and to k up to `end`.
GK_FN void sort_indices(int *order, const Real *keys, Real sign, int n, int end) {
    BY_THREADS(j, end) order[j] = j;
    __syncthreads();
    BY_THREADS(j, n) {
        int rank = 0;
        for (int i = 0; i < n; i++) rank += sign * keys[i] < sign * keys[j] || (keys[i] == keys[j] && i < j);
        order[rank] = j;
    }
    __syncthreads();
}
