// any_fold: the functions of folds.h, for a fold that is chosen while the kernel runs.
//
// The generator defines GK_FOLDS(X), with X(number, suffix, element type, result type) for each fold.

#define GK_MEMBER(number, f, T, R) gk_state_##f f;
// It has one size at every level, because the kernel that merges states may be another level's.
typedef union { u8 bytes[GK_STATE_BYTES]; GK_FOLDS(GK_MEMBER) } gk_any_state;

#define GK_START_CASE(number, f, T, R) case number: s->f = gk_start_##f(); break;
GK_COLD_SWITCH void gk_start_any(u32 fold, gk_any_state *s) {
    switch (fold) { GK_FOLDS(GK_START_CASE) }
}

#define GK_PUSH_CASE(number, f, T, R)                                        \
    case number: {                                                           \
        gk_state_##f state = s->f;                                           \
        GK_NO_UNROLL for (int e = 0; e < count; ++e, j += step) {            \
            state = gk_push_##f(state, gk_get_##T(cells[e]), j);             \
        }                                                                    \
        s->f = state;                                                        \
        break;                                                               \
    }
// Pushes the `count` elements at positions j, j + step, ...
GK_SWITCH void gk_push_any(
    u32 fold, gk_any_state *s, const gk_cell *cells, int count, u32 j, u32 step
) {
    switch (fold) { GK_FOLDS(GK_PUSH_CASE) }
}

#define GK_CLOSE_CASE(number, f, T, R) case number: s->f = gk_close_##f(s->f); break;
GK_SWITCH void gk_close_any(u32 fold, gk_any_state *s) {
    switch (fold) { GK_FOLDS(GK_CLOSE_CASE) }
}

#define GK_MERGE_CASE(number, f, T, R) case number: s->f = gk_merge_##f(s->f, later->f); break;
GK_COLD_SWITCH void gk_merge_any(u32 fold, gk_any_state *s, const gk_any_state *later) {
    switch (fold) { GK_FOLDS(GK_MERGE_CASE) }
}

#define GK_FINISH_CASE(number, f, T, R) \
    case number: return gk_put_##R(gk_finish_##f(s->f, GK_DIVISOR_OF_##T(divisor)));
#define GK_DIVISOR_OF_f32 gk_get_f32
#define GK_DIVISOR_OF_c64 gk_get_f32
#define GK_DIVISOR_OF_f64 gk_get_f64
#define GK_DIVISOR_OF_c128 gk_get_f64
#define GK_DIVISOR_OF_b8 gk_get_f32
#define GK_DIVISOR_OF_i64 gk_get_f32
#define GK_DIVISOR_OF_u64 gk_get_f32
GK_SWITCH gk_cell gk_finish_any(u32 fold, const gk_any_state *s, gk_cell divisor) {
    switch (fold) { GK_FOLDS(GK_FINISH_CASE) }
    return divisor;
}
