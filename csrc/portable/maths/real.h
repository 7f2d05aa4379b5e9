// maths/real: the real functions of the op table that C lacks, or defines otherwise.
//
// Templates: _compiler/maths.py copies each function that a kernel calls, once per precision. R is
// f32 or f64 and U the unsigned type of its width. Literals and R_ constants take R's precision.
// Keep: results depend on the operands' values alone, so a scalar and an array give the same bits.

GK_FN bool gk_signbit(R a) {
    return R_BITS(a) >> (8 * sizeof(R) - 1);
}

GK_FN bool gk_isinf(R a) {
    return fabs(a) == R_INF;
}

GK_FN bool gk_isfinite(R a) {
    return fabs(a) < R_INF;
}

// Unlike fmax and fmin, these two return a NaN operand. A tie returns b.
GK_FN R gk_maximum(R a, R b) {
    return a > b || a != a ? a : b;
}

GK_FN R gk_minimum(R a, R b) {
    return a < b || a != a ? a : b;
}

// These two ignore a NaN operand, even a signalling one, which C leaves open.
GK_FN R gk_fmax(R a, R b) {
    return a > b || b != b ? a : b;
}

GK_FN R gk_fmin(R a, R b) {
    return a < b || b != b ? a : b;
}

// Beyond 4096 either way, every result is 0 or infinite. NaN counts as 0, as in a cast.
GK_FN R gk_ldexp(R a, R b) {
    return ldexp(a, b == b ? (i32)fmin(fmax(b, -4096.0), 4096.0) : 0);
}

GK_FN R gk_frexp_mantissa(R a) {
    i32 exponent;
    return gk_isfinite(a) ? frexp(a, &exponent) : a;
}

GK_FN R gk_frexp_exponent(R a) {
    i32 exponent = 0;
    if (gk_isfinite(a)) frexp(a, &exponent);
    return (R)exponent;
}

GK_FN R gk_nextafter(R a, R b) {
    if (a != a || b != b) return a + b;
    if (a == b) return b;
    if (a == 0.0) return copysign(R_OF((U)1), b);
    return R_OF((a < b) == (a > 0.0) ? R_BITS(a) + 1 : R_BITS(a) - 1);
}

// CUDA's float64 hypot overflows when one operand is the largest float, however small the other is.
GK_FN R gk_hypot(R a, R b) {
    const R x = fabs(a), y = fabs(b), negligible = 0.5 * R_ROOT_EPS;
    return y < negligible * x ? x : x < negligible * y ? y : hypot(x, y);
}

// a / b for a `b` that all threads share. If it is a power of two, a product gives the same bits.
GK_FN R gk_divide_by_scalar(R a, R b) {
    const R inverse = R_OF(2 * R_BITS(1.0) - R_BITS(b));
    if (fma(inverse, b, -1.0) == 0.0) return a * inverse;
    return a / b;
}

GK_FN R gk_remainder(R a, R b) {
    const R rest = fmod(a, b);
    if (rest == 0.0) return copysign(0.0, b);
    return (rest < 0.0) != (b < 0.0) ? rest + b : rest;
}

// floor(a / b) would be one too large where the division rounds up to an integer, as 1 / 0.1 does.
GK_FN R gk_floor_divide(R a, R b) {
    if (b == 0.0 || !gk_isfinite(a) || !gk_isfinite(b)) return a / b;
    const R rest = fmod(a, b);
    R quotient = (a - rest) / b;
    if (rest != 0.0 && (rest < 0.0) != (b < 0.0)) quotient -= 1.0;
    if (quotient == 0.0) return copysign(0.0, a) * copysign(1.0, b);
    const R whole = floor(quotient);
    return quotient - whole > 0.5 ? whole + 1.0 : whole;
}

GK_COLD R gk_general_pow(R a, R b) {
    if (b == 0.5) return a == -R_INF ? R_INF : sqrt(a) + 0.0;
    if (b == 1.0) return a;
    if (b == -1.0) return 1.0 / a;
    if (a > 0.000000001 && a < 1000000000.0) {  // no step overflows, and each rounds correctly
        if (b == -1.5) return 1.0 / (a * sqrt(a));
        if (b == 1.5) return a * sqrt(a);
        if (b == -0.5) return 1.0 / sqrt(a);
        if (b == -2.0) return 1.0 / (a * a);
        if (b == 4.0) return (a * a) * (a * a);
    }
    return pow(a, b);
}

// A scalar exponent is a run-time argument. Squares and cubes cost one branch that all threads
// take alike, and the long code for the rest stays out of line.
GK_FN R gk_pow(R a, R b) {
    R result = a * a;
    if (b != 2.0) result = b == 3.0 ? result * a : gk_general_pow(a, b);
    return result;
}

GK_FN R gk_sin(R a) {
    return sin(a);
}

GK_FN R gk_cos(R a) {
    return cos(a);
}

GK_FN R gk_logaddexp(R a, R b) {
    if (a == b) return a + R_LN2;  // also equal infinities, whose difference is NaN
    return (a > b ? a : b) + log1p(exp(-fabs(a - b)));
}

GK_FN R gk_logaddexp2(R a, R b) {
    if (a == b) return a + 1.0;
    return (a > b ? a : b) + 1.4426950408889634 * log1p(exp2(-fabs(a - b)));
}

GK_FN R gk_over_one_plus(R a, R small) {
    return a / (1.0 + small);
}

GK_FN R gk_sigmoid(R a) {
    const R small = exp(-fabs(a));
    return gk_over_one_plus(a < 0.0 ? small : 1.0, small);
}

// (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel for negative u. Below -100 that factor
// is zero, and the limit keeps -inf from making the product NaN.
GK_FN R gk_gelu(R a) {
    return fmax(a, -100.0) * gk_sigmoid(a * fma(a * a, 0.07135481627260025, 1.5957691216057308));
}
