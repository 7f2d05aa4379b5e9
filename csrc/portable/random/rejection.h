// sample_by_rejection: fills out[0..n-1] with gamma, Poisson or binomial values.
//
// Work:     one thread per element. It calls TRY with one block of bits after another, until that
//           returns a value and not REJECTED.
// Requires: the parameters are valid. A step is 1, or 0 for a parameter that all elements share.
// Keep:     _backends/cpu/rejection.py does the same arithmetic, and saved seeds depend on both.

#include "portable/random/philox.h"

#if GK_HAS_F64
typedef f64 Real;
#else
typedef f32 Real;
#endif
#if COUNTS
typedef i64 Result;
#else
typedef Real Result;
#endif

#define REJECTED ((Real)-1)
#define TWO_PI 6.283185307179586

// Between 0 and 1, from a word of 64 or of 32 bits.
GK_FN Real long_unit(Block bits, int lane) {
    return ((Real)(long_word(bits, lane) >> 12) + 0.5) * 0x1p-52;
}

GK_FN Real short_unit(Block bits, int lane) { return ((Real)bits.word[lane] + 0.5) * 0x1p-32; }

GK_FN Real try_gamma(Block bits, Real shape, Real unused) {
    const Real normal = sqrt(-2 * log(long_unit(bits, 0))) * cospi(2 * short_unit(bits, 2));
    const Real d = shape - 1.0 / 3, step = normal / (3 * sqrt(d));
    const Real growth = step * (3 + step * (3 + step));  // (1 + step)^3 - 1
    const Real bound = normal * normal / 2 + d * (3 * log1p(step) - growth);
    if (step <= -1 || log(short_unit(bits, 3)) >= bound) return REJECTED;
    return d * ((1 + step) * (1 + step) * (1 + step));
}

// What Stirling's formula leaves of log(gamma(z)).
GK_FN Real stirling_tail(Real z) {
    if (z < 32) return lgamma(z) - ((z - 0.5) * log(z) - z + log((Real)TWO_PI) / 2);
    return (1.0 / 12 - (1.0 / 360 - 1.0 / 1260 / (z * z)) / (z * z)) / z;
}

// The logarithm of the Poisson probability of `k`, in a form that does not cancel.
GK_FN Real log_poisson(Real k, Real rate) {
    const Real excess = k + 1 - rate;
    return excess - k * log1p(excess / rate) - log(TWO_PI * (k + 1)) / 2 - stirling_tail(k + 1);
}

// For a law that has `mass` at 0, and (first - fall * k) / (k + 1) times as much at k + 1 as at k.
GK_FN Real invert(Real u, Real mass, Real first, Real fall) {
    for (Real k = 0; k < LONGEST_INVERSION; k++) {
        if (u < mass) return k;
        u -= mass;
        mass *= (first - fall * k) / (k + 1);
    }
    return REJECTED;
}

GK_FN Real try_poisson(Block bits, Real rate, Real unused) {
    if (rate < INVERTED_BELOW) return invert(long_unit(bits, 0), exp(-rate), rate, 0);
    const Real u = long_unit(bits, 0) - 0.5, v = long_unit(bits, 1), edge = 0.5 - fabs(u);
    const Real b = 0.931 + 2.53 * sqrt(rate), a = -0.059 + 0.02483 * b;
    const Real k = floor((2 * a / edge + b) * u + rate + 0.43);
    if (edge >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2)) return k;
    if (k < 0) return REJECTED;
    const Real height = (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b);
    return log(v * height) <= log_poisson(k, rate) ? k : REJECTED;
}

// A binomial probability is proportional to the product of two Poisson ones.
GK_FN Real log_binomial(Real k, Real n, Real p) {
    return log_poisson(k, n * p) + log_poisson(n - k, n * (1 - p));
}

GK_FN Real try_binomial(Block bits, Real n, Real p) {
    const Real odds = p / (1 - p);
    if (n * p < INVERTED_BELOW) {
        return invert(long_unit(bits, 0), exp(n * log1p(-p)), n * odds, odds);
    }
    const Real u = long_unit(bits, 0) - 0.5, v = long_unit(bits, 1), edge = 0.5 - fabs(u);
    const Real spread = sqrt(n * p * (1 - p));
    const Real b = 1.15 + 2.53 * spread, a = -0.0873 + 0.0248 * b + 0.01 * p;
    const Real k = floor((2 * a / edge + b) * u + n * p + 0.5);
    if (k < 0 || k > n) return REJECTED;
    if (edge >= 0.07 && v <= 0.92 - 4.2 / b) return k;
    const Real height = (2.83 + 5.1 / b) * spread / (a / (edge * edge) + b);
    const Real mode = floor((n + 1) * p);
    return log(v * height) <= log_binomial(k, n, p) - log_binomial(mode, n, p) ? k : REJECTED;
}

GK_KERNEL(GK_THREADS)
sample_by_rejection(GK_ARRAY(Result, out), GK_ARRAY(const Real, first),
                    GK_ARRAY(const Real, second), i64 first_step, i64 second_step, i64 n, u64 seed,
                    u64 draw) {
    GK_BEGIN();
    GK_BIND(Result, out);
    GK_BIND(const Real, first);
    GK_BIND(const Real, second);
    const i64 i = (i64)GK_GROUP * GK_THREADS + GK_THREAD;
    if (i >= n) return;
    const Real a = first[i * first_step], b = second[i * second_step];
    Real value = REJECTED;
    for (u64 attempt = 0; value < 0 && attempt < ATTEMPTS; attempt++) {
        value = TRY(philox(seed, i, draw | attempt << 56), a, b);
    }
    out[i] = (Result)value;
}
