"""Thin SVD and QR of a tall, narrow, real matrix, from its Gram matrix in double precision.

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
from ..libraries import relayout
from ..matmul import skinny_matmul

if TYPE_CHECKING:
    from .factorizations import CudaFactorizations

MAX_PASSES = 4

# Rounding errors of the Gram matrix grow by the squared condition number. It may reach this.
MAX_AMPLIFICATION = {dtypes.float32: 2.0**24, dtypes.float64: 2.0**5}
# Up to this squared condition number the last product can be in single precision.
MAX_SINGLE = 2.0**8
MAX_GROWTH = 16.0  # for each column: see batched_gram.h
# The squared column norms for which no intermediate overflows or underflows.
_RANGES = {dtypes.float32: (2.0**-160, 2.0**160), dtypes.float64: (2.0**-500, 2.0**500)}
_FAINT = 2.0**-899  # just above the squared norm that batched_gram.h takes for zero


def is_tall(tuning: GramQrTuning, a: View) -> bool:
    """Whether the stack `a` is worth these routes."""
    _, m, n = a.shape
    return (
        a.dtype.kind == "f"
        and m >= tuning.least_aspect * n
        and (n >= tuning.least_columns or m * n >= tuning.least_elements)
    )


class Basis(NamedTuple):
    """`columns @ mixer` is orthonormal, and times `factor` it is the matrix."""

    columns: View
    mixer: View
    factor: View
    amplification: float


class GramQr:
    """One matrix, and its Gram matrix."""

    def __init__(self, family: "CudaFactorizations", a: View) -> None:
        self.family = family
        self.backend = family.backend
        self.a = a
        self.gram = self._gram(a)
        squares = self.backend.to_numpy(diagonal_of(self.gram))
        low, high = _RANGES[a.dtype]
        self.least, self.greatest = float(squares.min()), float(squares.max())
        # This also fails for a matrix that is not finite.
        self.in_range = low <= self.greatest <= high and not self._has_faint_column()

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
        if self.a.dtype == dtypes.float32 or self.least >= _FAINT:
            return False
        _, m, n = self.a.shape
        flag = self.backend.empty((1,), dtypes.uint8)
        self.backend.fill(flag, 0)
        arguments = (flag, self.a, self.gram, _FAINT, m, n, *self.a.strides[1:])
        relayout(self.backend, "find_faint_column", self.a.dtype, m, *arguments)
        return bool(self.backend.to_numpy(flag)[0])

    def _svd_by_eigh(self, vectors: bool) -> tuple[View, ...] | None:
        """The eigenvectors of the Gram matrix are V, and U is `a @ V / S`."""
        backend = self.backend
        limit = MAX_AMPLIFICATION[self.a.dtype]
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
        tuning = self.backend.tuning.gram_qr
        _, m, n = self.a.shape
        if n > (tuning.max_order if m >= tuning.slow_aspect * n else tuning.quick_order):
            return None
        columns, gram = self.a, self.gram
        factor = None
        for passes in range(1, MAX_PASSES + 1):
            mixer, step, (amplification, growth, zeros) = self.family.batched.factor_gram(gram)
            if not growth <= MAX_GROWTH * n:
                break
            factor = step if factor is None else self._product(step, factor)
            if not zeros and amplification <= MAX_AMPLIFICATION[self.a.dtype]:
                return Basis(columns, mixer, factor, amplification)
            if passes < MAX_PASSES:
                columns = self._wide_product(columns, mixer, dtypes.float64)
                if zeros:  # their rows of the factor are zero, so any independent columns will do
                    spare = columns.slice(2, n - int(zeros), int(zeros))
                    self.backend.fill(diagonal_of(spare, -n * (passes - 1)), 1)
                gram = self._gram(columns)
        return None

    def _combined(self, basis: Basis, weights: View) -> View:
        in_range = self.least >= _RANGES[self.a.dtype][0]
        amplification = basis.amplification if in_range else np.inf
        return self._applied(basis.columns, self._product(basis.mixer, weights), amplification)

    def _applied(self, columns: View, mixer: View, amplification: float) -> View:
        if columns.dtype == dtypes.float32 and amplification <= MAX_SINGLE:
            return self._product(columns, self._rounded(mixer))
        return self._wide_product(columns, mixer, self.a.dtype)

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

    def _wide_product(self, columns: View, mixer: View, dtype: dtypes.DType) -> View:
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
        if len(chunks) == 1:
            return parts
        ones = backend.empty((1, 1, len(chunks)), dtypes.float64)
        backend.fill(ones, 1)
        return self._product(ones, parts.reshape((1, len(chunks), n * n))).reshape(gram.shape)
