// folds: the state of each reduction, and how elements and other states join it.
//
// The generator defines GK_FOLD_<name>; the types GK_T (an element), GK_REAL (its components) and
// GK_VALUE (the folded value); and gk_combine for sums and products. GK_FLOATS and GK_COMPLEX describe
// GK_T. A kernel may hold several folds, so each gets a copy of this file with a suffix to its names.
//
// A thread calls gk_start, gk_push for its elements in order of index, then gk_close. Closed states
// join by gk_merge, and gk_finish gives the value.
// Keep: the folds that are not marked `rounds` in the fold table give the same bits in any order.

#if GK_FLOATS && !GK_COMPLEX
#define GK_IS_NAN(x) ((x) != (x))
#else
#define GK_IS_NAN(x) false
#endif

#if GK_DOUBLE
#define GK_BITS(x) GK_F64_BITS(x)
#define GK_OF_BITS(x) GK_F64_OF(x)
#else
#define GK_BITS(x) GK_F32_BITS(x)
#define GK_OF_BITS(x) GK_F32_OF((u32)(x))
#endif
#define GK_INFINITY ((GK_REAL)GK_F32_OF(0x7f800000u))

#if defined(GK_FOLD_max) || defined(GK_FOLD_argmax)
#define GK_BEATS(a, b) ((a) > (b))
#define GK_WORST GK_LOWEST
#define GK_EXTREME "max"
#define GK_TIE(a, b) GK_OF_BITS(GK_BITS(a) & GK_BITS(b))  // +0 is above -0
#else
#define GK_BEATS(a, b) ((a) < (b))
#define GK_WORST GK_HIGHEST
#define GK_EXTREME "min"
#define GK_TIE(a, b) GK_OF_BITS(GK_BITS(a) | GK_BITS(b))
#endif

#if defined(GK_FOLD_var) || defined(GK_FOLD_std)
#include "portable/fold/moments.h"
#elif defined(GK_FOLD_mean)
#include "portable/fold/mean.h"
#elif defined(GK_FOLD_norm)
#include "portable/fold/norm.h"
#elif defined(GK_FOLD_prod) && GK_FLOATS
#include "portable/fold/product.h"
#elif defined(GK_FOLD_argmax) || defined(GK_FOLD_argmin)

// NaN beats everything, and the first index wins a tie.
typedef struct { GK_T value; gk_index index; } gk_state;

GK_FN bool gk_wins(GK_T a, GK_T b) { return GK_BEATS(a, b) || (GK_IS_NAN(a) && !GK_IS_NAN(b)); }

// If nothing beats this, every element equals it, and 0 is the answer.
GK_FN gk_state gk_start(void) {
    gk_state s = {GK_WORST, 0};
    return s;
}

GK_FN gk_state gk_push(gk_state s, GK_T x, gk_index j) {
    const bool wins = gk_wins(x, s.value);
    s.value = wins ? x : s.value;
    s.index = wins ? j : s.index;
    return s;
}

GK_FN gk_state gk_close(gk_state s) { return s; }

GK_FN gk_state gk_merge(gk_state a, gk_state b) {
    const bool wins = b.index < a.index ? !gk_wins(a.value, b.value) : gk_wins(b.value, a.value);
    a.value = wins ? b.value : a.value;
    a.index = wins ? b.index : a.index;
    return a;
}

GK_FN GK_VALUE gk_finish(gk_state s, GK_REAL divisor) { return (GK_VALUE)s.index; }

#else  // the state is the value so far

typedef GK_VALUE gk_state;

#if defined(GK_FOLD_max) || defined(GK_FOLD_min)
#define GK_IDENTITY GK_WORST
#elif defined(GK_FOLD_prod) || defined(GK_FOLD_all)
#define GK_IDENTITY 1
#else
#define GK_IDENTITY 0
#endif

GK_FN gk_state gk_start(void) {
#if GK_COMPLEX
    gk_state s = {GK_IDENTITY, 0};
    return s;
#else
    return GK_IDENTITY;
#endif
}

GK_FN gk_state gk_merge(gk_state a, gk_state b) {
#if defined(GK_FOLD_max) || defined(GK_FOLD_min)
#if GK_FLOATS && !GK_DOUBLE && GK_ARCH >= 800
    asm(GK_EXTREME ".NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
#elif GK_FLOATS
    if (a == b) return GK_TIE(a, b);
#endif
    return GK_BEATS(b, a) || GK_IS_NAN(b) ? b : a;
#elif defined(GK_FOLD_all)
    return a & b;
#elif defined(GK_FOLD_any)
    return a | b;
#elif defined(GK_FOLD_count_nonzero)
    return a + b;
#else
    return gk_combine(a, b);
#endif
}

GK_FN gk_state gk_push(gk_state s, GK_T x, gk_index j) {
#if defined(GK_FOLD_all) || defined(GK_FOLD_any) || defined(GK_FOLD_count_nonzero)
    return gk_merge(s, x != 0);
#else
    return gk_merge(s, x);
#endif
}

GK_FN gk_state gk_close(gk_state s) { return s; }

GK_FN GK_VALUE gk_finish(gk_state s, GK_REAL divisor) {
#if GK_FLOATS && (defined(GK_FOLD_max) || defined(GK_FOLD_min))
    if (GK_IS_NAN(s)) s = (GK_T)GK_F32_OF(0x7fc00000u);  // whichever NaN came last
#endif
    return s;
}

#endif
