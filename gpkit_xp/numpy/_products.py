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
    """Return the cross products of the 3-element vectors along `axisa` and `axisb`."""
    if axis is not None:
        axisa = axisb = axisc = axis
    first, second = promoted(*as_arrays(a, b))
    operands = to_strict(moveaxis(first, axisa, -1)), to_strict(moveaxis(second, axisb, -1))
    return moveaxis(from_strict(vectors.cross(*operands)), -1, axisc)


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
