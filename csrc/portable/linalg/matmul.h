// matmul: out[z, i, j] = sum over l of a[z, i, l] * b[z, l, j], for any strides.
//
// Work:     matmul_direct gives each element of `out` to one thread. matmul_finish adds up the parts
//           of a product that another kernel has split along l.
// Requires: T is stored and ACC is summed; widen() and narrow() convert between them. Integers come
//           as unsigned, whose wrapped sums have the same bits.
// Keep:     the order of a sum follows from the extents and the device alone. No atomics.

#if COMPLEX
GK_FN ACC zero(void) {
    ACC z = {0, 0};
    return z;
}
GK_FN ACC plus(ACC x, ACC y) {
    ACC z = {x.re + y.re, x.im + y.im};
    return z;
}
GK_FN ACC multiply_add(ACC x, ACC y, ACC sum) {
    ACC z = {fma(x.re, y.re, fma(-x.im, y.im, sum.re)), fma(x.re, y.im, fma(x.im, y.re, sum.im))};
    return z;
}
#else
GK_FN ACC zero(void) { return 0; }
GK_FN ACC plus(ACC x, ACC y) { return x + y; }
#if INTEGER
GK_FN ACC multiply_add(ACC x, ACC y, ACC sum) { return x * y + sum; }
#else
GK_FN ACC multiply_add(ACC x, ACC y, ACC sum) { return fma(x, y, sum); }
#endif
#endif

// The strides of a stack of matrices, in elements.
typedef struct { i64 batch, row, column; } strides;
typedef struct { i64 batch, m, n, k; strides out, a, b; i64 bias_stride; } geometry;

GK_FN i64 offset_of(strides x, i64 z, i64 i, i64 j) { return z * x.batch + i * x.row + j * x.column; }

// With EPILOGUE, it adds `bias` to each row and applies activate().
GK_KERNEL(GK_THREADS)
matmul_direct(GK_ARRAY(T, out), GK_ARRAY(const T, a), GK_ARRAY(const T, b), GK_ARRAY(const T, bias),
              const geometry g) {
    GK_BEGIN();
    GK_BIND(T, out);
    GK_BIND(const T, a);
    GK_BIND(const T, b);
    GK_BIND(const T, bias);
    const u64 element = (u64)GK_GROUP * GK_THREADS + GK_THREAD, z = element / (u64)(g.m * g.n);
    const u32 within = element - z * g.m * g.n, i = within / (u32)g.n, j = within % (u32)g.n;
    if (z >= g.batch) return;
    a += (i64)z * g.a.batch + i * g.a.row;
    b += (i64)z * g.b.batch + j * g.b.column;
    ACC sum = zero();
    for (i32 l = 0; l < (i32)g.k; l++)
        sum = multiply_add(widen(a[l * g.a.column]), widen(b[l * g.b.row]), sum);
#if EPILOGUE
    sum = activate(sum + widen(bias[j * g.bias_stride]));
#endif
    out[offset_of(g.out, z, i, j)] = narrow(sum);
}

// `lanes` threads share the spans of one element.
GK_KERNEL(GK_THREADS)
matmul_finish(GK_ARRAY(T, out), GK_ARRAY(const ACC, partial), const geometry g, i64 spans,
              i64 lanes) {
    GK_BEGIN();
    GK_BIND(T, out);
    GK_BIND(const ACC, partial);
    GK_SHARED ACC staged[GK_THREADS];
    const u32 width = GK_THREADS / (u32)lanes, lane = GK_THREAD / width;
    const u32 size = g.batch * g.m * g.n, element = GK_GROUP * width + GK_THREAD % width;
    ACC sum = zero();
    if (element < size)
        for (u32 s = lane; s < (u32)spans; s += lanes) sum = plus(sum, partial[s * size + element]);
    staged[GK_THREAD] = sum;
    GK_BARRIER();
    if (lane == 0 && element < size) {
        for (u32 other = 1; other < (u32)lanes; other++)
            sum = plus(sum, staged[other * width + GK_THREAD]);
        const u32 row = element / (u32)g.n, j = element % (u32)g.n;
        out[offset_of(g.out, row / (u32)g.m, row % (u32)g.m, j)] = narrow(sum);
    }
}
