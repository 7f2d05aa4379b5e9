// norm_long: layernorm, rmsnorm or softmax of slices that are too long for the registers.
//
// Work:     a cluster of blocks takes COLUMNS neighbouring slices. Its threads take turns at their
//           elements, BATCH loads at a time.
// Requires: a slice has fewer than 2^31 elements. With COLUMNS > 1, it is a softmax.
// Keep:     the strides of x change how it is loaded, never how it is folded.
// Cost:     x is read for each fold and for the result; the L2 cache serves what it can.

#define LANES (32 / COLUMNS)
#define WIDE 1
#include "cuda/norm/norm.h"

constexpr int BATCH = ITEMSIZE == 8 ? 4 : 8;

struct Part {
    static constexpr bool KEEPS = false, SAMPLES = false;
    const T *x;
    i64 stride;
    u32 first, step, end;

    // Calls `visit` with each position and the element there.
    template <class Visit>
    __device__ __forceinline__ void walk(Visit visit) const {
        GK_NO_UNROLL for (u32 at = first; at < end; at += BATCH * step) {
            T loaded[BATCH];
            GK_UNROLL for (int i = 0; i < BATCH; i++)
                if (at + i * step < end) loaded[i] = x[(at + i * step) * stride];
            GK_UNROLL for (int i = 0; i < BATCH; i++)
                if (at + i * step < end) visit(at + i * step, widen(loaded[i]));
        }
    }
    template <bool UPDATE = false, class Visit>
    __device__ __forceinline__ void each(Visit visit) const {
        walk([&](u32, Real value) { visit(value); });
    }
};

TEAM_KERNEL norm_long(T *__restrict__ out, const T *__restrict__ x, const GAMMA *__restrict__ gamma,
                      const BETA *__restrict__ beta, const Slices slices, i64 gamma_stride,
                      i64 beta_stride, f64 eps) {
    GK_BEGIN();
    announce_block();
    const i64 slice = (i64)(blockIdx.x / CLUSTER) * COLUMNS + threadIdx.x % COLUMNS;
    const Part part = {x + slices.start(slice), slices.stride, cluster_thread() / COLUMNS,
                       CLUSTER * blockDim.x / COLUMNS, slice < slices.count ? (u32)slices.length : 0};
    const auto result = measure(part, slices.inverse_length, eps);
    out += slices.target(slice);
    part.walk([&](u32 at, Real value) {
        const Real scale = parameter(gamma, at * gamma_stride);
        const Real shift = parameter(beta, at * beta_stride);
        out[at * slices.inner] = narrow(result(value, scale, shift));
    });
}
