// norm: the arithmetic of layernorm, rmsnorm and softmax (KIND), and where their slices lie.
//
// A kernel gives each slice to a team, and describes one thread's share of it as a Part:
//   each<UPDATE>(visit)   calls `visit` on each element; with UPDATE, stores what it returns
//   KEEPS                 whether such an update keeps every bit
//   SAMPLES               whether it has `each_sample(visit)` for the slice's `samples` elements,
//                         whose mean is near enough to that of all

#include "cuda/norm/team.h"

enum { LAYERNORM, RMSNORM, SOFTMAX };

// The types GAMMA and BETA are T, or one of these: a float32 beside 16-bit data, and what stands
// for a vector that is absent.
struct Single {
    f32 value;
};
struct One {
    __device__ static Real get(int) { return 1; }
};
struct Zero {
    __device__ static Real get(int) { return -0.0f; }  // adding +0 would change a -0
};

GK_FN Real parameter(const T *vector, i64 at) { return widen(vector[at]); }
GK_FN Real parameter(const Single *vector, i64 at) { return vector[at].value; }
template <class Absent>
GK_FN Real parameter(const Absent *, i64) {
    return Absent::get(0);
}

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

// Powers of two that bring the squares of a slice back into range, and the ends of that range.
constexpr Real SHRINK = ITEMSIZE == 8 ? 0x1p-600 : 0x1p-80, GROW = ITEMSIZE == 8 ? 0x1p600 : 0x1p100;
constexpr Real SMALL = ITEMSIZE == 8 ? 0x1p-900 : 0x1p-100, LARGE = ITEMSIZE == 8 ? 0x1p1023 : 0x1p127;

// The spread of a slice that was multiplied by `unit`. Only a layernorm has a mean.
struct Spread {
    Real unit, mean, missed;
    Precise variance;
};

// The mean is rounded or estimated, which matters where it is large beside the spread. The
// deviations from it are exact there, and their own mean is what it missed.
template <int ROUND, class Part>
GK_FN Spread spread_about(Part &part, Precise inverse_n, Real unit, Real mean) {
    Real moments[2] = {0, 0};
    part.each([&](Real x) {
        const Real deviation = fma(x, unit, -mean);
        moments[0] += deviation;
        return moments[1] = fma(deviation, deviation, moments[1]);
    });
    fold_in_team<ROUND, Sum>(moments);
    const Real missed = moments[0] * (Real)inverse_n;
    const Precise variance = moments[1] * inverse_n - missed * missed;
    return {unit, mean, missed, variance < 0 ? 0 : variance};
}

template <class Part>
GK_FN Spread spread_of(Part &part, Precise inverse_n, Real unit) {
    if constexpr (KIND == RMSNORM) {
        Real squares[1] = {0};
        part.each([&](Real x) { return squares[0] = fma(x * unit, x * unit, squares[0]); });
        fold_in_team<0, Sum>(squares);
        return {unit, 0, 0, squares[0] * inverse_n};
    } else {
        Real total[1] = {0}, weight = inverse_n;
        const auto add = [&](Real x) { return total[0] = fma(x, unit, total[0]); };
        if constexpr (Part::SAMPLES)
            part.each_sample(add), weight = __frcp_rn(part.samples);
        else
            part.each(add);
        fold_in_team<0, Sum>(total);
        return spread_about<1>(part, inverse_n, unit, total[0] * weight);
    }
}

// Folds the slice, and returns the function from an element, its gamma and its beta to its result.
template <class Part>
GK_FN auto measure(Part &part, Precise inverse_n, f64 eps) {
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
        Precise square = spread.variance + (Precise)eps;
        // A slice is measured again if its squares left the range, or if its mean missed by more
        // than its spread, as in a constant slice.
        const Real miss = spread.missed * spread.missed;
        const bool vanished = square + miss < SMALL && fabs(spread.mean) < 1;
        const Real unit = !(square < LARGE) ? SHRINK : vanished ? GROW : 1;
        const bool is_unsound = unit != 1 || miss > square;
        if (__any_sync(~0u, is_unsound)) {
            restart_folds();
            spread = spread_of(part, inverse_n, unit);
            if constexpr (KIND == LAYERNORM) {
                // The other slices of the warp must get the same bits again.
                const Real mean = is_unsound ? spread.mean + spread.missed : spread.mean;
                spread = spread_about<2>(part, inverse_n, unit, mean);
            }
            square = spread.variance + (Precise)(eps * unit * unit);
        }
        Real scale = inverse_root(square);
        if (scale == INFINITE && eps > 0) scale = 1;  // eps underflowed, and every deviation is 0
        const Real shift = -spread.missed * scale;
        return [=](Real x, Real gamma, Real beta) {
            if (KIND == RMSNORM) return x * spread.unit * scale * gamma;
            return fma(fma(fma(x, spread.unit, -spread.mean), scale, shift), gamma, beta);
        };
    }
}
