"""The standard's linear algebra functions: matrix and tensor products."""

import math
from collections.abc import Sequence
from functools import cache, lru_cache

from .._core import Array, backend_of, binary, cast, for_read, reduce, reshape, unary, unwrap, wrap
from .._core.reduction import sum_of_products
from .._runtime.backend import Backend
from .._runtime.primitives.products import Products
from .._runtime.view import View
from .._spec import dtypes
from .._spec.dtypes import DType
from .._spec.folds import FOLD
from .._spec.ops import OP
from .._spec.shapes import MAX_NDIM, broadcast_shapes, normalize_axes
from ._checks import common_backend, require_array, require_int

__all__ = ["matmul", "matrix_transpose", "tensordot", "vecdot"]

_is_numeric = cache(dtypes.NUMERIC.__contains__)


def with_dtype(x: Array, dtype: DType) -> Array:
    """Return `x` if it has `dtype`, else a converted copy."""
    return x if x.dtype == dtype else cast(x, dtype)


def widened(x: Array) -> Array:
    """Return `x` in the dtype that it is accumulated in: float32 for the 16-bit floats."""
    return cast(x, dtypes.float32) if x.dtype in dtypes.HALF else x


def _check_factors(name: str, x1: Array, x2: Array) -> tuple[Backend, DType]:
    if type(x1) is type(x2) is Array:
        backend, dtype = backend_of(x1), x1.dtype
        if backend is backend_of(x2) and dtype is x2.dtype and _is_numeric(dtype):
            return backend, dtype
    require_array(name, x1, dtypes.NUMERIC, "x1")
    require_array(name, x2, dtypes.NUMERIC, "x2")
    return common_backend(name, x1, x2), dtypes.promote(name, x1.dtype, x2.dtype)


@lru_cache(maxsize=1024)
def _product_shape(first: tuple[int, ...], second: tuple[int, ...]) -> tuple[int, ...]:
    if not first or not second:
        raise ValueError(
            f"matmul: the arrays must have at least 1 dimension, got shapes {first} and {second}; "
            "scale an array with x1 * x2"
        )
    inner = -2 if len(second) > 1 else -1
    if first[-1] != second[inner]:
        raise ValueError(
            f"matmul: axis -1 of x1 and axis {inner} of x2 must have the same size, "
            f"got shapes {first} and {second}"
        )
    batch = broadcast_shapes("matmul: the leading axes", first[:-2], second[:-2])
    return batch + first[-2:-1] + second[inner:][1:]


def _sum_of_products(x1: Array, x2: Array, axis: int, dtype: DType) -> Array:
    terms = binary(OP["multiply"], widened(x1), widened(x2))
    return with_dtype(reduce(FOLD["sum"], terms, axis, False, terms.dtype), dtype)


def _is_short(backend: Backend, x1: Array, x2: Array, shape: tuple[int, ...]) -> bool:
    """Whether a product is many sums of a few terms, which fuse with their neighbours."""
    tuning = backend.tuning.fusion
    if not 0 < x1.shape[-1] <= tuning.longest_unrolled_inner or len(shape) == MAX_NDIM:
        return False
    rows, columns = x1.shape[-2] if x1.ndim > 1 else 1, x2.shape[-1] if x2.ndim > 1 else 1
    is_narrow = columns <= tuning.longest_unrolled_inner or rows <= tuning.longest_unrolled_inner
    return is_narrow and math.prod(shape) >= tuning.least_unrolling and x1.dtype not in dtypes.HALF


def _short_products(a: View, b: View, shape: tuple[int, ...]) -> Array:
    a = a.reshape((1, a.size)) if a.ndim == 1 else a
    b = b.reshape((b.size, 1)) if b.ndim == 1 else b
    rows = a.strided((*a.shape[:-1], 1, a.shape[-1]), (*a.strides[:-1], 0, a.strides[-1]))
    *batch, inner, count = b.shape
    *steps, down, across = b.strides
    columns = b.strided((*batch, 1, count, inner), (*steps, 0, across, down))
    terms = broadcast_shapes("matmul", rows.shape, columns.shape)
    return reshape(sum_of_products(rows.broadcast(terms), columns.broadcast(terms)), shape)


def multiply_matrices(x1: Array, x2: Array, use_tf32: bool = False) -> Array:
    """Check and compute `x1 @ x2`."""
    backend, dtype = _check_factors("matmul", x1, x2)
    shape = _product_shape(x1.shape, x2.shape)
    if not shape:
        return _sum_of_products(x1, x2, 0, dtype)
    if x1.dtype is not x2.dtype:
        x1, x2 = with_dtype(x1, dtype), with_dtype(x2, dtype)
    if backend.fuses and _is_short(backend, x1, x2, shape):
        return _short_products(unwrap(x1), unwrap(x2), shape)
    a, b = for_read(x1), for_read(x2)
    out = backend.empty(shape, dtype)
    backend.get(Products).matmul(out, a, b, use_tf32=use_tf32)
    return wrap(out)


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
    backend, dtype = _check_factors("tensordot", x1, x2)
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


def vecdot(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """Return the dot products of the vectors along `axis`, with `x1` conjugated.

    `axis` is negative. The other axes broadcast.

    >>> float(xp.vecdot(xp.asarray([1.0, 2.0]), xp.asarray([3.0, 4.0])))
    11.0
    """
    _, dtype = _check_factors("vecdot", x1, x2)
    axis = require_int("vecdot", axis, "axis")
    if not -min(x1.ndim, x2.ndim) <= axis < 0:
        raise ValueError(
            "vecdot: axis must be negative and name an axis of both arrays, counting from the end, "
            f"got {axis} for shapes {x1.shape} and {x2.shape}"
        )
    if x1.shape[axis] != x2.shape[axis]:
        raise ValueError(
            f"vecdot: axis {axis} must have the same size in both arrays, "
            f"got shapes {x1.shape} and {x2.shape}"
        )
    broadcast_shapes("vecdot", x1.shape, x2.shape)
    if x1.dtype in dtypes.COMPLEX:
        x1 = unary(OP["conj"], x1)
    return _sum_of_products(x1, x2, axis, dtype)
