"""The functions of `linalg` that need no factorization: products of vectors, and diagonals."""

from typing import Any

from .._core import Array, assign, empty, reduce, unwrap, wrap
from .._runtime.primitives.factorizations import diagonal_of
from .._spec import dtypes
from .._spec.dtypes import DType
from .._spec.folds import FOLD
from .._spec.shapes import broadcast_shapes
from ._checks import common_backend, require_array, require_dtype, require_int
from ._matrices import require_matrices


def _common_dtype(name: str, x1: Array, x2: Array) -> DType:
    require_array(name, x1, dtypes.NUMERIC, "x1")
    require_array(name, x2, dtypes.NUMERIC, "x2")
    return dtypes.promote(name, x1.dtype, x2.dtype)


def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """Return the cross products of the 3-element vectors along `axis`, which counts from the end.

    >>> int(xp.linalg.cross(xp.asarray([1, 0, 0]), xp.asarray([0, 1, 0]))[2])
    1
    """
    dtype = _common_dtype("cross", x1, x2)
    backend = common_backend("cross", x1, x2)
    axis = require_int("cross", axis, "axis")
    if not -min(x1.ndim, x2.ndim) <= axis < 0:
        raise ValueError(
            f"cross: axis must be negative and within both shapes, {x1.shape} and {x2.shape}, "
            f"got {axis}"
        )
    if not x1.shape[axis] == x2.shape[axis] == 3:
        raise ValueError(
            f"cross: both arrays must have 3 elements along axis {axis}, "
            f"got shapes {x1.shape} and {x2.shape}"
        )
    out = empty(broadcast_shapes("cross", x1.shape, x2.shape), dtype, backend)
    keys: list[Any] = [(..., index, *[slice(None)] * (-1 - axis)) for index in range(3)]
    for index, key in enumerate(keys):
        j, k = keys[index - 2], keys[index - 1]
        assign(out[key], x1[j] * x2[k] - x1[k] * x2[j])
    return out


def outer(x1: Array, x2: Array, /) -> Array:
    """Return the matrix of all products `x1[i] * x2[j]` of two vectors."""
    _common_dtype("outer", x1, x2)
    common_backend("outer", x1, x2)
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(
            f"outer: both arrays must have 1 dimension, got shapes {x1.shape} and {x2.shape}; "
            "flatten them with xp.reshape(x, (-1,))"
        )
    return x1[:, None] * x2


def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """Return a read-only view of a diagonal of each matrix; a positive `offset` lies above."""
    require_matrices("diagonal", x, None)
    view = diagonal_of(unwrap(x), require_int("diagonal", offset, "offset"))
    return wrap(view.strided(view.shape, view.strides, readonly=True))


def trace(x: Array, /, *, offset: int = 0, dtype: DType | None = None) -> Array:
    """Return the sum of a diagonal of each matrix, with the dtype that `sum` would give.

    >>> float(xp.linalg.trace(xp.eye(3)))
    3.0
    """
    require_matrices("trace", x, dtypes.NUMERIC)
    if dtype is not None:
        dtype = require_dtype("trace", dtype)
    view = diagonal_of(unwrap(x), require_int("trace", offset, "offset"))
    return reduce(FOLD["sum"], wrap(view), -1, False, dtype)
