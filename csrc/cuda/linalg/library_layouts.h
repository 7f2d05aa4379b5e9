// library_layouts: between our arrays and the conventions of cuFFT and cuSOLVER. T is complex, over R.

// The position in (batch, rows, columns) that has the opposite frequencies.
GK_FN i64 mirror_of(i64 at, i64 rows, i64 columns) {
    const i64 j = at % columns, i = at / columns % rows;
    return at + ((rows - i) % rows - i) * columns + (columns - j) % columns - j;
}

// Keeps the Hermitian part of the planes of x (batch, rows, columns, half) whose last index is 0
// and, if `planes` is 2, half - 1. cuFFT's result is undefined if they have any other.
// Work: one thread for each element of a plane; of two mirrored ones, the first writes both.
GK_KERNEL(GK_THREADS) hermitian_planes(T *x, i64 batch, i64 rows, i64 columns, i64 half, i64 planes) {
    GK_BEGIN();
    const i64 thread = (i64)blockIdx.x * GK_THREADS + threadIdx.x, at = thread / planes;
    if (at >= batch * rows * columns) return;
    const i64 mirror = mirror_of(at, rows, columns);
    x += thread % planes * (half - 1);
    if (at == mirror) {
        x[at * half].im = 0;
    } else if (at < mirror) {
        const T one = x[at * half], other = x[mirror * half];
        const R re = one.re / 2 + other.re / 2, im = one.im / 2 - other.im / 2;
        x[at * half] = {re, im};
        x[mirror * half] = {re, -im};
    }
}

// Sets `out` (batch, rows, columns, n) to the whole Hermitian spectra that `x` has half of each line of.
GK_KERNEL(GK_THREADS) hermitian_extension(T *out, const T *x, i64 size, i64 rows, i64 columns, i64 n) {
    GK_BEGIN();
    const i64 at = (i64)blockIdx.x * GK_THREADS + threadIdx.x;
    if (at >= size) return;
    const i64 line = at / n, k = at % n, half = n / 2 + 1;
    const T value = k < half ? x[line * half + k] : x[mirror_of(line, rows, columns) * half + n - k];
    out[at] = {value.re, k < half ? value.im : -value.im};
}

// The eigenvectors of real matrices, one to a row of n. LAPACK packs those of a conjugate pair as a
// real and an imaginary row, the first for the eigenvalue above the real axis.
GK_KERNEL(GK_THREADS) unpack_eigenvectors(T *out, const R *packed, const T *values, i64 size, i64 n) {
    GK_BEGIN();
    const i64 at = (i64)blockIdx.x * GK_THREADS + threadIdx.x;
    if (at >= size) return;
    const i64 row = at / n;
    const R side = values[row].im;
    if (side > 0 && row % n < n - 1)
        out[at] = {packed[at], packed[at + n]};
    else if (side < 0 && row % n > 0)
        out[at] = {packed[at - n], -packed[at]};
    else
        out[at] = {packed[at], 0};
}

// Zeroes what lies left of the diagonal in the contiguous matrices (rows, columns), as `words` R each.
GK_KERNEL(GK_THREADS) keep_upper(R *x, i64 size, i64 rows, i64 columns, i64 words) {
    GK_BEGIN();
    const i64 at = (i64)blockIdx.x * GK_THREADS + threadIdx.x, element = at / words;
    if (element < size && element % columns < element / columns % rows) x[at] = 0;
}

// Sets `rows` to the row that LAPACK's `pivots`, exchanges that count from 1, bring to each place.
// Work: a thread follows one row back through them.
GK_KERNEL(GK_THREADS) pivoted_rows(i64 *rows, const i64 *pivots, i64 size, i64 n) {
    GK_BEGIN();
    const i64 at = (i64)blockIdx.x * GK_THREADS + threadIdx.x;
    if (at >= size) return;
    pivots += at - at % n;
    int row = at % n;
    _Pragma("unroll 16") for (int j = at % n; j >= 0; j--) {
        const int other = (int)pivots[j] - 1;
        row = row == j ? other : row == other ? j : row;
    }
    rows[at] = min(max(row, 0), (int)n - 1);
}

// Sets the flag of each run of `length` numbers that holds NaN.
GK_KERNEL(GK_THREADS) find_nan(u8 *flags, const R *x, i64 size, i64 length) {
    GK_BEGIN();
    const i64 at = (i64)blockIdx.x * GK_THREADS + threadIdx.x;
    if (at < size && isnan(x[at])) flags[at / length] = 1;
}

// Sets `out`, a contiguous stack of `width` columns of n, to those `rows` of the k columns of b,
// then zeros. A `spoiled` item gets NaN instead. An element is `words` R.
GK_KERNEL(GK_THREADS) gather_rows(R *out, const R *b, const i64 *rows, const u8 *spoiled, i64 size,
                                  i64 n, i64 width, i64 k, i64 matrix_stride, i64 row_stride,
                                  i64 column_stride, i64 words) {
    GK_BEGIN();
    const i64 at = (i64)blockIdx.x * GK_THREADS + threadIdx.x;
    if (at >= size) return;
    const i64 item = at / n / width, column = at / n % width;
    b += (item * matrix_stride + rows[item * n + at % n] * row_stride + column * column_stride) * words;
    for (int word = 0; word < words; word++)
        out[at * words + word] = spoiled[item] ? (R)nan("") : column < k ? b[word] : 0;
}

// Flags each of the `count` runs of `length` numbers whose squares do not sum to 1.
// Work: one warp for each run.
GK_KERNEL(GK_THREADS) find_stretched(u8 *flags, const R *x, i64 count, i64 length, f64 tolerance) {
    GK_BEGIN();
    const i64 run = ((i64)blockIdx.x * GK_THREADS + threadIdx.x) / 32;
    if (run >= count) return;
    f64 sum = 0;
    for (i64 i = threadIdx.x % 32; i < length; i += 32) sum += (f64)x[run * length + i] * x[run * length + i];
    for (int distance = 16; distance; distance /= 2) sum += __shfl_xor_sync(~0u, sum, distance);
    if (threadIdx.x % 32 == 0) flags[run] = !(fabs(sum - 1) <= tolerance);
}

// Raises each of the `count` exponents to that of the largest finite number in its run of `length`.
// Work: `pieces` warps for each run.
GK_KERNEL(GK_THREADS) find_exponents(i32 *exponents, const R *x, i64 count, i64 length, i64 pieces) {
    GK_BEGIN();
    const i64 thread = (i64)blockIdx.x * GK_THREADS + threadIdx.x, threads = 32 * pieces;
    const i64 run = thread / threads;
    if (run >= count) return;
    R peak = 0;
    for (i64 i = thread % threads; i < length; i += threads) {
        const R size = fabs(x[run * length + i]);
        if (size > peak && isfinite(size)) peak = size;
    }
    for (int distance = 16; distance; distance /= 2) peak = fmax(peak, __shfl_xor_sync(~0u, peak, distance));
    if (threadIdx.x % 32 == 0 && peak > 0) atomicMax(exponents + run, ilogb(peak));
}

// Multiplies each of the `columns` of the contiguous matrices by 2 to the `sign` times its exponent.
// The sizes and the stride count R. A matrix has `pitch` exponents.
GK_KERNEL(GK_THREADS) scale_columns(R *x, const i32 *exponents, i64 sign, i64 size, i64 matrix_size,
                                    i64 column_stride, i64 columns, i64 pitch) {
    GK_BEGIN();
    const i64 at = (i64)blockIdx.x * GK_THREADS + threadIdx.x;
    if (at >= size) return;
    x[at] = ldexp(x[at], (int)sign * exponents[at / matrix_size * pitch + at / column_stride % columns]);
}

// Sets `flag` if a column of the matrix `x` is not zero, yet its entry on the diagonal of `gram` is
// below `least`. Work: one thread for each row, which reads only those columns.
GK_KERNEL(GK_THREADS) find_faint_column(u8 *flag, const R *x, const f64 *gram, f64 least, i64 m, i64 n,
                                        i64 row_stride, i64 column_stride) {
    GK_BEGIN();
    const i64 i = (i64)blockIdx.x * GK_THREADS + threadIdx.x;
    for (i64 j = 0; j < n && i < m; j++)
        if (gram[j * (n + 1)] < least && x[i * row_stride + j * column_stride] != 0) *flag = 1;
}

GK_KERNEL(GK_THREADS) conjugate(T *x, i64 size) {
    GK_BEGIN();
    const i64 at = (i64)blockIdx.x * GK_THREADS + threadIdx.x;
    if (at < size) x[at].im = -x[at].im;
}
