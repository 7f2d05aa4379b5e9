// fp8_requantize: divides a warp's totals by a scale for each row of each part, ready for E4M3.
//
// Work:     the totals are laid out as in fp8_mma.h, with parts side by side or one below another.
//           A thread has a share of two rows in each part, and its quad has the whole of them.
// Requires: every lane of the warp takes part.
// Keep:     the bits are those of fp8_quantize.h.

constexpr f32 LARGEST_E4M3 = 448.0f;

// A number for each part, and each of a thread's two rows.
template <u32 COUNT>
struct RowScales {
    f32 at[COUNT][2];
};

template <bool MAY_BE_INFINITE, u32 COUNT>
GK_FN RowScales<COUNT> find_scales(const Sums (&totals)[COUNT]) {
    RowScales<COUNT> scales;
    GK_UNROLL
    for (u32 part = 0; part < COUNT; ++part) {
        f32 most[2] = {0.0f, 0.0f};
        GK_UNROLL
        for (u32 i = 0; i < MMA_N / 2; ++i) {
            const f32 size = fabsf(totals[part][i]);  // `fmaxf` passes over NaN
            if (!MAY_BE_INFINITE || isfinite(size)) most[i / 2 % 2] = fmaxf(most[i / 2 % 2], size);
        }
        GK_UNROLL
        for (u32 row = 0; row < 2; ++row) {
            most[row] = fmaxf(most[row], __shfl_xor_sync(~0u, most[row], 1));
            most[row] = fmaxf(most[row], __shfl_xor_sync(~0u, most[row], 2));
            scales.at[part][row] = scale_for(most[row], LARGEST_E4M3);
        }
    }
    return scales;
}

template <bool ANY_NUMBERS, u32 COUNT>
GK_FN void divide_rows(Sums (&totals)[COUNT], const RowScales<COUNT> &scales) {
    GK_UNROLL
    for (u32 part = 0; part < COUNT; ++part) {
        const Divisor rows[2] = {scales.at[part][0], scales.at[part][1]};
        GK_UNROLL
        for (u32 i = 0; i < MMA_N / 2; ++i) {
            const Divisor &by = rows[i / 2 % 2];
            f32 &total = totals[part][i];
            total = ANY_NUMBERS ? by.divide(total) : quotient(total, by.value, by.reciprocal);
        }
    }
}

// Returns the scales. Infinities and tiny rows are rare, and take twice the instructions.
template <u32 COUNT>
GK_FN RowScales<COUNT> requantize(Sums (&totals)[COUNT]) {
    RowScales<COUNT> scales = find_scales<false>(totals);
    bool is_ordinary = true;
    GK_UNROLL
    for (u32 i = 0; i < 2 * COUNT; ++i) {
        const f32 scale = scales.at[i / 2][i % 2];
        is_ordinary &= scale >= SMALL_DIVISOR && isfinite(scale);
    }
    if (__all_sync(~0u, is_ordinary)) {
        divide_rows<false>(totals, scales);
    } else {
        scales = find_scales<true>(totals);
        divide_rows<true>(totals, scales);
    }
    return scales;
}
