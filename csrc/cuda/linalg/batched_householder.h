// batched_householder: Householder's QR factorization in a block's room, with LAPACK's signs.
//
// Requires: batched.h comes first. The squares of a column do not overflow. `A` is indexed like a
//           Matrix.

// Applies I - tau v v^H to columns j + 1 up to `end`, where v is 1, then column j below the diagonal.
template <class A>
GK_FN void reflect(A a, int m, int j, int end, S tau) {
    if (rough(tau) == 0) return;
    const S *v = &a(0, j);
    BY_TEAMS(c, j + 1, end) {
        S *column = &a(0, c);
        const S head = column[j];
        const S sum = (head + column_sum(j + 1, m, [&](int i) { return conjugate(v[i]) * column[i]; })) * tau;
        team_sync();
        update(column, j + 1, m, [&](int i) { return column[i] - v[i] * sum; });
        if (LANE == 0) column[j] = head - sum;
    }
}

// Leaves R on and above the diagonal, which is real, and the reflectors below it and in `taus`.
template <class A>
GK_FN void triangularize(A a, int m, int n, S *taus) {
    for (int j = 0; j < min(m, n); j++) {
        __syncthreads();
        if (TEAM == 0) {
            const S head = a(j, j);
            const Real tail = column_sum(j + 1, m, [&](int i) { return squared(a(i, j)); });
            const Real total = squared(head) + tail, beta = -copysign(sqrt(total), real(head));
            const bool is_done = (tail == 0 && imag(head) == 0) || total < FAINT;
            const S factor = is_done ? number(0) : number(1) / (head - number(beta));
            team_sync();
            BY_LANES(i, j + 1, m) a(i, j) = a(i, j) * factor;
            if (LANE == 0) {
                taus[j] = is_done ? number(0) : (number(beta) - head) / beta;
                a(j, j) = number(is_done ? real(head) : beta);
            }
        }
        __syncthreads();
        reflect(a, m, j, n, conjugate(taus[j]));
    }
    __syncthreads();
}

// Replaces the first k reflectors, and the columns after them, by the first `columns` columns of Q.
template <class A>
GK_FN void expand(A a, int m, int k, int columns, const S *taus) {
    __syncthreads();
    BY_TEAMS(c, k, columns) BY_LANES(i, 0, m) a(i, c) = number(i == c);
    for (int j = k - 1; j >= 0; j--) {
        __syncthreads();
        const S tau = taus[j];
        reflect(a, m, j, columns, tau);
        __syncthreads();
        BY_THREADS(i, m) a(i, j) = number(i == j) - (i < j ? number(0) : i == j ? tau : a(i, j) * tau);
    }
    __syncthreads();
}
