// lanes: merges the states of neighbouring threads, in pairs, the pairs in pairs, and so on.
//
// It follows folds.h, and is instantiated with it.

// Merges the states of `count` lanes, a power of two, that lie `step` apart. It overwrites them.
GK_FN gk_state gk_merge_run(GK_LOCAL gk_state *states, u32 count, u32 step) {
    for (; count > 4; count /= 4, step *= 4) {
        GK_NO_UNROLL for (GK_LOCAL gk_state *at = states; at < states + count * step; at += 4 * step) {
            *at = gk_merge(gk_merge(at[0], at[step]), gk_merge(at[2 * step], at[3 * step]));
        }
    }
    gk_state s = states[0];
    if (count > 1) s = gk_merge(s, states[step]);
    if (count > 2) s = gk_merge(s, gk_merge(states[2 * step], states[3 * step]));
    return s;
}

#if GK_CUDA

GK_FN gk_state gk_merge_warp(gk_state s, u32 lanes) {
    GK_UNROLL for (u32 distance = 1; distance < 32; distance *= 2) {
        if (distance >= lanes) break;
        union { gk_state s; u32 words[(sizeof(gk_state) + 3) / 4]; } other = {s};
        GK_UNROLL for (int w = 0; w < sizeof(other) / 4; ++w) {
            other.words[w] = __shfl_down_sync(~0u, other.words[w], distance);
        }
        s = gk_merge(s, other.s);
    }
    return s;
}

// Every thread of the group calls this. The first of each `lanes` neighbours gets their merged state.
GK_FN gk_state gk_merge_lanes(gk_state s, u32 lanes, gk_state *states) {
    s = gk_merge_warp(s, lanes);
    if (lanes <= 32) return s;
    if (GK_THREAD % 32 == 0) states[GK_THREAD / 32] = s;
    GK_BARRIER();
    if (GK_THREAD & (lanes - 32)) return s;
    return gk_merge_warp(states[GK_THREAD / 32 + (GK_THREAD & (lanes / 32 - 1))], lanes / 32);
}

#else

GK_FN gk_state gk_merge_lanes(gk_state s, u32 lanes, GK_LOCAL gk_state *states) {
    const u32 lane = GK_THREAD & (lanes - 1);
    states[GK_THREAD] = s;
    GK_BARRIER();
    if (lane % GK_RUN == 0) {
        states[GK_THREAD] = gk_merge_run(states + GK_THREAD, min(lanes, (u32)GK_RUN), 1);
    }
    GK_BARRIER();
    if (lane == 0) s = gk_merge_run(states + GK_THREAD, (lanes + GK_RUN - 1) / GK_RUN, GK_RUN);
    return s;
}

#endif
