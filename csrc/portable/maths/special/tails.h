// maths/special/tails: the incomplete gamma and beta functions, and their distributions.
//
// Each computes the tail that is at most about 1/2, and takes the other from 1, by one of:
//   - a power series, near an end whose parameter is below 1;
//   - Temme's expansion around erfc, within four deviations of the mean of large parameters;
//   - a continued fraction elsewhere, summed by Steed's method until a term no longer counts.
// Between them no argument needs more than about 100 terms. The loops stop at 200.

// log(mean^a exp(-mean) / gamma(1 + a)), Poisson's weight, given gap = a - mean. `log_mean` counts
// only for a < 1, where the weight does not underflow when the mean does.
GK_COLD R gk_log_poisson(R a, R mean, R gap, R log_mean) {
    if (a < 1.0) return fma(a, log_mean, -mean) - gk_lgamma1p(a);
    return -gk_deviance(a, mean, gap) - gk_stirling_error(a);
}

// What gk_log_poisson leaves out of the weight, so that its logarithm stays small.
GK_FN R gk_poisson_factor(R a) {
    return a < 1.0 ? 1.0 : 0.3989422804014327 * rsqrt(a);
}

// The lower tail exp(log_first) (1 + a sum), or the upper one. Term n of the sum is the product of
// (k x - mean) / k for k up to n, over a + n. A beta's `mean` is b x, and a gamma's x is 0.
GK_FN R gk_tail_series(R a, R mean, R x, R log_first, bool upper) {
    R product = 1.0, sum = 0.0;
    GK_NO_UNROLL for (R n = 1.0; n < 200.0; n += 1.0) {
        const R inverse = 1.0 / (n * (a + n));
        const R term = product * fma(n, x, -mean) * inverse;
        product = term * (a + n);
        sum += term;
        if (fabs(term) <= 0.5 * R_EPS * fabs(sum)) break;
    }
    const R first = exp(log_first), rest = first * a * sum;
    return fmin(upper ? -expm1(log_first) - rest : first + rest, 1.0);
}

// A tail of a beta with a <= b and skew = a / b, or of a gamma, whose skew is 0.
//
// At 1 + u times the mean, the density has fallen by exp(-deviance), with deviance = m z^2 / 2.
// That makes u u' = z (1 + u) (1 - skew u), which gives the series of u in z. The upper tail is the
// integral of exp(-m z^2 / 2) z / u. By parts, it is an erfc plus `weight` times a series in z.
// The loops stay rolled: in registers, the arrays would leave room for half as many threads.
GK_FN R gk_tail_expansion(R a, R skew, R deviance, R gap, R weight, bool upper) {
    enum { TERMS = sizeof(R) == 4 ? 7 : 15 };
    R u[TERMS + 2], square[TERMS + 3], density[TERMS + 1];  // of u, u^2 and z / u
    u[1] = square[2] = density[0] = 1.0;
    square[1] = 0.0;
    GK_NO_UNROLL for (int n = 2; n <= TERMS + 1; ++n) {
        square[n + 1] = fma(1.0 - skew, u[n - 1], -skew * square[n - 1]) * (2.0 / (R)(n + 1));
        R twice = square[n + 1];
        GK_NO_UNROLL for (int k = 2; k < n; ++k) twice = fma(-u[k], u[n + 1 - k], twice);
        u[n] = 0.5 * twice;
        R next = 0.0;
        GK_NO_UNROLL for (int k = 2; k <= n; ++k) next = fma(-u[k], density[n - k], next);
        density[n - 1] = next;
    }
    const R inverse_m = 1.0 / a / (1.0 + skew), root = copysign(sqrt(deviance), -gap);
    const R z = root * sqrt(2.0 * inverse_m);
    R sum = 0.0, previous = 0.0, earlier = 0.0;
    GK_NO_UNROLL for (int n = TERMS; n > 0; --n) {
        const R coefficient = fma((R)(n + 1) * inverse_m, earlier, density[n]);
        sum = fma(sum, z, coefficient);
        earlier = previous;
        previous = coefficient;
    }
    const R side = upper ? 1.0 : -1.0;
    return fma(side * weight, sum, 0.5 * erfc(side * root));
}

// The gamma's continued fraction for the tail away from the mean, which is weight a / fraction.
// Below the mean it is Perron's, and above it Legendre's. One loop serves both.
GK_FN R gk_gamma_fraction(R a, R x, bool is_above) {
    const R base = is_above ? a : x, slope = is_above ? -1.0 : 0.0, step = is_above ? 2.0 : 1.0;
    R sum = is_above ? (x - a) + 1.0 : a - x, denominator = sum + step;
    R inverse = 1.0 / denominator, term = (base + slope) * inverse;
    GK_NO_UNROLL for (R n = 2.0; n < 200.0; n += 1.0) {
        sum += term;
        if (fabs(term) <= 0.25 * R_EPS * sum) break;
        const R ratio = n * fma(slope, n, base) * inverse;
        denominator += step;
        inverse = 1.0 / (denominator + ratio);
        term *= -ratio * inverse;
    }
    return sum;
}

GK_COLD R gk_gamma_tail(R a, R x, bool upper) {
    if (!(a >= 0.0 && x >= 0.0) || (a == x && (a == 0.0 || a == R_INF))) return R_NAN;
    if (x == 0.0 || a == R_INF) return upper ? 1.0 : 0.0;
    if (a == 0.0 || x == R_INF) return upper ? 0.0 : 1.0;
    const R log_x = log(x);
    if (a < 1.0 && x <= 1.0) return gk_tail_series(a, x, 0.0, a * log_x - gk_lgamma1p(a), upper);
    const R log_weight = gk_log_poisson(a, x, a - x, log_x);
    const R fall = exp(log_weight), factor = gk_poisson_factor(a);
    if (a >= 100.0 && log_weight > -8.0) {
        return gk_tail_expansion(a, 0.0, gk_deviance(a, x, a - x), a - x, fall * factor, upper);
    }
    const bool is_above = x > a;
    const R tail = fall == 0.0 ? 0.0 : fall * (factor * a / gk_gamma_fraction(a, x, is_above));
    return upper == is_above ? tail : 1.0 - tail;
}

// log(gamma(a + b) / (gamma(b) (a + b)^a)) for a < 1, with an error in proportion to a.
GK_FN R gk_log_gamma_ratio(R a, R b) {
    // Raise b until Stirling's series serves. 1 + excess is the product of the factors 1 + a / b.
    const R sum = a + b;
    R excess = 0.0;
    GK_NO_UNROLL for (; b < 10.0; b += 1.0) excess = fma(a / b, 1.0 + excess, excess);
    // Each (a + b)^-n - b^-n of that series is -a u v times a sum of positive terms.
    const R bernoulli[7] = {
        1.0 / 12.0, -1.0 / 360.0, 1.0 / 1260.0, -1.0 / 1680.0, 1.0 / 1188.0, -691.0 / 360360.0,
        1.0 / 156.0,
    };
    const R u = 1.0 / b, v = 1.0 / (a + b);
    R series = 0.0, terms = 1.0, power = u;
    GK_UNROLL for (int k = 0; k < 7; ++k) {
        series = fma(bernoulli[k], terms, series);
        terms = fma(terms, v * v, power * (u + v));
        power *= u * u;
    }
    const R growth = a * u < R_EPS ? a * (1.0 - 0.5 * u) : (b - 0.5) * log1p(a * u);
    const R raised = a * gk_log_ratio(a + b, sum, (a + b) - sum);
    return (growth - a) - a * u * v * series + raised - log1p(excess);
}

// The beta's continued fraction for the lower tail, at gap = a - (a + b) x >= 0. It is the usual
// one with its terms taken in pairs, and written so that no denominator cancels.
GK_FN R gk_beta_fraction(R a, R b, R x, R y, R gap) {
    R scale = 1.0 / (a + 1.0), sum = a * scale * (gap + 1.0);
    R falling = a * scale * ((a + b) * x), inverse = 1.0, term = -1.0;
    GK_NO_UNROLL for (R n = 1.0; n < 200.0; n += 1.0) {
        const R rising = n * ((b - n) * x * scale);
        scale = 1.0 / (a + fma(2.0, n, 1.0));
        const R share = (a + n) * scale, ratio = falling * rising * inverse;
        const R denominator = share * fma(n, 2.0 + y, gap + 1.0) + n * (n + 1.0) * scale + rising;
        inverse = 1.0 / (n == 1.0 ? denominator : denominator + ratio);
        term *= -ratio * inverse;
        sum += term;
        if (fabs(term) <= 0.25 * R_EPS * sum) break;
        falling = share * ((a + b + n) * x);
    }
    return sum;
}

// log((a + b) x), where x is known by log(x / y) if it has underflowed.
GK_FN R gk_log_mean(R sum, R x, R log_odds) {
    return fmin(x, sum * x) >= R_TINY ? log(sum * x) : log(sum) + (x < R_TINY ? log_odds : log(x));
}

// The logarithm of Poisson's weight at the mean `sum` x.
GK_FN R gk_log_share(R a, R sum, R x, R gap, R log_odds) {
    const R log_mean = a < 1.0 || x < R_TINY ? gk_log_mean(sum, x, log_odds) : 0.0;
    return gk_log_poisson(a, x < R_TINY ? exp(log_mean) : sum * x, gap, log_mean);
}

// x^a y^b / beta(a, b), as a quotient of Poisson's weights. The operands are gk_beta_tail's.
GK_COLD R gk_beta_weight(R a, R b, R x, R y, R gap, R log_odds) {
    const R sum = a + b;
    const R log_a = gk_log_share(a, sum, x, gap, log_odds);
    const R log_b = gk_log_share(b, sum, y, -gap, -log_odds);
    const R log_sum = sum < 1.0 ? gk_log_poisson(sum, sum, 0.0, log(sum)) : -gk_stirling_error(sum);
    const R small = fmin(a, b), large = fmax(a, b);
    const R factor = gk_poisson_factor(large) / gk_poisson_factor(sum) * (large / sum);
    return exp(log_a + log_b - log_sum) * (small * gk_poisson_factor(small) * factor);
}

// A tail of the beta distribution, for finite a, b > 0. So that nothing cancels or underflows, the
// caller gives x in four forms: x, y = 1 - x, gap = a - (a + b) x, and log_odds = log(x / y).
GK_FN R gk_beta_tail(R a, R b, R x, R y, R gap, R log_odds, bool upper) {
    const R sum = a + b;
    const bool near_zero = a < 1.0 && x <= 0.5 && sum * x <= 1.0;
    const bool near_one = b < 1.0 && y <= 0.5 && sum * y <= 1.0;
    if (!near_zero && (near_one || gap < 0.0)) {
        const R old_a = a, old_x = x;
        a = b, b = old_a, x = y, y = old_x, gap = -gap, log_odds = -log_odds, upper = !upper;
    }
    if (near_zero || near_one) {
        const R log_rest = gk_log_gamma_ratio(a, b) - gk_lgamma1p(a);
        return gk_tail_series(a, b * x, x, fma(a, gk_log_mean(sum, x, log_odds), log_rest), upper);
    }
    const R weight = gk_beta_weight(a, b, x, y, gap, log_odds), small = fmin(a, b);
    if (small >= 100.0) {
        const R deviance = gk_deviance(a, sum * x, gap) + gk_deviance(b, sum * y, -gap);
        if (deviance < 8.0) {
            const R skew = small / fmax(a, b), own_gap = a > b ? -gap : gap;
            const bool own_upper = upper != (a > b);
            return gk_tail_expansion(small, skew, deviance, own_gap, weight / small, own_upper);
        }
    }
    const R tail = weight == 0.0 ? 0.0 : weight / gk_beta_fraction(a, b, x, y, gap);
    return upper ? 1.0 - tail : tail;
}

GK_COLD R gk_betainc(R a, R b, R x, bool upper) {
    const bool all_at_zero = a == 0.0 || b == R_INF, all_at_one = b == 0.0 || a == R_INF;
    if (!(a >= 0.0 && b >= 0.0 && x >= 0.0 && x <= 1.0)) return R_NAN;
    if (all_at_zero && all_at_one) return R_NAN;
    if (x == 0.0 || (all_at_one && x < 1.0)) return upper ? 1.0 : 0.0;
    if (x == 1.0 || all_at_zero) return upper ? 0.0 : 1.0;
    if (a + b == R_INF) a *= 0.5, b *= 0.5;  // the result is a step at the mean either way
    const R sum = a + b, lost = fmin(a, b) - (sum - fmax(a, b));
    const R gap = fma(-lost, x, fma(-sum, x, a));
    return gk_beta_tail(a, b, x, 1.0 - x, gap, log(x), upper);
}

// A tail of the F distribution with 2 a and 2 b degrees of freedom, at f = first * second. The
// product may be out of range, as the square of Student's t may.
GK_FN R gk_f_tail(R a, R b, R first, R second, bool upper) {
    const R log_odds = gk_log_ratio(a, b, a - b) + log(first) + log(second);
    const R f = first * second, shortfall = fma(-first, second, 1.0), ratio = a / b;
    const R odds = ratio >= R_TINY && ratio < R_INF ? ratio * first * second : exp(log_odds);
    const R y = 1.0 / (1.0 + odds), x = odds < R_INF ? odds * y : 1.0;
    const R gap = odds < 1.0 ? a * y * shortfall : b * x * (f < R_INF ? shortfall / f : -1.0);
    return gk_beta_tail(a, b, x, y, gap, log_odds, upper);
}

// The degrees of freedom that are as good as infinite beside the `other` ones.
GK_FN R gk_endless(R other) {
    return fmax(other, 1.0) * (1.0e6 / R_EPS);
}

GK_COLD R gk_fdtr(R numerator, R denominator, R f, bool upper) {
    if (!(numerator > 0.0 && denominator > 0.0 && f >= 0.0)) return R_NAN;
    if (f == R_INF) return upper ? 0.0 : 1.0;
    if (numerator == R_INF || denominator == R_INF) return R_NAN;
    if (f == 0.0) return upper ? 1.0 : 0.0;
    const R a = 0.5 * fmin(numerator, gk_endless(denominator));
    const R b = 0.5 * fmin(denominator, gk_endless(numerator));
    return gk_f_tail(a, b, f, 1.0, upper);
}

GK_COLD R gk_stdtr(R df, R t) {
    if (!(df > 0.0 && t == t)) return R_NAN;
    if (df > gk_endless(1.0) || t == 0.0 || gk_isinf(t)) return gk_ndtr(t);
    const R tail = 0.5 * gk_f_tail(0.5, 0.5 * df, fabs(t), fabs(t), true);
    return t < 0.0 ? tail : 1.0 - tail;
}

// Newton's method on the logarithms of t and of the smaller of P(|T| > t) and P(|T| < t). One is a
// concave function of the other, so it converges. It starts at a lower bound that is nearly tight.
GK_COLD R gk_stdtrit(R df, R p) {
    const R z = gk_ndtri(p);
    if (!(df > 0.0)) return R_NAN;
    if (df > gk_endless(1.0) || z == 0.0 || !gk_isfinite(z)) return z;
    const R outer = 2.0 * fmin(p, 1.0 - p), growth = z * z / df;
    const bool upper = outer < 0.5;
    const R target = upper ? outer : fabs(2.0 * p - 1.0), root = exp(0.25 * growth);
    R t = fmin(fabs(z) * sqrt(gk_exprel(-growth)) * root * root, R_MAX);
    GK_NO_UNROLL for (int count = 0; count < 40; ++count) {
        const R tail = gk_f_tail(0.5, 0.5 * df, t, t, upper);
        const R odds = t / df * t, y = 1.0 / (1.0 + odds), x = odds < R_INF ? odds * y : 1.0;
        const R gap = 0.5 * (y - df * x), log_odds = 2.0 * log(t) - log(df);
        const R slope = 2.0 * gk_beta_weight(0.5, 0.5 * df, x, y, gap, log_odds) / tail;
        const R step = gk_log_ratio(tail, target, tail - target) / (upper ? slope : -slope);
        if (step != step) break;  // the tail has underflowed
        if (t == R_MAX && step > 0.0) return copysign(R_INF, z);
        t = fmin(fma(t, expm1(step), t), R_MAX);
        if (fabs(step) < 0.25 * R_ROOT_EPS) break;
    }
    return copysign(t, z);
}
