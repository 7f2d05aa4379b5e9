// maths/single: functions of maths/real.h, written again for float32, where the library's own would
// keep a fused kernel from being bound by memory. For float32 these take the place of those.

GK_COLD R gk_far_sine(R a, u32 quarters) {
    return quarters ? cos(a) : sin(a);
}

// sin(a + quarters pi / 2), within 2 ulp. The long reduction of a huge angle stays out of line.
GK_FN R gk_sine(R a, u32 quarters) {
    // Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits.
    const R shifted = fma(a, 0.63661977, 12582912.0), turns = shifted - 12582912.0;
    const u32 quadrant = R_BITS(shifted) + quarters;
    R r = fma(turns, -1.5707962513, a);
    r = fma(turns, -0.000000075497894159, r);
    r = fma(turns, -0.0000000000000053903029535, r);
    const R s = r * r;
    const R odd = fma(fma(-0.00019515296, s, 0.0083321609), s, -0.16666655);
    const R even = fma(fma(fma(0.000024433157, s, -0.0013887316), s, 0.041666646), s, -0.5);
    // s r is written as an fma so that it is +0 at r = -0, which keeps the sign of sin(-0).
    const R size = quadrant & 1 ? fma(even, s, 1.0) : fma(odd, fma(s, r, 0.0), r);
    R result = R_OF(R_BITS(size) ^ (quadrant << 30 & 0x80000000u));
    if (fabs(a) > 100000.0) result = gk_far_sine(a, quarters);
    return result;
}

GK_FN R gk_sin(R a) {
    return gk_sine(a, 0);
}

GK_FN R gk_cos(R a) {
    return gk_sine(a, 1);
}

// With a divisor from 1 to 2, the hardware's reciprocal is within 1 ulp and needs no slow path.
GK_FN R gk_over_one_plus(R a, R small) {
#if GK_CUDA
    R inverse;
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(1.0 + small));
    return a * inverse;
#else
    return a / (1.0 + small);
#endif
}
