"""Matrix factorizations and what follows from them."""

from ..._spec.dtypes import DType
from ..backend import B, Backend, Family
from ..view import View

# What a LinAlgError says. The caller adds the name of the public function.
SINGULAR = "a matrix is singular; xp.linalg.pinv gives a least-squares answer"
INDEFINITE = "a matrix is not positive definite"
UNCONVERGED = "the iteration did not converge"


def transposed(stack: View) -> View:
    """Return a stack of matrices with each one transposed."""
    return stack.permute((0, 2, 1))


def diagonal_of(x: View, offset: int = 0) -> View:
    """Return diagonal `offset` of each matrix in `x`."""
    *batch, rows, columns = x.shape
    *batch_strides, down, across = x.strides
    row, column = max(-offset, 0), max(offset, 0)
    length = max(min(rows - row, columns - column), 0)
    skip = row * down + column * across if length and x.size else 0
    return x.strided((*batch, length), (*batch_strides, down + across), skip, x.readonly)


def identities(batch: tuple[int, ...], n: int, dtype: DType, backend: Backend) -> View:
    """Return a new stack of identity matrices."""
    out = backend.empty((*batch, n, n), dtype)
    if out.size:
        backend.fill(out, 0)
        backend.fill(diagonal_of(out), 1)
    return out


def identities_like(stack: View) -> View:
    """Return an identity for each square matrix in `stack`. They share their memory."""
    return identities((), stack.shape[-1], stack.dtype, stack.backend).broadcast(stack.shape)


class Factorizations(Family[B]):
    """Factorizations of stacks of matrices. Every device has them.

    An operand is (batch, rows, columns) with no empty axis and any strides, real or complex, in
    single or double precision. It is never written. Results are new, and have any strides.
    `svd`, `eigh` and `eig` take finite matrices whose largest element is far from overflow and
    underflow; for `eigh`, the upper triangle and the imaginary diagonal may hold anything.
    """

    def cholesky(self, a: View) -> View:
        """Return the lower factor, from the lower triangle of `a`, or raise `LinAlgError`."""
        raise NotImplementedError

    def solve(self, a: View, b: View) -> View:
        """Return `x` with `a @ x == b`, or raise `LinAlgError` at a pivot that is exactly 0."""
        raise NotImplementedError

    def inverse(self, a: View) -> View:
        """Return the inverses, or raise as `solve` does."""
        return self.solve(a, identities_like(a))

    def det(self, a: View) -> View:
        """Return the determinants."""
        raise NotImplementedError

    def slogdet(self, a: View) -> tuple[View, View]:
        """Return the signs of the determinants and the logarithms of their magnitudes."""
        raise NotImplementedError

    def qr(self, a: View, complete: bool) -> tuple[View, View]:
        """Return Q and R. With `complete`, Q is square."""
        raise NotImplementedError

    def quick_svd(self, a: View, vectors: bool) -> tuple[View, ...] | None:
        """Return the thin U, S and Vh, or S alone, if the device has a short cut to them.

        `a` may hold any values, which saves a pass over it. None is always a valid answer.
        """
        return None

    def svd(self, a: View, complete: bool) -> tuple[View, View, View]:
        """Return U, S (descending) and Vh. With `complete`, U and Vh are square."""
        raise NotImplementedError

    def svdvals(self, a: View) -> View:
        """Return the singular values, descending."""
        raise NotImplementedError

    def eigh(self, a: View, vectors: bool) -> tuple[View, ...]:
        """Return ascending eigenvalues, then the `vectors` if wanted, from the lower triangle."""
        raise NotImplementedError

    def eig(self, a: View, vectors: bool) -> tuple[View, ...]:
        """Return complex eigenvalues, then the right `vectors`, of length 1, if wanted."""
        raise NotImplementedError
