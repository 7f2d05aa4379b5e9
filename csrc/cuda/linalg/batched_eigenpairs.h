// batched_eigenpairs: the second and the third launch of batched_tridiagonal.h.

#include "cuda/linalg/batched_tridiagonal.h"

// How many eigenvalues lie below x: the changes of sign in the leading minors. No coupling is 0, so
// a minor that is 0 counts right with either sign. The padding adds eigenvalues above all others.
GK_FN int count_below(const f64 *diagonal, const f64 *couplings, int n, f64 x) {
    f64 older = 0, minor = 1;
    int count = 0;
    for (int i = 0; i < n; i += 4) {
        EACH(step, 4) {
            const f64 next = fma(diagonal[i + step] - x, minor, -couplings[i + step] * older);
            count += (u32)(__double2hiint(next) ^ __double2hiint(minor)) >> 31;
            older = minor, minor = next;
        }
        const int exponent = max(__double2hiint(minor) & 0x7ff00000, __double2hiint(older) & 0x7ff00000);
        const f64 factor = __hiloint2double(0x7fe00000 - exponent, 0);
        minor *= factor, older *= factor;
    }
    return count;
}

// One warp for each eigenvalue. Unless `vectors` is null, its row there gets the eigenvector.
GK_KERNEL(32) eigenpairs(T *w, f64 *vectors, const f64 *reduced, int n) {
    GK_BEGIN();
    __shared__ f64 diagonal[SIDE], beside[SIDE], couplings[SIDE], pivots[2][SIDE], ratios[2][SIDE], z[SIDE];
    const int k = blockIdx.x % n;
    reduced += (i64)(blockIdx.x / n) * (n + 3) * SIDE;
    BY_LANES(i, 0, SIDE) {
        diagonal[i] = i < n ? reduced[n * SIDE + i] : 4;
        const f64 above = i > 0 && i < n ? reduced[(n + 1) * SIDE + i - 1] : 0;
        beside[i] = copysign(fmax(fabs(above), 0x1p-80), above);  // joins i - 1 and i
        couplings[i] = beside[i] * beside[i];
    }
    __syncwarp();
    // The norm is under 2. Each pass cuts the interval to a 32nd, and the last ones to the last bit.
    f64 low = -2, step = 4;
    GK_NO_UNROLL for (int pass = 0; pass < 13; pass++) {
        step /= 32;
        const u32 below = __ballot_sync(~0u, count_below(diagonal, couplings, n, low + LANE * step) <= k);
        low += max(__popc(below) - 1, 0) * step;
    }
    if (LANE == 0) w[blockIdx.x] = low * reduced[(n + 2) * SIDE];
    if (!vectors) return;

    // Lane 0 eliminates downwards and lane 1 upwards. They meet where the residual is least.
    if (LANE < 2) {
        f64 carried = 0;
        for (int at = 0; at < n; at++) {
            const int i = LANE ? n - 1 - at : at;
            const f64 pivot = diagonal[i] - low - carried, next = at < n - 1 ? beside[i + 1 - LANE] : 0;
            const f64 ratio = next / (fabs(pivot) < 0x1p-100 ? 0x1p-100 : pivot);
            pivots[LANE][i] = pivot, ratios[LANE][i] = ratio, carried = ratio * next;
        }
    }
    __syncwarp();
    Largest twist = {-0x1p1000, 0};
    BY_LANES(i, 0, n) twist.offer(-fabs(pivots[0][i] + pivots[1][i] - (diagonal[i] - low)), i);
    twist.agree();
    if (LANE < 2) {
        f64 element = 1;
        const int direction = LANE ? 1 : -1;
        for (int i = twist.at + direction; i >= 0 && i < n; i += direction) z[i] = element *= -ratios[LANE][i];
    }
    __syncwarp();
    f64 y[DOWN], v[DOWN], sum = 0;
    EACH(r, DOWN) {
        const int i = LANE + 32 * r;
        y[r] = i == twist.at ? 1 : i < n ? z[i] : 0;
        v[r] = 0;
    }
    // Each turn applies the reflector that the turn before it loaded.
    _Pragma("unroll 4") for (int j = n - 2; j >= -1; j--) {
        f64 next[DOWN], dot = 0;
        EACH(r, DOWN) next[r] = reduced[max(j, 0) * SIDE + LANE + 32 * r];
        EACH(r, DOWN) dot += v[r] * y[r];
        dot = warp_sum(dot);
        EACH(r, DOWN) y[r] -= dot * v[r], v[r] = next[r];
    }
    EACH(r, DOWN) sum += y[r] * y[r];
    const f64 length = sqrt(warp_sum(sum));
    EACH(r, DOWN) vectors[(i64)blockIdx.x * SIDE + LANE + 32 * r] = y[r] / length;
}

// One block of WARPS teams for each vector: a step of Newton and Schulz, V - V (V^T V - I) / 2,
// which squares the error in V^T V. `failed` is set where that is not enough.
GK_KERNEL(32 * WARPS) orthogonalize(T *out, u32 *failed, const f64 *vectors, int n) {
    GK_BEGIN();
    __shared__ f64 parts[WARPS][SIDE];
    const int k = blockIdx.x % n;
    const i64 first = blockIdx.x - k;
    vectors += first * SIDE;
    f64 own[DOWN], change[DOWN] = {};
    bool is_far = false;
    EACH(r, DOWN) own[r] = vectors[k * SIDE + LANE + 32 * r];
    EACH(c, ACROSS) {
        const int j = TEAM + WARPS * c;
        f64 other[DOWN], error = 0;
        EACH(r, DOWN) error += (other[r] = j < n ? vectors[j * SIDE + LANE + 32 * r] : 0) * own[r];
        error = warp_sum(error) - (j == k);
        is_far |= !(fabs(error) <= (sizeof(T) == 4 ? 0x1p-14 : 0x1p-28));
        EACH(r, DOWN) change[r] += error * other[r];
    }
    EACH(r, DOWN) parts[TEAM][LANE + 32 * r] = change[r];
    is_far = __syncthreads_or(is_far);
    if (THREAD == 0 && is_far) *failed = 1;
    if (THREAD >= n) return;
    f64 sum = 0;
    EACH(team, WARPS) sum += parts[team][THREAD];
    out[(first + THREAD) * n + k] = vectors[k * SIDE + THREAD] - sum / 2;
}
