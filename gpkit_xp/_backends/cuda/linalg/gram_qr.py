"""Thin SVD and QR of a tall, narrow, real matrix, from its Gram matrix.

Householder's method reads the matrix once for each few columns; these read it twice or four times.
Forming `a.T @ a` squares the condition number, so each route measures what that costs, and declines
if its result would not be accurate to the dtype. Matrices here are stacks of one.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ...._runtime.primitives.factorizations import diagonal_of, transposed
from ...._runtime.tuning.linalg import GramQrTuning
from ...._runtime.view import View
from ...._spec import dtypes
from ...._spec.shapes import ceil_div
from ..libraries import relayout
from ..matmul import skinny_matmul

if TYPE_CHECKING:
    from .factorizations import CudaFactorizations

MAX_PASSES = 4

# Up to this squared condition number the last product can be in single precision.
MAX_SINGLE = 2.0**8
MAX_GROWTH = 16.0  # for each column: see batched_gram.h


class Limits(NamedTuple):
    """How far a Gram matrix can be trusted. All but the first are squared norms of columns."""

    amplification: float  # of its rounding errors, which is the squared condition number
    # Between these, no intermediate overflows or underflows.
    low: float
    high: float
    faint: float  # below this, a column may be taken for zero although it is not


LIMITS = {
    dtypes.float32: Limits(2.0**24, low=2.0**-160, high=2.0**160, faint=0.0),
    dtypes.float64: Limits(2.0**5, low=2.0**-500, high=2.0**500, faint=2.0**-899),
}
# For a Gram matrix that is summed in single precision.
SINGLE_LIMITS = Limits(2.0**4, low=2.0**-80, high=2.0**80, faint=2.0**-80)


def is_tall(tuning: GramQrTuning, a: View) -> bool:
    """Whether the stack `a` is worth these routes."""
    _, m, n = a.shape
    return (
        a.dtype.kind == "f"
        and m >= tuning.least_aspect * n
        and (n >= tuning.least_columns or m * n >= tuning.least_elements)
    )


def is_narrow(tuning: GramQrTuning, a: View) -> bool:
    """Whether the Gram matrices of the stack `a` are small enough to be worth factoring."""
    _, m, n = a.shape
    return n <= (tuning.max_order if m >= tuning.slow_aspect * n else tuning.quick_order)


class Basis(NamedTuple):
    """`columns @ mixer` is orthonormal, and times `factor` it is the matrix."""

    columns: View
    mixer: View
    factor: View
    amplification: float


class GramQr:
    """One matrix, and its Gram matrix in double precision."""

    def __init__(self, family: "CudaFactorizations", a: View) -> None:
        self.family = family
        self.backend = family.backend
        self.a = a
        self.gram = self._gram(a)
        squares = self.backend.to_numpy(diagonal_of(self.gram))
        self.least, self.greatest = float(squares.min()), float(squares.max())
        # This also fails for a matrix that is not finite.
        is_moderate = self.limits.low <= self.greatest <= self.limits.high
        self.in_range = is_moderate and not self._has_faint_column()

    @property
    def limits(self) -> Limits:
        return LIMITS[self.a.dtype]

    def svd(self, vectors: bool) -> tuple[View, ...] | None:
        """Return S, then U and Vh if they are wanted, or None."""
        if not self.in_range:
            return None
        if (found := self._svd_by_eigh(vectors)) is not None:
            return found
        if (basis := self._basis()) is None:
            return None
        s, *rest = self.family.singular(basis.factor, self.a.shape[2] if vectors else 0)
        if not vectors:
            return (self._rounded(s),)
        return self._rounded(s), self._combined(basis, rest[0]), self._rounded(rest[1])

    def qr(self) -> tuple[View, View] | None:
        """Return Q and R, or None."""
        if not self.in_range or (basis := self._basis()) is None:
            return None
        q, r = self.family.qr(basis.factor, False)
        return self._combined(basis, q), self._rounded(r)

    def _has_faint_column(self) -> bool:
        """Whether the Gram matrix takes a column for zero because its squares underflow."""
        if self.least >= self.limits.faint:
            return False
        _, m, n = self.a.shape
        flag = self.backend.empty((1,), dtypes.uint8)
        self.backend.fill(flag, 0)
        arguments = (flag, self.a, self.gram, self.limits.faint, m, n, *self.a.strides[1:])
        relayout(self.backend, "find_faint_column", self.a.dtype, m, *arguments)
        return bool(self.backend.to_numpy(flag)[0])

    def _svd_by_eigh(self, vectors: bool) -> tuple[View, ...] | None:
        """The eigenvectors of the Gram matrix are V, and U is `a @ V / S`."""
        backend = self.backend
        limit = self.limits.amplification
        n = self.a.shape[2]
        if self.least * limit < self.greatest:
            return None
        w, *rest = self.family.eigh(self.gram, vectors)
        s = backend.empty((1, n), self.a.dtype)
        wanted = (dtypes.float64, self.a.dtype) if vectors else ()
        outputs = [backend.empty((1, n, n), dtype) for dtype in wanted]
        self.family.batched.singular_from_eigen(w, rest[0] if vectors else self.gram, s, *outputs)
        least, greatest = backend.to_numpy(w)[0, [0, -1]]
        if not least * limit >= greatest:
            return None
        if not vectors:
            return (s,)
        mixer, vh = outputs
        return s, self._applied(self.a, mixer, greatest / least), vh

    def _basis(self) -> Basis | None:
        """Orthonormalize by Cholesky's factor of the Gram matrix, as often as it takes."""
        n = self.a.shape[2]
        if not is_narrow(self.backend.tuning.gram_qr, self.a):
            return None
        columns, gram = self.a, self.gram
        factor = None
        for passes in range(1, MAX_PASSES + 1):
            mixer, step, (amplification, growth, zeros) = self.family.batched.factor_gram(gram)
            if not growth <= MAX_GROWTH * n:
                break
            factor = step if factor is None else self._product(step, factor)
            if not zeros and amplification <= self.limits.amplification:
                return Basis(columns, mixer, factor, amplification)
            if passes < MAX_PASSES:
                columns = self._mixed(columns, mixer, dtypes.float64)
                if zeros:  # their rows of the factor are zero, so any independent columns will do
                    spare = columns.slice(2, n - int(zeros), int(zeros))
                    self.backend.fill(diagonal_of(spare, -n * (passes - 1)), 1)
                gram = self._gram(columns)
                if not self._can_factor(gram):
                    break
        return None

    def _can_factor(self, gram: View) -> bool:
        """Whether no column of a later pass is so faint that it would get a wrong length."""
        return True  # batched_gram.h takes such a one for zero

    def _combined(self, basis: Basis, weights: View) -> View:
        in_range = self.least >= self.limits.low
        amplification = basis.amplification if in_range else np.inf
        return self._applied(basis.columns, self._product(basis.mixer, weights), amplification)

    def _applied(self, columns: View, mixer: View, amplification: float) -> View:
        if columns.dtype == dtypes.float32 and amplification <= MAX_SINGLE:
            return self._product(columns, self._rounded(mixer))
        return self._mixed(columns, mixer, self.a.dtype)

    def _rounded(self, x: View) -> View:
        return x if x.dtype == self.a.dtype else self.backend.clone(x, self.a.dtype)

    def _widened(self, x: View) -> View:
        return x if x.dtype == dtypes.float64 else self.backend.clone(x, dtypes.float64)

    def _product(self, left: View, right: View) -> View:
        out = self.backend.empty((1, left.shape[1], right.shape[2]), left.dtype)
        self.family.products.matmul(out, left, right)
        return out

    def _chunks(self, x: View) -> list[tuple[int, int, int]]:
        """Return the arguments of `slice` for each band of rows."""
        _, m, n = x.shape
        rows = max(self.backend.tuning.gram_qr.chunk_elements // n, 1)
        return [(1, top, min(rows, m - top)) for top in range(0, m, rows)]

    def _mixed(self, columns: View, mixer: View, dtype: dtypes.DType) -> View:
        """Return `columns @ mixer`, computed in float64, as `dtype`."""
        if columns.dtype == dtype == dtypes.float64:
            return self._product(columns, mixer)
        out = self.backend.empty(columns.shape, dtype)
        for chunk in self._chunks(columns):
            part = self._widened(columns.slice(*chunk))
            if dtype == dtypes.float64:
                self.family.products.matmul(out.slice(*chunk), part, mixer)
            else:
                self.backend.copy(out.slice(*chunk), self._product(part, mixer))
        return out

    def _gram(self, x: View) -> View:
        """Return `x.T @ x`, computed in float64."""
        backend = self.backend
        n = x.shape[2]
        if x.dtype == dtypes.float64:
            return self._product(transposed(x), x)
        matrix = x.reshape(x.shape[1:])
        gram = backend.empty((1, n, n), dtypes.float64)
        if skinny_matmul.is_supported(backend, x.dtype) and (
            tiling := skinny_matmul.gram_tiling(backend.tuning, matrix, matrix)
        ):
            self.family.products.plan_gram(gram, matrix, matrix, tiling)(gram, matrix, matrix)
            return gram
        chunks = self._chunks(x)
        parts = backend.empty((len(chunks), n, n), dtypes.float64)
        for index, chunk in enumerate(chunks):
            wide = self._widened(x.slice(*chunk))
            self.family.products.matmul(parts.slice(0, index, 1), transposed(wide), wide)
        return self._total(parts)

    def _total(self, parts: View) -> View:
        """Return the sum of a contiguous stack of square matrices."""
        count, n, _ = parts.shape
        if count == 1:
            return parts
        ones = self.backend.empty((1, 1, count), parts.dtype)
        self.backend.fill(ones, 1)
        return self._product(ones, parts.reshape((1, count, n * n))).reshape((1, n, n))


class SingleGramQr(GramQr):
    """A float32 matrix on a GPU whose float64 is slow. Only the small matrices are in float64.

    A matrix must be better conditioned to be done in one pass, and more of them are declined.
    """

    BAND = 256  # rows that are summed in float32, which bounds the error of a sum

    @property
    def limits(self) -> Limits:
        return SINGLE_LIMITS

    def _can_factor(self, gram: View) -> bool:
        squares = self.backend.to_numpy(diagonal_of(gram))
        return bool(np.all((squares == 0) | (squares >= self.limits.faint)))

    def _mixed(self, columns: View, mixer: View, dtype: dtypes.DType) -> View:
        return self._product(columns, self._rounded(mixer))

    def _gram(self, x: View) -> View:
        _, m, n = x.shape
        rows = max(self.BAND, 4 * n)  # so that the parts take less memory than `x`
        whole, rest = divmod(m, rows)
        parts = self.backend.empty((ceil_div(m, rows), n, n), x.dtype)
        for first, count, height in ((0, whole, rows), (whole, 1, rest)):
            if count and height:
                bands = x.slice(1, first * rows, count * height).reshape((count, height, n))
                self.family.products.matmul(parts.slice(0, first, count), transposed(bands), bands)
        return self._total(self._widened(parts))
