// maths/special/complex: the special functions that SciPy also has for complex numbers.
//
// Unlike those of maths/complex.h, they are accurate beside the modulus of the result, and not in
// each component. On the real axis they are the real functions.

GK_FN C gk_cnegative(C z) {
    return gk_complex(-z.re, -z.im);
}

GK_FN C gk_cinverse(C z) {
    return gk_cdivide(gk_complex(1.0, 0.0), z);
}

GK_FN C gk_csquare(C z) {
    return gk_complex((z.re - z.im) * (z.re + z.im), 2.0 * z.re * z.im);
}

// factor exp(exponent), which may be finite although the exponential is not.
GK_COLD C gk_ctimes_exp(C factor, C exponent) {
    const R root = exp(0.5 * exponent.re);
    if (root == 0.0) return gk_complex(0.0, 0.0);
    const C turned = gk_cmultiply(factor, gk_direction(exponent.im));
    return gk_cscale(gk_cscale(turned, root), root);
}

GK_FN bool gk_is_absorbing(C x, C y) {
    return x.re == 0.0 && x.im == 0.0 && y.re == y.re && y.im == y.im;
}

GK_FN C gk_cxlogy(C x, C y) {
    return gk_is_absorbing(x, y) ? gk_complex(0.0, 0.0) : gk_cmultiply(x, gk_clog(y));
}

GK_FN C gk_cxlog1py(C x, C y) {
    return gk_is_absorbing(x, y) ? gk_complex(0.0, 0.0) : gk_cmultiply(x, gk_clog1p(y));
}

// erfcx(z) for z.re >= 0: the integral of exp(-t^2) / (z - i t) / pi, by the trapezoidal rule with
// a step of 1/2. The nodes straddle z.im, and the pole's residue takes away the rule's error.
GK_COLD C gk_cerfcx_right(C z) {
    if (gk_isinf(z.re) || gk_isinf(z.im)) return gk_complex(0.0, 0.0);
    if (gk_clarger(z) > 1.0 / R_ROOT_EPS) return gk_cscale(gk_cinverse(z), 0.5641895835477563);
    const R offset = z.im - 0.5 * floor(2.0 * z.im) - 0.25;
    C sum = gk_complex(0.0, 0.0);
    GK_NO_UNROLL for (int k = -13; k <= 13; ++k) {
        const R t = fma(0.5, (R)k, offset), rise = z.im - t;
        const R weight = exp(-t * t) / fma(z.re, z.re, rise * rise);
        sum = gk_complex(fma(weight, z.re, sum.re), fma(-weight, rise, sum.im));
    }
    sum = gk_cscale(sum, 0.5 / R_PI);
    if (z.re > 2.0 * R_PI) return sum;
    return gk_cadd(sum, gk_cscale(gk_cexp(gk_csquare(z)), 2.0 / (1.0 + exp(4.0 * R_PI * z.re))));
}

GK_COLD C gk_cerfcx(C z) {
    if (z.im == 0.0) return gk_complex(gk_erfcx(z.re), -z.im);
    if (z.re >= 0.0) return gk_cerfcx_right(z);
    return gk_csubtract(gk_cscale(gk_cexp(gk_csquare(z)), 2.0), gk_cerfcx_right(gk_cnegative(z)));
}

GK_COLD C gk_cerfc(C z) {
    if (z.im == 0.0) return gk_complex(erfc(z.re), -z.im);
    const C right = z.re < 0.0 ? gk_cnegative(z) : z;
    C tail = gk_ctimes_exp(gk_cerfcx_right(right), gk_cnegative(gk_csquare(right)));
    if (z.re == 0.0) tail = gk_complex(1.0, gk_isinf(z.im) ? -z.im : tail.im);
    return z.re < 0.0 ? gk_complex(2.0 - tail.re, -tail.im) : tail;
}

GK_COLD C gk_cerf(C z) {
    if (z.im == 0.0) return gk_complex(erf(z.re), z.im);
    if (gk_clarger(z) < 0.75) {
        const C square = gk_csquare(z);
        C sum = gk_complex(0.0, 0.0);
        GK_NO_UNROLL for (R n = 19.0; n >= 0.0; n -= 1.0) {
            sum = gk_cscale(gk_cmultiply(sum, square), -1.0 / (n + 1.0));
            sum.re += 1.0 / (2.0 * n + 1.0);
        }
        return gk_cmultiply(z, gk_cscale(sum, 1.1283791670955126));
    }
    const C rest = gk_cerfc(z);
    return gk_complex(1.0 - rest.re, -rest.im);
}

GK_FN C gk_cndtr(C z) {
    if (z.im == 0.0) return gk_complex(gk_ndtr(z.re), z.im);
    return gk_cscale(gk_cerfc(gk_cscale(z, -R_ROOT_HALF)), 0.5);
}

GK_COLD C gk_clog_ndtr(C z) {
    if (z.im == 0.0) return gk_complex(gk_log_ndtr(z.re), z.im);
    const C exponent = gk_cscale(gk_csquare(z), -0.5);
    if (z.re > 0.0 && exponent.re < 0.5 * R_LOG_MAX) {
        return gk_clog1p(gk_cnegative(gk_cndtr(gk_cnegative(z))));
    }
    // ndtr(z) is exp(exponent) times this factor, apart from a 1 that is negligible on the right.
    const R side = z.re > 0.0 ? 1.0 : -1.0;
    const C factor = gk_cscale(gk_cerfcx_right(gk_cscale(z, side * R_ROOT_HALF)), -0.5 * side);
    const C turned = gk_ctimes_exp(factor, gk_complex(0.0, exponent.im));
    return gk_complex(exponent.re + gk_clog_abs(factor), atan2(turned.im, turned.re));
}

// The sum of B(2k) / (2k) z^(-2k) for abs(z) >= 10, as in the series of psi. If `is_integrated`,
// each term is also multiplied by z / (2k - 1), as in Stirling's series.
GK_FN C gk_bernoulli_series(C z, bool is_integrated) {
    const R coefficients[8] = {
        1.0 / 12.0, -1.0 / 120.0, 1.0 / 252.0, -1.0 / 240.0, 1.0 / 132.0, -691.0 / 32760.0,
        1.0 / 12.0, -3617.0 / 8160.0,
    };
    const C inverse = gk_cinverse(z), square = gk_csquare(inverse);
    C sum = gk_complex(0.0, 0.0);
    GK_UNROLL for (int k = 7; k >= 0; --k) {
        sum = gk_cmultiply(sum, square);
        sum.re += coefficients[k] / (is_integrated ? (R)(2 * k + 1) : 1.0);
    }
    return gk_cmultiply(sum, is_integrated ? inverse : square);
}

// 2 sin(pi z) exp(-pi abs(z.im)), which does not overflow.
GK_FN C gk_scaled_csinpi(C z) {
    const R fall = expm1(-2.0 * R_PI * fabs(z.im));
    return gk_complex(sinpi(z.re) * (2.0 + fall), cospi(z.re) * copysign(fall, z.im));
}

// Both functions reflect z to the right half-plane, then raise it until Stirling's series serves.
GK_COLD C gk_cgamma(C z) {
    if (!gk_isfinite(z.re) || !gk_isfinite(z.im)) return gk_complex(R_NAN, R_NAN);
    if (z.im == 0.0 && gk_is_pole(z.re)) return gk_complex(R_NAN, R_NAN);
    if (z.im == 0.0) return gk_complex(gk_gamma(z.re), z.im);
    const bool is_left = z.re < 0.0;
    C w = is_left ? gk_complex(1.0 - z.re, -z.im) : z, product = gk_complex(1.0, 0.0);
    GK_NO_UNROLL for (; gk_clarger(w) < 10.0; w.re += 1.0) product = gk_cmultiply(product, w);
    // gamma(w) is sqrt(2 pi) exp(exponent).
    C exponent = gk_csubtract(gk_cmultiply(gk_complex(w.re - 0.5, w.im), gk_clog(w)), w);
    exponent = gk_cadd(exponent, gk_bernoulli_series(w, true));
    C factor = gk_cinverse(product);
    if (is_left) {
        exponent = gk_complex(-exponent.re - R_PI * fabs(z.im), -exponent.im);
        factor = gk_cdivide(product, gk_scaled_csinpi(z));
    }
    return gk_ctimes_exp(gk_cscale(factor, 2.5066282746310002), exponent);
}

GK_COLD C gk_cpsi(C z) {
    if (z.im == 0.0 && gk_is_pole(z.re)) return gk_complex(R_NAN, R_NAN);
    if (z.im == 0.0) return gk_complex(gk_psi(z.re), z.im);
    if (z.re != z.re || z.im != z.im) return gk_complex(R_NAN, R_NAN);
    C w = z, sum = gk_complex(0.0, 0.0);
    if (z.re < 0.0) {
        const R fall = expm1(-2.0 * R_PI * fabs(z.im)), odd = copysign(fall, z.im);
        const C cosine = gk_complex(cospi(z.re) * (2.0 + fall), -sinpi(z.re) * odd);
        w = gk_complex(1.0 - z.re, -z.im);
        sum = gk_cscale(gk_cdivide(cosine, gk_scaled_csinpi(z)), R_PI);
    }
    GK_NO_UNROLL for (; gk_clarger(w) < 10.0; w.re += 1.0) sum = gk_cadd(sum, gk_cinverse(w));
    sum = gk_cadd(sum, gk_cadd(gk_cscale(gk_cinverse(w), 0.5), gk_bernoulli_series(w, false)));
    return gk_csubtract(gk_clog(w), sum);
}
