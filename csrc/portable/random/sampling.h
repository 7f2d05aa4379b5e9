// sample_uniform, sample_normal, sample_integers: fill out[0..n-1] from Philox4x32-10.
//
// Work:     a thread makes one block of 128 bits at a time, and stores it as GK_LANES elements.
// Requires: `out` is aligned to GK_LANES elements, as a new array is.
// Keep:     the stream is the one that _runtime/primitives/sampling.py defines. It depends on
//           neither the grid nor the device, and seeds that users have saved depend on it.
// Cost:     20 wide multiplications a block; nothing is read.

#include "portable/random/philox.h"

typedef struct GK_ALIGNED(GK_LANES * sizeof(GK_T)) {
    GK_T lane[GK_LANES];
} Values;

GK_FN void store_values(GK_GLOBAL GK_T *out, i64 n, i64 block, Values values) {
    const i64 first = block * GK_LANES;
    if (first + GK_LANES <= n) {
        *(GK_GLOBAL Values *)(out + first) = values;
        return;
    }
    GK_UNROLL
    for (int lane = 0; lane < GK_LANES; lane++) {
        if (first + lane < n) out[first + lane] = values.lane[lane];
    }
}

#define FOR_EACH_BLOCK(block)                                                     \
    for (i64 block = (i64)GK_GROUP * GK_THREADS + GK_THREAD; block * GK_LANES < n; \
         block += (i64)GK_GROUPS * GK_THREADS)

#if GK_FLOATING

// In [0, 1), and in (0, 1] with every bit of the word, which sets how far the normal's tails reach.
#if GK_LANES == 4
#define UNIT(bits, lane) ((f32)(bits.word[lane] >> 8) * 0x1p-24f)
#define POSITIVE_UNIT(bits, lane) (((f32)bits.word[lane] + 0.5f) * 0x1p-32f)
#else
#define UNIT(bits, lane) ((f64)(long_word(bits, lane) >> 11) * 0x1p-53)
#define POSITIVE_UNIT(bits, lane) (((f64)long_word(bits, lane) + 0.5) * 0x1p-64)
#endif

GK_KERNEL(GK_THREADS) sample_uniform(GK_ARRAY(GK_T, out), i64 n, u64 seed, u64 draw) {
    GK_BEGIN();
    GK_BIND(GK_T, out);
    FOR_EACH_BLOCK(block) {
        const Block bits = philox(seed, block, draw);
        Values values;
        GK_UNROLL
        for (int lane = 0; lane < GK_LANES; lane++) values.lane[lane] = UNIT(bits, lane);
        store_values(out, n, block, values);
    }
}

GK_KERNEL(GK_THREADS) sample_normal(GK_ARRAY(GK_T, out), i64 n, u64 seed, u64 draw) {
    GK_BEGIN();
    GK_BIND(GK_T, out);
    FOR_EACH_BLOCK(block) {
        const Block bits = philox(seed, block, draw);
        Values values;
        GK_UNROLL
        for (int lane = 0; lane < GK_LANES; lane += 2) {
            const GK_T radius = sqrt(-2 * log(POSITIVE_UNIT(bits, lane)));
            const GK_T half_turns = 2 * UNIT(bits, lane + 1);
#if GK_CUDA
            GK_T sine, cosine;
            sincospi(half_turns, &sine, &cosine);
#else
            const GK_T sine = sinpi(half_turns), cosine = cospi(half_turns);
#endif
            values.lane[lane] = radius * cosine;
            values.lane[lane + 1] = radius * sine;
        }
        store_values(out, n, block, values);
    }
}

#else

#if GK_CUDA
#define HIGH_PRODUCT __umul64hi
#else
#define HIGH_PRODUCT mul_hi
#endif

// A span of 0 stands for 2^64. `least` is 2^64 % span.
GK_KERNEL(GK_THREADS)
sample_integers(GK_ARRAY(GK_T, out), i64 n, u64 seed, u64 draw, u64 low, u64 span, u64 least) {
    GK_BEGIN();
    GK_BIND(GK_T, out);
    FOR_EACH_BLOCK(block) {
        const Block bits = philox(seed, block, draw);
        Values values;
        GK_UNROLL
        for (int lane = 0; lane < GK_LANES; lane++) {
            u64 word = long_word(bits, lane);
            for (u64 attempt = 1; word * span < least && attempt < GK_ATTEMPTS; attempt++) {
                word = long_word(philox(seed, block, draw | attempt << 56), lane);
            }
            values.lane[lane] = (GK_T)(low + (span ? HIGH_PRODUCT(word, span) : word));
        }
        store_values(out, n, block, values);
    }
}

#endif
