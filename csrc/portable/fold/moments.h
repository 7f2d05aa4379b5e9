// moments: the state of var and std. See folds.h.
//
// One pass. Elements are measured from the first one, so a large mean costs no accuracy. They are
// also scaled by `unit`, a power of two that follows the largest of them, so that no square overflows
// or underflows. It moves in large steps, which leave ordinary data as it is.
// Until gk_close, `mean` and `spread` are the sums of the distances and of their squares.

#if GK_DOUBLE
#define GK_FRACTION_BITS 52
#define GK_BIAS 1023
#define GK_STEP 256
#else
#define GK_FRACTION_BITS 23
#define GK_BIAS 127
#define GK_STEP 32
#endif

typedef struct { GK_T count, origin, mean, spread, unit; } gk_state;

GK_FN GK_T gk_power_of_two(int exponent) {
    return GK_OF_BITS((u64)(GK_BIAS + exponent) << GK_FRACTION_BITS);
}

GK_FN GK_T gk_inverse(GK_T unit) { return GK_OF_BITS(2 * GK_BITS((GK_T)1) - GK_BITS(unit)); }

GK_FN gk_state gk_rescale(gk_state s, GK_T unit) {
    const GK_T ratio = unit * gk_inverse(s.unit);
    s.origin *= ratio;
    s.mean *= ratio;
    s.spread = s.spread * ratio * ratio;
    s.unit = unit;
    return s;
}

GK_FN gk_state gk_start(void) {
    gk_state s = {0, 0, 0, 0, gk_power_of_two(3 * GK_STEP)};
    return s;
}

GK_FN gk_state gk_push(gk_state s, GK_T x, gk_index j) {
    if (fabs(x * s.unit) >= gk_power_of_two(GK_STEP / 2)) {
        const int exponent = (int)(GK_BITS(fabs(x)) >> GK_FRACTION_BITS) - GK_BIAS;
        s = gk_rescale(s, gk_power_of_two(-min((exponent + GK_STEP / 2) & -GK_STEP, 3 * GK_STEP)));
    }
    const GK_T scaled = x * s.unit;
    s.origin = s.count == 0 ? scaled : s.origin;
    const GK_T distance = scaled - s.origin;
    s.count += 1;
    s.mean += distance;
    s.spread = fma(distance, distance, s.spread);
    return s;
}

GK_FN gk_state gk_close(gk_state s) {
    if (s.count == 0) return s;
    const GK_T total = s.mean;
    s.mean = total / s.count;
    s.spread = fma(-total, s.mean, s.spread);
    if (s.spread < 0) s.spread = 0;
    return s;
}

GK_FN gk_state gk_merge(gk_state a, gk_state b) {
    if (b.count == 0) return a;
    if (a.count == 0) return b;
    if (a.unit != b.unit) {
        const GK_T unit = fmin(a.unit, b.unit);
        a = gk_rescale(a, unit);
        b = gk_rescale(b, unit);
    }
    const GK_T count = a.count + b.count, gap = (b.origin - a.origin) + (b.mean - a.mean);
    const GK_T shift = gap * (b.count / count);
    a.spread += b.spread + gap * shift * a.count;
    a.mean += shift;
    a.count = count;
    return a;
}

GK_FN GK_VALUE gk_finish(gk_state s, GK_REAL divisor) {
#ifdef GK_FOLD_std
    return sqrt(s.spread / divisor) * gk_inverse(s.unit);
#else
    return s.spread / divisor * gk_inverse(s.unit) * gk_inverse(s.unit);
#endif
}
