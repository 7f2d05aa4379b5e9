// batched_eig: each matrix's eigenvalues w (n), and its eigenvectors v (n, n) unless v is null.
//
// Work:     one team for each matrix. It is balanced, then plane rotations bring it to Hessenberg
//           form and on to Schur form (the QR iteration with one implicit shift).
// Requires: T is complex; blockDim.y is 1; finite matrices whose squares are in range.
// Room:     a matrix (2 n, n), or (n, n) without v; three vectors of n.

#include "cuda/linalg/batched.h"

constexpr int MAX_STEPS = 300;  // for one eigenvalue

GK_FN S square_root(S z) {
    const f64 major = sqrt((magnitude(z) + fabs(z.re)) / 2), minor = major > 0 ? z.im / (2 * major) : 0;
    return z.re >= 0 ? S{major, minor} : S{minor, major};  // either root will do
}

// Evens out the norms of the rows and the columns with an exact diagonal similarity.
GK_FN void balance(Matrix a, int n, int *exponents) {
    BY_LANES(j, 0, n) exponents[j] = 0;
    bool moved = true;
    for (int sweep = 0; sweep < 40 && moved; sweep++) {
        moved = false;
        for (int j = 0; j < n; j++, team_sync()) {
            f64 column = 0, row = 0;
            BY_LANES(i, 0, n) column += squared(a(i, j)), row += squared(a(j, i));
            column = team_sum(column), row = team_sum(row);
            const int step = (exponent_of(row) - exponent_of(column)) / 4;
            if (column == 0 || row == 0 || step == 0) continue;
            team_sync();
            BY_LANES(i, 0, n)
                if (i != j) a(i, j) = scaled(a(i, j), step), a(j, i) = scaled(a(j, i), -step);
            if (LANE == 0) exponents[j] += step;
            moved = true;
        }
    }
}

// The similarity in the plane (k, k + 1) that turns (top, bottom) into (r, 0). Columns before
// `left` are zero in both rows. Rows from n on gather the Schur vectors.
GK_FN void rotate(Matrix a, int n, int rows, int k, int left, S top, S bottom) {
    team_sync();
    if (rough(bottom) == 0) return;
    const int exponent = exponent_of(rough(top) + rough(bottom));
    top = scaled(top, -exponent), bottom = scaled(bottom, -exponent);
    const f64 inverse = rsqrt(squared(top) + squared(bottom));
    const S c = top * inverse, s = bottom * inverse;
    BY_LANES(j, left, n) {
        const S upper = a(k, j), lower = a(k + 1, j);
        a(k, j) = conjugate(c) * upper + conjugate(s) * lower;
        a(k + 1, j) = j == left && left < k ? number(0) : c * lower - s * upper;
    }
    team_sync();
    BY_LANES(i, 0, rows) {
        const S first = a(i, k), second = a(i, k + 1);
        a(i, k) = first * c + second * s;
        a(i, k + 1) = second * conjugate(c) - first * conjugate(s);
    }
    team_sync();
}

// Wilkinson's shift, and now and then another that breaks a cycle.
GK_FN S shift_for(Matrix a, int last, int step) {
    const S corner = a(last, last);
    if (step % 10 == 9) return corner + S{0.75, 0.31} * rough(a(last, last - 1));
    const S half = (a(last - 1, last - 1) - corner) * 0.5, product = a(last, last - 1) * a(last - 1, last);
    const S root = square_root(half * half + product);
    const S divisor = real(conjugate(half) * root) < 0 ? half - root : half + root;
    return rough(divisor) == 0 ? corner : corner - product / divisor;
}

// Returns whether the iteration converged. The matrix has a norm of about 1.
GK_FN bool schur(Matrix a, int n, int rows) {
    for (int j = 0; j < n - 2; j++)
        for (int k = n - 2; k > j; k--) rotate(a, n, rows, k, j, a(k, j), a(k + 1, j));
    for (int last = n - 1, step = 0; last > 0;) {
        if (step == MAX_STEPS) return false;
        const f64 least = step < 30 ? EPS * EPS * EPS : EPS;
        f64 split = 0;
        BY_LANES(k, 1, last + 1)
            if (rough(a(k, k - 1)) <= fmax(2 * EPS * (rough(a(k, k)) + rough(a(k - 1, k - 1))), least)) split = k;
        const int first = (int)team_max(split);
        team_sync();
        if (first > 0 && LANE == 0) a(first, first - 1) = number(0);
        team_sync();
        if (first == last) {
            last--, step = 0;
            continue;
        }
        rotate(a, n, rows, first, first, a(first, first) - shift_for(a, last, step++), a(first + 1, first));
        for (int k = first + 1; k < last; k++) rotate(a, n, rows, k, k - 1, a(k, k - 1), a(k + 1, k - 1));
    }
    return true;
}

// Eigenvector k of the triangular matrix goes to row k left of the diagonal, and to ends[k].
GK_FN void substitute(Matrix a, int k, f64 *ends) {
    const S value = a(k, k);
    const f64 least = fmax(2 * EPS * rough(value), EPS * EPS);
    f64 end = 1;
    for (int i = k - 1; i >= 0; i--) {
        S sum = a(i, k) * end;
        for (int j = i + 1; j < k; j++) sum = sum + a(i, j) * a(k, j);
        const S gap = value - a(i, i);
        a(k, i) = sum / (rough(gap) < least ? number(least) : gap);
        const f64 size = rough(a(k, i));
        if (size <= 1) continue;
        for (int j = i; j < k; j++) a(k, j) = a(k, j) / size;
        end /= size;
    }
    ends[k] = end;
}

// The eigenvalues of a real matrix are real or conjugate pairs. This restores that where only
// rounding has disturbed it.
GK_FN S symmetrized(Matrix a, int n, int k) {
    const S value = a(k, k);
    const f64 rounding = 16 * EPS * (n + 4);
    if (fabs(value.im) <= rounding * fmin(1.0, 0x1p20 * fabs(value.re)) || rough(value) <= EPS) return number(value.re);
    if (value.im < 0)
        for (int j = 0; j < n; j++)
            if (a(j, j).im > 0 && rough(conjugate(a(j, j)) - value) <= rounding * fmin(1.0, 0x1p20 * rough(value)))
                return conjugate(a(j, j));
    return value;
}

BATCHED_KERNEL(batched_eig, T *w, T *v, u8 *failed, int is_real) {
    const int rows = v ? 2 * n : n;
    Room room = BLOCK_ROOM;
    const Matrix a = room.matrix(rows, n);
    int *exponents = room.vector<int>(n);
    f64 *ends = room.vector<f64>(n);
    S *values = room.vector<S>(n);
    FOR_EACH_ITEM(item) {
        BY_ELEMENTS(i, j, rows, n) a(i, j) = i < n ? widen(x[strides(item, i, j)]) : number(i - n == j);
        team_sync();
        balance(a, n, exponents);
        const int exponent = normalize(a, n, n);
        const bool converged = schur(a, n, rows);
        if (LANE == 0) failed[item] = !converged;
        BY_LANES(k, 0, n) {
            values[k] = is_real ? symmetrized(a, n, k) : a(k, k);
            w[item * n + k] = narrow(scaled(values[k], exponent));
        }
        if (!v) continue;

        BY_LANES(k, 0, n) substitute(a, k, ends);
        team_sync();
        BY_LANES(i, 0, n)
            for (int k = n - 1; k >= 0; k--) {
                S sum = a(n + i, k) * ends[k];
                for (int j = 0; j < k; j++) sum = sum + a(n + i, j) * a(k, j);
                a(n + i, k) = scaled(sum, exponents[i]);
            }
        team_sync();
        // As in LAPACK, a vector has length 1 and its largest element is real.
        BY_LANES(k, 0, n) {
            Largest largest = {0, 0};
            for (int i = 0; i < n; i++) largest.offer(rough(a(n + i, k)), i);
            const S unit = number(1) / a(n + largest.at, k);
            f64 sum = 0, imaginary = 0;
            for (int i = 0; i < n; i++) {
                const S element = a(n + i, k) = i == largest.at ? number(1) : a(n + i, k) * unit;
                sum += squared(element), imaginary += element.im * element.im;
            }
            // The real part of an eigenvector is one too, if the matrix and the eigenvalue are real.
            const bool stays_real = is_real && values[k].im == 0 && imaginary < EPS;
            for (int i = 0; i < n; i++) {
                const S element = a(n + i, k) / sqrt(sum);
                v[(item * n + i) * n + k] = narrow(stays_real ? number(element.re) : element);
            }
        }
    }
}
