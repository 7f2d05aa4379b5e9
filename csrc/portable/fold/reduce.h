// reduce: what the reduction kernels share.
//
// Each of GK_RESULTS results folds GK_LENGTH elements. They are cut into GK_SEGMENTS of GK_SPAN, and a
// segment is folded by 2^GK_LANE_SHIFT lanes. Lane i folds chunks i, i + lanes, ... of 2^GK_CHUNK_SHIFT
// elements in order. Then neighbouring lanes merge in pairs, the pairs in pairs, and so on.
//
// The generator defines GK_KEPT, the leading axes that pick the result, and GK_FOLDS(X), with
// X(k, f, T, element, divisor, before) for each fold of a pass: v<k> of type T is the fold `f` of
// v<element>, and the states of the folds before it take `before` bytes.
// Keep: these numbers, and so the order of a fold, depend on shape and axes alone. The element may
//       be a plain load or a fused expression, and both must give the same bits, so strides and
//       alignment may change how we load but never how we combine.

#define GK_RESULTS ((gk_index)GK_NUMBER(0))
#define GK_LENGTH ((gk_index)GK_NUMBER(1))
#define GK_SEGMENTS ((u32)GK_NUMBER(2))
#define GK_SPAN ((gk_index)GK_NUMBER(3))
#define GK_LANE_SHIFT ((u32)GK_NUMBER(4))
#define GK_CHUNK_SHIFT ((u32)GK_NUMBER(5))
#define GK_PARTS ((gk_index)GK_NUMBER(6))  // the states that a launch stores of each result, or 0
#define GK_ROOM_IN ((u64)GK_NUMBER(7))     // for each fold's states, in the scratch that it reads
#define GK_ROOM_OUT ((u64)GK_NUMBER(8))    // and in the scratch that it writes
#define GK_AXES 9

// How far a lane's element number `n` lies from its first.
GK_FN gk_index gk_distance(u32 n, u32 lane_shift, u32 chunk_shift) {
    const u32 within = n & ((1u << chunk_shift) - 1);
    return ((gk_index)(n - within) << lane_shift) + within;
}

// Group memory for `count` states of any of the folds, which take turns with it.
#define GK_DECLARE_ROOM(count) GK_SHARED uint4 room[((count) * GK_STATE_BYTES + 15) / 16]
#define GK_ROOM(f) ((GK_LOCAL gk_state_##f *)room)
#define GK_LANE_STATES (GK_CUDA ? GK_THREADS / 32 : GK_THREADS)

#define GK_START(k, f, T, element, divisor, before) gk_state_##f s##k = gk_start_##f();
#define GK_MERGE_LANES(k, f, T, element, divisor, before) \
    if (before) GK_BARRIER();                             \
    s##k = gk_merge_lanes_##f(s##k, lanes, GK_ROOM(f));
#define GK_STORE_STATE(k, f, T, element, divisor, before) \
    ((GK_GLOBAL gk_state_##f *)(GK_STATES_OUT + before * GK_ROOM_OUT))[result * GK_PARTS + part] = s##k;
#define GK_FINISH(k, f, T, element, divisor, before) \
    const T v##k = gk_round_##f(gk_finish_##f(s##k, divisor));
