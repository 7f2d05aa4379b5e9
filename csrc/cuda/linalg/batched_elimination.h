// batched_elimination: Cholesky and LU factorizations, solutions and determinants.
//
// Work:     see batched.h. Team 0 prepares a column, then all teams update the columns after it.
// Keep:     a multiplier of 0 is applied like any other, so that NaN reaches the result.

#include "cuda/linalg/batched.h"

// Room: a matrix (n, n).
BATCHED_KERNEL(batched_cholesky, T *out, u8 *failed) {
    const Matrix a = BLOCK_ROOM.matrix(n, n);
    FOR_EACH_ITEM(item) {
        BY_ELEMENTS(i, j, n, n) a(i, j) = j <= i ? widen(x[strides(item, i, j)]) : number(0);
        bool definite = true;
        for (int j = 0; j < n; j++) {
            __syncthreads();
            if (TEAM == 0) {
                const f64 pivot = real(a(j, j)), root = sqrt(pivot);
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
        if (THREAD == 0) failed[item] = !definite;
    }
}

// Makes the first n of `columns` columns upper triangular, with partial pivoting. Returns how many
// rows were exchanged.
GK_FN int eliminate(Matrix a, int n, int columns) {
    __shared__ int pivot_row;
    int exchanges = 0;
    for (int j = 0; j < n; j++) {
        __syncthreads();
        if (TEAM == 0) {
            Largest largest = {0, j};
            BY_LANES(i, j, n) largest.offer(isnan(rough(a(i, j))) ? 0x1p1023 : rough(a(i, j)), i);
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

// An item is one matrix with `width` of its k right sides. Room: a matrix (n, n + width).
BATCHED_KERNEL(batched_solve, T *out, u8 *failed, const T *b, Strides b_strides, i64 k,
               i64 width) {
    const Matrix a = BLOCK_ROOM.matrix(n, n + width);
    const i64 parts = (k + width - 1) / width;
    FOR_EACH_ITEM(item) {
        const i64 matrix = item / parts, left = item % parts * width;
        const int sides = min(width, k - left);
        BY_ELEMENTS(i, j, n, n) a(i, j) = widen(x[strides(matrix, i, j)]);
        BY_ELEMENTS(i, j, n, sides) a(i, n + j) = widen(b[b_strides(matrix, i, left + j)]);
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
        if (THREAD == 0 && left == 0) failed[matrix] = singular;
    }
}

// A product whose exponent is kept apart, so that only the result can overflow.
struct Determinant {
    S fraction;
    int exponent;

    __device__ void multiply(S pivot) {
        const int first = exponent_of(rough(pivot));
        fraction = fraction * scaled(pivot, -first);
        const int second = exponent_of(rough(fraction));
        fraction = scaled(fraction, -second);
        exponent += first + second;
    }
    // Without `logarithm`, `out` gets the determinant; with it, the sign.
    __device__ void store(T *out, R *logarithm, i64 item) const {
        const f64 size = magnitude(fraction);
        if (size == 0)
            out[item] = narrow(number(0));
        else if (!logarithm)
            out[item] = narrow(scaled(fraction, exponent));
        else
            out[item] = narrow(isinf(size) && !COMPLEX ? number(copysign(1.0, real(fraction))) : fraction / size);
        if (!logarithm) return;
        const bool fits = abs(exponent) < 1000;
        logarithm[item] = fits ? log(ldexp(size, exponent)) : log(size) + exponent * 0.6931471805599453;
    }
};

// Room: a matrix (n, n).
BATCHED_KERNEL(batched_determinant, T *out, R *logarithm) {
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
BATCHED_KERNEL(factored_determinant, T *out, R *logarithm, const i64 *pivots) {
    FOR_EACH_ITEM(item) {
        if (THREAD != 0) continue;
        Determinant product = {number(1), 0};
        for (int j = 0; j < n; j++) {
            const S pivot = widen(x[strides(item, j, j)]);
            product.multiply(pivots[item * n + j] == j + 1 ? pivot : -pivot);
        }
        product.store(out, logarithm, item);
    }
}
