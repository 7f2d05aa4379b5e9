// batched_qr: q (m, k) and r (k, n) of each matrix, where k is min(m, n) or m.
//
// Work:     see batched.h. Each column is first scaled by a power of two, which leaves q as it is.
// Room:     a matrix (m, max(n, k)) and two vectors of n.

#include "cuda/linalg/batched.h"
#include "cuda/linalg/batched_householder.h"

BATCHED_KERNEL(batched_qr, T *q, T *r, int k) {
    GK_BEGIN();
    Room room = BLOCK_ROOM;
    const Matrix a = room.matrix(m, max(n, k));
    S *taus = room.vector<S>(n);
    int *exponents = room.vector<int>(n);
    FOR_EACH_ITEM(item) {
        BY_ELEMENTS(i, j, m, n) a(i, j) = widen(x[strides(item, i, j)]);
        __syncthreads();
        BY_TEAMS(j, 0, n) {
            Real peak = 0;
            BY_LANES(i, 0, m) peak = fmax(peak, fmax(fabs(real(a(i, j))), fabs(imag(a(i, j)))));
            const int exponent = exponent_of(team_max(peak));
            BY_LANES(i, 0, m) a(i, j) = scaled(a(i, j), -exponent);
            if (LANE == 0) exponents[j] = exponent;
        }
        triangularize(a, m, n, taus);
        BY_ELEMENTS(i, j, k, n)
            r[(item * k + i) * n + j] = narrow(i <= j ? scaled(a(i, j), exponents[j]) : number(0));
        expand(a, m, min(m, n), k, taus);
        BY_ELEMENTS(i, j, m, k) q[(item * m + i) * k + j] = narrow(a(i, j));
    }
}
