// norm_rows: layernorm, rmsnorm or softmax (KIND) of each row of x, into the contiguous `out`.
//
// Work:     a team keeps a row in its registers, ITEMS packs of PACK elements to a thread. The packs
//           are those that are aligned in `out`. With RAGGED, where PACK does not divide n, the
//           elements before and after them go to the first threads, one each.
// Requires: the team has room for the row; with RAGGED it has 2 PACK threads or more, and a pack has
//           16 bytes. Without GATHER, x, gamma and beta are contiguous, and aligned as a pack is.
//           With PREFETCH, which asks for the row `ahead` rows on, a pack has 16 bytes.
// Keep:     the strides of x change how it is loaded, never how it is folded.
// Cost:     x is read once; bound by memory bandwidth.

#define COLUMNS 1
#include "cuda/norm/norm.h"

#if PACK * ITEMSIZE == 16
typedef uint4 Bits;
#elif PACK * ITEMSIZE == 8
typedef uint2 Bits;
#elif PACK * ITEMSIZE == 4
typedef u32 Bits;
#else
typedef u16 Bits;
#endif

union Pack {
    Bits bits;
    T at[PACK];
    u32 words[(PACK * ITEMSIZE + 3) / 4];

    __device__ Real get(int e) const {
#if ITEMSIZE == 2 && PACK > 1
        return from_half(words[e / 2], e % 2);
#else
        return widen(at[e]);
#endif
    }
    __device__ void set(const Real (&values)[PACK]) {
#if ITEMSIZE == 2 && PACK > 1
        GK_UNROLL for (int e = 0; e < PACK; e += 2) words[e / 2] = to_halves(values[e], values[e + 1]);
#else
        GK_UNROLL for (int e = 0; e < PACK; e++) at[e] = narrow(values[e]);
#endif
    }
    // Stops the compiler from keeping the widened values, which take twice the registers.
    __device__ void forget() {
        if (ITEMSIZE == 2 && PACK > 1)
            GK_UNROLL for (int i = 0; i < PACK / 2; i++) asm volatile("" : "+r"(words[i]));
    }
};

GK_FN Pack gather(const T *source, i64 stride) {
    Pack pack;
    GK_UNROLL for (int e = 0; e < PACK; e++) pack.at[e] = source[e * stride];
    return pack;
}

// Returns the pack that starts `bytes` after `aligned`, which is fewer than 16, and 0 unless RAGGED.
GK_FN Pack load_shifted(const Bits *aligned, u32 bytes) {
    Pack pack;
#if !RAGGED
    pack.bits = __ldg(aligned);
#else
    const uint2 *pairs = (const uint2 *)aligned + bytes / 8;
    const uint2 low = __ldg(pairs), middle = __ldg(pairs + 1), high = __ldg(pairs + 2);
    u32 words[6] = {low.x, low.y, middle.x, middle.y, high.x, high.y};
    GK_UNROLL for (int i = 0; i < 5; i++) words[i] = bytes & 4 ? words[i + 1] : words[i];
    GK_UNROLL for (int i = 0; i < 4; i++)
        pack.words[i] = __funnelshift_r(words[i], words[i + 1], (bytes & 2) * 8);
#endif
    return pack;
}

struct Singles {
    f32 at[PACK];
    __device__ Real get(int e) const { return at[e]; }
};

// Each returns the PACK elements of gamma or beta from `at + offset + head` on. PACK divides the
// first two.
GK_FN Pack load_parameters(const T *source, i64 stride, u32 at, int offset, u32 head) {
    if (GATHER) return gather(source + (at + offset + head) * stride, stride);
    return load_shifted((const Bits *)(source + at) + offset / PACK, head * ITEMSIZE);
}
GK_FN Singles load_parameters(const Single *source, i64 stride, u32 at, int offset, u32 head) {
    Singles singles;
#if PACK == 8 && !GATHER
    const Bits *aligned = (const Bits *)(source + at) + offset / 4 + head / 4;
    GK_UNROLL for (int half = 0; half < 2; half++) {
        const Pack four = load_shifted(aligned + half, head % 4 * 4);
        GK_UNROLL for (int e = 0; e < 4; e++) singles.at[4 * half + e] = GK_F32_OF(four.words[e]);
    }
#else
    source += (at + offset + head) * stride;
    GK_UNROLL for (int e = 0; e < PACK; e++) singles.at[e] = source[e * stride].value;
#endif
    return singles;
}
template <class Absent>
GK_FN Absent load_parameters(const Absent *, i64, u32, int, u32) {
    return {};
}

// One thread's part of a row.
struct Part {
    // Ragged rows of 16 bits are bound by their instructions, so their first pass is cut short.
    static constexpr bool KEEPS = ITEMSIZE > 2, SAMPLES = RAGGED && ITEMSIZE == 2;
    Pack packs[ITEMS];
    Real edge;
    i32 room;  // packs of the row from this thread's first on
    u32 samples;  // one from each pack of the row
    bool has_edge;

    __device__ bool has(int item) const { return item * LANES < room; }

    // Calls `visit` on each element. With UPDATE, what it returns replaces the element.
    template <bool UPDATE = false, class Visit>
    __device__ __forceinline__ void each(Visit visit) {
        GK_UNROLL for (int item = 0; item < ITEMS; item++) {
            if (!has(item)) continue;
            Real values[PACK];
            GK_UNROLL for (int e = 0; e < PACK; e++) values[e] = visit(packs[item].get(e));
            if (UPDATE) packs[item].set(values);
            packs[item].forget();
        }
        if (has_edge) {
            const Real value = visit(edge);
            if (UPDATE) edge = value;
        }
    }
    template <class Visit>
    __device__ __forceinline__ void each_sample(Visit visit) {
        GK_UNROLL for (int item = 0; item < ITEMS; item++)
            if (has(item)) visit(packs[item].get(item % PACK));
    }
};

TEAM_KERNEL norm_rows(T *__restrict__ out, const T *__restrict__ x, const GAMMA *__restrict__ gamma,
                      const BETA *__restrict__ beta, const Slices slices, i64 gamma_stride,
                      i64 beta_stride, f64 eps, i64 ahead) {
    GK_BEGIN();
    announce_block();
    const i64 rows = slices.count, n = slices.length, stride = GATHER ? slices.stride : 1;
    const u32 member = WIDE ? cluster_thread() : threadIdx.x % LANES;
    const i64 row = WIDE ? blockIdx.x / CLUSTER : ((u64)blockIdx.x * blockDim.x + threadIdx.x) / LANES;
    const u32 packs = (u32)n / PACK - RAGGED, head = RAGGED ? -((u32)row * (u32)n) % PACK : 0;
    const u32 first = member / LANES * LANES * ITEMS + member % LANES;
    const u32 edge = member < head ? member : member + packs * PACK;
    const T *const later = x + slices.start(row + ahead) + first * PACK;
    x += slices.start(row);
    out += row * n;

    Part part;
    part.room = row < rows ? (i32)packs - (i32)first : 0;
    part.samples = packs;
    part.has_edge = RAGGED && row < rows && edge < (u32)n;
    GK_UNROLL for (int item = 0; item < ITEMS; item++) {
        if (!part.has(item)) continue;
        const T *source = x + (head + first * PACK) * stride + item * LANES * PACK * stride;
        if (GATHER)
            part.packs[item] = gather(source, stride);
        else
            part.packs[item].bits = __ldcs((const Bits *)source);
    }
    if (part.has_edge) part.edge = widen(x[edge * stride]);
#if PREFETCH
    // The registers cannot keep enough loads in flight while they fold, but the L2 cache can.
    if (member % LANES == 0 && part.room > 0 && row + ahead < rows)
        asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"((u64)later & ~15ull),
                     "r"(16 * min(part.room, LANES * ITEMS)));
#endif

    const auto result = measure(part, slices.inverse_length, eps);

    GK_UNROLL for (int item = 0; item < ITEMS; item++) {
        if (!part.has(item)) continue;
        const int offset = item * LANES * PACK;
        const auto gammas = load_parameters(gamma, gamma_stride, first * PACK, offset, head);
        const auto betas = load_parameters(beta, beta_stride, first * PACK, offset, head);
        Real values[PACK];
        GK_UNROLL for (int e = 0; e < PACK; e++)
            values[e] = result(part.packs[item].get(e), gammas.get(e), betas.get(e));
        Pack results;
        results.set(values);
        __stcs((Bits *)(out + (head + first * PACK) + offset), results.bits);
    }
    if (part.has_edge)
        out[edge] = narrow(result(part.edge, parameter(gamma, edge * gamma_stride),
                                  parameter(beta, edge * beta_stride)));
}
