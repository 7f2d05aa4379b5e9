// generated_store: computes and stores the outputs at a position, from the scan's `result` there.

GK_FN void store_result(gk_index i, RESULT result, GK_BOUND_PARAMETERS) {
    const int b = 0;
    gk_index at[GK_NDIM];
    GK_UNRAVEL(at, 0, GK_NDIM, i);
    GK_OUTPUTS(GK_DECLARE_BATCH)
    GK_INPUTS(GK_DECLARE_BATCH)
    GK_INPUTS(GK_LOAD_BATCH)
    GK_EVAL(GK_IN_BATCH)
    GK_OUTPUTS(GK_STORE_BATCH)
}

#ifdef WIDTH  // of the vectors of scan_chained.h
GK_FN bool can_store_vector(gk_index i, GK_BOUND_PARAMETERS) { return GK_IS_VECTOR && i % GK_V == 0; }

GK_FN void store_vector(gk_index i, const RESULT *results, GK_BOUND_PARAMETERS) {
    const int u = 0;
    gk_index at[GK_NDIM];
    GK_UNRAVEL(at, 0, GK_NDIM, i);
    GK_OUTPUTS(GK_DECLARE_VECTORS)
    GK_INPUTS(GK_DECLARE_VECTORS)
    GK_INPUTS(GK_LOAD_VECTORS)
    GK_UNROLL for (int v = 0; v < GK_V; ++v) {
        const RESULT result = results[v];
        GK_EVAL(GK_IN_VECTOR)
    }
    GK_OUTPUTS(GK_STORE_VECTORS)
}
#endif
