"""The products that are built on `matmul` and on broadcasting."""

from typing import Any

from .._api import vectors
from ._arguments import (
    ArrayLike,
    DTypeLike,
    as_arrays,
    as_result,
    asarray,
    finish,
    from_strict,
    ndarray,
    promoted,
    to_strict,
)
from ._joining import concatenate
from ._making import zeros_like
from ._matmul import dot, tensordot
from ._shaping import moveaxis, ravel

__all__ = ["cross", "inner", "kron", "outer", "trace", "vdot"]


def vdot(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """Return the dot product of the flattened arrays, with `a` conjugated."""
    first, second = as_arrays(a, b)
    return dot(first.reshape(-1).conj(), second.reshape(-1))


def inner(a: ArrayLike, b: ArrayLike, /) -> ndarray:
    """Return the sums of products over the last axis of each array."""
    first, second = as_arrays(a, b)
    if first.ndim == 0 or second.ndim <= 2:
        return dot(first, second.T if first.ndim else second)
    return as_result(tensordot(first, second, (-1, -1)))


def outer(a: ArrayLike, b: ArrayLike, out: ndarray | None = None) -> ndarray:
    """Return the matrix of all products of the elements of the flattened arrays."""
    first, second = as_arrays(a, b)
    return finish("outer", ravel(first)[:, None] * ravel(second), out)


def kron(a: ArrayLike, b: ArrayLike) -> ndarray:
    """Return the Kronecker product: a block for each element of `a`, which is `b` times that."""
    first, second = as_arrays(a, b)
    ndim = max(first.ndim, second.ndim)
    outside, inside = ((1,) * (ndim - x.ndim) + x.shape for x in (first, second))
    blocks = first.reshape([extent for n in outside for extent in (n, 1)])
    within = second.reshape([extent for n in inside for extent in (1, n)])
    shape = [m * n for m, n in zip(outside, inside, strict=True)]
    return as_result((blocks * within).reshape(shape))


def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> ndarray:
    """Return the cross products of the vectors along `axisa` and `axisb`.

    A vector of 2 elements lies in the plane. Of two such, only the last component is returned.
    """
    if axis is not None:
        axisa = axisb = axisc = axis
    first, second = promoted(*as_arrays(a, b))
    first, second = moveaxis(first, axisa, -1), moveaxis(second, axisb, -1)
    if first.shape[-1] == second.shape[-1] == 2:
        return first[..., 0] * second[..., 1] - first[..., 1] * second[..., 0]
    return moveaxis(from_strict(vectors.cross(_in_space(first), _in_space(second))), -1, axisc)


def _in_space(x: ndarray) -> Any:
    """Return vectors as a strict array, with a third component of 0 if they have two."""
    return to_strict(concatenate([x, zeros_like(x[..., :1])], -1) if x.shape[-1] == 2 else x)


def trace(
    a: ArrayLike,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: DTypeLike = None,
    out: Any = None,
) -> ndarray:
    """Return the sum of a diagonal of the matrices that `axis1` and `axis2` span."""
    return asarray(a).diagonal(offset, axis1, axis2).sum(-1, dtype, out)
