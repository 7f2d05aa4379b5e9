// divide: index types, and division of an index by an extent without a divide instruction.
//
// Requires: GK_WIDE is 1 unless every index and offset fits in 31 bits.

#if GK_WIDE
typedef u64 gk_index;
typedef i64 gk_offset;
#else
typedef u32 gk_index;
typedef i32 gk_offset;
#endif

// n / extent is (mulhi(n, magic) + n) >> shift for every n below 2^31.
typedef struct { i64 extent, magic, shift; } gk_axis;

GK_FN gk_index gk_quotient(gk_index n, gk_axis axis) {
#if GK_WIDE
    return n / (gk_index)axis.extent;
#else
    return (GK_MULHI(n, (u32)axis.magic) + n) >> (u32)axis.shift;
#endif
}
