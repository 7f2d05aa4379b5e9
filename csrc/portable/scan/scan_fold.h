// scan_fold: the arithmetic of a scan from SOURCE to RESULT, which combines in ACC.
//
// Requires: the preamble defines `apply`, on two ACC, and the conversions `to_result`, `to_acc`
//           and `from_acc`.
// Keep:     combining with the identity changes no bit, since kernels pad with it freely.
//
// Every scan kernel combines in a nested order. A line is cut into parts, those into smaller parts,
// and so on. At each level, a running value is combine(carry, running value within the part), and
// the carry of the next part is the last of these, bit for bit. So carries go from part to part
// strictly in turn, and are applied from the innermost level outwards, never folded together first.
//
// Rounding is monotonic, so this order keeps what a plain loop guarantees: a term of 0 or a factor
// of 1 changes nothing, and no real step goes against the direction of its term or factor. Sampling
// from running sums of weights relies on that.

typedef ACC Acc;

GK_FN Acc identity(void) {
    Acc a;
#if COMPLEX
    a.re = PRODUCT ? 1.0f : -0.0f;
    a.im = PRODUCT ? 0.0f : -0.0f;
#else
    a = (Acc)(PRODUCT ? 1.0f : -0.0f);
#endif
    return a;
}

#if SCALED

// The middle of a long real product can overflow while no result does, as after a zero. So ACC is
// a complex type that holds a fraction and a power of two, and the conversions are to its parts.
GK_FN Acc combine(Acc a, Acc b) {
    a.re *= b.re;
    a.im += b.im;
    if (fabs(a.re) < 0.5f) {
        a.re += a.re;
        a.im -= 1;
    }
    return a;
}

#else

GK_FN Acc combine(Acc a, Acc b) {
#if COMPLEX && PRODUCT
    // No complex number is neutral: 1 + 0j times an infinity has a NaN in it.
    if (b.re == 1 && b.im == 0) return a;
    if (a.re == 1 && a.im == 0) return b;
#endif
    return apply(a, b);
}

#endif

#if SCALED

GK_FN Acc term(SOURCE x) {
    int power;
    Acc a;
    a.re = frexp(to_acc(to_result(x)), &power);
    a.im = power;
    return a;
}

GK_FN RESULT result_of(Acc a) {
    return from_acc(ldexp(a.re, a.im < -2000 ? -2000 : a.im > 2000 ? 2000 : (int)a.im));
}

#else

GK_FN Acc term(SOURCE x) { return to_acc(to_result(x)); }
GK_FN RESULT result_of(Acc a) { return from_acc(a); }

#endif
