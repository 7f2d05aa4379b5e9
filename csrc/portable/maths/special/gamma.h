// maths/special/gamma: the gamma function, its logarithm and derivative, and the beta function.

GK_FN bool gk_is_pole(R x) {
    return x <= 0.0 && x == floor(x);
}

GK_FN R gk_gamma(R x) {
    return x < 0.0 && x == floor(x) ? R_NAN : tgamma(x);
}

GK_FN R gk_gammaln(R x) {
    return x == -R_INF ? x : lgamma(x);
}

// lgamma(1 + x) for x from 0 to 1.
GK_FN R gk_lgamma1p(R x) {
    return x * gk_fit_lgamma1p(x - 0.5);
}

// lgamma(x) - ((x - 1/2) log(x) - x + log(2 pi) / 2), for x >= 1.
GK_FN R gk_stirling_error(R x) {
    return gk_fit_stirling(1.0 / (x + 1.0)) / x;
}

// psi(x) for x > 0. Both terms have the sign of x - root, so nothing cancels near that root.
GK_FN R gk_psi_right(R x) {
    // The root is in three parts, of which float32 holds the first two exactly.
    const R beyond = x - 1.4616321325302124 - 1.243815006546356e-08 + 1.2654465062537432e-16;
    const R fit = gk_fit_psi(1.0 - 4.0 / (x + 2.0));
    return x == R_INF ? x : fma(beyond / x, fit, log1p(beyond * 0.40623453916297975));
}

GK_FN R gk_psi(R x) {
    R result = gk_psi_right(x > 0.0 ? x : 1.0 - x);
    if (x <= 0.0) {
        const R turn = x - rint(x);
        result -= fabs(turn) < R_ROOT_EPS ? 1.0 / turn : R_PI * cospi(turn) / sinpi(turn);
        if (turn == 0.0) result = x == 0.0 ? -1.0 / x : R_NAN;
    }
    return result;
}

// betaln(a, b) for positive operands, from Stirling's formula wherever two lgamma would cancel.
GK_FN R gk_betaln_right(R first, R second) {
    const R a = fmin(first, second), b = fmax(first, second), sum = a + b;
    if (b == R_INF) return a == b ? R_NAN : -R_INF;
    if (a == 1.0) return 0.0 - log(b);
    if (b < 1.0) {
        // beta(a, b) = gamma(1 + a) gamma(1 + b) / gamma(1 + sum) * sum / (a b)
        const bool is_over = sum > 1.0;
        const R below = gk_lgamma1p(is_over ? sum - 1.0 : sum);
        return gk_lgamma1p(a) + gk_lgamma1p(b) - below + log((is_over ? 1.0 : sum) / b) - log(a);
    }
    const R errors = gk_stirling_error(b) - gk_stirling_error(sum);
    const R shared = fma(0.5 - b, log1p(a / b), errors);
    if (a < 1.0) return shared + gk_lgamma1p(a) - log(a) + a * (1.0 - log(sum));
    const R half_log_two_pi = 0.9189385332046727;
    return shared + gk_stirling_error(a) + half_log_two_pi - 0.5 * log(a) - a * log1p(b / a);
}

// log(abs(sin(pi x) / pi)) for x from -1 to 1.
GK_COLD R gk_log_sine(R x) {
    return log(fabs(x) < R_ROOT_EPS ? fabs(x) : fabs(sinpi(x)) / R_PI);
}

// The reflection formula turns negative operands into positive ones, and a sum of logarithms.
GK_COLD R gk_betaln(R first, R second) {
    if (first != first || second != second) return first + second;
    const R a = fmin(first, second), b = fmax(first, second), sum = a + b;
    R left = a, right = b, sign = 1.0, reflection = 0.0;
    if (gk_is_pole(a) || gk_is_pole(b)) {
        // A pole of gamma(sum) cancels that of gamma(a) if b is a positive integer. SciPy takes
        // that limit only for integers of 32 bits.
        if (!(b > 0.0 && b == floor(b) && sum <= 0.0 && a >= -2147483648.0)) return R_INF;
        left = 1.0 - sum;
    } else if (a < 0.0) {
        if (b == R_INF) return b;
        const R a_turn = a - rint(a), b_turn = b - rint(b);
        reflection = -gk_log_sine(a_turn);
        if (sum > 0.0) {
            left = 1.0 - a, right = sum, sign = -1.0;
            reflection -= log(b);
        } else if (b > 0.0) {
            left = 1.0 - sum;
            reflection += gk_log_sine(a_turn + b_turn);
        } else {
            left = 1.0 - a, right = 1.0 - b, sign = -1.0;
            reflection += gk_log_sine(a_turn + b_turn) - gk_log_sine(b_turn) - log1p(-sum);
        }
    }
    return fma(sign, gk_betaln_right(left, right), reflection);
}
