// cells: one type that holds the bits of an element of any dtype. Its other bits mean nothing.
//
// Requires: GK_CELL_BYTES is 16 if the kernel knows complex128, else 8.

// Declares a function that is one long switch. A CPU driver would copy it at each barrier.
#ifdef GK_ROLLED
#define GK_SWITCH __attribute__((noinline))  // if static, PoCL loses its pointers to group memory
#define GK_COLD_SWITCH GK_SWITCH
#else
#define GK_COLD_SWITCH GK_COLD
#define GK_SWITCH GK_FN
#endif

typedef struct { u64 at[GK_CELL_BYTES / 8]; } gk_cell;

GK_FN gk_cell gk_cell_of(u64 bits) {
    const gk_cell cell = {{bits}};
    return cell;
}

#define GK_HOLD_AS_BITS(T)                                   \
    GK_FN T gk_get_##T(gk_cell x) { return (T)x.at[0]; } \
    GK_FN gk_cell gk_put_##T(T x) { return gk_cell_of((u64)x); }
GK_HOLD_AS_BITS(b8) GK_HOLD_AS_BITS(f16) GK_HOLD_AS_BITS(bf16)
GK_HOLD_AS_BITS(e4m3) GK_HOLD_AS_BITS(e5m2)
GK_HOLD_AS_BITS(i8) GK_HOLD_AS_BITS(i16) GK_HOLD_AS_BITS(i32) GK_HOLD_AS_BITS(i64)
GK_HOLD_AS_BITS(u8) GK_HOLD_AS_BITS(u16) GK_HOLD_AS_BITS(u32) GK_HOLD_AS_BITS(u64)

GK_FN f32 gk_get_f32(gk_cell x) { return GK_F32_OF((u32)x.at[0]); }
GK_FN gk_cell gk_put_f32(f32 x) { return gk_cell_of(GK_F32_BITS(x)); }
GK_FN gk_cell gk_put_c64(c64 x) { return gk_cell_of(GK_F32_BITS(x.re) | (u64)GK_F32_BITS(x.im) << 32); }

GK_FN c64 gk_get_c64(gk_cell x) {
    const c64 z = {gk_get_f32(x), GK_F32_OF((u32)(x.at[0] >> 32))};
    return z;
}

#if GK_HAS_F64
GK_FN f64 gk_get_f64(gk_cell x) { return GK_F64_OF(x.at[0]); }
GK_FN gk_cell gk_put_f64(f64 x) { return gk_cell_of(GK_F64_BITS(x)); }
#endif

#if GK_HAS_F64 && GK_CELL_BYTES == 16
GK_FN c128 gk_get_c128(gk_cell x) {
    const c128 z = {GK_F64_OF(x.at[0]), GK_F64_OF(x.at[1])};
    return z;
}

GK_FN gk_cell gk_put_c128(c128 z) {
    const gk_cell cell = {{GK_F64_BITS(z.re), GK_F64_BITS(z.im)}};
    return cell;
}
#endif

// These move the elements of `size` bytes at offsets[0..GK_E) of `array`.
#define GK_EACH GK_UNROLL for (int e = 0; e < GK_E; ++e)
#define GK_LOAD_AS(T) GK_EACH cells[e] = gk_cell_of(((GK_GLOBAL const T *)array)[offsets[e]])
#define GK_STORE_AS(T) GK_EACH if (e < count) ((GK_GLOBAL T *)array)[offsets[e]] = (T)cells[e].at[0]

GK_FN void gk_load(gk_cell *cells, GK_GLOBAL const u8 *array, u32 size, const i32 *offsets) {
    if (size == 4) { GK_LOAD_AS(u32); }
    else if (size == 8) { GK_LOAD_AS(u64); }
    else if (size == 1) { GK_LOAD_AS(u8); }
    else if (size == 2 || GK_CELL_BYTES == 8) { GK_LOAD_AS(u16); }
    else { GK_EACH cells[e] = ((GK_GLOBAL const gk_cell *)array)[offsets[e]]; }
}

GK_FN void gk_store(
    const gk_cell *cells, int count, GK_GLOBAL u8 *array, u32 size, const i32 *offsets
) {
    if (size == 4) { GK_STORE_AS(u32); }
    else if (size == 8) { GK_STORE_AS(u64); }
    else if (size == 1) { GK_STORE_AS(u8); }
    else if (size == 2 || GK_CELL_BYTES == 8) { GK_STORE_AS(u16); }
    else { GK_EACH if (e < count) ((GK_GLOBAL gk_cell *)array)[offsets[e]] = cells[e]; }
}
