// batched_determinant: determinants, or their signs and logarithms, from the pivots of elimination.

#include "cuda/linalg/batched_elimination.h"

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
