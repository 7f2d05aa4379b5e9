// norm: the arithmetic of layernorm, rmsnorm and softmax (KIND), and where their slices lie.
//
// A kernel gives each slice to a team, and describes one thread's share of it as a Part:
//   each<UPDATE>(visit)   calls `visit` on each element; with UPDATE, stores what it returns
//   KEEPS                 whether such an update keeps every bit

#include "cuda/norm/team.h"

enum { LAYERNORM, RMSNORM, SOFTMAX };

// The slices of x along one axis. The result is contiguous, with `inner` elements after that axis.
struct Slices {
    f64 inverse_length;
    i64 count, length, stride, inner;
    struct {
        i64 extent, stride;
    } axes[AXES];  // the other axes, collapsed

    // The offset of a slice in x.
    __device__ i64 start(u64 slice) const {
        i64 offset = 0;
        GK_UNROLL for (int axis = AXES - 1; axis > 0; axis--) {
            const u64 above = slice / axes[axis].extent;
            offset += (slice - above * axes[axis].extent) * axes[axis].stride;
            slice = above;
        }
        return offset + slice * axes[0].stride;
    }
    // Its offset in the result.
    __device__ i64 target(u64 slice) const { return slice + slice / inner * inner * (length - 1); }
};

// Powers of two that bring the squares of a slice back into range.
constexpr Real SHRINK = ITEMSIZE == 8 ? 0x1p-600 : 0x1p-80, GROW = 1 / SHRINK;
constexpr Real SMALL = ITEMSIZE == 8 ? 0x1p-900 : 0x1p-100;

// The spread of a slice that was multiplied by `unit`. Only a layernorm has a mean.
struct Spread {
    Real unit, mean, missed;
    Precise variance;
};

template <class Part>
GK_FN Spread spread_of(Part &part, Precise inverse_n, Real unit) {
    if constexpr (KIND == RMSNORM) {
        Real squares[1] = {0};
        part.each([&](Real x) { return squares[0] = fma(x * unit, x * unit, squares[0]); });
        fold_in_team<0, Sum>(squares);
        return {unit, 0, 0, squares[0] * inverse_n};
    } else {
        Real total[1] = {0}, moments[2] = {0, 0};
        part.each([&](Real x) { return total[0] = fma(x, unit, total[0]); });
        fold_in_team<0, Sum>(total);
        // The mean is rounded, which matters where it is large beside the spread. The deviations
        // from it are exact there, and their own mean is what it missed.
        const Real mean = total[0] * (Real)inverse_n;
        part.each([&](Real x) {
            const Real deviation = fma(x, unit, -mean);
            moments[0] += deviation;
            return moments[1] = fma(deviation, deviation, moments[1]);
        });
        fold_in_team<1, Sum>(moments);
        const Real missed = moments[0] * (Real)inverse_n;
        const Precise variance = moments[1] * inverse_n - missed * missed;
        return {unit, mean, missed, variance < 0 ? 0 : variance};
    }
}

// Folds the slice, and returns the function from an element, its gamma and its beta to its result.
template <class Part>
GK_FN auto measure(Part &part, Precise inverse_n, Precise eps) {
    if constexpr (KIND == SOFTMAX) {
        Real largest[1] = {-INFINITE}, total[1] = {0};
        part.each([&](Real x) { return largest[0] = fmax(largest[0], x); });
        fold_in_team<0, Largest>(largest);
        part.template each<Part::KEEPS>([&](Real x) {
            const Real weight = exponential(x - largest[0]);
            total[0] += weight;
            return weight;
        });
        fold_in_team<1, Sum>(total);
        const Real top = largest[0], sum = total[0], inverse = 1 / sum;
        return [=](Real x, Real, Real) {
            return share(Part::KEEPS ? x : exponential(x - top), sum, inverse);
        };
    } else {
        Spread spread = spread_of(part, inverse_n, 1);
        const bool vanished = eps == 0 && spread.variance < SMALL;
        const Real unit = !(spread.variance < INFINITE) ? SHRINK : vanished ? GROW : 1;
        if (__any_sync(~0u, unit != 1)) {
            restart_folds();
            spread = spread_of(part, inverse_n, unit);
            if (unit == SHRINK) eps = fmax(eps * unit * unit, fmin(eps, (Precise)SMALL));
        }
        const Real scale = inverse_root(spread.variance + eps), shift = -spread.missed * scale;
        return [=](Real x, Real gamma, Real beta) {
            if (KIND == RMSNORM) return x * spread.unit * scale * gamma;
            return fma(fma(fma(x, spread.unit, -spread.mean), scale, shift), gamma, beta);
        };
    }
}
