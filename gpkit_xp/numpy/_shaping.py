"""Changing the shape and the order of the axes. The results are views where NumPy's are."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._api import manipulation
from .._core import BaseArray, unwrap
from .._spec.shapes import normalize_axis
from ._arguments import (
    ArrayLike,
    Axes,
    Shape,
    as_arrays,
    as_axes,
    as_integers,
    asarray,
    from_strict,
    ndarray,
    to_strict,
)
from ._calls import left_to_wrappers
from ._conversion import first_array_in, read_order
from ._ndarray import from_view, is_scalar

__all__ = [
    "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays", "broadcast_shapes",
    "broadcast_to", "expand_dims", "flip", "fliplr", "flipud", "matrix_transpose", "moveaxis",
    "ndim", "permute_dims", "ravel", "reshape", "rollaxis", "rot90", "shape", "size", "squeeze",
    "swapaxes", "transpose", "unstack",
]  # fmt: skip


def shape(a: ArrayLike) -> tuple[int, ...]:
    """Return the shape that `a` has as an array."""
    if isinstance(a, list | tuple) and first_array_in(a) is not None:
        a = asarray(a)
    return a.shape if isinstance(a, BaseArray) else () if type(a) is int else np.shape(a)


def ndim(a: ArrayLike) -> int:
    """Return the number of axes that `a` has as an array."""
    return len(shape(a))


def size(a: ArrayLike, axis: Axes = None) -> int:
    """Return the number of elements of `a`, or their number along `axis`."""
    extents = shape(a)
    return math.prod(extents[one] for one in as_axes("size", axis, len(extents)))


def reshape(
    a: ArrayLike, /, shape: Shape, order: str | None = "C", *, copy: bool | None = None
) -> ndarray:
    """Return the elements of `a` in a new shape, as a view where the strides allow it."""
    if order != "C" and read_order(order, asarray(a)) == "F":
        return reshape(asarray(a).T, as_integers(shape)[::-1], copy=copy).T
    shape = shape if type(shape) is tuple else as_integers(shape)
    return from_strict(_core.reshape(to_strict(a), shape, copy=copy))


def ravel(a: ArrayLike, order: str | None = "C") -> ndarray:
    """Return the elements of `a` as a contiguous vector, copied only if need be."""
    x = asarray(a)
    order = read_order(order, x)
    if order == "K":
        x = transpose(x, sorted(range(x.ndim), key=lambda axis: -abs(x.strides[axis])))
    elif order == "F":
        x = x.T
    return reshape(x, (x.size,), copy=not unwrap(x).is_contiguous)


@left_to_wrappers
def transpose(a: ArrayLike, axes: Sequence[int] | None = None) -> ndarray:
    """Return a view whose axis `i` is axis `axes[i]` of `a`; by default, in reverse order."""
    if axes is None:
        return asarray(a).T
    return from_strict(manipulation.permute_dims(to_strict(a), as_integers(axes)))


permute_dims = transpose


def matrix_transpose(x: ArrayLike, /) -> ndarray:
    """Return a view of `x` with its last two axes swapped."""
    return asarray(x).mT


def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> ndarray:
    """Return a view of `a` with two axes swapped."""
    x = asarray(a)
    first, second = (normalize_axis("swapaxes", axis, x.ndim) for axis in (axis1, axis2))
    order = list(range(x.ndim))
    order[first], order[second] = second, first
    return from_view(unwrap(x).permute(order))


def moveaxis(a: ArrayLike, source: Shape, destination: Shape) -> ndarray:
    """Return a view of `a` with axes `source` at `destination`; the others keep their order."""
    moved = manipulation.moveaxis(to_strict(a), as_integers(source), as_integers(destination))
    return from_strict(moved)


def rollaxis(a: ArrayLike, axis: int, start: int = 0) -> ndarray:
    """Return a view of `a` with `axis` moved to before the axis `start`."""
    x = asarray(a)
    axis = normalize_axis("rollaxis", axis, x.ndim)
    start = start if start == x.ndim else normalize_axis("rollaxis", start, x.ndim)
    return moveaxis(x, axis, start - (axis < start))


def expand_dims(a: ArrayLike, axis: Shape) -> ndarray:
    """Return a view of `a` with new axes of size 1. `axis` gives their places in the result."""
    return from_strict(manipulation.expand_dims(to_strict(a), as_integers(axis)))


@left_to_wrappers
def squeeze(a: ArrayLike, axis: Axes = None) -> ndarray:
    """Return a view of `a` without the given axes of size 1; by default, without all of those."""
    x = to_strict(a)
    if axis is None or (x.ndim == 0 and axis in (0, -1)):
        axis = [at for at, n in enumerate(x.shape) if n == 1]
    return from_strict(manipulation.squeeze(x, as_integers(axis)))


def _each_with(keys: Sequence[Any], values: Sequence[ArrayLike]) -> Any:
    """Index each array that has few axes by the key for that number. A scalar is copied first."""
    arrays = [x.__copy__() if is_scalar(x) else x for x in as_arrays(*values)]
    results = [x[keys[x.ndim]] if x.ndim < len(keys) else x for x in arrays]
    return results[0] if len(results) == 1 else tuple(results)


def atleast_1d(*arys: ArrayLike) -> Any:
    """Return each array with at least one axis."""
    return _each_with([None], arys)


def atleast_2d(*arys: ArrayLike) -> Any:
    """Return each array with at least two axes. A vector becomes a row."""
    return _each_with([(None, None), None], arys)


def atleast_3d(*arys: ArrayLike) -> Any:
    """Return each array with at least three axes. A matrix gets a last one."""
    return _each_with([(None, None, None), (None, ..., None), (..., None)], arys)


def broadcast_to(array: ArrayLike, shape: Shape, subok: bool = False) -> ndarray:
    """Return a read-only view of `array` that repeats it to fill `shape`."""
    return from_strict(manipulation.broadcast_to(to_strict(array), as_integers(shape)))


def broadcast_arrays(*args: ArrayLike, subok: bool = False) -> tuple[ndarray, ...]:
    """Return the arrays with one shape. Those that had to grow are read-only views."""
    arrays = manipulation.broadcast_arrays(*map(to_strict, as_arrays(*args)))
    return tuple(map(from_strict, arrays))


def broadcast_shapes(*args: Shape) -> tuple[int, ...]:
    """Return the shape that arrays of these shapes broadcast to."""
    return manipulation.broadcast_shapes(*map(as_integers, args))


def flip(m: ArrayLike, axis: Axes = None) -> ndarray:
    """Return a view of `m` in reverse order along `axis`; by default, along every axis."""
    x = to_strict(m)
    return from_strict(manipulation.flip(x, axis=as_axes("flip", axis, x.ndim)))


def fliplr(m: ArrayLike) -> ndarray:
    """Return a view of `m` with its columns in reverse order."""
    return flip(m, 1)


def flipud(m: ArrayLike) -> ndarray:
    """Return a view of `m` with its rows in reverse order."""
    return flip(m, 0)


def rot90(m: ArrayLike, k: int = 1, axes: Sequence[int] = (0, 1)) -> ndarray:
    """Return a view of `m`, turned `k` times from the first of `axes` towards the second."""
    x = asarray(m)
    if len(axes) != 2:
        raise ValueError(f"rot90: axes must be a pair, got {axes}")
    first, second = as_axes("rot90", axes, x.ndim)
    flipped = ((), (second,), (first, second), (first,))
    x = flip(x, flipped[k % 4])
    return swapaxes(x, first, second) if k % 2 else x


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[ndarray, ...]:
    """Return a view of `x` for each position along `axis`, without that axis."""
    return tuple(map(from_strict, manipulation.unstack(to_strict(x), axis=axis)))
