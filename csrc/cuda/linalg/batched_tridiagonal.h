// batched_tridiagonal: eigenvalues and eigenvectors of real symmetric matrices, in three launches.
// The kernels are in batched_tridiagonalize.h and batched_eigenpairs.h, which build side by side.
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
