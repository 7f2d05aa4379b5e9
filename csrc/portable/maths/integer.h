// maths/integer: the integer functions of the op table.
//
// Templates: _compiler/maths.py copies each function that a kernel calls, once per type. T is the
// integer type and U an unsigned type that is as wide, and 32 bits or more.
// Keep: no input is undefined behaviour. Results wrap, and a zero divisor gives zero.

GK_FN bool gk_negative(T a) {
    return T_SIGNED && (i64)a < 0;
}

GK_FN T gk_maximum(T a, T b) {
    return a > b ? a : b;
}

GK_FN T gk_minimum(T a, T b) {
    return a < b ? a : b;
}

GK_FN T gk_floor_divide(T a, T b) {
    if (b == 0) return 0;
    if (T_SIGNED && b == (T)-1) return (T)((U)0 - (U)a);
    const T quotient = a / b;
    const bool inexact = (T)((U)quotient * (U)b) != a;
    return quotient - (inexact && gk_negative(a ^ b));
}

GK_FN T gk_remainder(T a, T b) {
    if (b == 0 || (T_SIGNED && b == (T)-1)) return 0;
    const T rest = a % b;
    return rest != 0 && gk_negative(rest ^ b) ? rest + b : rest;
}

GK_FN T gk_fmod(T a, T b) {
    return b == 0 || (T_SIGNED && b == (T)-1) ? 0 : a % b;
}

GK_FN U gk_magnitude(T a) {
    return gk_negative(a) ? (U)0 - (U)a : (U)a;
}

// Euclid's algorithm: at most 93 steps for 64 bits.
GK_FN U gk_gcd(T a, T b) {
    U x = gk_magnitude(a), y = gk_magnitude(b);
    while (y != 0) {
        const U rest = x % y;
        x = y;
        y = rest;
    }
    return x;
}

GK_FN U gk_lcm(T a, T b) {
    const U divisor = gk_gcd(a, b);
    return divisor == 0 ? 0 : gk_magnitude(a) / divisor * gk_magnitude(b);
}

GK_FN T gk_pow(T a, T b) {
    U base = (U)a, result = 1;
    if (b == 2) return (T)(base * base);
    for (U bits = (U)b; bits != 0; bits >>= 1) {
        if (bits & 1) result *= base;
        base *= base;
    }
    return (T)result;
}

GK_FN T gk_left_shift(T a, T b) {
    return (U)b < 8 * sizeof(T) ? (T)((U)a << (U)b) : (T)0;
}

GK_FN T gk_right_shift(T a, T b) {
    if ((U)b < 8 * sizeof(T)) return a >> (U)b;
    return gk_negative(a) ? (T)-1 : (T)0;
}
