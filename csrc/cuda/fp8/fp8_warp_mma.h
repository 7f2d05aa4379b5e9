// fp8_warp_mma: the instructions with which one warp multiplies a 16 x 32-byte piece of `a` by 8
// columns of `b`, and gets them there.
//
// Defines:  A_TYPE and B_TYPE: f16, or from compute capability 8.9 on e4m3 or e5m2; MMA_K, the
//           elements in 32 bytes.
// Layout:   lane l holds, in d[0..3], columns 2 (l % 4) and the next of row l / 4, then those of the
//           row 8 below. An operand comes in squares of 8 rows by 16 bytes, a register for each:
//           a's upper and lower one for the first 16 bytes, then those for the rest.

#define MMA_QUOTE(x) #x
#define MMA_TEXT(x) MMA_QUOTE(x)
#define MMA_FORM "m16n8k" MMA_TEXT(MMA_K) ".row.col.f32." MMA_TEXT(A_TYPE) "." MMA_TEXT(B_TYPE) ".f32"

// d += a b.
GK_FN void mma(f32 (&d)[4], const u32 (&a)[4], const u32 *b) {
#if GK_ARCH >= 800
    asm("mma.sync.aligned." MMA_FORM " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
    GK_UNROLL
    for (u32 half = 0; half < 2; ++half)
        asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32"
            " {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
            : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
            : "r"(a[2 * half]), "r"(a[2 * half + 1]), "r"(b[half]));
#endif
}

// Loads four squares from shared memory. Lane l gives the address of row l % 8 of square l / 8.
GK_FN void load_squares(u32 (&squares)[4], u32 address) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(squares[0]), "=r"(squares[1]), "=r"(squares[2]), "=r"(squares[3])
                 : "r"(address)
                 : "memory");
}

// Starts to fill 16 bytes of shared memory with `length` bytes from `source`, and then zeros.
GK_FN void copy_chunk(u32 address, const u8 *source, u32 length) {
#if GK_ARCH >= 800
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(source),
                 "r"(length)
                 : "memory");
#else
    // Here the operands are our own copies, whose rows are allocated to the end of a chunk.
    uint4 chunk = length ? __ldg((const uint4 *)source) : uint4{};
    const auto kept = [=](i32 offset) {
        return __funnelshift_lc(~0u, 0, 8 * max((i32)length - offset, 0));
    };
    if (length < 16) chunk.x &= kept(0), chunk.y &= kept(4), chunk.z &= kept(8), chunk.w &= kept(12);
    *(uint4 *)__cvta_shared_to_generic(address) = chunk;
#endif
}

// Makes one batch of the copies that this thread has started since the last.
GK_FN void commit_copies() {
#if GK_ARCH >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits until at most LEFT of this thread's batches are on their way.
template <u32 LEFT>
GK_FN void wait_for_copies() {
#if GK_ARCH >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(LEFT) : "memory");
#endif
}
