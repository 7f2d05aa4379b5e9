// fp8_mma: one warpgroup's asynchronous product of a 64 x 32 and a 32 x MMA_N piece of FP8.
//
// Defines:  MMA_N, a multiple of 8; A_TYPE and B_TYPE (e4m3 or e5m2); MMA_SUMS, the asm operands
//           for all of `d`; MMA_D, MMA_A, MMA_B and MMA_ADD, the numbers of the operands, as text.
// Layout:   in shared memory an operand is rows of 128 bytes of K under the 128-byte swizzle, from
//           an address that is a multiple of 1024. Lane l of warp w holds, in d[4j..4j + 3],
//           columns 8j + 2 (l % 4) and the next of row 16w + l / 4, then those of the row 8 below.

#define MMA_QUOTE(x) #x
#define MMA_TEXT(x) MMA_QUOTE(x)

typedef f32 Sums[MMA_N / 2];

// An operand's position, in the units of 16 bytes that `mma` takes.
GK_FN u32 mma_position(u32 address) { return (address & 0x3ffff) >> 4; }

// The high word selects the 128-byte swizzle, with 1024 bytes from one 8 rows to the next.
GK_FN u64 mma_descriptor(u32 position) { return (u64)(1u << 30 | 1024 >> 4) << 32 | position; }

// d = a b, plus d if `add`.
GK_FN void mma(Sums &d, u32 a, u32 b, bool add) {
    asm volatile("{ .reg .pred p; setp.ne.b32 p, " MMA_ADD ", 0;\n"
                 "wgmma.mma_async.sync.aligned.m64n" MMA_TEXT(MMA_N) "k32.f32."
                 MMA_TEXT(A_TYPE) "." MMA_TEXT(B_TYPE)
                 " {" MMA_D "}, " MMA_A ", " MMA_B ", p, 1, 1; }"
                 : MMA_SUMS
                 : "l"(mma_descriptor(a)), "l"(mma_descriptor(b)), "r"((u32)add));
}

// Keeps the compiler from moving a use of `d` across this point.
GK_FN void mma_pin(Sums &d) { asm volatile("" : MMA_SUMS::"memory"); }

GK_FN void mma_begin(Sums &d) {
    mma_pin(d);
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

GK_FN void mma_commit() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits for `d`, after which LATER more products were committed.
template <int LATER>
GK_FN void mma_wait(Sums &d) {
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(LATER) : "memory");
    mma_pin(d);
}
