// maths/special/bessel: Bessel functions of order 0 and 1, and their modified forms.
//
// Each is a polynomial in x^2 near the origin, and one in 1 / x times its asymptotic form beyond.
// `order` is a constant at every call. CUDA's own j0 and j1 lose digits as x grows, and its
// cyl_bessel_i0 and cyl_bessel_i1 take more instructions.

GK_FN R gk_near_modified(int order, R size) {
    const R t = size * size * 0.00390625;
    return order ? size * gk_fit_i1(t) : gk_fit_i0(t);
}

GK_FN R gk_far_scaled_modified(int order, R size) {
    const R root = rsqrt(size), t = root * root;
    return root * (order ? gk_fit_i1e(t) : gk_fit_i0e(t));
}

GK_FN R gk_scaled_modified(int order, R size) {
    if (size < 12.0) return gk_near_modified(order, size) * exp(-size);
    return gk_far_scaled_modified(order, size);
}

// The result is finite a little further than exp(size).
GK_FN R gk_modified(int order, R size) {
    if (size < 12.0) return gk_near_modified(order, size);
    const R root = exp(0.5 * size);
    return root * gk_far_scaled_modified(order, size) * root;
}

GK_FN R gk_i0(R x) {
    return gk_modified(0, fabs(x));
}

GK_FN R gk_i1(R x) {
    return copysign(gk_modified(1, fabs(x)), x);
}

GK_FN R gk_i0e(R x) {
    return gk_scaled_modified(0, fabs(x));
}

GK_FN R gk_i1e(R x) {
    return copysign(gk_scaled_modified(1, fabs(x)), x);
}

// cos(x) + i sin(x). CUDA's float64 sin and cos share no work unless they are called as one.
GK_FN C gk_direction(R x) {
#if GK_CUDA
    if (sizeof(R) == 8) {
        C z;
        sincos(x, &z.im, &z.re);
        return z;
    }
#endif
    return gk_complex(gk_cos(x), gk_sin(x));
}

// Hankel's form. Its phase is x less an odd multiple of pi / 4, and that difference would round.
// So the sine and the cosine of x itself are combined.
GK_FN R gk_far_bessel(int order, R size) {
    const R root = rsqrt(size), inverse = root * root, t = fma(72.0 * inverse, inverse, -1.0);
    const R p = order ? gk_fit_p1(t) : gk_fit_p0(t);
    const R q = inverse * (order ? gk_fit_q1(t) : gk_fit_q0(t));
    const C z = gk_direction(size);
    return root * (order ? fma(p + q, z.im, (q - p) * z.re) : fma(p - q, z.im, (p + q) * z.re));
}

GK_FN R gk_j0(R x) {
    if (fabs(x) < R_ROOT_EPS) return 1.0;
    return fabs(x) < 6.0 ? gk_fit_j0(fma(0.0625 * x, x, -1.0)) : gk_far_bessel(0, fabs(x));
}

GK_FN R gk_j1(R x) {
    if (fabs(x) < 6.0) return x * gk_fit_j1(fma(0.0625 * x, x, -1.0));
    return copysign(1.0, x) * gk_far_bessel(1, fabs(x));
}
