"""Searching functions."""

from typing import Literal

import numpy as np

from .._core import Array, cast, full, reduce, ternary, unwrap, wrap
from .._core.ranges import note_range
from .._runtime.primitives.sorts import Sorts
from .._spec import dtypes
from .._spec.dtypes import DType
from .._spec.folds import FOLD
from .._spec.ops import OP
from ._checks import common_backend, require_array, require_int
from ._operands import flat, real_like, true_positions
from .indexing import coordinates, gather

__all__ = ["argmax", "argmin", "count_nonzero", "nonzero", "searchsorted", "where"]


def argmax(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Return the index of the first largest element along `axis`, or in flattened `x`.

    NaN wins over every number.

    >>> int(xp.argmax(xp.asarray([3, 9, 9])))
    1
    """
    return reduce(FOLD["argmax"], x, _one_axis("argmax", axis), keepdims)


def argmin(x: Array, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """Return the index of the first smallest element along `axis`, or in flattened `x`.

    NaN wins over every number.
    """
    return reduce(FOLD["argmin"], x, _one_axis("argmin", axis), keepdims)


def count_nonzero(
    x: Array, /, *, axis: int | tuple[int, ...] | None = None, keepdims: bool = False
) -> Array:
    """Count the elements that are not zero along `axis`, or in all of `x`."""
    return reduce(FOLD["count_nonzero"], x, axis, keepdims)


def nonzero(x: Array, /) -> tuple[Array, ...]:
    """Return the indices of the elements that are not zero, in C order: one array per axis.

    The call waits for the device, because the shape of the result depends on the data.

    >>> rows, columns = xp.nonzero(xp.asarray([[0, 4], [5, 0]]))
    >>> [int(j) for j in columns]
    [1, 0]
    """
    require_array("nonzero", x, dtypes.ALL)
    if x.ndim == 0:
        raise ValueError(
            "nonzero: x must have at least 1 dimension, got a 0-d array; "
            "add one with xp.reshape(x, (1,))"
        )
    mask = x if x.dtype == dtypes.bool_ else cast(x, dtypes.bool_)
    return coordinates(true_positions(mask), x.shape)


def searchsorted(
    x1: Array,
    x2: Array | int | float,
    /,
    *,
    side: Literal["left", "right"] = "left",
    sorter: Array | None = None,
) -> Array:
    """Return where each value of `x2` goes in the ascending vector `x1` to keep it sorted.

    A value goes to the `side` of the elements that equal it. If `x1` is not sorted, `sorter` gives
    the indices that sort it. The order is that of `sort`.

    >>> int(xp.searchsorted(xp.asarray([1, 3, 3, 8]), 3, side="right"))
    3
    """
    name = "searchsorted"
    require_array(name, x1, dtypes.REAL, "x1")
    values = real_like(name, x2, x1, "x2")
    require_array(name, values, dtypes.REAL, "x2")
    backend = common_backend(name, x1, values)
    if x1.ndim != 1:
        raise ValueError(f"{name}: x1 must have 1 dimension, got shape {x1.shape}")
    if not isinstance(side, str) or side not in ("left", "right"):
        raise ValueError(f"{name}: side must be 'left' or 'right', got {side!r}")
    dtype = _compared_as(x1.dtype, values.dtype)
    if not backend.supports(dtype):
        raise TypeError(
            f"{name}: comparing {x1.dtype} with {values.dtype} takes {dtype}, which "
            f"{backend.device} lacks; convert one with xp.astype(x, dtype)"
        )
    if sorter is not None:
        require_array(name, sorter, dtypes.INTEGER, "sorter")
        common_backend(name, x1, sorter)
        if sorter.shape != x1.shape:
            raise ValueError(
                f"{name}: sorter must have the shape of x1, {x1.shape}, got {sorter.shape}"
            )
        x1 = gather(name, unwrap(x1), 0, [unwrap(sorter)])
    if x1.size == 0 or values.size == 0:
        return full(values.shape, 0, dtypes.int64, backend)
    ordered, wanted = (flat(x if x.dtype == dtype else cast(x, dtype)) for x in (x1, values))
    found = backend.get(Sorts).search(ordered, wanted, side == "right")
    note_range(found, 0, x1.size)
    return wrap(found.reshape(values.shape))


def where(
    condition: Array,
    x1: Array | int | float | complex | bool,
    x2: Array | int | float | complex | bool,
    /,
) -> Array:
    """Return `x1` where the boolean `condition` holds and `x2` elsewhere. All three broadcast.

    >>> x = xp.asarray([-2.0, 5.0])
    >>> [float(v) for v in xp.where(x > 0, x, 0.0)]
    [0.0, 5.0]
    """
    return ternary(OP["where"], condition, x1, x2)


def _one_axis(name: str, axis: int | None) -> int | None:
    return None if axis is None else require_int(name, axis, "axis")


def _compared_as(a: DType, b: DType) -> DType:
    """Return the dtype in which `searchsorted` compares. It lets integers meet floats."""
    if (a in dtypes.INTEGER) == (b in dtypes.INTEGER):
        return dtypes.promote("searchsorted", a, b)
    return np.promote_types(*(dtypes.float32 if one in dtypes.HALF else one for one in (a, b)))
