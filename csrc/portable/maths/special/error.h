// maths/special/error: the error function's relatives, and the normal distribution.
//
// Both dialects have erf and erfc, and CUDA has erfcx and the inverses. The rest are built on one
// fit, which takes fewer instructions than CUDA's normcdf.

// erfcx(x) for x >= 0.
GK_FN R gk_erfcx_right(R x) {
    const R inverse = 1.0 / (x + 2.0);
    return inverse * gk_fit_erfcx(x < 2.0 ? fma(2.0 * x, inverse, -1.0) : fma(-4.0, inverse, 1.0));
}

// exp(scale x^2) for a `scale` that is a power of two, without the rounding error of the square.
GK_FN R gk_exp_near_square(R scale, R x) {
    const R square = x * x;
    return exp(scale * square) * fma(scale, fma(x, x, -square), 1.0);
}

// The same for any x. Beyond 64 the result is out of range.
GK_FN R gk_exp_square(R scale, R x) {
    return gk_exp_near_square(scale, fmin(fabs(x), 64.0));
}

GK_FN R gk_erfcx(R x) {
#if GK_CUDA
    return erfcx(x);
#else
    const R right = gk_erfcx_right(fabs(x));
    return x < 0.0 ? 2.0 * gk_exp_square(1.0, x) - right : right;
#endif
}

// ndtr(-|x|) exp(x^2 / 2).
GK_FN R gk_scaled_normal_tail(R x) {
    return 0.5 * gk_erfcx_right(R_ROOT_HALF * fabs(x));
}

GK_FN R gk_ndtr(R x) {
    const R tail = gk_scaled_normal_tail(x) * gk_exp_square(-0.5, x);
    return x == 0.0 ? 0.5 : x < 0.0 ? tail : 1.0 - tail;
}

GK_FN R gk_log_ndtr(R x) {
    const R scaled = gk_scaled_normal_tail(x);
    return x < 0.0 ? fma(-0.5 * x, x, log(scaled)) : log1p(-scaled * gk_exp_square(-0.5, x));
}

// x ndtr(x), in few enough instructions to keep up with memory for 16-bit floats too.
GK_FN R gk_gelu_exact(R x) {
    const R size = fmin(fabs(x), 64.0);
    const R inverse = gk_over_one_plus(1.0, fma(R_ROOT_HALF, size, 1.0));
    const R scaled = 0.5 * size * inverse * gk_fit_erfcx(fma(-4.0, inverse, 1.0));
    return copysign(fma(-scaled, gk_exp_near_square(-0.5, size), x < 0.0 ? 0.0 : x), x);
}

// The x >= 0 with erf(x) = inner and erfc(x) = outer. The smaller of the two must be exact.
GK_COLD R gk_invert_erf(R inner, R outer) {
    if (!(outer > 0.0)) return outer == 0.0 ? R_INF : R_NAN;
    const R half_root_pi = 0.8862269254527580;
    if (inner < R_ROOT_EPS) return half_root_pi * inner;
    // Winitzki's approximation is within 0.4%, and each of Newton's steps squares that.
    const bool is_tail = outer < 0.5;
    const R depth = is_tail ? -log(outer * (1.0 + inner)) : -log1p(-inner * inner);
    const R middle = 4.3307 - 0.5 * depth, product = 6.8027 * depth;
    R x = sqrt(product / (sqrt(middle * middle + product) + middle));
    GK_NO_UNROLL for (int step = 0; step < (sizeof(R) == 4 ? 2 : 3); ++step) {
        if (is_tail) {
            const R scaled = gk_erfcx_right(x);
            x += half_root_pi * scaled * (fma(-x, x, -log(outer)) + log(scaled));
        } else {
            x += half_root_pi * exp(x * x) * (inner - erf(x));
        }
    }
    return x;
}

GK_FN R gk_erfinv(R y) {
#if GK_CUDA
    return erfinv(y);
#else
    return copysign(gk_invert_erf(fabs(y), 1.0 - fabs(y)), y);
#endif
}

GK_FN R gk_ndtri(R p) {
#if GK_CUDA
    return normcdfinv(p) + 0.0;
#else
    const R centered = 2.0 * p - 1.0, outer = 2.0 * fmin(p, 1.0 - p);
    return copysign(2.0 * R_ROOT_HALF * gk_invert_erf(fabs(centered), outer), centered);
#endif
}
