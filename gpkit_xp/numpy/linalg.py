"""NumPy's `linalg`. Integers become floats; float32 is computed as such, except by `lstsq`."""

import math
import operator
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError

from .._api import factorizations, norms
from .._core import backend_of
from .._spec import dtypes
from . import _matmul, _products
from . import _ufuncs as ufuncs
from ._arguments import (
    ArrayLike,
    Axes,
    DTypeLike,
    as_arrays,
    as_axes,
    as_inexact,
    as_integers,
    as_result,
    asarray,
    beside,
    finish,
    from_strict,
    ndarray,
    promoted,
    promoted_dtype,
    to_strict,
)
from ._elementwise import where
from ._indexing import positions
from ._making import empty
from ._matmul import matmul, vecdot
from ._reductions import count_nonzero
from ._shaping import broadcast_to, matrix_transpose, moveaxis

__all__ = [
    "LinAlgError", "cholesky", "cond", "cross", "det", "diagonal", "eig", "eigh", "eigvals",
    "eigvalsh", "inv", "lstsq", "matmul", "matrix_norm", "matrix_power", "matrix_rank",
    "matrix_transpose", "multi_dot", "norm", "outer", "pinv", "qr", "slogdet", "solve", "svd",
    "svdvals", "tensordot", "tensorinv", "tensorsolve", "trace", "vecdot", "vector_norm",
]  # fmt: skip

_PINV_CUTOFF = 1e-15 / 2.0**-52  # NumPy's default, in units of the dtype's epsilon
_UNSET: Any = object()


def __dir__() -> list[str]:
    return __all__


class EigResult(NamedTuple):
    """What `eig` and `eigh` return."""

    eigenvalues: ndarray
    eigenvectors: ndarray


class QRResult(NamedTuple):
    """What `qr` returns."""

    Q: ndarray
    R: ndarray


class SlogdetResult(NamedTuple):
    """What `slogdet` returns."""

    sign: ndarray
    logabsdet: ndarray


class SVDResult(NamedTuple):
    """What `svd` returns."""

    U: ndarray
    S: ndarray
    Vh: ndarray


def _matrices(name: str, a: ArrayLike, *, square: bool = False) -> ndarray:
    x = asarray(a)
    if x.ndim < 2 or (square and x.shape[-1] != x.shape[-2]):
        kind = "square matrices" if square else "matrices"
        raise LinAlgError(f"{name}: the array must hold {kind}, got shape {x.shape}")
    return x


def _factored(name: str, a: ArrayLike, *, square: bool = False) -> Any:
    """Return matrices as the strict factorizations take them."""
    return to_strict(as_inexact(_matrices(name, a, square=square)))


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> ndarray:
    """Return the Cholesky factor of each matrix, from its lower triangle or its `upper` one."""
    x = _factored("cholesky", a, square=True)
    return from_strict(factorizations.cholesky(x.mT).mT if upper else factorizations.cholesky(x))


def det(a: ArrayLike) -> ndarray:
    """Return the determinant of each matrix."""
    return as_result(factorizations.det(_factored("det", a, square=True)))


def slogdet(a: ArrayLike) -> SlogdetResult:
    """Return the sign of each determinant and the logarithm of its magnitude."""
    found = factorizations.slogdet(_factored("slogdet", a, square=True))
    return SlogdetResult(*map(as_result, found))


def inv(a: ArrayLike) -> ndarray:
    """Return the inverse of each matrix. A singular one raises `LinAlgError`."""
    return from_strict(factorizations.inv(_factored("inv", a, square=True)))


def solve(a: ArrayLike, b: ArrayLike) -> ndarray:
    """Return the solution of `a @ x == b`, where `b` is one vector, or matrices.

    >>> gnp.linalg.solve([[2, 0], [0, 4]], [1, 1]).tolist()
    [0.5, 0.25]
    """
    left, right = promoted(*map(as_inexact, as_arrays(a, b)))
    return from_strict(
        factorizations.solve(_factored("solve", left, square=True), to_strict(right))
    )


def tensorinv(a: ArrayLike, ind: int = 2) -> ndarray:
    """Return the inverse of `a` under `tensordot(..., ind)`."""
    x = asarray(a)
    if ind < 1:
        raise ValueError(f"tensorinv: ind must be positive, got {ind}")
    return inv(x.reshape(math.prod(x.shape[ind:]), -1)).reshape(x.shape[ind:] + x.shape[:ind])


def tensorsolve(a: ArrayLike, b: ArrayLike, axes: Sequence[int] | None = None) -> ndarray:
    """Return the solution of `tensordot(a, x, x.ndim) == b`, with the `axes` of `a` moved last."""
    left, right = as_arrays(a, b)
    left = left if axes is None else moveaxis(left, axes, range(-len(axes), 0))
    shape = left.shape[right.ndim :]
    return solve(left.reshape(right.size, math.prod(shape)), right.reshape(-1)).reshape(shape)


def matrix_power(a: ArrayLike, n: int) -> ndarray:
    """Return each matrix to the integer power `n`. Integers stay so unless `n` is negative."""
    x, n = _matrices("matrix_power", a, square=True), operator.index(n)
    if n == 0:
        index = positions(x, x.shape[-1])
        return broadcast_to(index == index[:, None], x.shape).astype(x.dtype)
    base = power = x if n > 0 else inv(x)
    for bit in f"{abs(n):b}"[1:]:
        power = power @ power @ base if bit == "1" else power @ power
    return power.copy() if power is x else power


def qr(a: ArrayLike, mode: str = "reduced") -> Any:
    """Return `Q` and `R`, "reduced" or "complete", or with mode "r" only `R`."""
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"qr: mode must be 'reduced', 'complete' or 'r', got {mode!r}")
    x = _factored("qr", a)
    q, r = factorizations.qr(x, mode="complete" if mode == "complete" else "reduced")
    return from_strict(r) if mode == "r" else QRResult(from_strict(q), from_strict(r))


def eig(a: ArrayLike) -> EigResult:
    """Return the eigenvalues and the right eigenvectors of each matrix. Both are complex."""
    return EigResult(*map(from_strict, factorizations.eig(_factored("eig", a, square=True))))


def eigvals(a: ArrayLike) -> ndarray:
    """Return the complex eigenvalues of each matrix."""
    return from_strict(factorizations.eigvals(_factored("eigvals", a, square=True)))


def _hermitian(name: str, a: ArrayLike, triangle: str) -> Any:
    if triangle.upper() not in ("L", "U"):
        raise ValueError(f"{name}: UPLO must be 'L' or 'U', got {triangle!r}")
    x = _matrices(name, a, square=True)
    return _factored(name, x.mT.conj() if triangle.upper() == "U" else x)


def eigh(a: ArrayLike, UPLO: str = "L") -> EigResult:
    """Return the ascending eigenvalues and the eigenvectors of each Hermitian matrix."""
    return EigResult(*map(from_strict, factorizations.eigh(_hermitian("eigh", a, UPLO))))


def eigvalsh(a: ArrayLike, UPLO: str = "L") -> ndarray:
    """Return the ascending eigenvalues of each Hermitian matrix."""
    return from_strict(factorizations.eigvalsh(_hermitian("eigvalsh", a, UPLO)))


def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """Return `U`, `S` and `Vh` such that `(U * S) @ Vh` is `a`, or without `compute_uv`, `S`."""
    if not compute_uv:
        return svdvals(a)
    found = factorizations.svd(_factored("svd", a), full_matrices=full_matrices)
    return SVDResult(*map(from_strict, found))


def svdvals(x: ArrayLike, /) -> ndarray:
    """Return the singular values of each matrix, in descending order."""
    return from_strict(factorizations.svdvals(_factored("svdvals", x)))


def _tolerance(x: Any, value: ArrayLike) -> Any:
    return None if value is None else to_strict(beside(x, value, dtypes.real_of(x.dtype)))


def pinv(
    a: ArrayLike, rcond: ArrayLike = None, hermitian: bool = False, *, rtol: ArrayLike = _UNSET
) -> ndarray:
    """Return the pseudo-inverse. Singular values up to `rcond` times the largest count as zero."""
    x = _factored("pinv", a)
    if rtol is _UNSET:
        rtol = _PINV_CUTOFF * float(np.finfo(x.dtype).eps) if rcond is None else rcond
    elif rcond is not None:
        raise ValueError("pinv: rcond and rtol mean the same, so give only one")
    return from_strict(factorizations.pinv(x, rtol=_tolerance(x, rtol)))


def matrix_rank(
    A: ArrayLike, tol: ArrayLike = None, hermitian: bool = False, *, rtol: ArrayLike = None
) -> ndarray:
    """Count the singular values of each matrix above `tol`, or `rtol` times the largest."""
    x = asarray(A)
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank: give tol or rtol, not both")
    if x.ndim < 2:
        return x.any().astype(dtypes.int64)
    if tol is not None:
        return count_nonzero(svdvals(x) > beside(x, tol)[..., None], -1)
    matrices = _factored("matrix_rank", x)
    return as_result(factorizations.matrix_rank(matrices, rtol=_tolerance(matrices, rtol)))


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[ndarray, ndarray, ndarray, ndarray]:
    """Return the least-squares solution of `a @ x == b`, its residuals, the rank and `svdvals(a)`.

    As in NumPy, it computes in double precision. It waits: the rank decides the residuals' shape.
    """
    left, right = promoted(*map(as_inexact, as_arrays(a, b)))
    if left.ndim != 2 or right.ndim not in (1, 2) or len(right) != len(left):
        raise LinAlgError(
            "lstsq: a must be a matrix, and b have an entry or a row for each of its rows, "
            f"got shapes {left.shape} and {right.shape}"
        )
    (m, n), dtype, real = left.shape, left.dtype, dtypes.real_of(left.dtype)
    wide = promoted_dtype(left, beside(left, 0, backend_of(left).default_float))
    matrix, sides = asarray(left, wide), asarray(right if right.ndim == 2 else right[:, None], wide)
    eps = float(np.finfo(wide).eps)
    rcond = eps * max(m, n) if rcond is None else rcond
    rcond = rcond if 0 < rcond < 1 else eps / 2  # as LAPACK has it
    u, s, vh = svd(matrix, full_matrices=False)
    counts = s > s[:1] * rcond
    x = vh.T.conj() @ (where(counts, 1 / s, 0)[:, None] * (u.T.conj() @ sides))
    rank = count_nonzero(counts).astype(dtypes.int32)
    if m > n and rank == n:
        residuals = asarray((abs(sides - matrix @ x) ** 2).sum(0), real)
    else:
        residuals = empty(0, real, like=left)
    return asarray(x if right.ndim == 2 else x[:, 0], dtype), residuals, rank, asarray(s, real)


def _order(ord: Any) -> Any:
    return ord if ord is None or isinstance(ord, str) else float(ord)


def vector_norm(
    x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: Any = 2
) -> ndarray:
    """Return the norm `sum(abs(x) ** ord) ** (1 / ord)` of the vectors along `axis`."""
    if isinstance(ord, str):
        raise ValueError(f"vector_norm: ord must be a number for vectors, got {ord!r}")
    axis = None if axis is None else as_integers(axis)
    vectors, ord = to_strict(as_inexact(x)), 2 if ord is None else _order(ord)
    return as_result(norms.vector_norm(vectors, axis=axis, keepdims=keepdims, ord=ord))


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: Any = "fro") -> ndarray:
    """Return the norm of each matrix: "fro", "nuc", or plus or minus 1, 2 or infinity."""
    ord = "fro" if ord == "f" else _order(ord)
    return as_result(norms.matrix_norm(to_strict(as_inexact(x)), keepdims=keepdims, ord=ord))


def norm(x: ArrayLike, ord: Any = None, axis: Axes = None, keepdims: bool = False) -> ndarray:
    """Return the `vector_norm` along one axis, or the `matrix_norm` along two.

    With neither `ord` nor `axis`, it is the Euclidean norm of all the elements.

    >>> float(gnp.linalg.norm([3, 4]))
    5.0
    """
    x = asarray(x)
    axes = as_axes("norm", axis, x.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=ord)
    if len(axes) != 2:
        raise ValueError(f"norm: a norm is taken along 1 or 2 axes, got {len(axes)}")
    result = matrix_norm(moveaxis(x, axes, (-2, -1)), keepdims=keepdims, ord=ord)
    return moveaxis(result, (-2, -1), axes) if keepdims else result


def cond(x: ArrayLike, p: Any = None) -> ndarray:
    """Return the condition number of each matrix in the norm `p`; infinity for a singular one."""
    matrices = as_inexact(_matrices("cond", x, square=p not in (None, 2, -2)))
    if 0 in matrices.shape[-2:]:
        raise LinAlgError(f"cond: the matrices must not be empty, got shape {matrices.shape}")
    if p in (None, 2, -2):
        s = svdvals(matrices)
        ratio = s[..., -1] / s[..., 0] if p == -2 else s[..., 0] / s[..., -1]
    else:
        is_singular = slogdet(matrices).sign == 0
        regular = where(is_singular[..., None, None], matrix_power(matrices, 0), matrices)
        ratio = matrix_norm(matrices, ord=p) * matrix_norm(inv(regular), ord=p)
        ratio = where(is_singular, math.inf, ratio)
    is_undefined = ufuncs.isnan(ratio) & ~ufuncs.isnan(matrices).any((-2, -1))
    return as_result(where(is_undefined, math.inf, ratio))


def multi_dot(arrays: Sequence[ArrayLike], *, out: ndarray | None = None) -> ndarray:
    """Return the product of matrices in the cheapest order. Those at the ends may be vectors."""
    factors = as_arrays(*arrays)
    if len(factors) < 2:
        raise ValueError(f"multi_dot: it needs at least two arrays, got {len(factors)}")
    if len(factors) == 2:
        return _matmul.dot(factors[0], factors[1], out)
    first, *middle, last = factors
    chain = [first[None] if first.ndim == 1 else first, *middle]
    chain.append(last[:, None] if last.ndim == 1 else last)
    if any(x.ndim != 2 for x in chain):
        raise LinAlgError(f"multi_dot: they must be matrices, got {[x.shape for x in factors]}")
    shape = first.shape[:-1] + last.shape[1:]
    return finish("multi_dot", _chain_product(chain).reshape(shape), out)


def _chain_product(chain: list[ndarray]) -> ndarray:
    sides = [x.shape[0] for x in chain] + [chain[-1].shape[1]]

    @cache
    def cheapest(start: int, stop: int) -> tuple[int, int]:
        """Return the multiplications that `chain[start:stop]` needs, and where to cut it."""
        ends = sides[start] * sides[stop]
        costs = [
            (cheapest(start, cut)[0] + cheapest(cut, stop)[0] + ends * sides[cut], cut)
            for cut in range(start + 1, stop)
        ]
        return min(costs, default=(0, start))

    def product(start: int, stop: int) -> ndarray:
        cut = cheapest(start, stop)[1]
        return chain[start] if cut == start else product(start, cut) @ product(cut, stop)

    return product(0, len(chain))


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> ndarray:
    """Return the cross products of the 3-element vectors along `axis`."""
    a, b = as_arrays(x1, x2)
    if any(moveaxis(x, axis, 0).shape[0] != 3 for x in (a, b)):
        raise ValueError(f"cross: axis {axis} must have 3 elements, got {a.shape} and {b.shape}")
    return _products.cross(a, b, axis=axis)


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> ndarray:
    """Return a view of a diagonal of each matrix in the last two axes."""
    return asarray(x).diagonal(offset, -2, -1)


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike = None) -> ndarray:
    """Return the sum of a diagonal of each matrix in the last two axes."""
    return _products.trace(x, offset, -2, -1, dtype)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> ndarray:
    """Return the matrix of all products of the elements of two vectors."""
    a, b = as_arrays(x1, x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"outer: both must have 1 dimension, got shapes {a.shape} and {b.shape}")
    return _products.outer(a, b)


def tensordot(x1: ArrayLike, x2: ArrayLike, /, *, axes: Any = 2) -> ndarray:
    """Return the sums of products over pairs of axes."""
    return _matmul.tensordot(x1, x2, axes)
