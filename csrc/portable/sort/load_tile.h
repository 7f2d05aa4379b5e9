// load_tile: a thread's share of a tile of ITEMS * GK_THREADS elements, held as their BITS.
//
// Keep:     no load depends on a branch, so they are all in flight at once.

#define TILE (ITEMS * GK_THREADS)

// Loads every GK_THREADS-th element from `first`, which is before `end`. Those at `end` or beyond
// are the first one again.
GK_FN void load_tile(BITS *values, GK_GLOBAL const BITS *source, i64 first, i64 end) {
    GK_UNROLL
    for (u32 k = 0; k < ITEMS; k++) {
        values[k] = source[first + (first + k * GK_THREADS < end ? k * GK_THREADS : 0)];
    }
}
