// courier: delivers a few bytes of device memory to the host, which is watching for them.
//
// Work:     each thread sends four bytes, in the low half of a word of pinned memory.
// Requires: the words are zero.
// Keep:     the high half says that the word has come. One store makes both halves, so it needs no
//           fence, and the host can trust a word as soon as it sees the mark.

GK_KERNEL(GK_THREADS) deliver(volatile u64 *words, const u8 *source, i64 nbytes) {
    GK_BEGIN();
    const u32 at = blockIdx.x * GK_THREADS + threadIdx.x;
    if (4 * at >= nbytes) return;
    u64 word = 1ull << 32;
    GK_UNROLL
    for (u32 k = 0; k < 4; k++) word |= (u32)source[min(4 * at + k, (u32)nbytes - 1)] << 8 * k;
    words[at] = word;
}
