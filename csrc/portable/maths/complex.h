// maths/complex: the complex functions of the op table.
//
// Templates, like maths/real.h, whose functions these may call. C is the complex type over R.
// The inverse functions follow Kahan's formulas, in which the sign of a zero picks the side of a
// branch cut.
// Keep: no intermediate overflows where the result is finite, and each component is accurate on its
//       own, not only beside the other.

GK_FN C gk_complex(R re, R im) {
    C z;
    z.re = re;
    z.im = im;
    return z;
}

// i conj(z). It turns an odd hyperbolic function into its circular twin, and back.
GK_FN C gk_cswap(C z) {
    return gk_complex(z.im, z.re);
}

GK_FN R gk_clarger(C z) {
    return fmax(fabs(z.re), fabs(z.im));
}

GK_FN C gk_cscale(C z, R factor) {
    return gk_complex(z.re * factor, z.im * factor);
}

GK_FN C gk_cadd(C a, C b) {
    return gk_complex(a.re + b.re, a.im + b.im);
}

GK_FN C gk_csubtract(C a, C b) {
    return gk_complex(a.re - b.re, a.im - b.im);
}

GK_FN C gk_cmultiply(C a, C b) {
    return gk_complex(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

// A power of four that moves z away from the ends of the range.
GK_FN R gk_cheadroom(C z) {
    const R size = gk_clarger(z);
    return size > 0.25 * R_MAX ? 0.25 : size < R_TINY / R_EPS ? 1.0 / (R_EPS * R_EPS) : 1.0;
}

// Smith's method.
GK_FN C gk_cdivide(C a, C b) {
    if (b.re == 0.0 && b.im == 0.0) return gk_complex(a.re / fabs(b.re), a.im / fabs(b.im));
    const R a_scale = gk_cheadroom(a), b_scale = gk_cheadroom(b);
    a = gk_cscale(a, a_scale);
    b = gk_cscale(b, b_scale);
    const bool wide = fabs(b.re) >= fabs(b.im);
    const R major = wide ? b.re : b.im, minor = wide ? b.im : b.re;
    const R ratio = minor / major, divisor = major + minor * ratio;
    const R re = wide ? a.re + a.im * ratio : a.re * ratio + a.im;
    const R im = wide ? a.im - a.re * ratio : a.im * ratio - a.re;
    const C quotient = gk_complex(re / divisor, im / divisor);
    return a_scale == b_scale ? quotient : gk_cscale(quotient, b_scale / a_scale);
}

GK_FN C gk_csign(C z) {
    if (z.re == 0.0 && z.im == 0.0) return gk_complex(0.0, 0.0);
    const R size = gk_maximum(fabs(z.re), fabs(z.im));
    const R x = z.re / size, y = z.im / size, length = sqrt(x * x + y * y);
    return gk_complex(x / length, y / length);
}

GK_COLD C gk_csqrt(C z) {
    if (gk_isinf(z.im)) return gk_complex(R_INF, z.im);
    if (z.re == 0.0 && z.im == 0.0) return gk_complex(0.0, z.im);
    const R scale = gk_cheadroom(z);
    const C w = gk_cscale(z, scale);
    const R major = sqrt(0.5 * (fabs(w.re) + hypot(w.re, w.im))) / sqrt(scale);
    const R minor = z.im / (2.0 * major);
    return z.re >= 0.0 ? gk_complex(major, minor) : gk_complex(fabs(minor), copysign(major, z.im));
}

// offset + x^2 + y^2, with the rounding errors of the squares. It may cancel when x^2 is added.
GK_FN R gk_add_squares(R offset, R x, R y) {
    const R xx = x * x, yy = y * y;
    return ((offset + xx) + yy) + (fma(x, x, -xx) + fma(y, y, -yy));
}

// log(abs(z)).
GK_COLD R gk_clog_abs(C z) {
    const R x = fabs(z.re), y = fabs(z.im), major = x > y ? x : y, minor = x > y ? y : x;
    if (major > 0.5 && major < 2.0 && minor < 2.0) {
        return 0.5 * log1p(gk_add_squares(-1.0, major, minor));
    }
    const R scale = gk_cheadroom(z);
    return log(hypot(x * scale, y * scale)) - (scale == 1.0 ? 0.0 : log(scale));
}

GK_COLD C gk_clog(C z) {
    return gk_complex(gk_clog_abs(z), atan2(z.im, z.re));
}

GK_FN C gk_clog2(C z) {
    return gk_cscale(gk_clog(z), 1.4426950408889634);
}

GK_FN C gk_clog10(C z) {
    return gk_cscale(gk_clog(z), 0.4342944819032518);
}

GK_COLD C gk_clog1p(C z) {
    C w = gk_clog(gk_complex(1.0 + z.re, z.im));
    if (z.re > -0.5 && z.re < 1.0 && fabs(z.im) < 1.0) {
        w.re = 0.5 * log1p(gk_add_squares(2.0 * z.re, z.im, z.re));
    }
    return w;
}

// factor exp(x) (cos y + i sin y), which may be finite although exp(x) is not.
GK_COLD C gk_cpolar(R factor, R x, R y) {
    const C direction = gk_complex(cos(y), sin(y));
    const bool large = x > R_LOG_MAX;
    const R size = exp(large ? 0.5 * x : x);
    return gk_cscale(gk_cscale(direction, factor * size), large ? size : 1.0);
}

GK_FN C gk_cexp(C z) {
    if (z.im == 0.0) return gk_complex(exp(z.re), z.im);
    if (gk_isinf(z.re) && !gk_isfinite(z.im)) {
        return z.re < 0.0 ? gk_complex(0.0, 0.0) : gk_complex(R_INF, R_NAN);
    }
    return gk_cpolar(1.0, z.re, z.im);
}

GK_FN C gk_cexp2(C z) {
    if (z.im == 0.0) return gk_complex(exp2(z.re), z.im);
    return gk_cexp(gk_cscale(z, R_LN2));
}

GK_COLD C gk_cexpm1(C z) {
    const C w = gk_cexp(z);
    if (!(fabs(z.re) < 1.0)) return gk_complex(w.re - 1.0, w.im);
    const R sine = sin(0.5 * z.im);
    return gk_complex(expm1(z.re) * cos(z.im) - 2.0 * sine * sine + 0.0, w.im);
}

GK_COLD C gk_cpow(C a, C b) {
    const C one = gk_complex(1.0, 0.0);
    if (b.re == 0.0 && b.im == 0.0) return one;
    if (a.re == 0.0 && a.im == 0.0) {
        return b.re > 0.0 ? gk_complex(0.0, 0.0) : gk_complex(R_NAN, R_NAN);
    }
    if (b.im == 0.0 && fabs(b.re) < 100.0 && b.re == rint(b.re)) {
        // Products keep small Gaussian integers exact.
        C base = b.re < 0.0 ? gk_cdivide(one, a) : a;
        u32 bits = (u32)fabs(b.re);
        for (; (bits & 1) == 0; bits >>= 1) base = gk_cmultiply(base, base);
        C result = base;
        while ((bits >>= 1) != 0) {
            base = gk_cmultiply(base, base);
            if (bits & 1) result = gk_cmultiply(result, base);
        }
        if (gk_isfinite(result.re) && gk_isfinite(result.im)) return result;
        if (b.re == 1.0) return a;
    }
    return gk_cexp(gk_cmultiply(b, gk_clog(a)));
}

GK_COLD C gk_ccosh(C z) {
    const R x = z.re, y = z.im, side = copysign(1.0, x);
    if (y == 0.0) return gk_complex(cosh(x), side * y);
    if (x == 0.0 && !gk_isfinite(y)) return gk_complex(R_NAN, 0.0);
    if (gk_isinf(x) && !gk_isfinite(y)) return gk_complex(R_INF, R_NAN);
    if (fabs(x) > R_LOG_MAX) return gk_cpolar(0.5, fabs(x), side * y);
    return gk_complex(cosh(x) * cos(y), sinh(x) * sin(y));
}

GK_COLD C gk_csinh(C z) {
    const R x = z.re, y = z.im, side = copysign(1.0, x);
    if (y == 0.0) return gk_complex(sinh(x), y);
    if ((x == 0.0 || gk_isinf(x)) && !gk_isfinite(y)) return gk_complex(x, R_NAN);
    if (fabs(x) > R_LOG_MAX) return gk_cpolar(0.5 * side, fabs(x), side * y);
    return gk_complex(sinh(x) * cos(y), cosh(x) * sin(y));
}

GK_COLD C gk_ctanh(C z) {
    const R x = z.re, y = z.im;
    if (gk_isinf(x)) return gk_complex(copysign(1.0, x), copysign(0.0, y));
    if (y == 0.0) return gk_complex(tanh(x), y);
    if (!gk_isfinite(y)) return gk_complex(x == 0.0 ? x : R_NAN, R_NAN);
    const R tangent = tan(y), secant2 = 1.0 + tangent * tangent, decay = exp(-2.0 * fabs(x));
    if (decay < 0.25 * R_EPS) return gk_complex(copysign(1.0, x), 4.0 * tangent / secant2 * decay);
    const R sine = sinh(x), divisor = 1.0 + secant2 * sine * sine;
    return gk_complex(secant2 * sqrt(1.0 + sine * sine) * sine / divisor, tangent / divisor);
}

GK_FN C gk_ccos(C z) {
    return gk_ccosh(gk_complex(-z.im, z.re));
}

GK_FN C gk_csin(C z) {
    return gk_cswap(gk_csinh(gk_cswap(z)));
}

GK_FN C gk_ctan(C z) {
    return gk_cswap(gk_ctanh(gk_cswap(z)));
}

// The imaginary part of asin(z), given below = sqrt(1 - z) and above = sqrt(1 + z).
GK_FN R gk_casin_imag(C z, C below, C above) {
    if (gk_clarger(z) > 1.0 / R_EPS) return copysign(gk_clog_abs(z) + R_LN2, z.im);
    if (gk_clarger(z) < R_EPS && z.re == z.re) return z.im;
    return asinh(below.re * above.im - below.im * above.re);
}

GK_COLD C gk_casin(C z) {
    const C below = gk_csqrt(gk_complex(1.0 - z.re, -z.im));
    const C above = gk_csqrt(gk_complex(1.0 + z.re, z.im));
    const bool large = gk_clarger(z) > 1.0 / R_EPS;
    const R cosine = large ? fabs(z.im) : below.re * above.re - below.im * above.im;
    return gk_complex(z.re == 0.0 ? z.re : atan2(z.re, cosine), gk_casin_imag(z, below, above));
}

GK_COLD C gk_cacos(C z) {
    const C below = gk_csqrt(gk_complex(1.0 - z.re, -z.im));
    const C above = gk_csqrt(gk_complex(1.0 + z.re, z.im));
    const bool large = gk_clarger(z) > 1.0 / R_EPS;
    const R angle = atan2(large ? fabs(z.im) : below.re, large ? z.re : above.re);
    const R re = z.re == 0.0 ? R_HALF_PI : large ? angle : 2.0 * angle;
    return gk_complex(re, -gk_casin_imag(z, below, above));
}

GK_FN C gk_casinh(C z) {
    return gk_cswap(gk_casin(gk_cswap(z)));
}

GK_FN C gk_cacosh(C z) {
    const C w = gk_cacos(z);
    return gk_complex(fabs(w.im), copysign(w.re, z.im));
}

GK_COLD C gk_catanh(C z) {
    const R x = fabs(z.re), y = fabs(z.im);
    R re, im;
    if (gk_clarger(z) > 1.0 / R_EPS) {
        // 1 / z + i pi / 2.
        const R length = hypot(0.5 * x, 0.5 * y);
        re = gk_isinf(length) ? 0.0 : 0.25 * x / length / length;
        im = y != y || (x != x && y != R_INF) ? R_NAN : R_HALF_PI;
    } else {
        const R gap = 1.0 - x;
        if (x == 0.0 || (x < R_EPS && y < R_EPS)) re = x;
        else if (x == 1.0 && y < R_EPS) re = 0.5 * (R_LN2 - log(y));
        else re = 0.25 * log1p(4.0 * x / (gap * gap + y * y));
        im = 0.5 * atan2(2.0 * y, gap * (1.0 + x) - y * y);
    }
    return gk_complex(copysign(re, z.re), copysign(im, z.im));
}

GK_FN C gk_catan(C z) {
    return gk_cswap(gk_catanh(gk_cswap(z)));
}
