// fp8_round: dividing many numbers by one scale, and rounding them to FP8 two at a time.

// Below this, the remainder in `quotient` could underflow.
constexpr f32 SMALL_DIVISOR = 0x1p-80f;

// x / divisor for a finite x, at a third of the cost: a rough product, corrected once.
GK_FN f32 quotient(f32 x, f32 divisor, f32 reciprocal) {
    const f32 rough = x * reciprocal;
    return fmaf(-fmaf(rough, divisor, -x), reciprocal, rough);
}

// Sets the u16 `pair` to x and y as `type`, saturated. It needs compute capability 8.9.
#define ROUND_PAIR_AS(type, pair, x, y) \
    asm("cvt.rn.satfinite." #type "x2.f32 %0, %2, %1;" : "=h"(pair) : "f"(x), "f"(y))
#define ROUND_PAIR(...) ROUND_PAIR_AS(__VA_ARGS__)
