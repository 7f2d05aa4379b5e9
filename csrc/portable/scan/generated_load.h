// generated_load: computes GK_ELEMENT at a position. GK_STREAMS(X) has X(array, k) for each operand k
// that is read from front to back.

GK_FN SOURCE load_element(gk_index i, GK_BOUND_PARAMETERS) {
    const int b = 0;
    gk_index at[GK_NDIM];
    GK_UNRAVEL(at, 0, GK_NDIM, i);
    GK_INPUTS(GK_DECLARE_BATCH)
    GK_INPUTS(GK_LOAD_BATCH)
    GK_EVAL(GK_IN_BATCH)
    return GK_ELEMENT;
}

#ifdef WIDTH  // of the vectors of scan_chained.h
GK_FN bool can_load_vector(gk_index i, GK_BOUND_PARAMETERS) { return GK_IS_VECTOR && i % GK_V == 0; }

GK_FN void load_vector(gk_index i, SOURCE *elements, GK_BOUND_PARAMETERS) {
    const int u = 0;
    gk_index at[GK_NDIM];
    GK_UNRAVEL(at, 0, GK_NDIM, i);
    GK_INPUTS(GK_DECLARE_VECTORS)
    GK_INPUTS(GK_LOAD_VECTORS)
    GK_UNROLL for (int v = 0; v < GK_V; ++v) {
        GK_EVAL(GK_IN_VECTOR)
        elements[v] = GK_ELEMENT;
    }
}

#define GK_PREFETCH(array, k) prefetch(array + GK_NUMBER(GK_STARTS + k) + i);
GK_FN void prefetch(const void *address);
GK_FN void prefetch_element(gk_index i, GK_BOUND_PARAMETERS) { GK_STREAMS(GK_PREFETCH) }
#endif
