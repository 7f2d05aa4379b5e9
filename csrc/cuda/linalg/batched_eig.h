// batched_eig: each matrix's eigenvalues w (n), and its eigenvectors v (n, n) unless v is null.
//
// Work:     one team for each matrix. It is balanced, then plane rotations bring it to Hessenberg
//           form and on to Schur form (the QR iteration with implicit shifts).
// Requires: T is complex; blockDim.y is 1; finite matrices whose largest element is far from overflow.
// Keep:     with `is_real`, what is still iterated on stays real. So an eigenvalue is real, or is
//           followed by its exact conjugate, however ill-conditioned it is; and so are the vectors.
// Room:     a matrix (2 n, n), or (n, n) without v; n lines and a vector of n.

#include "cuda/linalg/batched_balance.h"

constexpr int MAX_STEPS = 300;  // for one eigenvalue
constexpr int MAX_EXPONENT = SINGLE ? 40 : 600;  // of the balance
constexpr Real LEAST_GAP = SINGLE ? 0x1p-120 : 0x1p-1000;

GK_FN S square_root(S z) {
    const Real major = sqrt((magnitude(z) + fabs(z.re)) / 2), minor = major > 0 ? z.im / (2 * major) : 0;
    return z.re >= 0 ? S{major, minor} : S{minor, major};  // either root will do
}

// A matrix on its way to Schur form. Rows from n on gather the Schur vectors.
struct Schur {
    Matrix a;
    int n, rows;

    // The similarity in the plane (k, k + 1) that turns (top, bottom) into (r, 0). Columns before
    // `left` are zero in both rows. With `clears`, top and bottom are those of column `left`.
    __device__ __forceinline__ void rotate(int k, int left, S top, S bottom, bool clears = false) const {
        team_sync();
        if (rough(bottom) == 0) return;
        const int exponent = exponent_of(rough(top) + rough(bottom));
        top = scaled(top, -exponent), bottom = scaled(bottom, -exponent);
        const Real inverse = rsqrt(squared(top) + squared(bottom));
        const S c = top * inverse, s = bottom * inverse;
        BY_LANES(j, left, n) {
            const S upper = a(k, j), lower = a(k + 1, j);
            a(k, j) = conjugate(c) * upper + conjugate(s) * lower;
            a(k + 1, j) = clears && j == left ? number(0) : c * lower - s * upper;
        }
        team_sync();
        BY_LANES(i, 0, rows) {
            const S first = a(i, k), second = a(i, k + 1);
            a(i, k) = first * c + second * s;
            a(i, k + 1) = second * conjugate(c) - first * conjugate(s);
        }
        team_sync();
    }

    // Gives column j zeros below the subdiagonal, given that it has them below row `lowest`.
    __device__ __forceinline__ void clear(int j, int lowest) const {
        for (int k = lowest - 1; k > j; k--) rotate(k, j, a(k, j), a(k + 1, j), true);
    }

    // The eigenvalues of the 2 x 2 block that ends at `last`, less its last element.
    struct Offsets {
        S near, far;
    };
    __device__ __forceinline__ Offsets offsets(int last) const {
        const S gap = a(last - 1, last - 1) - a(last, last), above = a(last - 1, last), below = a(last, last - 1);
        const int exponent = exponent_of(rough(gap) + rough(above) + rough(below));
        const S half = scaled(gap, -exponent - 1), product = scaled(above, -exponent) * scaled(below, -exponent);
        const S root = square_root(half * half + product);
        const S far = real(conjugate(half) * root) < 0 ? half - root : half + root;
        return {scaled(rough(far) == 0 ? far : -product / far, exponent), scaled(far, exponent)};
    }

    // Makes that block triangular, once it stands alone. Its first eigenvector is (far, below).
    __device__ __forceinline__ void finish_real_block(int last) const {
        const Offsets found = offsets(last);
        const S corner = a(last, last), far = {found.far.re, fabs(found.far.im)};
        rotate(last - 1, last - 1, far, a(last, last - 1));
        if (LANE == 0) {
            a(last - 1, last - 1) = corner + far;
            a(last, last) = corner + (far.im > 0 ? conjugate(far) : number(found.near.re));
            a(last, last - 1) = number(0);
        }
        team_sync();
    }

    // Starts Francis's step: that of `shift` and then of its conjugate, which together are real. The
    // rotations follow the first column of (a - shift) (a - conjugate(shift)), scaled into range.
    __device__ __forceinline__ void start_double_step(int first, S shift) const {
        const S gap = a(first, first) - shift;
        const Real size = rough(gap) + rough(a(first + 1, first)), below = a(first + 1, first).re / size;
        const Real top = below * a(first, first + 1).re + real(conjugate(gap) * (gap / size));
        const Real middle = below * (gap.re + (a(first + 1, first + 1).re - shift.re));
        const Real bottom = below * a(first + 2, first + 1).re;
        rotate(first + 1, first, number(middle), number(bottom));
        rotate(first, first, number(top), number(bottom == 0 ? middle : hypot(middle, bottom)));
    }

    // Returns whether the iteration converged. `size` is that of the largest element of the core.
    __device__ __forceinline__ bool reduce(Real size, bool is_real) const {
        for (int j = 0; j < n - 2; j++) clear(j, n - 1);
        for (int last = n - 1, step = 0; last > 0;) {
            if (step == MAX_STEPS) return false;
            const Real least = size * (step < 30 ? EPS * EPS * EPS : EPS);
            Real split = 0;
            BY_LANES(k, 1, last + 1)
                if (rough(a(k, k - 1)) <= fmax(2 * EPS * (rough(a(k, k)) + rough(a(k - 1, k - 1))), least)) split = k;
            const int first = (int)team_max(split);
            team_sync();
            if (first > 0 && LANE == 0) a(first, first - 1) = number(0);
            team_sync();
            const bool is_real_block = is_real && first == last - 1;
            if (is_real_block) finish_real_block(last);
            if (is_real_block || first == last) {
                last = first - 1, step = 0;
                continue;
            }
            // Wilkinson's shift, and now and then another that breaks a cycle.
            const S offset = ++step % 10 ? offsets(last).near
                                         : S{Real(0.75), Real(0.31)} * rough(a(last, last - 1));
            const S shift = a(last, last) + offset;
            if (is_real)
                start_double_step(first, shift);
            else
                rotate(first, first, a(first, first) - shift, a(first + 1, first));
            for (int j = first; j < last - 1; j++) clear(j, min(j + 2 + is_real, last));
        }
        return true;
    }
};

// Eigenvector k of the triangular matrix goes to row k left of the diagonal, and to ends[k].
// Eigenvalues count as at least `least_gap` apart.
GK_FN void substitute(Matrix a, int k, Real *ends, Real least_gap) {
    const S value = a(k, k);
    const Real least = fmax(2 * EPS * rough(value), least_gap);
    Real end = 1;
    for (int i = k - 1; i >= 0; i--) {
        S sum = a(i, k) * end;
        for (int j = i + 1; j < k; j++) sum = sum + a(i, j) * a(k, j);
        const S gap = value - a(i, i);
        a(k, i) = sum / (rough(gap) < least ? number(least) : gap);
        const Real size = rough(a(k, i));
        if (size <= 1) continue;
        for (int j = i; j < k; j++) a(k, j) = a(k, j) / size;
        end /= size;
    }
    ends[k] = end;
}

BATCHED_KERNEL(batched_eig, T *w, T *v, u32 *failed, int is_real) {
    GK_BEGIN();
    const int rows = v ? 2 * n : n;
    Room room = BLOCK_ROOM;
    const Matrix a = room.matrix(rows, n);
    Line *lines = room.vector<Line>(n * sizeof(Line) / sizeof(S));
    Real *ends = room.vector<Real>(n);
    FOR_EACH_ITEM(item) {
        const Balance balance = {x + strides(item, 0, 0), strides, n, lines};
        balance.find(MAX_EXPONENT);
        Real peak = 0, core_peak = 0;
        BY_ELEMENTS(i, j, rows, n) {
            a(i, j) = i < n ? balance(i, j) : number(i - n == j);
            if (i >= n) continue;
            peak = fmax(peak, rough(a(i, j)));
            if (balance.in_core(lines[i].source) && balance.in_core(lines[j].source))
                core_peak = fmax(core_peak, rough(a(i, j)));
        }
        peak = team_max(peak), core_peak = team_max(core_peak);
        team_sync();
        const bool converged = Schur{a, n, rows}.reduce(core_peak, is_real);
        if (LANE == 0 && !converged) *failed = 1;
        BY_LANES(k, 0, n) w[item * n + k] = narrow(a(k, k));
        if (!v || !converged) continue;

        // Below the first of these a gap is noise, and the others keep a quotient in range.
        const Real least_gap = fmax(EPS * EPS * core_peak, fmax(FAINT * peak, LEAST_GAP));
        BY_LANES(k, 0, n) substitute(a, k, ends, least_gap);
        team_sync();
        BY_LANES(i, 0, n)
            for (int k = n - 1; k >= 0; k--) {
                S sum = a(n + i, k) * ends[k];
                for (int j = 0; j < k; j++) sum = sum + a(n + i, j) * a(k, j);
                a(n + i, k) = sum;
            }
        team_sync();
        BY_LANES(k, 0, n) {
            const bool is_mirrored = is_real && a(k, k).im < 0;
            const auto element = [&](int i) { return is_mirrored ? conjugate(a(n + i, k - 1)) : a(n + i, k); };
            store_eigenvector(v + item * n * n + k, element, lines, n, is_real && a(k, k).im == 0);
        }
    }
}
