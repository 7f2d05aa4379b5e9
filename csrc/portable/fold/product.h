// product: the state of a floating-point prod. See folds.h.
//
// Whenever the product nears the end of the range, its exponent is set apart. So a result that fits
// is right whatever its partial products are, and a zero is not lost to an infinity that came of
// overflow.

#if GK_DOUBLE
#define GK_LEAST GK_F64_OF(123UL << 52)  // 2^-900
#else
#define GK_LEAST GK_F32_OF(27u << 23)  // 2^-100
#endif

typedef struct { GK_T fraction; i64 exponent; } gk_state;

#if GK_COMPLEX
GK_FN GK_REAL gk_size(GK_T x) { return fabs(x.re) + fabs(x.im); }
GK_FN GK_REAL gk_largest_part(GK_T x) { return fmax(fabs(x.re), fabs(x.im)); }

GK_FN GK_T gk_scale(GK_T x, int exponent) {
    const GK_T scaled = {ldexp(x.re, exponent), ldexp(x.im, exponent)};
    return scaled;
}
#else
GK_FN GK_REAL gk_size(GK_T x) { return fabs(x); }
GK_FN GK_REAL gk_largest_part(GK_T x) { return fabs(x); }
GK_FN GK_T gk_scale(GK_T x, int exponent) { return ldexp(x, exponent); }
#endif

GK_FN int gk_exponent(GK_T x) {
    const GK_REAL largest = gk_largest_part(x);
    return largest > 0 && largest < GK_INFINITY ? ilogb(largest) : 0;
}

GK_COLD gk_state gk_multiply_apart(gk_state s, GK_T x) {
    const int first = gk_exponent(s.fraction), second = gk_exponent(x);
    s.fraction = gk_combine(gk_scale(s.fraction, -first), gk_scale(x, -second));
    s.exponent += first + second;
    return s;
}

GK_FN gk_state gk_start(void) {
#if GK_COMPLEX
    gk_state s = {{1, 0}, 0};
#else
    gk_state s = {1, 0};
#endif
    return s;
}

GK_FN gk_state gk_push(gk_state s, GK_T x, gk_index j) {
    const GK_T product = gk_combine(s.fraction, x);
    const GK_REAL size = gk_size(product);
    const bool is_zero = gk_size(s.fraction) == 0 && size == 0;
    if (!(size > GK_LEAST && size < 1 / GK_LEAST) && !is_zero) return gk_multiply_apart(s, x);
    s.fraction = product;
    return s;
}

GK_FN gk_state gk_close(gk_state s) { return s; }

GK_FN gk_state gk_merge(gk_state a, gk_state b) {
    a.exponent += b.exponent;
    return gk_push(a, b.fraction, 0);
}

GK_FN GK_VALUE gk_finish(gk_state s, GK_REAL divisor) {
    return gk_scale(s.fraction, (int)max(min(s.exponent, (i64)4096), (i64)-4096));
}
