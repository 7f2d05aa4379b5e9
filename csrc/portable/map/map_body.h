// map_body: the part of gk_map that serves GK_PIECES pieces with the same code and strides.
//
// Work:     a group takes GK_THREADS * GK_V * GK_U consecutive points. If the piece `is_vector` and
//           the group is full, a thread moves GK_U vectors of each operand; otherwise it moves single
//           elements, GK_BATCH at a time. So a length or an alignment never needs another kernel.
// Requires: GK_IS_VECTOR means that the last axis holds whole vectors, all aligned.
// Keep:     a thread loads all of a batch before it stores any of it: that keeps loads in flight.

if (group >= GK_FIRST_GROUP(GK_FIRST_PIECE + (GK_PIECES - 1) * GK_PIECE_NUMBERS)) {
    int piece = GK_FIRST_PIECE;
    while (GK_PIECES > 1 && group < GK_FIRST_GROUP(piece)) piece += GK_PIECE_NUMBERS;
    const gk_index size = GK_SIZE;
    const gk_index first = (round * GK_OWN_GROUPS + (group - GK_FIRST_GROUP(piece))) * GK_SPAN;
    gk_index at[GK_NDIM];

#if GK_V > 1
    if (GK_IS_VECTOR && first + GK_SPAN <= size) {
        GK_OUTPUTS(GK_DECLARE_VECTORS)
        GK_INPUTS(GK_DECLARE_VECTORS)
        GK_UNROLL for (int u = 0; u < GK_U; ++u) {
            const gk_index i = first + (u * GK_THREADS + GK_THREAD) * GK_V;
            GK_UNRAVEL(at, 0, GK_NDIM, i);
            GK_INPUTS(GK_LOAD_VECTORS)
        }
        GK_UNROLL for (int u = 0; u < GK_U; ++u) {
            const gk_index i = first + (u * GK_THREADS + GK_THREAD) * GK_V;
            GK_UNROLL for (int v = 0; v < GK_V; ++v) { GK_EVAL(GK_IN_VECTOR) }
            GK_UNRAVEL(at, 0, GK_NDIM, i);
            GK_OUTPUTS(GK_STORE_VECTORS)
        }
        return;
    }
#endif

    GK_NO_UNROLL for (int done = 0; done < GK_V * GK_U; done += GK_BATCH) {
        const gk_index start = first + done * GK_THREADS + GK_THREAD;
        if (start >= size) break;
        GK_OUTPUTS(GK_DECLARE_BATCH)
        GK_INPUTS(GK_DECLARE_BATCH)
        GK_UNROLL for (int b = 0; b < GK_BATCH; ++b) {
            // Past the end, take the thread's first point again: a branch would split the loads.
            const gk_index i = start + b * GK_THREADS < size ? start + b * GK_THREADS : start;
            GK_UNRAVEL(at, 0, GK_NDIM, i);
            GK_INPUTS(GK_LOAD_BATCH)
        }
        GK_UNROLL for (int b = 0; b < GK_BATCH; ++b) { GK_EVAL(GK_IN_BATCH) }
        GK_UNROLL for (int b = 0; b < GK_BATCH; ++b) {
            const gk_index i = start + b * GK_THREADS < size ? start + b * GK_THREADS : start;
            GK_UNRAVEL(at, 0, GK_NDIM, i);
            if (start + b * GK_THREADS < size) {
                GK_OUTPUTS(GK_STORE_BATCH)
            }
        }
    }
    return;
}
