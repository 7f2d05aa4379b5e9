// batched_tridiagonal: eigenvalues and eigenvectors of real symmetric matrices, in three launches.
//
// Work:     one block makes a matrix tridiagonal. Then one warp for each eigenvalue finds it by
//           multisection, and its vector by a twisted factorization. Close eigenvalues leave their
//           vectors short of orthogonal; the last kernel repairs that, or reports that it cannot.
// Requires: T is real; 2 <= n <= SIDE; finite matrices whose squares are in range; 32 lanes.
//           An item's `reduced` is (n + 3, SIDE): the reflectors, then the diagonal, the
//           subdiagonal, and the scale of the matrix.

#include "cuda/linalg/batched.h"

constexpr int SIDE = 128, WARPS = 16, DOWN = SIDE / 32, ACROSS = SIDE / WARPS;
#define EACH(r, count) GK_UNROLL for (int r = 0; r < count; r++)

GK_FN f64 warp_sum(f64 x) {
    EACH(step, 5) x += __shfl_xor_sync(~0u, x, 1 << step);
    return x;
}

// The matrix stays in registers: a thread has rows LANE + 32 r of columns TEAM + WARPS c.
// A reflector is I - v v^T. It needs WARPS teams.
GK_KERNEL(32 * WARPS) tridiagonalize(f64 *reduced, const T *x, Strides strides, int n) {
    __shared__ f64 reflectors[2][SIDE], parts[WARPS][SIDE], product[SIDE];
    reduced += (i64)blockIdx.x * (n + 3) * SIDE;
    f64 *diagonal = reduced + n * SIDE, *beside = diagonal + SIDE;
    f64 a[ACROSS][DOWN], sum = 0;
    EACH(c, ACROSS) EACH(r, DOWN) {
        const int i = LANE + 32 * r, j = TEAM + WARPS * c;
        a[c][r] = i < n && j < n ? hermitian(x, strides, blockIdx.x, i, j) : 0;
    }
    EACH(c, ACROSS) EACH(r, DOWN) sum += a[c][r] * a[c][r];
    sum = block_sum(sum);
    const f64 scale = ldexp(1.0, exponent_of(sqrt(sum))), shrink = 1 / scale;
    EACH(c, ACROSS) EACH(r, DOWN) a[c][r] *= shrink;
    if (THREAD == 0) beside[SIDE] = sum > 0 ? scale : 0;

    // Unrolling lets each stage name the registers that are still of use: from `first` and `top` on.
    EACH(first, ACROSS) {
        const int top = first * WARPS / 32;
        GK_NO_UNROLL for (int j = first * WARPS; j < min(n, (first + 1) * WARPS); j++) {
            f64 *v = reflectors[j % 2];
            if (TEAM == j % WARPS) {
                f64 head = 0, tail = 0;
                EACH(r, DOWN) {
                    const int i = LANE + 32 * r;
                    if (i == j) diagonal[j] = a[first][r];
                    if (i == j + 1) head = a[first][r];
                    if (i > j + 1) tail += a[first][r] * a[first][r];
                }
                head = __shfl_sync(~0u, head, (j + 1) % 32), tail = warp_sum(tail);
                const bool is_done = tail < 0x1p-400;
                const f64 beta = is_done ? head : -copysign(sqrt(head * head + tail), head);
                const f64 factor = is_done ? 0 : rsqrt(beta * (beta - head));
                EACH(r, DOWN) {
                    const int i = LANE + 32 * r;
                    v[i] = reduced[j * SIDE + i] = (i <= j ? 0 : i == j + 1 ? head - beta : a[first][r]) * factor;
                }
                if (LANE == 0) beside[j] = beta;
            }
            __syncthreads();
            f64 v_rows[DOWN], w_rows[DOWN], dot = 0;
            EACH(r, DOWN) if (r >= top) {
                f64 part = 0;
                EACH(c, ACROSS) if (c >= first) part += a[c][r] * v[TEAM + WARPS * c];
                parts[TEAM][LANE + 32 * r] = part;
                v_rows[r] = v[LANE + 32 * r];
            }
            __syncthreads();
            if (TEAM >= top && TEAM < DOWN) {
                f64 sums[4] = {};
                EACH(team, WARPS) sums[team % 4] += parts[team][THREAD];
                product[THREAD] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
            }
            __syncthreads();
            EACH(r, DOWN) if (r >= top) dot += (w_rows[r] = product[LANE + 32 * r]) * v_rows[r];
            dot = warp_sum(dot) / 2;
            EACH(r, DOWN) if (r >= top) w_rows[r] -= dot * v_rows[r];
            EACH(c, ACROSS) if (c >= first) {
                const f64 v_column = v[TEAM + WARPS * c], w_column = product[TEAM + WARPS * c] - dot * v_column;
                EACH(r, DOWN) if (r >= top) a[c][r] = a[c][r] - v_rows[r] * w_column - w_rows[r] * v_column;
            }
        }
    }
}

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
GK_KERNEL(32 * WARPS) orthogonalize(T *out, u8 *failed, const f64 *vectors, int n) {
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
    if (THREAD == 0) failed[blockIdx.x] = is_far;
    if (THREAD >= n) return;
    f64 sum = 0;
    EACH(team, WARPS) sum += parts[team][THREAD];
    out[(first + THREAD) * n + k] = vectors[k * SIDE + THREAD] - sum / 2;
}
