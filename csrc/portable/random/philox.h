// philox: the block of 128 random bits that Philox4x32-10 gives for a key and a counter.

typedef struct {
    u32 word[4];
} Block;

GK_FN Block philox(u64 key, u64 low, u64 high) {
    u32 a = (u32)low, b = (u32)(low >> 32), c = (u32)high, d = (u32)(high >> 32);
    u32 key0 = (u32)key, key1 = (u32)(key >> 32);
    GK_UNROLL
    for (int step = 0; step < 10; step++) {
        const u64 first = (u64)a * 0xD2511F53u, second = (u64)c * 0xCD9E8D57u;
        a = (u32)(second >> 32) ^ b ^ key0;
        b = (u32)second;
        c = (u32)(first >> 32) ^ d ^ key1;
        d = (u32)first;
        key0 += 0x9E3779B9u;
        key1 += 0xBB67AE85u;
    }
    const Block block = {{a, b, c, d}};
    return block;
}

GK_FN u64 long_word(Block block, int lane) {
    return (u64)block.word[2 * lane + 1] << 32 | block.word[2 * lane];
}
