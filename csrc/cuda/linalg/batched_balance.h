// batched_balance: the exact similarity that LAPACK applies before it looks for eigenvalues, and the
// way back for eigenvectors.
//
// Work:     rows and columns that show an eigenvalue by their zeros are moved to the ends, where the
//           matrix is then triangular. What remains is the core. Powers of two even out the norms
//           of its rows and columns. The matrix itself is only read.
// Requires: finite matrices whose largest element is far from overflow.

#include "cuda/linalg/batched.h"

// What is known of row and column i. There are n of these to a matrix.
struct Line {
    int in_row, in_column;  // elements of the core that are not zero, off the diagonal; -1 outside it
    int exponent;           // the column is multiplied by this power of two, and the row divided
    int source;             // the line that is moved to place i
};

struct Balance {
    const T *x;
    Strides strides;
    int n;
    Line *lines;

    __device__ bool in_core(int i) const { return lines[i].in_row >= 0; }
    __device__ bool links(int i, int j) const { return i != j && rough(widen(x[strides(0, i, j)])) != 0; }
    __device__ S rescaled(int i, int j) const {
        return scaled(widen(x[strides(0, i, j)]), lines[j].exponent - lines[i].exponent);
    }
    // An element of the balanced matrix.
    __device__ S operator()(int i, int j) const { return rescaled(lines[i].source, lines[j].source); }

    // The whole block calls it. No exponent will exceed `most` in magnitude.
    __device__ void find(int most) const {
        BY_TEAMS(i, 0, n) {
            int in_row = 0, in_column = 0;
            BY_LANES(j, 0, n) in_row += links(i, j), in_column += links(j, i);
            team_sums(in_row, in_column);
            if (LANE == 0) lines[i] = {in_row, in_column, 0, i};
        }
        __syncthreads();
        if (TEAM == 0) isolate();
        __syncthreads();
        for (int sweep = 0; sweep < 40; sweep++) {
            bool is_uneven = false;
            BY_TEAMS(i, 0, n) is_uneven |= step_for(i, most) != 0;
            if (!__syncthreads_or(is_uneven)) break;
            for (int i = 0; i < n && TEAM == 0; i++) {
                const int step = step_for(i, most);
                team_sync();
                if (LANE == 0) lines[i].exponent += step;
                team_sync();
            }
            __syncthreads();
        }
    }

    // One team sets each `source`. An upper triangular matrix keeps its order.
    __device__ void isolate() const {
        int first = 0;
        for (int end = n; first < end;) {
            // The last empty row wins, or else the first empty column.
            Largest next = {0, 0};
            BY_LANES(i, 0, n) next.offer(lines[i].in_row == 0 ? n + 1 + i : lines[i].in_column == 0, i);
            next.agree();
            if (next.value == 0) break;
            const int place = next.value > n ? --end : first++;
            if (LANE == 0) lines[place].source = next.at;
            BY_LANES(i, 0, n) {
                if (i == next.at) lines[i].in_row = lines[i].in_column = -1;
                if (!in_core(i)) continue;
                lines[i].in_row -= links(i, next.at);
                lines[i].in_column -= links(next.at, i);
            }
        }
        team_sync();
        for (int i = 0; i < n && LANE == 0; i++)
            if (in_core(i)) lines[first++].source = i;
    }

    // What a team finds should be added to exponent i.
    __device__ int step_for(int i, int most) const {
        if (!in_core(i)) return 0;
        Real row = 0, column = 0;
        BY_LANES(j, 0, n)
            if (in_core(j)) row += rough(rescaled(i, j)), column += rough(rescaled(j, i));
        team_sums(row, column);
        if (row == 0 || column == 0) return 0;
        const int exponent = lines[i].exponent, wanted = (exponent_of(row) - exponent_of(column)) / 2;
        return min(max(exponent + wanted, -most), most) - exponent;
    }
};

// Sets `out`, which is by columns, to the balanced matrices. It needs no room.
BATCHED_KERNEL(batched_balance, T *out, Line *lines) {
    GK_BEGIN();
    FOR_EACH_ITEM(item) {
        const Balance balance = {x + strides(item, 0, 0), strides, n, lines + item * n};
        balance.find(sizeof(R) == 4 ? 40 : 300);
        BY_ELEMENTS(j, i, n, n) out[(item * n + j) * n + i] = narrow(balance(i, j));
    }
}

#if COMPLEX

// One thread turns `element(i)`, an eigenvector of the balanced matrix, into one of the original,
// and stores it with a stride of n. As in LAPACK it has length 1, and its largest element is real.
// With `is_real` it keeps the real part, which serves if the matrix and the eigenvalue are real.
template <class Element>
GK_FN void store_eigenvector(T *out, Element element, const Line *lines, int n, bool is_real) {
    const auto restored = [&](int i) { return scaled(element(i), lines[lines[i].source].exponent); };
    Largest largest = {0, 0};
    for (int i = 0; i < n; i++) largest.offer(rough(restored(i)), i);
    const S unit = number(1) / restored(largest.at);
    const auto turned = [&](int i) {
        const S value = i == largest.at ? number(1) : restored(i) * unit;
        return is_real ? number(value.re) : value;
    };
    Real sum = 0;
    for (int i = 0; i < n; i++) sum += squared(turned(i));
    const Real shrink = 1 / sqrt(sum);
    for (int i = 0; i < n; i++) out[(i64)lines[i].source * n] = narrow(turned(i) * shrink);
}

// Sets `v` to the eigenvectors that the columns of `x` are for the balanced matrices. It needs no room.
BATCHED_KERNEL(restore_eigenvectors, T *v, const Line *lines) {
    GK_BEGIN();
    FOR_EACH_ITEM(item) BY_THREADS(k, n) {
        const auto element = [&](int i) { return widen(x[strides(item, i, k)]); };
        store_eigenvector(v + item * n * n + k, element, lines + item * n, n, false);
    }
}

#endif
