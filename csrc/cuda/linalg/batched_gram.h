// batched_gram: from the Gram matrix x = a^T a, a `mixer` that makes a @ mixer orthonormal, and the
// `factor` with a = (a @ mixer) @ factor. Both are (n, n).
//
// Work:     Cholesky's factorization with pivoting, of x scaled to a unit diagonal. The rows that
//           have been pivots hold the inverse of the factor; the others the Schur complement.
//           A column that depends on earlier ones to rounding is only freed of them. A column of
//           zeros comes last, and gets zeros in both results.
// Report:   the largest squared norm of a scaled column of `mixer`, by which errors in x grow; the
//           same times its pivot, by which errors in a @ mixer grow; the number of zero columns.
// Requires: T is f64; one finite matrix.
// Room:     a matrix (n, n) and four vectors of n.

#include "cuda/linalg/batched.h"

constexpr f64 LEAST_PIVOT = 0x1p-42, LEAST_SQUARE = 0x1p-900;

BATCHED_KERNEL(batched_gram, f64 *mixer, f64 *factor, f64 *report) {
    GK_BEGIN();
    Room room = BLOCK_ROOM;
    const Matrix a = room.matrix(n, n);
    f64 *norms = room.vector<f64>(n), *column = room.vector<f64>(n), *row = room.vector<f64>(n);
    int *done = room.vector<int>(n);
    __shared__ int pivot_at;

    BY_THREADS(j, n) {
        const f64 square = x[strides(0, j, j)];
        norms[j] = square > LEAST_SQUARE ? sqrt(square) : 0;
        done[j] = false;
    }
    __syncthreads();
    BY_ELEMENTS(j, i, n, n) {
        const f64 scale = norms[i] * norms[j];
        a(i, j) = i == j ? scale > 0 : scale > 0 ? hermitian(x, strides, 0, i, j) / scale : 0;
    }
    f64 amplification = 0, growth = 0, zeros = 0;
    for (int j = 0; j < n; j++) {
        __syncthreads();
        if (TEAM == 0) {
            Largest largest = {-2, 0};
            BY_LANES(i, 0, n) if (!done[i]) largest.offer(norms[i] > 0 ? fmax(a(i, i), 0.0) : -1, i);
            largest.agree();
            const int p = largest.at;
            const f64 pivot = fmax(largest.value, LEAST_PIVOT), inverse = norms[p] > 0 ? rsqrt(pivot) : 0;
            f64 sum = 0;
            BY_LANES(i, 0, n) {
                const f64 value = i == p ? inverse : a(i, p) * inverse;
                column[i] = value;
                row[i] = i == p ? pivot * inverse : done[i] || pivot == LEAST_PIVOT ? 0 : value;
                done[i] |= i == p;
                if (done[i]) sum += value * value;
            }
            sum = team_sum(sum);
            amplification = fmax(amplification, sum), growth = fmax(growth, sum * pivot);
            zeros += norms[p] == 0;
            if (LANE == 0) pivot_at = p;
        }
        __syncthreads();
        const int p = pivot_at;
        BY_TEAMS(c, 0, n) {
            if (done[c]) continue;
            const f64 weight = row[c];
            update(&a(0, c), 0, n, [&](int i) { return (i == p ? 0 : a(i, c)) - column[i] * weight; });
        }
        BY_THREADS(i, n) {
            mixer[i * n + j] = done[i] && norms[i] > 0 ? column[i] / norms[i] : 0;
            factor[j * n + i] = row[i] * norms[i];
        }
    }
    if (THREAD == 0) report[0] = amplification, report[1] = growth, report[2] = zeros;
}

// From the ascending eigenvalues `w` of a^T a: the singular values of a. With the eigenvectors `x`,
// also vh, and the `mixer` for which a @ mixer is u. `s` and `vh` are float32 if `single`.
BATCHED_KERNEL(singular_from_eigen, const f64 *w, void *s, f64 *mixer, void *vh, int single) {
    GK_BEGIN();
    FOR_EACH_ITEM(j) {
        const f64 value = sqrt(w[n - 1 - j]);
        if (THREAD == 0) single ? ((f32 *)s)[j] = value : ((f64 *)s)[j] = value;
        if (mixer) BY_THREADS(i, n) {
            const f64 element = x[strides(0, i, n - 1 - j)];
            mixer[i * (i64)n + j] = element / value;
            single ? ((f32 *)vh)[j * n + i] = element : ((f64 *)vh)[j * n + i] = element;
        }
    }
}
