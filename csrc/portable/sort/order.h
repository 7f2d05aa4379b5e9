// order: the one order of sorts and searches, on elements of type KEY.
//
// NaN of either sign is the largest value and the two zeros tie. A 16-bit float is held as its
// bits, and HALF_INFINITY gives those of its infinity.

#if HALF_INFINITY
GK_FN i32 rank_of(KEY x) {
    const i32 magnitude = x & 0x7fff;
    return magnitude > HALF_INFINITY ? 0x8000 : x & 0x8000 ? -magnitude : magnitude;
}
GK_FN bool is_less(KEY a, KEY b) { return rank_of(a) < rank_of(b); }
#elif BOOLEAN
GK_FN bool is_less(KEY a, KEY b) { return (a == 0) & (b != 0); }
#else
GK_FN bool is_less(KEY a, KEY b) { return !(a >= b) & (a == a); }
#endif
