"""`matmul`, `dot` and the standard's other products."""

from typing import Any

from .._api import products
from .._spec import dtypes
from .._spec.shapes import normalize_axis
from ._arguments import (
    ArrayLike,
    DTypeLike,
    as_arrays,
    as_integers,
    asarray,
    finish,
    from_strict,
    ndarray,
    promoted,
    require_out,
    to_strict,
)
from ._promotion import can_cast
from ._shaping import moveaxis

__all__ = ["dot", "matmul", "matvec", "tensordot", "vecdot", "vecmat"]


def _product(function: Any, a: ArrayLike, b: ArrayLike, **options: Any) -> ndarray:
    """Call a strict product on operands of one dtype. It counts the true terms of booleans."""
    if type(a) is not ndarray or type(b) is not ndarray or a.dtype is not b.dtype:
        a, b = promoted(*as_arrays(a, b))
    if a.dtype is dtypes.bool_:
        return _product(function, a.astype(dtypes.float32), b.astype(dtypes.float32), **options) > 0
    return from_strict(function(to_strict(a), to_strict(b), **options))


def _as_dtype(a: ArrayLike, b: ArrayLike, dtype: DTypeLike) -> list[Any]:
    return [a, b] if dtype is None else [asarray(x, dtype) for x in as_arrays(a, b)]


def matmul(
    x1: ArrayLike, x2: ArrayLike, /, out: ndarray | None = None, *, dtype: DTypeLike = None
) -> ndarray:
    """Return the matrix product `x1 @ x2`. Leading axes broadcast."""
    if dtype is not None:
        x1, x2 = _as_dtype(x1, x2, dtype)
    result = _product(products.multiply_matrices, x1, x2)
    if out is not None and not can_cast(
        result.dtype, require_out("matmul", out).dtype, "same_kind"
    ):
        raise TypeError(f"matmul: cannot cast the result from {result.dtype} to {out.dtype}")
    return finish("matmul", result, out)


def dot(a: ArrayLike, b: ArrayLike, out: ndarray | None = None) -> ndarray:
    """Return the sums of products over the last axis of `a` and the last but one of `b`.

    For matrices and vectors that is `a @ b`, and with a scalar it is `a * b`.
    """
    if type(a) is not ndarray or type(b) is not ndarray:
        a, b = as_arrays(a, b)
    if a.ndim == 0 or b.ndim == 0:
        return finish("dot", a * b, out)
    if b.ndim > 2:
        return finish("dot", tensordot(a, b, (-1, -2)), out)
    return finish("dot", _product(products.multiply_matrices, a, b), out)


def tensordot(a: ArrayLike, b: ArrayLike, axes: Any = 2) -> ndarray:
    """Return the sums of products over pairs of axes: so many, or those that two sequences list."""
    if hasattr(axes, "__len__"):
        axes = tuple(map(as_integers, axes))
    return _product(products.tensordot, a, b, axes=axes)


def vecdot(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: ndarray | None = None,
    *,
    axis: int = -1,
    keepdims: bool = False,
    dtype: DTypeLike = None,
) -> ndarray:
    """Return the dot products of the vectors along `axis`, with `x1` conjugated."""
    a, b = (moveaxis(x, axis, -1) for x in as_arrays(*_as_dtype(x1, x2, dtype)))
    result = _product(products.vecdot, a, b)
    if keepdims:
        result = moveaxis(result[..., None], -1, normalize_axis("vecdot", axis, result.ndim + 1))
    return finish("vecdot", result, out)


def _with_axes(name: str, x1: ArrayLike, x2: ArrayLike, least: tuple[int, int]) -> list[ndarray]:
    a, b = as_arrays(x1, x2)
    if a.ndim < least[0] or b.ndim < least[1]:
        raise ValueError(f"{name}: the arrays need {least} axes, got {a.shape} and {b.shape}")
    return [a, b]


def matvec(x1: ArrayLike, x2: ArrayLike, /, out: ndarray | None = None) -> ndarray:
    """Return the product of each matrix in `x1` and each vector in `x2`."""
    a, b = _with_axes("matvec", x1, x2, (2, 1))
    return finish("matvec", matmul(a, b[..., None])[..., 0], out)


def vecmat(x1: ArrayLike, x2: ArrayLike, /, out: ndarray | None = None) -> ndarray:
    """Return the product of each vector in `x1`, conjugated, and each matrix in `x2`."""
    a, b = _with_axes("vecmat", x1, x2, (1, 2))
    return finish("vecmat", matmul(a.conj()[..., None, :], b)[..., 0, :], out)
