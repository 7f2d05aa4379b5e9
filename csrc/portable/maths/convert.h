// maths/convert: conversions to and from the floats that are stored as their bits.
//
// _compiler/maths.py copies each function that a kernel calls.
// Keep: every conversion rounds once, to nearest even, and agrees with _spec/host_maths.py.
//       16-bit floats overflow to infinity. FP8 saturates: a finite value stays finite, NaN stays
//       NaN, and infinity stays infinite in e5m2 and becomes 448 in e4m3, which has none.

// The magnitude of a finite small float with this many fraction bits and this exponent bias.
GK_FN f32 gk_unpack_float(u32 size, u32 fraction, u32 bias) {
    const f32 subnormal = (f32)size * GK_F32_OF((128 - bias - fraction) << 23);
    const f32 normal = GK_F32_OF((size << (23 - fraction)) + ((127 - bias) << 23));
    return size >> fraction ? normal : subnormal;
}

// The inverse: the bits of abs(x), rounded to nearest even, and at most `limit`.
GK_FN u32 gk_pack_float(f32 x, u32 fraction, u32 bias, u32 limit) {
    const u32 size = GK_F32_BITS(x) & 0x7fffffffu, dropped = 23 - fraction;
    // Adding a float whose last place is the smallest subnormal makes the adder do the rounding.
    const u32 anchor = (128 - bias + dropped) << 23;
    const u32 subnormal = GK_F32_BITS(GK_F32_OF(size) + GK_F32_OF(anchor)) - anchor;
    const u32 nudge = (1u << (dropped - 1)) - 1 + ((size >> dropped) & 1);
    const u32 normal = (size - ((127 - bias) << 23) + nudge) >> dropped;
    return size < (128 - bias) << 23 ? subnormal : normal < limit ? normal : limit;
}

GK_FN f32 gk_f16_to_f32(f16 a) {
#if GK_CUDA
    f32 wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(a));
    return wide;
#else
    const u32 size = a & 0x7fff;
    const u32 finite = GK_F32_BITS(gk_unpack_float(size, 10, 15));
    return GK_F32_OF((u32)(a & 0x8000) << 16 | (size < 0x7c00 ? finite : 0x7f800000u | size << 13));
#endif
}

GK_FN f16 gk_f32_to_f16(f32 a) {
#if GK_CUDA
    f16 narrow;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(a));
    return narrow;
#else
    return a != a ? 0x7fff : (GK_F32_BITS(a) >> 16 & 0x8000) | gk_pack_float(a, 10, 15, 0x7c00);
#endif
}

GK_FN f32 gk_bf16_to_f32(bf16 a) {
    return GK_F32_OF((u32)a << 16);
}

GK_FN bf16 gk_f32_to_bf16(f32 a) {
#if GK_ARCH >= 800
    // The two-value form issues at a higher rate than the scalar one.
    u32 pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(0.0f), "f"(a));
    return (bf16)pair;
#else
    const u32 bits = GK_F32_BITS(a);
    return a != a ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
}

GK_FN f32 gk_e4m3_to_f32(e4m3 a) {
#if GK_ARCH >= 890
    u32 pair;
    asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"((u16)a));
    return gk_f16_to_f32((f16)pair);
#else
    const u32 size = a & 0x7f;
    const u32 finite = GK_F32_BITS(gk_unpack_float(size, 3, 7));
    return GK_F32_OF((u32)(a & 0x80) << 24 | (size < 0x7f ? finite : 0x7fc00000u));
#endif
}

GK_FN e4m3 gk_f32_to_e4m3(f32 a) {
#if GK_ARCH >= 890
    u16 pair;
    asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(0.0f), "f"(a));
    return (e4m3)pair;
#else
    return a != a ? 0x7f : (GK_F32_BITS(a) >> 24 & 0x80) | gk_pack_float(a, 3, 7, 0x7e);
#endif
}

GK_FN f32 gk_e5m2_to_f32(e5m2 a) {
    return gk_f16_to_f32((f16)(a << 8));
}

GK_FN e5m2 gk_f32_to_e5m2(f32 a) {
    const u32 infinite = (GK_F32_BITS(a) & 0x7fffffffu) == 0x7f800000u;
#if GK_ARCH >= 890
    u16 pair;
    asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(0.0f), "f"(a));
    return (e5m2)(pair + infinite);
#else
    return a != a ? 0x7f : (GK_F32_BITS(a) >> 24 & 0x80) | gk_pack_float(a, 2, 15, 0x7b + infinite);
#endif
}

// These three round toward zero and set the last bit if anything was lost. Rounding that result to
// a narrower float gives what rounding the original would.
GK_FN f32 gk_f64_to_odd(f64 a) {
    const f32 nearest = (f32)a;
    const f64 back = (f64)nearest;
    return GK_F32_OF((GK_F32_BITS(nearest) - (fabs(back) > fabs(a))) | (back < a || back > a));
}

GK_FN f32 gk_u64_to_odd(u64 a) {
#if GK_CUDA
    const i32 excess = 40 - __clzll((i64)a);
#else
    const i32 excess = 40 - (i32)clz(a);
#endif
    if (excess <= 0) return (f32)(u32)a;
    const u32 kept = (u32)(a >> excess) | (a << (64 - excess) != 0);
    return (f32)kept * GK_F32_OF((u32)(127 + excess) << 23);
}

GK_FN f32 gk_i64_to_odd(i64 a) {
    const f32 size = gk_u64_to_odd(a < 0 ? (u64)0 - (u64)a : (u64)a);
    return a < 0 ? -size : size;
}
