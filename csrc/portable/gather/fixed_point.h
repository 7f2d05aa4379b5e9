// fixed_point: floats of type VALUE as integers, whose sum is the same in any order.
//
// A *scale* is a biased exponent. A float whose exponent is at most the scale becomes LIMBS signed
// limbs of `digits` bits each, the least significant first. The bits above those leave room for a
// sum, so limbs are added without carries.

#if LIMBS == 1
#define FRACTION 23
#define NOT_FINITE 0xffu  // the exponent of infinity and NaN
#define BITS_OF(x) GK_F32_BITS(x)
#else
#define FRACTION 52
#define NOT_FINITE 0x7ffu
#define BITS_OF(x) GK_F64_BITS(x)
#endif
#define BIAS ((i32)NOT_FINITE / 2)

// Subnormal numbers have the exponent of the least normal one.
GK_FN u32 exponent_of(VALUE x) {
    const u32 field = (u32)(BITS_OF(x) >> FRACTION) & NOT_FINITE;
    return field ? field : 1;
}

// How far an exponent may lie below the scale before bits are lost.
GK_FN i32 room_of(i32 digits) { return LIMBS * digits - FRACTION - 1; }

GK_FN bool is_exact_at(VALUE x, u32 scale, i32 digits) {
    return scale - exponent_of(x) <= (u32)room_of(digits) || x == 0;
}

GK_FN u64 limb_of(VALUE x, u32 limb, u32 scale, i32 digits) {
    const u64 hidden = (u64)1 << FRACTION, bits = BITS_OF(x);
    const u64 mantissa = (bits & (hidden - 1)) | (bits >> FRACTION & NOT_FINITE ? hidden : 0);
    const i32 shift = room_of(digits) - (i32)(scale - exponent_of(x)) - (i32)limb * digits;
    if (shift <= -64 || shift >= 64) return 0;
    const u64 moved = shift < 0 ? mantissa >> -shift : mantissa << shift;
    const u64 size = moved & (((u64)1 << digits) - 1);
    return x < 0 ? 0 - size : size;
}

GK_FN VALUE value_of(GK_GLOBAL const u64 *limbs, u32 scale, i32 digits) {
    VALUE sum = (VALUE)(i64)limbs[0];
    if (LIMBS == 2) sum += ldexp((VALUE)(i64)limbs[LIMBS - 1], digits);
    return ldexp(sum, (i32)scale - BIAS - FRACTION - room_of(digits));
}
