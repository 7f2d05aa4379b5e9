"""The factorizations of `linalg`, and the functions that solve with them."""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from .._core import Array, backend_of, cast, empty, for_read, full, reduce, reshape, wrap
from .._runtime.primitives.factorizations import Factorizations, identities
from .._runtime.view import View
from .._spec import dtypes
from .._spec.errors import LinAlgError
from .._spec.folds import FOLD
from .._spec.shapes import broadcast_shapes
from . import elementwise
from ._checks import common_backend, require_array, require_int
from ._matrices import FULL_PRECISION, range_scale, require_matrices, safe_range
from ._operands import real_like
from .creation import arange, tril
from .products import matmul
from .searching import where

T = TypeVar("T")


class EigResult(NamedTuple):
    """What `eig` returns."""

    eigenvalues: Array
    eigenvectors: Array


class EighResult(NamedTuple):
    """What `eigh` returns."""

    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    """What `qr` returns."""

    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    """What `slogdet` returns."""

    sign: Array
    logabsdet: Array


class SVDResult(NamedTuple):
    """What `svd` returns."""

    U: Array
    S: Array
    Vh: Array


def _family(x: Array) -> Factorizations:  # type: ignore[type-arg]
    return backend_of(x).get(Factorizations)


def _stacked(x: View) -> View:
    """Return the matrices of `x` along one leading axis."""
    *batch, rows, columns = x.shape
    shape = (math.prod(batch), rows, columns)
    return (x if x.is_contiguous or x.can_reshape(shape) else x.backend.clone(x)).reshape(shape)


def _unstacked(result: View, batch: tuple[int, ...]) -> Array:
    return wrap(result.backend.contiguous(result).reshape((*batch, *result.shape[1:])))


def _on_behalf(name: str, method: Callable[..., T], *args: object) -> T:
    try:
        return method(*args)
    except LinAlgError as error:
        raise LinAlgError(f"{name}: {error}") from None


def _lower_triangles(x: Array) -> Array:
    """Return the part of each matrix that defines a Hermitian one, with zeros for the rest."""
    if x.dtype not in dtypes.COMPLEX:
        return tril(x)
    index = arange(x.shape[-1], device=x.device)
    return where(index == index[:, None], elementwise.real(x), tril(x))


def _conditioned(name: str, x: Array, hermitian: bool = False) -> tuple[View, Array | None]:
    """Return finite matrices as an iteration wants them, and what they were multiplied by.

    That scale is None for usual matrices, and else broadcasts against their spectra.
    """
    stack = _stacked(for_read(x))
    matrices = _lower_triangles(wrap(stack)) if hermitian else wrap(stack)
    peak = reduce(FOLD["max"], elementwise.abs(matrices), (1, 2), False)
    low, high = safe_range(peak.dtype)
    if peak.size == 1:
        usual = low <= float(peak[0]) <= high
    else:
        usual = bool(reduce(FOLD["all"], (peak >= low) & (peak <= high), None, False))
    if usual:
        return stack, None
    if not reduce(FOLD["all"], elementwise.isfinite(matrices), None, False):
        raise LinAlgError(f"{name}: x must be finite, but it holds NaN or infinity")
    scale = range_scale(peak)
    return for_read(matrices * scale[:, None, None]), reshape(scale, (*x.shape[:-2], 1))


def _unscaled(values: Array, scale: Array | None) -> Array:
    """Undo the scaling of `_conditioned` in singular values or eigenvalues."""
    return values if scale is None else values * (1 / scale)


def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    """Return the Cholesky factor of each Hermitian positive-definite matrix in `x`.

    Only the lower triangle is read. A matrix that is not positive definite raises `LinAlgError`.

    >>> float(xp.linalg.cholesky(xp.asarray([[4.0, 2.0], [2.0, 10.0]]))[1, 1])
    3.0
    """
    require_matrices("cholesky", x, square=True)
    if not x.size:
        return empty(x.shape, x.dtype, backend_of(x))
    factor = _on_behalf("cholesky", _family(x).cholesky, _stacked(for_read(x)))
    lower = _unstacked(factor, x.shape[:-2])
    return elementwise.conj(lower.mT) if upper else lower


def _with_nan(x: Array, *results: View) -> list[Array]:
    """Return NaN for the matrices that hold one: a library's elimination can step around it."""
    has_nan = reduce(FOLD["any"], elementwise.isnan(x), (-2, -1), False)
    return [where(has_nan, math.nan, _unstacked(result, x.shape[:-2])) for result in results]


def det(x: Array, /) -> Array:
    """Return the determinant of each square matrix in `x`."""
    require_matrices("det", x, square=True)
    if not x.size:
        return full(x.shape[:-2], 1, x.dtype, backend_of(x))
    return _with_nan(x, _family(x).det(_stacked(for_read(x))))[0]


def slogdet(x: Array, /) -> SlogdetResult:
    """Return the sign of each determinant and the natural logarithm of its magnitude.

    A singular matrix gives 0 and minus infinity.
    """
    require_matrices("slogdet", x, square=True)
    batch, backend = x.shape[:-2], backend_of(x)
    if not x.size:
        real = dtypes.real_of(x.dtype)
        return SlogdetResult(full(batch, 1, x.dtype, backend), full(batch, 0, real, backend))
    return SlogdetResult(*_with_nan(x, *_family(x).slogdet(_stacked(for_read(x)))))


def _solved(name: str, a: View, b: View) -> View:
    """Solve for stacks that broadcast together and have one dtype."""
    backend, n, columns = a.backend, *b.shape[-2:]
    batch = broadcast_shapes(name, a.shape[:-2], b.shape[:-2])
    count, shape = math.prod(batch), (*batch, n, columns)
    if not count * n * columns:
        return backend.empty(shape, a.dtype)
    method = backend.get(Factorizations).solve
    b = _stacked(b.broadcast(shape))
    if count > 1 and a.size == n * n:
        # One matrix is factored once, with all the right sides next to each other.
        sides = backend.contiguous(b.permute((1, 0, 2))).reshape((1, n, count * columns))
        x = backend.contiguous(_on_behalf(name, method, _stacked(a), sides))
        x = x.reshape((n, count, columns)).permute((1, 0, 2))
    else:
        x = _on_behalf(name, method, _stacked(a.broadcast((*batch, n, n))), b)
    return backend.contiguous(x).reshape(shape)


def solve(x1: Array, x2: Array, /) -> Array:
    """Return the solution of `x1 @ x == x2` for each square matrix in `x1`.

    `x2` is one vector, or matrices whose leading axes broadcast with those of `x1`. A singular
    matrix raises `LinAlgError`.

    >>> float(xp.linalg.solve(2 * xp.eye(2), xp.asarray([1.0, 3.0]))[1])
    1.5
    """
    require_matrices("solve", x1, square=True, argument="x1")
    require_array("solve", x2, FULL_PRECISION, "x2")
    common_backend("solve", x1, x2)
    n = x1.shape[-1]
    if x2.ndim == 0 or x2.shape[-min(x2.ndim, 2)] != n:
        cure = "; write a stack of vectors as x2[..., None]" if x2.shape[-1:] == (n,) else ""
        raise ValueError(
            f"solve: for x1 of shape {x1.shape}, x2 must have shape ({n},) or (..., {n}, K), "
            f"got {x2.shape}{cure}"
        )
    dtype = dtypes.promote("solve", x1.dtype, x2.dtype)
    a, b = (for_read(x if x.dtype == dtype else cast(x, dtype)) for x in (x1, x2))
    if x2.ndim > 1:
        return wrap(_solved("solve", a, b))
    return wrap(_solved("solve", a, b.reshape((n, 1))).reshape(x1.shape[:-1]))


def _inverse(name: str, x: Array) -> Array:
    if not x.size:
        return empty(x.shape, x.dtype, backend_of(x))
    return _unstacked(_on_behalf(name, _family(x).inverse, _stacked(for_read(x))), x.shape[:-2])


def inv(x: Array, /) -> Array:
    """Return the inverse of each square matrix in `x`. A singular one raises `LinAlgError`."""
    require_matrices("inv", x, square=True)
    return _inverse("inv", x)


def matrix_power(x: Array, n: int, /) -> Array:
    """Return each square matrix in `x` to the integer power `n`, by repeated squaring.

    A negative `n` raises the inverse to the power `-n`.
    """
    require_matrices("matrix_power", x, square=True)
    n = require_int("matrix_power", n, "n")
    if n == 0:
        return wrap(identities(x.shape[:-2], x.shape[-1], x.dtype, backend_of(x)))
    if n == 1:
        return cast(x, x.dtype)
    base = power = x if n > 0 else _inverse("matrix_power", x)
    for bit in f"{abs(n):b}"[1:]:
        power = matmul(power, power)
        if bit == "1":
            power = matmul(power, base)
    return power


def qr(x: Array, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Return `Q` with orthonormal columns and upper triangular `R` such that `Q @ R` is `x`.

    For (M, N) matrices `Q` has `min(M, N)` columns, or M with `mode="complete"`. The signs of the
    diagonal of `R` depend on the device and the shape.
    """
    require_matrices("qr", x)
    if mode not in ("reduced", "complete"):
        raise ValueError(f"qr: mode must be 'reduced' or 'complete', got {mode!r}")
    batch, (m, n), backend = x.shape[:-2], x.shape[-2:], backend_of(x)
    if not x.size:
        k = m if mode == "complete" else min(m, n)
        return QRResult(_empty_basis(x, m, k), empty((*batch, k, n), x.dtype, backend))
    results = _family(x).qr(_stacked(for_read(x)), mode == "complete")
    return QRResult(*(_unstacked(result, batch) for result in results))


def _empty_basis(x: Array, rows: int, columns: int) -> Array:
    """Return the orthonormal factor of an empty `x`: an identity if it is square, else empty."""
    if rows == columns:
        return wrap(identities(x.shape[:-2], rows, x.dtype, backend_of(x)))
    return empty((*x.shape[:-2], rows, columns), x.dtype, backend_of(x))


def _quick_svd(name: str, x: Array, *, vectors: bool) -> list[Array]:
    found = _on_behalf(name, _family(x).quick_svd, _stacked(for_read(x)), vectors)
    return [_unstacked(result, x.shape[:-2]) for result in found or ()]


def _scaled_svd(name: str, x: Array, complete: bool) -> tuple[SVDResult, Array | None]:
    """Return the SVD of `x` times any scale. Unlike those of `x`, its values are in range."""
    batch, (m, n) = x.shape[:-2], x.shape[-2:]
    if not x.size:
        left, right = (m, n) if complete else (min(m, n),) * 2
        values = singular_values(name, x)
        return SVDResult(_empty_basis(x, m, left), values, _empty_basis(x, right, n)), None
    if (m == n or not complete) and (found := _quick_svd(name, x, vectors=True)):
        return SVDResult(*found), None
    stack, scale = _conditioned(name, x)
    results = _on_behalf(name, _family(x).svd, stack, complete)
    return SVDResult(*(_unstacked(result, batch) for result in results)), scale


def _scaled_singular_values(name: str, x: Array) -> tuple[Array, Array | None]:
    batch = x.shape[:-2]
    if not x.size:
        return empty((*batch, min(x.shape[-2:])), dtypes.real_of(x.dtype), backend_of(x)), None
    if found := _quick_svd(name, x, vectors=False):
        return found[0], None
    stack, scale = _conditioned(name, x)
    return _unstacked(_on_behalf(name, _family(x).svdvals, stack), batch), scale


def singular_values(name: str, x: Array) -> Array:
    """Return the singular values of the matrices `x` on behalf of function `name`."""
    return _unscaled(*_scaled_singular_values(name, x))


def svd(x: Array, /, *, full_matrices: bool = True) -> SVDResult:
    """Return `U`, `S` and `Vh` such that `(U * S) @ Vh` is `x`, with `S` in descending order.

    With `full_matrices`, `U` and `Vh` are square; pass `False` for a tall or wide matrix. NaN or
    infinity in `x` raises `LinAlgError`.

    >>> xp.linalg.svd(xp.ones((5, 2)), full_matrices=False).U.shape
    (5, 2)
    """
    require_matrices("svd", x)
    (u, s, vh), scale = _scaled_svd("svd", x, bool(full_matrices))
    return SVDResult(u, _unscaled(s, scale), vh)


def svdvals(x: Array, /) -> Array:
    """Return the singular values of each matrix in `x`, in descending order."""
    require_matrices("svdvals", x)
    return singular_values("svdvals", x)


def _tolerance(name: str, x: Array, rtol: float | Array | None) -> Array:
    """Return `rtol` as an array that broadcasts against the singular values of `x`."""
    real = dtypes.real_of(x.dtype)
    if rtol is None:
        rtol = max(x.shape[-2:]) * float(np.finfo(real).eps)
    rtol = real_like(name, rtol, empty((0,), real, backend_of(x)), "rtol")
    require_array(name, rtol, dtypes.REAL_FLOATING, "rtol")
    common_backend(name, x, rtol)
    broadcast_shapes(name, x.shape[:-2], rtol.shape)
    return rtol[..., None]


def _significant(values: Array, rtol: Array) -> Array:
    return values > values[..., : min(values.shape[-1], 1)] * rtol


def matrix_rank(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """Return how many singular values of each matrix exceed `rtol` times its largest one.

    By default `rtol` is `max(M, N)` times the dtype's epsilon.
    """
    require_matrices("matrix_rank", x)
    tolerance = _tolerance("matrix_rank", x, rtol)
    values, _ = _scaled_singular_values("matrix_rank", x)
    return reduce(FOLD["count_nonzero"], _significant(values, tolerance), -1, False)


def pinv(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """Return the Moore-Penrose pseudo-inverse of each matrix in `x`.

    Singular values up to `rtol` times the largest one count as zero. By default `rtol` is
    `max(M, N)` times the dtype's epsilon.
    """
    require_matrices("pinv", x)
    tolerance = _tolerance("pinv", x, rtol)
    (u, s, vh), scale = _scaled_svd("pinv", x, False)
    inverted = where(_significant(s, tolerance), 1 / s, 0.0)
    if x.dtype in dtypes.COMPLEX:
        u, vh = elementwise.conj(u), elementwise.conj(vh)
    inverse = matmul(vh.mT * inverted[..., None, :], u.mT)
    return inverse if scale is None else inverse * scale[..., None]


def _eigen(name: str, x: Array, *, hermitian: bool, vectors: bool) -> list[Array]:
    require_matrices(name, x, square=True)
    batch, backend = x.shape[:-2], backend_of(x)
    if not x.size:
        dtype = x.dtype if hermitian else dtypes.complex_of(x.dtype)
        of_values = dtypes.real_of(dtype) if hermitian else dtype
        return [empty(x.shape[:-1], of_values, backend), empty(x.shape, dtype, backend)]
    stack, scale = _conditioned(name, x, hermitian)
    method = _family(x).eigh if hermitian else _family(x).eig
    values, *rest = (_unstacked(view, batch) for view in _on_behalf(name, method, stack, vectors))
    return [_unscaled(values, scale), *rest]


def eigh(x: Array, /) -> EighResult:
    """Return the eigenvalues, ascending, and orthonormal eigenvectors of each Hermitian matrix.

    Only the lower triangle counts. NaN or infinity there raises `LinAlgError`.
    """
    return EighResult(*_eigen("eigh", x, hermitian=True, vectors=True))


def eigvalsh(x: Array, /) -> Array:
    """Return the eigenvalues, ascending, of each Hermitian matrix, from its lower triangle."""
    return _eigen("eigvalsh", x, hermitian=True, vectors=False)[0]


def eig(x: Array, /) -> EigResult:
    """Return the eigenvalues and the right eigenvectors, of length 1, of each square matrix.

    Both are complex, and their order depends on the device. Those of a real matrix are real or come
    in exactly conjugate pairs. NaN or infinity in `x` raises `LinAlgError`.
    """
    return EigResult(*_eigen("eig", x, hermitian=False, vectors=True))


def eigvals(x: Array, /) -> Array:
    """Return the complex eigenvalues of each square matrix, in no particular order."""
    return _eigen("eigvals", x, hermitian=False, vectors=False)[0]
