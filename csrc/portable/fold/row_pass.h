// row_pass: the part of gk_reduce_rows in which each lane goes over its elements once.
//
// Requires: GK_IS_VECTOR means that chunks are aligned vectors.
// Keep:     both loops visit a lane's elements in the same order, and count them alike in `nth`.

GK_FOLDS(GK_START)
{
    GK_OUTPUTS(GK_FIND_BASE)
    GK_INPUTS(GK_FIND_BASE)
    gk_index next = begin + (lane << chunk_shift);  // the start of this lane's next chunk
    u32 taken = 0;

#if GK_V > 1
    if (GK_IS_VECTOR) {
        const u32 step = lanes * GK_V;
        while (next + GK_V <= end) {
            GK_OUTPUTS(GK_DECLARE_VECTORS)
            GK_INPUTS(GK_DECLARE_VECTORS)
            GK_UNROLL for (int u = 0; u < GK_U; ++u) {
                if (next + u * step + GK_V <= end) {
                    GK_UNRAVEL(at, GK_KEPT, GK_NDIM, next + u * step);
                    GK_INPUTS(GK_LOAD_VECTORS)
                }
            }
            GK_UNROLL for (int u = 0; u < GK_U; ++u) {
                if (next + GK_V > end) break;
                GK_UNROLL for (int v = 0; v < GK_V; ++v) {
                    const gk_index j = next + v;
                    const u32 nth = taken + v;
                    GK_EVAL(GK_IN_VECTOR)
                    GK_FOLDS(GK_PUSH)
                }
                GK_UNRAVEL(at, GK_KEPT, GK_NDIM, next);
                GK_OUTPUTS(GK_STORE_VECTORS)
                next += step;
                taken += GK_V;
            }
        }
    }
#endif

    u32 done = 0;
    for (; GK_NTH(done + GK_TAIL) < end; done += GK_BATCH) GK_FOLD_BATCH(GK_BATCH)
#if GK_TAIL
    if (GK_NTH(done) < end) GK_FOLD_BATCH(GK_TAIL)
#endif
}
GK_FOLDS(GK_CLOSE)
GK_FOLDS(GK_MERGE_LANES)
#if !GK_MERGES && GK_HAS_FOLDS
GK_FOLDS(GK_PUBLISH)
GK_BARRIER();
GK_FOLDS(GK_RECEIVE)
#endif
