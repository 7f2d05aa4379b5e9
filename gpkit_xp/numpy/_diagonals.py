"""Diagonals and triangles of matrices."""

import operator
from collections.abc import Callable

from .._api import creation
from .._core import unwrap
from ._arguments import (
    ArrayLike,
    DeviceLike,
    DTypeLike,
    as_axes,
    asarray,
    beside,
    from_strict,
    ndarray,
    require_out,
    to_strict,
)
from ._elementwise import where
from ._indexing import nonzero, positions
from ._joining import resize
from ._making import arange, backend_for, new_dtype, ones, zeros
from ._ndarray import from_view
from ._shaping import broadcast_to, ravel
from ._ufuncs import multiply

__all__ = [
    "diag", "diag_indices", "diag_indices_from", "diagflat", "diagonal", "eye", "fill_diagonal",
    "identity", "mask_indices", "tri", "tril", "tril_indices", "tril_indices_from", "triu",
    "triu_indices", "triu_indices_from", "vander",
]  # fmt: skip


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike = None,
    order: str = "C",
    *,
    device: DeviceLike = None,
    like: ArrayLike = None,
) -> ndarray:
    """Return an `N` by `M` matrix of zeros with ones on diagonal `k`."""
    backend = backend_for(device, like)
    matrix = creation.eye(N, M, k=k, dtype=new_dtype(dtype, backend), device=backend.device)
    return asarray(matrix, order=order)


def identity(
    n: int, dtype: DTypeLike = None, *, device: DeviceLike = None, like: ArrayLike = None
) -> ndarray:
    """Return the identity matrix of order `n`."""
    return eye(n, dtype=dtype, device=device, like=like)


def _diagonal(name: str, x: ndarray, offset: int, axes: tuple[int, int], readonly: bool) -> ndarray:
    down, across = as_axes(name, axes, x.ndim)
    view, offset = unwrap(x), operator.index(offset)
    shape, strides = view.shape, view.strides
    row, column = max(-offset, 0), max(offset, 0)
    length = max(min(shape[down] - row, shape[across] - column), 0)
    others = [axis for axis in range(x.ndim) if axis not in (down, across)]
    extents = [*(shape[axis] for axis in others), length]
    steps = [*(strides[axis] for axis in others), strides[down] + strides[across]]
    skip = row * strides[down] + column * strides[across] if length else 0
    return from_view(view.strided(extents, steps, skip, readonly))


def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> ndarray:
    """Return a read-only view of diagonal `offset` over two axes. It becomes the last axis."""
    return _diagonal("diagonal", asarray(a), offset, (axis1, axis2), readonly=True)


def diag(v: ArrayLike, k: int = 0) -> ndarray:
    """Return diagonal `k` of a matrix, or a matrix with a vector on that diagonal."""
    x = asarray(v)
    if x.ndim not in (1, 2):
        raise ValueError(f"diag: v must have 1 or 2 dimensions, got shape {x.shape}")
    if x.ndim == 2:
        return diagonal(x, k)
    matrix = zeros((len(x) + abs(k),) * 2, x.dtype, like=x)
    _diagonal("diag", matrix, k, (0, 1), readonly=False)[...] = x
    return matrix


def diagflat(v: ArrayLike, k: int = 0) -> ndarray:
    """Return a matrix with flattened `v` on diagonal `k`."""
    return diag(ravel(v), k)


def fill_diagonal(a: ndarray, val: ArrayLike, wrap: bool = False) -> None:
    """Write `val`, repeated as need be, on the main diagonal. `wrap` repeats that in a tall one."""
    x = require_out("fill_diagonal", a, "a")
    if x.ndim < 2 or (x.ndim > 2 and len(set(x.shape)) > 1):
        raise ValueError(f"fill_diagonal: a must be a matrix or a cube, got shape {x.shape}")
    values = beside(x, val, x.dtype)
    if wrap and x.ndim == 2:
        x.flat[:: x.shape[1] + 1] = values
    elif values.size:
        view = unwrap(x)
        line = from_view(view.strided([min(x.shape)], [sum(view.strides)]))
        line[...] = resize(values, line.shape) if values.ndim else values


def tri(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike = None,
    *,
    device: DeviceLike = None,
    like: ArrayLike = None,
) -> ndarray:
    """Return an `N` by `M` matrix with ones on and below diagonal `k`, and zeros above it."""
    return tril(ones((N, N if M is None else M), dtype, device=device, like=like), k)


def _as_matrices(m: ArrayLike) -> ndarray:
    x = asarray(m)
    return broadcast_to(x, x.shape * 2) if x.ndim == 1 else x


def tril(m: ArrayLike, k: int = 0) -> ndarray:
    """Return a copy of each matrix in `m` with zeros above diagonal `k`."""
    return from_strict(creation.tril(to_strict(_as_matrices(m)), k=k))


def triu(m: ArrayLike, k: int = 0) -> ndarray:
    """Return a copy of each matrix in `m` with zeros below diagonal `k`."""
    return from_strict(creation.triu(to_strict(_as_matrices(m)), k=k))


def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> ndarray:
    """Return `N` powers of the vector `x` as columns, by default from the highest down to 0."""
    vector = asarray(x)
    if vector.ndim != 1:
        raise ValueError(f"vander: x must have 1 dimension, got shape {vector.shape}")
    count = len(vector) if N is None else N
    is_first = positions(vector, count) == 0
    factors = where(is_first, beside(vector, [1]), vector[:, None])
    powers = multiply.accumulate(factors, 1)
    return powers if increasing else powers[:, ::-1].copy()


def diag_indices(n: int, ndim: int = 2, *, device: DeviceLike = None) -> tuple[ndarray, ...]:
    """Return the indices of the main diagonal of an array with `ndim` axes of `n`."""
    return (arange(n, device=device),) * ndim


def diag_indices_from(arr: ArrayLike) -> tuple[ndarray, ...]:
    """Return the indices of the main diagonal of `arr`."""
    x = asarray(arr)
    if x.ndim < 2 or len(set(x.shape)) > 1:
        raise ValueError(f"diag_indices_from: arr must be a square or a cube, got {x.shape}")
    return diag_indices(len(x), x.ndim, device=x.device)


def mask_indices(
    n: int, mask_func: Callable[..., ArrayLike], k: int = 0, *, device: DeviceLike = None
) -> tuple[ndarray, ...]:
    """Return the indices that a function such as `triu` keeps of a square of order `n`."""
    return nonzero(mask_func(ones((n, n), int, device=device), k))


def tril_indices(
    n: int, k: int = 0, m: int | None = None, *, device: DeviceLike = None
) -> tuple[ndarray, ...]:
    """Return the indices on and below diagonal `k` of an `n` by `m` matrix."""
    return nonzero(tri(n, m, k, bool, device=device))


def triu_indices(
    n: int, k: int = 0, m: int | None = None, *, device: DeviceLike = None
) -> tuple[ndarray, ...]:
    """Return the indices on and above diagonal `k` of an `n` by `m` matrix."""
    return nonzero(~tri(n, m, k - 1, bool, device=device))


def _as_matrix(name: str, arr: ArrayLike) -> ndarray:
    x = asarray(arr)
    if x.ndim != 2:
        raise ValueError(f"{name}: arr must have 2 dimensions, got shape {x.shape}")
    return x


def tril_indices_from(arr: ArrayLike, k: int = 0) -> tuple[ndarray, ...]:
    """Return the indices on and below diagonal `k` of the matrix `arr`."""
    x = _as_matrix("tril_indices_from", arr)
    return tril_indices(x.shape[0], k, x.shape[1], device=x.device)


def triu_indices_from(arr: ArrayLike, k: int = 0) -> tuple[ndarray, ...]:
    """Return the indices on and above diagonal `k` of the matrix `arr`."""
    x = _as_matrix("triu_indices_from", arr)
    return triu_indices(x.shape[0], k, x.shape[1], device=x.device)
