// codes: an element, held as its BITS, as an unsigned number of that width in the order of order.h.
//
// Requires: FLOAT_INFINITY gives the bits of infinity, or 0 for integers.
// Keep:     NaN and -0 cannot be had back from their codes, so `find_range` reports them.

#define SIGN ((BITS)((BITS)1 << (8 * sizeof(BITS) - 1)))

GK_FN bool is_nan(BITS x) { return FLOAT_INFINITY && (BITS)(x & ~SIGN) > (BITS)FLOAT_INFINITY; }

GK_FN BITS code_of(BITS x) {
    if (BOOLEAN) return x != 0;
    if (!FLOAT_INFINITY) return SIGNED ? x ^ SIGN : x;
    return is_nan(x) ? (BITS)~(BITS)0 : x > SIGN ? (BITS)~x : x | SIGN;
}

GK_FN BITS bits_of(BITS code) {
    if (!FLOAT_INFINITY) return SIGNED ? code ^ SIGN : code;
    return code & SIGN ? code ^ SIGN : (BITS)~code;
}
