// fp8_round: dividing many numbers by one scale, and rounding them to FP8 two at a time.

// Below this, the remainder in `quotient` could underflow.
constexpr f32 SMALL_DIVISOR = 0x1p-80f;

// x / divisor for a finite x, at a third of the cost: a rough product, corrected once.
GK_FN f32 quotient(f32 x, f32 divisor, f32 reciprocal) {
    const f32 rough = x * reciprocal;
    return fmaf(-fmaf(rough, divisor, -x), reciprocal, rough);
}

// Division by any one number.
struct Divisor {
    f32 boost, value, reciprocal;

    __device__ Divisor(f32 divisor) {
        boost = fabsf(divisor) < SMALL_DIVISOR ? 0x1p80f : 1.0f;
        value = divisor * boost;
        reciprocal = 1.0f / value;
    }
    __device__ f32 divide(f32 x) const {
        x *= boost;
        const f32 rough = x * reciprocal, exact = quotient(x, value, reciprocal);
        return fabsf(exact) > 0.0f ? exact : rough;  // zeros, infinities and NaN need no correction
    }
};

// The scale that maps `most`, the largest finite magnitude in a block, to `largest`.
GK_FN f32 scale_for(f32 most, f32 largest) {
    return most == 0.0f ? 1.0f : fmaxf(most / largest, 0x1p-126f);
}

// Sets the u16 `pair` to x and y as `type`, saturated. It needs compute capability 8.9.
#define ROUND_PAIR_AS(type, pair, x, y) \
    asm("cvt.rn.satfinite." #type "x2.f32 %0, %2, %1;" : "=h"(pair) : "f"(x), "f"(y))
#define ROUND_PAIR(...) ROUND_PAIR_AS(__VA_ARGS__)
