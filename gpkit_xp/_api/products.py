"""The standard's linear algebra functions: matrix and tensor products."""

import math
from collections.abc import Sequence

from .._core import Array, backend_of, cast, for_read, reshape, unwrap, wrap
from .._core.products import multiply_matrices, product_dtype, vecdot
from .._runtime.primitives.products import Products
from .._runtime.view import View
from .._spec import dtypes
from .._spec.dtypes import DType
from .._spec.shapes import normalize_axes
from ._checks import require_array, require_int

__all__ = ["matmul", "matrix_transpose", "multiply_matrices", "tensordot", "vecdot"]


def with_dtype(x: Array, dtype: DType) -> Array:
    """Return `x` if it has `dtype`, else a converted copy."""
    return x if x.dtype == dtype else cast(x, dtype)


def widened(x: Array) -> Array:
    """Return `x` in the dtype that it is accumulated in: float32 for the 16-bit floats."""
    return cast(x, dtypes.float32) if x.dtype in dtypes.HALF else x


def matmul(x1: Array, x2: Array, /) -> Array:
    """Return the matrix product `x1 @ x2`.

    Leading axes broadcast. A 1-D `x1` is a row and a 1-D `x2` a column, and that axis is left out
    of the result. Integers wrap, and float32 keeps all 24 bits of its operands.

    >>> int(xp.matmul(xp.asarray([1, 2]), xp.asarray([3, 4])))
    11
    """
    return multiply_matrices(x1, x2)


def matrix_transpose(x: Array, /) -> Array:
    """Return a view of `x` with its last two axes swapped.

    >>> xp.matrix_transpose(xp.ones((5, 2, 3))).shape
    (5, 3, 2)
    """
    require_array("matrix_transpose", x)
    if x.ndim < 2:
        raise ValueError(
            f"matrix_transpose: x must have at least 2 dimensions, got shape {x.shape}"
        )
    return x.mT


def _contracted_axes(axes: object, x1: Array, x2: Array) -> tuple[Sequence[int], Sequence[int]]:
    if not isinstance(axes, tuple | list):
        count = require_int("tensordot", axes, "axes, if it is not a pair of sequences,")
        if not 0 <= count <= min(x1.ndim, x2.ndim):
            raise ValueError(
                f"tensordot: an integer axes must be from 0 to {min(x1.ndim, x2.ndim)} for shapes "
                f"{x1.shape} and {x2.shape}, got {count}"
            )
        return range(x1.ndim - count, x1.ndim), range(count)
    if len(axes) != 2 or not all(isinstance(one, Sequence) for one in axes):
        raise TypeError(
            "tensordot: axes must be an integer or a pair of sequences, such as ((1,), (0,)), "
            f"got {axes!r}"
        )
    return (
        normalize_axes("tensordot", tuple(axes[0]), x1.ndim),
        normalize_axes("tensordot", tuple(axes[1]), x2.ndim),
    )


def _as_matrix(x: Array, row_axes: Sequence[int], column_axes: Sequence[int]) -> View:
    shape = tuple(math.prod(x.shape[axis] for axis in axes) for axes in (row_axes, column_axes))
    return for_read(reshape(wrap(unwrap(x).permute((*row_axes, *column_axes))), shape))


def tensordot(
    x1: Array, x2: Array, /, *, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Array:
    """Return the sums of products over pairs of axes of `x1` and `x2`.

    `axes` lists the axes of each array, or counts the last axes of `x1` and the first of `x2`. The
    result has the other axes of `x1`, then those of `x2`.

    >>> xp.tensordot(xp.ones((2, 3, 4)), xp.ones((4, 5, 3)), axes=((1, 2), (2, 0))).shape
    (2, 5)
    """
    dtype, backend = product_dtype("tensordot", x1, x2), backend_of(x1)
    inner1, inner2 = _contracted_axes(axes, x1, x2)
    if [x1.shape[axis] for axis in inner1] != [x2.shape[axis] for axis in inner2]:
        raise ValueError(
            f"tensordot: the contracted axes must match in number and size, got axes "
            f"{tuple(inner1)} of shape {x1.shape} and {tuple(inner2)} of shape {x2.shape}"
        )
    outer1 = [axis for axis in range(x1.ndim) if axis not in inner1]
    outer2 = [axis for axis in range(x2.ndim) if axis not in inner2]
    a = _as_matrix(with_dtype(x1, dtype), outer1, inner1)
    b = _as_matrix(with_dtype(x2, dtype), inner2, outer2)
    shape = [x1.shape[axis] for axis in outer1] + [x2.shape[axis] for axis in outer2]
    out = backend.empty(shape, dtype)
    backend.get(Products).matmul(out.reshape((a.shape[0], b.shape[1])), a, b)
    return wrap(out)
