// pivot_product: a determinant, or its sign and logarithm, from the pivots of an elimination.
//
// It follows batched.h.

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
        const Real size = magnitude(fraction);
        if (size == 0)
            out[item] = narrow(number(0));
        else if (!logarithm)
            out[item] = narrow(scaled(fraction, exponent));
        else
            out[item] = narrow(isinf(size) && !COMPLEX ? number(copysign(Real(1), real(fraction))) : fraction / size);
        if (!logarithm) return;
        const bool fits = abs(exponent) < (SINGLE ? 100 : 1000);
        logarithm[item] = fits ? log(ldexp(size, exponent)) : log(size) + exponent * Real(0.6931471805599453);
    }
};
