// mean: the state of mean. See folds.h.
//
// Beside the sum it keeps a shrunken one, which serves where the sum overflows.

#define GK_SHRINK ((GK_REAL)GK_F32_OF(63u << 23))  // 2^-64

typedef struct { GK_REAL sum[1 + GK_COMPLEX], shrunken[1 + GK_COMPLEX]; } gk_state;
typedef union { GK_T whole; GK_REAL at[1 + GK_COMPLEX]; } gk_parts;

GK_FN gk_state gk_start(void) {
    gk_state s = {{0}, {0}};
    return s;
}

GK_FN gk_state gk_push(gk_state s, GK_T x, gk_index j) {
    const gk_parts parts = {x};
    for (int k = 0; k <= GK_COMPLEX; ++k) {
        s.sum[k] += parts.at[k];
        s.shrunken[k] = fma(parts.at[k], GK_SHRINK, s.shrunken[k]);
    }
    return s;
}

GK_FN gk_state gk_close(gk_state s) { return s; }

GK_FN gk_state gk_merge(gk_state a, gk_state b) {
    for (int k = 0; k <= GK_COMPLEX; ++k) {
        a.sum[k] += b.sum[k];
        a.shrunken[k] += b.shrunken[k];
    }
    return a;
}

GK_FN GK_VALUE gk_finish(gk_state s, GK_REAL divisor) {
    gk_parts parts;
    for (int k = 0; k <= GK_COMPLEX; ++k) {
        const bool fits = fabs(s.sum[k]) < GK_INFINITY;
        parts.at[k] = (fits ? s.sum[k] : s.shrunken[k]) / divisor * (fits ? 1 : 1 / GK_SHRINK);
    }
    return parts.whole;
}
