// word: `Word`, which is WORD_BYTES wide, for kernels that move elements without reading them.

#if WORD_BYTES == 1
typedef u8 Word;
#elif WORD_BYTES == 2
typedef u16 Word;
#elif WORD_BYTES == 4
typedef u32 Word;
#elif WORD_BYTES == 8
typedef u64 Word;
#else
typedef struct GK_ALIGNED(16) { u64 low, high; } Word;
#endif
