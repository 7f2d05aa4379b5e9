// skinny: what the products of tall, narrow matrices share.
//
// They run on the float64 tensor cores, also for float32. Those take their operands one
// number to a thread, so a warp feeds them straight from global memory, with any strides.
// Lane 4 g + t of a warp supplies a[g][t], a[g + 8][t] and b[t][g], and holds the sums of rows g
// and g + 8 in columns 2 t and 2 t + 1.

template <int N>
struct alignas(N * sizeof(T)) Pack {
    T at[N];
};

// Returns N neighbouring elements, or zeros.
template <int N>
GK_FN Pack<N> load_if(bool wanted, const T *__restrict__ source) {
    Pack<N> pack = {};
    if (wanted) pack = *(const Pack<N> *)source;
    return pack;
}

// sums (16 x 8) += a (16 x 4) @ b (4 x 8)
GK_FN void multiply_add(f64 (&sums)[4], f64 a_upper, f64 a_lower, f64 b) {
#if GK_ARCH >= 900
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 "
        "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(a_upper), "d"(a_lower), "d"(b));
#else  // earlier GPUs take eight rows at a time
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(sums[0]), "+d"(sums[1])
        : "d"(a_upper), "d"(b));
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(sums[2]), "+d"(sums[3])
        : "d"(a_lower), "d"(b));
#endif
}
