// maths/special/elementary: the special functions that are logarithms and exponentials, arranged
// so that they do not cancel.
//
// Every header of this folder holds templates, like maths/real.h. The gk_fit_ polynomials are in
// fits_f32.h and fits_f64.h.
// Keep: special values are SciPy's, arithmetic stays in R, and every loop has a fixed bound.

GK_FN R gk_xlogy(R x, R y) {
    return x == 0.0 && y == y ? 0.0 : x * log(y);
}

GK_FN R gk_xlog1py(R x, R y) {
    return x == 0.0 && y == y ? 0.0 : x * log1p(y);
}

GK_FN R gk_entr(R x) {
    return x == 0.0 ? 0.0 : x < 0.0 ? -R_INF : -x * log(x);
}

// log(a / b) for positive operands whose quotient may be out of range.
GK_COLD R gk_log_far_ratio(R a, R b) {
    return log(a) - log(b);
}

// log(a / b), given gap = a - b, which keeps its accuracy where a / b is near 1.
GK_FN R gk_log_ratio(R a, R b, R gap) {
    const R excess = fabs(gap) / fmin(a, b);
    R result = copysign(log1p(excess), gap);
    if (excess == R_INF) result = gk_log_far_ratio(a, b);
    return result;
}

GK_FN R gk_logit(R p) {
    return gk_log_ratio(p + 0.0, 1.0 - p, 2.0 * p - 1.0);
}

GK_FN R gk_rel_entr(R x, R y) {
    if (x != x || y != y) return x + y;
    if (x > 0.0 && y > 0.0) return x * gk_log_ratio(x, y, x - y);
    return x == 0.0 && y >= 0.0 ? 0.0 : R_INF;
}

// x log(x / y) - gap for positive x and y, given gap = x - y. Where they are near each other, the
// logarithm is 2 atanh(v), and the first term of its series cancels exactly.
GK_FN R gk_deviance(R x, R y, R gap) {
    const R half_sum = 0.5 * x + 0.5 * y;
    if (fabs(gap) < half_sum) {
        const R v = 0.5 * (gap / half_sum);
        return v * fma(x, 2.0 * v * v * gk_fit_atanh(v * v), gap);
    }
    const R ratio = x / y;
    R log_ratio = log(ratio);
    if (!(ratio >= R_TINY && ratio < R_INF)) log_ratio = gk_log_far_ratio(x, y);
    return fma(x, log_ratio, -gap);
}

GK_FN R gk_kl_div(R x, R y) {
    if (x != x || y != y) return x + y;
    if (x > 0.0 && y > 0.0) return gk_deviance(x, y, x - y);
    return x == 0.0 && y >= 0.0 ? y : R_INF;
}

// exp(x) / x, which is finite a little further than exp(x).
GK_COLD R gk_far_exprel(R x) {
    const R root = exp(0.5 * x);
    return x == R_INF ? x : root / x * root;
}

GK_FN R gk_exprel(R x) {
    R result = fabs(x) < R_EPS ? 1.0 : expm1(x) / x;
    if (x > R_LOG_MAX) result = gk_far_exprel(x);
    return result;
}

// The quotient is finite a little further than the power.
GK_COLD R gk_far_boxcox(R x, R power) {
    const R whole = pow(x, power);
    if (whole < R_INF) return (whole - 1.0) / power;
    const R root = pow(x, 0.5 * power);
    return root / power * root;
}

// expm1 magnifies the rounding error of its argument, so a large one is left to pow.
GK_FN R gk_boxcox(R x, R power) {
    const R log_x = log(x), exponent = power * log_x;
    R result = power == 0.0 || fabs(exponent) < R_EPS ? log_x : expm1(exponent) / power;
    if (exponent > 6.0) result = gk_far_boxcox(fabs(x), power);
    return result;
}
