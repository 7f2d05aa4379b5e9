// norm: the state of the Euclidean norm. See folds.h.
//
// Beside the sum of squares it keeps those of the shrunken and of the grown elements, which serve
// where that sum overflows, or is so small that squares may have underflowed.

#if GK_DOUBLE
#define GK_GROW GK_F64_OF(1623UL << 52)   // 2^600
#define GK_SHRINK GK_F64_OF(423UL << 52)  // 2^-600
#define GK_FAINT GK_F64_OF(123UL << 52)   // 2^-900
#else
#define GK_GROW GK_F32_OF(217u << 23)   // 2^90
#define GK_SHRINK GK_F32_OF(37u << 23)  // 2^-90
#define GK_FAINT GK_F32_OF(47u << 23)   // 2^-80
#endif

typedef struct { GK_T plain, shrunken, grown; } gk_state;

GK_FN gk_state gk_start(void) {
    gk_state s = {0, 0, 0};
    return s;
}

GK_FN gk_state gk_push(gk_state s, GK_T x, gk_index j) {
    const GK_T shrunken = x * GK_SHRINK, grown = x * GK_GROW;
    s.plain = fma(x, x, s.plain);
    s.shrunken = fma(shrunken, shrunken, s.shrunken);
    s.grown = fma(grown, grown, s.grown);
    return s;
}

GK_FN gk_state gk_close(gk_state s) { return s; }

GK_FN gk_state gk_merge(gk_state a, gk_state b) {
    a.plain += b.plain;
    a.shrunken += b.shrunken;
    a.grown += b.grown;
    return a;
}

GK_FN GK_VALUE gk_finish(gk_state s, GK_REAL divisor) {
    const bool is_huge = s.plain == GK_INFINITY, is_faint = s.plain < GK_FAINT;
    const GK_T root = sqrt(is_huge ? s.shrunken : is_faint ? s.grown : s.plain);
    return root * (is_huge ? GK_GROW : is_faint ? GK_SHRINK : 1);
}
